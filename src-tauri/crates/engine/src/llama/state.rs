//! The Rust side of state.cpp: copies of what a context has cached.

use std::ffi::c_void;
use std::io::{self, ErrorKind, Read, Write};
use std::ptr;

use llama_cpp_sys_4 as sys;
use plimsoll_contexts::Slot;

use super::{Context, Model};
use crate::activity;

/// For the shapes and types that llama.cpp writes before each layer's values.
const HEADER_BYTES: u64 = 16 << 10;

type Pipe = unsafe extern "C" fn(stream: *mut c_void, bytes: *mut u8, count: usize) -> bool;
type Transfer = unsafe extern "C" fn(
    *mut sys::llama_context,
    sys::llama_seq_id,
    sys::llama_state_seq_flags,
    Pipe,
    *mut c_void,
) -> bool;
type Stream<'a> = &'a mut dyn FnMut(&mut [u8]) -> bool;

unsafe extern "C" {
    fn plimsoll_state_write(
        context: *mut sys::llama_context,
        sequence: sys::llama_seq_id,
        flags: sys::llama_state_seq_flags,
        pipe: Pipe,
        stream: *mut c_void,
    ) -> bool;
    fn plimsoll_state_read(
        context: *mut sys::llama_context,
        sequence: sys::llama_seq_id,
        flags: sys::llama_state_seq_flags,
        pipe: Pipe,
        stream: *mut c_void,
    ) -> bool;
    fn plimsoll_recurrent_state_bytes(model: *const sys::llama_model) -> u64;
    fn plimsoll_window_bytes(
        model: *const sys::llama_model,
        keys: sys::ggml_type,
        values: sys::ggml_type,
    ) -> u64;
    fn plimsoll_uses_long_rope(context: *const sys::llama_context) -> bool;
}

#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    /// The recurrent state and the sliding window: what later tokens overwrite.
    Overwritten,
}

impl Part {
    fn flags(self) -> sys::llama_state_seq_flags {
        match self {
            Self::Whole => 0,
            Self::Overwritten => sys::LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY,
        }
    }
}

impl Context {
    /// No less than [`write_state`](Self::write_state) writes.
    pub fn state_bytes(&self, slot: Slot, part: Part) -> u64 {
        // SAFETY: the context is live.
        unsafe { sys::llama_state_seq_get_size_ext(self.raw.as_ptr(), slot as i32, part.flags()) as u64 }
    }

    pub fn write_state(&self, slot: Slot, part: Part, to: &mut dyn Write) -> io::Result<()> {
        self.transfer(plimsoll_state_write, slot, part, &mut |bytes| to.write_all(bytes))
    }

    /// After a failure the slot must be cleared.
    pub fn read_state(&mut self, slot: Slot, part: Part, from: &mut dyn Read) -> io::Result<()> {
        self.is_in_order = false;
        self.transfer(plimsoll_state_read, slot, part, &mut |bytes| from.read_exact(bytes))
    }

    fn transfer(
        &self,
        transfer: Transfer,
        slot: Slot,
        part: Part,
        moves: &mut dyn FnMut(&mut [u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut cause = None;
        let mut stream: Stream = &mut |bytes| moves(bytes).map_err(|error| cause = Some(error)).is_ok();
        // SAFETY: the context is live, and `stream` outlives the call and is what `pipe` takes it for.
        let is_whole = unsafe {
            transfer(self.raw.as_ptr(), slot as i32, part.flags(), pipe, ptr::from_mut(&mut stream).cast())
        };
        if is_whole { Ok(()) } else { Err(cause.unwrap_or(ErrorKind::InvalidData.into())) }
    }

    /// The most that [`Part::Overwritten`] can take.
    pub fn checkpoint_bytes(&self) -> u64 {
        if !self.forgets() {
            return 0;
        }
        let (keys, values) = self.cache_types;
        // SAFETY: the model is live.
        let window = unsafe { plimsoll_window_bytes(self.model.raw.as_ptr(), keys, values) };
        HEADER_BYTES + window + self.model.recurrent_state_bytes()
    }

    pub fn uses_long_rope(&self) -> bool {
        // SAFETY: the context is live.
        unsafe { plimsoll_uses_long_rope(self.raw.as_ptr()) }
    }
}

impl Model {
    pub fn recurrent_state_bytes(&self) -> u64 {
        // SAFETY: the model is live.
        unsafe { plimsoll_recurrent_state_bytes(self.raw.as_ptr()) }
    }
}

unsafe extern "C" fn pipe(stream: *mut c_void, bytes: *mut u8, count: usize) -> bool {
    activity::count_node();
    // SAFETY: `transfer` passed a live `Stream`, and the shim a buffer of `count` bytes.
    unsafe { (*stream.cast::<Stream>())(std::slice::from_raw_parts_mut(bytes, count)) }
}
