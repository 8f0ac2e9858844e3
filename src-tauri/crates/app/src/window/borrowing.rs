//! The API and comparisons load what they need through the form, so that the window shows what runs. The user's
//! own form is kept aside meanwhile.

use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_core::{Result, Settings, keys};
use plimsoll_store::Preferences;

use super::form::{Change, Form};
use super::{App, Inner};
use crate::Running;

#[derive(Clone, PartialEq)]
pub(super) enum Choice {
    Preset(String),
    Model(PathBuf),
}

/// The form before a switch.
pub(super) struct Before {
    form: Form,
    own_form: Option<Form>,
}

impl Choice {
    fn is_met_by(&self, settings: &Settings, preset: Option<&String>) -> bool {
        match self {
            Self::Preset(name) => preset == Some(name),
            Self::Model(path) => settings.get(&keys::MODEL).as_ref() == Some(path),
        }
    }
}

impl App {
    /// Puts `choice` in the form, unless it is there. Says whether the form must then be loaded as it stands.
    pub(super) fn switch_to(self: &Arc<Self>, choice: &Choice) -> Result<bool> {
        let mut inner = self.inner.lock();
        let form = inner.form_now();
        let last = inner.on_demand.last_load.as_ref().and_then(|load| load.settings.as_ref());
        if choice.is_met_by(&form.settings, form.preset.as_ref()) {
            // The user's own changes wait for Apply, as ever.
            let is_loaded =
                last.is_some_and(|last| last.get(&keys::MODEL) == form.settings.get(&keys::MODEL));
            return Ok(inner.on_demand.own_form.is_some() || !is_loaded);
        }
        if inner
            .on_demand
            .own_form
            .as_ref()
            .is_some_and(|own| choice.is_met_by(&own.settings, own.preset.as_ref()))
        {
            drop(inner);
            return self.take_form_back().map(|()| true);
        }
        if last.is_some_and(|last| choice.is_met_by(last, None)) {
            return Ok(false);
        }
        // A form with no model is nothing to go back to, so the switch is as if the user had made it.
        let own = inner.on_demand.own_form.clone().unwrap_or(form);
        let own = Some(own).filter(|own| own.settings.get(&keys::MODEL).is_some());
        let change = if own.is_some() { Change::Borrow } else { Change::Switch };
        inner.on_demand.own_form = own;
        drop(inner);
        match choice {
            Choice::Preset(name) => self.take_preset(Some(name), change),
            Choice::Model(path) => self.choose_model(path, change),
        }
        .map(|()| true)
    }

    fn take_form_back(self: &Arc<Self>) -> Result<()> {
        let own = self.inner.lock().on_demand.own_form.take();
        own.map_or(Ok(()), |own| self.fill_form(own))
    }

    /// For a switch whose load failed, and left the earlier model. That must not run on the other's sampling.
    pub(super) fn undo_switch(self: &Arc<Self>, Before { form, own_form }: Before) {
        let inner = self.inner.lock();
        let is_earlier = |running: &Arc<Running>| {
            running.launch.asked.get(&keys::MODEL) == form.settings.get(&keys::MODEL)
        };
        if !inner.slot.running().is_some_and(is_earlier) || !inner.needs_load() || inner.plans.load.is_some()
        {
            return;
        }
        let name = inner.preferences.preset.clone().or(inner.model.as_ref().map(|model| model.name.clone()));
        drop(inner);
        self.report(self.fill_form(form));
        self.update(|inner| {
            inner.on_demand.own_form = own_form;
            // Its fixes would change the form, which is another's again.
            if let (Some(problem), Some(name)) = (&mut inner.problem, name) {
                problem.message =
                    format!("{name} could not be loaded. {} Choose it to see the fixes.", problem.message);
                problem.fixes.clear();
            }
        });
    }

    fn fill_form(self: &Arc<Self>, form: Form) -> Result<()> {
        self.set_form(Change::Borrow, |_| Ok(form))
    }

    pub(super) fn restore_own_form(self: &Arc<Self>) -> Result<()> {
        self.take_form_back()?;
        self.load_if_changed()
    }

    pub(super) fn keep_form(self: &Arc<Self>) -> Result<()> {
        self.set_form(Change::Switch, |inner| Ok(inner.form_now()))
    }
}

impl Inner {
    pub(super) fn before_switch(&self) -> Before {
        Before { form: self.form_now(), own_form: self.on_demand.own_form.clone() }
    }

    pub(super) fn present_choice(&self) -> Option<Choice> {
        let Preferences { settings, preset, .. } = &self.preferences;
        preset.clone().map(Choice::Preset).or(settings.get(&keys::MODEL).map(Choice::Model))
    }

    /// A restart brings back the user's own form.
    pub(super) fn preferences_to_store(&self) -> Preferences {
        let Some(Form { settings, preset, preset_version }) = &self.on_demand.own_form else {
            return self.preferences.clone();
        };
        Preferences {
            settings: settings.clone(),
            preset: preset.clone(),
            preset_version: preset_version.clone(),
            ..self.preferences.clone()
        }
    }
}
