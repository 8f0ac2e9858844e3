//! Removing, sharing and taking back the cells of a context's sequences.

use llama_cpp_sys_4 as sys;
use plimsoll_contexts::Slot;

use super::{Context, Part};
use crate::error::{Error, Result};

unsafe extern "C" {
    fn plimsoll_trim_window(
        context: *mut sys::llama_context,
        sequence: sys::llama_seq_id,
        end: sys::llama_pos,
    );
}

impl Context {
    fn memory(&self) -> sys::llama_memory_t {
        // SAFETY: the context is live.
        unsafe { sys::llama_get_memory(self.raw.as_ptr()) }
    }

    pub fn slots(&self) -> usize {
        // SAFETY: the context is live.
        unsafe { sys::llama_n_seq_max(self.raw.as_ptr()) as usize }
    }

    pub fn cached_tokens(&self, slot: Slot) -> usize {
        // SAFETY: the memory belongs to the live context.
        (unsafe { sys::llama_memory_seq_pos_max(self.memory(), slot as i32) } + 1) as usize
    }

    pub fn clear(&mut self, slot: Slot) {
        self.is_in_order = false;
        // SAFETY: the memory belongs to the live context. Removing a whole sequence never fails.
        unsafe { sys::llama_memory_seq_rm(self.memory(), slot as i32, -1, -1) };
    }

    pub fn clear_all(&mut self) {
        (self.is_in_order, self.first_slot) = (true, None);
        // Without zeroing the buffers, which takes seconds for a large cache: no one reads an empty cell.
        // SAFETY: the memory belongs to the live context.
        unsafe { sys::llama_memory_clear(self.memory(), false) }
    }

    pub fn wipe(&mut self) {
        (self.is_in_order, self.first_slot) = (true, None);
        // SAFETY: the memory belongs to the live context.
        unsafe { sys::llama_memory_clear(self.memory(), true) }
    }

    /// The empty slot `to` then uses the cells of `from`. No values are copied.
    pub fn share(&mut self, from: Slot, to: Slot) {
        self.is_in_order = false;
        // SAFETY: the memory belongs to the live context.
        unsafe { sys::llama_memory_seq_cp(self.memory(), from as i32, to as i32, -1, -1) }
    }

    /// A sliding window has cells for every slot, and one sequence would fill them all with tokens that it no longer
    /// sees. Attention would then run over them all. This leaves it what it would have in a context of its own.
    pub fn trim_window(&mut self, slot: Slot, length: usize) {
        let (window, micro_batch) = (self.model.n_swa() as usize, self.batch_sizes().1);
        let end = length.saturating_sub((window + micro_batch).next_multiple_of(256));
        if window > 0 && end > 0 {
            self.is_in_order = false;
            // SAFETY: the context is live.
            unsafe { plimsoll_trim_window(self.raw.as_ptr(), slot as i32, end as i32) }
        }
    }

    /// A sliding window forgets old cells, yet removing the newer ones would still report success.
    pub fn has_window_for(&self, slot: Slot, length: usize) -> bool {
        let window = self.model.n_swa();
        // SAFETY: the memory belongs to the live context.
        let oldest = || unsafe { sys::llama_memory_seq_pos_min(self.memory(), slot as i32) };
        window == 0 || self.cached_tokens(slot) <= length || oldest() <= (length as i32 + 1 - window).max(0)
    }

    /// Keeps the first `length` tokens, if the cache still holds what the next token will need.
    #[must_use]
    pub fn truncate(&mut self, slot: Slot, length: usize) -> bool {
        self.is_in_order &= self.cached_tokens(slot) <= length;
        // SAFETY: the memory belongs to the live context.
        self.has_window_for(slot, length)
            && unsafe { sys::llama_memory_seq_rm(self.memory(), slot as i32, length as i32, -1) }
    }

    /// Call it before decoding more tokens that may be taken back than `free_rollback`. There is one for all slots.
    pub fn take_snapshot(&mut self, slot: Slot) -> Result<()> {
        let mut snapshot = std::mem::take(&mut self.snapshot);
        snapshot.clear();
        snapshot.reserve_exact(self.state_bytes(slot, Part::Overwritten) as usize);
        self.write_state(slot, Part::Overwritten, &mut snapshot).map_err(Error::broke)?;
        self.snapshot = snapshot;
        Ok(())
    }

    /// Goes back a few tokens to `length`. With `to_snapshot`, that must be where the snapshot was taken.
    #[must_use]
    pub fn roll_back(&mut self, slot: Slot, length: usize, to_snapshot: bool) -> bool {
        let snapshot = std::mem::take(&mut self.snapshot);
        let is_restored =
            !to_snapshot || self.read_state(slot, Part::Overwritten, &mut snapshot.as_slice()).is_ok();
        self.snapshot = snapshot;
        is_restored && self.truncate(slot, length)
    }
}
