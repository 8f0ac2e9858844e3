//! A Vulkan driver limits the size of a tensor. One layer's keys are one tensor, so that limits the context.

use super::{CONTEXT_STEP, Planner};
use crate::memory::Device;
use crate::model::ModelInfo;
use crate::rules::Models;
use crate::settings::ContextSize;
use crate::speculation::Drafter;
use crate::units::{bytes, grouped};
use crate::{Code, Failure, Fix, Result, Settings, keys, rules};

pub(super) struct TensorLimit<'a> {
    models: &'a Models,
    devices: &'a [Device],
}

impl<'a> TensorLimit<'a> {
    pub(super) fn of(planner: &Planner<'a>) -> Self {
        Self { models: planner.models, devices: planner.devices }
    }

    /// The most tokens that the drivers of the devices in `settings` allow.
    pub(super) fn longest_context(&self, settings: &Settings) -> u32 {
        self.strictest(settings).map_or(u32::MAX, |(_, largest)| self.tokens_in(largest, settings))
    }

    pub(super) fn check(&self, settings: &Settings) -> Result<()> {
        let ContextSize::Tokens(tokens) = settings.get(&keys::CTX_SIZE) else { return Ok(()) };
        let longest = self.longest_context(settings);
        let Some((device, largest)) = self.strictest(settings).filter(|_| tokens > longest) else {
            return Ok(());
        };
        let message = format!(
            "With this model, the driver of {} allows a context of up to {} tokens, and these settings have {}. It \
             limits one block of the KV cache to {}, however much memory is free.",
            device.name,
            grouped(longest),
            grouped(tokens),
            bytes(largest)
        );
        let compact = Fix::new("Use a q8_0 cache", &keys::CACHE_TYPE_K, "q8_0")
            .and(&keys::CACHE_TYPE_V, "q8_0")
            .costing("Almost no loss of accuracy.");
        let compacted = settings.merged(&compact.set);
        let is_enough =
            tokens <= self.longest_context(&compacted) && rules::check(&compacted, self.models).is_ok();
        let mut shorter = Fix::new("Use the largest context that fits", &keys::CTX_SIZE, "max");
        if settings.get(&keys::FIT_CTX) > longest {
            shorter = shorter.and(&keys::FIT_CTX, longest);
        }
        let fixes = is_enough.then_some(compact).into_iter().chain([shorter]).collect();
        Err(Failure { fixes, ..Failure::new(Code::InvalidSetting, message) })
    }

    /// Of the devices that may hold the cache, the one with the lowest limit.
    fn strictest(&self, settings: &Settings) -> Option<(&Device, u64)> {
        if !rules::uses_gpu(settings) || !settings.get(&keys::KV_OFFLOAD) {
            return None;
        }
        let names = settings.get(&keys::DEVICE);
        let is_named = |device: &&Device| names.split(',').any(|name| name == device.name);
        let limits =
            self.devices.iter().filter(is_named).filter_map(|it| Some((it, it.largest_tensor_bytes?)));
        limits.min_by_key(|(_, largest)| *largest)
    }

    fn tokens_in(&self, largest_bytes: u64, settings: &Settings) -> u32 {
        let (target, is_full) = (&self.models.target, settings.get(&keys::SWA_FULL));
        let own = [&keys::CACHE_TYPE_K, &keys::CACHE_TYPE_V].map(|key| settings.get(key));
        let drafting = [&keys::SPEC_DRAFT_TYPE_K, &keys::SPEC_DRAFT_TYPE_V].map(|key| settings.get(key));
        // An MTP layer has the shape of the model's own.
        let drafter = Drafter::of(settings).map(|_| self.models.drafter.as_ref().unwrap_or(target));
        let widest = widest_row(target, &own, is_full)
            .max(drafter.map_or(0, |drafter| widest_row(drafter, &drafting, is_full)));
        let tokens = largest_bytes.checked_div(widest).and_then(|tokens| u32::try_from(tokens).ok());
        tokens.map_or(u32::MAX, |tokens| (tokens / CONTEXT_STEP).max(1) * CONTEXT_STEP)
    }
}

/// The most bytes that a token adds to one tensor. A window's cache does not grow with the context, unless it `is_full`.
fn widest_row(model: &ModelInfo, [keys, values]: &[String; 2], is_full: bool) -> u64 {
    let growing = model.anatomy.attention.iter().filter(|layer| is_full || layer.window.is_none());
    let rows = growing.flat_map(|layer| {
        [(keys, layer.heads.key_size), (values, layer.heads.value_size)]
            .map(|(kind, size)| (u64::from(layer.heads.keys * size) * bytes_of_32_values(kind)).div_ceil(32))
    });
    rows.max().unwrap_or(0)
}

fn bytes_of_32_values(cache_type: &str) -> u64 {
    match cache_type {
        "f16" | "bf16" => 64,
        "q8_0" => 34,
        "q5_1" => 24,
        "q5_0" => 22,
        "q4_1" => 20,
        "q4_0" | "iq4_nl" => 18,
        _ => 128,
    }
}
