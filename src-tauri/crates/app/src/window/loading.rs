//! The window's one engine: loading it, unloading it, and noticing its death.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_supervisor::Engine;

use super::{App, EngineState, Inner};
use crate::{Launch, Occupant, Running};

/// How long an unload waits for contexts that the engine had no idle time to write.
const SAVING_TIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) enum Slot {
    #[default]
    Off,
    Loading {
        launch: Arc<Launch>,
        fraction: f32,
    },
    Ready(Arc<Running>),
    Failed(Failure),
}

/// A load that waits for its plan.
#[derive(Clone, Default, PartialEq)]
pub(super) struct LoadRequest {
    pub anyway: bool,
    /// The reply to go on with afterwards.
    pub retry: Option<i64>,
    /// In place of the form's.
    pub settings: Option<Settings>,
}

impl LoadRequest {
    /// As it was loaded, which the form may no longer say.
    pub fn repeating(launch: &Launch) -> Self {
        Self { anyway: !launch.plan.fits, settings: Some(launch.asked.clone()), retry: None }
    }
}

impl Slot {
    pub fn launch(&self) -> Option<&Arc<Launch>> {
        match self {
            Self::Loading { launch, .. } => Some(launch),
            _ => self.running().map(|running| &running.launch),
        }
    }

    pub fn running(&self) -> Option<&Arc<Running>> {
        match self {
            Self::Ready(running) => Some(running),
            _ => None,
        }
    }

    pub fn engine(&self) -> Option<&Arc<Engine>> {
        self.launch().map(|launch| &launch.engine)
    }

    /// The settings that the engine has, or is loading.
    pub fn asked(&self) -> Option<&Settings> {
        self.launch().map(|launch| &launch.asked)
    }

    pub fn occupant(&self) -> Option<Occupant> {
        let allocations = self.running().map_or(&[][..], |running| &running.loaded.allocations);
        self.launch().map(|launch| launch.as_occupant(allocations))
    }

    pub fn view(&self) -> EngineState {
        match self {
            Self::Off => EngineState::Off,
            Self::Loading { launch, fraction } => {
                EngineState::Loading { model: launch.model.clone(), fraction: *fraction }
            }
            Self::Ready(running) => EngineState::Ready {
                model: running.launch.model.clone(),
                loaded: running.loaded.clone(),
                plan: Box::new(running.launch.plan.clone()),
            },
            Self::Failed(failure) => EngineState::Failed { failure: failure.clone() },
        }
    }

    pub fn stop(self) {
        match self {
            Self::Loading { launch, .. } => launch.engine.stop(),
            Self::Ready(running) => running.launch.engine.save_and_stop(SAVING_TIME),
            Self::Off | Self::Failed(_) => {}
        }
    }
}

impl App {
    pub(super) fn load(&self) -> Result<()> {
        self.request_load(LoadRequest::default())
    }

    pub(super) fn load_if_changed(&self) -> Result<()> {
        let inner = self.inner.lock();
        let is_wanted = inner.needs_load() && inner.preferences.settings.get(&keys::MODEL).is_some();
        drop(inner);
        if is_wanted { self.load() } else { Ok(()) }
    }

    pub(super) fn load_anyway(&self) -> Result<()> {
        self.request_load(LoadRequest { anyway: true, ..LoadRequest::default() })
    }

    pub(super) fn apply_fix(self: &Arc<Self>, set: Settings, retry: Option<i64>) -> Result<()> {
        self.replace_form(|form| form.merged(&set))?;
        self.dismiss_problem()?;
        if self.inner.lock().needs_load() {
            return self.request_load(LoadRequest { retry, ..LoadRequest::default() });
        }
        retry.map_or(Ok(()), |message| self.retry(message))
    }

    /// Settings that fail their checks or do not fit leave the loaded model as it is.
    fn request_load(&self, request: LoadRequest) -> Result<()> {
        // A load in progress holds a share of memory that no one can tell, and is not wanted any more.
        self.update(|inner| {
            matches!(inner.slot, Slot::Loading { .. }).then(|| self.replace_slot(inner, Slot::Off))
        })
        .into_iter()
        .for_each(Slot::stop);
        self.update(|inner| self.queue_load(inner, request));
        Ok(())
    }

