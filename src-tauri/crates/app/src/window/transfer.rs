//! Importing and exporting presets.

use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_core::{Code, Result, Settings, keys};
use plimsoll_interchange::{Exported, Import};

use super::{App, Event};
use crate::ExportFormat;

impl App {
    /// For what was dropped on the window: a model, a folder of them, or a file for the page to deal with.
    pub fn open_dropped(self: &Arc<Self>, path: PathBuf) {
        let is_no_model =
            || plimsoll_library::inspect(&path).is_err_and(|failure| failure.code == Code::ModelNotGguf);
        if path.is_dir() {
            self.report(self.add_folder(path));
            self.inner.lock().emit(Event::Dropped(None));
        } else if path.extension().is_none_or(|extension| extension != "gguf") && is_no_model() {
            self.inner.lock().emit(Event::Dropped(Some(path)));
        } else {
            self.report(self.open_model(path));
        }
    }

    pub(super) fn import_text(&self, text: String) -> Result<Import> {
        let library = self.inner.lock().library.shown.listing.models.clone();
        crate::import(&text, None, &library)
    }

    pub(super) fn import_file(&self, path: PathBuf) -> Result<Import> {
        let library = self.inner.lock().library.shown.listing.models.clone();
        crate::import_file(&path, &library)
    }

    pub(super) fn save_imported(&self, name: String, settings: Settings, replace: bool) -> Result<String> {
        let name = self.store_preset(&name, &settings, replace)?;
        if let Some(model) = settings.get(&keys::MODEL) {
            self.inner.lock().set_model_preset(&model, Some(name.clone()));
        }
        self.refresh_presets().map(|()| name)
    }

    pub(super) fn export_preset(&self, name: Option<String>, format: ExportFormat) -> Result<Exported> {
        let inner = self.inner.lock();
        let (form, form_name) = (
            inner.preferences.settings.clone(),
            inner.preferences.preset.clone().or(inner.model.as_ref().map(|model| model.name.clone())),
        );
        drop(inner);
        let settings =
            name.as_ref().map_or(Ok(form), |name| self.preset(name).map(|preset| preset.settings))?;
        let name = name.or(form_name).unwrap_or_else(|| "Plimsoll".into());
        Ok(crate::export(&name, &settings, format, || self.preview_plan(settings.clone())))
    }
}
