//! One request, from its prompt to its last token. It can lose its slot at any step, and then goes on as if its text
//! so far were a new prompt.

use plimsoll_contexts::Slot;
use plimsoll_core::Failure;
use plimsoll_core::chat::FinishReason;
use plimsoll_protocol::Event;

use super::reading::Text;
use super::writing::Writer;
use crate::link::Ticket;
use crate::pool::{Need, Pool};
use crate::prompt_cache::{self, Owner};
use crate::session::Session;

/// What a request asks for.
pub struct Work {
    pub text: Text,
    /// None for reading ahead.
    pub writer: Option<Writer>,
    pub owner: Owner,
    pub goes_first: bool,
}

pub struct Job {
    pub ticket: Ticket,
    pub text: Text,
    pub writer: Option<Writer>,
    pub owner: Owner,
    pub goes_first: bool,
    /// No other sequence may be in the pool: with a seed, or to find whose output is not numbers.
    pub runs_alone: bool,
    pub slot: Option<Slot>,
    pub has_started: bool,
    /// Once it has looked at the disk: whether it found a damaged file there.
    pub found_damage: Option<bool>,
    pub ending: Option<Result<FinishReason, Failure>>,
}

impl Job {
    pub fn new(ticket: Ticket, Work { text, writer, owner, goes_first }: Work) -> Self {
        let runs_alone = owner.is_seeded;
        Self {
            ticket,
            text,
            writer,
            owner,
            goes_first,
            runs_alone,
            slot: None,
            has_started: false,
            found_damage: None,
            ending: None,
        }
    }

    /// The least goes first.
    pub fn rank(&self) -> (bool, bool, u64) {
        (self.writer.is_none(), !self.goes_first, self.ticket.arrival)
    }

    /// It has a slot, and only its last token is left to decode.
    pub fn is_writing(&self, pool: &Pool) -> bool {
        self.writer.is_some() && self.unread(pool) == 1
    }

    pub fn unread(&self, pool: &Pool) -> usize {
        self.slot.map_or(0, |slot| self.text.tokens.len().saturating_sub(pool.len(slot)))
    }

    pub fn need(&self, pool: &Pool) -> Option<Need> {
        Some(pool.need(self.slot?, self.text.tokens.len()))
    }

    /// `running` are the other jobs, beside which it needs room for `length` tokens.
    pub fn start(&mut self, session: &mut Session, running: &[Need], length: usize) {
        let Session { pool, prompt_cache, .. } = session;
        let (slot, mut findings) = prompt_cache::resume(
            prompt_cache,
            pool,
            &self.text.wanted(),
            self.owner.clone(),
            (running, length),
        );
        findings.was_damaged |= self.found_damage == Some(true);
        self.slot = Some(slot);
        if let Some(writer) = &mut self.writer {
            writer.start(pool.len(slot), &findings, self.has_started);
        }
        self.text.start(session, slot, &self.ticket, self.has_started);
        self.has_started = true;
    }

    /// It gives up its slot, and leaves its sequence there as an idle one.
    pub fn interrupt(&mut self, Session { pool, prompt_cache, .. }: &mut Session) {
        self.slot.take().into_iter().for_each(|slot| prompt_cache.interrupt(pool, slot));
    }

    /// Also asks for a larger context, when its reply has filled this one.
    pub fn check_end(&mut self, session: &Session) {
        let (length, capacity) = (self.text.tokens.len(), session.pool.capacity());
        if self.ending.is_some() {
            return;
        }
        if self.ticket.is_cancelled() {
            self.ending =
                Some(if self.has_started { Ok(FinishReason::Cancelled) } else { Err(Failure::cancelled()) });
        } else if self.slot.is_some() && self.unread(&session.pool) == 0 {
            self.ending = Some(Ok(FinishReason::Length));
        } else if length >= capacity && !self.ticket.is_paused() {
            if session.context_in_reach(&self.ticket) > capacity {
                self.writer.iter_mut().for_each(|writer| writer.note_outgrown(capacity));
                self.ticket.ask_for_context(capacity, capacity + 1);
            } else {
                self.ending = Some(Ok(FinishReason::Length));
            }
        }
    }

    pub fn finish(self, session: &mut Session) {
        let outcome = match (self.ending, self.writer) {
            (Some(Err(failure)), _) => Err(failure),
            (Some(Ok(reason)), Some(writer)) => {
                writer.finish(session, reason, &self.ticket).map(Event::Replied)
            }
            _ => Ok(Event::Done),
        };
        self.ticket.finish(outcome.map_err(Into::into));
    }
}
