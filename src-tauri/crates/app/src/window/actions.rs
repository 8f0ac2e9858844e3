//! What the user asks for that takes more than one subject.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use plimsoll_chat::{Speaker, comparison, messages};
use plimsoll_core::memory::DeviceKind;
use plimsoll_core::plan::{Plan, pin_devices};
use plimsoll_core::tune::{Aspect, Workload};
use plimsoll_core::{Code, Failure, Result, Settings, Value, keys};
use plimsoll_library::hub::{Suggestion, suggestions};
use plimsoll_library::{inspect, inspect_target, is_same_file, name_by_path};
use plimsoll_releases::{PackKind, Update};
use plimsoll_runtime::{Calibration, Instance, InstanceId, ModelSpec, Purpose, Tune};
use plimsoll_store::ApiSettings;
use plimsoll_tasks::{CancellationToken, blocking, spawn};

use super::api;
use super::app::{App, cloned};
use super::chat_model::Load;
use super::downloads::Arrival;
use super::form::{Change, with_load_settings};
use super::view::Event;
use crate::library::{Library, largest_context};

/// Puts the file in the form and loads it. A file that cannot be used becomes the problem on show.
pub async fn open_model(app: &App, path: PathBuf) {
    let opened = async {
        let path = blocking(move || inspect_target(&path)).await?.path;
        let is_its =
            |instance: &&Instance| instance.spec.model().is_some_and(|model| is_same_file(&model, &path));
        let loaded = cloned(&app.runtime.instances())
            .iter()
            .filter(|it| is_loaded_for_chat(it))
            .filter(is_its)
            .map(|it| (*it.spec).clone())
            .collect();
        choose_model(app, path, loaded).await
    };
    app.views.notices.report(opened.await);
}

/// Makes a loaded model the chat's, as it is loaded.
pub async fn chat_with(app: &App, id: InstanceId) -> Result<()> {
    let instance = cloned(&app.runtime.instances())
        .iter()
        .find(|it| it.id == id && it.spec.purpose == Purpose::Chat)
        .cloned();
    let spec = instance
        .map(|it| (*it.spec).clone())
        .ok_or_else(|| Failure::invalid("That model is no longer loaded."))?;
    app.editor
        .ask(move |editor| {
            editor.refresh_presets()?;
            editor.set(Change::Switch, |form| form.for_loaded(&spec))
        })
        .await?;
    load(app, Load::IfNeeded, None).await
}

fn is_loaded_for_chat(instance: &Instance) -> bool {
    instance.is_resident() && instance.spec.purpose == Purpose::Chat
}

/// A model that is `loaded` already is taken as it is, so that the switch needs no load.
async fn choose_model(app: &App, path: PathBuf, loaded: Vec<ModelSpec>) -> Result<()> {
    app.editor
        .ask(move |editor| {
            editor.refresh_presets()?;
            editor.set(Change::Switch, |form| {
                let chosen = form.for_model(&path, false)?;
                let is_another = form.catalog().is_another_model(form.settings(), &chosen.settings);
                match loaded
                    .last()
                    .filter(|_| is_another && !loaded.contains(&ModelSpec::chat(&chosen.settings)))
                {
                    Some(spec) => form.for_loaded(spec),
                    None => Ok(chosen),
                }
            })
        })
        .await?;
    load(app, Load::Afresh, None).await
}

/// For what was dropped on the window: a model, a folder of them, or a file for the page to deal with.
pub async fn open_dropped(app: &App, path: PathBuf) {
    let dropped = path.clone();
    let kind = blocking(move || {
        let is_no_model = || inspect(&dropped).is_err_and(|failure| failure.code == Code::ModelNotGguf);
        Ok((
            dropped.is_dir(),
            dropped.extension().is_none_or(|extension| extension != "gguf") && is_no_model(),
        ))
    });
    match kind.await.unwrap_or_default() {
        (true, _) => {
            app.views.notices.report(change_library(app, move |library| library.add_folder(&path)).await);
            app.page.tell(Event::Dropped(None));
        }
        (_, true) => app.page.tell(Event::Dropped(Some(path))),
        _ => open_model(app, path).await,
    }
}

