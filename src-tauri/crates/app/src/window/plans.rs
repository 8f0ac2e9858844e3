//! Keeps a plan for the form's settings, on a thread of its own. Loads start from here too, since
//! each begins with a fresh plan, and Tune and the check's search run here, since they load models of
//! their own.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use plimsoll_core::memory::CPU;
use plimsoll_core::plan::{Curve, DevicePlan, Estimator, Plan};
use plimsoll_core::{Failure, Result, Settings, keys};
use plimsoll_telemetry::{Chart, ContextLine, context_chart};

use super::loading::LoadRequest;
use super::previews::Preview;
use super::{App, Event, Inner, Planning, Stage};
use crate::{Occupant, Prober, Proposal, Survey};

/// Long enough to span the pauses in dragging a slider.
const IDLE_TIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Plans {
    pub shown: Planning,
    pub survey: Option<Survey>,
    /// The backends have changed since the prober started.
    pub is_survey_stale: bool,
    pub load: Option<LoadRequest>,
    /// Why the last load was refused, if the user may overrule that.
    pub refusal: Option<Failure>,
    pub chart_size: Option<(u32, u32)>,
    estimator: Option<Estimator>,
    /// Raised by whatever outdates the work in hand.
    pub wanted: u64,
    pub previews: VecDeque<Preview>,
}

/// One round of work, on the state as it was at its start.
struct Job {
    number: u64,
    asked: Settings,
    occupant: Option<Occupant>,
    /// The plan of the loaded model, if the form has no change to it.
    loaded_plan: Option<Plan>,
    load: Option<LoadRequest>,
    chart_size: Option<(u32, u32)>,
}

impl App {
    pub(super) fn replan(&self) -> Result<()> {
        self.want_plan(&mut self.inner.lock());
        Ok(())
    }

    pub(super) fn watch_context_chart(&self, size: Option<(u32, u32)>) -> Result<()> {
        self.inner.lock().plans.chart_size = size;
        size.map_or(Ok(()), |_| self.replan())
    }

    /// Shows the best that is known at once, and has the exact plan made.
    pub(super) fn want_plan(&self, inner: &mut Inner) {
        let estimate = inner
            .plans
            .estimator
            .as_ref()
            .and_then(|estimator| estimator.estimate(&inner.preferences.settings));
        let (plan, stage) = match (inner.loaded_plan(), estimate) {
            (Some(plan), _) => (Some(plan), Stage::Exact),
            (None, Some(estimate)) => (Some(estimate), Stage::Estimated),
            (None, None) => (inner.plans.shown.plan.take(), Stage::Outdated),
        };
        inner.plans.shown = Planning { plan, stage, failure: None, chart: inner.plans.shown.chart.take() };
        inner.publish_plan();
        inner.plans.wanted += 1;
        self.plan_wanted.notify_one();
    }

    pub(super) fn start_planning(self: &Arc<Self>, mut prober: Prober) {
        let app = Arc::downgrade(self);
        thread::spawn(move || {
            let mut done = None;
            while let Some(app) = app.upgrade() {
                let Some(job) = app.next_job(done) else {
                    if !app.make_preview(&mut prober, done) {
                        prober.rest();
                    }
                    continue;
                };
                done = Some(job.number);
                let tune = app.inner.lock().tuner.waiting.take();
                if let Some(tune) = tune {
                    prober.rest();
                    app.run_tune(tune);
                    continue;
                }
                let search = app.inner.lock().checker.search.take();
                if let Some(search) = search {
                    prober.rest();
                    app.run_search(search);
                    continue;
                }
                if let Err(failure) = app.work(&mut prober, &job) {
                    app.if_current(&job, |inner| inner.fail_plan(failure));
                }
            }
        });
    }

    fn next_job(&self, done: Option<u64>) -> Option<Job> {
        let mut inner = self.inner.lock();
        let is_idle = |inner: &mut Inner| done == Some(inner.plans.wanted) && inner.plans.previews.is_empty();
        self.plan_wanted.wait_while_for(&mut inner, is_idle, IDLE_TIME);
        let load = inner.plans.load.clone();
        let asked =
            load.as_ref().and_then(|load| load.settings.as_ref()).unwrap_or(&inner.preferences.settings);
        (done != Some(inner.plans.wanted)).then(|| Job {
            number: inner.plans.wanted,
            asked: asked.clone(),
            occupant: inner.slot.occupant(),
            loaded_plan: inner.loaded_plan().filter(|_| inner.plans.load.is_none()),
            load: load.clone(),
            chart_size: inner.plans.chart_size,
        })
    }

    fn if_current(&self, job: &Job, change: impl FnOnce(&mut Inner)) {
        let mut inner = self.inner.lock();
        if inner.plans.wanted == job.number {
            change(&mut inner);
            inner.publish_plan();
            inner.publish_state();
        }
    }

