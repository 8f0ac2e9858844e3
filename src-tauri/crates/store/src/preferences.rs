//! What the app reopens with, kept in `preferences.json` and recovered field by field.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use plimsoll_core::settings::find_spec;
use plimsoll_core::{Result, Settings};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use crate::lock::Lock;
use crate::{Home, files};

pub const ZOOM_PERCENTS: [u32; 8] = [80, 90, 100, 110, 125, 150, 175, 200];

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Preferences {
    /// The form, which may differ from the preset.
    pub settings: Settings,
    pub preset: Option<String>,
    /// The [`version`](crate::Preset::version) of that preset which the form took or last saved.
    pub preset_version: Option<String>,
    pub chat: Option<i64>,
    pub recent_models: Vec<PathBuf>,
    /// By a model's path: the preset that it was last used with.
    pub model_presets: BTreeMap<String, String>,
    /// By a model's path: its own settings, where they are in no preset. They come back when it is opened.
    pub model_settings: BTreeMap<String, Settings>,
    pub load_on_start: bool,
    /// `load_on_start` is off because the settings have not been seen to work, and not by the user's choice.
    pub is_held_back: bool,
    pub read_ahead_off: bool,
    pub checks_for_updates: bool,
    /// The model is unloaded after so long without use.
    pub idle_seconds: Option<u32>,
    pub api: ApiSettings,
    /// One of [`ZOOM_PERCENTS`]. None is 100.
    pub zoom_percent: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(default)]
pub struct ApiSettings {
    pub is_on: bool,
    pub host: String,
    /// 0 is any that is free.
    pub port: u16,
    /// Empty is none.
    pub key: String,
    /// The web pages that may call it.
    pub origins: Vec<String>,
    /// Requests get the loaded model, whichever they name.
    pub is_pinned: bool,
}

impl Default for ApiSettings {
    fn default() -> Self {
        Self {
            is_on: false,
            host: "127.0.0.1".into(),
            port: 7410,
            key: String::new(),
            origins: Vec::new(),
            is_pinned: false,
        }
    }
}

impl Preferences {
    pub(crate) const FORMAT: u64 = 1;

    /// Never fails: what cannot be read takes its default, and a notice says so.
    pub fn load(home: &Home) -> (Self, Vec<String>) {
        let path = home.preferences_file();
        match Stored::read(&path) {
            Ok(mut stored) => {
                match stored.set_aside_if_damaged(&path) {
                    Ok(None) => {}
                    Ok(Some(copy)) => {
                        stored.notices.push(format!("The file as it was is at {}.", copy.display()))
                    }
                    Err(failure) => stored.notices.push(failure.message),
                }
                (stored.preferences, stored.notices)
            }
            Err(failure) => (Self::default(), vec![failure.message]),
        }
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        let _held = Lock::new(home, "preferences").exclusive()?;
        let path = home.preferences_file();
        let stored = Stored::read(&path)?;
        stored.set_aside_if_damaged(&path)?;

        let mut settings = stored.unknown_settings;
        settings.extend(self.settings.iter().map(|(spec, value)| (spec.key.to_owned(), json!(value))));
        // A path that is not Unicode cannot be a setting either, so it could never be reopened.
        let recent_models: Vec<_> = self.recent_models.iter().filter_map(|path| path.to_str()).collect();
        let mut file = json!({
            "format": Self::FORMAT,
            "settings": settings,
            "preset": self.preset,
            "preset_version": self.preset_version,
            "chat": self.chat,
            "recent_models": recent_models,
            "model_presets": self.model_presets,
            "model_settings": self.model_settings,
            "load_on_start": self.load_on_start,
            "is_held_back": self.is_held_back,
            "read_ahead_off": self.read_ahead_off,
            "checks_for_updates": self.checks_for_updates,
            "idle_seconds": self.idle_seconds,
            "api": self.api,
            "zoom_percent": self.zoom_percent,
        });
        for (name, value) in stored.unknown_fields {
            file[name] = value;
        }
        files::replace(&path, format!("{file:#}\n").as_bytes())
    }
}

/// The file as it is now.
#[derive(Default)]
struct Stored {
    bytes: Vec<u8>,
    preferences: Preferences,
    unknown_fields: Map<String, Json>,
    unknown_settings: Map<String, Json>,
    notices: Vec<String>,
}

impl Stored {
    fn read(path: &Path) -> Result<Self> {
        let mut stored = Self::default();
        let Some(bytes) = files::read(path)? else { return Ok(stored) };
        match files::parse_json(&bytes) {
            Ok(fields) => stored.unknown_fields = fields,
            Err(error) => {
                stored.notices.push(format!("The preferences were damaged and are reset: {error}."))
            }
        }
        stored.bytes = bytes;

        let format: u64 = stored.take("format");
        if format > Preferences::FORMAT {
            return Err(files::from_newer_version(path, format, Preferences::FORMAT));
        }
        stored.preferences = Preferences {
            settings: stored.take_settings(),
            preset: stored.take("preset"),
            preset_version: stored.take("preset_version"),
            chat: stored.take("chat"),
            recent_models: stored
                .take::<Vec<Json>>("recent_models")
                .into_iter()
                .filter_map(|entry| stored.convert("an entry of recent_models", entry))
                .collect(),
            model_presets: stored.take("model_presets"),
            model_settings: stored
                .take::<Map<String, Json>>("model_settings")
                .into_iter()
                .filter_map(|(model, own)| Some((model, stored.convert("an entry of model_settings", own)?)))
                .collect(),
            load_on_start: stored.take("load_on_start"),
            is_held_back: stored.take("is_held_back"),
            read_ahead_off: stored.take("read_ahead_off"),
            checks_for_updates: stored.take("checks_for_updates"),
            idle_seconds: stored.take("idle_seconds"),
            api: stored.take("api"),
            zoom_percent: stored.take_zoom(),
        };
        Ok(stored)
    }

    fn take<T: DeserializeOwned + Default>(&mut self, field: &str) -> T {
        self.unknown_fields.remove(field).and_then(|value| self.convert(field, value)).unwrap_or_default()
    }

    fn take_zoom(&mut self) -> Option<u32> {
        let percent = self.take::<Option<u32>>("zoom_percent")?;
        if !ZOOM_PERCENTS.contains(&percent) {
            self.notices.push(format!(
                "In the preferences, zoom_percent is not one of {ZOOM_PERCENTS:?}, and is reset."
            ));
            return None;
        }
        Some(percent)
    }

    fn take_settings(&mut self) -> Settings {
        let mut settings = Settings::default();
        for (key, value) in self.take::<Map<String, Json>>("settings") {
            if find_spec(&key).is_none() {
                self.unknown_settings.insert(key, value);
            } else if let Some(value) = self.convert(&key, value)
                && let Err(failure) = settings.set(&key, value)
            {
                self.notices.push(format!("A saved setting is reset: {}", failure.message));
            }
        }
        settings
    }

    fn convert<T: DeserializeOwned>(&mut self, name: &str, value: Json) -> Option<T> {
        let converted = serde_json::from_value(value).ok();
        if converted.is_none() {
            self.notices.push(format!("In the preferences, {name} could not be read and is reset."));
        }
        converted
    }

    fn set_aside_if_damaged(&self, path: &Path) -> Result<Option<PathBuf>> {
        (!self.notices.is_empty()).then(|| files::set_aside(path, &self.bytes)).transpose()
    }
}
