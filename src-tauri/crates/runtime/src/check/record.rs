//! Remembers a verdict for as long as the files, the settings, the engine and the driver stay the same.

use plimsoll_core::check::{CheckReport, Probe};
use plimsoll_core::settings::Spec;
use plimsoll_core::{Code, keys, rules};
use plimsoll_store::Measurements;

use crate::running::Running;

/// These steer the plan, whose outcome is in the other settings, or take no part in any step.
static UNKEYED: [&Spec; 6] = [
    &keys::FIT_TARGET.spec,
    &keys::FIT_CTX.spec,
    &keys::MEMORY_BUDGET.spec,
    &keys::EMBEDDING_MODEL.spec,
    &keys::CHAT_TEMPLATE_FILE.spec,
    &keys::LOAD_MODE.spec,
];

/// The key of these very settings, and the wider one under which a pass holds. The steps read the same tokens in any
/// context that holds them, and use two slots at most.
fn identities(running: &Running) -> [String; 2] {
    let plan = &running.planned.plan;
    let exact = plan.settings.for_loading().without(&UNKEYED).without(&keys::OF_SAVED_CONTEXTS);
    let wide = (exact.clone().without(&[&keys::THREADS.spec, &keys::THREADS_BATCH.spec]))
        .with(&keys::CTX_SIZE, plan.context_tokens().min(2 * Probe::long_tokens(&exact)))
        .with(&keys::PARALLEL, rules::slots(&exact).min(2));
    [exact, wide].map(|settings| format!("{settings:?} {}", running.fingerprint))
}

/// A failure that came of the moment, not of the settings, is forgotten, and so is the verdict before it.
pub(crate) async fn remember(running: &Running, report: &CheckReport) {
    let will_recur = report.error.as_ref().is_none_or(|failure| match failure.code {
        Code::EngineCrashed => !running.engine.was_killed(),
        code => matches!(code, Code::WrongOutput | Code::ModelTruncated),
    });
    let (home, [exact, wide]) = (running.host.home().clone(), identities(running));
    let (has_passed, is_full, report) = (report.error.is_none(), report.is_full, serde_json::json!(report));
    let update = move || {
        Measurements::update(&home, |known| {
            known.forget_check(&exact);
            if !has_passed {
                known.forget_check(&wide);
            }
            if will_recur {
                known.remember_check(if has_passed && !is_full { &wide } else { &exact }, report);
            }
        })
    };
    // If this cannot be written, the next load is only checked again.
    let _ = plimsoll_tasks::blocking(update).await;
}

/// It blocks.
pub fn remembered_check(running: &Running) -> Option<CheckReport> {
    let known = Measurements::load(running.host.home());
    serde_json::from_value(identities(running).iter().find_map(|key| known.last_check(key))?.clone()).ok()
}
