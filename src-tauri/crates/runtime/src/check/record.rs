//! Remembers a verdict for as long as the files, the settings, the engine and the driver stay the same.

use plimsoll_core::check::CheckReport;
use plimsoll_core::{Code, keys};
use plimsoll_store::Measurements;

use crate::running::Running;

fn identity(running: &Running) -> String {
    // These only steer the plan, whose outcome is in the other settings.
    let steering =
        [&keys::FIT_TARGET.spec, &keys::FIT_CTX.spec, &keys::MEMORY_BUDGET.spec, &keys::EMBEDDING_MODEL.spec];
    let settings =
        running.planned.plan.settings.for_loading().without(&steering).without(&keys::OF_SAVED_CONTEXTS);
    format!("{settings:?} {}", running.fingerprint)
}

/// A failure that came of the moment, not of the settings, is forgotten, and so is the verdict before it.
pub(crate) async fn remember(running: &Running, report: &CheckReport) {
    let will_recur = report.error.as_ref().is_none_or(|failure| match failure.code {
        Code::EngineCrashed => !running.engine.was_killed(),
        code => matches!(code, Code::WrongOutput | Code::ModelTruncated),
    });
    let (home, key, report) = (running.host.home().clone(), identity(running), serde_json::json!(report));
    let update = move || {
        Measurements::update(&home, |known| {
            if will_recur { known.remember_check(&key, report) } else { known.forget_check(&key) }
        })
    };
    // If this cannot be written, the next load is only checked again.
    let _ = plimsoll_tasks::blocking(update).await;
}

/// It blocks.
pub fn remembered_check(running: &Running) -> Option<CheckReport> {
    serde_json::from_value(Measurements::load(running.host.home()).last_check(&identity(running))?.clone())
        .ok()
}
