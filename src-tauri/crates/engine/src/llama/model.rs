//! Loads a model through the C API, and hands it to the crate's safe type.

use std::ffi::c_void;
use std::ops::Deref;
use std::path::Path;
use std::ptr::NonNull;

use llama_cpp_4::model::LlamaModel;
use llama_cpp_4::token::LlamaToken;
use llama_cpp_sys_4 as sys;
use plimsoll_core::{Settings, keys};

use super::{Backend, Token, c_string};
use crate::error::{Error, Result};

pub struct Model {
    safe: LlamaModel,
    pub(super) raw: NonNull<sys::llama_model>,
}

type Progress<'a> = &'a mut dyn FnMut(f32);

impl Model {
    pub fn load(_: &Backend, path: &Path, settings: &Settings, mut progress: Progress) -> Result<Self> {
        let path = c_string(&path.to_string_lossy())?;
        // SAFETY: returns a plain struct.
        let mut params = unsafe { sys::llama_model_default_params() };
        params.load_mode = match settings.get(&keys::LOAD_MODE).as_str() {
            "none" => sys::LLAMA_LOAD_MODE_NONE,
            "mmap" => sys::LLAMA_LOAD_MODE_MMAP,
            "mlock" => sys::LLAMA_LOAD_MODE_MLOCK,
            "mmap+mlock" => sys::LLAMA_LOAD_MODE_MMAP_MLOCK,
            "dio" => sys::LLAMA_LOAD_MODE_DIRECT_IO,
            _ => sys::LLAMA_LOAD_MODE_AUTO,
        };
        params.progress_callback = Some(report_progress);
        params.progress_callback_user_data = (&raw mut progress).cast();
        // SAFETY: the path and the callback's data outlive the call, which alone uses them.
        let raw = unsafe { sys::llama_model_load_from_file(path.as_ptr(), params) };
        let raw = NonNull::new(raw).ok_or_else(|| Error::broke("llama.cpp could not load the model"))?;
        // SAFETY: `LlamaModel` is `repr(transparent)` over this pointer, and frees it when dropped.
        Ok(Self { safe: unsafe { std::mem::transmute::<NonNull<sys::llama_model>, LlamaModel>(raw) }, raw })
    }

    pub fn ends_turn(&self, token: Token) -> bool {
        self.is_eog_token(LlamaToken(token))
    }

    /// Whether its state is a running summary, from which a token cannot simply be removed.
    pub fn has_recurrent_state(&self) -> bool {
        self.is_recurrent() || self.is_hybrid()
    }
}

impl Deref for Model {
    type Target = LlamaModel;

    fn deref(&self) -> &LlamaModel {
        &self.safe
    }
}

unsafe extern "C" fn report_progress(fraction: f32, progress: *mut c_void) -> bool {
    // SAFETY: `load` passed a pointer to its `Progress`, and is still running.
    (unsafe { &mut *progress.cast::<Progress>() })(fraction);
    true
}
