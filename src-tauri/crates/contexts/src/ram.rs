//! Saved contexts in RAM. Room is made before a body is allocated, so the budget holds at every moment.

use std::io;
use std::time::SystemTime;

use crate::Label;

pub struct Kept {
    pub label: Label,
    pub body: Vec<u8>,
    pub used: SystemTime,
    /// It has yet to be written there.
    pub is_for_disk: bool,
}

impl Kept {
    fn bytes(&self) -> u64 {
        self.body.capacity() as u64 + self.label.bytes()
    }
}

#[derive(Default)]
pub struct RamCache {
    most_bytes: u64,
    /// The least recently used first.
    entries: Vec<Kept>,
    lent_bytes: u64,
}

impl RamCache {
    pub fn new(most_bytes: u64) -> Self {
        Self { most_bytes, ..Self::default() }
    }

    pub fn entries(&self) -> &[Kept] {
        &self.entries
    }

    pub fn newest_first(&mut self) -> impl Iterator<Item = &mut Kept> {
        self.entries.iter_mut().rev()
    }

    pub fn bytes(&self) -> u64 {
        self.lent_bytes + self.entries.iter().map(Kept::bytes).sum::<u64>()
    }

    /// `fill` writes at most `body_bytes`. Says whether the context is kept.
    pub fn put(
        &mut self,
        label: Label,
        body_bytes: u64,
        is_for_disk: bool,
        fill: impl FnOnce(&Label, &mut Vec<u8>) -> io::Result<()>,
    ) -> bool {
        let Some(room) =
            self.most_bytes.checked_sub(body_bytes + label.bytes()).filter(|room| *room >= self.lent_bytes)
        else {
            return false;
        };
        self.entries.retain(|older| !label.replaces(&older.label));
        while self.bytes() > room {
            self.entries.remove(0);
        }
        let mut body = Vec::new();
        let is_filled =
            body.try_reserve_exact(body_bytes as usize).is_ok() && fill(&label, &mut body).is_ok();
        self.entries.extend(is_filled.then(|| Kept { label, body, used: SystemTime::now(), is_for_disk }));
        is_filled
    }

    /// Until it is taken back, it still counts, and cannot be evicted.
    pub fn lend(&mut self, index: usize) -> Kept {
        let kept = self.entries.remove(index);
        self.lent_bytes = kept.bytes();
        kept
    }

    /// None gives it up.
    pub fn take_back(&mut self, kept: Option<Kept>) {
        self.lent_bytes = 0;
        self.entries.extend(kept.map(|kept| Kept { used: SystemTime::now(), ..kept }));
    }

    pub fn remove(&mut self, is_unwanted: impl Fn(&Label) -> bool) {
        self.entries.retain(|kept| !is_unwanted(&kept.label));
    }
}
