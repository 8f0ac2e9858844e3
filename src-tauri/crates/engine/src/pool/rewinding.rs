//! Going back to an earlier token: directly where the caches allow it, and otherwise from a checkpoint. A fork is a
//! second sequence that goes back so, and leaves the first as it is.

use std::rc::Rc;

use plimsoll_contexts::Slot;
use plimsoll_contexts::checkpoints::wanted;

use super::Pool;
use super::checkpoints::Checkpoint;
use crate::llama::{Context, Contexts, Part};
use crate::os;

impl Pool {
    pub fn needs_checkpoints(&self) -> bool {
        self.checkpoint_bytes > 0
    }

    pub fn allow_checkpoints(&mut self, most: usize) {
        self.most_checkpoints = if self.needs_checkpoints() { most } else { 0 };
    }

    /// Where to take checkpoints while reading on to `to`. One that would not be kept is not taken.
    pub fn plan_checkpoints(
        &mut self,
        slot: Slot,
        (message_ends, forks): (&[usize], &[usize]),
        to: usize,
    ) -> Vec<usize> {
        let (from, checkpoints) = (self.len(slot), &mut self.sequences[slot].checkpoints);
        checkpoints.landmarks = message_ends.iter().take(1).chain(forks).copied().collect();
        if self.most_checkpoints == 0 {
            return Vec::new();
        }
        let mut places = [message_ends, forks].concat();
        places.sort_unstable();
        checkpoints.best(&wanted(&places, from, to), self.most_checkpoints)
    }

    pub fn take_checkpoint(&mut self, slot: Slot) {
        let (length, last) = (self.len(slot), self.sequences[slot].checkpoints.list.last());
        if self.most_checkpoints == 0 || last.map_or(0, |last| last.length) == length {
            return;
        }
        let contexts = self.forgetting(slot).into_iter().flatten();
        let bytes = contexts.map(|context| context.state_bytes(slot, Part::Overwritten)).sum();
        if self.make_room_for_checkpoint(slot, length, bytes) {
            let taken = self.copy_overwritten(slot);
            self.sequences[slot].checkpoints.list.extend(taken);
        }
    }

    /// For a new last one of `slot`. The sequence with the most gives one up. Should they be larger than planned,
    /// fewer are kept.
    pub(super) fn make_room_for_checkpoint(&mut self, slot: Slot, length: usize, bytes: u64) -> bool {
        let all = |pool: &Self| -> Vec<Rc<Checkpoint>> {
            let mut all: Vec<_> = pool.sequences.iter().flat_map(|it| it.checkpoints.list.clone()).collect();
            all.sort_by_key(Rc::as_ptr);
            all.dedup_by_key(|held| Rc::as_ptr(held));
            all
        };
        let largest = all(self).iter().map(|held| held.bytes()).fold(bytes.max(1), u64::max);
        let most = self.most_checkpoints;
        let most = most.min((most as u64 * self.checkpoint_bytes / largest) as usize);
        while most > 0 && all(self).len() >= most {
            let count = |other: &Slot| self.sequences[*other].checkpoints.list.len();
            let fullest =
                (0..self.slots()).max_by_key(|other| (count(other), *other == slot)).unwrap_or(slot);
            let (count, checkpoints) = (count(&fullest), &mut self.sequences[fullest].checkpoints);
            if fullest == slot {
                checkpoints.thin(&[length], count)
            } else {
                checkpoints.thin(&[], count - 1)
            }
        }
        most > 0
    }

    /// How many of the first `length` tokens [`go_back`](Self::go_back) would keep.
    pub fn reach(&self, slot: Slot, length: usize) -> usize {
        if self.can_cut_at(slot, length) {
            return length;
        }
        let lengths = self.sequences[slot].checkpoints.list.iter().map(|held| held.length);
        lengths.filter(|held| *held <= length).max().unwrap_or(0)
    }

    /// The same for [`fork`](Self::fork).
    pub fn reach_of_fork(&self, slot: Slot, length: usize) -> usize {
        self.reach(slot, length.min(self.len(slot).saturating_sub(self.holds_last_token.into())))
    }

    pub fn go_back(&mut self, slot: Slot, length: usize) {
        if !(self.can_cut_at(slot, length) && self.cut_at(slot, length)) {
            self.return_to_checkpoint(slot, length);
        }
    }