/// The form's settings. Tune cannot go on beside them, so the load starts once it has stopped.
pub async fn load(app: &App, how: Load, retry: Option<i64>) -> Result<()> {
    let loading = app.chat_model.ask(move |model| {
        model.load(how, retry);
        Ok(())
    });
    app.tuner.cancel();
    loading.await
}

pub async fn load_if_changed(app: &App) -> Result<()> {
    let (form, model) = (cloned(&app.views.form).settings, cloned(&app.views.model));
    let is_changed = model.needs_load(&form) || model.pending.is_some();
    if is_changed && form.get(&keys::MODEL).is_some() {
        load(app, Load::IfNeeded, None).await
    } else {
        Ok(())
    }
}

/// The chat's own model stays unloaded until the user loads it.
pub async fn unload_model(app: &App, id: InstanceId) -> Result<()> {
    let view = cloned(&app.views.model);
    let pending = view.pending.and_then(|spec| app.runtime.instance_of(&spec));
    if pending.or(view.instance).is_none_or(|own| own.id != id) {
        app.runtime.unload(id);
        return Ok(());
    }
    app.chat_model
        .ask(|model| {
            model.unload();
            Ok(())
        })
        .await
}

pub async fn apply_fix(app: &App, set: Settings, retry: Option<i64>) -> Result<()> {
    app.editor.ask(move |editor| editor.change(|form| form.merged(&set))).await?;
    app.views.notices.change(|shown| shown.problem = None);
    if cloned(&app.views.model).needs_load(&cloned(&app.views.form).settings) {
        return load(app, Load::IfNeeded, retry).await;
    }
    app.chats.ask(move |chats| retry.map_or(Ok(()), |message| messages::retry(chats, message))).await
}

/// No value goes back to the default.
pub async fn set_setting(app: &App, key: String, value: Option<Value>) -> Result<()> {
    let Some(value) = value else {
        let unset = move |form: &Settings| {
            let mut form = form.clone();
            form.unset(&key);
            form
        };
        return app.editor.ask(|editor| editor.change(unset)).await;
    };
    let (mut change, devices) =
        (Settings::default(), cloned(&app.views.plan).survey.unwrap_or_default().devices);
    change.set(&key, value)?;
    app.editor
        .ask(move |editor| match change.get(&keys::MODEL) {
            Some(model) => editor.set_model_field(&model),
            None => editor.change(|form| form.merged(&pin_devices(&change, &devices))),
        })
        .await
}

pub async fn revert_settings(app: &App) -> Result<()> {
    let Some(applied) = cloned(&app.views.model).applied else { return Ok(()) };
    app.editor.ask(move |editor| editor.change(|form| with_load_settings(form, applied.settings()))).await
}

pub async fn compare(app: &App, message: i64, presets: [String; 2]) -> Result<()> {
    let speakers = app
        .editor
        .ask(move |editor| {
            let [first, second] = presets.map(|name| -> Result<_> {
                let settings = editor.under_preset(&name)?;
                let model = settings.get(&keys::MODEL).map(|path| name_by_path(&path)).unwrap_or_default();
                Ok(Speaker {
                    spec: ModelSpec::chat(&settings),
                    sampling: settings.for_replying(),
                    name: model,
                    preset: Some(name),
                    can_reply: true,
                })
            });
            Ok([first?, second?])
        })
        .await?;
    if app.tuner.is_on() {
        return Err(Failure::new(
            Code::Busy,
            "Tune is measuring the speed of different settings. Compare the presets when it has ended.",
        ));
    }
    app.chats.ask(move |chats| comparison::start(chats, message, speakers)).await
}

