//! The model that the window chats with: loading it, unloading it, and what follows its failure. The runtime holds
//! it like any other, and may unload it for a while; the next message then has it loaded again.

use std::path::{Path, PathBuf};

use plimsoll_core::{Code, Failure, Fix, Result, Settings, keys};
use plimsoll_library::is_same_file;
use plimsoll_runtime::{Client, Death, Instance, InstanceId, ModelSpec, Runtime, Stage, can_be_overruled};
use plimsoll_tasks::{Address, DropGuard, spawn_guarded};
use tokio::sync::watch;

use super::form::FormView;
use super::notices::Notices;
use super::preferences::PreferenceStore;

/// The chat's model as the other subjects see it.
#[derive(Clone, Default)]
pub struct ModelView {
    /// What was last loaded, even if it has been unloaded since.
    pub applied: Option<ModelSpec>,
    /// Of `applied`.
    pub instance: Option<Instance>,
    /// A load that was asked for, until it has worked or failed.
    pub pending: Option<ModelSpec>,
    /// That load has not begun, so `instance` is still the old one.
    pub is_preparing: bool,
    /// It was unloaded for being idle or to make room, and the next message loads it again.
    pub is_dozing: bool,
    /// Of `instance`, with the fix that only the window knows.
    pub failure: Option<Failure>,
    /// The window's earlier models that are still loaded. The latest is first.
    pub earlier: Vec<ModelSpec>,
}

/// What the other subjects must do about the chat's model.
pub enum News {
    LoadBegan(PathBuf),
    /// The reply that waited for the load can go on.
    Retry(i64),
    Failed,
    /// Its view has changed, although no command was given and the runtime has no news.
    Changed,
}

/// How the form's settings are to be loaded.
#[derive(Clone, Copy, PartialEq)]
pub enum Load {
    /// Unless they are loaded already.
    IfNeeded,
    /// Even if they are the chat's already, since their files or the free memory may have changed.
    Afresh,
    /// Even if their plan does not fit.
    Anyway,
}

/// A load to come back to.
#[derive(Clone)]
struct Earlier {
    spec: ModelSpec,
    was_pinned: bool,
}

pub struct ChatModel {
    runtime: Runtime,
    form: watch::Receiver<FormView>,
    preferences: PreferenceStore,
    notices: Notices,
    view: watch::Sender<ModelView>,
    tell: Box<dyn Fn(News) + Send>,
    address: Address<Self>,
    applied: Option<ModelSpec>,
    earlier: Vec<ModelSpec>,
    /// By the user, so no message may load it.
    is_unloaded: bool,
    pending: Option<Pending>,
    loads: u64,
    /// The load that brings it back after Tune.
    after_tune: Option<Earlier>,
    /// The settings of the last engine that passed its check or wrote a reply.
    last_working: Option<Settings>,
    /// What to go back to, until the present load has worked.
    fallback: Option<Earlier>,
    /// The user's own load has begun, and has not worked yet. A load for the API changes no preference.
    is_unproven: bool,
    seen: Seen,
}

struct Pending {
    spec: ModelSpec,
    /// The instance that has these very settings, and is to be loaded afresh.
    reloads: Option<InstanceId>,
    retry: Option<i64>,
    has_begun: bool,
    fallback: Option<Earlier>,
    would_load_on_start: bool,
    is_to_be_pinned: bool,
    _task: DropGuard,
}

/// What has been acted on already.
#[derive(Default)]
struct Seen {
    working: Option<InstanceId>,
    death: Option<InstanceId>,
    check_error: Option<Failure>,
}

impl ModelView {
    pub fn resident(&self) -> Option<&Instance> {
        self.instance.as_ref().filter(|instance| instance.is_resident())
    }

