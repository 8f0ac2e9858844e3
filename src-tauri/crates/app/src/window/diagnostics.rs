//! The engine's log, the explanation of anyone's log, and the bug report.

use plimsoll_core::report::Report;
use plimsoll_core::{Failure, Result, diagnosis};
use plimsoll_store::{EngineLog, LogLines};

use super::{App, EngineState};
use crate::bug_report::about_machine;

impl App {
    pub(super) fn explain_log(&self, text: String) -> Result<Failure> {
        diagnosis::explain(&text)
    }

    pub(super) fn engine_log(&self, search: String) -> Result<LogLines> {
        EngineLog::new(&self.home).search(&search)
    }

    /// With no failure given, it reports the one that the window shows, if there is one.
    pub(super) fn bug_report(&self, failure: Option<Failure>) -> Result<String> {
        let inner = self.inner.lock();
        let check = inner.checker.shown.clone().map(|check| check.report);
        let of_engine = match inner.slot.view() {
            EngineState::Failed { failure } => Some(failure),
            _ => None,
        };
        let failure = failure
            .or_else(|| inner.problem.clone())
            .or(of_engine)
            .or_else(|| check.as_ref()?.error.clone())
            .or_else(|| inner.plans.shown.failure.clone());
        let report = Report {
            settings: inner.preferences.settings.clone(),
            plan: inner.plans.shown.plan.as_ref(),
            check: check.as_ref(),
            failure: failure.as_ref(),
            ..about_machine(&self.hardware, inner.plans.survey.as_ref())
        };
        Ok(report.text())
    }
}
