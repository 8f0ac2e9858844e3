//! `plimsoll plan`.

use clap::Args;
use plimsoll_core::plan::{DevicePlan, Plan};
use plimsoll_core::speed::Speed;
use plimsoll_core::units::{bytes, grouped};
use plimsoll_core::{Failure, Result};
use plimsoll_runtime::{Calibration, Proposal, Purpose};
use plimsoll_tasks::CancellationToken;

use crate::loading::host;
use crate::output::{Output, describe_fix, note};
use crate::setting_args::SettingArgs;

#[derive(Args)]
pub struct Arguments {
    /// Give the speed with this many tokens in the context
    #[arg(long, value_name = "N", default_value_t = 0)]
    depth: u32,
    #[command(flatten)]
    settings: SettingArgs,
}

pub fn run(Arguments { depth, settings }: &Arguments, output: Output) -> Result<()> {
    let (host, cancel) = (host()?, CancellationToken::new());
    let mut proposal = Proposal::open(&host, Purpose::Chat, &settings.settings_with_model()?, &cancel)?;
    proposal.calibration = Calibration::IfIdle;
    let plan = proposal.plan()?;
    let longest = plan.context_tokens().max(proposal.model().trained_context.unwrap_or(0));
    if *depth > longest {
        let [depth, longest] = [*depth, longest].map(grouped);
        return Err(Failure::invalid(format!(
            "--depth is {depth}, but this model's context holds at most {longest} tokens."
        )));
    }
    let plan = Plan {
        speed: proposal.speed(&plan, *depth, Calibration::IfIdle),
        ..proposal.with_fixes(plan.clone())?
    };
    tell_choices(&plan);
    output.result(&plan, || describe(&plan));
    Ok(())
}

pub fn tell_choices(plan: &Plan) {
    plan.notes.iter().for_each(|line| note(line));
    plan.warnings.iter().for_each(|line| note(&format!("Warning: {line}")));
}

fn describe(plan: &Plan) -> String {
    let line = |name: &str, cells: [String; 7]| {
        format!("{name:<9}{}", cells.map(|cell| format!("{cell:>11}")).concat())
    };
    let row =
        |DevicePlan { allocation: held, overhead_bytes, total_bytes, budget_bytes, .. }: &DevicePlan| {
            let known = [
                held.weights_bytes,
                held.cache_bytes,
                held.compute_bytes,
                held.draft_bytes,
                *overhead_bytes,
                *total_bytes,
            ];
            let [weights, cache, compute, draft, overhead, total] =
                known.map(|size| if size == 0 { "-".into() } else { bytes(size) });
            line(
                &held.name,
                [
                    weights,
                    cache,
                    compute,
                    draft,
                    overhead,
                    total,
                    budget_bytes.map_or("unknown".into(), bytes),
                ],
            )
        };
    let heading = line(
        "Device",
        ["Weights", "KV cache", "Working", "Draft", "Overhead", "Total", "Budget"].map(String::from),
    );
    let verdict = plan
        .shortfall
        .as_ref()
        .map_or("It fits.".into(), |shortfall| format!("It does not fit. {shortfall}"));
    let lines = [heading]
        .into_iter()
        .chain(plan.devices.iter().map(row))
        .chain([verdict])
        .chain(plan.speed.iter().map(Speed::describe));
    lines.chain(plan.fixes.iter().map(describe_fix)).collect::<Vec<_>>().join("\n")
}
