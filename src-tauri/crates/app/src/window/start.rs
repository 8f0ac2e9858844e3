//! Starting up: for a window, or to serve the API without one.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_store::{ApiSettings, Chats, Home, Preferences, Presets};
use plimsoll_telemetry::Sensors;

use super::{App, Inner, StartApi, chats};
use crate::Prober;

/// What `plimsoll serve` was told.
pub struct Serving {
    pub api: ApiSettings,
    pub settings: Settings,
    pub preset: Option<String>,
    pub idle_seconds: Option<u32>,
    pub skips_checks: bool,
}

impl App {
    /// Reopens the last preset and chat, and loads `model`, or else the last model.
    pub fn open(
        home: Home,
        engine_program: PathBuf,
        model: Option<PathBuf>,
        start_api: StartApi,
    ) -> Result<Arc<Self>> {
        let (preferences, mut notices) = Preferences::load(&home);
        notices.extend(home.make_private().err().map(|failure| failure.message));
        let inner = Inner {
            problem: (!notices.is_empty()).then(|| Failure::new(Code::StorageFailed, notices.join(" "))),
            saved_preferences: preferences.clone(),
            preferences,
            ..Inner::default()
        };
        let app = Self::new(home, engine_program, start_api, inner)?;
        app.keep_chats_safe();
        let starting = Arc::clone(&app);
        // A model on a sleeping disk must not hold the window up.
        std::thread::spawn(move || starting.resume(model));
        Ok(app)
    }

    /// A model in `serving` is loaded at once. With none, the window's last is loaded when it is asked for.
    pub fn open_headless(
        home: Home,
        engine_program: PathBuf,
        serving: Serving,
        start_api: StartApi,
    ) -> Result<Arc<Self>> {
        let Serving { api, mut settings, mut preset, idle_seconds, skips_checks } = serving;
        let (stored, _) = Preferences::load(&home);
        let has_model = settings.get(&keys::MODEL).is_some();
        if let Some(model) = settings.get(&keys::MODEL) {
            settings = settings
                .with(&keys::MODEL, &*plimsoll_library::inspect_target(&model)?.path.to_string_lossy());
        } else {
            (settings, preset) = (stored.settings.merged(&settings), preset.or(stored.preset.clone()));
        }
        let preferences =
            Preferences { settings, preset, idle_seconds, chat: None, api: ApiSettings::default(), ..stored };
        let app = Self::new(
            home,
            engine_program,
            start_api,
            Inner { preferences, is_headless: true, skips_checks, ..Inner::default() },
        )?;
        app.refresh_presets()?;
        app.scan_library()?;
        app.change_form(|_| Ok(()))?;
        app.set_api(api)?;
        if has_model { app.load().map(|()| app) } else { Ok(app) }
    }

    fn new(home: Home, engine_program: PathBuf, start_api: StartApi, inner: Inner) -> Result<Arc<Self>> {
        let sensors = Sensors::new();
        let app = Arc::new(Self {
            chats: Chats::open(&home)?,
            presets: Presets::new(&home),
            hardware: sensors.hardware(),
            inner: Mutex::new(inner),
            plan_wanted: Condvar::new(),
            desk_changed: Condvar::new(),
            start_api,
            server: Mutex::default(),
            embedding: Mutex::default(),
            home,
            engine_program: engine_program.clone(),
        });
        app.watch_sensors(sensors);
        app.start_planning(Prober::new(app.home.clone(), engine_program));
        Ok(app)
    }

    fn resume(self: &Arc<Self>, model: Option<PathBuf>) {
        self.report(self.refresh_presets());
        self.report(self.chats.purge_deleted(chats::UNDO_TIME).map(drop));
        self.report(self.remove_orphaned_contexts());
        self.report(self.restore_downloads());
        self.report(self.scan_library());
        self.check_for_update_if_on();
        self.report(self.resume_tool_servers());
        let moving = Arc::clone(self);
        // A locked keyring waits for its user.
        std::thread::spawn(move || moving.report(moving.move_secrets_to_keyring()));
        let load_on_start = self.inner.lock().preferences.load_on_start;
        self.report(self.change_form(|_| Ok(())).and_then(|()| match model {
            Some(path) => self.open_model(path),
            None if load_on_start => self.load(),
            None => Ok(()),
        }));
        // Last, so that no request asks for a load of its own meanwhile.
        let api = self.inner.lock().preferences.api.clone();
        if api.is_on {
            self.report(self.set_api(api));
        }
    }
}
