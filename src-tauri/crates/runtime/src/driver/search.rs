//! After wrong output: loads nearby settings, one after another, until one passes the same check. Each is an
//! instance like any other, so it takes no memory that another model has.

use std::sync::Arc;

use plimsoll_core::check::{CheckReport, StepName, StepOutcome, Verdict, alternatives};
use plimsoll_core::{Code, Fix, Result};
use plimsoll_tasks::Address;

use super::Driver;
use super::lease::Ticket;
use crate::check::{Check, remember};
use crate::running::Running;
use crate::scheduler::{Access, Priority, Request};
use crate::spec::{ModelSpec, Purpose};

/// Adds what it finds to the report's failure. `progress` gets the fix being tried, and how far its check is.
pub(super) async fn run(
    driver: &Address<Driver>,
    failed: &Arc<Running>,
    mut report: CheckReport,
    mut progress: impl FnMut(&Fix, f32),
) -> CheckReport {
    let candidates = alternatives(&failed.planned.plan, &failed.planned.survey.devices, &report);
    // Where the fault was in recall, a check that cannot see recall has not shown it gone.
    let mut failed_steps = report.steps.iter().filter(|step| step.outcome == StepOutcome::Failed);
    let showed_in_recall = failed_steps.any(|step| step.name == StepName::Recall);
    let mut passing = None;
    for fix in &candidates {
        progress(fix, 0.0);
        let spec = ModelSpec::new(Purpose::Search, &failed.planned.spec.settings().merged(&fix.set));
        match verdict_on(driver, spec, report.is_full, |fraction| progress(fix, fraction)).await {
            Ok(Some(Verdict::Verified)) => {}
            Ok(Some(Verdict::Inconclusive)) if !showed_in_recall => {}
            // Tune or the user has taken over, and what was not tried may still pass.
            Err(failure) if matches!(failure.code, Code::Busy | Code::Cancelled) => return report,
            _ => continue,
        }
        passing = Some(fix);
        break;
    }
    match (&mut report.error, passing) {
        (Some(failure), Some(fix)) => {
            let cost = format!(
                "With this change, the model passed the same check. {}",
                fix.cost.as_deref().unwrap_or_default()
            );
            failure.fixes = vec![fix.clone().costing(cost)];
        }
        (Some(failure), None) => {
            failure.message += &format!(
                " Plimsoll tried {} similar settings and none passed either, so the model file or the driver \
                 may be at fault.",
                candidates.len()
            );
        }
        (None, _) => {}
    }
    remember(failed, &report).await;
    report
}

async fn verdict_on(
    driver: &Address<Driver>,
    spec: ModelSpec,
    is_full: bool,
    mut progress: impl FnMut(f32),
) -> Result<Option<Verdict>> {
    let request =
        Request { key: Arc::new(spec), access: Access::Reply, priority: Priority::Program, replaces: None };
    let lease = Ticket::new(driver, request, "The check".into()).lease().await?;
    let mut check = Check::new(is_full);
    check.run(&lease.running, lease.revoked(), |_| true, |status| progress(status.fraction)).await?;
    Ok(check.report.verdict)
}
