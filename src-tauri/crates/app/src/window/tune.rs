//! Tune in the window: the race that is on, or else the last one.

use plimsoll_core::tune::{TuneReport, TuneRow};
use plimsoll_core::{Code, Failure, Result, Settings};
use plimsoll_runtime::{InstanceId, Runtime, Tune};
use plimsoll_tasks::CancellationToken;
use plimsoll_telemetry::{Chart, TunePoint, tune_chart};
use tokio::sync::watch;

use super::page::Page;
use super::view::{Event, TuneStage, Tuning};

#[derive(Clone)]
pub struct Tuner {
    race: watch::Sender<(Tuning, CancellationToken)>,
    page: Page,
}

impl Tuner {
    pub fn new(page: Page) -> Self {
        page.show(Event::Tune(Box::default()));
        Self { race: Default::default(), page }
    }

    pub fn is_on(&self) -> bool {
        self.race.borrow().0.stage != TuneStage::Idle
    }

    /// It is on from now until [`run`](Self::run) has ended.
    pub fn begin(&self, model: String) -> Result<()> {
        let is_first = self.race.send_if_modified(|race| {
            let is_free = race.0.stage == TuneStage::Idle;
            if is_free {
                *race = (
                    Tuning { stage: TuneStage::Running, model, ..Tuning::default() },
                    CancellationToken::new(),
                );
            }
            is_free
        });
        if is_first { Ok(()) } else { Err(Failure::invalid("Tune is already running.")) }
    }

    /// `then` is called as it ends, before the page is told.
    pub async fn run(&self, runtime: &Runtime, tune: Tune, replaces: Option<InstanceId>, then: impl Future) {
        let cancel = self.race.borrow().1.clone();
        let show = |progress: plimsoll_runtime::TuneProgress| {
            self.change(|shown| {
                (shown.running, shown.report) = (Some(progress.number), Some(progress.report))
            })
        };
        let outcome = runtime.tune(&tune, replaces, &cancel, show).await;
        then.await;
        self.change(|shown| {
            let failure = outcome.as_ref().err().filter(|failure| failure.code != Code::Cancelled).cloned();
            *shown = Tuning {
                model: std::mem::take(&mut shown.model),
                report: outcome.ok(),
                failure,
                ..Tuning::default()
            };
        });
    }

    /// The results so far are kept.
    pub fn cancel(&self) {
        if self.race.borrow().0.stage == TuneStage::Running {
            self.race.borrow().1.cancel();
            self.change(|shown| {
                if shown.stage == TuneStage::Running {
                    shown.stage = TuneStage::Stopping;
                }
            });
        }
    }

    pub async fn ended(&self) {
        let _ = self.race.subscribe().wait_for(|(shown, _)| shown.stage == TuneStage::Idle).await;
    }

    pub fn change(&self, change: impl FnOnce(&mut Tuning)) {
        self.race.send_modify(|(shown, _)| change(shown));
        let race = self.race.subscribe();
        self.page.refresh(move || Event::Tune(Box::new(race.borrow().0.clone())));
    }

    pub fn settings_of(&self, number: u32) -> Result<Settings> {
        let race = self.race.borrow();
        let row = race.0.report.iter().flat_map(|report| &report.candidates).find(|row| row.number == number);
        row.map(|row| row.settings.clone()).ok_or_else(|| Failure::invalid("Tune has no such result."))
    }

    /// None until a run has ended.
    pub fn chart(&self, width: u32, height: u32) -> Option<Chart> {
        let TuneReport { candidates, best, .. } = self.race.borrow().0.report.clone()?;
        let point = |row: &TuneRow| {
            Some(TunePoint {
                number: row.number,
                memory_bytes: row.memory_bytes?,
                tokens_per_second: row.verdict.and(row.tokens_per_second)?,
                is_best: best.as_ref().is_some_and(|best| best.number == row.number),
            })
        };
        let points: Vec<_> = candidates.iter().filter_map(point).collect();
        (!points.is_empty()).then(|| tune_chart(&points, width, height))
    }
}
