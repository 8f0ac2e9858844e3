//! Choosing a model: from a file, from the recent list, or by downloading the starter.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_core::{Result, keys};
use plimsoll_library::{Cancel, Progress, STARTER, Stage};

use plimsoll_library::{following_moves, moved_to};

use super::form::{Change, Form};
use super::{App, Download, Inner};

const RECENT_MODELS: usize = 12;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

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

    pub(super) fn get_starter(self: &Arc<Self>) -> Result<()> {
        let cancel = Cancel::default();
        let mut inner = self.inner.lock();
        if inner.download.is_some() {
            return Ok(());
        }
        inner.download =
            Some((Download { converting: false, done_bytes: 0, total_bytes: 0 }, cancel.clone()));
        inner.clear_problem();
        inner.publish_state();
        let app = Arc::clone(self);
        thread::spawn(move || {
            let mut shown = Instant::now();
            let mut show = |Progress { stage, done_bytes, total_bytes }| {
                if shown.elapsed() >= PROGRESS_INTERVAL {
                    shown = Instant::now();
                    let download =
                        Download { converting: stage == Stage::Converting, done_bytes, total_bytes };
                    app.update(|inner| inner.download = Some((download, cancel.clone())));
                }
            };
            let starter = plimsoll_library::get_starter(&STARTER, &app.home.models_dir(), &cancel, &mut show);
            app.report(starter.and_then(|model| app.offer_model(model.path)));
            app.update(|inner| inner.download = None);
            app.report(app.scan_library());
        });
        Ok(())
    }

    /// A model that the user opened during the download stays loaded.
    fn offer_model(self: &Arc<Self>, path: PathBuf) -> Result<()> {
        let in_use = self.update(|inner| {
            inner.remember_model(&path);
            inner.slot.engine().is_some()
        });
        if in_use { Ok(()) } else { self.open_model(path) }
    }

    pub(super) fn cancel_download(&self) -> Result<()> {
        if let Some((_, cancel)) = &self.inner.lock().download {
            cancel.cancel();
        }
        Ok(())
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
