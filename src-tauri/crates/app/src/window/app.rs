//! The subjects of a window, and keeping the page in step with them.

use std::sync::Arc;
use std::time::Duration;

use plimsoll_api::{Api, served_name};
use plimsoll_chat::{ChatEvent, ChatState, Speaker, upkeep};
use plimsoll_core::chat::Reading;
use plimsoll_core::plan::gpus_of;
use plimsoll_core::rules::unavailable;
use plimsoll_core::speculation::slowdown;
use plimsoll_core::{Failure, Result, keys};
use plimsoll_documents::Embedder;
use plimsoll_library::catalogue::Listing;
use plimsoll_runtime::{ModelSpec, Runtime, Stage};
use plimsoll_store::Home;
use plimsoll_tasks::{Actor, block_on};
use plimsoll_telemetry::Hardware;
use tokio::sync::{Notify, watch};

use super::agents::AgentCheck;
use super::api::{Switch, SwitchView};
use super::chat_model::{ChatModel, ModelView};
use super::downloads::Queue;
use super::form::{Editor, FormView};
use super::hub::HubClient;
use super::library::Scanner;
use super::live::{Meters, Moment};
use super::notices::Notices;
use super::page::Page;
use super::plans::{PlanView, Plans};
use super::preferences::PreferenceStore;
use super::tune::Tuner;
use super::view::{ApiView, EngineState, Event, SpeculationView, State};

/// How long a closing window waits for Tune to end its engine.
const CLOSING_TIME: Duration = Duration::from_secs(3);

pub struct App {
    pub(super) runtime: Runtime,
    pub(super) hardware: Hardware,
    pub(super) page: Page,
    pub(super) views: Views,
    pub(super) editor: Actor<Editor>,
    pub(super) chat_model: Actor<ChatModel>,
    pub(super) chats: Actor<ChatState>,
    pub(super) plans: Actor<Plans>,
    pub(super) meters: Actor<Meters>,
    pub(super) scanner: Actor<Scanner>,
    pub(super) downloads: Actor<Queue>,
    pub(super) switch: Actor<Switch>,
    pub(super) api: Arc<Api>,
    pub(super) agent_check: AgentCheck,
    pub(super) tuner: Tuner,
    pub(super) hub: HubClient,
}

/// What each subject shows of itself. Reading it waits for nobody.
#[derive(Clone)]
pub(super) struct Views {
    pub preferences: PreferenceStore,
    pub notices: Notices,
    pub form: watch::Receiver<FormView>,
    pub model: watch::Receiver<ModelView>,
    pub plan: watch::Receiver<PlanView>,
    pub listing: watch::Receiver<Option<Arc<Listing>>>,
    pub switch: watch::Receiver<SwitchView>,
    pub reading_ahead: watch::Sender<Option<Reading>>,
    /// For news that is in none of these.
    pub wake: Arc<Notify>,
}

/// The window as the chats see it.
pub(super) struct ChatWindow {
    pub views: Views,
    pub page: Page,
    pub tuner: Tuner,
}

impl App {
    /// Replaces the listener, as a reloaded page needs, and sends it the present state.
    pub async fn subscribe(&self, listener: impl FnMut(Event) + Send + 'static) -> Result<()> {
        self.refresh().await?;
        let page = self.page.clone();
        // On the chats' own thread, so that none of their changes comes between the snapshot and the listener.
        let subscribe = move |chats: &mut ChatState| {
            page.subscribe(Some(Box::new(listener)), chats.snapshot().into_iter().map(Event::Chat).collect());
            Ok(())
        };
        self.chats.ask(subscribe).await
    }

    /// Stores what is unsaved and ends the engines. It blocks.
    pub fn close(&self) {
        block_on(async {
            self.page.subscribe(None, Vec::new());
            self.switch.tell(Switch::close);
            let _ = self.chats.ask(upkeep::end_replies).await;
            let _ = self
                .chat_model
                .ask(|model| {
                    model.close();
                    Ok(())
                })
                .await;
            let _ = self.editor.ask(|_| Ok(())).await;
            let _ = self.views.preferences.save().await;
            self.tuner.cancel();
            let _ = tokio::time::timeout(CLOSING_TIME, self.tuner.ended()).await;
            self.runtime.close().await;
            let _ = self.chats.ask(upkeep::close).await;
        });
    }

