//! The sequences in the cache, which draw on one pool of cells. Each is kept in step across the target and its drafter.

mod checkpoints;
mod copying;
pub mod decoding;
pub mod drafting;
mod rewinding;

use plimsoll_contexts::{Sharing, Slot};
use plimsoll_core::speculation::Drafter;
use plimsoll_core::{Settings, keys};

use self::checkpoints::Checkpoints;
use crate::layout;
use crate::llama::{Context, Contexts, Token};
use crate::pictures::{is_picture, position_after};

pub struct Pool {
    pub contexts: Contexts,
    sequences: Vec<Sequence>,
    sharing: Sharing,
    /// The same for a plain small drafter, whose sequences lag behind.
    drafter_sharing: Sharing,
    /// A drafter that reads hidden states must follow each batch, while they are there. A plain small
    /// model reads for itself, and only when it is needed.
    follows_each_batch: bool,
    /// EAGLE-3 holds the last token outside its cache, where no copy of the cache has it.
    pub holds_last_token: bool,
    trims_windows: bool,
    /// What the plan counted for a checkpoint. 0 if the model needs none.
    checkpoint_bytes: u64,
    /// For all sequences together.
    most_checkpoints: usize,
    /// The most cells that several sequences have taken since the pool was empty. Attention runs up to the last cell
    /// in use, so a sequence that lies behind the others stays slow after they have gone.
    spread: usize,
}

#[derive(Default)]
struct Sequence {
    tokens: Vec<Token>,
    /// How many of `tokens` a plain small drafter has read. Its cache may hold guesses after them.
    drafter_length: usize,
    checkpoints: Checkpoints,
}

/// A sequence that is to have room for `length` tokens.
#[derive(Clone, Copy)]
pub struct Need {
    /// None if it is not in the pool yet.
    pub slot: Option<Slot>,
    /// How many of them it has, or will share.
    pub present: usize,
    pub length: usize,
}

impl Pool {
    pub fn new(contexts: Contexts, settings: &Settings) -> Self {
        let (drafter, slots) = (Drafter::of(settings), contexts.target.slots());
        Self {
            sequences: (0..slots).map(|_| Sequence::default()).collect(),
            sharing: Sharing::new(slots),
            drafter_sharing: Sharing::new(slots),
            follows_each_batch: drafter.is_some_and(Drafter::reads_hidden_states),
            holds_last_token: drafter == Some(Drafter::Eagle3),
            trims_windows: slots > 1 && !settings.get(&keys::SWA_FULL),
            checkpoint_bytes: layout::checkpoint_bytes(&contexts, drafter),
            most_checkpoints: 0,
            spread: 0,
            contexts,
        }
    }

    pub fn target(&self) -> &Context {
        &self.contexts.target
    }

    pub fn capacity(&self) -> usize {
        self.target().capacity()
    }

    pub fn slots(&self) -> usize {
        self.sequences.len()
    }

    pub fn len(&self, slot: Slot) -> usize {
        self.sequences[slot].tokens.len()
    }

    pub fn tokens(&self, slot: Slot) -> &[Token] {
        &self.sequences[slot].tokens
    }

    /// The slots that hold tokens.
    pub fn filled(&self) -> impl Iterator<Item = Slot> {
        (0..self.slots()).filter(|slot| self.len(*slot) > 0)
    }

    pub fn shared_tokens(&self, slot: Slot) -> usize {
        self.sharing.shared_tokens(slot)
    }

    pub fn cells_of(&self, slots: impl IntoIterator<Item = Slot>) -> usize {
        self.sharing.cells(&slots.into_iter().map(|slot| (slot, self.len(slot))).collect::<Vec<_>>())
    }

    pub fn need(&self, slot: Slot, length: usize) -> Need {
        Need { slot: Some(slot), present: self.len(slot), length: length.max(self.len(slot)) }
    }

    /// The cells that would be left if the pool held just these. None if they do not fit.
    pub fn spare_cells(&self, needs: &[Need]) -> Option<usize> {
        let lacking: usize = needs.iter().map(|need| need.length - need.present).sum();
        let whole = self.cells_of(needs.iter().filter_map(|need| need.slot)) + lacking;
        // A sliding window is never shared, and has no more cells than the rest of the cache.
        let window = self.in_step().map(|context| context.model.n_swa() as usize).max().unwrap_or(0);
        let up_to = |most: usize| needs.iter().map(|need| need.length.min(most)).sum::<usize>();
        let in_windows = if window == 0 {
            0
        } else {
            up_to(usize::MAX).min(up_to(window) + self.target().batch_sizes().1)
        };
        self.capacity().checked_sub(whole.max(in_windows))
    }

    /// Whether a sequence that has the pool to itself would be much faster in the first cells.
    pub fn is_spread_beyond(&self, length: usize) -> bool {
        const PADDING: usize = 256;
        self.spread > (length + length / 4).next_multiple_of(PADDING).max(PADDING)
    }

    pub fn clear(&mut self, slot: Slot) {
        self.sequences[slot].tokens.clear();
        self.sequences[slot].checkpoints.list.clear();
        self.sharing.cut(slot, 0);
        self.set_drafter_length(slot, 0);
        let is_empty = self.filled().next().is_none();
        for context in [&mut self.contexts.target].into_iter().chain(&mut self.contexts.drafter) {
            if is_empty { context.clear_all() } else { context.clear(slot) }
        }
        self.spread = if is_empty { 0 } else { self.spread };
    }

    /// After output that was not numbers: attention also reads the empty cells beside those in use.
    pub fn wipe(&mut self) {
        (0..self.slots()).for_each(|slot| self.clear(slot));
        self.contexts.target.wipe();
        self.contexts.drafter.iter_mut().for_each(Context::wipe);
    }

    /// No drafter reads past the first picture, and nothing is drafted after it.
    pub fn has_picture(&self, slot: Slot) -> bool {
        self.tokens(slot).iter().any(|token| is_picture(*token))
    }

    /// The contexts that always hold a sequence's every token.
    fn in_step(&self) -> impl Iterator<Item = &Context> {
        [self.target()].into_iter().chain(self.contexts.drafter.as_ref().filter(|_| self.follows_each_batch))
    }

    fn position(&self, slot: Slot, length: usize) -> usize {
        position_after(&self.tokens(slot)[..length])
    }

    fn extend(&mut self, slot: Slot, tokens: &[Token]) {
        self.sequences[slot].tokens.extend(tokens);
        if self.filled().any(|other| other != slot) {
            self.spread = self.spread.max(self.cells_of(self.filled()));
        }
    }

    fn set_drafter_length(&mut self, slot: Slot, length: usize) {
        self.sequences[slot].drafter_length = length;
        self.drafter_sharing.cut(slot, length);
    }

    /// For a plain small drafter, which can read it all again.
    fn clear_drafter(&mut self, slot: Slot) {
        self.contexts.drafter.iter_mut().for_each(|drafter| drafter.clear(slot));
        self.set_drafter_length(slot, 0);
    }

    /// Takes a plain small drafter back to `length` at most.
    fn cut_drafter(&mut self, slot: Slot, length: usize) {
        let length = length.min(self.sequences[slot].drafter_length);
        self.set_drafter_length(slot, length);
        if self.contexts.drafter.as_mut().is_some_and(|drafter| !drafter.truncate(slot, length)) {
            self.clear_drafter(slot);
        }
    }
}