    /// The keys whose change in `form` waits for Apply.
    pub fn unapplied(&self, form: &Settings) -> Vec<&'static str> {
        let applied = self.applied.iter().filter(|_| self.resident().is_some() || self.is_dozing);
        let form = form.for_loading();
        applied.flat_map(|applied| applied.settings().differences(&form)).map(|spec| spec.key).collect()
    }

    pub fn needs_load(&self, form: &Settings) -> bool {
        self.resident().is_none() || !self.unapplied(form).is_empty()
    }

    /// The instance whose place a load of `spec` takes. That of another model stays loaded if there is room.
    pub fn replaced_by(&self, spec: &ModelSpec) -> Option<InstanceId> {
        let is_same_model = |instance: &&Instance| {
            instance.spec.model().zip(spec.model()).is_some_and(|(one, other)| is_same_file(&one, &other))
        };
        self.resident().filter(is_same_model).map(|instance| instance.id)
    }
}

impl ChatModel {
    pub fn new(
        runtime: Runtime,
        form: watch::Receiver<FormView>,
        preferences: PreferenceStore,
        notices: Notices,
        view: watch::Sender<ModelView>,
        tell: impl Fn(News) + Send + 'static,
        address: Address<Self>,
    ) -> Self {
        Self {
            runtime,
            form,
            preferences,
            notices,
            view,
            tell: Box::new(tell),
            address,
            applied: None,
            earlier: Vec::new(),
            is_unloaded: false,
            pending: None,
            loads: 0,
            after_tune: None,
            last_working: None,
            fallback: None,
            is_unproven: false,
            seen: Seen::default(),
        }
    }

    /// Loads the form's settings, and then goes on with the reply `retry`. Settings that fail their checks or do
    /// not fit leave the loaded model as it is.
    pub fn load(&mut self, how: Load, retry: Option<i64>) {
        let mut spec = ModelSpec::chat(&self.form.borrow().settings);
        spec.anyway = how == Load::Anyway;
        self.notices.clear_problem();
        let was_pinned =
            self.after_tune.take().is_some_and(|it| it.was_pinned && it.spec.model() == spec.model());
        self.request(spec, how, retry, was_pinned);
    }

    /// While a load is only being planned, this cancels it and leaves the loaded model.
    pub fn unload(&mut self) {
        self.follow();
        if let Some(pending) = self.pending.take().filter(|pending| !pending.has_begun) {
            self.set_load_on_start(
                pending.would_load_on_start && self.instance().is_some_and(|it| it.running.is_some()),
            );
        } else {
            self.instance().into_iter().for_each(|instance| self.runtime.unload(instance.id));
            (self.is_unloaded, self.is_unproven, self.fallback) = (true, false, None);
            self.set_load_on_start(false);
        }
        self.follow();
    }

    /// Its file has been deleted.
    pub fn forget(&mut self, model: &Path) {
        self.applied.take_if(|spec| spec.model().as_deref() == Some(model));
        self.fallback.take_if(|back| back.spec.model().as_deref() == Some(model));
        self.follow();
    }

    /// Answers the instance that Tune must unload even if it is pinned, and whether anything is loaded afterwards.
    pub fn pause_for_tune(&mut self) -> (Option<InstanceId>, bool) {
        self.follow();
        let view = self.view.borrow().clone();
        let loaded = view.applied.clone().filter(|_| view.resident().is_some() || view.is_dozing);
        let was_pinned = view.resident().is_some_and(|instance| instance.is_pinned);
        self.after_tune = self
            .pending
            .take()
            .map(|pending| pending.spec)
            .or(loaded)
            .map(|spec| Earlier { spec, was_pinned });
        self.is_unloaded = true;
        self.follow();
        (view.replaced_by(&ModelSpec::chat(&self.form.borrow().settings)), self.after_tune.is_some())
    }

    /// A load that was asked for meanwhile comes first.
    pub fn resume_after_tune(&mut self) {
        if let Some(Earlier { spec, was_pinned }) = self.after_tune.take() {
            self.request(spec, Load::IfNeeded, None, was_pinned);
        }
    }

