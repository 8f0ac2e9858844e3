//! Brings the cache as near to a prompt as it can get without reading: by going back, or from a saved context.

mod pace;
mod reread;
mod saving;

use std::time::Instant;

use plimsoll_contexts::{Disk, Folder, Label, RamCache, shared_length};
use plimsoll_protocol::{OnDisk, Upkeep};

use self::pace::{LEAST_TOKENS, Pace};
pub use self::reread::Findings;
use crate::llama::Token;
use crate::sequence::Sequence;

/// What the tokens in the cache are, beyond their values.
#[derive(Clone, Copy, Default)]
pub struct Owner {
    pub chat: Option<i64>,
    /// As in [`Label`].
    pub question_end: usize,
    pub is_for_disk: bool,
}

#[derive(Default)]
pub struct PromptCache {
    ram: RamCache,
    disk: Option<Disk>,
    owner: Owner,
    pace: Pace,
    /// The tokens of the saved context that was restored last.
    restored: Option<Vec<Token>>,
    /// Whether a prompt has come since the disk was last brought up to date.
    has_news: bool,
}

#[derive(Clone, Copy)]
enum Place {
    Ram(usize),
    Disk(usize),
}

impl PromptCache {
    pub fn tend(&mut self, upkeep: Upkeep, sequence: &mut Sequence) {
        match upkeep {
            Upkeep::Start { checkpoints, ram_bytes, disk } => {
                let rope = if sequence.target().uses_long_rope() { "-long" } else { "" };
                let open = |OnDisk { folder, key, most_bytes }| {
                    Disk::new(Folder::new(folder), key + rope, most_bytes)
                };
                (self.ram, self.disk) = (RamCache::new(ram_bytes), disk.map(open));
                sequence.allow_checkpoints(checkpoints as usize);
            }
            Upkeep::Save => self.write_all(sequence),
            Upkeep::Forget { chat: None } => {
                self.ram.remove(|_| true);
                self.owner = Owner::default();
            }
            Upkeep::Forget { chat } => {
                self.ram.remove(|label| label.chat == chat);
                if self.owner.chat == chat {
                    sequence.clear();
                }
            }
            Upkeep::Distrust => {
                sequence.wipe();
                self.remove(|_| true);
                self.disk = None;
            }
        }
    }

    /// After output that was not numbers: the saved contexts that the cache came from or went to. Any other
    /// that holds such values is found out when it is used.
    pub fn drop_sources(&mut self, sequence: &Sequence) {
        let (own, _) = sequence.label(self.owner.chat, self.owner.question_end);
        let restored = self.restored.take();
        self.remove(|label| own.replaces(label) || restored.as_ref() == Some(&label.tokens));
    }

    fn remove(&mut self, is_unwanted: impl Fn(&Label) -> bool) {
        self.ram.remove(&is_unwanted);
        if let Some(Err(error)) = self.disk.as_mut().map(|disk| disk.remove(is_unwanted)) {
            eprintln!("The saved contexts could not be removed: {error}");
        }
    }

    /// Empties the cache for other work. A later prompt finds its chat again.
    pub fn vacate(&mut self, sequence: &mut Sequence) {
        self.shelve(sequence, 0);
        sequence.clear();
        self.owner = Owner::default();
    }

    /// Leaves in the cache the start of `prompt`, as much of it as can be had.
    pub fn resume(&mut self, sequence: &mut Sequence, prompt: &[Token], owner: Owner) -> Findings {
        let mut findings = Findings::default();
        if prompt.len() >= sequence.reach(shared_length(sequence.tokens(), prompt)) + LEAST_TOKENS {
            let was_damaged = self.disk.as_mut().is_some_and(Disk::refresh);
            findings = Findings { was_damaged, ..self.look_around(sequence, prompt, owner.chat) };
        }
        while !self.switch(sequence, prompt) {
            findings.was_damaged = true;
        }
        sequence.go_back(shared_length(sequence.tokens(), prompt));
        (self.owner, self.has_news) = (owner, true);
        findings
    }

    /// Saves a conversation that `prompt` leaves, and restores a better one if there is any. False if
    /// that one was damaged, and is now gone.
    fn switch(&mut self, sequence: &mut Sequence, prompt: &[Token]) -> bool {
        let shared = shared_length(sequence.tokens(), prompt);
        let best = self.best_place(sequence, prompt, sequence.reach(shared));
        let lent = if let Some(Place::Ram(index)) = best { Some(self.ram.lend(index)) } else { None };
        if shared < self.owner.question_end {
            self.shelve(sequence, shared);
        }
        if let Some(kept) = lent {
            self.restored = Some(kept.label.tokens.clone());
            let is_restored = sequence.read_body(&kept.label, &mut kept.body.as_slice()).is_ok();
            self.ram.take_back(is_restored.then_some(kept));
            return is_restored;
        }
        let (Some(Place::Disk(index)), Some(disk)) = (best, &mut self.disk) else { return true };
        let (bytes, started) = (disk.entries()[index].file.bytes, Instant::now());
        self.restored = Some(disk.entries()[index].label.tokens.clone());
        let outcome = disk.read(index, |label, body| sequence.read_body(label, body));
        match &outcome {
            Ok(()) => self.pace.disk.learn(bytes, started.elapsed()),
            Err(error) => eprintln!("A saved context was damaged, and is dropped: {error}"),
        }
        outcome.is_ok()
    }

    /// Each saved context that this cache has room for, with its size.
    fn saved(&self, sequence: &Sequence) -> impl Iterator<Item = (Place, &Label, u64)> + use<'_> {
        let shelved = self.ram.entries().iter().enumerate();
        let shelved = shelved.map(|(index, kept)| (Place::Ram(index), &kept.label, kept.body.len() as u64));
        let stored = self.disk.iter().flat_map(Disk::entries).enumerate();
        let stored = stored.map(|(index, entry)| (Place::Disk(index), &entry.label, entry.file.bytes));
        let capacity = sequence.target().capacity();
        shelved.chain(stored).filter(move |(_, label, _)| label.tokens.len() < capacity)
    }

    /// The one that saves the most time over reading on from `at_hand`, if any saves some.
    fn best_place(&self, sequence: &Sequence, prompt: &[Token], at_hand: usize) -> Option<Place> {
        if prompt.len() < at_hand + LEAST_TOKENS {
            return None;
        }
        let gains = self.saved(sequence).filter_map(|(place, label, bytes)| {
            let speed = if let Place::Ram(_) = place { self.pace.ram } else { self.pace.disk };
            Some((place, speed.gain(sequence, label, label.reach(prompt).saturating_sub(at_hand), bytes)?))
        });
        gains.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place)
    }
}
