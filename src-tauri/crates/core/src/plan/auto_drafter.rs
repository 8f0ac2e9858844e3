//! Whether `spec-type=auto` gets a drafter: only if that costs no context and no GPU layer.

use super::Planner;
use super::placement::Candidate;
use crate::speculation::Drafter;
use crate::units::bytes;
use crate::{Code, Result, Settings, keys, rules};

/// `fitted` and `notes` are what `unresolved` came to without a drafter.
pub(super) fn with_drafter_if_room(
    planner: &mut Planner,
    fitted: Candidate,
    unresolved: &Settings,
    notes: &mut Vec<String>,
) -> Result<Candidate> {
    let Some(wanted) = rules::with_auto_drafter(unresolved, planner.models) else { return Ok(fitted) };
    let mut own_notes = Vec::new();
    let resolved = rules::resolve(&wanted, planner.models, planner.math_cores, &mut own_notes);
    let settings = [&keys::SPEC_DRAFT_N_MAX, &keys::SPEC_NGRAM_N_MAX].into_iter().fold(
        fitted.settings.clone().with(&keys::SPEC_TYPE, resolved.effective(&keys::SPEC_TYPE.spec)),
        |settings, key| settings.with(key, resolved.effective(&key.spec)),
    );
    let name = planner.models.drafter.as_ref().map_or("the model's MTP layers", |drafter| &drafter.name);
    let reason = match rules::check(&settings, planner.models).and_then(|()| planner.weigh(settings)) {
        Err(failure) if failure.code == Code::Cancelled => return Err(failure),
        Err(failure) => failure.message,
        Ok(candidate) => match candidate.gpu_excess().max(candidate.cpu().excess()) {
            ..=0 => {
                own_notes.push(format!("To write faster, speculation may guess tokens ahead with {name}."));
                *notes = own_notes;
                return Ok(candidate);
            }
            excess => format!(
                "That needs {} more memory. To use it with a smaller context, set Speculation to {}.",
                bytes(excess as u64),
                Drafter::of(&wanted).map_or("it", Drafter::word)
            ),
        },
    };
    notes.push(format!("Speculation will not use {name}. {reason}"));
    Ok(fitted)
}
