//! The Rust side of drafting.cpp.

use std::ffi::{c_char, c_void};
use std::ptr::{self, NonNull};

use llama_cpp_sys_4 as sys;
use plimsoll_contexts::Slot;

use super::{Context, Token, c_string};
use crate::error::{Error, Result};

/// How many tokens must repeat before an n-gram kind drafts. llama-server's 12 misses short repeats.
const LOOKUP_LENGTH: i32 = 4;

#[repr(C)]
struct Params {
    kinds: *const c_char,
    target: *mut sys::llama_context,
    drafter: *mut sys::llama_context,
    sequences: i32,
    longest: i32,
    lookup_length: i32,
    min_probability: f32,
}

/// A token that the target has kept, and its row in the target's last batch.
#[repr(C)]
pub struct Followed {
    pub token: Token,
    pub position: i32,
    pub slot: i32,
    pub row: i32,
}

type Handle = *mut c_void;

unsafe extern "C" {
    fn plimsoll_drafting_new(params: &Params) -> Handle;
    fn plimsoll_drafting_free(drafting: Handle);
    fn plimsoll_drafting_begin(drafting: Handle, slot: i32, prompt: *const Token, length: usize) -> bool;
    fn plimsoll_drafting_follow(drafting: Handle, kept: *const Followed, count: usize) -> bool;
    fn plimsoll_drafting_draft(
        drafting: Handle,
        slot: i32,
        history: *const Token,
        length: usize,
        last: Token,
        out: *mut Token,
        count: &mut usize,
    ) -> bool;

    fn plimsoll_drafting_accept(drafting: Handle, count: u16) -> bool;
}

/// One or more of llama.cpp's kinds of speculation, of which the first that has a guess drafts.
pub struct Speculator(Handle);

/// A model's context, with whatever drafts for it. The speculators point into the contexts and a drafter
/// borrows from its target, so the fields are in the order in which they must be dropped.
pub struct Contexts {
    /// One for each slot, or none. Each knows its sequence as slot 0.
    pub ngrams: Vec<Speculator>,
    pub drafting: Option<Speculator>,
    pub drafter: Option<Context>,
    pub target: Context,
}

impl Contexts {
    pub fn start_ngrams(&mut self, kinds: &[&str], longest: u32) -> Result<()> {
        let start = |_| Speculator::new(&kinds.join(","), &self.target, None, longest, 0.0);
        self.ngrams = (0..self.target.slots()).map(start).collect::<Result<_>>()?;
        Ok(())
    }

    pub fn start_drafter(&mut self, kind: &str, longest: u32, min_probability: f32) -> Result<()> {
        self.drafting =
            Some(Speculator::new(kind, &self.target, self.drafter.as_ref(), longest, min_probability)?);
        Ok(())
    }
}

impl Speculator {
    fn new(
        kinds: &str,
        target: &Context,
        drafter: Option<&Context>,
        longest: u32,
        min_probability: f32,
    ) -> Result<Self> {
        let kinds = c_string(kinds)?;
        let params = Params {
            kinds: kinds.as_ptr(),
            target: target.raw.as_ptr(),
            drafter: drafter.map_or(ptr::null_mut(), |drafter| drafter.raw.as_ptr()),
            sequences: drafter.map_or(1, Context::slots) as i32,
            longest: longest as i32,
            lookup_length: LOOKUP_LENGTH,
            min_probability,
        };
        // SAFETY: `kinds` outlives the call, and `Contexts` keeps the contexts for as long as the handle.
        let handle = NonNull::new(unsafe { plimsoll_drafting_new(&params) });
        handle.map(|handle| Self(handle.as_ptr())).ok_or_else(|| Error::broke("speculation could not start"))
    }

    /// Starts a reply.
    pub fn begin(&mut self, slot: Slot, prompt: &[Token]) -> Result<()> {
        // SAFETY: the handle is live, and the pointer and length are of one slice.
        checked(unsafe { plimsoll_drafting_begin(self.0, slot as i32, prompt.as_ptr(), prompt.len()) })
    }

    /// Takes in the target's hidden states for `kept`, whose rows must ascend.
    pub fn follow(&mut self, kept: &[Followed]) -> Result<()> {
        // SAFETY: as in `begin`.
        checked(unsafe { plimsoll_drafting_follow(self.0, kept.as_ptr(), kept.len()) })
    }

    /// Guesses up to `longest` tokens after `history` and `last`. The guesses stay in the drafter's cache.
    pub fn draft(
        &mut self,
        slot: Slot,
        history: &[Token],
        last: Token,
        longest: usize,
    ) -> Result<Vec<Token>> {
        let (mut draft, mut count) = (vec![0; longest], longest);
        // SAFETY: as in `begin`; it writes at most `count` tokens.
        checked(unsafe {
            plimsoll_drafting_draft(
                self.0,
                slot as i32,
                history.as_ptr(),
                history.len(),
                last,
                draft.as_mut_ptr(),
                &mut count,
            )
        })?;
        draft.truncate(count);
        Ok(draft)
    }

    /// Says how much of its last draft for slot 0 was kept.
    pub fn accept(&mut self, count: usize) -> Result<()> {
        // SAFETY: the handle is live.
        checked(unsafe { plimsoll_drafting_accept(self.0, count as u16) })
    }
}

impl Drop for Speculator {
    fn drop(&mut self) {
        // SAFETY: the handle is ours alone, and is freed once.
        unsafe { plimsoll_drafting_free(self.0) }
    }
}

fn checked(succeeded: bool) -> Result<()> {
    if succeeded { Ok(()) } else { Err(Error::broke("the drafter failed")) }
}
