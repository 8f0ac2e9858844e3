//! Settings near those that gave wrong output or a crash, the least costly first.

use super::{CheckReport, StepName, StepOutcome};
use crate::cards::{VULKAN, moving_to, vulkan_instead};
use crate::memory::{Device, DeviceKind};
use crate::plan::Plan;
use crate::rules::{self, is_quantized};
use crate::speculation::Drafter;
use crate::units::grouped;
use crate::{Fix, keys};

/// None raises the micro-batch: that would only move the fault to longer prompts.
pub fn alternatives(plan: &Plan, devices: &[Device], report: &CheckReport) -> Vec<Fix> {
    let settings = &plan.settings;
    let batch = settings.get(&keys::BATCH_SIZE);
    let micro_batch = rules::micro_batch(settings);
    let one_at_a_time = (batch > micro_batch).then(|| {
        Fix::new("Read one micro-batch at a time", &keys::BATCH_SIZE, micro_batch)
            .costing("Long prompts may be read a little more slowly.")
    });
    let smaller = |size: u32| {
        let fix = Fix::new(format!("Read {} tokens at a time", grouped(size)), &keys::BATCH_SIZE, size);
        (size < micro_batch)
            .then(|| fix.and(&keys::UBATCH_SIZE, size).costing("Long prompts are read more slowly."))
    };
    let f16 = |fix: Fix| fix.and(&keys::CACHE_TYPE_K, "f16").and(&keys::CACHE_TYPE_V, "f16");
    let has_quantized_cache =
        [&keys::CACHE_TYPE_K, &keys::CACHE_TYPE_V].iter().any(|key| is_quantized(&settings.get(key)));
    let plain_cache = has_quantized_cache.then(|| {
        f16(Fix::new("Use an f16 cache", &keys::CACHE_TYPE_K, "f16")).costing("The cache takes more memory.")
    });
    let no_flash = (settings.get(&keys::FLASH_ATTN) != "off").then(|| {
        let fix = Fix::new("Turn flash attention off", &keys::FLASH_ATTN, "off");
        if has_quantized_cache { f16(fix) } else { fix }.costing("Long chats take more memory and time.")
    });
    let no_drafter = Drafter::of(settings).map(|_| {
        Fix::new("Turn speculation off", &keys::SPEC_TYPE, "none")
            .costing("Replies are no longer sped up by guessing ahead.")
    });
    let [other_backend, on_cpu] = other_devices(plan, devices);
    if report.steps.iter().any(|step| (step.name, step.outcome) == (StepName::Sequences, StepOutcome::Failed))
    {
        return [Some(rules::one_reply_at_a_time()), other_backend, no_flash].into_iter().flatten().collect();
    }
    let ranked =
        [one_at_a_time, other_backend, plain_cache, no_flash, no_drafter, smaller(128), smaller(32), on_cpu];
    ranked.into_iter().flatten().collect()
}

/// The same cards through another backend, and the CPU alone.
pub fn other_devices(plan: &Plan, devices: &[Device]) -> [Option<Fix>; 2] {
    let is_used = |device: &&Device| {
        device.kind != DeviceKind::Cpu
            && plan.devices.iter().any(|planned| planned.allocation.name == device.name)
    };
    let used: Vec<_> = devices.iter().filter(is_used).collect();
    if used.is_empty() {
        return [None, None];
    }
    let twin = |card: &&Device| {
        devices.iter().find(|other| other.is_same_card(card) && other.backend != card.backend)
    };
    let other_backend = used.iter().map(twin).collect::<Option<Vec<_>>>().map(|twins| {
        let names = twins.iter().map(|twin| twin.name.as_str()).collect::<Vec<_>>().join(",");
        moving_to(&format!("Use {names} instead"), &names, devices)
            .costing("The model runs on the same graphics card through other software. The speed may differ.")
    });
    // Cards without an address have no known twin.
    let is_of_pack = used.iter().any(|card| card.kind != DeviceKind::Remote && card.backend != VULKAN);
    let other_backend = other_backend.or_else(|| vulkan_instead(devices).filter(|_| is_of_pack));
    let on_cpu =
        moving_to("Run on the CPU", "none", devices).and(&keys::RPC, "").and(&keys::N_GPU_LAYERS, "auto");
    [other_backend, Some(on_cpu.costing("Replies are much slower."))]
}