pub async fn tune(
    app: &Arc<App>,
    workloads: Vec<Workload>,
    aspects: Vec<Aspect>,
    budget_seconds: u32,
) -> Result<()> {
    let form = cloned(&app.views.form);
    let model = form.settings.get(&keys::MODEL).ok_or_else(|| Failure::invalid("Choose a model to tune."))?;
    let chat = app
        .chats
        .ask(|chats| chats.check_all_are_idle().and_then(|()| plimsoll_chat::open_turns(chats)))
        .await?;
    let tune = Tune { present: form.settings, workloads, chat, aspects, budget_seconds };
    tune.check()?;
    app.tuner.begin(form.model.map_or_else(|| model.display().to_string(), |model| model.name.clone()))?;
    let (replaces, reloads) =
        app.chat_model.ask(|model| Ok(model.pause_for_tune())).await.unwrap_or_default();
    app.views.notices.clear_problem();
    app.tuner.change(|shown| shown.reloads = reloads);
    let app = Arc::clone(app);
    spawn(async move {
        let resume = async {
            app.chat_model
                .ask(|model| {
                    model.resume_after_tune();
                    Ok(())
                })
                .await
        };
        app.tuner.run(&app.runtime, tune, replaces, resume).await;
        app.views.wake.notify_one();
    });
    Ok(())
}

/// Puts a row's load settings in the form, with the sampling that the form has now for the row's model.
pub async fn use_tuned(app: &App, number: u32) -> Result<()> {
    let row = app.tuner.settings_of(number)?;
    app.editor
        .ask(move |editor| {
            editor.set(Change::Switch, |form| form.changed(|form| with_load_settings(form, &row)))
        })
        .await?;
    load_if_changed(app).await
}

pub async fn save_tuned(app: &App, number: u32, name: String, replace: bool) -> Result<()> {
    let row = app.tuner.settings_of(number)?;
    app.editor
        .ask(move |editor| {
            let tuned = editor.edit(|form| form.changed(|form| with_load_settings(form, &row)))?;
            editor.store_preset(&name, &tuned.settings, replace).map(drop)
        })
        .await
}

pub async fn scan_library(app: &App) -> Result<()> {
    app.editor.ask(|editor| editor.follow_moved_files()).await?;
    let opened = cloned(&app.views.form).recent_models;
    app.scanner
        .ask(|scanner| {
            scanner.scan(opened);
            Ok(())
        })
        .await
}

pub async fn change_library(
    app: &App,
    change: impl FnOnce(&Library) -> Result<()> + Send + 'static,
) -> Result<()> {
    let home = app.home().clone();
    let outcome = blocking(move || change(&Library::open(&home)?)).await;
    scan_library(app).await.and(outcome)
}

pub async fn forget_model(app: &App, path: PathBuf) -> Result<()> {
    app.editor
        .ask(move |editor| {
            editor.edit(|form| {
                form.forget_model(&path);
                Ok(())
            })
        })
        .await?;
    scan_library(app).await
}

pub async fn delete_model(app: &App, path: PathBuf) -> Result<()> {
    let uses_it =
        |instance: &Instance| instance.planned.as_ref().is_some_and(|planned| planned.model.path == path);
    if cloned(&app.runtime.instances()).iter().any(|instance| instance.is_resident() && uses_it(instance)) {
        return Err(Failure::invalid("This model is loaded. Unload it first."));
    }
    let all = app.scanner.ask(|scanner| Ok(scanner.shown.listing.models.clone())).await?;
    let (home, deleted) = (app.home().clone(), path.clone());
    app.downloads
        .ask(move |queue| {
            Library::open(&home)?
                .delete(&deleted, &all, &queue.awaited())
                .and_then(|()| queue.remove(&deleted))
        })
        .await?;
    let deleted = path.clone();
    app.chat_model.tell(move |model| model.forget(&deleted));
    let deleted = path.clone();
    let without_it = move |form: &Settings| match form.get(&keys::MODEL).as_ref() == Some(&deleted) {
        true => form.clone().without(&[&keys::MODEL.spec]),
        false => form.clone(),
    };
    app.editor.ask(|editor| editor.change(without_it)).await?;
    forget_model(app, path).await
}

/// The plan with the largest context that fits.
pub async fn model_fit(app: &App, path: &Path) -> Result<Plan> {
    preview_plan(app, &largest_context(path), Calibration::IfIdle).await
}