    /// A model that is closed in its load or its check has done nothing wrong.
    pub fn close(&mut self) {
        let view = self.view.borrow().clone();
        let has_failed = view.instance.as_ref().is_some_and(|instance| instance.check_error().is_some());
        let is_users_own = self.loads > 0 && !self.is_unloaded;
        if is_users_own && !view.needs_load(&self.form.borrow().settings) && !has_failed {
            self.set_load_on_start(true);
        } else if let Some(pending) = self.pending.as_ref().filter(|pending| !pending.has_begun) {
            self.set_load_on_start(pending.would_load_on_start);
        }
        (self.pending, self.after_tune) = (None, None);
    }

    /// Catches up with the runtime.
    pub fn follow(&mut self) {
        if self.pending_instance().is_some_and(|instance| instance.is_resident()) {
            self.begin();
        }
        if self.applied.is_none() {
            // The API has loaded just what the form holds.
            let form = ModelSpec::chat(&self.form.borrow().settings);
            self.applied = self.runtime.instance_of(&form).is_some_and(|it| it.is_resident()).then_some(form);
        }
        if self.instance().is_none() && self.applied.is_some() {
            // A resize that was cancelled too late has given the same instance other settings.
            let (own, all) =
                (self.view.borrow().resident().map(|it| it.id), self.runtime.instances().borrow().clone());
            let resized = all.iter().find(|it| Some(it.id) == own && it.is_resident());
            self.applied = resized.map(|it| ModelSpec::clone(&it.spec)).or(self.applied.take());
        }
        let instance = self.instance();
        let mut failure = None;
        match &instance {
            Some(instance @ Instance { stage: Stage::Failed(death), .. }) => {
                failure = self.follow_death(instance, death)
            }
            Some(instance) if instance.running.is_some() => self.follow_running(instance),
            _ => {}
        }
        // One that it has gone back from is no longer the chat's.
        let instance =
            instance.filter(|instance| failure.is_some() || !matches!(instance.stage, Stage::Failed(_)));
        self.earlier
            .retain(|spec| self.runtime.instance_of(spec).is_some_and(|instance| instance.is_resident()));
        let is_away = instance
            .as_ref()
            .is_none_or(|instance| matches!(instance.stage, Stage::Planning | Stage::Waiting));
        self.view.send_replace(ModelView {
            applied: self.applied.clone(),
            pending: self.pending.as_ref().map(|pending| pending.spec.clone()),
            is_preparing: self.pending.as_ref().is_some_and(|pending| !pending.has_begun),
            is_dozing: self.applied.is_some() && is_away && !self.is_unloaded && self.pending.is_none(),
            earlier: self.earlier.clone(),
            instance,
            failure,
        });
    }

    fn instance(&self) -> Option<Instance> {
        self.runtime.instance_of(self.applied.as_ref()?)
    }

    /// In a reload, the old instance has the same spec. After a resize, it has the new one.
    fn pending_instance(&self) -> Option<Instance> {
        let pending = self.pending.as_ref()?;
        self.runtime.instance_of(&pending.spec).filter(|instance| Some(instance.id) != pending.reloads)
    }

