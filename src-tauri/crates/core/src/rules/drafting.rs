//! Which drafters a model can use. It goes by the files' headers, never by their names.

use std::path::PathBuf;

use super::{Models, caches, draft_lengths};
use crate::model::ModelInfo;
use crate::speculation::{Drafter, Speculation};
use crate::{Code, Failure, Fix, Result, Settings, keys};

/// The draft model that a load will open.
pub fn draft_model_path(settings: &Settings) -> Option<PathBuf> {
    Drafter::of(settings).and(settings.get(&keys::SPEC_DRAFT_MODEL))
}

/// As [`draft_model_path`], or the one that `auto` will use if the plan has room for it.
pub fn wanted_draft_model(settings: &Settings) -> Option<PathBuf> {
    let speculation = Speculation::of(settings);
    settings.get(&keys::SPEC_DRAFT_MODEL).filter(|_| speculation.is_auto || !speculation.drafters.is_empty())
}

pub fn speculation_off() -> Fix {
    Fix::new("Turn speculation off", &keys::SPEC_TYPE, "none")
}

pub fn without_draft_model() -> Fix {
    Fix::new("Leave out the draft model and set speculation to auto", &keys::SPEC_TYPE, "auto")
        .and(&keys::SPEC_DRAFT_MODEL, "")
}

/// The kind with which `file` is worth offering as a drafter for `target`.
pub fn drafter_for(target: &ModelInfo, file: &ModelInfo) -> Option<Drafter> {
    // Another quantization of the model would match too, and gain nothing.
    let is_another_model = (file.layers, file.hidden_size) != (target.layers, target.hidden_size);
    let is_small = is_another_model && file.size_bytes <= target.size_bytes / 2;
    kind_for(target, file).filter(|_| !file.is_adapter && (file.is_companion() || is_small))
}

/// A whole model drafts as itself, whatever MTP layers it has.
fn kind_for(target: &ModelInfo, file: &ModelInfo) -> Option<Drafter> {
    Some(file.drafter_kind.unwrap_or(Drafter::Simple)).filter(|kind| mismatch(*kind, target, file).is_none())
}

/// `settings` with the drafter that a bare `auto` would like to use, if there is one.
pub fn with_auto_drafter(settings: &Settings, models: &Models) -> Option<Settings> {
    let kind = match &models.drafter {
        Some(file) => file.drafter_kind.unwrap_or(Drafter::Simple),
        None => models.target.has_usable_mtp().then_some(Drafter::Mtp)?,
    };
    let list = format!("auto,{}", kind.word());
    Speculation::of(settings).is_open().then(|| settings.clone().with(&keys::SPEC_TYPE, list.as_str()))
}

/// Why `file` cannot draft for `target` as `kind`.
pub(super) fn mismatch(kind: Drafter, target: &ModelInfo, file: &ModelInfo) -> Option<String> {
    // EAGLE-3 can also read what leaves the last layer.
    let taps = target.layers - target.mtp_layers + u32::from(kind == Drafter::Eagle3);
    let fits_states =
        file.target_hidden_size == target.hidden_size && file.target_layers.iter().all(|layer| *layer < taps);
    if !file.vocabulary.matches(&target.vocabulary) {
        Some("their vocabularies differ. Use a drafter of the same family".into())
    } else if !kind.suits(file) {
        Some(format!("it is not a drafter of the kind {}", kind.word()))
    } else if kind == Drafter::Mtp && file.architecture.trim_end_matches("-assistant") != target.architecture
    {
        Some(format!("it was made for the architecture {}", file.architecture.trim_end_matches("-assistant")))
    } else if kind.reads_hidden_states() && !fits_states {
        Some("it was made for a model of another size".into())
    } else {
        None
    }
}

pub(super) fn check(settings: &Settings, models: &Models) -> Result<()> {
    check_list(settings)?;
    let with_drafter = with_auto_drafter(settings, models).filter(|_| models.drafter.is_some());
    let settings = with_drafter.as_ref().unwrap_or(settings);
    if let Some(kind) = Drafter::of(settings) {
        let drafter = drafter(kind, models)?;
        caches::check(settings, drafter, &keys::SPEC_DRAFT_TYPE_K, &keys::SPEC_DRAFT_TYPE_V)?;
        if drafter.lacks_confidence && settings.get(&keys::SPEC_DRAFT_P_MIN) > 0.0 {
            let message =
                format!("{} cannot say how sure it is, so spec-draft-p-min must be 0.", drafter.name);
            let fix = Fix::new("Check every guess", &keys::SPEC_DRAFT_P_MIN, 0);
            return Err(Failure::new(Code::InvalidSetting, message).with_fix(fix));
        }
    }
    draft_lengths::check(settings, models)
}

fn check_list(settings: &Settings) -> Result<()> {
    let (list, speculation) = (settings.get(&keys::SPEC_TYPE), Speculation::of(settings));
    let reason = if speculation.is_off && list != "none" {
        "none turns speculation off, so it cannot be combined with another kind"
    } else if speculation.drafters.len() > 1 {
        "only one drafter can be loaded at a time"
    } else if speculation.is_auto && !speculation.ngrams.is_empty() {
        "auto already drafts from repeated text"
    } else {
        return Ok(());
    };
    let failure = Failure::new(Code::InvalidSetting, format!("spec-type cannot be {list}: {reason}."));
    Err(failure.with_fix(Fix::new("Set speculation to auto", &keys::SPEC_TYPE, "auto")))
}

/// The file that drafts.
fn drafter(kind: Drafter, Models { target, drafter, .. }: &Models) -> Result<&ModelInfo> {
    let use_auto = Fix::new("Set speculation to auto", &keys::SPEC_TYPE, "auto");
    let failure = match (drafter, kind) {
        (Some(file), _) => {
            let Some(reason) = mismatch(kind, target, file) else { return Ok(file) };
            let message = format!("{} cannot draft for {}: {reason}.", file.name, target.name);
            let right = kind_for(target, file).map(Drafter::word);
            let right = right.map(|word| Fix::new(format!("Use {word}"), &keys::SPEC_TYPE, word));
            let fixes = right.into_iter().chain([without_draft_model()]).collect();
            Failure { fixes, ..Failure::new(Code::DraftMismatch, message) }
        }
        (None, Drafter::Mtp) if target.has_usable_mtp() => return Ok(target),
        (None, Drafter::Mtp) => {
            let advice = "If its publisher has a separate MTP file, choose that as the draft model.";
            let lack = if target.mtp_layers > 0 {
                "MTP layers that this engine cannot run"
            } else {
                "no MTP layers"
            };
            Failure::new(Code::MtpMissing, format!("{} has {lack}. {advice}", target.name)).with_fix(use_auto)
        }
        (None, _) => {
            let message = format!("Speculation with {} needs a draft model (spec-draft-model).", kind.word());
            Failure::new(Code::InvalidSetting, message).with_fix(use_auto)
        }
    };
    Err(failure.with_fix(speculation_off()))
}
