//! The cache types that the GPUs' flash attention can read. With any other, attention would run on the CPU.

use super::{is_quantized, uses_gpu};
use crate::memory::Device;
use crate::{Code, Failure, Fix, Result, Settings, keys};

/// Says which of `gpus` has no kernel for the cache types in `settings`, if that matters.
pub fn missing_kernel(settings: &Settings, gpus: &[&Device]) -> Option<String> {
    let [keys, values] = [&keys::CACHE_TYPE_K, &keys::CACHE_TYPE_V].map(|key| settings.get(key));
    let gpu = gpus.iter().find(|gpu| !gpu.supports_cache_types(&keys, &values))?;
    (uses_gpu(settings) && settings.get(&keys::KV_OFFLOAD) && settings.get(&keys::FLASH_ATTN) != "off").then(
        || {
            format!(
                "{} cannot run flash attention with the K cache set to {keys} and the V cache set to \
            {values}.",
                gpu.name
            )
        },
    )
}

/// Where flash attention is free to be off, the engine turns it off and keeps attention on the GPU.
pub(super) fn refusal(settings: &Settings, gpus: &[&Device]) -> Option<String> {
    let is_needed =
        settings.get(&keys::FLASH_ATTN) == "on" || is_quantized(&settings.get(&keys::CACHE_TYPE_V));
    let reason = missing_kernel(settings, gpus).filter(|_| is_needed)?;
    Some(format!("{reason} That part of the work would run on the CPU, many times slower."))
}

pub fn check_kernels(settings: &Settings, gpus: &[&Device]) -> Result<()> {
    let Some(reason) = refusal(settings, gpus) else { return Ok(()) };
    let nearest = match settings.get(&keys::CACHE_TYPE_V).as_str() {
        "iq4_nl" | "q4_0" | "q4_1" => &["q4_0", "q8_0", "f16"][..],
        _ => &["q8_0", "f16"],
    };
    let of_type = |name: &&str| {
        Fix::new(format!("Use {name} for both caches"), &keys::CACHE_TYPE_K, *name)
            .and(&keys::CACHE_TYPE_V, *name)
    };
    let fixes = nearest.iter().map(of_type).filter(|fix| refusal(&settings.merged(&fix.set), gpus).is_none());
    Err(Failure { fixes: fixes.collect(), ..Failure::new(Code::CacheTypeUnsupported, reason) })
}
