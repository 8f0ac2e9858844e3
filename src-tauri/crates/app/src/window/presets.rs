//! The presets that fill the form and store it.

use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_core::settings::Key;
use plimsoll_core::{Result, Settings, keys};
use plimsoll_store::Preset;
use serde::Serialize;
use ts_rs::TS;

use super::{App, Event, Inner};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum PresetSaved {
    Saved,
    /// Nothing was written.
    ChangedOnDisk,
}

impl App {
    pub(super) fn refresh_presets(&self) -> Result<()> {
        self.change_presets(|_| Ok(()))
    }

    pub(super) fn apply_preset(self: &Arc<Self>, name: Option<String>) -> Result<()> {
        let preset = name.map(|name| self.presets.get(&name)).transpose()?;
        let settings = preset.as_ref().map(|preset| preset.settings.clone());
        self.replace_form(|form| keeping_model(settings.unwrap_or_default(), form))?;
        self.change_presets(|inner| {
            inner.follow_preset(preset);
            Ok(())
        })?;
        self.load_if_changed()
    }

    pub(super) fn save_preset(
        &self,
        name: String,
        replace: bool,
        overwrite_changes: bool,
    ) -> Result<PresetSaved> {
        self.change_presets(|inner| {
            let form = &inner.preferences.settings;
            let saved = match (replace, overwrite_changes) {
                (false, _) => Some(self.presets.create(&name, form)?),
                (true, false) => self.presets.save_over(&name, form, inner.known_version(&name))?,
                (true, true) => Some(self.presets.save(&name, form)?),
            };
            if saved.is_none() {
                return Ok(PresetSaved::ChangedOnDisk);
            }
            inner.follow_preset(saved);
            Ok(PresetSaved::Saved)
        })
    }

    /// Leaves the form as it is. Answers the name as it was stored.
    pub(super) fn store_preset(&self, name: &str, settings: &Settings, replace: bool) -> Result<String> {
        self.change_presets(|_| {
            Ok(if replace { self.presets.save(name, settings) } else { self.presets.create(name, settings) }?
                .name)
        })
    }

    pub(super) fn rename_preset(&self, name: String, new_name: String) -> Result<()> {
        self.change_presets(|inner| {
            let renamed = self.presets.rename(&name, &new_name)?;
            let uses = inner.preferences.model_presets.values_mut().filter(|preset| **preset == name);
            uses.for_each(|preset| preset.clone_from(&renamed.name));
            if inner.preferences.preset == Some(name) {
                inner.preferences.preset = Some(renamed.name);
            }
            Ok(())
        })
    }

    pub(super) fn duplicate_preset(&self, name: String) -> Result<()> {
        self.change_presets(|_| self.presets.duplicate(&name, None).map(drop))
    }

    pub(super) fn delete_preset(&self, name: String) -> Result<()> {
        self.change_presets(|_| self.presets.delete(&name))
    }

    /// The form's preset is dropped if its file is gone.
    fn change_presets<T>(&self, change: impl FnOnce(&mut Inner) -> Result<T>) -> Result<T> {
        self.update(|inner| {
            let answer = change(inner)?;
            inner.presets = self.presets.list()?;
            inner.preferences.preset = inner.preset().map(|preset| preset.name.clone());
            inner.note_model_preset();
            inner.emit(Event::Presets(inner.presets.clone()));
            if let Err(failure) = self.save_preferences(inner) {
                inner.problem = Some(failure);
            }
            Ok(answer)
        })
    }
}

/// A preset that names no model applies to whichever is in the form, with its projector.
fn keeping_model(preset: Settings, form: &Settings) -> Settings {
    let preset = keeping_embedder(preset, form);
    if preset.is_set(&keys::MODEL.spec) {
        return preset;
    }
    keeping(&keys::MMPROJ, keeping(&keys::MODEL, preset, form), form)
}

/// It serves the API beside any chat model.
pub(super) fn keeping_embedder(preset: Settings, form: &Settings) -> Settings {
    keeping(&keys::EMBEDDING_MODEL, preset, form)
}

fn keeping(key: &Key<Option<PathBuf>>, preset: Settings, form: &Settings) -> Settings {
    if preset.is_set(&key.spec) || !form.is_set(&key.spec) {
        preset
    } else {
        preset.with(key, form.effective(&key.spec))
    }
}

impl Inner {
    pub(super) fn preset(&self) -> Option<&Preset> {
        self.presets.iter().find(|preset| Some(&preset.name) == self.preferences.preset.as_ref())
    }

    pub(super) fn follow_preset(&mut self, preset: Option<Preset>) {
        self.preferences.preset_version = preset.as_ref().and_then(|preset| preset.version.clone());
        self.preferences.preset = preset.map(|preset| preset.name);
    }

    /// The version that the user means to replace: the one that the form took, or else the one listed.
    fn known_version(&self, name: &str) -> Option<&str> {
        let is_it = |other: &str| other.to_lowercase() == name.trim().to_lowercase();
        if self.preferences.preset.as_deref().is_some_and(is_it) {
            return self.preferences.preset_version.as_deref();
        }
        let listed = self.presets.iter().filter(|preset| is_it(&preset.name));
        listed.min_by_key(|preset| preset.name != name)?.version.as_deref()
    }

    pub(super) fn preset_modified(&self) -> bool {
        let form = &self.preferences.settings;
        self.preset()
            .is_some_and(|preset| keeping_model(preset.settings.clone(), form).differences(form).count() > 0)
    }
}
