//! Resolves `parallel=auto`: as many slots as fit in the memory that the context and the GPU layers leave.

use super::Planner;
use super::placement::Candidate;
use super::search::first_fitting;
use crate::{Result, keys, rules};

pub(super) fn with_slots(
    planner: &mut Planner,
    fitted: Candidate,
    notes: &mut Vec<String>,
) -> Result<Candidate> {
    if fitted.settings.get(&keys::PARALLEL).is_some() {
        return Ok(fitted);
    }
    let most = rules::most_auto_slots(&fitted.settings, &planner.models.target);
    let excess = |candidate: &Candidate| candidate.gpu_excess().max(candidate.cpu().excess());
    let mut best: Option<(u32, Candidate)> = None;
    if most > 1 && excess(&fitted) <= 0 {
        first_fitting(most - 1, |fewer| {
            let slots = most - fewer;
            if slots == 1 {
                return Ok(excess(&fitted));
            }
            let candidate = planner.weigh(fitted.settings.clone().with(&keys::PARALLEL, slots))?;
            let over = excess(&candidate);
            if over <= 0 && best.as_ref().is_none_or(|(known, _)| slots > *known) {
                best = Some((slots, candidate));
            }
            Ok(over)
        })?;
    }
    notes.push(match &best {
        Some((slots, _)) => {
            format!(
                "The model writes up to {slots} replies at once. They share the context, and any one of \
                them may use all of it."
            )
        }
        None if most == 1 => {
            "The model writes one reply at a time, as this model and its batch size allow no more.".into()
        }
        None => {
            "The model writes one reply at a time, since writing several at once would leave less memory \
            for the context."
                .into()
        }
    });
    let alone = || Candidate { settings: fitted.settings.with(&keys::PARALLEL, 1), ..fitted };
    Ok(best.map_or_else(alone, |(_, candidate)| candidate))
}
