//! How many replies a model writes at once, and how they share a batch.

use super::{DraftLengths, micro_batch, uses_gpu};
use crate::model::ModelInfo;
use crate::{Code, Failure, Fix, Result, Settings, keys};

const MOST_AUTO_SLOTS: u32 = 8;
/// The drafts of one step together, unless a single one may be longer. Each token takes a row of logits.
const MOST_SHARED_DRAFTS: u32 = 31;
/// In a pool of cells that sequences share, these either lose accuracy or cannot share and cut a prefix.
const SINGLE_SEQUENCE_ARCHITECTURES: [&str; 5] =
    ["minimax-m3", "deepseek4", "deepseek41", "glm5-next", "qwen4exp"];
/// Attention on a CPU works in tiles of this many tokens, and takes twice as long with fewer.
const TILE: u32 = 64;
/// A prompt's last pieces take about twice the average time, so none takes over a tenth of the whole.
const LEAST_PIECES: u32 = 24;

/// An `auto` that is not resolved yet counts as one.
pub fn slots(settings: &Settings) -> u32 {
    settings.get(&keys::PARALLEL).unwrap_or(1)
}

pub fn most_auto_slots(settings: &Settings, model: &ModelInfo) -> u32 {
    if has_one_sequence(model) { 1 } else { MOST_AUTO_SLOTS.min(micro_batch(settings)) }
}

/// The most logits that one batch asks for: one for each reply, and one for each drafted token.
pub fn most_outputs(settings: &Settings) -> u32 {
    let (slots, longest) = (slots(settings), DraftLengths::of(settings).longest());
    (slots + longest.max(MOST_SHARED_DRAFTS.min(slots * longest))).min(micro_batch(settings))
}

/// How much of a prompt with `unread` tokens a CPU reads before it looks for other requests. It is not taken from the
/// clock, so that a reply does not depend on how fast the machine was. None on a GPU, which needs whole micro-batches
/// to be fast and is soon done with one.
pub fn prompt_piece(settings: &Settings, has_experts: bool, unread: u32) -> Option<u32> {
    let micro_batch = micro_batch(settings);
    // Each expert gets only a few of a piece's tokens.
    let least = (micro_batch / if has_experts { 2 } else { 4 }).max(TILE);
    let most = least.max(TILE * settings.get(&keys::THREADS_BATCH).unwrap_or(1));
    (!uses_gpu(settings)).then(|| (unread / LEAST_PIECES / TILE * TILE).clamp(least, most).min(micro_batch))
}

pub fn one_reply_at_a_time() -> Fix {
    Fix::new("Write one reply at a time", &keys::PARALLEL, 1).costing("Other requests wait for their turn.")
}

fn has_one_sequence(model: &ModelInfo) -> bool {
    SINGLE_SEQUENCE_ARCHITECTURES.contains(&model.architecture.as_str())
}

pub(super) fn check(settings: &Settings, model: &ModelInfo) -> Result<()> {
    let (slots, micro_batch) = (slots(settings), micro_batch(settings));
    let message = if slots > 1 && has_one_sequence(model) {
        format!("The engine cannot write several replies at once with a {} model.", model.architecture)
    } else if slots > micro_batch {
        format!(
            "Writing {slots} replies at once needs a micro-batch size of at least {slots}, and it is \
             {micro_batch}."
        )
    } else {
        return Ok(());
    };
    let fix = Fix::new("Choose the number of replies for me", &keys::PARALLEL, "auto");
    Err(Failure::new(Code::InvalidSetting, message).with_fix(fix))
}
