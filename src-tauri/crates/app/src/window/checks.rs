//! The check in the window: in the background after a load, making way for every message.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_core::check::{CheckReport, Verdict};
use plimsoll_core::{Failure, Result};
use plimsoll_tasks::CancellationToken;

use super::loading::Slot;
use super::{App, CheckStage, CheckStatus, Inner};
use crate::{Check, Running};

/// After a reply, since the next message often follows at once.
const PAUSE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(100);
const SHOW_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Checker {
    pub shown: Option<CheckStatus>,
    /// Set when the check or the search in hand is no longer wanted.
    cancel: CancellationToken,
    /// For the planning thread to take, so that no load starts while a search holds memory.
    pub search: Option<Search>,
}

pub(super) struct Search {
    failed: Arc<Running>,
    report: CheckReport,
    cancel: CancellationToken,
}

impl App {
    pub(super) fn start_check(self: &Arc<Self>, full: bool) -> Result<()> {
        self.update(|inner| {
            let running = inner.slot.running().cloned();
            let running = running.ok_or_else(|| Failure::invalid("No model is loaded."))?;
            inner.clear_problem();
            self.begin_check(inner, running, Check::new(full));
            Ok(())
        })
    }

    pub(super) fn skip_check(&self) -> Result<()> {
        self.update(|inner| {
            inner.checker.cancel.cancel();
            if let Some(check) = inner.checker.shown.as_mut().filter(|check| check.is_under_way()) {
                check.stage = CheckStage::Skipped;
                inner.note_working();
            }
        });
        Ok(())
    }

    /// `remembered` is the verdict of an earlier load of the same.
    pub(super) fn check_after_load(
        self: &Arc<Self>,
        inner: &mut Inner,
        running: Arc<Running>,
        remembered: Option<CheckReport>,
    ) {
        if inner.skips_checks {
            return;
        }
        let Some(report) = remembered else { return self.begin_check(inner, running, Check::new(false)) };
        match &report.error {
            Some(failure) => inner.problem = Some(failure.clone()),
            None => inner.note_working(),
        }
        inner.checker.shown =
            Some(CheckStatus { is_remembered: true, ..CheckStatus::new(CheckStage::Done, report) });
    }

    /// A GPU can come back from sleep without its memory, or not at all.
    pub(super) fn check_after_sleep(self: &Arc<Self>) {
        self.update(|inner| {
            let (Some(running), Some(check)) = (inner.slot.running().cloned(), &inner.checker.shown) else {
                return;
            };
            let check = match check.report.verdict {
                Some(Verdict::Verified | Verdict::Inconclusive) => Check::after_sleep(check.report.clone()),
                None if check.is_under_way() => Check::after_sleep(CheckReport::new(check.report.is_full)),
                _ => return,
            };
            self.begin_check(inner, running, check);
        });
    }

    fn begin_check(self: &Arc<Self>, inner: &mut Inner, running: Arc<Running>, check: Check) {
        inner.ahead.stop();
        inner.checker.cancel.cancel();
        inner.checker.cancel = CancellationToken::new();
        inner.checker.shown = Some(CheckStatus::new(CheckStage::Running, check.report.clone()));
        let (app, cancel) = (Arc::clone(self), inner.checker.cancel.clone());
        thread::spawn(move || {
            if let Some(report) = app.run_check(&running, check, &cancel) {
                app.conclude(running, report, &cancel);
            }
        });
    }

    /// None if it was cancelled, or its engine ended in other work.
    fn run_check(
        &self,
        running: &Running,
        mut check: Check,
        cancel: &CancellationToken,
    ) -> Option<CheckReport> {
        let must_yield = || cancel.is_cancelled() || self.inner.lock().is_generating();
        let mut shown = Instant::now();
        let mut show = |report: &CheckReport, fraction| {
            let is_news = |check: &CheckStatus| check.stage != CheckStage::Running || check.report != *report;
            if shown.elapsed() >= SHOW_INTERVAL
                || self.inner.lock().checker.shown.as_ref().is_some_and(is_news)
            {
                shown = Instant::now();
                self.show_check(
                    cancel,
                    CheckStatus { fraction, ..CheckStatus::new(CheckStage::Running, report.clone()) },
                );
            }
        };
        while must_yield() || check.run(running, &must_yield, &mut show).is_err() {
            self.show_check(cancel, CheckStatus::new(CheckStage::Waiting, check.report.clone()));
            let mut busy = Instant::now();
            while busy.elapsed() < PAUSE {
                thread::sleep(POLL);
                if cancel.is_cancelled() || running.launch.engine.has_ended() {
                    return None;
                }
                busy = if must_yield() { Instant::now() } else { busy };
            }
        }
        Some(check.report)
    }

