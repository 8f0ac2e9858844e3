//! `plimsoll check`.

use std::process::ExitCode;

use clap::Args;
use plimsoll_core::check::{AgentReport, CheckReport, StepOutcome, Verdict};
use plimsoll_core::{Code, Failure, Result};
use plimsoll_runtime::{CheckStage, Instance, InstanceId, Runtime, Stage, check_for_agents};
use plimsoll_tasks::{block_on, unless_cancelled};
use serde_json::json;

use crate::interrupt;
use crate::loading::{LoadArgs, runtime};
use crate::output::{Output, note, status};

#[derive(Args)]
pub struct Arguments {
    /// Fill the whole context, which can take long
    #[arg(long)]
    full: bool,
    /// Also see whether it can work for a coding agent: call a tool, and use its result
    #[arg(long)]
    agents: bool,
    #[command(flatten)]
    loading: LoadArgs,
}

pub fn run(arguments: &Arguments, output: Output) -> Result<ExitCode> {
    let mut agents = None;
    let report = match check(arguments, &mut agents) {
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
    let mut shown = json!(report);
    agents.iter().for_each(|agents| shown["agents"] = json!(agents));
    output.result(&shown, || {
        [describe(&report)]
            .into_iter()
            .chain(agents.iter().map(describe_agents))
            .collect::<Vec<_>>()
            .join("\n\n")
    });
    let Some(failure) = &report.error else {
        return Ok(if agents.is_none_or(|agents| agents.is_ready) {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        });
    };
    if !output.json {
        output.failure(failure);
    }
    Ok(ExitCode::FAILURE)
}

fn check(
    Arguments { full, agents, loading }: &Arguments,
    for_agents: &mut Option<AgentReport>,
) -> Result<CheckReport> {
    let (runtime, settings) = (runtime()?, loading.settings.settings_with_model()?);
    let lease = loading.load(&runtime, &settings)?;
    block_on(runtime.start_check(lease.instance, *full))?;
    let report = interrupt::cancellable(|cancel| {
        let report = block_on(unless_cancelled(cancel, follow(&runtime, lease.instance)))?;
        if *agents && report.error.is_none() {
            status("Checking for agents");
            *for_agents = Some(block_on(check_for_agents(&lease, &settings.for_replying(), cancel))?);
        }
        Ok(report)
    });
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

fn describe_step(outcome: StepOutcome, title: &str, detail: &str) -> String {
    let word = match outcome {
        StepOutcome::NotRun => return format!("not run       {title}"),
        StepOutcome::Passed => "passed",
        StepOutcome::Inconclusive => "inconclusive",
        StepOutcome::Failed => "FAILED",
    };
    format!("{word:<14}{title}\n{:14}{detail}", "")
}

fn describe_agents(report: &AgentReport) -> String {
    let steps = report.steps.iter().map(|step| describe_step(step.outcome, &step.title, &step.detail));
    let verdict = if report.is_ready { "Ready for agents." } else { "Not ready for agents." };
    steps.chain([verdict.into()]).collect::<Vec<_>>().join("\n")
}

fn describe(report: &CheckReport) -> String {
    let steps = report.steps.iter().map(|step| describe_step(step.outcome, &step.title, &step.detail));
    let verdict = match report.verdict {
        Some(Verdict::Verified) => "Verified.",
        Some(Verdict::Inconclusive) => {
            "No fault found: nothing went wrong, but not every step could tell right from wrong."
        }
        Some(Verdict::Failed) | None => "Failed.",
    };
    steps.chain([verdict.into()]).collect::<Vec<_>>().join("\n")
}
