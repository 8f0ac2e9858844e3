//! Keeps a plan for the form's settings.

use std::sync::Arc;

use plimsoll_core::memory::CPU;
use plimsoll_core::plan::{Curve, DevicePlan, Estimator, Plan};
use plimsoll_core::{Result, Settings, keys};
use plimsoll_runtime::{Calibration, Forecast, InstanceId, ModelSpec, Planned, Proposal, Runtime, Survey};
use plimsoll_tasks::{Address, CancellationToken, DropGuard, blocking_while_awaited, spawn_guarded};
use plimsoll_telemetry::{Chart, ContextLine, context_chart};
use tokio::sync::watch;

use super::chat_model::ModelView;
use super::page::Page;
use super::speeds::Speeds;
use super::view::{Event, Planning, Stage};

/// The plan and the survey as the other subjects see them.
#[derive(Clone, Default)]
pub struct PlanView {
    pub shown: Planning,
    /// The instances that its load would unload.
    pub victims: Vec<InstanceId>,
    /// None until the first probe has answered.
    pub survey: Option<Survey>,
}

pub struct Plans {
    runtime: Runtime,
    page: Page,
    view: watch::Sender<PlanView>,
    address: Address<Self>,
    basis: Option<Basis>,
    /// The plan that the form's settings were last loaded with.
    last_own: Option<Arc<Planned>>,
    estimator: Option<Estimator>,
    chart_size: Option<(u32, u32)>,
    job: Option<DropGuard>,
    /// Works out the speeds of the plan that is shown, which may have to wait for an idle moment.
    forecasting: Option<DropGuard>,
    jobs: u64,
}

/// All that the plan depends on and that Plimsoll itself changes.
#[derive(Clone)]
struct Basis {
    settings: Settings,
    /// The plan of the form's own instance, which is the one to show.
    own: Option<Arc<Planned>>,
    /// Of that instance. Each may have corrected its speeds.
    ended_replies: Option<u64>,
    is_loading: bool,
    is_dozing: bool,
    replaces: Option<InstanceId>,
    /// Each with its pin.
    neighbours: Vec<(InstanceId, bool)>,
    is_tuning: bool,
}

/// One round of planning, on another thread.
struct Job {
    number: u64,
    basis: Basis,
    needs_survey: bool,
    chart_size: Option<(u32, u32)>,
    runtime: Runtime,
    plans: Address<Plans>,
}

impl Plans {
    pub fn new(runtime: Runtime, page: Page, view: watch::Sender<PlanView>, address: Address<Self>) -> Self {
        page.show(Event::Plan(Box::default()));
        Self {
            runtime,
            page,
            view,
            address,
            basis: None,
            last_own: None,
            estimator: None,
            chart_size: None,
            job: None,
            forecasting: None,
            jobs: 0,
        }
    }

    /// Plans again if anything that bears on the plan has changed.
    pub fn follow(&mut self, form: &Settings, model: &ModelView, is_tuning: bool) {
        let (spec, instances) = (ModelSpec::chat(form), self.runtime.instances().borrow().clone());
        let is_loading = model.pending.as_ref() == Some(&spec);
        let own = self.runtime.instance_of(&spec).filter(|instance| is_loading || instance.is_resident());
        let neighbours = instances.iter().filter(|instance| instance.running.is_some());
        let basis = Basis {
            settings: spec.settings().clone(),
            ended_replies: own.as_ref().and_then(|instance| Some(instance.running.as_ref()?.ended_replies())),
            own: own.and_then(|instance| instance.planned),
            is_loading,
            is_dozing: model.is_dozing && model.applied.as_ref() == Some(&spec),
            replaces: model.replaced_by(&spec),
            neighbours: neighbours.map(|instance| (instance.id, instance.is_pinned)).collect(),
            is_tuning,
        };
        self.last_own = basis.own.clone().or(self.last_own.take()).filter(|own| own.spec == spec);
        let before = self.basis.replace(basis.clone());
        let is_same_form = before.as_ref().is_some_and(|before| before.settings == basis.settings);
        let is_same = |before: &Basis| {
            let own = |basis: &Basis| basis.own.as_ref().map(Arc::as_ptr);
            let is_of_no_matter = basis.own.is_some() || basis.settings.get(&keys::MODEL).is_none();
            (own(before), before.is_loading) == (own(&basis), basis.is_loading)
                && (is_of_no_matter
                    || (&before.neighbours, before.is_tuning) == (&basis.neighbours, is_tuning))
        };
        // A dry run would disturb a race, or the other model that has taken this one's place.
        if !(is_same_form && (is_tuning || basis.is_dozing || before.as_ref().is_some_and(is_same))) {
            self.plan(self.chart_size.is_some());
        } else if basis.is_dozing && !before.as_ref().is_some_and(is_same) {
            self.show_victims_of_waking();
        } else if let Some(own) =
            basis.own.filter(|_| before.is_some_and(|it| it.ended_replies != basis.ended_replies))
        {
            self.forecast(own, Calibration::WhenIdle);
        }
    }

