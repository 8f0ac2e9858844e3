//! A short list of current models, and which of them suit a machine. The real plan comes before the download.

use serde::Serialize;
use ts_rs::TS;

const GB: u64 = 1_000_000_000;
/// For a context of some 16,000 tokens, the compute buffers and the margin.
const WORKING_BYTES: u64 = 5 * GB / 2;
/// A CPU reads every active weight for each token, and is too slow to chat with past this.
const MOST_ACTIVE_ON_CPU: u64 = 4 * GB;
const MOST_SUGGESTIONS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
pub struct Suggestion {
    pub name: &'static str,
    pub address: &'static str,
    /// Rounded, with its companions.
    pub size_bytes: u64,
    pub summary: &'static str,
    /// Only a few of its experts work on each token, so the rest may lie in RAM.
    #[serde(skip)]
    has_experts: bool,
}

const fn model(
    name: &'static str,
    address: &'static str,
    megabytes: u64,
    has_experts: bool,
    summary: &'static str,
) -> Suggestion {
    Suggestion { name, address, size_bytes: megabytes * 1_000_000, summary, has_experts }
}

/// The most capable first.
const MODELS: [Suggestion; 9] = [
    model(
        "Qwen3.8 27B",
        "unsloth/Qwen3.8-27B-GGUF:UD-Q4_K_XL",
        18_800,
        false,
        "For code and reasoning, on a large card.",
    ),
    model(
        "Qwen3.6 35B-A3B",
        "unsloth/Qwen3.6-35B-A3B-MTP-GGUF:UD-Q4_K_XL",
        23_800,
        true,
        "A large model that stays quick even if part of it is in RAM.",
    ),
    model(
        "Gemma 4 26B-A4B",
        "unsloth/gemma-4-26B-A4B-it-GGUF:UD-Q4_K_M",
        18_100,
        true,
        "For writing and many languages. It stays quick even if part of it is in RAM.",
    ),
    model(
        "gpt-oss 20B",
        "ggml-org/gpt-oss-20b-GGUF",
        12_100,
        true,
        "Reasons before it answers. It stays quick even if part of it is in RAM.",
    ),
    model(
        "Gemma 4 12B",
        "unsloth/gemma-4-12b-it-GGUF:Q4_K_M",
        7_300,
        false,
        "For writing and many languages.",
    ),
    model(
        "Qwen3.5 9B",
        "unsloth/Qwen3.5-9B-GGUF:UD-Q4_K_XL",
        6_900,
        false,
        "An all-rounder for a mid-sized card.",
    ),
    model("Gemma 4 E4B", "unsloth/gemma-4-E4B-it-GGUF:Q4_K_M", 6_000, false, "Made for laptops."),
    model("Qwen3.5 4B", "unsloth/Qwen3.5-4B-MTP-GGUF:UD-Q4_K_XL", 3_700, false, "Small, and quick on a CPU."),
    model(
        "Qwen3.5 2B",
        "unsloth/Qwen3.5-2B-GGUF:UD-Q4_K_XL",
        2_000,
        false,
        "For a computer with little memory.",
    ),
];

/// The best first. `vram_bytes` is that of all usable cards, and 0 with none.
pub fn suggestions(vram_bytes: u64, ram_bytes: u64) -> Vec<Suggestion> {
    // The rest of RAM is for the system and the user's other programs.
    let ram = ram_bytes / 10 * 7;
    let suits = |model: &Suggestion| {
        let needed = model.size_bytes + WORKING_BYTES;
        let runs_from_ram = model.has_experts || model.size_bytes <= MOST_ACTIVE_ON_CPU;
        needed <= vram_bytes || runs_from_ram && needed <= vram_bytes + ram
    };
    MODELS.into_iter().filter(suits).take(MOST_SUGGESTIONS).collect()
}
