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

    pub fn most_bytes(&self) -> u64 {
        self.most_bytes
    }

    pub fn set_most_bytes(&mut self, most_bytes: u64) {
        self.most_bytes = most_bytes;
        self.make_room(0);
    }

    /// Evicts until `bytes` more would be within the budget. Evicts nothing if that cannot be.
    pub fn make_room(&mut self, bytes: u64) -> bool {
        let Some(room) = self.room_beside(bytes) else { return false };
        while self.bytes() > room {
            self.entries.remove(0);
        }
        true
    }

    fn room_beside(&self, bytes: u64) -> Option<u64> {
        self.most_bytes.checked_sub(bytes).filter(|room| *room >= self.lent_bytes)
    }

    /// `fill` writes at most `body_bytes`. Says whether the context is kept.
    pub fn put(
        &mut self,
        label: Label,
        body_bytes: u64,
        is_for_disk: bool,
        fill: impl FnOnce(&Label, &mut Vec<u8>) -> io::Result<()>,
    ) -> bool {
        let bytes = body_bytes + label.bytes();
        if self.room_beside(bytes).is_none() {
            return false;
        }
        self.entries.retain(|older| !label.replaces(&older.label));
        self.make_room(bytes);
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
