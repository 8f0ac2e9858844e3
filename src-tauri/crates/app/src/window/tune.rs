//! Tune in the window. It has the machine to itself: the model is unloaded for it and comes back after,
//! and it runs on the planning thread, so that no dry run can disturb it.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_core::tune::{Aspect, TuneReport, TuneRow, Workload};
use plimsoll_core::{Code, Failure, Result, keys};
use plimsoll_tasks::CancellationToken;

use plimsoll_telemetry::{Chart, TunePoint, tune_chart};

use super::form::{Change, Form, replacing, with_load_settings};
use super::loading::{LoadRequest, Slot};
use super::prompts::turns;
use super::{App, Event, Inner, TuneStage, Tuning};
use crate::{DEFAULT_TUNE_SECONDS, Tune};

const CLOSING_TIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Tuner {
    pub shown: Tuning,
    /// For the planning thread to take.
    pub waiting: Option<TuneJob>,
    cancel: CancellationToken,
    /// The load that brings the unloaded model back.
    reload: Option<LoadRequest>,
}

pub(super) struct TuneJob {
    tune: Tune,
    cancel: CancellationToken,
    unloaded: Slot,
}

impl App {
    pub(super) fn start_tune(&self, workloads: Vec<Workload>, budget_seconds: u32) -> Result<()> {
        self.tune(workloads, Aspect::ALL.into(), budget_seconds)
    }

    pub(super) fn race_backends(&self) -> Result<()> {
        self.tune(vec![Workload::Prose], vec![Aspect::Device], DEFAULT_TUNE_SECONDS)?;
        self.dismiss_race()
    }

    fn tune(&self, workloads: Vec<Workload>, aspects: Vec<Aspect>, budget_seconds: u32) -> Result<()> {
        self.update(|inner| {
            let present = inner.preferences.settings.clone();
            let Some(model) = present.get(&keys::MODEL) else {
                return Err(Failure::invalid("Choose a model to tune."));
            };
            if inner.tuner.shown.stage != TuneStage::Idle {
                return Err(Failure::invalid("Tune is already running."));
            }
            inner.check_is_idle()?;
            let chat = inner.preferences.chat.map(|id| self.chats.get(id)).transpose()?;
            let tune = Tune {
                home: self.home.clone(),
                engine_program: self.engine_program.clone(),
                present,
                workloads,
                chat: chat.map(|chat| turns(&chat.messages)).unwrap_or_default(),
                aspects,
                budget_seconds,
            };
            tune.check()?;

            let loaded = inner.slot.launch().map(|launch| LoadRequest::repeating(launch));
            let (cancel, reload) = (CancellationToken::new(), inner.plans.load.take().or(loaded));
            let model =
                inner.model.as_ref().map_or_else(|| model.display().to_string(), |it| it.name.clone());
            inner.tuner = Tuner {
                shown: Tuning {
                    stage: TuneStage::Running,
                    model,
                    reloads: reload.is_some(),
                    ..Tuning::default()
                },
                waiting: Some(TuneJob {
                    tune,
                    cancel: cancel.clone(),
                    unloaded: self.replace_slot(inner, Slot::Off),
                }),
                cancel,
                reload,
            };
            inner.clear_problem();
            inner.publish_tune();
            self.want_plan(inner);
            Ok(())
        })
    }

    pub(super) fn run_tune(&self, TuneJob { tune, cancel, unloaded }: TuneJob) {
        unloaded.stop();
        let outcome = tune.run(&cancel, &mut |progress| {
            let mut inner = self.inner.lock();
            let shown = &mut inner.tuner.shown;
            (shown.running, shown.report) = (Some(progress.number), Some(progress.report));
            inner.publish_tune();
        });
        self.update(|inner| {
            let failure = outcome.as_ref().err().filter(|failure| failure.code != Code::Cancelled).cloned();
            let model = std::mem::take(&mut inner.tuner.shown.model);
            inner.tuner.shown = Tuning { model, report: outcome.ok(), failure, ..Tuning::default() };
            // A load that was asked for meanwhile comes first.
            inner.plans.load = inner.plans.load.take().or(inner.tuner.reload.take());
            inner.publish_tune();
            self.want_plan(inner);
        });
    }

    pub(super) fn cancel_tune(&self) -> Result<()> {
        self.inner.lock().cancel_tune();
        Ok(())
    }

    /// Waits until its engine has ended, and loads nothing after it.
    pub(super) fn end_tune(&self) {
        let started = Instant::now();
        loop {
            let mut inner = self.inner.lock();
            (inner.tuner.reload, inner.plans.load) = (None, None);
            inner.cancel_tune();
            if inner.tuner.shown.stage == TuneStage::Idle || started.elapsed() > CLOSING_TIME {
                return;
            }
            drop(inner);
            thread::sleep(Duration::from_millis(10));
        }
    }

    pub(super) fn use_tuned(self: &Arc<Self>, number: u32) -> Result<()> {
        self.set_form(Change::Switch, |inner| self.tuned(inner, number))?;
        self.load_if_changed()
    }

    pub(super) fn save_tuned(&self, number: u32, name: String, replace: bool) -> Result<()> {
        let tuned = self.tuned(&self.inner.lock(), number)?;
        self.store_preset(&name, &tuned.settings, replace).map(drop)
    }

    /// A row's load settings, with the sampling that the form has now for the row's model.
    fn tuned(&self, inner: &Inner, number: u32) -> Result<Form> {
        let mut rows = inner.tuner.shown.report.iter().flat_map(|report| &report.candidates);
        let row = rows
            .find(|row| row.number == number)
            .ok_or_else(|| Failure::invalid("Tune has no such result."))?;
        self.changed_form(inner, replacing(|form| with_load_settings(form, &row.settings)))
    }

    pub(super) fn tune_chart(&self, width: u32, height: u32) -> Result<Option<Chart>> {
        let Some(TuneReport { candidates, best, .. }) = self.inner.lock().tuner.shown.report.clone() else {
            return Ok(None);
        };
        let point = |row: &TuneRow| {
            Some(TunePoint {
                number: row.number,
                memory_bytes: row.memory_bytes?,
                tokens_per_second: row.verdict.and(row.tokens_per_second)?,
                is_best: best.as_ref().is_some_and(|best| best.number == row.number),
            })
        };
        let points: Vec<_> = candidates.iter().filter_map(point).collect();
        Ok((!points.is_empty()).then(|| tune_chart(&points, width, height)))
    }
}

impl Inner {
    pub(super) fn cancel_tune(&mut self) {
        if self.tuner.shown.stage == TuneStage::Running {
            self.tuner.cancel.cancel();
            self.tuner.shown.stage = TuneStage::Stopping;
            self.publish_tune();
        }
    }

    pub(super) fn publish_tune(&self) {
        self.emit(Event::Tune(Box::new(self.tuner.shown.clone())));
    }
}
