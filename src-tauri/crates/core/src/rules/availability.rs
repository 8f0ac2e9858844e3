//! What the form disables, and why.

use serde::Serialize;

use super::caches::{indivisible_head, missing_flash_attention};
use super::drafting::mismatch;
use super::{kernels, wanted_draft_model};
use crate::memory::Device;
use crate::model::ModelInfo;
use crate::settings::{Kind, Spec};
use crate::speculation::{Drafter, Speculation};
use crate::{Settings, keys};

/// Options of one field, or with no options the whole field, that the form should disable.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Unavailable {
    pub key: &'static str,
    pub options: Vec<&'static str>,
    pub reason: String,
}

/// `drafter` is the header of `spec-draft-model`. A key has one entry for each reason.
pub fn unavailable(
    settings: &Settings,
    model: Option<&ModelInfo>,
    drafter: Option<&ModelInfo>,
    gpus: &[&Device],
) -> Vec<Unavailable> {
    let mut all: Vec<Unavailable> = Vec::new();
    for spec in keys::ALL {
        if let Some(reason) = field_refusal(spec, settings, model) {
            all.push(Unavailable { key: spec.key, options: vec![], reason: reason.into() });
            continue;
        }
        for option in spec.words.iter().filter(|_| matches!(spec.kind, Kind::Choice | Kind::Choices)) {
            let refusal = option_refusal(spec, option, settings, model, drafter)
                .or_else(|| kernel_refusal(spec, option, settings, gpus));
            let Some(reason) = refusal else { continue };
            match all.iter_mut().find(|entry| entry.key == spec.key && entry.reason == reason) {
                Some(entry) => entry.options.push(option),
                None => all.push(Unavailable { key: spec.key, options: vec![option], reason }),
            }
        }
    }
    all
}

fn field_refusal(spec: &Spec, settings: &Settings, model: Option<&ModelInfo>) -> Option<&'static str> {
    let speculation = Speculation::of(settings);
    let has_draft_model = wanted_draft_model(settings).is_some();
    let may_draft = has_draft_model
        || !speculation.drafters.is_empty()
        || speculation.is_auto && model.is_some_and(ModelInfo::has_usable_mtp);
    let (applies, reason) = match spec.key {
        "swa-full" => (model?.has_sliding_window, "This model has no sliding window."),
        "cpu-moe" | "n-cpu-moe" => (model?.has_experts, "This model has no experts."),
        "main-gpu" => {
            (settings.get(&keys::SPLIT_MODE) == "none", "This is used only when Split mode is none.")
        }
        "tensor-split" => {
            (settings.get(&keys::SPLIT_MODE) != "none", "This is not used when Split mode is none.")
        }
        "spec-draft-n-max" | "spec-draft-n-min" => (!speculation.is_off, "Speculation is off."),
        "spec-ngram-n-max" => {
            (speculation.looks_up(), "This is used only when Speculation is auto or one of the ngram kinds.")
        }
        "spec-draft-ngl" | "spec-draft-device" => (has_draft_model, "No draft model is in use."),
        "spec-draft-p-min" | "spec-draft-type-k" | "spec-draft-type-v" => {
            (may_draft, "No drafter is in use.")
        }
        _ => return None,
    };
    (!applies).then_some(reason)
}

fn option_refusal(
    spec: &Spec,
    option: &str,
    settings: &Settings,
    model: Option<&ModelInfo>,
    drafter: Option<&ModelInfo>,
) -> Option<String> {
    match (spec.key, option) {
        ("cache-type-k", _) => indivisible_head(option, &model?.key_head_sizes),
        ("cache-type-v", _) => missing_flash_attention(option, &settings.get(&keys::FLASH_ATTN))
            .or_else(|| indivisible_head(option, &model?.value_head_sizes)),
        ("flash-attn", _) => missing_flash_attention(&settings.get(&keys::CACHE_TYPE_V), option),
        ("spec-type", _) => drafter_refusal(Drafter::named(option)?, model?, drafter),
        _ => None,
    }
}

/// A K type is judged with the same type for V, so that there is a way from one pair to another.
fn kernel_refusal(spec: &Spec, option: &str, settings: &Settings, gpus: &[&Device]) -> Option<String> {
    let chosen = match spec.key {
        "cache-type-k" => {
            settings.clone().with(&keys::CACHE_TYPE_K, option).with(&keys::CACHE_TYPE_V, option)
        }
        "cache-type-v" => settings.clone().with(&keys::CACHE_TYPE_V, option),
        "flash-attn" if option == "on" => settings.clone().with(&keys::FLASH_ATTN, option),
        _ => return None,
    };
    kernels::refusal(&chosen, gpus)
}

fn drafter_refusal(kind: Drafter, model: &ModelInfo, drafter: Option<&ModelInfo>) -> Option<String> {
    match (drafter, kind) {
        (None, Drafter::Mtp) if model.has_usable_mtp() => None,
        (None, Drafter::Mtp) if model.mtp_layers > 0 => {
            Some("The engine cannot run this model's MTP layers.".into())
        }
        (None, Drafter::Mtp) => Some("This model has no MTP layers, and no draft model is chosen.".into()),
        (None, _) => Some("Choose a draft model of that kind first.".into()),
        (Some(file), _) if !kind.suits(file) => Some("The draft model is of another kind.".into()),
        (Some(file), _) => Some(format!("The draft model does not match: {}.", mismatch(kind, model, file)?)),
    }
}
