//! Sets a dry run's buffers against each device's budget, with what lies outside the buffers.

use super::{DevicePlan, saved};
use crate::memory::{Allocation, CPU, Device, DeviceKind};
use crate::rules::{self, DraftLengths, Models, is_quantized};
use crate::settings::{ContextSize, lists};
use crate::speculation::{Drafter, Speculation};
use crate::units::MIB;
use crate::{Settings, keys};

/// Until a load has measured it. Beyond all buffers, an H200 took 23 to 213 MiB through Vulkan, and mostly 590 to 690
/// through CUDA.
const DRIVER_ALLOWANCE: u64 = 220 * MIB;
const CUDA_ALLOWANCE: u64 = 690 * MIB;
/// What a card's driver and its libraries take of RAM, as measured beside that card.
const DRIVER_RAM_BYTES: u64 = 140 * MIB;
const CUDA_RAM_BYTES: u64 = 520 * MIB;
/// A server's own driver is already left out of the free memory that it reports.
const SERVER_ALLOWANCE: u64 = 64 * MIB;
/// The engine process with no model in it takes 24 MiB. The rest is for its heap, which huge pages round up, and which
/// peaks while a context is saved.
const PROCESS_BYTES: u64 = 40 * MIB;
const BYTES_PER_VOCABULARY_ENTRY: u64 = 380;

/// An embedding engine's buffers, with what its process takes beyond them.
pub fn embedder_bytes(buffer_bytes: u64, vocabulary_size: u32) -> u64 {
    buffer_bytes + PROCESS_BYTES + u64::from(vocabulary_size) * BYTES_PER_VOCABULARY_ENTRY
}

/// The device's entry in `memory-budget`.
pub fn cap_bytes(settings: &Settings, device: &str) -> Option<u64> {
    let caps = settings.get(&keys::MEMORY_BUDGET);
    lists::budgets(&caps)?.iter().rfind(|(name, _)| name.eq_ignore_ascii_case(device)).map(|(_, cap)| *cap)
}

/// `devices` are the CPU and then those in use.
pub(super) fn weigh(
    settings: &Settings,
    models: &Models,
    devices: &[&Device],
    allocations: &[Allocation],
) -> Vec<DevicePlan> {
    let margin = u64::from(settings.get(&keys::FIT_TARGET)) * MIB;
    let budget = |device: &Device, free: Option<u64>| {
        let cap = cap_bytes(settings, &device.name);
        let own = [free, cap].into_iter().flatten().min().map(|least| least.saturating_sub(margin));
        let for_all = [own, device.other_models.limit_bytes].into_iter().flatten().min();
        for_all.map(|for_all| for_all.saturating_sub(device.other_models.bytes))
    };
    let cards = devices.iter().filter(|device| device.kind.is_card());
    let driver_ram = cards.map(|card| if card.backend == "cuda" { CUDA_RAM_BYTES } else { DRIVER_RAM_BYTES });
    let driver_ram = driver_ram.max().unwrap_or(0);
    let weigh = |device: &Device, free: Option<u64>| {
        let allocation = Allocation::on(allocations, &device.name);
        let scratch_bytes =
            if allocation.cache_bytes > 0 { attention_scratch(settings, models, device) } else { 0 };
        let saved_bytes = if device.name == CPU { saved::planned_bytes(settings, &allocation) } else { 0 };
        let overhead_bytes = scratch_bytes
            + saved_bytes
            + allocation.embedding_bytes
            + device.overhead_bytes.unwrap_or_else(|| match device.kind {
                DeviceKind::Cpu => process_overhead(settings, models) + driver_ram,
                DeviceKind::Remote => SERVER_ALLOWANCE,
                _ if device.backend == "cuda" => CUDA_ALLOWANCE,
                _ => DRIVER_ALLOWANCE,
            });
        DevicePlan {
            description: device.description.clone(),
            free_bytes: device.free_bytes,
            budget_bytes: budget(device, free),
            other_models_bytes: device.other_models.bytes,
            overhead_bytes,
            scratch_bytes,
            saved_bytes,
            overhead_is_measured: device.overhead_bytes.is_some(),
            total_bytes: allocation.buffer_bytes() + overhead_bytes,
            allocation,
        }
    };

    // An integrated GPU and the CPU draw on one RAM. The GPU may have what the CPU's own buffers
    // leave, and what it then takes beyond its carve-out is no longer free for the CPU.
    let cpu = devices.iter().find(|device| device.name == CPU).expect("the CPU is always in use");
    let on_cpu = weigh(cpu, None);
    let taken = on_cpu.total_bytes - on_cpu.allocation.mapped_bytes + cpu.other_models.bytes;
    let mut ram_left = cpu.free_bytes.map(|free| free.saturating_sub(taken));
    let mut borrowed = 0;
    let mut plans = Vec::new();
    for device in devices.iter().filter(|device| device.name != CPU) {
        if !matches!(device.kind, DeviceKind::Integrated | DeviceKind::Software) {
            plans.push(weigh(device, device.free_bytes));
            continue;
        }
        let carve_out = device.free_carve_out_bytes.unwrap_or(0);
        // What other models have borrowed is out of `ram_left` already, and the budget takes it out again.
        let reach = carve_out.max(device.other_models.bytes);
        let plan =
            weigh(device, [device.free_bytes, ram_left.map(|ram| reach + ram)].into_iter().flatten().min());
        let from_ram = device.borrowed_bytes(plan.total_bytes);
        ram_left = ram_left.map(|ram| ram.saturating_sub(from_ram));
        borrowed += from_ram;
        plans.push(plan);
    }
    plans.insert(0, weigh(cpu, cpu.free_bytes.map(|free| free.saturating_sub(borrowed))));
    plans
}

