//! Settings as llama.cpp takes them for a context.

use llama_cpp_sys_4 as sys;
use plimsoll_core::plan::CONTEXT_STEP;
use plimsoll_core::settings::ContextSize;
use plimsoll_core::speculation::Drafter;
use plimsoll_core::{Settings, keys, rules};

use super::{ContextOptions, Role};
use crate::error::{Error, Result};

pub(super) fn params(settings: &Settings, options: &ContextOptions) -> Result<sys::llama_context_params> {
    let (ContextSize::Tokens(tokens), Some(threads), Some(batch_threads)) =
        (settings.get(&keys::CTX_SIZE), settings.get(&keys::THREADS), settings.get(&keys::THREADS_BATCH))
    else {
        return Err(Error::broke("the app sent settings with an unresolved auto"));
    };
    // SAFETY: returns a plain struct.
    let mut params = unsafe { sys::llama_context_default_params() };
    // llama.cpp pads the cache too, but would cap the batch at the unpadded size.
    params.n_ctx = tokens.next_multiple_of(CONTEXT_STEP);
    params.n_batch = settings.get(&keys::BATCH_SIZE);
    params.n_ubatch = rules::micro_batch(settings);
    // In one pool of cells, so that each sequence may use all of it, and can share a prefix with another.
    params.n_seq_max = rules::slots(settings);
    params.kv_unified = params.n_seq_max > 1;
    match options.role {
        Role::Target { outputs, state_snapshots } => {
            (params.n_outputs_max, params.n_rs_seq) = (outputs, state_snapshots);
            params.moe_cache_size = rules::moe_cache_bytes(settings) as usize;
        }
        Role::Drafter { target, kind, outputs } => {
            (params.n_outputs_max, params.ctx_other) = (outputs, target.raw.as_ptr());
            if kind == Drafter::Mtp {
                params.ctx_type = sys::LLAMA_CONTEXT_TYPE_MTP;
            }
        }
    }
    params.n_outputs_max_per_seq = params.n_outputs_max;
    params.offload_kqv = settings.get(&keys::KV_OFFLOAD);
    params.n_threads = threads as i32;
    params.n_threads_batch = batch_threads as i32;
    params.type_k = cache_type(&options.cache_type_k);
    params.type_v = cache_type(&options.cache_type_v);
    params.swa_full = settings.get(&keys::SWA_FULL);
    params.flash_attn_type = flash_attention(settings);
    // The user's RoPE settings describe the target, which a separate small model knows nothing of.
    if !matches!(options.role, Role::Drafter { kind: Drafter::Simple, .. }) {
        params.rope_freq_base = settings.get(&keys::ROPE_FREQ_BASE).unwrap_or(0.0);
        params.rope_freq_scale = settings.get(&keys::ROPE_FREQ_SCALE).unwrap_or(0.0);
        params.rope_scaling_type = match settings.get(&keys::ROPE_SCALING).as_str() {
            "none" => sys::LLAMA_ROPE_SCALING_TYPE_NONE,
            "linear" => sys::LLAMA_ROPE_SCALING_TYPE_LINEAR,
            "yarn" => sys::LLAMA_ROPE_SCALING_TYPE_YARN,
            _ => sys::LLAMA_ROPE_SCALING_TYPE_UNSPECIFIED,
        };
    }
    Ok(params)
}

pub(super) fn flash_attention(settings: &Settings) -> sys::llama_flash_attn_type {
    match settings.get(&keys::FLASH_ATTN).as_str() {
        "on" => sys::LLAMA_FLASH_ATTN_TYPE_ENABLED,
        "off" => sys::LLAMA_FLASH_ATTN_TYPE_DISABLED,
        _ => sys::LLAMA_FLASH_ATTN_TYPE_AUTO,
    }
}

pub(super) fn cache_type(name: &str) -> sys::ggml_type {
    match name {
        "f32" => sys::GGML_TYPE_F32,
        "f16" => sys::GGML_TYPE_F16,
        "bf16" => sys::GGML_TYPE_BF16,
        "q8_0" => sys::GGML_TYPE_Q8_0,
        "q5_1" => sys::GGML_TYPE_Q5_1,
        "q5_0" => sys::GGML_TYPE_Q5_0,
        "q4_1" => sys::GGML_TYPE_Q4_1,
        "q4_0" => sys::GGML_TYPE_Q4_0,
        "iq4_nl" => sys::GGML_TYPE_IQ4_NL,
        _ => unreachable!("the schema has no cache type {name}"),
    }
}