    /// Which models the next message would unload, by the plan that the chat's model last had.
    fn show_victims_of_waking(&mut self) {
        let Some(planned) = self.last_own.clone() else { return };
        self.jobs += 1;
        self.forecast(Arc::clone(&planned), Calibration::IfIdle);
        let (runtime, plans, number) = (self.runtime.clone(), self.address.clone(), self.jobs);
        self.job = Some(spawn_guarded(async move {
            let Ok(room) = runtime.room(None).await else { return };
            plans.tell(move |plans| {
                if plans.jobs == number {
                    plans.show_planned(&planned, Stage::Exact, &planned.victims_in(&room));
                }
            });
        }));
    }

    /// Probes the devices and plans again, for when other programs have freed memory or a backend has come.
    pub fn replan(&mut self) {
        self.plan(true);
    }

    pub fn watch_context_chart(&mut self, size: Option<(u32, u32)>) {
        self.chart_size = size;
        if size.is_some() {
            self.plan(true);
        }
    }

    /// Shows the best that is known at once, and has the exact plan made. A loaded model has its plan already, so
    /// it gets a job only if one `is_forced`.
    fn plan(&mut self, is_forced: bool) {
        let Some(basis) = self.basis.clone() else { return };
        let estimate = self.estimator.as_ref().and_then(|estimator| estimator.estimate(&basis.settings));
        let before = self.view.borrow().shown.clone();
        self.jobs += 1;
        self.forecasting = None;
        let model = |settings: &Settings| settings.get(&keys::MODEL);
        let is_same_model =
            before.plan.as_ref().is_some_and(|plan| model(&plan.settings) == model(&basis.settings));
        let speeds = if is_same_model {
            before.speeds.clone()
        } else {
            Speeds { is_coming: true, ..Speeds::default() }
        };
        match (&basis.own, estimate) {
            (Some(own), _) => {
                self.show_planned(own, Stage::Exact, if basis.is_loading { &own.victims } else { &[] });
                self.forecast(
                    Arc::clone(own),
                    if basis.is_loading { Calibration::Never } else { Calibration::WhenIdle },
                );
            }
            (None, Some(plan)) => self.show(|view| {
                view.shown = Planning { plan: Some(plan), stage: Stage::Estimated, failure: None, ..before }
            }),
            (None, None) => self.show(|view| {
                view.shown = Planning { stage: Stage::Outdated, failure: None, speeds, ..before }
            }),
        }
        let (runtime, plans, needs_survey) =
            (self.runtime.clone(), self.address.clone(), is_forced || self.view.borrow().survey.is_none());
        let is_wanted = !basis.is_loading && (basis.own.is_none() || is_forced);
        let job = Job { number: self.jobs, basis, needs_survey, chart_size: self.chart_size, runtime, plans };
        self.job = is_wanted.then(|| spawn_guarded(job.run()));
    }

    fn forecast(&mut self, planned: Arc<Planned>, calibration: Calibration) {
        let (host, plans, number, size) =
            (self.runtime.host.clone(), self.address.clone(), self.jobs, self.chart_size);
        let show = move |speeds: Speeds| {
            plans.tell(move |plans| {
                if plans.jobs == number {
                    plans.show(|view| view.shown.speeds = speeds);
                }
            })
        };
        let work = blocking_while_awaited(move |cancel| {
            let Planned { model, plan, survey, .. } = &*planned;
            let mut forecast = Forecast::new(&host, (model, plan), &survey.devices, cancel);
            let is_coming = forecast.is_some();
            let mut speeds =
                |calibration| Speeds::of(forecast.as_mut()?, plan.context_tokens(), size, calibration);
            show(speeds(Calibration::Never).unwrap_or(Speeds { is_coming, ..Speeds::default() }));
            if is_coming && calibration != Calibration::Never {
                show(speeds(calibration).unwrap_or_default());
            }
            Ok(())
        });
        self.forecasting = Some(spawn_guarded(async move { _ = work.await }));
    }

