//! The Rust side of drafting.cpp.

use std::ffi::{c_char, c_void};
use std::ptr::{self, NonNull};

use llama_cpp_sys_4 as sys;
use plimsoll_core::{Settings, keys};

use super::{Context, Token, c_string};
use crate::error::{Error, Result};

/// How many tokens must repeat before `ngram-simple` drafts. llama-server's 12 misses short repeats.
const LOOKUP_LENGTH: i32 = 4;

#[repr(C)]
struct Params {
    kinds: *const c_char,
    target: *mut sys::llama_context,
    drafter: *mut sys::llama_context,
    longest: i32,
    lookup_length: i32,
    min_probability: f32,
}

type Handle = *mut c_void;

unsafe extern "C" {
    fn plimsoll_drafting_new(params: &Params) -> Handle;
    fn plimsoll_drafting_free(drafting: Handle);
    fn plimsoll_drafting_begin(drafting: Handle, prompt: *const Token, length: usize) -> bool;
    fn plimsoll_drafting_follow(drafting: Handle, tokens: *const Token, count: usize, start: usize) -> bool;
    fn plimsoll_drafting_draft(
        drafting: Handle,
        history: *const Token,
        length: usize,
        last: Token,
        out: *mut Token,
        count: &mut usize,
    ) -> bool;
    fn plimsoll_drafting_accept(drafting: Handle, count: u16) -> bool;
}

/// The target's context, with whatever drafts for it. They are one value because the drafters keep
/// pointers to both contexts.
pub struct Drafting {
    /// Null without speculation.
    handle: Handle,
    pub drafter: Option<Context>,
    pub target: Context,
}

impl Drafting {
    /// Drafts nothing.
    pub fn idle(target: Context, drafter: Option<Context>) -> Self {
        Self { handle: ptr::null_mut(), drafter, target }
    }

    pub fn new(target: Context, drafter: Option<Context>, settings: &Settings) -> Result<Self> {
        let kinds = settings.get(&keys::SPEC_TYPE);
        if kinds == "none" {
            return Ok(Self::idle(target, drafter));
        }
        let kinds = c_string(&kinds)?;
        let params = Params {
            kinds: kinds.as_ptr(),
            target: target.raw.as_ptr(),
            drafter: drafter.as_ref().map_or(ptr::null_mut(), |drafter| drafter.raw.as_ptr()),
            longest: settings.get(&keys::SPEC_DRAFT_N_MAX).unwrap_or(0) as i32,
            lookup_length: LOOKUP_LENGTH,
            min_probability: settings.get(&keys::SPEC_DRAFT_P_MIN),
        };
        // SAFETY: `kinds` outlives the call, and the contexts outlive the handle.
        let handle = NonNull::new(unsafe { plimsoll_drafting_new(&params) });
        Ok(Self {
            handle: handle.ok_or_else(|| Error::broke("speculation could not start"))?.as_ptr(),
            drafter,
            target,
        })
    }

    fn call(&mut self, call: impl FnOnce(Handle) -> bool) -> Result<()> {
        if self.handle.is_null() || call(self.handle) {
            Ok(())
        } else {
            Err(Error::broke("the drafter failed"))
        }
    }

    /// Starts a reply.
    pub fn begin(&mut self, prompt: &[Token]) -> Result<()> {
        // SAFETY: the handle is live, and the pointer and length are of one slice.
        self.call(|handle| unsafe { plimsoll_drafting_begin(handle, prompt.as_ptr(), prompt.len()) })
    }

    /// Shows the drafters the batch that the target has just decoded.
    pub fn follow(&mut self, tokens: &[Token], start: usize) -> Result<()> {
        // SAFETY: as in `begin`.
        self.call(|handle| unsafe { plimsoll_drafting_follow(handle, tokens.as_ptr(), tokens.len(), start) })
    }

    /// Guesses up to `longest` tokens after `history` and `last`. The guesses stay in the drafter's cache.
    pub fn draft(&mut self, history: &[Token], last: Token, longest: usize) -> Result<Vec<Token>> {
        let mut count = if self.handle.is_null() { 0 } else { longest };
        let mut draft = vec![0; count];
        // SAFETY: as in `begin`; it writes at most `count` tokens.
        self.call(|handle| unsafe {
            plimsoll_drafting_draft(
                handle,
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

    pub fn accept(&mut self, count: usize) -> Result<()> {
        // SAFETY: the handle is live.
        self.call(|handle| unsafe { plimsoll_drafting_accept(handle, count as u16) })
    }

    pub fn contexts(&mut self) -> impl Iterator<Item = &mut Context> {
        std::iter::once(&mut self.target).chain(&mut self.drafter)
    }
}

impl Drop for Drafting {
    fn drop(&mut self) {
        // SAFETY: the handle is null or ours alone, and the contexts are dropped after it.
        unsafe { plimsoll_drafting_free(self.handle) }
    }
}
