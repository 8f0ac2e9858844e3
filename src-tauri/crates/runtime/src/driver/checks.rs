//! An instance's check: in the background after its load. It makes way for every message of a person, and for each
//! request of a program that cannot meet the faults which the remaining steps look for.

use std::sync::Arc;
use std::time::{Duration, Instant};

use plimsoll_core::check::{CheckReport, StepName, Verdict};
use plimsoll_core::{Failure, Result};
use plimsoll_tasks::{Address, spawn_guarded};
use tokio::sync::watch;

use super::lease::Ticket;
use super::{Driver, search};
use crate::check::{Check, CheckStage, CheckStatus, found_wrong_output};
use crate::instance::{Death, Stage};
use crate::ledger::InstanceId;
use crate::running::Running;
use crate::scheduler::{Access, Event, Priority, Request};
use crate::spec::ModelSpec;

const SHOW_INTERVAL: Duration = Duration::from_millis(500);
/// A laptop is not held at full load for longer than this unasked.
const MOST_SECONDS_ON_A_LAPTOP: f32 = 60.0;

impl Driver {
    /// With `is_full`, on a prompt that fills the context.
    pub fn start_check(&mut self, id: InstanceId, is_full: bool) -> Result<()> {
        if self.records.get(&id).is_none_or(|record| record.shown.running.is_none()) {
            return Err(Failure::invalid("No model is loaded."));
        }
        self.begin_check(id, Check::new(is_full), StepName::Memory);
        self.handle(Event::Checking(id, true));
        Ok(())
    }

    /// For a program that has a lease: whether the check is far enough for its request. If not, the check goes first,
    /// and the program must ask for another lease.
    pub fn admit_during_check(&mut self, id: InstanceId, is_long: bool) -> bool {
        let leases =
            self.requests.values().filter(|it| it.instance == Some(id) && it.request.access == Access::Reply);
        let step = StepName::needed_by(is_long, leases.count() > 1);
        let Some(record) = self.records.get(&id) else { return true };
        if !record.shown.check.as_ref().is_some_and(|it| it.is_under_way() && it.report.is_short_of(step)) {
            return record.shown.wrong_output().is_none();
        }
        record.needed_step.send_modify(|needed| *needed = step.max(*needed));
        self.handle(Event::Checking(id, true));
        false
    }

    /// Also ends a search for settings that pass.
    pub fn skip_check(&mut self, id: InstanceId) {
        let Some(record) = self.records.get_mut(&id) else { return };
        let Some(check) = &mut record.shown.check else { return };
        match check.stage {
            CheckStage::Running | CheckStage::Waiting | CheckStage::Deferred => {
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
            self.begin_check(id, Check::after_sleep(report), StepName::Decode);
            self.handle(Event::Checking(id, true));
        }
    }

    /// `remembered` is the verdict of an earlier load of the same.
    pub(super) fn check_after_load(&mut self, id: InstanceId, remembered: Option<CheckReport>) {
        let Some(report) = remembered else {
            return self.begin_check(id, Check::new(false), StepName::Decode);
        };
        self.change(id, |shown| {
            shown.has_worked = report.error.is_none();
            shown.check =
                Some(CheckStatus { is_remembered: true, ..CheckStatus::new(CheckStage::Done, report) });
        });
    }

    fn begin_check(&mut self, id: InstanceId, check: Check, needed: StepName) {
        let Some(record) = self.records.get_mut(&id).filter(|record| record.shown.running.is_some()) else {
            return;
        };
        record.shown.check = Some(CheckStatus::new(CheckStage::Running, check.report.clone()));
        record.needed_step.send_replace(needed);
        let (spec, needed) = (Arc::clone(&record.shown.spec), record.needed_step.subscribe());
        record.task = Some(spawn_guarded(run(self.address.clone(), id, spec, check, needed)));
        self.has_news = true;
    }

    /// One that was skipped meanwhile stays so.
    fn show_check(&mut self, id: InstanceId, status: CheckStatus) {
        let follows = |shown: &CheckStatus| {
            shown.is_under_way() == status.is_under_way()
                && shown.stage != CheckStage::Skipped
                && shown.stage != CheckStage::Done
        };
        let Some(record) = self.records.get(&id) else { return };
        let Some(shown) = record.shown.check.as_ref().filter(|shown| follows(shown)) else { return };
        let needed = *record.needed_step.borrow();
        let is_far_enough = shown.report.is_short_of(needed) && !status.report.is_short_of(needed);
        self.change(id, |shown| shown.check = Some(status));
        if is_far_enough { self.handle(Event::Checking(id, false)) } else { self.publish() }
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

async fn run(
    driver: Address<Driver>,
    id: InstanceId,
    spec: Arc<ModelSpec>,
    mut check: Check,
    mut needed: watch::Receiver<StepName>,
) {
    let is_laptop =
        plimsoll_tasks::blocking(|| Ok(plimsoll_telemetry::Power::read().has_battery)).await == Ok(true);
    let mut show = throttled(&driver, id);
    let request = Request { key: spec, access: Access::Check, priority: Priority::Program, replaces: None };
    // It is refused once its instance has gone.
    while let Ok(lease) = Ticket::new(&driver, request.clone(), String::new()).lease().await {
        if lease.instance != id {
            break;
        }
        let is_due = |check: &Check| {
            let is_long =
                check.seconds(&lease.running).is_some_and(|seconds| seconds > MOST_SECONDS_ON_A_LAPTOP);
            !(is_laptop && is_long && check.report.is_short_of(StepName::LongPrompt))
                || check.report.is_short_of(*needed.borrow())
        };
        if check.run(&lease.running, lease.revoked(), is_due, &mut show).await.is_err() {
            show(check.status(CheckStage::Waiting, &lease.running));
            continue;
        }
        if check.report.verdict.is_none() {
            show(check.status(CheckStage::Deferred, &lease.running));
            drop(lease);
            if needed.wait_for(|step| check.report.is_short_of(*step)).await.is_err() {
                break;
            }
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