    /// Gives the empty slot `to` as much as it can of the first `length` tokens of `from`, in the same cells. It gets
    /// its own copy of what later tokens overwrite: llama.cpp never reuses a shared cell of a sliding window.
    pub fn fork(&mut self, from: Slot, to: Slot, length: usize) {
        let (length, whole) = (self.reach_of_fork(from, length), self.len(from));
        if length == whole {
            // Later requests with this prefix will want it too.
            self.take_checkpoint(from);
        }
        self.contexts.target.share(from, to);
        self.sharing.copy(from, to, whole);
        self.sequences[to].tokens = self.sequences[from].tokens.clone();
        self.sequences[to].checkpoints = self.sequences[from].checkpoints.clone();
        if let Some(drafter) =
            self.contexts.drafter.as_mut().filter(|it| self.follows_each_batch || !it.forgets())
        {
            drafter.share(from, to);
            let read = self.sequences[from].drafter_length;
            self.sequences[to].drafter_length = read;
            self.drafter_sharing.copy(from, to, read);
        }
        if !self.needs_checkpoints() {
            return self.go_back(to, length);
        }
        if self.sequences[to].checkpoints.list.iter().any(|held| held.length == length) {
            return self.return_to_checkpoint(to, length);
        }
        // A rollback of a recurrent state may be pending, and only its own slot knows of that.
        let source = if length == whole { Some(from) } else { self.cut_at(to, length).then_some(to) };
        let copy = source.and_then(|source| self.copy_overwritten(source));
        if !copy.is_some_and(|copy| self.restore(to, &copy)) {
            self.clear(to);
        }
    }

    /// To the last one at or before `length`. With none, the sequence is emptied.
    pub(super) fn return_to_checkpoint(&mut self, slot: Slot, length: usize) {
        let list = &mut self.sequences[slot].checkpoints.list;
        list.retain(|held| held.length <= length);
        if !list.last().cloned().is_some_and(|last| self.restore(slot, &last)) {
            self.clear(slot);
        }
    }

    /// The target and the drafter, where a checkpoint needs a copy of them.
    fn forgetting(&self, slot: Slot) -> [Option<&Context>; 2] {
        let is_in_step = self.follows_each_batch || self.sequences[slot].drafter_length == self.len(slot);
        [Some(self.target()), self.contexts.drafter.as_ref().filter(|_| is_in_step)]
            .map(|context| context.filter(|context| context.forgets()))
    }

    fn copy_overwritten(&self, slot: Slot) -> Option<Rc<Checkpoint>> {
        let copy = |context: Option<&Context>| {
            let mut state = Vec::new();
            if let Some(context) = context {
                state.try_reserve_exact(context.state_bytes(slot, Part::Overwritten) as usize).ok()?;
                os::prefer_huge_pages(state.spare_capacity_mut());
                context.write_state(slot, Part::Overwritten, &mut state).ok()?;
            }
            Some(state)
        };
        let [target, drafter] = self.forgetting(slot).map(copy);
        Some(Rc::new(Checkpoint { length: self.len(slot), states: [target?, drafter?] }))
    }

    fn restore(&mut self, slot: Slot, Checkpoint { length, states }: &Checkpoint) -> bool {
        let is_in_step = self.follows_each_batch || self.sequences[slot].drafter_length >= *length;
        let Contexts { target, drafter, .. } = &mut self.contexts;
        let drafter = drafter.as_mut().filter(|_| is_in_step);
        let is_read = [target].into_iter().chain(drafter).zip(states).all(|(context, state)| {
            state.is_empty() || context.read_state(slot, Part::Overwritten, &mut state.as_slice()).is_ok()
        });
        is_read && self.cut_at(slot, *length)
    }

    /// A recurrent state's own few snapshots do not count: they are stale after a restore.
    fn can_cut_at(&self, slot: Slot, length: usize) -> bool {
        let can_cut = |context: &Context| {
            !context.is_recurrent() && context.has_window_for(slot, self.position(slot, length))
        };
        length == self.len(slot) || self.in_step().all(can_cut)
    }

    fn cut_at(&mut self, slot: Slot, length: usize) -> bool {
        let position = self.position(slot, length);
        if length == 0 || !self.contexts.target.truncate(slot, position) {
            return false;
        }
        self.sequences[slot].tokens.truncate(length);
        self.sequences[slot].checkpoints.list.retain(|held| held.length <= length);
        self.sharing.cut(slot, length);
        if !self.follows_each_batch {
            self.cut_drafter(slot, length);
            return true;
        }
        self.contexts.drafter.as_mut().is_none_or(|drafter| drafter.truncate(slot, position))
    }
}