    fn work(self: &Arc<Self>, prober: &mut Prober, job: &Job) -> Result<()> {
        let occupant = job.occupant.as_ref();
        let embedder = self.inner.lock().desk.embedder.clone();
        let counted = embedder
            .filter(|embedder| job.asked.get(&keys::EMBEDDING_MODEL).as_ref() == Some(&embedder.path));
        prober.embedder = counted.map(|embedder| embedder.engine.process_id());
        let is_stale = std::mem::take(&mut self.inner.lock().plans.is_survey_stale);
        if is_stale {
            prober.rest();
        }
        if is_stale || self.inner.lock().plans.survey.is_none() || job.asked.get(&keys::MODEL).is_none() {
            let survey = prober.survey(&Settings::default(), occupant)?;
            self.update(|inner| inner.plans.survey = Some(survey));
        }
        if job.asked.get(&keys::MODEL).is_none() && job.load.is_none() {
            self.if_current(job, |inner| inner.plans.shown = Planning::default());
            return Ok(());
        }
        let anyway = job.load.as_ref().is_some_and(|load| load.anyway);
        let is_outdated = || self.inner.lock().plans.wanted != job.number;
        let mut proposal = Proposal::open(prober, &job.asked, occupant, &is_outdated)?;
        let plan = job.loaded_plan.clone().map_or_else(|| proposal.plan_for_load(anyway), Ok)?;
        let show = |plan: &Plan, stage| {
            self.if_current(job, |inner| {
                (inner.plans.shown.plan, inner.plans.shown.stage) = (Some(plan.clone()), stage)
            });
        };
        self.inner.lock().plans.survey = Some(proposal.survey.clone());
        show(&plan, if plan.fits || job.loaded_plan.is_some() { Stage::Exact } else { Stage::FindingFixes });
        // The estimator and the chart try settings that the user never chose, so their failures are not shown.
        if let Ok(estimator) = proposal.estimator(&plan) {
            self.inner.lock().plans.estimator = Some(estimator);
        }

        if let Some(load) = job.load.as_ref().filter(|_| plan.fits || anyway) {
            show(&plan, Stage::Exact);
            let launch = proposal.launch(plan, anyway)?;
            self.if_current(job, |inner| {
                inner.plans.load = None;
                self.start_load(inner, launch, load.retry);
            });
            return Ok(());
        }
        let plan = if job.loaded_plan.is_some() { plan } else { proposal.with_fixes(plan)? };
        show(&plan, Stage::Exact);
        if job.load.is_some() {
            self.if_current(job, |inner| {
                plan.refusal().into_iter().for_each(|refusal| inner.refuse_load(refusal));
            });
        }
        if let Some(size) = job.chart_size {
            let chart = proposal.curves(&plan).ok().map(|curves| chart(&plan, &curves, size));
            self.if_current(job, |inner| inner.plans.shown.chart = chart);
        }
        Ok(())
    }
}

impl Inner {
    fn loaded_plan(&self) -> Option<Plan> {
        self.slot.launch().filter(|_| !self.needs_load()).map(|launch| launch.plan.clone())
    }

    fn refuse_load(&mut self, failure: Failure) {
        if self.plans.load.take().is_some() {
            self.plans.refusal = Proposal::can_be_overruled(&failure).then(|| failure.clone());
            self.problem = Some(failure);
        }
    }

    fn fail_plan(&mut self, failure: Failure) {
        self.refuse_load(failure.clone());
        self.plans.shown = Planning { failure: Some(failure), ..Planning::default() };
    }

    /// The bars carry the plan's outline, so they go with it.
    pub(super) fn publish_plan(&self) {
        self.emit(Event::Plan(Box::new(self.plans.shown.clone())));
        self.publish_live();
    }
}

/// Of the GPUs together, or of RAM where the cache is there.
fn chart(plan: &Plan, curves: &[Curve], (width, height): (u32, u32)) -> Chart {
    let is_gpu = |device: &DevicePlan| device.allocation.name != CPU;
    let on_gpus = plan.devices.iter().any(|device| is_gpu(device) && device.allocation.cache_bytes > 0);
    let charted = |devices: &[DevicePlan]| {
        devices.iter().filter(|device| is_gpu(device) == on_gpus).cloned().collect::<Vec<_>>()
    };
    let total = |devices: &[DevicePlan]| charted(devices).iter().map(|device| device.total_bytes).sum();
    let line = |curve: &Curve| ContextLine {
        label: curve.cache_type.into(),
        points: curve.points.iter().map(|(tokens, devices)| (*tokens, total(devices))).collect(),
    };
    let devices = charted(&plan.devices);
    let names: Vec<_> =
        devices.iter().map(|device| if on_gpus { &device.allocation.name } else { "RAM" }).collect();
    context_chart(
        format!("{} against context, by cache type", names.join(" and ")),
        &curves.iter().map(line).collect::<Vec<_>>(),
        devices.iter().map(|device| device.budget_bytes).sum(),
        Some((plan.context_tokens(), total(&plan.devices))),
        width,
        height,
    )
}