pub async fn preview_plan(app: &App, settings: &Settings, calibration: Calibration) -> Result<Plan> {
    let replaces = cloned(&app.views.model).replaced_by(&ModelSpec::chat(settings));
    app.runtime.preview(settings, replaces, calibration).await
}

pub fn suggested_models(app: &App) -> Vec<Suggestion> {
    let devices = cloned(&app.views.plan).survey.unwrap_or_default().devices;
    // One card may be listed once for each backend.
    let on_cards = |backend: &str| -> u64 {
        let cards =
            devices.iter().filter(|device| device.kind == DeviceKind::Discrete && device.backend == backend);
        cards.filter_map(|device| device.total_bytes).sum()
    };
    suggestions(
        devices.iter().map(|device| on_cards(&device.backend)).max().unwrap_or(0),
        app.hardware.ram_total_bytes,
    )
}

pub(super) async fn receive_download(app: &App, arrival: Arrival) -> Result<()> {
    match arrival {
        Arrival::Files | Arrival::Embedder => {}
        Arrival::Pack(kind) => return announce_pack(app, Some(kind)).await,
        // A model that the user opened during the download stays the chat's.
        Arrival::Starter(path) if cloned(&app.views.model).resident().is_some() => {
            app.editor
                .ask(move |editor| {
                    editor.edit(|form| {
                        form.remember_model(&path);
                        Ok(())
                    })
                })
                .await?;
        }
        Arrival::Starter(path) => open_model(app, path).await,
    }
    scan_library(app).await
}

pub async fn install_pack(app: &App, path: PathBuf) -> Result<()> {
    let installation = app.runtime.host.installation.clone();
    let kind =
        blocking(move || installation.packs().install_file(&path, &CancellationToken::new(), &mut |_| ()))
            .await?;
    announce_pack(app, Some(kind)).await
}

pub async fn remove_pack(app: &App, name: &str) -> Result<()> {
    let (kind, installation) = (PackKind::named(name)?, app.runtime.host.installation.clone());
    let instances = cloned(&app.runtime.instances());
    let user = instances
        .iter()
        .filter(|instance| instance.is_resident())
        .flat_map(|instance| &instance.planned)
        .find(|planned| {
            let mut used = planned
                .plan
                .devices
                .iter()
                .filter_map(|device| planned.survey.device(&device.allocation.name));
            used.any(|device| device.backend == kind.backend)
        });
    if let Some(planned) = user {
        return Err(Failure::invalid(format!(
            "The loaded model {} runs on {}. Unload it, and then remove the pack.",
            planned.model.name, kind.label
        )));
    }
    // Windows cannot delete a library that the prober has loaded.
    app.runtime.host.rest_prober().await?;
    blocking(move || installation.packs().remove(kind)).await?;
    announce_pack(app, None).await
}

/// Has the devices probed again, after a pack was `installed` or removed.
async fn announce_pack(app: &App, installed: Option<PackKind>) -> Result<()> {
    app.views.notices.change(|shown| shown.new_pack = installed.map(|kind| kind.name));
    app.runtime.host.rest_prober().await?;
    app.plans.tell(|plans| plans.replan());
    Ok(())
}

/// None if this is the newest version.
pub async fn check_for_update(app: &App) -> Result<Option<Update>> {
    let installation = app.runtime.host.installation.clone();
    let update =
        blocking(move || installation.packs().release.find_update(&CancellationToken::new())).await?;
    app.views.notices.change(|shown| shown.update.clone_from(&update));
    Ok(update)
}

/// Being offline is nothing to tell a user who did not ask just now.
pub fn check_for_update_if_on(app: &Arc<App>) {
    if app.views.preferences.read(|all| all.checks_for_updates) {
        let app = Arc::clone(app);
        spawn(async move { drop(check_for_update(&app).await) });
    }
}

pub async fn set_api(app: &App, settings: ApiSettings) -> Result<()> {
    let (switch, home, notices) = (app.switch.clone(), app.home().clone(), app.views.notices.clone());
    blocking(move || api::set(&switch, &home, &notices, settings)).await
}
