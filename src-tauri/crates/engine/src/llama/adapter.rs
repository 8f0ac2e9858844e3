//! A model's LoRA adapters.

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::rc::Rc;

use llama_cpp_sys_4 as sys;
use plimsoll_core::rules::without_adapters;
use plimsoll_core::{Code, Failure};

use super::{Context, Model, c_string, owned_text};
use crate::error::{Error, Result};

type Adapter = *mut sys::llama_adapter_lora;
type AddSize = unsafe extern "C" fn(*mut c_void, *const c_char, usize);

unsafe extern "C" {
    fn plimsoll_adapter_outline(model: *mut sys::llama_model, path: *const c_char) -> Adapter;
    fn plimsoll_adapter_sizes(adapter: Adapter, add: AddSize, sum: *mut c_void);
    fn plimsoll_adapters_set(
        context: *mut sys::llama_context,
        all: *mut Adapter,
        count: usize,
        scales: *mut f32,
    ) -> bool;
}

pub struct Adapters {
    all: Vec<Adapter>,
    /// It owns them.
    _model: Rc<Model>,
}

impl Adapters {
    pub fn load(model: &Rc<Model>, files: &[String], is_dry: bool) -> Result<Self> {
        let load = |file: &String| -> Result<_> {
            let path = c_string(&crate::os::native_path(Path::new(file)))?;
            let init = if is_dry { plimsoll_adapter_outline } else { sys::llama_adapter_lora_init };
            // SAFETY: the model is live, and has no context yet.
            match unsafe { init(model.raw.as_ptr(), path.as_ptr()) } {
                adapter if !adapter.is_null() => Ok(adapter),
                _ if is_dry => {
                    let message = format!(
                        "The adapter {file} has tensors of other sizes than this model's. It works only with the \
                         model that it was trained on."
                    );
                    Err(Failure::new(Code::InvalidSetting, message).with_fix(without_adapters()).into())
                }
                _ => Err(Error::broke("llama.cpp could not load an adapter")),
            }
        };
        Ok(Self { all: files.iter().map(load).collect::<Result<_>>()?, _model: Rc::clone(model) })
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// `context` must be of their model. What it has read so far was read at the earlier scales.
    pub fn apply(&self, context: &mut Context, scales: &[f32]) -> Result<()> {
        assert_eq!(scales.len(), self.all.len());
        let (mut all, mut scales) = (self.all.clone(), scales.to_vec());
        // SAFETY: the adapters live as long as their model, and each has a scale.
        let is_set = all.is_empty()
            || unsafe {
                plimsoll_adapters_set(context.raw.as_ptr(), all.as_mut_ptr(), all.len(), scales.as_mut_ptr())
            };
        if is_set { Ok(()) } else { Err(Error::broke("llama.cpp could not apply the adapters")) }
    }

    /// The type of buffer that each of their tensors is in, and its bytes.
    pub fn sizes(&self) -> Vec<(String, u64)> {
        unsafe extern "C" fn add(sizes: *mut c_void, buffer_type: *const c_char, bytes: usize) {
            // SAFETY: `sizes` passed its list, and ggml a C string.
            unsafe { (*sizes.cast::<Vec<(String, u64)>>()).push((owned_text(buffer_type), bytes as u64)) }
        }
        let mut sizes = Vec::<(String, u64)>::new();
        for adapter in &self.all {
            // SAFETY: the adapter is live, and the list outlives the call.
            unsafe { plimsoll_adapter_sizes(*adapter, add, (&raw mut sizes).cast()) }
        }
        sizes
    }
}
