//! An instance's check: in the background after its load, making way for every message of a person.

use std::sync::Arc;
use std::time::{Duration, Instant};

use plimsoll_core::check::{CheckReport, Verdict};
use plimsoll_core::{Failure, Result};
use plimsoll_tasks::{Address, spawn_guarded};

use super::lease::Ticket;
use super::{Driver, search};
use crate::check::{Check, CheckStage, CheckStatus, found_wrong_output};
use crate::instance::{Death, Stage};
use crate::ledger::InstanceId;
use crate::running::Running;
use crate::scheduler::{Access, Event, Priority, Request};
use crate::spec::ModelSpec;

const SHOW_INTERVAL: Duration = Duration::from_millis(500);

impl Driver {
    /// With `is_full`, on a prompt that fills the context.
    pub fn start_check(&mut self, id: InstanceId, is_full: bool) -> Result<()> {
        if self.records.get(&id).is_none_or(|record| record.shown.running.is_none()) {
            return Err(Failure::invalid("No model is loaded."));
        }
        self.begin_check(id, Check::new(is_full));
        self.handle(Event::Checking(id, true));
        Ok(())
    }

    /// Also ends a search for settings that pass.
    pub fn skip_check(&mut self, id: InstanceId) {
        let Some(record) = self.records.get_mut(&id) else { return };
        let Some(check) = &mut record.shown.check else { return };
        match check.stage {
            CheckStage::Running | CheckStage::Waiting => {
                (check.stage, record.shown.has_worked) = (CheckStage::Skipped, true)
            }
            CheckStage::Searching => (check.stage, check.trying) = (CheckStage::Done, None),
            CheckStage::Skipped | CheckStage::Done => return,
        }
        (record.task, self.has_news) = (None, true);
        self.handle(Event::Checking(id, false));
    }

    pub fn override_wrong_output(&mut self) {
        for id in self.records.keys().copied().collect::<Vec<_>>() {
            let Some(shown) =
                self.records.get(&id).map(|record| &record.shown).filter(|it| it.wrong_output().is_some())
            else {
                continue;
            };
            self.overridden.push(Arc::clone(&shown.spec));
            self.change(id, |shown| shown.is_overridden = true);
            self.skip_check(id);
        }
        self.publish();
    }

    /// A GPU can come back from sleep without its memory, or not at all.
    pub fn check_after_sleep(&mut self) {
        let reopened = |status: &CheckStatus| match status.report.verdict {
            Some(Verdict::Verified | Verdict::Inconclusive) => Some(status.report.clone()),
            None if status.is_under_way() => Some(CheckReport::new(status.report.is_full)),
            _ => None,
        };
        let due = self
            .records
            .iter()
            .filter_map(|(id, record)| Some((*id, reopened(record.shown.check.as_ref()?)?)));
        for (id, report) in due.collect::<Vec<_>>() {
            self.begin_check(id, Check::after_sleep(report));
            self.handle(Event::Checking(id, true));
        }
    }

    /// `remembered` is the verdict of an earlier load of the same.
    pub(super) fn check_after_load(&mut self, id: InstanceId, remembered: Option<CheckReport>) {
        let Some(report) = remembered else { return self.begin_check(id, Check::new(false)) };
        self.change(id, |shown| {
            shown.has_worked = report.error.is_none();
            shown.check =
                Some(CheckStatus { is_remembered: true, ..CheckStatus::new(CheckStage::Done, report) });
        });
    }

    fn begin_check(&mut self, id: InstanceId, check: Check) {
        let Some(record) = self.records.get_mut(&id).filter(|record| record.shown.running.is_some()) else {
            return;
        };
        record.shown.check = Some(CheckStatus::new(CheckStage::Running, check.report.clone()));
        record.task =
            Some(spawn_guarded(run(self.address.clone(), id, Arc::clone(&record.shown.spec), check)));
        self.has_news = true;
    }

    /// One that was skipped meanwhile stays so.
    fn show_check(&mut self, id: InstanceId, status: CheckStatus) {
        let follows = |shown: &CheckStatus| {
            shown.is_under_way() == status.is_under_way()
                && shown.stage != CheckStage::Skipped
                && shown.stage != CheckStage::Done
        };
        if self.records.get(&id).and_then(|record| record.shown.check.as_ref()).is_some_and(follows) {
            self.change(id, |shown| shown.check = Some(status));
            self.publish();
        }
    }

