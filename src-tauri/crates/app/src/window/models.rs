//! Choosing a model: from a file, from the recent list, or by downloading the starter.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_core::{Result, keys};
use plimsoll_library::{Cancel, Progress, STARTER, Stage};

use super::library::unset_companions;
use super::presets::keeping_embedder;
use super::{App, Download, Inner};

const RECENT_MODELS: usize = 12;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

impl App {
    pub fn open_model(self: &Arc<Self>, path: PathBuf) -> Result<()> {
        let opened = plimsoll_library::inspect_target(&path).and_then(|model| {
            self.choose_model(&model.path)?;
            self.load()
        });
        self.report(opened);
        Ok(())
    }

    /// Another model brings its own preset, if it has one, and its own drafter and projector.
    pub(super) fn choose_model(self: &Arc<Self>, path: &Path) -> Result<()> {
        let (name, inner) = (path.to_string_lossy(), self.inner.lock());
        let Some(mut form) = Some(inner.preferences.settings.clone())
            .filter(|form| form.get(&keys::MODEL).as_deref() != Some(path))
        else {
            return Ok(());
        };
        // One that was saved from the command line has not been used here yet.
        let made_for_it =
            inner.presets.iter().find(|preset| preset.settings.get(&keys::MODEL).as_deref() == Some(path));
        let is_new = !inner.preferences.recent_models.iter().any(|recent| recent == path);
        let made_for_it = made_for_it.filter(|_| is_new).map(|preset| &preset.name);
        let remembered = inner.preferences.model_presets.get(&*name).or(made_for_it).cloned();
        let is_another_models =
            inner.preset().is_some_and(|preset| preset.settings.is_set(&keys::MODEL.spec))
                && !inner.preset_modified();
        let old_companions = form.get(&keys::MODEL).map(|old| inner.companions_of(&old));
        let [(_, drafter), (_, projector)] = inner.companions_of(path);
        drop(inner);

        let preset = remembered.and_then(|name| self.presets.get(&name).ok());
        let changes_preset = preset.is_some() || is_another_models;
        if changes_preset {
            form = keeping_embedder(
                preset.as_ref().map(|preset| preset.settings.clone()).unwrap_or_default(),
                &form,
            );
        } else if let Some(companions) = old_companions {
            unset_companions(&mut form, companions);
        }
        if let Some(projector) = projector.filter(|_| !form.is_set(&keys::MMPROJ.spec)) {
            form = form.with(&keys::MMPROJ, &*projector.to_string_lossy());
        }
        let is_open = preset.is_none()
            && !form.is_set(&keys::SPEC_DRAFT_MODEL.spec)
            && !form.is_set(&keys::SPEC_TYPE.spec);
        if let Some(drafter) = drafter.filter(|_| is_open) {
            form = form.with(&keys::SPEC_DRAFT_MODEL, &*drafter.to_string_lossy());
        }
        form.set(keys::MODEL.spec.key, (&*name).into())?;
        self.replace_form(|_| form)?;
        if changes_preset {
            self.update(|inner| inner.follow_preset(preset));
        }
        Ok(())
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
        let name = model.to_string_lossy().into_owned();
        match self.preset().map(|preset| (preset.name.clone(), preset.settings.get(&keys::MODEL))) {
            Some((_, Some(other))) if other != model => None,
            Some((preset, _)) => self.preferences.model_presets.insert(name, preset),
            None => self.preferences.model_presets.remove(&name),
        };
    }

    pub(super) fn remember_model(&mut self, path: &Path) {
        let recent = &mut self.preferences.recent_models;
        recent.retain(|other| other != path);
        recent.insert(0, path.to_owned());
        recent.truncate(RECENT_MODELS);
    }
}