    fn show_check(&self, cancel: &CancellationToken, check: CheckStatus) {
        self.update_unless(cancel, |inner| inner.checker.shown = Some(check));
    }

    /// The flag is set while the state is locked, so a cancelled check can change nothing.
    fn update_unless(&self, cancel: &CancellationToken, change: impl FnOnce(&mut Inner)) {
        self.update(|inner| (!cancel.is_cancelled()).then(|| change(inner)));
    }

    fn conclude(&self, running: Arc<Running>, mut report: CheckReport, cancel: &CancellationToken) {
        // An engine's death is shown by the thread that loaded it.
        let is_alive = !running.launch.engine.has_ended();
        if is_alive {
            report.error = report.error.map(|failure| running.with_remedies(failure));
        }
        self.update_unless(cancel, |inner| {
            let mut stage = CheckStage::Done;
            // A reply that has just begun is let finish, under the warning.
            if Check::found_wrong_output(&report) && !inner.is_generating() && !inner.desk.is_overridden {
                self.replace_slot(inner, Slot::Off);
                let cancel = inner.checker.cancel.clone();
                inner.checker.search = Some(Search { failed: running, report: report.clone(), cancel });
                stage = CheckStage::Searching;
                self.want_plan(inner);
            } else if let Some(failure) = &report.error {
                inner.problem = is_alive.then(|| failure.clone()).or(inner.problem.take());
            } else {
                inner.note_working();
            }
            inner.checker.shown = Some(CheckStatus::new(stage, report));
        });
    }

    pub(super) fn run_search(&self, Search { failed, mut report, cancel }: Search) {
        let (searching, mut shown) =
            (CheckStatus::new(CheckStage::Searching, report.clone()), Instant::now());
        Check::search(&failed, &mut report, &cancel, &mut |fix, fraction| {
            if fraction == 0.0 || shown.elapsed() >= SHOW_INTERVAL {
                shown = Instant::now();
                self.show_check(
                    &cancel,
                    CheckStatus { fraction, trying: Some(fix.label.clone()), ..searching.clone() },
                );
            }
        });
        self.update(|inner| {
            // Unless a load or Tune has taken over. A search that was only skipped still has its failure.
            if let Some(failure) = report.error.clone().filter(|_| inner.checker.is_searching()) {
                self.replace_slot(inner, Slot::Failed(failure));
                inner.checker.shown = Some(CheckStatus::new(CheckStage::Done, report));
            }
            self.want_plan(inner);
        });
    }
}

impl CheckStatus {
    fn new(stage: CheckStage, report: CheckReport) -> Self {
        let fraction = report.next_step().map_or(1.0, |step| step.share().0);
        Self { stage, fraction, report, is_remembered: false, trying: None }
    }

    fn is_under_way(&self) -> bool {
        matches!(self.stage, CheckStage::Running | CheckStage::Waiting)
    }
}

impl Checker {
    /// For a change of engine. A failed check stays on show with the failure that it caused.
    pub fn reset(&mut self, has_failed: bool) {
        self.cancel.cancel();
        self.cancel = CancellationToken::new();
        self.shown = self.shown.take().filter(|check| has_failed && check.report.error.is_some());
    }

    pub fn is_searching(&self) -> bool {
        self.shown.as_ref().is_some_and(|check| check.stage == CheckStage::Searching)
    }

    pub fn end_search(&mut self) {
        if self.is_searching() {
            self.reset(false);
        }
    }

    pub fn is_under_way(&self) -> bool {
        self.shown.as_ref().is_some_and(CheckStatus::is_under_way)
    }

    pub fn is_running(&self) -> bool {
        self.shown.as_ref().is_some_and(|check| check.stage == CheckStage::Running)
    }

    pub fn has_failed(&self) -> bool {
        self.shown.as_ref().is_some_and(|check| check.report.error.is_some())
    }
}
