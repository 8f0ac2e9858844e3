//! `plimsoll check`.

use std::process::ExitCode;

use clap::Args;
use plimsoll_core::check::{CheckReport, StepOutcome, Verdict};
use plimsoll_core::{Code, Failure, Result};
use plimsoll_runtime::{CheckStage, Instance, InstanceId, Runtime, Stage};
use plimsoll_tasks::{block_on, unless_cancelled};

use crate::interrupt;
use crate::loading::{LoadArgs, runtime};
use crate::output::{Output, note, status};

#[derive(Args)]
pub struct Arguments {
    /// Fill the whole context, which can take long
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    loading: LoadArgs,
}

pub fn run(arguments: &Arguments, output: Output) -> Result<ExitCode> {
    let report = match check(arguments) {
        Ok(report) => report,
        Err(failure) if matches!(failure.code, Code::InvalidRequest | Code::Cancelled) => {
            return Err(failure);
        }
        Err(failure) => CheckReport {
            verdict: Some(Verdict::Failed),
            error: Some(failure),
            ..CheckReport::new(arguments.full)
        },
    };
    output.result(&report, || describe(&report));
    let Some(failure) = &report.error else { return Ok(ExitCode::SUCCESS) };
    if !output.json {
        output.failure(failure);
    }
    Ok(ExitCode::FAILURE)
}

fn check(Arguments { full, loading }: &Arguments) -> Result<CheckReport> {
    let runtime = runtime()?;
    let lease = loading.load(&runtime, &loading.settings.settings_with_model()?)?;
    block_on(runtime.start_check(lease.instance, *full))?;
    let report =
        interrupt::cancellable(|cancel| block_on(unless_cancelled(cancel, follow(&runtime, lease.instance))));
    status("");
    // A search that is interrupted still has the failure that it began with.
    let searching =
        runtime.instances().borrow().iter().find(|it| it.is_searching()).and_then(|it| it.check.clone());
    block_on(runtime.close());
    searching.map_or(report, |check| Ok(check.report))
}

async fn follow(runtime: &Runtime, id: InstanceId) -> Result<CheckReport> {
    let (mut instances, mut trying) = (runtime.instances(), None);
    loop {
        let instance = instances.borrow_and_update().iter().find(|instance| instance.id == id).cloned();
        let Instance { stage, check, running, .. } = instance.ok_or_else(Failure::cancelled)?;
        // The death of an engine is told once it has its fixes.
        let is_dying = running.is_some_and(|running| running.engine.has_ended());
        match (stage, check) {
            (Stage::Failed(death), None) => return Err(death.failure),
            (Stage::Failed(death), Some(check)) if check.stage == CheckStage::Done => {
                return Ok(CheckReport { error: Some(death.failure), ..check.report });
            }
            (_, Some(check)) if check.stage == CheckStage::Done && !is_dying => return Ok(check.report),
            (_, Some(check)) => {
                if let Some(label) = check.trying.filter(|label| trying.as_ref() != Some(label)) {
                    status("");
                    note(&format!("The output is wrong. Trying: {}.", label.to_lowercase()));
                    trying = Some(label);
                }
                status(&format!("Checking {:.0}%", check.fraction * 100.0));
            }
            (_, None) => {}
        }
        instances.changed().await.map_err(|_| Failure::cancelled())?;
    }
}

fn describe(report: &CheckReport) -> String {
    let steps = report.steps.iter().map(|step| {
        let word = match step.outcome {
            StepOutcome::NotRun => return format!("not run       {}", step.title),
            StepOutcome::Passed => "passed",
            StepOutcome::Inconclusive => "inconclusive",
            StepOutcome::Failed => "FAILED",
        };
        format!("{word:<14}{}\n{:14}{}", step.title, "", step.detail)
    });
    let verdict = match report.verdict {
        Some(Verdict::Verified) => "Verified.",
        Some(Verdict::Inconclusive) => "Inconclusive: nothing went wrong, but not every step could tell.",
        Some(Verdict::Failed) | None => "Failed.",
    };
    steps.chain([verdict.into()]).collect::<Vec<_>>().join("\n")
}
