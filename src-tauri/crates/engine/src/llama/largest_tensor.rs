//! Asks a backend how large a tensor may be. llama.cpp aborts if one layer's cache is larger, even in a dry run.

use llama_cpp_sys_4 as sys;

const STEP_BYTES: u64 = 4096;
/// A tebibyte.
const MOST_STEPS: u64 = 1 << 28;

/// In bytes. None if `device` has no limit.
pub(super) fn of(device: sys::ggml_backend_dev_t) -> Option<u64> {
    let (mut taken, mut refused) = (1, MOST_STEPS);
    if takes(device, refused) || !takes(device, taken) {
        return None;
    }
    while refused - taken > 1 {
        let middle = taken.midpoint(refused);
        *if takes(device, middle) { &mut taken } else { &mut refused } = middle;
    }
    Some(taken * STEP_BYTES)
}

fn takes(device: sys::ggml_backend_dev_t, steps: u64) -> bool {
    // SAFETY: the context has room for this tensor, which holds no data, and is freed after its last use.
    unsafe {
        let context = sys::ggml_init(sys::ggml_init_params {
            mem_size: 2 * sys::ggml_tensor_overhead(),
            mem_buffer: std::ptr::null_mut(),
            no_alloc: true,
        });
        let tensor =
            sys::ggml_new_tensor_2d(context, sys::GGML_TYPE_F16, STEP_BYTES as i64 / 2, steps as i64);
        let is_taken = sys::ggml_backend_dev_supports_op(device, tensor);
        sys::ggml_free(context);
        is_taken
    }
}
