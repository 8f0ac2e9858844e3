//! The window's one engine: loading it, unloading it, and noticing its death.

use std::sync::Arc;
use std::thread;

use plimsoll_core::model::ModelInfo;
use plimsoll_core::{Failure, Result, Settings};
use plimsoll_supervisor::Engine;

use super::{App, EngineState, Inner};
use crate::{Launch, Running};

#[derive(Default)]
pub(super) enum Slot {
    #[default]
    Off,
    Loading {
        engine: Arc<Engine>,
        model: ModelInfo,
        asked: Settings,
        fraction: f32,
    },
    Ready {
        engine: Arc<Engine>,
        running: Arc<Running>,
    },
    Failed(Failure),
}

impl Slot {
    pub fn engine(&self) -> Option<&Arc<Engine>> {
        match self {
            Self::Loading { engine, .. } | Self::Ready { engine, .. } => Some(engine),
            Self::Off | Self::Failed(_) => None,
        }
    }

    pub fn running(&self) -> Option<&Arc<Running>> {
        match self {
            Self::Ready { running, .. } => Some(running),
            _ => None,
        }
    }

    /// The settings that the engine has, or is loading.
    pub fn asked(&self) -> Option<&Settings> {
        match self {
            Self::Loading { asked, .. } => Some(asked),
            _ => self.running().map(|running| &running.asked),
        }
    }

    pub fn view(&self) -> EngineState {
        match self {
            Self::Off => EngineState::Off,
            Self::Loading { model, fraction, .. } => {
                EngineState::Loading { model: model.clone(), fraction: *fraction }
            }
            Self::Ready { running, .. } => EngineState::Ready {
                model: running.model.clone(),
                loaded: running.loaded.clone(),
                notes: running.notes.clone(),
            },
            Self::Failed(failure) => EngineState::Failed { failure: failure.clone() },
        }
    }

    pub fn stop(self) {
        if let Some(engine) = self.engine() {
            engine.stop();
        }
    }
}

impl App {
    pub(super) fn load(self: &Arc<Self>) -> Result<()> {
        self.report(self.start_load(None));
        Ok(())
    }

    pub(super) fn apply_fix(self: &Arc<Self>, set: Settings, retry: Option<i64>) -> Result<()> {
        self.change_form(|form| {
            form.merge(&set);
            Ok(())
        })?;
        if self.update(|inner| {
            inner.problem = None;
            inner.needs_load()
        }) {
            self.report(self.start_load(retry));
            return Ok(());
        }
        retry.map_or(Ok(()), |message| self.regenerate(message))
    }

    pub(super) fn unload(&self) -> Result<()> {
        self.update(|inner| {
            inner.preferences.load_on_start = false;
            self.replace_slot(inner, Slot::Off)
        })
        .stop();
        Ok(())
    }

    /// Settings that fail their checks leave the loaded model as it is.
    fn start_load(self: &Arc<Self>, retry: Option<i64>) -> Result<()> {
        let asked = self.inner.lock().preferences.settings.clone();
        let launch = Launch::prepare(&asked)?;
        let engine = Arc::new(Engine::start(&self.engine_program)?);
        let loading =
            Slot::Loading { engine: Arc::clone(&engine), model: launch.model.clone(), asked, fraction: 0.0 };
        let previous = self.update(|inner| {
            inner.problem = None;
            inner.preferences.load_on_start = true;
            inner.remember_model(&launch.model.path);
            self.replace_slot(inner, loading)
        });
        let app = Arc::clone(self);
        thread::spawn(move || {
            // The old model's memory must be free before the new one asks for it.
            previous.stop();
            let failure = app.serve(launch, &engine, retry).err().unwrap_or_else(|| engine.wait_for_end());
            app.update_if_current(&engine, |inner| {
                inner.preferences.load_on_start &= inner.slot.running().is_some();
                app.replace_slot(inner, Slot::Failed(failure));
            });
        });
        Ok(())
    }

    fn serve(self: &Arc<Self>, launch: Launch, engine: &Arc<Engine>, retry: Option<i64>) -> Result<()> {
        let running = launch.load(Arc::clone(engine), &mut |progress| {
            self.update_if_current(engine, |inner| {
                if let Slot::Loading { fraction, .. } = &mut inner.slot {
                    *fraction = progress;
                }
            });
        })?;
        let ready = Slot::Ready { engine: Arc::clone(engine), running: Arc::new(running) };
        self.update_if_current(engine, |inner| drop(self.replace_slot(inner, ready)));
        self.report(retry.map_or(Ok(()), |message| self.regenerate(message)));
        Ok(())
    }

    /// An engine that was replaced or unloaded has nothing more to say.
    fn update_if_current(&self, engine: &Arc<Engine>, change: impl FnOnce(&mut Inner)) {
        self.update(|inner| {
            if inner.slot.engine().is_some_and(|current| Arc::ptr_eq(current, engine)) {
                change(inner);
            }
        });
    }

    /// A reply in progress ends with its engine, and keeps its text.
    fn replace_slot(&self, inner: &mut Inner, slot: Slot) -> Slot {
        let cause = if let Slot::Failed(failure) = &slot { failure.clone() } else { Failure::cancelled() };
        if let Err(failure) = self.end_reply(inner, Err(cause)) {
            inner.problem = Some(failure);
        }
        let previous = std::mem::replace(&mut inner.slot, slot);
        inner.meters.forget_engine();
        inner.publish_live();
        previous
    }
}