    pub(super) fn home(&self) -> &Home {
        self.runtime.host.home()
    }

    /// Runs for as long as the window is open.
    pub(super) async fn follow(&self) {
        let Views { mut form, mut plan, mut listing, mut switch, notices, wake, .. } = self.views.clone();
        let (mut instances, mut samples, mut notices) =
            (self.runtime.instances(), self.runtime.samples(), notices.follow());
        loop {
            tokio::select! {
                _ = instances.changed() => {}
                _ = samples.changed() => {
                    let _ = self.refresh_readings().await;
                    continue;
                }
                _ = form.changed() => {}
                _ = plan.changed() => {}
                _ = switch.changed() => {}
                _ = notices.changed() => {}
                _ = listing.changed() => self.editor.tell(|editor| drop(editor.edit(|_| Ok(())))),
                () = wake.notified() => {}
            }
            // A subject that has panicked has said so to the command that caused it.
            let _ = self.refresh().await;
        }
    }

    /// Passes what has changed from each subject to those that depend on it, and shows the result.
    pub(super) async fn refresh(&self) -> Result<()> {
        self.runtime.settle().await?;
        self.chat_model
            .ask(|model| {
                model.follow();
                Ok(())
            })
            .await?;
        let (views, is_tuning) = (self.views.clone(), self.tuner.is_on());
        self.plans
            .ask(move |plans| {
                let (form, model) = (views.form.borrow().settings.clone(), views.model.borrow().clone());
                plans.follow(&form, &model, is_tuning);
                Ok(())
            })
            .await?;
        self.refresh_readings().await?;
        let views = self.views.clone();
        self.page.refresh(move || Event::State(Box::new(views.state())));
        self.page.flush().await;
        Ok(())
    }

    /// What changes too often to be news: the sensors, who uses each model, and the API's requests.
    async fn refresh_readings(&self) -> Result<()> {
        let usage = self.runtime.usage().await?;
        let (views, runtime) = (self.views.clone(), self.runtime.clone());
        self.meters
            .ask(move |meters| {
                let moment = Moment {
                    sample: cloned(&runtime.samples()),
                    instances: cloned(&runtime.instances()),
                    usage,
                    form: cloned(&views.form),
                    model: cloned(&views.model),
                    plan: cloned(&views.plan),
                    reading_ahead: *views.reading_ahead.borrow(),
                };
                meters.show(&moment);
                Ok(())
            })
            .await?;
        let (views, api, runtime) = (self.views.clone(), Arc::clone(&self.api), self.runtime.clone());
        self.page.refresh(move || Event::Api(Box::new(views.api(&api, &runtime))));
        Ok(())
    }
}

/// No borrow outlasts this, so none can be held while another is waited for.
pub(super) fn cloned<T: Clone>(view: &watch::Receiver<T>) -> T {
    view.borrow().clone()
}

impl Views {
    fn state(&self) -> State {
        let (form, model, notices, preferences) =
            (cloned(&self.form), cloned(&self.model), self.notices.get(), self.preferences.get());
        let survey = self.plan.borrow().survey.clone();
        let gpus = survey.as_ref().map(|survey| gpus_of(&form.settings, &survey.devices)).unwrap_or_default();
        let running = model.instance.as_ref().and_then(|instance| instance.running.as_ref());
        // A reply that is being written has not shown its gain yet.
        let slowdown = running.and_then(|running| {
            slowdown(running.planned.spec.settings(), running.activity().finished.make_contiguous())
        });
        State {
            engine: engine_state(&model),
            unapplied: model.unapplied(&form.settings),
            unavailable: unavailable(&form.settings, form.model.as_deref(), form.drafter.as_deref(), &gpus),
            model: form.model.as_deref().cloned(),
            settings: form.settings,
            preset: form.preset,
            preset_modified: form.is_preset_modified,
            replaced: form.replaced,
            recent_models: form.recent_models,
            can_load_anyway: notices.problem.is_some() && notices.problem == notices.refusal,
            problem: notices.problem,
            preparing: model.is_preparing,
            survey: survey.clone(),
            speculation: SpeculationView { offers: form.offers, slowdown },
            check: model.instance.as_ref().and_then(|instance| instance.check.clone()),
            reads_ahead: !preferences.read_ahead_off,
            idle_seconds: preferences.idle_seconds,
            zoom_percent: preferences.zoom_percent.unwrap_or(100),
            is_held_back: notices.is_held_back,
            new_pack: notices.new_pack,
            update: notices.update,
            checks_for_updates: preferences.checks_for_updates,
            is_dozing: model.is_dozing,
        }
    }