    fn request(&mut self, spec: ModelSpec, how: Load, retry: Option<i64>, is_to_be_pinned: bool) {
        if let Some(pending) = self
            .pending
            .as_mut()
            .filter(|it| it.spec.settings() == spec.settings() && it.spec.anyway == spec.anyway)
        {
            pending.retry = retry;
            return;
        }
        let (view, before) = (self.view.borrow().clone(), self.pending.take());
        if let Some(searching) = view.instance.as_ref().filter(|instance| instance.is_searching()) {
            self.runtime.skip_check(searching.id);
        }
        let works = view
            .instance
            .as_ref()
            .is_some_and(|instance| instance.running.is_some() && instance.check_error().is_none());
        let would_load_on_start = self.preferences.read(|it| it.load_on_start)
            || before.is_some_and(|it| !it.has_begun && it.would_load_on_start);
        // Until it has worked: a load that takes the app or the machine down must not come back by itself.
        self.hold_back();
        self.loads += 1;
        let (runtime, notices, address, number) =
            (self.runtime.clone(), self.notices.clone(), self.address.clone(), self.loads);
        let is_loaded = view.resident().is_some_and(|instance| *instance.spec == spec);
        let was_pinned = view.resident().is_some_and(|instance| instance.is_pinned);
        // Going over to settings that are loaded beside the chat's unloads nothing.
        let is_resident = self.runtime.instance_of(&spec).is_some_and(|instance| instance.is_resident());
        let needs_load = if is_loaded { how != Load::IfNeeded } else { !is_resident };
        let replaces = view.replaced_by(&spec).filter(|_| needs_load);
        let (saved, wanted) = (self.preferences.save(), spec.clone());
        let task = spawn_guarded(async move {
            notices.report(saved.await);
            let lease = runtime.load(&wanted, &Client::person("This window"), replaces).await;
            // The lease goes along, so that the instance is still there to be found.
            address.tell(move |model| {
                model.finish(number, lease.as_ref().map(|lease| lease.instance).map_err(Failure::clone))
            });
        });
        let present = self.applied.clone().map(|spec| Earlier { spec, was_pinned });
        let fallback = if works { present } else { self.fallback.clone() };
        self.pending = Some(Pending {
            spec,
            reloads: replaces.filter(|_| is_loaded),
            retry,
            has_begun: false,
            fallback,
            would_load_on_start,
            is_to_be_pinned: is_to_be_pinned || is_loaded && was_pinned,
            _task: task,
        });
        self.follow();
    }

    /// The pending load has become the chat's model.
    fn begin(&mut self) {
        let Some(planned) = self.pending_instance().and_then(|instance| instance.planned) else { return };
        let Some(pending) = self.pending.as_mut().filter(|pending| !pending.has_begun) else { return };
        // As it was loaded, for when it is loaded again.
        let mut spec = pending.spec.clone();
        spec.anyway = planned.spec.anyway && (!planned.plan.fits || planned.plan.devices.is_empty());
        (pending.has_begun, self.fallback) = (true, pending.fallback.take());
        self.earlier.splice(0..0, self.applied.take());
        self.earlier.retain(|earlier| *earlier != spec);
        (self.applied, self.is_unloaded, self.seen.working, self.seen.check_error) =
            (Some(spec), false, None, None);
        self.is_unproven = true;
        (self.tell)(News::LoadBegan(planned.model.path.clone()));
    }

    fn finish(&mut self, number: u64, outcome: Result<InstanceId>) {
        if number != self.loads {
            return;
        }
        if outcome.is_ok() || self.pending_instance().is_some_and(|it| matches!(it.stage, Stage::Failed(_))) {
            self.begin();
        }
        let Some(pending) = self.pending.take() else { return };
        match &outcome {
            Ok(instance) if pending.is_to_be_pinned => self.runtime.pin(*instance, true),
            Err(failure) if !pending.has_begun => {
                self.set_load_on_start(pending.would_load_on_start);
                self.notices
                    .change(|shown| shown.refusal = can_be_overruled(failure).then(|| failure.clone()));
                self.notices.report(Err(failure.clone()));
            }
            _ => {}
        }
        self.follow();
        (self.tell)(News::Changed);
        pending
            .retry
            .filter(|_| outcome.is_ok())
            .into_iter()
            .for_each(|message| (self.tell)(News::Retry(message)));
    }

    fn follow_running(&mut self, instance: &Instance) {
        let error = instance.check_error().cloned();
        if std::mem::replace(&mut self.seen.check_error, error.clone()) != error {
            error
                .iter()
                .filter(|_| instance.running.as_ref().is_some_and(|it| !it.engine.has_ended()))
                .for_each(|error| self.notices.report(Err(error.clone())));
        }
        let is_replacing = self.pending.as_ref().is_some_and(|pending| !pending.has_begun);
        if instance.has_worked
            && error.is_none()
            && !is_replacing
            && self.seen.working.replace(instance.id) != Some(instance.id)
        {
            (self.last_working, self.fallback) = (Some(instance.spec.settings().clone()), None);
            // It is the form that a start loads, and after going back that still holds what failed.
            if std::mem::take(&mut self.is_unproven) {
                match ModelSpec::chat(&self.form.borrow().settings) == *instance.spec {
                    true => self.set_load_on_start(true),
                    false => self.hold_back(),
                }
            }
        }
    }

