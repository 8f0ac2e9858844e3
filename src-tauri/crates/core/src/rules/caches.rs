//! Which cache types a model can use.

use crate::model::ModelInfo;
use crate::settings::Key;
use crate::{Code, Failure, Fix, Result, Settings, keys};

/// Every quantized cache type packs this many values in a block.
const CACHE_BLOCK: u32 = 32;

pub fn is_quantized(cache_type: &str) -> bool {
    !matches!(cache_type, "f32" | "f16" | "bf16")
}

pub(super) fn indivisible_head(cache_type: &str, head_sizes: &[u32]) -> Option<String> {
    let size = head_sizes.iter().find(|size| is_quantized(cache_type) && *size % CACHE_BLOCK != 0)?;
    Some(format!(
        "This model cannot use a quantized cache. Such a cache stores values in blocks of {CACHE_BLOCK}, and \
         this model's heads hold {size}, which is not a multiple of that."
    ))
}

pub(super) fn missing_flash_attention(value_type: &str, flash_attention: &str) -> Option<String> {
    (is_quantized(value_type) && flash_attention == "off")
        .then(|| "A quantized V cache needs flash attention.".to_owned())
}

pub(super) fn check(settings: &Settings, model: &ModelInfo, k: &Key<String>, v: &Key<String>) -> Result<()> {
    let (key_type, value_type) = (settings.get(k), settings.get(v));
    let refuse = |reason: String, fix| Err(Failure::new(Code::CacheTypeUnsupported, reason).with_fix(fix));
    let use_f16 = Fix::new("Use an f16 cache", k, "f16").and(v, "f16");
    let indivisible = indivisible_head(&key_type, &model.key_head_sizes)
        .or_else(|| indivisible_head(&value_type, &model.value_head_sizes));
    if let Some(reason) = indivisible {
        return refuse(reason, use_f16);
    }
    if let Some(reason) = missing_flash_attention(&value_type, &settings.get(&keys::FLASH_ATTN)) {
        let turn_on = Fix::new("Turn flash attention on", &keys::FLASH_ATTN, "on");
        return refuse(reason, turn_on).map_err(|failure| failure.with_fix(use_f16));
    }
    if model.has_latent_attention && key_type != value_type {
        let reason = "This model keeps K and V in one cache, so the K cache and V cache settings must have \
            the same type.";
        return refuse(
            reason.into(),
            Fix::new(format!("Use {key_type} for both caches"), v, key_type.as_str()),
        );
    }
    Ok(())
}
