//! Wrong numbers, stalls and crashes.

use super::{Rule, rule};
use crate::Code;
use crate::diagnosis::fixes::Remedy;

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    rule(Code::WrongOutput, "The model computed values that are not numbers (NaN)", &[
        "ggml_validate_row_data: «found nan value» at block 12",
        "«encountered NaN» - aborting",
        "ops.cpp:5300: ggml_compute_forward_soft_max_f32: Assertion `«!isnan(»wp[i])' failed.",
        "error: «NaN logits» at position 12",
        "panic: failed to sample token: sample: «logits sum to NaN», check model output",
        "failed to encode response: json: «unsupported value: NaN»",
        "Error: embedding «contains NaN or Inf» values",
    ]),
    rule(Code::Cancelled, "The client gave up while the model was still loading, which ended the load", &[
        "Error: «timed out waiting for llama» runner to start: «context canceled»",
    ]).foreign(),
    rule(Code::EngineStalled, "The engine made no progress, and the program that runs it gave up waiting", &[
        "Error: «timed out waiting for llama» runner to start - progress 0.00",
    ]),
    rule(Code::EngineCrashed, "The engine stopped at an error in the graphics card's code", &[
        "«CUDA error: »an illegal memory access was encountered",
        "«ROCm error: »unspecified launch failure",
        "«Memory access fault by GPU» node-1 (Agent handle: 0x5600) on address 0x7f00.",
        "«SYCL error:» CHECK_TRY_ERROR(stream->wait())",
        "«Exception caught at file:»ggml-sycl.cpp, line:4000",
        "ggml_metal_graph_compute: «command buffer» 0 «failed with status» 5",
        "«ggml_vulkan: device fault on» Vulkan0",
        "«HSA_STATUS_ERROR_»MEMORY_APERTURE_VIOLATION: The agent attempted to access memory beyond the largest legal address.",
    ]),
    rule(Code::EngineCrashed, "The engine stopped because the reply broke the grammar, the rules for the \
        format that it had to follow", &[
        "what(): «Unexpected empty grammar stack» after accepting piece",
    ]),
    rule(Code::EngineCrashed, "The engine stopped because a calculation needed more working memory than it \
        had set aside", &[
        "ggml_new_object: «not enough space in the context's memory pool» (needed 4096, available 2048)",
        "ggml_tallocr_alloc: «not enough space in the buffer» to allocate kq (needed 4096, available 2048)",
    ]),
    rule(Code::ContextFull, "The context is full, and this model cannot drop its oldest text to make room", &[
        "llama-kv-cache.cpp:400: The current KV cache / model configuration «does not support K-shift»",
    ]).fatal(),
    rule(Code::ContextFull, "An input or image must be read in one step, and it has more tokens than the \
        micro-batch size allows", &[
        "srv send_error: task id = 3, error: input (900 tokens) is «too large to process». increase the physical batch size",
        "GGML_ASSERT(ok && \"non-causal attention «requires n_ubatch >= n_tokens»\") failed",
    ]).remedy(Remedy::LargerBatch),
    rule(Code::EngineCrashed, "The engine stopped because one of its own checks failed", &[
        "ggml-backend.cpp:1200: «GGML_ASSERT(»n_inputs < GGML_SCHED_MAX_SPLIT_INPUTS) failed",
        "«GGML_ASSERT:» ggml.c:4000: ggml_can_mul_mat(a, b)",
        "fattn.«cu:»530«: fatal error»",
        "ops.«cpp:»530«: fatal error»",
        "llama-sampling.cpp:660: llama_sampler_dist_apply: «Assertion `»found' «failed».",
        "«Assertion failed:» found, file llama-sampling.cpp, line 660",
    ]),
];

/// These say no more than that it crashed, so any other cause outranks them.
#[rustfmt::skip]
pub const VAGUE: &[Rule] = &[
    rule(Code::EngineCrashed, "The engine stopped because of an unexpected internal error", &[
        "«terminate called» after throwing an instance of 'std::out_of_range'",
        "libc++abi: «terminating due to uncaught exception» of type std::runtime_error",
        "«panic: »runtime error: index out of range [0] with length 0",
        "«fatal error: unexpected signal» during runtime execution",
    ]),
    // LM Studio rounds a Windows status until several read the same.
    rule(Code::EngineCrashed, "The engine crashed, and the log does not say why", &[
        "Error loading model. (Exit code: «18446744072635812000»). Unknown error.",
        "Error loading model. (Exit code: «18446744072635810000»). Unknown error.",
        "Error: The model has «crashed without additional information».",
        "Error: «Model appears to have crashed»! Please reload!",
    ]),
];
