//! After wrong output: loads nearby settings, one after another, until one passes the same check.

use std::sync::Arc;

use plimsoll_core::check::{CheckReport, StepName, StepOutcome, Verdict, alternatives};
use plimsoll_core::{Code, Fix, Result};
use plimsoll_tasks::CancellationToken;

use super::{Check, record};
use crate::limit::Limit;
use crate::{Launch, Proposal, Running};

impl Check {
    pub fn found_wrong_output(report: &CheckReport) -> bool {
        report.error.as_ref().is_some_and(|failure| failure.code == Code::WrongOutput)
    }

    /// Ends `failed`'s engine, since one model may be all that fits, and adds what it finds to the
    /// report's failure. `progress` gets the fix being tried, and how far its check is.
    pub fn search(
        failed: &Running,
        report: &mut CheckReport,
        cancel: &CancellationToken,
        progress: &mut dyn FnMut(&Fix, f32),
    ) {
        let (launch, is_full) = (&failed.launch, report.is_full);
        launch.engine.stop();
        let candidates = alternatives(&launch.plan, &launch.devices);
        let limit = Limit::new(cancel, None);
        let passing = candidates.iter().take_while(|_| !limit.is_reached()).find(|fix| {
            progress(fix, 0.0);
            let verdict = try_fix(launch, fix, is_full, &limit, &mut |fraction| progress(fix, fraction));
            // Where the fault was in recall, a check that cannot see recall has not shown it gone.
            let showed_in_recall = report
                .steps
                .iter()
                .any(|step| step.name == StepName::Recall && step.outcome == StepOutcome::Failed);
            matches!(verdict, Ok(Some(Verdict::Verified)))
                || !showed_in_recall && matches!(verdict, Ok(Some(Verdict::Inconclusive)))
        });
        let Some(failure) = &mut report.error else { return };
        match passing {
            Some(fix) => {
                let cost = format!("This passed the same check. {}", fix.cost.as_deref().unwrap_or_default());
                failure.fixes = vec![fix.clone().costing(cost)];
            }
            None if limit.is_reached() => return,
            None => {
                failure.message += &format!(
                    " None of {} nearby settings passed either, so the model file or the driver may be at fault.",
                    candidates.len()
                );
            }
        }
        record::remember(failed, report);
    }
}

fn try_fix(
    failed: &Launch,
    fix: &Fix,
    is_full: bool,
    limit: &Limit,
    progress: &mut dyn FnMut(f32),
) -> Result<Option<Verdict>> {
    let (mut prober, cancelled) = (failed.prober(), || limit.is_reached());
    let mut proposal = Proposal::open(&mut prober, &failed.asked.merged(&fix.set), None, &cancelled)?;
    let plan = proposal.plan()?;
    plan.check_fit()?;
    let launch = Arc::new(proposal.launch(plan, false)?);
    let mut check = Check::new(is_full);
    limit.watch(&launch.engine, || {
        check.run(&Arc::clone(&launch).load(&mut drop)?, &|| false, &mut |_, fraction| progress(fraction))
    })?;
    Ok(check.report.verdict)
}
