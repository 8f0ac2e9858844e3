//! Whether a model fits this machine, and with how much context.

use std::path::Path;

use plimsoll_app::largest_context;
use plimsoll_core::Result;
use plimsoll_core::plan::Plan;
use plimsoll_core::units::grouped;
use plimsoll_runtime::{Host, Proposal};
use plimsoll_tasks::CancellationToken;
use serde_json::{Value, json};

pub fn plan(host: &Host, model: &Path, cancel: &CancellationToken) -> Result<Plan> {
    Proposal::alone(host, &largest_context(model), cancel)
}

/// For people, and for programs.
pub fn describe(plan: &Result<Plan>) -> (String, Value) {
    match plan {
        Ok(plan) => {
            let fits = format!("Fits with {} tokens of context.", grouped(plan.context_tokens()));
            let sentences: Vec<_> =
                [plan.shortfall.clone().unwrap_or(fits)].into_iter().chain(plan.warnings.clone()).collect();
            (sentences.join(" "), json!(plan))
        }
        Err(failure) => (format!("No plan: {}", failure.message), json!({ "error": failure })),
    }
}