    pub(super) fn queue_load(&self, inner: &mut Inner, request: LoadRequest) {
        // Tune cannot go on beside a loaded model. The load starts once it has stopped.
        inner.cancel_tune();
        inner.checker.end_search();
        inner.clear_problem();
        inner.plans.load = Some(request);
        self.want_plan(inner);
    }

    /// While a load is only being planned, this cancels it and leaves the loaded model.
    pub(super) fn unload(&self) -> Result<()> {
        let unloaded = self.update(|inner| {
            let was_preparing = inner.plans.load.take().is_some();
            inner.preferences.load_on_start &= was_preparing && inner.slot.running().is_some();
            inner.recovery.replaced = None;
            (!was_preparing).then(|| self.replace_slot(inner, Slot::Off))
        });
        unloaded.into_iter().for_each(Slot::stop);
        self.replan()
    }

    pub(super) fn start_load(self: &Arc<Self>, inner: &mut Inner, launch: Launch, retry: Option<i64>) {
        let launch = Arc::new(launch);
        // Until it has worked: a load that takes the app or the machine down must not come back by itself.
        inner.preferences.load_on_start = false;
        inner.remember_model(&launch.model.path);
        inner.note_model_preset();
        inner.note_load(&launch);
        if let Some(working) = inner.slot.running().filter(|_| !inner.checker.has_failed()) {
            inner.recovery.replaced = Some(LoadRequest::repeating(&working.launch));
        }
        let previous = self.replace_slot(inner, Slot::Loading { launch: Arc::clone(&launch), fraction: 0.0 });
        let app = Arc::clone(self);
        thread::spawn(move || {
            // The old model's memory must be free before the new one asks for it.
            previous.stop();
            let saved = app.save_preferences(&mut app.inner.lock());
            app.report(saved);
            let failure = app.serve(&launch, retry).err().unwrap_or_else(|| launch.engine.wait_for_end());
            if failure.code != Code::Cancelled {
                app.recover(&launch, failure);
            }
        });
    }

    fn serve(self: &Arc<Self>, launch: &Arc<Launch>, retry: Option<i64>) -> Result<()> {
        let running = Arc::new(Arc::clone(launch).load(&mut |progress| {
            self.update_if_current(launch, |inner| {
                if let Slot::Loading { fraction, .. } = &mut inner.slot {
                    *fraction = progress;
                }
            });
        })?);
        running.keep_contexts()?;
        let remembered = running.remembered_check();
        self.update_if_current(launch, |inner| {
            self.replace_slot(inner, Slot::Ready(Arc::clone(&running)));
            self.check_after_load(inner, running, remembered);
            if inner.needs_load() || inner.plans.chart_size.is_some() {
                self.want_plan(inner);
            }
        });
        self.report(retry.map_or(Ok(()), |message| self.retry(message)));
        Ok(())
    }

    /// An engine that was replaced or unloaded has nothing more to say.
    pub(super) fn update_if_current(&self, launch: &Arc<Launch>, change: impl FnOnce(&mut Inner)) {
        self.update(|inner| {
            if inner.slot.launch().is_some_and(|current| Arc::ptr_eq(current, launch)) {
                change(inner);
            }
        });
    }

    /// A reply in progress ends with its engine, and keeps its text.
    pub(super) fn replace_slot(&self, inner: &mut Inner, slot: Slot) -> Slot {
        let cause = if let Slot::Failed(failure) = &slot { failure.clone() } else { Failure::cancelled() };
        if inner.is_generating()
            && let Err(failure) = self.end_reply(inner, Err(cause))
        {
            inner.problem = Some(failure);
        }
        inner.checker.reset(matches!(slot, Slot::Failed(_)));
        inner.on_demand.is_dozing = false;
        inner.ahead.stop();
        inner.ahead.is_wary |= matches!(slot, Slot::Failed(_));
        let previous = std::mem::replace(&mut inner.slot, slot);
        if inner.slot.running().is_none() {
            inner.meters.forget_engine();
        }
        inner.publish_live();
        previous
    }
}
