//! Putting another model or preset in the form. A model's own settings are kept for its return, and any other
//! unsaved setting that the switch replaces can be brought back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plimsoll_core::{Result, Settings, keys};
use plimsoll_library::{in_snapshot_of, is_same_file};
use plimsoll_store::Preset;

use super::form::{Change, Form};
use super::{App, Inner};

/// A form that held unsaved settings when a switch replaced it.
pub(super) struct Replaced {
    pub form: Form,
    /// The keys whose values are nowhere else.
    pub lost: Vec<&'static str>,
    /// What the switch put in its place. Undoing the switch is meant to lose that.
    successor: Settings,
    /// What the new model had been left with, if the switch overruled that.
    overruled: Option<(PathBuf, Settings)>,
}

impl App {
    /// The form as it is once `model` is chosen. With `keeps_preset`, the user is giving the form's preset
    /// another model, so only the settings that belong to a model change.
    pub(super) fn form_for_model(&self, inner: &Inner, model: &Path, keeps_preset: bool) -> Result<Form> {
        let has_it =
            |form: &Form| form.settings.get(&keys::MODEL).is_some_and(|own| inner.is_same_model(&own, model));
        // While the API has the form, the user's own is what their model comes back with.
        let mut form = inner
            .on_demand
            .own_form
            .clone()
            .filter(|own| has_it(own) && !has_it(&inner.form_now()))
            .unwrap_or_else(|| inner.form_now());
        let present = form.settings.get(&keys::MODEL);
        if has_it(&form) {
            form.settings =
                in_snapshot_of(model, &form.settings.for_model(model, &form.settings.of_model())?);
            return Ok(form);
        }
        let preset = inner.preset_name_of(model).and_then(|name| self.preset(name).ok());
        let preset = preset.filter(|preset| inner.suits(preset, model));
        let usual = || preset.as_ref().map(|preset| preset.settings.of_model()).unwrap_or_default();
        let mut own = inner.of_model(&inner.preferences.model_settings, model).cloned().unwrap_or_else(usual);
        if present.is_none() {
            // They were set for the model that was yet to be chosen.
            own = own.merged(&form.settings.of_model());
        }
        let own = inner.with_companions(own, model, preset.is_none());
        let followed = inner.preset();
        let names_a_model = followed.is_some_and(|preset| preset.settings.is_set(&keys::MODEL.spec));
        let stays =
            keeps_preset || names_a_model && followed.is_some_and(|preset| inner.suits(preset, model));
        match (&preset, followed) {
            _ if stays => {}
            (Some(preset), _) => {
                form = Form::following(preset, form.settings.under_preset(&preset.settings, None))
            }
            (None, Some(_)) if names_a_model && !inner.preset_modified() => {
                form = form.settings.reset().into()
            }
            // Saving must not write this model over the preset of another.
            (None, Some(followed))
                if names_a_model
                    || present.is_some() && followed.settings.of_model() != Settings::default() =>
            {
                form = form.settings.into()
            }
            (None, _) => {}
        }
        form.settings = in_snapshot_of(model, &form.settings.for_model(model, &own)?);
        Ok(form)
    }

    pub(super) fn restore_replaced(self: &Arc<Self>) -> Result<()> {
        let Some(Replaced { form, successor, overruled, .. }) = self.update(|inner| inner.replaced.pop())
        else {
            return Ok(());
        };
        self.set_form(Change::Undo(successor), |_| Ok(form))?;
        if let Some((model, own)) = overruled {
            self.inner.lock().keep_model_settings(&model, Some(own));
        }
        self.refresh_presets()?;
        self.load_if_changed()
    }

    pub(super) fn forget_replaced(&self) -> Result<()> {
        self.update(|inner| inner.replaced.clear());
        Ok(())
    }
}

