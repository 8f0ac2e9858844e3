//! `plimsoll check`.

use std::process::ExitCode;

use clap::Args;
use plimsoll_app::Check;
use plimsoll_core::check::{CheckReport, StepOutcome, Verdict};
use plimsoll_core::{Code, Failure, Result};

use crate::interrupt;
use crate::loading::LoadArgs;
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
    let running = loading.load(&loading.settings.settings_with_model()?)?;
    let report = interrupt::cancellable(|cancel| {
        let mut check = Check::new(*full);
        let mut show = |_: &CheckReport, fraction: f32| status(&format!("Checking {:.0}%", fraction * 100.0));
        check.run(&running, &|| cancel.is_cancelled(), &mut show)?;
        let mut report = check.report;
        report.error = report.error.map(|failure| running.with_remedies(failure));
        if Check::found_wrong_output(&report) {
            let mut trying = String::new();
            Check::search(&running, &mut report, cancel, &mut |fix, fraction| {
                if std::mem::replace(&mut trying, fix.label.clone()) != fix.label {
                    status("");
                    note(&format!("The output is wrong. Trying: {}.", fix.label.to_lowercase()));
                }
                status(&format!("Checking {:.0}%", fraction * 100.0));
            });
        }
        Ok::<_, Failure>(report)
    });
    status("");
    report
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
