//! Settings that are valid alone but cannot work together, or with this model. The form disables
//! what these rules refuse, so the two cannot disagree.

mod adapters;
mod availability;
mod caches;
mod draft_lengths;
mod drafting;
mod experts;
mod kernels;
mod slots;

pub use adapters::{adapter_mismatch, without_adapters};
pub use availability::{Unavailable, unavailable};
pub use caches::is_quantized;
pub use draft_lengths::DraftLengths;
pub use drafting::{
    draft_model_path, drafter_for, speculation_off, wanted_draft_model, with_auto_drafter,
    without_draft_model,
};
pub use experts::{moe_cache_bytes, without_moe_cache};
pub use kernels::{check_kernels, missing_kernel};
pub use slots::{most_auto_slots, most_outputs, one_reply_at_a_time, prompt_piece, slots};

use crate::model::ModelInfo;
use crate::settings::Layers;
use crate::{Code, Failure, Fix, Result, Settings, keys};

const USUAL_MICRO_BATCH: u32 = 512;

/// The model and, if the settings use one, the draft model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Models {
    pub target: ModelInfo,
    pub drafter: Option<ModelInfo>,
    pub projector: Option<ModelInfo>,
    pub embedder: Option<ModelInfo>,
    pub adapters: Vec<ModelInfo>,
}

pub fn check(settings: &Settings, models: &Models) -> Result<()> {
    caches::check(settings, &models.target, &keys::CACHE_TYPE_K, &keys::CACHE_TYPE_V)?;
    check_projector(models)?;
    adapters::check(models)?;
    experts::check(settings, &models.target)?;
    slots::check(settings, &models.target)?;
    drafting::check(settings, models)
}

pub fn without_projector() -> Fix {
    Fix::new("Leave out the projector", &keys::MMPROJ, "").costing("The model then cannot see images.")
}

fn check_projector(Models { target, projector, .. }: &Models) -> Result<()> {
    let problem = match projector {
        Some(file) if !file.is_projector() => format!("{} is a model, not an image projector.", file.name),
        Some(file) if ![0, target.hidden_size].contains(&file.target_hidden_size) => format!(
            "The projector is for another model: it has a width of {}, and {} has {}. Choose the mmproj file \
             that was published with this model.",
            file.target_hidden_size, target.name, target.hidden_size
        ),
        _ => return Ok(()),
    };
    Err(Failure::new(Code::InvalidSetting, problem).with_fix(without_projector()))
}

/// Replaces each `auto` that does not depend on memory, and adds a sentence on it to `notes`.
pub fn resolve(settings: &Settings, models: &Models, math_cores: u32, notes: &mut Vec<String>) -> Settings {
    let threads = settings.get(&keys::THREADS).unwrap_or_else(|| {
        notes.push(format!(
            "Threads: {math_cores}, one for each of the CPU's cores. Slower efficiency cores are not counted."
        ));
        math_cores
    });
    let batch = settings.get(&keys::BATCH_SIZE);
    let micro_batch = settings.get(&keys::UBATCH_SIZE).unwrap_or(USUAL_MICRO_BATCH);
    if batch < micro_batch {
        notes.push(format!("Micro-batches hold {batch} tokens, since they cannot exceed the batch size."));
    }
    if !models.target.has_chat_template && settings.get(&keys::CHAT_TEMPLATE_FILE).is_none() {
        notes.push(
            "This file has no chat template to lay out the messages, so the common ChatML format is \
            used. It may not be a chat model."
                .into(),
        );
    }
    let resolved = settings
        .clone()
        .with(&keys::SPEC_TYPE, settings.effective(&keys::SPEC_TYPE.spec))
        .with(&keys::UBATCH_SIZE, micro_batch)
        .with(&keys::THREADS, threads)
        .with(&keys::THREADS_BATCH, settings.get(&keys::THREADS_BATCH).unwrap_or(threads));
    draft_lengths::resolve(resolved, models, notes)
}

/// For resolved settings.
pub(crate) fn uses_gpu(settings: &Settings) -> bool {
    settings.get(&keys::DEVICE) != "none" && settings.get(&keys::N_GPU_LAYERS) != Layers::Count(0)
}

/// For resolved settings: whether the CPU has more of a model of so many `layers` than its table of embeddings.
pub fn has_weights_on_cpu(settings: &Settings, layers: u32) -> bool {
    !uses_gpu(settings)
        || matches!(settings.get(&keys::N_GPU_LAYERS), Layers::Count(count) if count <= layers)
        || settings.get(&keys::N_CPU_MOE).is_some_and(|layers| layers > 0)
        || settings.get(&keys::CPU_MOE)
        || !settings.get(&keys::OVERRIDE_TENSOR).is_empty()
}

/// For resolved settings: whether a GPU fetches weights from RAM for a large batch.
pub fn fetches_weights(settings: &Settings, layers: u32) -> bool {
    settings.get(&keys::DEVICE) != "none" && has_weights_on_cpu(settings, layers)
}

/// How many tokens reading ahead starts with. A few let a message through soonest. But from 32 tokens on, a GPU
/// fetches the weights in RAM for each batch, which takes as long for a full one as for that few.
pub fn first_batch_ahead(settings: &Settings, layers: u32) -> u32 {
    const FEW: u32 = 8;
    if fetches_weights(settings, layers) { micro_batch(settings) } else { FEW }
}

/// An `auto` that is not resolved yet counts as the usual size.
pub fn micro_batch(settings: &Settings) -> u32 {
    settings.get(&keys::UBATCH_SIZE).unwrap_or(USUAL_MICRO_BATCH).min(settings.get(&keys::BATCH_SIZE))
}

#[cfg(test)]
mod tests;
