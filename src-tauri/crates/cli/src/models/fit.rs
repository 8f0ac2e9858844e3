//! Whether a model fits this machine, and with how much context.

use std::path::Path;

use plimsoll_app::largest_context;
use plimsoll_core::Result;
use plimsoll_core::plan::Plan;
use plimsoll_core::speed::Speed;
use plimsoll_core::units::{grouped, speed};
use plimsoll_runtime::{Calibration, Host, Proposal, Purpose};
use plimsoll_tasks::CancellationToken;
use serde_json::{Value, json};

pub fn plan(host: &Host, model: &Path, cancel: &CancellationToken) -> Result<Plan> {
    let proposal = Proposal::open(host, Purpose::Chat, &largest_context(model), cancel)?;
    let plan = proposal.plan()?;
    Ok(Plan { speed: proposal.speed(&plan, 0, Calibration::IfIdle), ..plan })
}

/// For people, and for programs.
pub fn describe(plan: &Result<Plan>) -> (String, Value) {
    match plan {
        Ok(plan) => {
            let fits = format!("Fits with {} tokens of context.", grouped(plan.context_tokens()));
            let writes = |it: &Speed| {
                format!("It writes about {} tokens a second.", speed(it.generation_tokens_per_second))
            };
            let sentences: Vec<_> = [plan.shortfall.clone().unwrap_or(fits)]
                .into_iter()
                .chain(plan.speed.iter().map(writes))
                .chain(plan.warnings.clone())
                .collect();
            (sentences.join(" "), json!(plan))
        }
        Err(failure) => (format!("No plan: {}", failure.message), json!({ "error": failure })),
    }
}
