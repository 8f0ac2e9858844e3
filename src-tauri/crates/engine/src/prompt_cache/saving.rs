//! Saving contexts. RAM gets the one that a prompt pushes out. The disk is written only while the engine
//! is idle, and that stops within a frame when a request comes.

use std::io::{self, ErrorKind, Write};
use std::time::{Instant, SystemTime};

use plimsoll_contexts::{Disk, Kept, Label};

use super::pace::Speed;
use super::{LEAST_TOKENS, Owner, PromptCache};
use crate::sequence::Sequence;
use crate::{activity, os};

/// A file is written whole, so between turns it is renewed only once it lacks one part in so many.
const RENEWAL_PARTS: usize = 10;

struct Round<'a> {
    disk: &'a mut Disk,
    speed: Speed,
    sequence: &'a Sequence,
    is_last: bool,
    go_on: &'a dyn Fn() -> bool,
}

impl PromptCache {
    /// The first `staying` tokens are not about to be lost.
    pub(super) fn shelve(&mut self, sequence: &Sequence, staying: usize) {
        let Owner { chat, question_end, is_for_disk } = self.owner;
        if sequence.len() < staying + LEAST_TOKENS {
            return;
        }
        let (label, bytes) = sequence.label(chat, question_end);
        let earlier = self.ram.entries().iter().filter(|kept| kept.label.chat == chat);
        let safe = earlier.map(|kept| kept.label.reach(&label.tokens)).fold(staying, usize::max);
        if self
            .pace
            .ram
            .gain(sequence, &label, label.reach(&label.tokens).saturating_sub(safe), bytes)
            .is_none()
        {
            return;
        }
        let started = Instant::now();
        let fill = |label: &Label, body: &mut Vec<u8>| {
            os::return_freed_memory();
            sequence.write_body(label, body)
        };
        if self.ram.put(label, bytes, is_for_disk, fill) {
            self.pace.ram.learn(bytes, started.elapsed());
        }
    }

    pub fn write_while_idle(&mut self, sequence: &Sequence, is_idle: &dyn Fn() -> bool) {
        if self.has_news && is_idle() {
            self.write(sequence, false, is_idle);
            self.has_news = !is_idle();
        }
    }

    pub(super) fn write_all(&mut self, sequence: &Sequence) {
        self.write(sequence, true, &|| {
            activity::count_node();
            true
        });
        self.has_news = false;
    }

    fn write(&mut self, sequence: &Sequence, is_last: bool, go_on: &dyn Fn() -> bool) {
        let Some(disk) = &mut self.disk else { return };
        disk.refresh();
        let mut round = Round { disk, speed: self.pace.disk, sequence, is_last, go_on };
        let Owner { chat, question_end, is_for_disk } = &mut self.owner;
        if *is_for_disk && sequence.len() >= LEAST_TOKENS {
            let (label, bytes) = sequence.label(*chat, *question_end);
            *is_for_disk =
                !round.settle(&label, bytes, SystemTime::now(), |to| sequence.write_body(&label, to));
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
            self.disk.entries().iter().enumerate().filter(|(_, entry)| entry.label.chat == label.chat);
        let nearest = earlier.map(|(index, entry)| (entry.label.reach(&label.tokens), index)).max();
        let lacking = whole.saturating_sub(nearest.map_or(0, |(reach, _)| reach));
        if lacking < LEAST_TOKENS || !self.is_last && lacking < whole / RENEWAL_PARTS {
            nearest.into_iter().for_each(|(_, index)| self.disk.mark_used(index, used));
            return lacking < LEAST_TOKENS;
        }
        if self.speed.gain(self.sequence, label, whole, bytes).is_none() {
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
