//! The settings form.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use plimsoll_core::model::ModelInfo;
use plimsoll_core::plan::pin_devices;
use plimsoll_core::settings::Key;
use plimsoll_core::{Result, Settings, Value, keys};
use plimsoll_library::{in_snapshot_of, stands_for};
use plimsoll_store::{Preferences, Preset};

use super::{App, Inner};

/// The settings, and the preset that they came from.
#[derive(Clone)]
pub(super) struct Form {
    pub settings: Settings,
    pub preset: Option<String>,
    pub preset_version: Option<String>,
}

/// Why the form changes, which decides what is kept of it.
#[derive(PartialEq)]
pub(super) enum Change {
    /// The user sets a value, and sees the one that it replaces.
    Edit,
    /// The user chooses a model, a preset or a result of Tune, which replaces values out of sight.
    Switch,
    /// The user undoes the switch that brought these settings.
    Undo(Settings),
    /// The API or a comparison takes the form or gives it back. It keeps the user's form aside itself.
    Borrow,
}

impl Form {
    pub fn following(preset: &Preset, settings: Settings) -> Self {
        Self { settings, preset: Some(preset.name.clone()), preset_version: preset.version.clone() }
    }
}

impl From<Settings> for Form {
    fn from(settings: Settings) -> Self {
        Self { settings, preset: None, preset_version: None }
    }
}

impl App {
    pub(super) fn change_form(self: &Arc<Self>, change: impl Fn(&mut Settings) -> Result<()>) -> Result<()> {
        self.set_form(Change::Edit, |inner| self.changed_form(inner, change))
    }

    /// A change that names another model is made on top of what that model brings.
    pub(super) fn changed_form(
        &self,
        inner: &Inner,
        change: impl Fn(&mut Settings) -> Result<()>,
    ) -> Result<Form> {
        let mut form = inner.form_now();
        change(&mut form.settings)?;
        if inner.is_another_model(&form.settings, &inner.preferences.settings) {
            let Some(model) = form.settings.get(&keys::MODEL) else {
                return Ok(Form { settings: form.settings.without_model(), ..form });
            };
            form = self.form_for_model(inner, &model, false)?;
            change(&mut form.settings)?;
        }
        Ok(form)
    }

    /// Every change of the form comes through here.
    pub(super) fn set_form(
        self: &Arc<Self>,
        change: Change,
        next: impl FnOnce(&Inner) -> Result<Form>,
    ) -> Result<()> {
        let changed_speculation = self.update(|inner| -> Result<_> {
            let (next, before) = (next(inner)?, inner.form_now());
            let changed: Vec<_> = next.settings.differences(&before.settings).collect();
            let is_users = match &change {
                Change::Edit => !changed.is_empty(),
                change => *change != Change::Borrow,
            };
            if is_users {
                let own_form = inner.on_demand.own_form.take();
                let is_plain_edit = change == Change::Edit
                    && own_form.is_none()
                    && !inner.is_another_model(&before.settings, &next.settings);
                let unwanted = if let Change::Undo(settings) = &change { Some(settings) } else { None };
                if !is_plain_edit {
                    inner.leave_form(own_form.unwrap_or(before), &next.settings, unwanted);
                }
            }
            let preferences = &mut inner.preferences;
            Form {
                settings: preferences.settings,
                preset: preferences.preset,
                preset_version: preferences.preset_version,
            } = next;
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

    pub(super) fn replace_form(self: &Arc<Self>, with: impl Fn(&Settings) -> Settings) -> Result<()> {
        self.change_form(replacing(with))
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
        let Some(value) = value else {
            return self.change_form(|form| {
                form.unset(&key);
                Ok(())
            });
        };
        let mut change = Settings::default();
        change.set(&key, value)?;
        match change.get(&keys::MODEL) {
            Some(model) => self.set_model_field(&model),
            None => self.replace_form(|form| form.merged(&pin_devices(&change, &devices))),
        }
    }

    /// This is how a preset is given another model, or the new path of one that was moved.
    fn set_model_field(self: &Arc<Self>, model: &Path) -> Result<()> {
        let present = self.inner.lock().preferences.settings.get(&keys::MODEL);
        let is_the_same = present.is_some_and(|present| stands_for(model, &present));
        self.set_form(Change::Edit, |inner| {
            let form = inner.form_now();
            if is_the_same {
                let settings = form.settings.for_model(model, &form.settings.of_model())?;
                return Ok(Form { settings: in_snapshot_of(model, &settings), ..form });
            }
            let names_a_model =
                inner.preset().is_some_and(|preset| preset.settings.is_set(&keys::MODEL.spec));
            self.form_for_model(inner, model, names_a_model)
        })
    }

    pub(super) fn revert_settings(self: &Arc<Self>) -> Result<()> {
        let Some(loaded) = self.inner.lock().slot.asked().cloned() else { return Ok(()) };
        self.replace_form(|form| with_load_settings(form, &loaded))
    }
}

pub(super) fn replacing(with: impl Fn(&Settings) -> Settings) -> impl Fn(&mut Settings) -> Result<()> {
    move |form| {
        *form = with(form);
        Ok(())
    }
}

/// The sampling of `form`, and all else from `other`.
pub(super) fn with_load_settings(form: &Settings, other: &Settings) -> Settings {
    form.for_replying().merged(&other.for_loading())
}

impl Inner {
    pub(super) fn form_now(&self) -> Form {
        let Preferences { settings, preset, preset_version, .. } = &self.preferences;
        Form { settings: settings.clone(), preset: preset.clone(), preset_version: preset_version.clone() }
    }

    pub(super) fn unapplied(&self) -> Vec<&'static str> {
        let differences =
            self.slot.asked().into_iter().flat_map(|asked| asked.differences(&self.preferences.settings));
        differences.filter(|spec| spec.needs_reload).map(|spec| spec.key).collect()
    }

    pub(super) fn needs_load(&self) -> bool {
        self.slot.asked().is_none() || !self.unapplied().is_empty()
    }
}
