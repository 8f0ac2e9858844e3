//! Saving contexts to the disk. It is written only while the engine is idle, and that stops within a frame when a
//! request comes.

use std::io::{self, ErrorKind, Write};
use std::time::SystemTime;

use plimsoll_contexts::{Disk, Kept, Label};

use super::pace::Speed;
use super::{LEAST_TOKENS, PromptCache};
use crate::activity;
use crate::pool::Pool;

/// A file is written whole, so between turns it is renewed only once it lacks one part in so many.
const RENEWAL_PARTS: usize = 10;

struct Round<'a> {
    disk: &'a mut Disk,
    speed: Speed,
    pool: &'a Pool,
    is_last: bool,
    go_on: &'a dyn Fn() -> bool,
}

impl PromptCache {
    pub fn write_while_idle(&mut self, pool: &Pool, is_idle: &dyn Fn() -> bool) {
        if self.has_news && is_idle() {
            self.write(pool, false, is_idle);
            self.has_news = !is_idle();
        }
    }

    pub fn write_all(&mut self, pool: &Pool) {
        self.write(pool, true, &|| {
            activity::count_node();
            true
        });
        self.has_news = false;
    }

    fn write(&mut self, pool: &Pool, is_last: bool, go_on: &dyn Fn() -> bool) {
        let is_due = |slot: &usize| {
            self.disk.is_some() && self.owner(*slot).is_for_disk && pool.len(*slot) >= LEAST_TOKENS
        };
        let due: Vec<_> = pool.filled().filter(is_due).map(|slot| (slot, self.label(pool, slot))).collect();
        let Some(disk) = &mut self.disk else { return };
        disk.refresh();
        let mut round = Round { disk, speed: self.pace.disk, pool, is_last, go_on };
        for (slot, (label, bytes)) in due.into_iter().take_while(|_| go_on()) {
            self.tenancies[slot].owner.is_for_disk =
                !round.settle(&label, bytes, SystemTime::now(), |to| pool.write_body(slot, &label, to));
        }
        for Kept { label, body, used, is_for_disk } in self.ram.newest_first() {
            if *is_for_disk && go_on() {
                *is_for_disk = !round.settle(label, body.len() as u64, *used, |to| to.write_all(body));
            }
        }
    }
}

impl Round<'_> {
    /// Writes the context if that is worth it. Says whether it needs no later try.
    fn settle(
        &mut self,
        label: &Label,
        bytes: u64,
        used: SystemTime,
        body: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> bool {
        let whole = label.reach(&label.tokens);
        let earlier =
            self.disk.entries().iter().enumerate().filter(|(_, entry)| entry.label.is_of_a_kind_with(label));
        let nearest = earlier.map(|(index, entry)| (entry.label.reach(&label.tokens), index)).max();
        let lacking = whole.saturating_sub(nearest.map_or(0, |(reach, _)| reach));
        if lacking < LEAST_TOKENS || !self.is_last && lacking < whole / RENEWAL_PARTS {
            nearest.into_iter().for_each(|(_, index)| self.disk.mark_used(index, used));
            return lacking < LEAST_TOKENS;
        }
        if self.speed.gain(self.pool, label, whole, bytes).is_none() {
            return true;
        }
        match self.disk.write(label, bytes, used, self.go_on, body) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
            Err(error) => eprintln!("A context of {whole} tokens is not saved to disk: {error}"),
            Ok(()) => {}
        }
        true
    }
}
