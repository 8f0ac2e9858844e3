//! `plimsoll plan`.

use plimsoll_core::Result;
use plimsoll_core::plan::{DevicePlan, Plan};
use plimsoll_core::units::bytes;
use plimsoll_runtime::{Proposal, Purpose};
use plimsoll_tasks::CancellationToken;

use crate::loading::host;
use crate::output::{Output, describe_fix, note};
use crate::setting_args::SettingArgs;

pub fn run(arguments: &SettingArgs, output: Output) -> Result<()> {
    let (host, cancel) = (host()?, CancellationToken::new());
    let proposal = Proposal::open(&host, Purpose::Chat, &arguments.settings_with_model()?, &cancel)?;
    let plan = proposal.plan()?;
    let plan = proposal.with_fixes(plan)?;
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
        ["Weights", "KV cache", "Compute", "Draft", "Overhead", "Total", "Budget"].map(String::from),
    );
    let verdict = plan
        .shortfall
        .as_ref()
        .map_or("It fits.".into(), |shortfall| format!("It does not fit. {shortfall}"));
    let lines = [heading].into_iter().chain(plan.devices.iter().map(row)).chain([verdict]);
    lines.chain(plan.fixes.iter().map(describe_fix)).collect::<Vec<_>>().join("\n")
}
