//! Plans a context of another size for weights that are loaded, and so must stay where they are.

use super::placement::Candidate;
use super::search::first_fitting;
use super::slots::with_slots;
use super::tensor_limit::TensorLimit;
use super::{CONTEXT_STEP, Plan, Planner, saved};
use crate::units::grouped;
use crate::{Result, Settings, keys};

pub struct Resize {
    pub loaded: Plan,
    /// It gets the largest context between these that fits.
    pub least_tokens: u32,
    pub most_tokens: u32,
}

/// `asked` says how many slots and saved contexts it is to have.
pub fn plan_resize(planner: &mut Planner, asked: &Settings, resize: &Resize) -> Result<Plan> {
    let Resize { loaded, least_tokens, most_tokens } = resize;
    let mut settings = loaded.settings.clone().without(&keys::OF_CONTEXT_SIZE);
    for spec in keys::OF_CONTEXT_SIZE.iter().filter(|spec| asked.is_set(spec)) {
        settings.set(spec.key, asked.effective(spec))?;
    }
    let longest = TensorLimit::of(planner).longest_context(&settings);
    let is_allowed = *least_tokens <= longest;
    let [least_tokens, most_tokens] = [least_tokens, most_tokens].map(|tokens| longest.min(*tokens));
    // Weights that are read from disk already may stay there, but no more may go.
    let on_disk = loaded.devices.first().map_or(0, |cpu| cpu.excess().max(0));
    let mut at = |steps: u32| {
        let tokens = most_tokens.saturating_sub(steps * CONTEXT_STEP).max(least_tokens);
        planner.weigh(settings.clone().with(&keys::CTX_SIZE, tokens))
    };
    let excess = |candidate: &Candidate, kept_free: i64| {
        candidate
            .gpu_excess()
            .max(candidate.cpu().excess() + kept_free - on_disk)
            .max(candidate.cpu().hard_excess())
    };
    // What was read goes through RAM into the new context. That is worth a smaller one, but not a refusal.
    let moved = loaded
        .devices
        .iter()
        .map(|it| it.allocation.cache_bytes + it.allocation.draft_cache_bytes)
        .sum::<u64>();
    let (last, mut found) = (most_tokens.saturating_sub(least_tokens).div_ceil(CONTEXT_STEP), None);
    for kept_free in [moved as i64, 0] {
        if found.is_none() {
            found = first_fitting(last, |steps| Ok(excess(&at(steps)?, kept_free)))?;
        }
    }
    let (fitted, mut notes) = (at(found.unwrap_or(last))?, Vec::new());
    let fitted = with_slots(planner, fitted, &mut notes)?;
    let Candidate { settings, devices } = saved::resolve(fitted, &mut notes);
    let mut plan = Plan::new(settings, devices, notes, Vec::new());
    plan.fits &= found.is_some() && is_allowed;
    let [before, now] = [loaded, &plan].map(|plan| grouped(plan.context_tokens()));
    plan.notes.insert(
        0,
        format!(
            "The context has gone from {before} to {now} tokens. The model did not have to be loaded again."
        ),
    );
    Ok(plan)
}
