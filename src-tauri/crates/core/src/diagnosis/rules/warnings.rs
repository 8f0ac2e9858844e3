//! Lines after which the engine goes on, but not as it was asked to.

use super::{Rule, rule};
use crate::Code;

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    rule(Code::BackendUnavailable, "A GPU backend could not start with the driver that is installed", &[
        "ggml_cuda_init: «failed to initialize CUDA»: CUDA driver version is insufficient for CUDA runtime version",
        "ggml_cuda_init: «failed to initialize ROCm»: no ROCm-capable device is detected",
        "vk::createInstance: «ErrorIncompatibleDriver»",
    ]).naming().warning(),
    rule(Code::BackendUnavailable, "A graphics card was left out, since its driver is too old or could not be used", &[
        "level=INFO msg=\"«failure during GPU discovery»\" error=\"runner crashed\"",
        "level=WARN msg=\"llama-server «GPU discovery watchdog timed out»\"",
        "level=WARN msg=\"«NVIDIA driver too old»\"",
        "level=WARN msg=\"«AMD driver is too old». Update your AMD driver to enable GPU inference.\"",
        "level=INFO msg=\"Unable to load cudart library: «cuda driver library init failure»: 999\"",
        "level=ERROR msg=\"«amdgpu devices detected but permission problems» block access\"",
    ]).foreign().warning(),
    rule(Code::BackendUnavailable, "A graphics card was left out, since the engine was built without code for it", &[
        "level=WARN msg=\"«amdgpu is not supported»\" gpu_type=gfx1103",
        "level=WARN msg=\"dropping ROCm device: «no rocblas support for gfx target»\"",
        "level=INFO msg=\"«CUDA GPU is too old». Compute Capability detected: 3.5\"",
    ]).foreign().warning(),
    rule(Code::BackendUnavailable, "The engine found no graphics card that it can use, which leaves it the CPU alone", &[
        "warning: «no usable GPU found», --gpu-layers option will be ignored",
        "«ggml_vulkan: No devices found».",
        "warning: «not compiled with GPU offload support», --gpu-layers option will be ignored",
        "msg=\"«no compatible GPUs were discovered»\"",
        "WARNING: GPU layers is set, but a «GPU backend was not selected»! GPU will not be used!",
    ]).warning(),
    rule(Code::ContextFull, "The prompt was longer than the context, and a part of it was cut off", &[
        "level=WARN msg=\"«truncating input prompt»\" limit=4096 prompt=9000 keep=4 new=4096",
    ]).warning(),
    rule(Code::ContextFull, "The cache had no room left for the tokens of a request", &[
        "decode: «failed to find a memory slot» for batch of size 512",
        "srv update_slots: «failed to find free space in the KV cache», retrying with smaller batch size",
    ]).warning(),
    rule(Code::InvalidRequest, "A part of the request's schema was not enforced", &[
        "WARNING: «JSON schema conversion was incomplete»: Unsupported pattern syntax",
    ]).foreign().warning(),
    rule(Code::Cancelled, "The client closed the connection before the reply was finished, perhaps at its own time limit", &[
        "«Token streaming was interrupted» or aborted!",
        "«ConnectionAbortedError»: [WinError 10053]",
        "«BrokenPipeError»: [Errno 32] Broken pipe",
        "[LM STUDIO SERVER] «Client disconnected. Stopping generation»...",
        "level=INFO msg=\"aborting completion request due to «client closing the connection»\"",
    ]).foreign().warning(),
];
