//! Settings that are valid alone but cannot work together, or with this model. The form disables
//! what these rules refuse, so the two cannot disagree.

mod availability;
mod caches;
mod drafting;

pub use availability::{Unavailable, unavailable};
pub use caches::is_quantized;
pub use drafting::{Drafter, draft_model_path, speculation_off};

use crate::model::ModelInfo;
use crate::{Result, Settings, keys};

/// The model and, if the settings use one, the draft model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Models {
    pub target: ModelInfo,
    pub drafter: Option<ModelInfo>,
}

pub fn check(settings: &Settings, models: &Models) -> Result<()> {
    caches::check(settings, &models.target, &keys::CACHE_TYPE_K, &keys::CACHE_TYPE_V)?;
    drafting::check(settings, models)
}

/// Replaces each `auto` that does not depend on memory, and adds a sentence on it to `notes`.
pub fn resolve(
    settings: &Settings,
    model: &ModelInfo,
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
    if !model.has_chat_template && settings.get(&keys::CHAT_TEMPLATE_FILE).is_none() {
        notes.push("This file has no chat template, so ChatML is used. It may not be a chat model.".into());
    }
    let resolved = settings
        .clone()
        .with(&keys::THREADS, threads)
        .with(&keys::THREADS_BATCH, settings.get(&keys::THREADS_BATCH).unwrap_or(threads));
    let longest = drafting::longest_draft(settings);
    if longest == 0 || settings.get(&keys::SPEC_DRAFT_N_MAX).is_some() {
        return resolved;
    }
    notes.push(format!("Longest draft: {longest} tokens."));
    resolved.with(&keys::SPEC_DRAFT_N_MAX, longest)
}

#[cfg(test)]
mod tests;
