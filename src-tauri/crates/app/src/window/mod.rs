//! What a window keeps between clicks: the form, the engine, the open chat and the live readings.

mod ahead;
mod api;
mod backends;
mod bars;
mod borrowing;
mod calls;
mod chat_files;
mod chats;
mod checks;
mod commands;
mod comparison;
mod contexts;
mod desk;
mod diagnostics;
mod downloads;
mod drafts;
mod form;
mod hub;
mod idle;
mod library;
mod live;
mod loading;
mod messages;
mod models;
mod on_demand;
mod plain_secrets;
mod plans;
mod presets;
mod previews;
mod prompts;
mod recovery;
mod replies;
mod served_models;
mod speculation;
mod start;
mod starter;
mod switching;
mod tool_servers;
mod transfer;
mod tune;
mod updates;
mod view;
mod wanted;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use parking_lot::{Condvar, Mutex};
use plimsoll_core::model::ModelInfo;
use plimsoll_core::{Code, Failure, Result, keys};
use plimsoll_library::STARTER;
use plimsoll_releases::Update;
use plimsoll_store::{Chats, Home, MOST_CHAT_HITS, Preferences, Preset, Presets, ReplyState, ZOOM_PERCENTS};
use plimsoll_tasks::CancellationToken;
use plimsoll_telemetry::Hardware;

pub use api::{Listening, StartApi};
pub use commands::{Answers, Command};
pub use desk::Ticket;
pub use served_models::ServedModel;
pub use start::Serving;
pub use view::*;

use self::live::Meters;
use self::loading::Slot;
use self::plans::Plans;
use self::replies::Writing;
use self::tune::Tuner;

type Listener = RefCell<Box<dyn FnMut(Event) + Send>>;

pub struct App {
    home: Home,
    engine_program: PathBuf,
    hardware: Hardware,
    chats: Chats,
    presets: Presets,
    /// Events are sent while this is held, so they arrive in the order of the changes.
    inner: Mutex<Inner>,
    /// Wakes the thread that plans, starts loads and tunes.
    plan_wanted: Condvar,
    /// Wakes the requests that wait for their turn.
    desk_changed: Condvar,
    start_api: StartApi,
    /// Taken before `inner`, like `embedding`.
    server: Mutex<Option<Box<dyn Listening>>>,
    embedding: Mutex<()>,
}

#[derive(Default)]
struct Inner {
    listener: Option<Listener>,
    preferences: Preferences,
    saved_preferences: Preferences,
    model: Option<ModelInfo>,
    presets: Vec<Preset>,
    /// The forms whose unsaved settings can be brought back. The latest is last.
    replaced: Vec<switching::Replaced>,
    slot: Slot,
    writing: Option<Writing>,
    ahead: ahead::Ahead,
    /// The chat in which the user has just chosen to leave out the oldest turns.
    shortened_chat: Option<i64>,
    unsaved_replies: BTreeMap<i64, ReplyState>,
    download: Option<(Download, CancellationToken)>,
    downloads: downloads::Downloads,
    /// Stops the last search or listing.
    hub_query: CancellationToken,
    library: library::Shelves,
    problem: Option<Failure>,
    meters: Meters,
    plans: Plans,
    tuner: Tuner,
    checker: checks::Checker,
    recovery: recovery::Recovery,
    speculation: speculation::Notes,
    /// How many chats are listed beyond the first page.
    more_chats: u32,
    comparison: Option<Comparison>,
    toolbox: tool_servers::Toolbox,
    on_demand: on_demand::OnDemand,
    desk: desk::Desk,
    api: api::Switch,
    /// It serves the API alone, and leaves the window's preferences and chats as they are.
    is_headless: bool,
    skips_checks: bool,
    new_pack: Option<&'static str>,
    update: Option<Update>,
}

impl App {
    /// Replaces the listener, as a reloaded page needs, and sends it the present state.
    pub fn subscribe(&self, listener: impl FnMut(Event) + Send + 'static) {
        let mut inner = self.inner.lock();
        inner.listener = Some(RefCell::new(Box::new(listener)));
        inner.emit(Event::Constants(Constants {
            version: env!("CARGO_PKG_VERSION"),
            hardware: self.hardware.clone(),
            fields: keys::ALL
                .iter()
                .map(|spec| Field { spec: **spec, default: spec.default_value() })
                .collect(),
            starter_name: STARTER.name,
            data_folder: self.home.root().to_owned(),
            knows_releases: self.packs().release.address.is_some(),
            zoom_percents: ZOOM_PERCENTS.into(),
            most_chat_hits: MOST_CHAT_HITS,
            max_attachment_bytes: crate::attachments::MAX_FILE_BYTES,
        }));
        inner.emit(Event::Presets(inner.presets.clone()));
        if let Err(failure) = self.publish_chats(&mut inner) {
            inner.problem = Some(failure);
        }
        inner.publish_reply();
        inner.publish_plan();
        inner.publish_tune();
        inner.publish_library();
        inner.publish_downloads();
        inner.publish_tools();
        inner.publish_api();
        inner.publish_state();
    }

