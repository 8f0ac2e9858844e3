//! What the engine's lines mean. A sign is written as an example line, with the parts that stay the same
//! from build to build between « and ». An earlier rule outranks a later one.

mod crashes;
mod devices;
mod downloads;
mod models;
mod pairings;
mod requests;
mod settings;
mod warnings;

use std::sync::LazyLock;

use super::fixes::Remedy;
use crate::Code;

/// Stands for the engine in a cause. Where the version is known, it takes this text's place.
pub const THIS_VERSION: &str = "This version of llama.cpp";

#[derive(Debug)]
pub struct Rule {
    pub code: Code,
    /// A sentence without its full stop.
    pub cause: &'static str,
    pub signs: &'static [&'static str],
    /// What follows the sign is the file, library or value at fault.
    pub names_subject: bool,
    /// The engine goes on after it, so it does not explain a crash.
    pub is_warning: bool,
    /// The process is gone after it, where its code alone leaves that open.
    pub is_fatal: bool,
    /// It fails one request and the server goes on, where its code alone leaves that open.
    is_survivable: bool,
    /// Plimsoll's own engine does not fail this way, so in its log the line is no cause.
    pub is_foreign: bool,
    pub remedy: Remedy,
}

const fn rule(code: Code, cause: &'static str, signs: &'static [&'static str]) -> Rule {
    Rule {
        code,
        cause,
        signs,
        names_subject: false,
        is_warning: false,
        is_fatal: false,
        is_survivable: false,
        is_foreign: false,
        remedy: Remedy::ByCode,
    }
}

impl Rule {
    const fn naming(self) -> Self {
        Self { names_subject: true, ..self }
    }

    const fn warning(self) -> Self {
        Self { is_warning: true, ..self }
    }

    const fn fatal(self) -> Self {
        Self { is_fatal: true, ..self }
    }

    const fn survivable(self) -> Self {
        Self { is_survivable: true, remedy: Remedy::Nothing, ..self }
    }

    const fn foreign(self) -> Self {
        Self { is_foreign: true, ..self }
    }

    const fn remedy(self, remedy: Remedy) -> Self {
        Self { remedy, ..self }
    }

    /// A refused request does not end a server, so it explains no later crash.
    pub fn is_refusal(&self) -> bool {
        use Code::{Busy, ContextFull, InvalidRequest, TemplateError, WrongKey};
        let by_code = matches!(self.code, ContextFull | TemplateError | InvalidRequest | WrongKey | Busy);
        self.is_survivable || by_code && !self.is_fatal
    }
}

/// Lines that read like failures. The engine goes on after them, with nothing lost.
#[rustfmt::skip]
pub const HARMLESS: &[&str] = &[
    "llama_init_from_model: failed to initialize the context: dflash «requires ctx_other to be set»",
    "failed to initialize the context (this warning is «normal during memory fitting»)",
    "srv load_model: [spec] «failed to measure» draft model memory: failed to create llama_context from model",
    "common_fit_params: «failed to fit params» to free device memory: n_gpu_layers already set by user",
    "load: «control-looking token»: 212 '</s>' was not control-type; this is probably a bug in the model",
    "llama_context: n_ctx_seq (4096) «< n_ctx_train» (32768) -- the full capacity will not be utilized",
    "srv operator(): got exception: «invalid URL: no scheme»",
    "ggml_cuda_host_malloc: failed to allocate 512.00 MiB of «pinned memory»: out of memory",
    "warning: «failed to mlock» 1024-byte buffer (after previously locking 0 bytes): Cannot allocate memory",
    "warning: «failed to VirtualLock» 1024-byte buffer (after previously locking 0 bytes): out of memory",
    "warning: «posix_madvise»(.., POSIX_MADV_WILLNEED) failed: Cannot allocate memory",
    "llama_prefetch: «madvise(MADV_WILLNEED)» failed: Cannot allocate memory",
    "ggml_backend_sched_alloc_splits: «failed to allocate graph, reserving» (backend_ids_changed = 1)",
    "load_all_data: failed to allocate host buffer «for async uploads» for device CUDA0",
    "srv alloc: «failed to allocate memory for prompt cache» state: std::bad_alloc",
    "level=WARN msg=\"model does not support thinking, «relaxing thinking to nil»\"",
    "level=WARN msg=\"«gpu VRAM usage didn't recover» within timeout\"",
    "level=WARN msg=\"«unable to refresh free memory», using old values\"",
    "level=WARN msg=\"«key not found\" key=»general.alignment default=32",
    "level=DEBUG msg=\"«key with type not found»\" key=general.alignment default=32",
    "common_chat_templates_init: «failed to parse tool use chat template (ignoring it)»",
    "IPv6 Socket Failed to Bind. «IPv6 will be unavailable».",
    "A context of 512 tokens «is not saved to disk»: No space left on device",
];

/// The allocations that failed before this line were made another way.
pub const SECOND_TRY: &str = "retrying without pipeline parallelism";

pub static RULES: LazyLock<Vec<&Rule>> = LazyLock::new(|| {
    let kinds = [
        pairings::RULES,
        models::RULES,
        settings::RULES,
        devices::RULES,
        crashes::RULES,
        requests::RULES,
        downloads::RULES,
        crashes::VAGUE,
        warnings::RULES,
    ];
    kinds.into_iter().flatten().collect()
});
