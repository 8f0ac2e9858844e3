//! The settings form, and what it remembers of each model. It reads no file and needs no engine: `editor.rs` owns
//! it and does that.

mod editor;
mod switching;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use plimsoll_core::settings::{Kind, adapters};
use plimsoll_core::{Result, Settings, keys};
use plimsoll_library::catalogue::Listing;
use plimsoll_library::is_same_file;
use plimsoll_runtime::Catalog;
use plimsoll_store::{Preferences, Preset};

pub use self::editor::{Editor, FormView, PresetSaved};
use self::switching::Replaced;

const RECENT_MODELS: usize = 12;

#[derive(Default)]
pub struct Form {
    /// Of these, it looks after the settings, the preset, the recent models and what is kept for each model.
    stored: Preferences,
    presets: Vec<Preset>,
    library: Arc<Listing>,
    /// The contents whose unsaved settings can be brought back. The latest is last.
    replaced: Vec<Replaced>,
}

/// The settings, and the preset that they came from.
#[derive(Clone)]
pub struct Content {
    pub settings: Settings,
    preset: Option<String>,
    preset_version: Option<String>,
}

/// Why the form changes, which decides what is kept of it.
#[derive(PartialEq)]
pub enum Change {
    /// The user sets a value, and sees the one that it replaces.
    Edit,
    /// The user chooses a model, a preset or a result of Tune, which replaces values out of sight.
    Switch,
    /// The user undoes the switch that brought these settings.
    Undo(Settings),
}

impl Content {
    fn following(preset: &Preset, settings: Settings) -> Self {
        Self { settings, preset: Some(preset.name.clone()), preset_version: preset.version.clone() }
    }
}

impl From<Settings> for Content {
    fn from(settings: Settings) -> Self {
        Self { settings, preset: None, preset_version: None }
    }
}

/// The sampling of `form`, and all else from `other`.
pub fn with_load_settings(form: &Settings, other: &Settings) -> Settings {
    adapters::with_only(&form.for_replying().merged(&other.for_loading()), &adapters::files(other))
}

impl Form {
    pub fn settings(&self) -> &Settings {
        &self.stored.settings
    }

    pub fn catalog(&self) -> Catalog<'_> {
        Catalog { rows: &self.library.models, presets: &self.presets, preferences: &self.stored }
    }

    fn content(&self) -> Content {
        let Preferences { settings, preset, preset_version, .. } = &self.stored;
        Content { settings: settings.clone(), preset: preset.clone(), preset_version: preset_version.clone() }
    }

    fn preset(&self) -> Option<&Preset> {
        self.catalog().preset(self.stored.preset.as_deref())
    }

    /// Every change of the settings comes through here.
    pub fn set(&mut self, change: Change, next: Content) {
        let before = self.content();
        let is_plain_edit =
            change == Change::Edit && !self.catalog().is_another_model(&before.settings, &next.settings);
        if !is_plain_edit {
            self.leave(
                before,
                &next.settings,
                if let Change::Undo(unwanted) = &change { Some(unwanted) } else { None },
            );
        }
        let stored = &mut self.stored;
        Content { settings: stored.settings, preset: stored.preset, preset_version: stored.preset_version } =
            next;
    }

    /// A change that names another model is made on top of what that model brings.
    pub fn changed(&self, change: impl Fn(&Settings) -> Settings) -> Result<Content> {
        let (content, settings) = (self.content(), change(self.settings()));
        if !self.catalog().is_another_model(&settings, self.settings()) {
            return Ok(Content { settings, ..content });
        }
        let Some(model) = settings.get(&keys::MODEL) else {
            return Ok(Content { settings: settings.without_model(), ..content });
        };
        let content = self.for_model(&model, false)?;
        Ok(Content { settings: change(&content.settings), ..content })
    }

    /// No preset means the default settings.
    pub fn under(&self, preset: Option<&Preset>) -> Content {
        let earlier = self.preset().map(|preset| &preset.settings);
        match preset {
            Some(preset) => {
                Content::following(preset, self.settings().under_preset(&preset.settings, earlier))
            }
            None => self.settings().reset().into(),
        }
    }

    /// A model keeps the preset that it was last used or saved with.
    fn note_model_preset(&mut self) {
        let Some(model) = self.settings().get(&keys::MODEL) else { return };
        if self.preset().is_none_or(|preset| self.catalog().suits(preset, &model)) {
            self.set_model_preset(&model, self.preset().map(|preset| preset.name.clone()));
        }
    }

    pub fn set_model_preset(&mut self, model: &Path, preset: Option<String>) {
        self.stored.model_presets = self.catalog().with_entry(&self.stored.model_presets, model, preset);
    }

    pub fn remember_model(&mut self, path: &Path) {
        self.forget_model(path);
        self.stored.recent_models.insert(0, path.to_owned());
        self.stored.recent_models.truncate(RECENT_MODELS);
    }

    pub fn forget_model(&mut self, path: &Path) {
        self.stored.recent_models.retain(|other| other != path);
    }

    fn rename_preset(&mut self, name: &str, new_name: &str) {
        let followers = self
            .replaced
            .iter_mut()
            .map(|replaced| &mut replaced.content.preset)
            .chain([&mut self.stored.preset]);
        let all = followers.flatten().chain(self.stored.model_presets.values_mut());
        all.filter(|preset| *preset == name).for_each(|preset| *preset = new_name.to_owned());
    }

    /// The version that the user means to replace: the one that the form took, or else the one listed.
    fn known_version(&self, name: &str) -> Option<&str> {
        let is_it = |other: &str| other.to_lowercase() == name.trim().to_lowercase();
        if self.stored.preset.as_deref().is_some_and(is_it) {
            return self.stored.preset_version.as_deref();
        }
        let listed = self.presets.iter().filter(|preset| is_it(&preset.name));
        listed.min_by_key(|preset| preset.name != name)?.version.as_deref()
    }

    fn is_preset_modified(&self) -> bool {
        let (form, Some(preset)) = (self.settings(), self.preset()) else { return false };
        let saved = form.under_preset(&preset.settings, None);
        let is_its_model = form.get(&keys::MODEL).is_some_and(|model| self.catalog().suits(preset, &model));
        saved.differences(form).any(|spec| match spec.kind {
            _ if spec.key == keys::MODEL.spec.key => !is_its_model,
            Kind::File { .. } => {
                let [saved, chosen] = [&saved, form].map(|settings| settings.effective(spec).to_string());
                !is_same_file(saved.as_ref(), chosen.as_ref())
            }
            _ => true,
        })
    }
}
