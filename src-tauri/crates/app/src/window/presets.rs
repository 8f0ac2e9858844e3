//! The presets that fill the form and store it.

use std::sync::Arc;

use plimsoll_core::settings::Kind;
use plimsoll_core::{Result, Settings, keys};
use plimsoll_library::{following_moves, is_same_file};
use plimsoll_store::Preset;
use serde::Serialize;
use ts_rs::TS;

use super::form::{Change, Form};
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

    /// As its file is now.
    pub(super) fn preset(&self, name: &str) -> Result<Preset> {
        self.presets.get(name).map(following_moved_files)
    }

    pub(super) fn apply_preset(self: &Arc<Self>, name: Option<String>) -> Result<()> {
        self.take_preset(name.as_deref(), Change::Switch)
    }

    pub(super) fn take_preset(self: &Arc<Self>, name: Option<&str>, change: Change) -> Result<()> {
        let preset = name.map(|name| self.preset(name)).transpose()?;
        self.set_form(change, |inner| {
            let (form, earlier) =
                (&inner.preferences.settings, inner.preset().map(|preset| &preset.settings));
            Ok(match &preset {
                Some(preset) => Form::following(preset, form.under_preset(&preset.settings, earlier)),
                None => form.reset().into(),
            })
        })?;
        self.refresh_presets()?;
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
            let set_aside = inner.replaced.iter_mut().map(|replaced| &mut replaced.form);
            let followers = set_aside.chain(&mut inner.on_demand.own_form).map(|form| &mut form.preset);
            for preset in
                followers.chain([&mut inner.preferences.preset]).flatten().filter(|preset| **preset == name)
            {
                preset.clone_from(&renamed.name);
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
            inner.presets = self.presets.list()?.into_iter().map(following_moved_files).collect();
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

/// Its file keeps the old paths until it is next saved.
fn following_moved_files(preset: Preset) -> Preset {
    Preset { settings: following_moves(&preset.settings), ..preset }
}

impl Inner {
    pub(super) fn preset(&self) -> Option<&Preset> {
        self.presets.iter().find(|preset| Some(&preset.name) == self.preferences.preset.as_ref())
    }

    fn follow_preset(&mut self, preset: Option<Preset>) {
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
        let (form, Some(preset)) = (&self.preferences.settings, self.preset()) else { return false };
        let saved = form.under_preset(&preset.settings, None);
        let is_its_model = form.get(&keys::MODEL).is_some_and(|model| self.suits(preset, &model));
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
