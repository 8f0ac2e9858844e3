//! Plans for a loaded model's context to be made again in another size. The weights must stay where they are.

use plimsoll_core::plan::{CONTEXT_STEP, Resize};
use plimsoll_core::settings::{ContextSize, Spec};
use plimsoll_core::{Result, Settings, keys};
use plimsoll_tasks::CancellationToken;

use super::{Planned, Proposal};
use crate::host::Host;
use crate::spec::{ModelSpec, Purpose, Room};

/// The most that the context of this load may grow to. 0 if the user has set its size.
pub fn largest_context(planned: &Planned) -> u32 {
    let is_set = matches!(planned.asked_context(), ContextSize::Tokens(_));
    planned.model.trained_context.filter(|_| !is_set).unwrap_or(0).min(keys::MAX_CONTEXT as u32)
}

/// Whether `new` asks for nothing that the weights of `old` could not serve. Its plan has the last word.
pub fn is_resize(old: &ModelSpec, new: &ModelSpec) -> bool {
    let mut others = beyond_context(old.settings(), new.settings());
    [old.purpose, new.purpose] == [Purpose::Chat; 2] && old != new && others.next().is_none()
}

/// For settings that the user has applied. None if they need a load after all. It blocks.
pub fn for_settings(
    host: &Host,
    old: &Planned,
    spec: &ModelSpec,
    room: &Room,
    cancel: &CancellationToken,
) -> Result<Option<Planned>> {
    let mut new = plan(host, spec, None, room, cancel)?;
    let moved: Vec<_> = beyond_context(&old.plan.settings, &new.plan.settings).map(|spec| spec.key).collect();
    // Whether the weights are mapped or copied is not worth a load.
    if moved == [keys::LOAD_MODE.spec.key] {
        let tokens = new.plan.context_tokens();
        let resize = Resize { loaded: old.plan.clone(), least_tokens: tokens, most_tokens: tokens };
        new = plan(host, spec, Some(resize), room, cancel)?;
    } else if !moved.is_empty() {
        return Ok(None);
    }
    let has_same_files = (&new.model, &new.chat_template) == (&old.model, &old.chat_template);
    Ok((new.plan.fits && has_same_files).then_some(new))
}

/// At least twice the context, so that it seldom has to grow, or else all that fits. None if that is less than
/// `tokens`. It blocks.
pub fn for_growth(
    host: &Host,
    old: &Planned,
    tokens: u32,
    room: &Room,
    cancel: &CancellationToken,
) -> Result<Option<Planned>> {
    let ample = (tokens + CONTEXT_STEP).next_power_of_two().max(2 * old.plan.context_tokens());
    let most_tokens = ample.min(largest_context(old));
    let least_tokens = tokens.next_multiple_of(CONTEXT_STEP).min(most_tokens);
    let new = plan(
        host,
        &old.spec,
        Some(Resize { loaded: old.plan.clone(), least_tokens, most_tokens }),
        room,
        cancel,
    )?;
    Ok((new.plan.fits && new.model == old.model).then_some(new))
}

/// The largest context that fits beside the loaded weights. It blocks.
pub fn reach(host: &Host, old: &Planned, room: &Room, cancel: &CancellationToken) -> Result<u32> {
    let (least_tokens, most_tokens) = (old.plan.context_tokens(), largest_context(old));
    if most_tokens <= least_tokens {
        return Ok(least_tokens);
    }
    let resize = Resize { loaded: old.plan.clone(), least_tokens, most_tokens };
    Ok(plan(host, &old.spec, Some(resize), room, cancel)?.plan.context_tokens())
}

fn plan(
    host: &Host,
    spec: &ModelSpec,
    resize: Option<Resize>,
    room: &Room,
    cancel: &CancellationToken,
) -> Result<Planned> {
    let mut proposal = Proposal::open(host, spec.purpose, spec.settings(), cancel)?;
    proposal.resize = resize;
    Planned::beside(&mut proposal, spec, room)?.with_chat_template()
}

fn beyond_context<'a>(one: &'a Settings, other: &'a Settings) -> impl Iterator<Item = &'static Spec> + 'a {
    let is_of_context = |spec: &Spec| keys::OF_CONTEXT_SIZE.iter().any(|sized| sized.key == spec.key);
    one.differences(other).filter(move |spec| spec.needs_reload && !is_of_context(spec))
}
