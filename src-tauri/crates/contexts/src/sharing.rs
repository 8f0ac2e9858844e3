//! Which sequences of one cache hold their first tokens in the same cells. llama.cpp does not say how many cells
//! are in use, so they are counted from this.

/// The place of a sequence in the cache.
pub type Slot = usize;

pub struct Sharing {
    /// For each pair of slots, how many tokens they share.
    shared: Vec<Vec<usize>>,
}

impl Sharing {
    pub fn new(slots: usize) -> Self {
        Self { shared: vec![vec![0; slots]; slots] }
    }

    /// `to` becomes a copy of the `length` tokens of `from`.
    pub fn copy(&mut self, from: Slot, to: Slot, length: usize) {
        for other in (0..self.shared.len()).filter(|other| *other != to) {
            let shared = if other == from { length } else { self.shared[from][other].min(length) };
            (self.shared[to][other], self.shared[other][to]) = (shared, shared);
        }
    }

    /// What it adds after `length` goes into cells of its own.
    pub fn cut(&mut self, slot: Slot, length: usize) {
        for other in 0..self.shared.len() {
            let shared = self.shared[slot][other].min(length);
            (self.shared[slot][other], self.shared[other][slot]) = (shared, shared);
        }
    }

    /// With any other sequence.
    pub fn shared_tokens(&self, slot: Slot) -> usize {
        self.shared[slot].iter().copied().max().unwrap_or(0)
    }

    /// The cells that these sequences take together, given the length of each.
    pub fn cells(&self, sequences: &[(Slot, usize)]) -> usize {
        let own = |(index, (slot, length)): (usize, &(Slot, usize))| {
            length
                - sequences[..index]
                    .iter()
                    .map(|(earlier, _)| self.shared[*slot][*earlier])
                    .max()
                    .unwrap_or(0)
        };
        sequences.iter().enumerate().map(own).sum()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_counts_as_many_cells_as_a_cache_that_numbers_them() {
        let mut random = fastrand::Rng::with_seed(18);
        let (mut sharing, mut cells, mut numbers) = (Sharing::new(5), vec![Vec::new(); 5], 0..);
        for _ in 0..5000 {
            let (slot, other) = (random.usize(..5), random.usize(..5));
            match random.u8(..3) {
                0 if slot != other => {
                    cells[slot] = cells[other].clone();
                    sharing.copy(other, slot, cells[other].len());
                }
                1 => {
                    let length = random.usize(..=cells[slot].len());
                    cells[slot].truncate(length);
                    sharing.cut(slot, length);
                }
                _ => cells[slot].extend(numbers.by_ref().take(random.usize(..20))),
            }
            let some: Vec<_> =
                (0..5).filter(|_| random.bool()).map(|slot| (slot, cells[slot].len())).collect();
            let taken: BTreeSet<u32> = some.iter().flat_map(|(slot, _)| cells[*slot].clone()).collect();
            assert_eq!(sharing.cells(&some), taken.len());
        }
    }
}
