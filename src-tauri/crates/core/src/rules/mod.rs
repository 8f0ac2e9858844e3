//! Settings that are valid alone but cannot work together, or with this model. The form disables
//! what these rules refuse, so the two cannot disagree.

mod availability;
mod caches;
mod draft_lengths;
mod drafting;

pub use availability::{Unavailable, unavailable};
pub use caches::is_quantized;
pub use draft_lengths::DraftLengths;
pub use drafting::{
    draft_model_path, drafter_for, speculation_off, wanted_draft_model, with_auto_drafter,
    without_draft_model,
};

use crate::model::ModelInfo;
use crate::settings::Layers;
use crate::{Code, Failure, Fix, Result, Settings, keys};

/// The model and, if the settings use one, the draft model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Models {
    pub target: ModelInfo,
    pub drafter: Option<ModelInfo>,
    pub projector: Option<ModelInfo>,
    pub embedder: Option<ModelInfo>,
}

pub fn check(settings: &Settings, models: &Models) -> Result<()> {
    caches::check(settings, &models.target, &keys::CACHE_TYPE_K, &keys::CACHE_TYPE_V)?;
    check_projector(models)?;
    drafting::check(settings, models)
}

pub fn without_projector() -> Fix {
    Fix::new("Leave out the projector", &keys::MMPROJ, "").costing("The model then takes no images.")
}

fn check_projector(Models { target, projector, .. }: &Models) -> Result<()> {
    let problem = match projector {
        Some(file) if !file.is_projector() => format!("{} is a model, not an image projector.", file.name),
        Some(file) if ![0, target.hidden_size].contains(&file.target_hidden_size) => format!(
            "The projector is for another model: it has a width of {}, and {} has {}.",
            file.target_hidden_size, target.name, target.hidden_size
        ),
        _ => return Ok(()),
    };
    Err(Failure::new(Code::InvalidSetting, problem).with_fix(without_projector()))
}

/// Replaces each `auto` that does not depend on memory, and adds a sentence on it to `notes`.
pub fn resolve(
    settings: &Settings,
    models: &Models,
    physical_cores: u32,
    notes: &mut Vec<String>,
) -> Settings {
    let threads = settings.get(&keys::THREADS).unwrap_or_else(|| {
        notes.push(format!("Threads: {physical_cores}, one per physical core."));
        physical_cores
    });
    let batch = settings.get(&keys::BATCH_SIZE);
    if batch < settings.get(&keys::UBATCH_SIZE) {
        notes.push(format!("Micro-batches hold {batch} tokens, since they cannot exceed the batch size."));
    }
    if !models.target.has_chat_template && settings.get(&keys::CHAT_TEMPLATE_FILE).is_none() {
        notes.push("This file has no chat template, so ChatML is used. It may not be a chat model.".into());
    }
    let resolved = settings
        .clone()
        .with(&keys::SPEC_TYPE, settings.effective(&keys::SPEC_TYPE.spec))
        .with(&keys::THREADS, threads)
        .with(&keys::THREADS_BATCH, settings.get(&keys::THREADS_BATCH).unwrap_or(threads));
    draft_lengths::resolve(resolved, models, notes)
}

#[cfg(test)]
mod tests;

/// For resolved settings.
pub(crate) fn uses_gpu(settings: &Settings) -> bool {
    settings.get(&keys::DEVICE) != "none" && settings.get(&keys::N_GPU_LAYERS) != Layers::Count(0)
}
