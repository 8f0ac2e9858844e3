//! Asks a backend which cache types its flash attention can read.

use llama_cpp_sys_4 as sys;
use plimsoll_core::keys;

use super::context_params::cache_type;

/// The commonest head size, with four query heads to each of the cache's.
const HEAD_SIZE: i64 = 128;
const CELLS: i64 = 256;

/// The pairs of K and V types that `device` has no kernel for. It is empty for a device with no flash attention
/// at all, where no choice of types would help.
pub(super) fn unsupported_cache_types(device: sys::ggml_backend_dev_t) -> Vec<[String; 2]> {
    if !supports(device, ["f16", "f16"]) {
        return Vec::new();
    }
    let types = keys::CACHE_TYPE_K.spec.words;
    let pairs = types.iter().flat_map(|keys| types.iter().map(|values| [*keys, *values]));
    pairs.filter(|pair| !supports(device, *pair)).map(|pair| pair.map(str::to_owned)).collect()
}

fn supports(device: sys::ggml_backend_dev_t, pair: [&str; 2]) -> bool {
    // llama.cpp casts an f32 cache to f16 before this operation.
    let [keys, values] = pair.map(|name| cache_type(if name == "f32" { "f16" } else { name }));
    // SAFETY: the context has room for these five tensors, which hold no data, and is freed after their last use.
    unsafe {
        let context = sys::ggml_init(sys::ggml_init_params {
            mem_size: 8 * sys::ggml_tensor_overhead(),
            mem_buffer: std::ptr::null_mut(),
            no_alloc: true,
        });
        let tensor = |kind, width, rows, heads| sys::ggml_new_tensor_4d(context, kind, width, rows, heads, 1);
        let attention = sys::ggml_flash_attn_ext(
            context,
            tensor(sys::GGML_TYPE_F32, HEAD_SIZE, 1, 8),
            tensor(keys, HEAD_SIZE, CELLS, 2),
            tensor(values, HEAD_SIZE, CELLS, 2),
            tensor(sys::GGML_TYPE_F16, CELLS, 1, 1),
            1.0,
            0.0,
            0.0,
        );
        let is_supported = sys::ggml_backend_dev_supports_op(device, attention);
        sys::ggml_free(context);
        is_supported
    }
}
