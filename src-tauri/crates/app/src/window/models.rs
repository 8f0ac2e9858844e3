//! Choosing a model: from a file or from the recent list.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plimsoll_core::{Result, keys};

use plimsoll_library::{following_moves, moved_to};

use super::form::{Change, Form};
use super::{App, Inner};

const RECENT_MODELS: usize = 12;

impl App {
    pub fn open_model(self: &Arc<Self>, path: PathBuf) -> Result<()> {
        let opened = plimsoll_library::inspect_target(&path).and_then(|model| {
            self.choose_model(&model.path, Change::Switch)?;
            self.load()
        });
        self.report(opened);
        Ok(())
    }

    /// Another model brings its own preset, if it has one, and its own settings.
    pub(super) fn choose_model(self: &Arc<Self>, path: &Path, change: Change) -> Result<()> {
        self.set_form(change, |inner| self.form_for_model(inner, path, false))
    }

    /// Points the form and the recent list at the new place of each file that has moved.
    pub(super) fn follow_moved_files(self: &Arc<Self>) -> Result<()> {
        let recent = self.inner.lock().preferences.recent_models.clone();
        let moves: HashMap<_, _> = recent.iter().filter_map(|path| Some((path, moved_to(path)?))).collect();
        let (settings, is_borrowed) = self.update(|inner| {
            let (recent, mut seen) = (&mut inner.preferences.recent_models, HashSet::new());
            *recent = recent.iter().map(|path| moves.get(path).unwrap_or(path).clone()).collect();
            recent.retain(|path| seen.insert(path.clone()));
            let presets = &mut inner.preferences.model_presets;
            for (old, new) in &moves {
                if let Some(preset) = presets.remove(&*old.to_string_lossy()) {
                    presets.entry(new.to_string_lossy().into_owned()).or_insert(preset);
                }
            }
            (inner.preferences.settings.clone(), inner.on_demand.own_form.is_some())
        });
        if is_borrowed || following_moves(&settings) == settings {
            return Ok(());
        }
        self.set_form(Change::Edit, |inner| {
            Ok(Form { settings: following_moves(&inner.preferences.settings), ..inner.form_now() })
        })
    }

    pub(super) fn forget_model(self: &Arc<Self>, path: PathBuf) -> Result<()> {
        self.update(|inner| inner.preferences.recent_models.retain(|recent| *recent != path));
        self.scan_library()
    }
}

impl Inner {
    /// A model keeps the preset that it was last used or saved with.
    pub(super) fn note_model_preset(&mut self) {
        let Some(model) = self.preferences.settings.get(&keys::MODEL) else { return };
        if self.preset().is_none_or(|preset| self.suits(preset, &model)) {
            self.set_model_preset(&model, self.preset().map(|preset| preset.name.clone()));
        }
    }

    pub(super) fn set_model_preset(&mut self, model: &Path, preset: Option<String>) {
        self.preferences.model_presets = self.with_entry(&self.preferences.model_presets, model, preset);
    }

    pub(super) fn remember_model(&mut self, path: &Path) {
        let recent = &mut self.preferences.recent_models;
        recent.retain(|other| other != path);
        recent.insert(0, path.to_owned());
        recent.truncate(RECENT_MODELS);
    }
}
