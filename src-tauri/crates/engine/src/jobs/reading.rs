//! A job's tokens, and the pieces in which they are read.

use std::time::{Duration, Instant};

use plimsoll_contexts::Slot;
use plimsoll_core::chat::Reading;
use plimsoll_core::rules;
use plimsoll_protocol::Event;

use crate::link::Ticket;
use crate::llama::Token;
use crate::pictures::{Picture, outside};
use crate::pool::Pool;
use crate::prompt_cache::Wanted;
use crate::session::Session;

/// Batches grow while they take less than this, so that a slow machine still shows progress.
const QUICK_BATCH: Duration = Duration::from_millis(500);
/// The same where another request may come, and would wait for the batch in hand.
const YIELDING_BATCH: Duration = Duration::from_millis(200);
/// About the most reading that Stop costs a model that must then go back to a checkpoint.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    ReadAhead,
    Reply,
    /// A batch rounds otherwise than a single token, and a second reply to this prompt will read just one. So the
    /// first does too.
    GreedyReply,
    /// It is read in the same batches each time, whatever is reused.
    SeededReply,
}

/// Where the prompt of a job that waits for this one parts from it.
pub struct Parting {
    pub length: usize,
    pub goes_first: bool,
}

pub struct Text {
    /// The prompt, and then the reply so far.
    pub tokens: Vec<Token>,
    pub prompt_length: usize,
    pictures: Vec<Picture>,
    message_ends: Vec<usize>,
    /// Where earlier prompts have parted from this one.
    pub forks: Vec<usize>,
    purpose: Purpose,
    /// Where a batch ends in any case. Ascending.
    stops: Vec<usize>,
    /// Where a batch ends for a checkpoint.
    checkpoints: Vec<usize>,
    checkpointed: Instant,
    pub partings: Vec<Parting>,
    batch: usize,
    /// The batch is doubled after one that took less.
    quick: Duration,
}

impl Text {
    pub fn new(
        tokens: Vec<Token>,
        pictures: Vec<Picture>,
        message_ends: Vec<usize>,
        purpose: Purpose,
        pool: &Pool,
    ) -> Self {
        let (last, mut stops) = (tokens.len().saturating_sub(1), Vec::new());
        if purpose == Purpose::SeededReply {
            stops
                .extend((0..last).step_by(pool.target().batch_sizes().1).chain(message_ends.iter().copied()));
        }
        if matches!(purpose, Purpose::GreedyReply | Purpose::SeededReply) && !pool.needs_checkpoints() {
            stops.push(last);
        }
        stops.sort_unstable();
        Self {
            prompt_length: tokens.len(),
            tokens,
            pictures,
            message_ends,
            forks: Vec::new(),
            purpose,
            stops,
            checkpoints: Vec::new(),
            checkpointed: Instant::now(),
            partings: Vec::new(),
            batch: 1,
            quick: Duration::ZERO,
        }
    }

    pub fn wanted(&self) -> Wanted<'_> {
        let grid = (self.purpose == Purpose::SeededReply).then_some(&self.stops[..]);
        Wanted { tokens: &self.tokens[..self.reusable()], pictures: &self.pictures, grid }
    }

    /// A reply's last token is always read, as its logits are needed.
    fn reusable(&self) -> usize {
        self.tokens.len() - usize::from(self.purpose != Purpose::ReadAhead)
    }

    pub fn start(&mut self, session: &mut Session, slot: Slot, ticket: &Ticket, is_again: bool) {
        let Session { pool, settings, model, .. } = session;
        let (micro_batch, unread) = (pool.target().batch_sizes().1, self.tokens.len() - pool.len(slot));
        let piece = rules::prompt_piece(settings, model.n_expert() > 0, unread as u32);
        (self.batch, self.quick) = match (self.purpose, piece) {
            (Purpose::ReadAhead, _) => {
                (rules::first_batch_ahead(settings, model.n_layer() as u32) as usize, YIELDING_BATCH)
            }
            (Purpose::SeededReply, _) => (micro_batch, Duration::ZERO),
            _ if pool.slots() == 1 => (micro_batch, QUICK_BATCH),
            (_, Some(piece)) => (piece as usize, Duration::ZERO),
            (_, None) => (micro_batch, YIELDING_BATCH),
        };
        let end = self.reusable().min(self.prompt_length).max(pool.len(slot));
        (self.checkpoints, self.checkpointed) =
            (pool.plan_checkpoints(slot, (&self.message_ends, &self.forks), end), Instant::now());
        self.take_checkpoint_if_due(pool, slot);
        if !is_again {
            self.report(pool, slot, ticket);
        }
    }

    /// The picture that starts where `read` tokens end.
    pub fn picture_at(&self, read: usize) -> Option<&Picture> {
        self.pictures.iter().find(|picture| picture.cells.start == read)
    }

    pub fn batch(&self) -> usize {
        self.batch
    }

    /// The next piece after `read` tokens, of at most `most`.
    pub fn piece(&self, read: usize, most: usize) -> &[Token] {
        let pictures = self.pictures.iter().map(|picture| &picture.cells.start);
        let stops = self
            .stops
            .iter()
            .chain(&self.checkpoints)
            .chain(self.partings.iter().map(|it| &it.length))
            .chain(pictures);
        let end = stops.copied().filter(|stop| *stop > read).fold(self.tokens.len(), usize::min);
        &self.tokens[read..end.min(read + most)]
    }

    /// After a piece of `length` tokens, which took `time`.
    pub fn advance(&mut self, pool: &mut Pool, slot: Slot, ticket: &Ticket, length: usize, time: Duration) {
        if length == self.batch && time < self.quick {
            // Whole micro-batches only, so that the result does not depend on how fast the machine was.
            let (largest, micro_batch) = pool.target().batch_sizes();
            self.batch = (2 * self.batch).min(largest - largest % micro_batch);
        }
        self.take_checkpoint_if_due(pool, slot);
        if self.tokens.len() <= self.prompt_length + 1 {
            self.report(pool, slot, ticket);
        }
    }

    pub fn report(&self, pool: &Pool, slot: Slot, ticket: &Ticket) {
        let read = pool.len(slot).min(self.prompt_length);
        let each = pool.target().timings.seconds_per_batched_token();
        ticket.send(&Event::PromptProgress(Reading {
            read_tokens: read as u32,
            prompt_tokens: self.prompt_length as u32,
            seconds_left: each.map(|each| each * (self.prompt_length - read) as f32),
        }));
    }

    fn take_checkpoint_if_due(&mut self, pool: &mut Pool, slot: Slot) {
        let read = pool.len(slot);
        let is_overdue = read < self.reusable() && self.checkpointed.elapsed() >= CHECKPOINT_INTERVAL;
        let is_due = self.checkpoints.contains(&read)
            || self.partings.iter().any(|it| it.length == read)
            || is_overdue;
        if is_due && outside(&self.pictures, read) == read {
            pool.take_checkpoint(slot);
            self.checkpointed = Instant::now();
        }
    }
}
