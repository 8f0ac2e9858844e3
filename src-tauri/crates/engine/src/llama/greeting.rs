//! What the engine says of itself, from llama.cpp's own tables.

use llama_cpp_sys_4 as sys;
use plimsoll_protocol::{Greeting, TensorType, VERSION};

use super::owned_text;

pub fn greeting() -> Greeting {
    // SAFETY: both give a static string, and need no backend.
    let [llama, ggml] = unsafe { [owned_text(sys::llama_version()), owned_text(sys::ggml_version())] };
    let tensor_types = (0..sys::GGML_TYPE_COUNT).filter_map(tensor_type).collect();
    Greeting::Hello { protocol: VERSION, build: format!("llama.cpp {llama}, ggml {ggml}"), tensor_types }
}

/// None for a type that ggml has dropped.
fn tensor_type(id: sys::ggml_type) -> Option<TensorType> {
    // SAFETY: these read a static table, which has an entry for every number below the count.
    let (name, values, bytes) =
        unsafe { (owned_text(sys::ggml_type_name(id)), sys::ggml_blck_size(id), sys::ggml_type_size(id)) };
    // The binding is signed on Windows.
    let id = i64::from(id) as u32;
    (values > 0).then_some(TensorType { id, name, block_values: values as u64, block_bytes: bytes as u64 })
}
