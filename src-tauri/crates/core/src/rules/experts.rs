//! The GPU's cache for experts that are kept in RAM.

use super::uses_gpu;
use crate::model::ModelInfo;
use crate::units::{MIB, grouped};
use crate::{Code, Failure, Fix, Result, Settings, keys};

/// For resolved settings. llama.cpp refuses such a cache where there is no GPU.
pub fn moe_cache_bytes(settings: &Settings) -> u64 {
    if uses_gpu(settings) { u64::from(settings.get(&keys::MOE_CACHE_MIB)) * MIB } else { 0 }
}

pub fn without_moe_cache() -> Fix {
    Fix::new("Turn the GPU's cache for experts off", &keys::MOE_CACHE_MIB, 0)
}

pub(super) fn check(settings: &Settings, model: &ModelInfo) -> Result<()> {
    // The engine shares the cache among the sizes of expert, and keeps a slot spare for each.
    let least = (model.anatomy.expert_sizes().iter().sum::<u64>()
        * u64::from(model.anatomy.experts_used + 1))
    .div_ceil(MIB);
    let message = match u64::from(settings.get(&keys::MOE_CACHE_MIB)) {
        0 => return Ok(()),
        _ if !model.has_experts => {
            format!("moe-cache-mib is for a mixture of experts, and {} is not one.", model.name)
        }
        size if size < least => {
            format!(
                "moe-cache-mib must be at least {} to hold the experts that one token needs in a layer.",
                grouped(least)
            )
        }
        _ => return Ok(()),
    };
    Err(Failure::new(Code::InvalidSetting, message).with_fix(without_moe_cache()))
}
