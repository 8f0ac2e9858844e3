//! The checkpoints of one sequence.

use std::rc::Rc;

use plimsoll_contexts::checkpoints::thinned;

/// What the tokens after `length` overwrite. The rest of the caches can simply be cut there.
pub(super) struct Checkpoint {
    pub length: usize,
    /// The target's and the drafter's. One that needs no copy is empty.
    pub states: [Vec<u8>; 2],
}

impl Checkpoint {
    pub fn bytes(&self) -> u64 {
        self.states.iter().map(|state| state.capacity() as u64).sum()
    }
}

#[derive(Clone, Default)]
pub(super) struct Checkpoints {
    /// Ascending. Sequences with a common prefix share those in it.
    pub list: Vec<Rc<Checkpoint>>,
    /// Where the first message ends, and where other prompts have parted from this one.
    pub landmarks: Vec<usize>,
}

impl Checkpoints {
    /// The lengths of the `most` that are most worth keeping, of these and `more`.
    pub fn best(&self, more: &[usize], most: usize) -> Vec<usize> {
        let mut lengths: Vec<_> =
            self.list.iter().map(|held| held.length).chain(more.iter().copied()).collect();
        lengths.dedup();
        thinned(lengths, most, &self.landmarks)
    }

    /// So that there are `most` once `more` have been added.
    pub fn thin(&mut self, more: &[usize], most: usize) {
        let kept = self.best(more, most);
        self.list.retain(|held| kept.contains(&held.length));
    }
}
