//! Safe wrappers for what `llama-cpp-4`'s own safe API lacks: device choice, load progress, and a
//! context whose pointer the drafters can share.

mod adapter;
mod attention;
mod backend;
mod cells;
mod chat;
mod context;
mod context_params;
mod devices;
mod drafting;
mod embedder;
mod graph;
mod greeting;
mod kernels;
mod largest_tensor;
mod log;
mod model;
mod projector;
mod reasoning;
mod sampler;
mod state;
#[cfg(windows)]
mod unlinked;

use std::ffi::{CStr, CString, c_char};

pub use adapter::Adapters;
pub use backend::Backend;
pub use chat::{ChatTemplates, Rendered, TemplateInputs};
pub use context::{Context, ContextOptions, Decoded, Outputs, Role, Segment};
pub use devices::Devices;
pub use drafting::{Contexts, Followed};
pub use embedder::Embedder;
pub use greeting::greeting;
pub use kernels::time as time_kernel;
pub use log::capture as capture_log;
pub use model::{Loading, Model, Placement};
pub use projector::{Piece, Pieces, Projector, ProjectorSetup};
pub use reasoning::ReasoningBudget;
pub use sampler::{Rules, Sampler};
pub use state::Part;

use crate::error::{Error, Result};

pub type Token = llama_cpp_sys_4::llama_token;

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(Error::broke)
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn owned_text(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().trim().to_owned()
}