    fn conclude_check(&mut self, id: InstanceId, running: Arc<Running>, report: CheckReport) {
        let is_replying = self.is_replying(id, &[Priority::Person, Priority::Program]);
        let Some(record) = self.records.get_mut(&id).filter(|record| record.task.is_some()) else { return };
        let shown = &mut record.shown;
        self.has_news = true;
        // A reply that has just begun is let finish, under the warning.
        let is_wrong =
            found_wrong_output(&report) && !is_replying && !shown.is_overridden && !record.has_failed;
        let Some(failure) = report.error.clone().filter(|_| is_wrong) else {
            shown.has_worked |= report.error.is_none();
            shown.check = Some(CheckStatus::new(CheckStage::Done, report));
            // Those who wait for an engine that its check has ended must get that failure, and not a turn.
            return if running.engine.has_ended() {
                self.publish()
            } else {
                self.handle(Event::Checking(id, false))
            };
        };
        // It is unloaded for the search, since one model may be all that fits.
        let searching = CheckStatus::new(CheckStage::Searching, report.clone());
        let death = Death { failure: failure.clone(), was_killed: false, was_replying: false };
        (shown.stage, shown.running, shown.check) =
            (Stage::Failed(Box::new(death)), None, Some(searching.clone()));
        record.has_failed = true;
        record.stop.cancel();
        record.ending.send_replace(Some(failure));
        let address = self.address.clone();
        record.task = Some(spawn_guarded(async move {
            let mut show = throttled(&address, id);
            let report = search::run(&address, &running, report, |fix, fraction| {
                show(CheckStatus { fraction, trying: Some(fix.label.clone()), ..searching.clone() });
            });
            let report = report.await;
            address.tell(move |driver| driver.conclude_search(id, report));
        }));
        self.handle(Event::Failed(id));
    }

    fn conclude_search(&mut self, id: InstanceId, report: CheckReport) {
        self.change(id, |shown| {
            if let (Stage::Failed(death), Some(failure)) = (&mut shown.stage, &report.error) {
                death.failure = failure.clone();
                shown.check = Some(CheckStatus::new(CheckStage::Done, report));
            }
        });
        self.publish();
    }
}

async fn run(driver: Address<Driver>, id: InstanceId, spec: Arc<ModelSpec>, mut check: Check) {
    let mut show = throttled(&driver, id);
    let request = Request { key: spec, access: Access::Check, priority: Priority::Program, replaces: None };
    // It is refused once its instance has gone.
    while let Ok(lease) = Ticket::new(&driver, request.clone(), String::new()).lease().await {
        if lease.instance != id {
            break;
        }
        let progress = |report: &CheckReport, fraction| {
            show(CheckStatus { fraction, ..CheckStatus::new(CheckStage::Running, report.clone()) })
        };
        if check.run(&lease.running, lease.revoked(), progress).await.is_err() {
            show(CheckStatus::new(CheckStage::Waiting, check.report.clone()));
            continue;
        }
        let (running, mut report) = (Arc::clone(&lease.running), check.report);
        drop(lease);
        if let Some(failure) = report.error.take() {
            report.error = Some(running.explain(failure).await);
        }
        return driver.tell(move |driver| driver.conclude_check(id, running, report));
    }
    driver.tell(move |driver| {
        driver.change(id, |shown| drop(shown.check.take_if(|check| check.is_under_way())));
        driver.publish();
    });
}

/// Shows any news at once, and mere progress twice a second.
fn throttled(driver: &Address<Driver>, id: InstanceId) -> impl FnMut(CheckStatus) {
    let mut last = None::<(CheckStatus, Instant)>;
    move |status| {
        let is_old = |(shown, time): &(CheckStatus, Instant)| {
            time.elapsed() < SHOW_INTERVAL
                && CheckStatus { fraction: status.fraction, ..shown.clone() } == status
        };
        if !last.as_ref().is_some_and(is_old) {
            last = Some((status.clone(), Instant::now()));
            driver.tell(move |driver| driver.show_check(id, status));
        }
    }
}
