//! The window's bug report.

use plimsoll_core::Failure;
use plimsoll_core::report::Report;

use super::app::{App, cloned};
use crate::bug_report::about_machine;

/// With no failure given, it reports the one that the window shows, if there is one.
pub fn bug_report(app: &App, failure: Option<Failure>) -> String {
    let (model, plan) = (cloned(&app.views.model), cloned(&app.views.plan));
    let check = model.instance.and_then(|instance| instance.check).map(|check| check.report);
    let shown = app.views.notices.get().problem.or(model.failure).or_else(|| check.as_ref()?.error.clone());
    let failure = failure.or(shown).or(plan.shown.failure);
    let report = Report {
        settings: cloned(&app.views.form).settings,
        plan: plan.shown.plan.as_ref(),
        check: check.as_ref(),
        failure: failure.as_ref(),
        ..about_machine(&app.hardware, plan.survey.as_ref())
    };
    report.text()
}