impl Inner {
    /// Keeps what the user would lose when `next` takes the place of their `form`. Values that are in `unwanted`
    /// are no loss.
    pub(super) fn leave_form(&mut self, form: Form, next: &Settings, unwanted: Option<&Settings>) {
        let preset = self.presets.iter().find(|preset| Some(&preset.name) == form.preset.as_ref());
        let mut saved = preset.map(|preset| preset.settings.clone()).unwrap_or_default();
        let (model, next_model) = (form.settings.get(&keys::MODEL), next.get(&keys::MODEL));
        let changes_model = self.is_another_model(&form.settings, next);
        if let Some(model) = &model {
            saved = self.with_companions(in_snapshot_of(model, &saved), model, preset.is_none());
        }
        let others: Vec<_> = [&saved, next].into_iter().chain(unwanted).collect();
        let mut lost = form.settings.found_in_none_of(&others);
        if let Some(model) = model.filter(|_| changes_model) {
            self.put_away(&model, form.settings.of_model());
            lost.retain(|spec| !spec.belongs_to_model);
        }
        let overruled = next_model.filter(|_| changes_model && unwanted.is_none()).and_then(|model| {
            let own = in_snapshot_of(&model, self.of_model(&self.preferences.model_settings, &model)?);
            let overruled: Vec<_> = own.differences(next).filter(|spec| own.is_set(spec)).collect();
            lost.extend(&overruled);
            (!overruled.is_empty()).then_some((model, own))
        });
        if !lost.is_empty() {
            let lost =
                keys::ALL.iter().map(|spec| spec.key).filter(|key| lost.iter().any(|spec| spec.key == *key));
            self.replaced.push(Replaced { form, lost: lost.collect(), successor: next.clone(), overruled });
        }
    }

    /// Nothing is kept for a model that would get the same anyway, so that it follows later edits of its preset.
    fn put_away(&mut self, model: &Path, own: Settings) {
        let name = self.preset_name_of(model);
        let preset =
            self.presets.iter().find(|preset| Some(&*preset.name) == name && self.suits(preset, model));
        let usual =
            preset.map(|preset| in_snapshot_of(model, &preset.settings.of_model())).unwrap_or_default();
        let is_usual = own == usual || own == self.with_companions(usual, model, preset.is_none());
        self.keep_model_settings(model, (!is_usual).then_some(own));
    }

    fn keep_model_settings(&mut self, model: &Path, own: Option<Settings>) {
        self.preferences.model_settings = self.with_entry(&self.preferences.model_settings, model, own);
    }

    /// The preset that a model was last used or saved with.
    pub(super) fn preset_name_of(&self, model: &Path) -> Option<&str> {
        let Self { preferences, presets, .. } = self;
        let remembered = self.of_model(&preferences.model_presets, model);
        if remembered.is_some()
            || preferences.recent_models.iter().any(|recent| self.is_same_model(recent, model))
        {
            return remembered.map(String::as_str);
        }
        // Version 0.1.0 knew an Ollama model by its GGUF file.
        let of_its_file =
            self.row_of(model).and_then(|row| preferences.model_presets.get(row.file.to_str()?));
        // One that was saved from the command line has not been used here yet.
        let is_made_for_it =
            |preset: &&Preset| preset.settings.is_set(&keys::MODEL.spec) && self.suits(preset, model);
        of_its_file.or_else(|| Some(&presets.iter().find(is_made_for_it)?.name)).map(String::as_str)
    }

    /// Whether the preset names this model, or none.
    pub(super) fn suits(&self, preset: &Preset, model: &Path) -> bool {
        preset.settings.get(&keys::MODEL).is_none_or(|named| {
            self.is_same_model(&named, model) || self.row_of(model).is_some_and(|row| row.file == named)
        })
    }

    pub(super) fn is_same_model(&self, one: &Path, other: &Path) -> bool {
        is_same_file(one, other)
            || self
                .row_of(one)
                .is_some_and(|row| row.path == other || row.other_paths.iter().any(|path| path == other))
    }

    pub(super) fn is_another_model(&self, one: &Settings, other: &Settings) -> bool {
        match (one.get(&keys::MODEL), other.get(&keys::MODEL)) {
            (Some(one), Some(other)) => !self.is_same_model(&one, &other),
            (one, other) => one != other,
        }
    }

    /// A model's entry in a map by path. It may have been made while the model had another path.
    fn of_model<'a, T>(&self, by_path: &'a BTreeMap<String, T>, model: &Path) -> Option<&'a T> {
        let by_other_path =
            || Some(by_path.iter().find(|(path, _)| self.is_same_model(model, Path::new(path)))?.1);
        by_path.get(&*model.to_string_lossy()).or_else(by_other_path)
    }

    /// The map with `entry` in place of those under any of the model's paths.
    pub(super) fn with_entry<T: Clone>(
        &self,
        by_path: &BTreeMap<String, T>,
        model: &Path,
        entry: Option<T>,
    ) -> BTreeMap<String, T> {
        let mut changed = by_path.clone();
        changed.retain(|path, _| !self.is_same_model(model, Path::new(path)));
        changed.extend(entry.map(|entry| (model.to_string_lossy().into_owned(), entry)));
        changed
    }
}
