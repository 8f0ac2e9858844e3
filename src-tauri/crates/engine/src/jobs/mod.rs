//! The requests that are being read and answered at the same time. `admission.rs` says which of them have a slot, and
//! `batching.rs` what goes into the next batch.

mod admission;
mod batching;
mod job;
mod logprobs;
mod preparing;
mod reading;
mod writing;

use std::time::{Duration, Instant};

use plimsoll_core::Code;
use plimsoll_core::cache_map::{CacheMap, MappedSequence, SequenceState};
use plimsoll_protocol::Event;

use self::batching::Turns;
use self::job::{Job, Work};
pub use self::preparing::{Prepared, prepare};
use crate::error::Result;
use crate::link::{Link, Ticket};
use crate::session::Session;

const REPORT_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Jobs {
    /// By rank: those that someone is watching, and then by arrival.
    all: Vec<Job>,
    turns: Turns,
    reported: Option<(CacheMap, Instant)>,
}

impl Jobs {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn has_paused(&self) -> bool {
        self.all.iter().any(|job| job.ticket.is_paused())
    }

    pub fn resume_paused(&self) {
        self.all.iter().for_each(|job| job.ticket.resume());
    }

    /// A job with a seed is at work, and any interruption would change its batches.
    pub fn must_not_be_disturbed(&self) -> bool {
        self.all.iter().any(|job| job.slot.is_some() && job.owner.is_seeded && !job.ticket.is_paused())
    }

    pub fn keep_off_disk(&mut self) {
        self.all.iter_mut().for_each(|job| job.owner.is_for_disk = false);
    }

    pub fn has_chat(&self, chat: Option<i64>) -> bool {
        self.all.iter().any(|job| job.owner.chat == chat)
    }

    pub fn add(&mut self, ticket: Ticket, work: Work) {
        self.all.push(Job::new(ticket, work));
        self.all.sort_by_key(Job::rank);
    }

    /// For a context that is to be made again. Their sequences stay in the pool, as idle ones.
    pub fn release_slots(&mut self, session: &mut Session) {
        self.all.iter_mut().for_each(|job| job.interrupt(session));
    }

    /// Decodes one batch, and ends the jobs that are done. Says whether anything happened.
    pub fn advance(&mut self, session: &mut Session, link: &Link) -> Result<bool> {
        let mut has_worked = self.end_finished(session, link);
        admission::admit(session, &mut self.all);
        has_worked |= batching::step(session, &mut self.all, &mut self.turns)?;
        self.contain_wrong_output(session);
        has_worked |= self.end_finished(session, link);
        if self.reported.as_ref().is_none_or(|(_, time)| time.elapsed() >= REPORT_INTERVAL) {
            self.report(session, link);
        }
        Ok(has_worked)
    }

    /// Sends the map of the cache, if it has changed.
    pub fn report(&mut self, session: &Session, link: &Link) {
        let map = self.map(session);
        if self.reported.as_ref().is_none_or(|(last, _)| *last != map) {
            link.announce(&Event::Cache(map.clone()));
            self.reported = Some((map, Instant::now()));
        }
    }

    fn end_finished(&mut self, session: &mut Session, link: &Link) -> bool {
        self.all.iter_mut().for_each(|job| job.check_end(session));
        let ended: Vec<_> = self.all.extract_if(.., |job| job.ending.is_some()).collect();
        ended.iter().filter_map(|job| job.slot).for_each(|slot| session.prompt_cache.release(slot));
        if ended.is_empty() {
            return false;
        }
        // First, so that whoever gets the answer finds the map up to date.
        self.report(session, link);
        ended.into_iter().for_each(|job| job.finish(session));
        true
    }

    /// Values that are not numbers spread to every sequence in the pool, so all are read again. A job fails for them
    /// only if it had the pool to itself. Any other that met them tries again alone.
    fn contain_wrong_output(&mut self, Session { pool, prompt_cache, .. }: &mut Session) {
        let has_met =
            |job: &Job| matches!(&job.ending, Some(Err(failure)) if failure.code == Code::WrongOutput);
        if !self.all.iter().any(has_met) {
            return;
        }
        let was_alone = pool.filled().count() == 1;
        for job in &mut self.all {
            let Some(slot) = job.slot.take() else { continue };
            if has_met(job) && (was_alone || job.runs_alone) {
                prompt_cache.drop_sources(pool, slot);
            } else if has_met(job) {
                (job.ending, job.runs_alone) = (None, true);
            }
            prompt_cache.release(slot);
        }
        pool.wipe();
    }

    fn map(&self, Session { pool, prompt_cache, .. }: &Session) -> CacheMap {
        let mapped = |slot| {
            let (job, owner) = (self.all.iter().find(|job| job.slot == Some(slot)), prompt_cache.owner(slot));
            let state = match job {
                Some(job) if job.is_writing(pool) => SequenceState::Writing,
                Some(_) => SequenceState::Reading,
                None => SequenceState::Idle,
            };
            (job.is_some() || pool.len(slot) > 0).then(|| MappedSequence {
                slot: slot as u32,
                state,
                client: owner.client.clone(),
                chat: owner.chat,
                tokens: pool.len(slot) as u32,
                shared_tokens: pool.shared_tokens(slot) as u32,
            })
        };
        let (in_ram, on_disk) = prompt_cache.shares();
        CacheMap {
            context_tokens: pool.capacity() as u32,
            used_tokens: pool.cells_of(pool.filled()) as u32,
            slots: pool.slots() as u32,
            sequences: (0..pool.slots()).filter_map(mapped).collect(),
            waiting_requests: self.all.iter().filter(|job| job.slot.is_none()).count() as u32,
            in_ram,
            on_disk,
        }
    }
}