    fn api(&self, api: &Api, runtime: &Runtime) -> ApiView {
        let (SwitchView { settings, key_kept, url, failure }, listing) =
            (cloned(&self.switch), cloned(&self.listing).unwrap_or_default());
        let model = self.form.borrow().model.as_ref().map(|model| served_name(&listing.models, &model.path));
        ApiView {
            settings,
            key_kept,
            url,
            failure,
            model,
            open_requests: api.open_requests.list(),
            is_blocked: cloned(&runtime.instances()).iter().any(|instance| instance.wrong_output().is_some()),
            log: api.log().borrow().0.iter().cloned().collect(),
        }
    }
}

fn engine_state(view: &ModelView) -> EngineState {
    let Some(instance) = view.instance.as_ref().filter(|instance| !instance.is_searching()) else {
        return EngineState::Off;
    };
    match (&view.failure, &instance.stage, &instance.planned, &instance.running) {
        (Some(failure), ..) => EngineState::Failed { failure: failure.clone() },
        (_, Stage::Loading { fraction }, Some(planned), _) => {
            EngineState::Loading { model: planned.model.clone(), fraction: *fraction }
        }
        (_, _, Some(planned), Some(running)) => EngineState::Ready {
            model: planned.model.clone(),
            loaded: running.loaded.clone(),
            plan: Box::new(planned.plan.clone()),
        },
        _ => EngineState::Off,
    }
}

impl plimsoll_chat::Window for ChatWindow {
    fn speaker(&self) -> Option<Speaker> {
        let (form, model) = (cloned(&self.views.form), cloned(&self.views.model));
        let can_reply = (model.resident().is_some() || model.is_dozing) && !self.tuner.is_on();
        let applied = model.applied.clone().filter(|_| can_reply);
        let spec =
            applied.or_else(|| form.settings.get(&keys::MODEL).map(|_| ModelSpec::chat(&form.settings)))?;
        let header = model
            .instance
            .as_ref()
            .and_then(|instance| Some(&instance.planned.as_ref()?.model))
            .or(form.model.as_deref());
        let name = header.map_or_else(|| "Model".into(), |model| model.name.clone());
        Some(Speaker { spec, sampling: form.settings.for_replying(), name, preset: form.preset, can_reply })
    }

    fn embedder(&self, runtime: &Runtime) -> Option<Embedder> {
        let listing = cloned(&self.views.listing).unwrap_or_default();
        Embedder::choose(runtime, &cloned(&self.views.form).settings, &listing.models)
    }

    fn show(&self, event: ChatEvent) {
        match &event {
            ChatEvent::Chat(chat) => {
                self.views.preferences.change(|all| all.chat = chat.as_ref().map(|chat| chat.id))
            }
            // It may be the one that shows a slowdown, and the cache has filled.
            ChatEvent::ReplyEnded(_) => self.views.wake.notify_one(),
            _ => {}
        }
        self.page.tell(Event::Chat(event));
    }

    fn show_reading_ahead(&self, progress: Option<Reading>) {
        self.views.reading_ahead.send_replace(progress);
    }

    fn report(&self, failure: Failure) {
        self.views.notices.report(Err(failure));
    }
}
