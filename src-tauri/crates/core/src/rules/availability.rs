//! What the form disables, and why.

use serde::Serialize;

use super::caches::{indivisible_head, missing_flash_attention};
use super::{Drafter, draft_model_path};
use crate::model::ModelInfo;
use crate::settings::{Kind, Spec};
use crate::{Settings, keys};

/// Options of one field, or with no options the whole field, that the form should disable.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Unavailable {
    pub key: &'static str,
    pub options: Vec<&'static str>,
    pub reason: String,
}

pub fn unavailable(settings: &Settings, model: Option<&ModelInfo>) -> Vec<Unavailable> {
    let refusal = |spec: &&'static Spec| {
        if let Some(reason) = field_refusal(spec, settings, model) {
            return Some(Unavailable { key: spec.key, options: vec![], reason: reason.into() });
        }
        let options = if matches!(spec.kind, Kind::Choice) { spec.words } else { &[] };
        let refused = options
            .iter()
            .filter_map(|option| Some((*option, option_refusal(spec, option, settings, model)?)));
        let (options, mut reasons): (Vec<_>, Vec<_>) = refused.unzip();
        Some(Unavailable { key: spec.key, options, reason: reasons.pop()? })
    };
    keys::ALL.iter().filter_map(refusal).collect()
}

fn field_refusal(spec: &Spec, settings: &Settings, model: Option<&ModelInfo>) -> Option<&'static str> {
    let (applies, reason) = match spec.key {
        "swa-full" => (model?.has_sliding_window, "This model has no sliding window."),
        "cpu-moe" | "n-cpu-moe" => (model?.has_experts, "This model has no experts."),
        "main-gpu" => (settings.get(&keys::SPLIT_MODE) == "none", "Used only with the split mode none."),
        "tensor-split" => (settings.get(&keys::SPLIT_MODE) != "none", "Not used with the split mode none."),
        "spec-draft-n-max" | "spec-draft-n-min" => {
            (settings.get(&keys::SPEC_TYPE) != "none", "Speculation is off.")
        }
        "spec-draft-ngl" | "spec-draft-device" => {
            (draft_model_path(settings).is_some(), "No draft model is in use.")
        }
        "spec-draft-p-min" | "spec-draft-type-k" | "spec-draft-type-v" => {
            (Drafter::of(settings).is_some(), "Used only with the draft-* kinds.")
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
) -> Option<String> {
    match (spec.key, option) {
        ("cache-type-k", _) => indivisible_head(option, &model?.key_head_sizes),
        ("cache-type-v", _) => missing_flash_attention(option, &settings.get(&keys::FLASH_ATTN))
            .or_else(|| indivisible_head(option, &model?.value_head_sizes)),
        ("flash-attn", _) => missing_flash_attention(&settings.get(&keys::CACHE_TYPE_V), option),
        ("spec-type", "draft-mtp")
            if model?.mtp_layers == 0 && settings.get(&keys::SPEC_DRAFT_MODEL).is_none() =>
        {
            Some("This model has no MTP layers, and no draft model is chosen.".into())
        }
        _ => None,
    }
}