    fn show_planned(&self, planned: &Planned, stage: Stage, victims: &[InstanceId]) {
        let instances = self.runtime.instances().borrow().clone();
        let victims = instances.iter().filter(|instance| planned.plan.fits && victims.contains(&instance.id));
        let name = |instance: &plimsoll_runtime::Instance| {
            instance.planned.as_ref().map_or_else(|| instance.name(), |it| it.model.name.clone())
        };
        self.show(|view| {
            (view.victims, view.shown.unloads) =
                victims.map(|instance| (instance.id, name(instance))).unzip();
            (view.shown.plan, view.shown.stage, view.shown.failure) =
                (Some(planned.plan.clone()), stage, None);
            view.survey = Some(planned.survey.clone());
        });
    }

    fn show(&self, change: impl FnOnce(&mut PlanView)) {
        self.view.send_modify(change);
        self.page.show(Event::Plan(Box::new(self.view.borrow().shown.clone())));
    }
}

impl Job {
    async fn run(self) {
        let Ok(room) = self.runtime.room(self.basis.replaces).await else { return };
        let _ = blocking_while_awaited(move |cancel| {
            if let Err(failure) = self.work(&room, cancel) {
                let shown = Planning { failure: Some(failure), ..Planning::default() };
                self.report(|plans| plans.show(|view| (view.shown, view.victims) = (shown, Vec::new())));
            }
            Ok(())
        })
        .await;
    }

    fn work(&self, room: &plimsoll_runtime::Room, cancel: &CancellationToken) -> Result<()> {
        let (host, Basis { settings, own, .. }) = (&self.runtime.host, &self.basis);
        if self.needs_survey || settings.get(&keys::MODEL).is_none() {
            let survey = Survey::take(host, &Settings::default())?;
            // It holds for whatever the form has come to say, but lacks the RPC servers that a later one has.
            let has_servers = !settings.get(&keys::RPC).is_empty();
            self.plans.tell(move |plans| {
                plans.view.send_modify(|view| {
                    view.survey = view.survey.take().filter(|_| has_servers).or(Some(survey))
                })
            });
        }
        if settings.get(&keys::MODEL).is_none() {
            self.report(|plans| plans.show(|view| (view.shown, view.victims) = Default::default()));
            return Ok(());
        }
        let spec = ModelSpec::chat(settings);
        let mut proposal = Proposal::open(host, spec.purpose, settings, cancel)?;
        let plan = match own {
            Some(own) => {
                let survey = proposal.survey.clone();
                self.report(|plans| plans.view.send_modify(|view| view.survey = Some(survey)));
                own.plan.clone()
            }
            None => {
                let planned = Planned::beside(&mut proposal, &spec, room)?;
                let plan = planned.plan.clone();
                self.report(move |plans| {
                    plans.show_planned(
                        &planned,
                        if planned.plan.fits { Stage::Exact } else { Stage::FindingFixes },
                        &planned.victims,
                    );
                    plans.forecast(Arc::new(planned), Calibration::WhenIdle);
                });
                plan
            }
        };
        // The estimator and the chart try settings that the user never chose, so their failures are not shown.
        if let Ok(estimator) = proposal.estimator(&plan) {
            self.plans.tell(|plans| plans.estimator = Some(estimator));
        }
        // The fixes show at once, and again with their speeds.
        for calibration in
            [Calibration::Never, Calibration::IfIdle].into_iter().filter(|_| own.is_none() && !plan.fits)
        {
            proposal.calibration = calibration;
            let plan = proposal.with_fixes(plan.clone())?;
            self.report(|plans| {
                plans.show(|view| (view.shown.plan, view.shown.stage) = (Some(plan), Stage::Exact))
            });
        }
        if let Some(size) = self.chart_size {
            let chart = proposal.curves(&plan).ok().map(|curves| chart(&plan, &curves, size));
            self.report(|plans| plans.show(|view| view.shown.chart = chart));
        }
        Ok(())
    }

    /// Unless a later job has begun.
    fn report(&self, change: impl FnOnce(&mut Plans) + Send + 'static) {
        let number = self.number;
        self.plans.tell(move |plans| {
            if plans.jobs == number {
                change(plans);
            }
        });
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
        format!("Use of {} by context size, for each cache type", names.join(" and ")),
        &curves.iter().map(line).collect::<Vec<_>>(),
        devices.iter().map(|device| device.budget_bytes).sum(),
        Some((plan.context_tokens(), total(&plan.devices))),
        width,
        height,
    )
}