    /// Answers the failure to show, unless it has gone back to earlier settings.
    fn follow_death(&mut self, instance: &Instance, death: &Death) -> Option<Failure> {
        let mut failure = death.failure.clone();
        // The load's own end is about to be heard.
        let is_settled = self.pending.as_ref().is_none_or(|pending| !pending.has_begun);
        let is_of_settings = !death.was_killed && failure.code != Code::WrongOutput;
        if is_settled && self.seen.death.replace(instance.id) != Some(instance.id) {
            (self.tell)(News::Failed);
            // A reply keeps its failure, to be continued from its own card.
            let is_free = !death.was_replying && self.pending.is_none();
            if let Some(back) =
                self.fallback.take().filter(|back| is_of_settings && is_free && back.spec != *instance.spec)
            {
                failure.message += " Plimsoll has gone back to the last settings that worked.";
                failure.fixes.retain(|fix| *fix != Fix::restart());
                self.notices.report(Err(failure));
                self.runtime.unload(instance.id);
                self.request(back.spec, Load::IfNeeded, None, back.was_pinned);
                return None;
            }
        }
        let earlier = self
            .last_working
            .as_ref()
            .filter(|earlier| is_of_settings && earlier.get(&keys::MODEL) == instance.spec.model());
        failure.fixes.extend(earlier.and_then(|earlier| going_back(instance.spec.settings(), earlier)));
        Some(failure)
    }

    fn set_load_on_start(&self, is_on: bool) {
        self.preferences.change(|all| (all.load_on_start, all.is_held_back) = (is_on, false));
    }

    fn hold_back(&self) {
        self.preferences.change(|all| (all.load_on_start, all.is_held_back) = (false, true));
    }
}

/// None if they load the same.
fn going_back(from: &Settings, to: &Settings) -> Option<Fix> {
    let mut set = Settings::default();
    for spec in from.differences(to).filter(|spec| spec.needs_reload) {
        set.set(spec.key, to.effective(spec)).expect("a value that was loaded is valid");
    }
    let keys: Vec<_> = set.iter().map(|(spec, _)| spec.key).collect();
    // An adapter that failed must not come back with its scale.
    if set.is_set(&keys::LORA.spec) {
        set = set.with(&keys::LORA_SCALED, "");
    }
    let cost = Some(format!("It undoes the change of {}.", keys.join(", ")));
    (!keys.is_empty()).then(|| Fix { label: "Use the last settings that worked".into(), set, cost })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn going_back_resets_a_key_that_was_not_set_and_leaves_the_sampling() {
        let worked = Settings::default().with(&keys::CTX_SIZE, 512);
        let failed = Settings::default().with(&keys::CACHE_TYPE_K, "q4_0").with(&keys::TEMP, 0);
        assert_eq!(
            going_back(&failed, &worked).unwrap().set,
            worked.clone().with(&keys::CACHE_TYPE_K, "f16")
        );
        assert_eq!(going_back(&worked.clone().with(&keys::TEMP, 0), &worked), None);
    }

    #[test]
    fn a_change_waits_for_apply_only_while_a_message_would_still_get_the_old_settings() {
        let (old, new) =
            (Settings::default(), Settings::default().with(&keys::CTX_SIZE, 512).with(&keys::TEMP, 0));
        let view =
            |is_dozing| ModelView { applied: Some(ModelSpec::chat(&old)), is_dozing, ..ModelView::default() };
        assert_eq!([view(true).unapplied(&new), view(false).unapplied(&new)], [vec!["ctx-size"], vec![]]);
    }
}
