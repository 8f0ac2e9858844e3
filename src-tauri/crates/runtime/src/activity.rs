//! What a loaded model has been writing, whoever asked.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use parking_lot::Mutex;
use plimsoll_core::chat::Usage;

const KEPT_REPLIES: usize = 200;

#[derive(Clone, Default)]
pub struct Activity {
    /// Of the replies being written together or else of the last one, with the time of the latest token.
    pub tokens_per_second: Option<(f64, Instant)>,
    /// What the latest replies cost, the oldest first.
    pub finished: VecDeque<Usage>,
    writing: BTreeMap<u64, Usage>,
    replies: u64,
    open: usize,
}

/// One reply's entry. It counts as finished once this is dropped.
pub(crate) struct Entry<'a> {
    activity: &'a Mutex<Activity>,
    number: u64,
    began_alone: bool,
}

impl Activity {
    pub fn ended_replies(&self) -> u64 {
        self.replies - self.open as u64
    }

    pub fn all_replies(&self) -> impl Iterator<Item = &Usage> {
        self.finished.iter().chain(self.writing.values())
    }
}

impl<'a> Entry<'a> {
    pub fn new(activity: &'a Mutex<Activity>) -> Self {
        let mut own = activity.lock();
        (own.replies, own.open) = (own.replies + 1, own.open + 1);
        Self { activity, number: own.replies, began_alone: own.open == 1 }
    }

    /// Whether no other reply has been under way since this one began.
    pub fn is_alone(&self) -> bool {
        self.began_alone && self.activity.lock().replies == self.number
    }

    pub fn note(&self, usage: &Usage) {
        let mut activity = self.activity.lock();
        activity.writing.insert(self.number, usage.clone());
        let speed =
            activity.writing.values().filter_map(Usage::tokens_per_second).reduce(|sum, one| sum + one);
        activity.tokens_per_second =
            speed.map(|speed| (speed, Instant::now())).or(activity.tokens_per_second);
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let Activity { finished, writing, open, .. } = &mut *self.activity.lock();
        *open -= 1;
        finished.extend(writing.remove(&self.number));
        finished.drain(..finished.len().saturating_sub(KEPT_REPLIES));
    }
}
