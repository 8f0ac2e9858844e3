//! The settings form.

use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_core::model::ModelInfo;
use plimsoll_core::plan::pin_devices;
use plimsoll_core::settings::Key;
use plimsoll_core::{Result, Settings, Value, keys};

use super::{App, Inner};

impl App {
    pub(super) fn change_form(
        self: &Arc<Self>,
        change: impl FnOnce(&mut Settings) -> Result<()>,
    ) -> Result<()> {
        let changed_speculation = self.update(|inner| -> Result<_> {
            let form = &mut inner.preferences.settings;
            let before = form.clone();
            change(form)?;
            let changed: Vec<_> = form.differences(&before).collect();
            if !changed.is_empty() {
                inner.on_demand.own_form = None;
            }
            let has_changed = |key| changed.iter().any(|spec| spec.key == key);
            if has_changed(keys::MODEL.spec.key) {
                (inner.model, inner.speculation.offers) = (None, Vec::new());
            }
            if has_changed(keys::SPEC_DRAFT_MODEL.spec.key) {
                inner.speculation.drafter = None;
            }
            if changed.iter().any(|spec| spec.needs_reload) {
                self.want_plan(inner);
            }
            Ok(has_changed(keys::SPEC_TYPE.spec.key))
        })?;
        let has_new_model = self.read_header(&keys::MODEL, |inner| &mut inner.model);
        self.read_header(&keys::SPEC_DRAFT_MODEL, |inner| &mut inner.speculation.drafter);
        // Someone who turns to speculation may just have put a drafter in the folder.
        if has_new_model || changed_speculation {
            self.look_for_drafters();
        }
        Ok(())
    }

    pub(super) fn replace_form(self: &Arc<Self>, with: impl FnOnce(&Settings) -> Settings) -> Result<()> {
        self.change_form(|form| {
            *form = with(form);
            Ok(())
        })
    }

    /// Fills an empty `header` from the form's file, and says whether it tried. The disk may be slow, so
    /// it reads outside the lock. A bad file is explained when it is loaded.
    fn read_header(
        &self,
        key: &Key<Option<PathBuf>>,
        header: fn(&mut Inner) -> &mut Option<ModelInfo>,
    ) -> bool {
        let mut inner = self.inner.lock();
        let Some(path) = inner.preferences.settings.get(key).filter(|_| header(&mut inner).is_none()) else {
            return false;
        };
        drop(inner);
        let read = plimsoll_library::inspect(&path).ok();
        self.update(|inner| {
            if inner.preferences.settings.get(key) == Some(path) {
                *header(inner) = read;
            }
        });
        true
    }

    pub(super) fn set_setting(self: &Arc<Self>, key: String, value: Option<Value>) -> Result<()> {
        let devices = self.inner.lock().plans.survey.clone().unwrap_or_default().devices;
        self.change_form(|form| match value {
            Some(value) => {
                let mut change = Settings::default();
                change.set(&key, value)?;
                *form = form.merged(&pin_devices(&change, &devices));
                Ok(())
            }
            None => {
                form.unset(&key);
                Ok(())
            }
        })
    }

    pub(super) fn revert_settings(self: &Arc<Self>) -> Result<()> {
        let Some(loaded) = self.inner.lock().slot.asked().cloned() else { return Ok(()) };
        self.replace_form(|form| with_load_settings(form, &loaded))
    }
}

/// The sampling of `form`, and all else from `other`.
pub(super) fn with_load_settings(form: &Settings, other: &Settings) -> Settings {
    let for_loading: Vec<_> = keys::ALL.iter().copied().filter(|spec| spec.needs_reload).collect();
    form.clone().without(&for_loading).merged(&other.for_loading())
}

impl Inner {
    pub(super) fn unapplied(&self) -> Vec<&'static str> {
        let differences =
            self.slot.asked().into_iter().flat_map(|asked| asked.differences(&self.preferences.settings));
        differences.filter(|spec| spec.needs_reload).map(|spec| spec.key).collect()
    }

    pub(super) fn needs_load(&self) -> bool {
        self.slot.asked().is_none() || !self.unapplied().is_empty()
    }
}