    /// Stores what is unsaved and ends the engine.
    pub fn close(&self) {
        drop(self.server.lock().take());
        self.end_tune();
        let mut inner = self.inner.lock();
        inner.listener = None;
        let _ = self.end_reply(&mut inner, Err(Failure::cancelled())).and(self.save_replies(&mut inner));
        // A model that is closed in its load or its check has done nothing wrong.
        inner.preferences.load_on_start |= !inner.needs_load() && !inner.checker.has_failed();
        inner.checker.reset(false);
        inner.ahead.stop();
        let _ = self.save_preferences(&mut inner);
        let slot = std::mem::take(&mut inner.slot);
        let (embedder, is_headless) = (inner.desk.embedder.take(), inner.is_headless);
        drop(inner);
        drop(embedder);
        slot.stop();
        if is_headless {
            return;
        }
        self.stop_tool_servers();
        let _ = self.chats.purge_deleted(std::time::Duration::ZERO);
        let _ = self.remove_orphaned_contexts();
        let _ = self.chats.empty_log();
    }

    /// Changes the state and shows the window the result.
    fn update<T>(&self, change: impl FnOnce(&mut Inner) -> T) -> T {
        let mut inner = self.inner.lock();
        let result = change(&mut inner);
        inner.publish_state();
        result
    }

    /// Shows the failure of work that no command is waiting for.
    fn report(&self, outcome: Result<()>) {
        if let Some(failure) = outcome.err().filter(|failure| failure.code != Code::Cancelled) {
            self.update(|inner| inner.problem = Some(failure));
        }
    }

    fn dismiss_problem(&self) -> Result<()> {
        self.update(|inner| inner.problem = None);
        Ok(())
    }

    fn set_zoom(&self, percent: u32) -> Result<()> {
        if !ZOOM_PERCENTS.contains(&percent) {
            return Err(Failure::invalid(format!("The zoom is one of {ZOOM_PERCENTS:?} percent.")));
        }
        self.update(|inner| {
            inner.preferences.zoom_percent = Some(percent);
            self.save_preferences(inner)
        })
    }

    fn save_preferences(&self, inner: &mut Inner) -> Result<()> {
        let preferences = inner.preferences_to_store();
        if inner.is_headless || preferences == inner.saved_preferences {
            return Ok(());
        }
        // Marked first, so that a full disk is reported once and not every second.
        inner.saved_preferences = preferences;
        inner.saved_preferences.save(&self.home)
    }
}

impl Inner {
    /// For a new attempt. A notice about stored data stays until the user has dismissed it.
    fn clear_problem(&mut self) {
        self.problem.take_if(|problem| problem.code != Code::StorageFailed);
    }

    fn emit(&self, event: Event) {
        if let Some(listener) = &self.listener {
            listener.borrow_mut()(event);
        }
    }

    fn publish_state(&self) {
        let settings = &self.preferences.settings;
        self.emit(Event::State(Box::new(State {
            engine: self.slot.view(),
            model: self.model.clone(),
            settings: settings.clone(),
            unapplied: self.unapplied(),
            unavailable: self.unavailable(),
            preset: self.preferences.preset.clone(),
            preset_modified: self.preset_modified(),
            replaced: self.replaced.last().map(|replaced| replaced.lost.clone()).unwrap_or_default(),
            recent_models: self.preferences.recent_models.clone(),
            download: self.download.as_ref().map(|(download, _)| download.clone()),
            problem: self.problem.clone(),
            can_load_anyway: self.problem.is_some() && self.problem == self.plans.refusal,
            preparing: self.plans.load.is_some(),
            survey: self.plans.survey.clone(),
            speculation: self.speculation_view(),
            check: self.checker.shown.clone(),
            reads_ahead: !self.preferences.read_ahead_off,
            idle_seconds: self.preferences.idle_seconds,
            zoom_percent: self.preferences.zoom_percent.unwrap_or(100),
            new_pack: self.new_pack,
            update: self.update.clone(),
            checks_for_updates: self.preferences.checks_for_updates,
            is_dozing: self.on_demand.is_dozing,
            is_form_borrowed: self.on_demand.own_form.is_some(),
        })));
    }
}