/// Vulkan's flash attention works on an f16 copy of one layer's cache, if that is quantized or the
/// card is AMD's. The copy grows as the context fills, outside every buffer.
fn attention_scratch(settings: &Settings, models: &Models, device: &Device) -> u64 {
    let ContextSize::Tokens(tokens) = settings.get(&keys::CTX_SIZE) else { return 0 };
    let is_amd = ["AMD", "Radeon"].iter().any(|maker| device.description.contains(maker));
    let is_copied = is_amd
        || [&keys::CACHE_TYPE_K, &keys::CACHE_TYPE_V].iter().all(|key| is_quantized(&settings.get(key)));
    if device.backend == "vulkan" && is_copied && settings.get(&keys::FLASH_ATTN) != "off" {
        2 * u64::from(tokens) * u64::from(models.target.attention_width)
    } else {
        0
    }
}

/// For some architectures the engine sizes its tables of graph nodes by the micro-batch. Measured on the tiny
/// hybrid model, a node takes up to 1,100 bytes, and four times that with MTP.
fn graph_bytes(settings: &Settings, models: &Models) -> u64 {
    let nodes_per_token = match models.target.architecture.as_str() {
        "kimi-k3" | "glm5-next" => 160,
        "hrm_text" => 80,
        "qwen3next" | "kimi-linear" | "bailingmoe3" | "qwen35" | "qwen35moe" | "clef" | "qwen4exp"
        | "deepseek4" | "deepseek41" | "nanbeige" | "minimax-01" | "minimax-m3" | "hy_v4" => 40,
        _ => 0,
    };
    let node_bytes =
        if Drafter::of(settings).is_some_and(Drafter::reads_hidden_states) { 4400 } else { 1100 };
    nodes_per_token * u64::from(rules::micro_batch(settings)) * node_bytes
}

/// The allocator does not report these: the program, its vocabularies, and the rows that it hands back.
fn process_overhead(settings: &Settings, models: &Models) -> u64 {
    const FLOAT: u64 = 4;
    let kind = Drafter::of(settings);
    let drafter = models.drafter.as_ref().filter(|_| kind.is_some());
    let vocabularies =
        drafter.into_iter().chain([&models.target]).map(|model| u64::from(model.vocabulary.size));
    let lengths = DraftLengths::of(settings);
    let block_rows = if kind.is_some_and(Drafter::drafts_blocks) { 1 + lengths.drafter } else { 0 };
    let logit_rows = u64::from(rules::most_outputs(settings) + block_rows);
    // Each tapped layer's states for a whole batch, and the drafter's copies of them.
    let taps = drafter.map_or(0, |drafter| drafter.target_layers.len() as u64);
    let state_rows = match kind {
        Some(Drafter::Mtp) => 3,
        Some(Drafter::Eagle3) => 9,
        Some(Drafter::Dflash | Drafter::Dspark) => 2 * taps,
        Some(Drafter::Simple) | None => 0,
    } * u64::from(settings.get(&keys::BATCH_SIZE));
    PROCESS_BYTES
        + graph_bytes(settings, models)
        + lookup_bytes(settings)
        + vocabularies.sum::<u64>() * BYTES_PER_VOCABULARY_ENTRY
        + FLOAT * logit_rows * u64::from(models.target.vocabulary.size)
        + FLOAT * state_rows * u64::from(models.target.hidden_size)
}

/// The tables in which repeated text is found, at a full context.
fn lookup_bytes(settings: &Settings) -> u64 {
    let ContextSize::Tokens(tokens) = settings.get(&keys::CTX_SIZE) else { return 0 };
    let (tokens, speculation) = (u64::from(tokens), Speculation::of(settings));
    let tables = speculation.ngrams.iter().map(|kind| match *kind {
        "ngram-mod" => 16 * MIB,
        "ngram-map-k" | "ngram-map-k4v" => MIB,
        // A hash map of its own for each of the four n-grams that end at a token.
        "ngram-cache" => 4 * 250 * tokens,
        _ => 0,
    });
    // Each slot has tables of its own. Those of `auto` hold each reply's text, which the slots seldom all share.
    tables.sum::<u64>() * u64::from(rules::slots(settings))
        + if speculation.is_auto { 64 * tokens } else { 0 }
}
