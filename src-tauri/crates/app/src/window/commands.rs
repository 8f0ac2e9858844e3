//! Every command that the window can give, declared once, with who carries it out. Long work goes on in the
//! background, and its results arrive as events. A question waits for its answer.

use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_chat::calls::{self, Approval};
use plimsoll_chat::documents::{self, Searched};
use plimsoll_chat::summaries::{self, Shortening};
use plimsoll_chat::{
    ChatState, comparison, contexts, drafts, files, indexing, list, messages, projects, replies, tools,
};
use plimsoll_core::chat::Count;
use plimsoll_core::check::AgentReport;
use plimsoll_core::plan::Plan;
use plimsoll_core::tune::{Aspect, Workload};
use plimsoll_core::{Code, Failure, Result, Settings, Value, diagnosis};
use plimsoll_documents::Estimate;
use plimsoll_interchange::{Exported, Import};
use plimsoll_library::hub::{Offer, Order, SearchPage, Suggestion};
use plimsoll_releases::Update;
use plimsoll_runtime::contexts::SavedContexts;
use plimsoll_runtime::{DEFAULT_TUNE_SECONDS, InstanceId};
use plimsoll_store::{ApiSettings, ChatHit, ChatSummary, EngineLog, Home, LogLines, Project, ZOOM_PERCENTS};
use plimsoll_tasks::blocking;
use plimsoll_telemetry::Chart;
use serde::Deserialize;
use ts_rs::TS;

use super::app::{App, cloned};
use super::chat_model::Load;
use super::downloads::Queue;
use super::form::{Editor, PresetSaved};
use super::plans::Plans;
use super::{actions, agents, diagnostics, transfer};
use crate::agents::Agent;
use crate::exporting::ExportFormat;
use crate::hub_token::{TokenKept, set_hub_token};
use crate::importing::{import, import_file};

/// A command that declares no answer cannot fail.
macro_rules! commands {
    ($app:ident; $($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) $(-> $answer:ty)? = $work:expr;)+) => {
        #[derive(Debug, Deserialize, TS)]
        #[serde(tag = "name", content = "args")]
        #[expect(non_camel_case_types, reason = "a variant has the name that the page gives")]
        pub enum Command {
            $($(#[$doc])* $name { $($argument: $type),* },)+
        }

        /// What each command answers.
        #[derive(TS)]
        pub struct Answers {
            $(pub $name: commands!(@type $($answer)?),)+
        }

        async fn carry_out($app: &Arc<App>, command: Command) -> Result<serde_json::Value> {
            match command {
                $(Command::$name { $($argument),* } => commands!(@answer $work $(, $answer)?),)+
            }
            .map_err(|error: serde_json::Error| Failure::new(Code::Unknown, error.to_string()))
        }
    };
    (@type) => { () };
    (@type $answer:ty) => { $answer };
    (@answer $work:expr) => {{
        $work;
        Ok(serde_json::Value::Null)
    }};
    (@answer $work:expr, $answer:ty) => {{
        let outcome: Result<$answer> = $work;
        serde_json::to_value(outcome?)
    }};
}

/// The page has been sent what the command changed before it gets the answer.
pub async fn run(app: &Arc<App>, command: Command) -> Result<serde_json::Value> {
    let answer = carry_out(app, command).await;
    app.refresh().await.and(answer)
}

commands! {
    app;

    /// Puts the file in the form and loads it. A file that cannot be used becomes the `problem`.
    open_model(path: PathBuf)
        = actions::open_model(app, path).await;
    /// Drops a file from the recent list; the file itself stays.
    forget_model(path: PathBuf) -> ()
        = actions::forget_model(app, path).await;
    /// It goes into the queue of downloads.
    get_starter() -> ()
        = app.downloads.ask(Queue::add_starter).await;
    /// The same for the small embedding model.
    get_embedder() -> ()
        = app.downloads.ask(Queue::add_embedder).await;
    /// Apply, Load and Reload.
    load() -> ()
        = actions::load(app, Load::Afresh, None).await;
    /// Loads although the plan does not fit.
    load_anyway() -> ()
        = actions::load(app, Load::Anyway, None).await;
    /// Also cancels a load.
    unload() -> ()
        = app.chat_model.ask(|model| { model.unload(); Ok(()) }).await;
    /// Takes a fix's settings, reloads if they need it, and then goes on with the reply `retry`.
    apply_fix(set: Settings, retry: Option<i64>) -> ()
        = actions::apply_fix(app, set, retry).await;
    dismiss_problem()
        = app.views.notices.change(|shown| shown.problem = None);
    dismiss_held_back()
        = app.views.notices.change(|shown| shown.is_held_back = false);
    /// Runs the check afresh; with `full`, on a prompt that fills the context.
    start_check(full: bool) -> ()
        = start_check(app, full).await;
    /// Also ends a search for settings that pass.
    skip_check() -> ()
        = own_instance(app).map(|id| app.runtime.skip_check(id)).or(Ok(()));

    /// Any of `Event.models`. It ends the model's replies, and takes one that has failed off the list.
    unload_model(id: InstanceId) -> ()
        = actions::unload_model(app, id).await;
    pin_model(id: InstanceId, is_pinned: bool)
        = app.runtime.pin(id, is_pinned);
    /// Makes a loaded model the chat's, and puts its settings in the form.
    chat_with(id: InstanceId) -> ()
        = actions::chat_with(app, id).await;

    scan_library() -> ()
        = actions::scan_library(app).await;
    add_folder(path: PathBuf) -> ()
        = actions::change_library(app, move |library| library.add_folder(&path)).await;
    remove_folder(path: PathBuf) -> ()
        = actions::change_library(app, move |library| library.remove_folder(&path)).await;
    /// No path is the data folder's.
    set_models_folder(path: Option<PathBuf>) -> ()
        = actions::change_library(app, move |library| library.set_models_folder(path.as_deref())).await;
    /// Only for Plimsoll's own downloads.
    delete_model(path: PathBuf) -> ()
        = actions::delete_model(app, path).await;
    /// The plan with the largest context that fits.
    model_fit(path: PathBuf) -> Plan
        = actions::model_fit(app, &path).await;
    preview_plan(settings: Settings) -> Plan
        = actions::preview_plan(app, &settings, plimsoll_runtime::Calibration::Never).await;

    /// By their size alone, with no use of the network.
    suggested_models() -> Vec<Suggestion>
        = Ok(actions::suggested_models(app));
    search_hub(words: String, cursor: Option<String>) -> SearchPage
        = app.hub.search(words, cursor).await;
    hub_offer(address: String) -> Offer
        = app.hub.offer(address).await;
    /// As `model_fit`, from the headers on the hub.
    download_fit(order: Order) -> Plan
        = actions::model_fit(app, &app.hub.outline(order).await?.model).await;
    /// An empty one removes it.
    set_hub_token(token: String) -> TokenKept
        = at_home(app, move |home| set_hub_token(home, &token)).await;
    /// Answers where the model will be.
    start_download(order: Order) -> PathBuf
        = app.downloads.ask(|queue| queue.add_model(order)).await;
    pause_download(path: PathBuf, is_paused: bool) -> ()
        = app.downloads.ask(move |queue| queue.pause(&path, is_paused)).await;
    /// Deletes its unfinished parts.
    remove_download(path: PathBuf) -> ()
        = app.downloads.ask(move |queue| queue.remove(&path)).await;

    download_pack(name: String) -> ()
        = app.downloads.ask(move |queue| queue.add_pack(&name)).await;
    install_pack(path: PathBuf) -> ()
        = actions::install_pack(app, path).await;
    remove_pack(name: String) -> ()
        = actions::remove_pack(app, &name).await;
    /// Tunes the choice of devices alone. See `State.new_pack`.
    race_backends() -> ()
        = actions::tune(app, vec![Workload::Prose], vec![Aspect::Device], DEFAULT_TUNE_SECONDS).await.map(|()| dismiss_race(app));
    dismiss_race()
        = dismiss_race(app);

    /// None if this is the newest version.
    check_for_update() -> Option<Update>
        = actions::check_for_update(app).await;
    set_update_checks(is_on: bool) -> ()
        = app.views.preferences.set(|all| all.checks_for_updates = is_on).await.map(|()| actions::check_for_update_if_on(app));
    dismiss_update()
        = app.views.notices.change(|shown| shown.update = None);

    import_text(text: String) -> Import
        = transfer::import(app, move |rows| import(&text, None, rows)).await;
    import_file(path: PathBuf) -> Import
        = transfer::import(app, move |rows| import_file(&path, rows)).await;
    /// Answers the name as it was stored. An existing name is refused unless `replace` is set.
    save_imported(name: String, settings: Settings, replace: bool) -> String
        = transfer::save_imported(app, name, settings, replace).await;
    /// No name is the form.
    export_preset(name: Option<String>, format: ExportFormat) -> Exported
        = transfer::export_preset(app, name, format).await;

    /// Text is read as the setting's type. No value goes back to the default.
    set_setting(key: String, value: Option<Value>) -> ()
        = actions::set_setting(app, key, value).await;
    /// Puts the loaded model's load settings back in the form.
    revert_settings() -> ()
        = actions::revert_settings(app).await;
    /// See `State.replaced`.
    restore_replaced() -> ()
        = and_load(app, |editor| editor.change_presets(|_, form| { form.undo_switch(); Ok(()) })).await;
    forget_replaced() -> ()
        = app.editor.ask(|editor| editor.edit(|form| { form.forget_replaced(); Ok(()) })).await;

    /// Rereads the presets' files.
    refresh_presets() -> ()
        = presets(app, Editor::refresh_presets).await;
    /// Fills the form and reloads if need be. No name means the default settings.
    apply_preset(name: Option<String>) -> ()
        = and_load(app, move |editor| editor.take_preset(name.as_deref())).await;
    /// Stores the form. An existing name is refused unless `replace` is set, and a file that has changed
    /// since the form took it is left alone unless `overwrite_changes` is.
    save_preset(name: String, replace: bool, overwrite_changes: bool) -> PresetSaved
        = presets(app, move |editor| editor.save_preset(&name, replace, overwrite_changes)).await;
    rename_preset(name: String, new_name: String) -> ()
        = rename_preset(app, name, new_name).await;
    duplicate_preset(name: String) -> ()
        = presets(app, move |editor| editor.change_presets(|store, _| store.duplicate(&name, None).map(drop))).await;
    delete_preset(name: String) -> ()
        = presets(app, move |editor| editor.change_presets(|store, _| store.delete(&name))).await;

    /// No id starts a new chat.
    open_chat(id: Option<i64>) -> ()
        = chats(app, move |state| list::open(state, id)).await;
    rename_chat(id: i64, title: String) -> ()
        = chats(app, move |state| list::change(state, |chats| chats.rename(id, &title))).await;
    pin_chat(id: i64, is_pinned: bool) -> ()
        = chats(app, move |state| list::change(state, |chats| chats.pin(id, is_pinned))).await;
    list_more_chats() -> ()
        = chats(app, list::list_more).await;
    search_chats(words: String) -> Vec<ChatHit>
        = list::read(&app.chats, move |chats| chats.search(&words)).await;
    open_message(chat: i64, message: i64) -> ()
        = chats(app, move |state| list::open_message(state, chat, message)).await;
    /// The branch on show.
    chat_as_markdown(id: i64) -> String
        = list::read(&app.chats, move |chats| files::as_markdown(chats, id)).await;
    /// Every branch. No id is all chats.
    chats_as_json(id: Option<i64>) -> String
        = list::read(&app.chats, move |chats| files::as_json(chats, id)).await;
    /// Answers how many there were.
    import_chats(path: PathBuf) -> u32
        = import_chats(app, path).await;
    delete_chat(id: i64) -> ()
        = chats(app, move |state| list::delete(state, id)).await;
    /// Undoes a delete, for up to a minute.
    restore_chat(id: i64) -> ()
        = chats(app, move |state| list::restore(state, id)).await;
    /// Shows another of a message's `versions`.
    show_version(message: i64) -> ()
        = chats(app, move |state| list::show_version(state, message)).await;
    /// Once this answers, the text is stored.
    send(text: String) -> ()
        = chats(app, move |state| messages::send(state, &text, false)).await;
    /// As `send`. The chat's long files are read from end to end for it, and not searched.
    read_all(text: String) -> ()
        = chats(app, move |state| messages::send(state, &text, true)).await;
    estimate_reading() -> Estimate
        = documents::estimate(&app.chats).await;
    /// Sends another version of a question in the open chat.
    edit_question(message: i64, text: String) -> ()
        = chats(app, move |state| messages::edit_question(state, message, &text)).await;
    /// Adds another version of a reply, with this text.
    edit_reply(message: i64, text: String) -> ()
        = chats(app, move |state| messages::edit_reply(state, message, &text)).await;
    /// Writes another version of a reply in the open chat.
    regenerate(message: i64) -> ()
        = chats(app, move |state| messages::regenerate(state, message)).await;
    /// Goes on with the open chat's last reply from where it ended.
    continue_reply(message: i64) -> ()
        = chats(app, move |state| messages::continue_reply(state, message)).await;
    /// Goes on with a reply that found the context full. The choice holds for this one chat.
    shorten_chat(message: i64, how: Shortening) -> ()
        = chats(app, move |state| summaries::shorten(state, message, how)).await;
    /// No text undoes the summary.
    edit_summary(message: i64, text: Option<String>) -> ()
        = chats(app, move |state| summaries::edit(state, message, text.as_deref())).await;
    /// Ends the open chat's reply, or its call of a tool.
    stop() -> ()
        = app.chats.ask(replies::stop_open).await;
    stop_chat(chat: i64) -> ()
        = app.chats.ask(move |state| replies::stop(state, chat)).await;
    /// Writes two more versions of a reply, one with each preset.
    compare(message: i64, presets: [String; 2]) -> ()
        = actions::compare(app, message, presets).await;
    /// `keep` is the version to show.
    end_comparison(keep: Option<i64>) -> ()
        = chats(app, move |state| comparison::end(state, keep)).await;

    save_draft(chat: Option<i64>, text: String) -> ()
        = app.chats.ask(move |state| drafts::save(state, chat, &text)).await;
    /// Of the open chat. None is the settings' own.
    set_system_prompt(text: Option<String>) -> ()
        = chats(app, move |state| drafts::set_system_prompt(state, text.as_deref())).await;
    attach_file(path: PathBuf) -> ()
        = drafts::attach_file(&app.chats, path).await;
    /// `data` is Base64.
    attach_pasted(name: String, data: String) -> ()
        = drafts::attach_pasted(&app.chats, name, data).await;
    detach(id: i64) -> ()
        = chats(app, move |state| drafts::detach(state, id)).await;
    attachment_cost(id: i64) -> Count
        = drafts::attachment_cost(&app.chats, id).await;
    /// Decides which of the open chat's files are searched, and has those indexed. A later call cancels this one.
    prepare_documents() -> Searched
        = documents::prepare(&app.chats).await;
    cancel_indexing(key: String) -> ()
        = app.chats.ask(move |state| indexing::cancel(state, &key)).await;
    resume_indexing(key: String) -> ()
        = app.chats.ask(move |state| indexing::resume(state, &key)).await;

    /// Answers its id, which is 0 in a new one.
    save_project(project: Project) -> i64
        = app.chats.ask(move |state| projects::save(state, &project)).await;
    /// Its chats stay.
    delete_project(id: i64) -> ()
        = app.chats.ask(move |state| projects::delete(state, id)).await;
    /// Starts a new chat in it, under its preset.
    open_project(id: i64) -> ()
        = open_project(app, id).await;
    /// Moves the open chat. None is no project.
    move_to_project(project: Option<i64>) -> ()
        = app.chats.ask(move |state| projects::move_chat(state, project)).await;
    project_chats(id: i64) -> Vec<ChatSummary>
        = list::read(&app.chats, move |chats| projects::chats_in(chats, id)).await;

    /// They are off until `switch_tool_server`.
    add_tool_servers(json: String) -> ()
        = with_keyring(app, move |app| tools::add(&app.chats, app.home(), &json)).await;
    remove_tool_server(name: String) -> ()
        = app.chats.ask(move |state| tools::remove(state, &name)).await;
    /// Its command with the secrets that the view hides.
    reveal_tool_server(name: String) -> String
        = with_keyring(app, move |app| tools::reveal(&app.chats, &name)).await;
    /// On also restarts it.
    switch_tool_server(name: String, is_on: bool) -> ()
        = app.chats.ask(move |state| tools::switch(state, name, is_on)).await;
    /// Answers the page that the user is to open in a browser.
    sign_in_tool_server(name: String) -> String
        = tools::sign_in(&app.chats, name).await;
    sign_out_tool_server(name: String) -> ()
        = app.chats.ask(move |state| tools::sign_out(state, name)).await;
    switch_tool(name: String, is_on: bool) -> ()
        = app.chats.ask(move |state| tools::switch_tool(state, &name, is_on)).await;
    allow_tool(name: String, is_allowed: bool) -> ()
        = app.chats.ask(move |state| tools::allow(state, &name, is_allowed)).await;
    set_must_call(must_call: bool) -> ()
        = app.chats.ask(move |state| calls::set_must_call(state, must_call)).await;
    tools_cost() -> Count
        = drafts::tools_cost(&app.chats).await;
    answer_call(message: i64, index: usize, approval: Approval) -> ()
        = app.chats.ask(move |state| calls::answer(state, message, index, approval)).await;

    set_api(settings: ApiSettings) -> ()
        = actions::set_api(app, settings).await;
    cancel_request(id: u64) -> ()
        = cancel_request(app, id);
    /// Fails if the agent is not installed, or if the context of `name`, a model or a preset, is too small for it.
    prepare_agent(agent: Agent, name: String) -> ()
        = agents::prepare(app, agent, &name).await.map(drop);
    /// In a terminal of its own.
    launch_agent(agent: Agent, name: String, folder: PathBuf) -> ()
        = agents::launch(app, agent, name, folder).await;
    /// Gives `name` an errand with a tool, as an agent would.
    check_for_agents(name: String) -> AgentReport
        = agents::check(app, &name).await;
    stop_agent_check()
        = app.agent_check.stop();
    override_wrong_output()
        = app.runtime.override_wrong_output();
    set_idle_unload(seconds: Option<u32>) -> ()
        = set_idle_unload(app, seconds.filter(|seconds| *seconds > 0)).await;
    /// One of `Constants.zoom_percents`.
    set_zoom(percent: u32) -> ()
        = set_zoom(app, percent).await;

    /// Has the open chat and what is `typed` in it read, if the engine is free. It replaces the last such call.
    read_ahead(typed: String) -> ()
        = read_ahead(app, typed).await;
    set_read_ahead(is_on: bool) -> ()
        = set_read_ahead(app, is_on).await;
    saved_contexts() -> SavedContexts
        = at_home(app, |home| Ok(SavedContexts::of(home))).await;
    clear_contexts() -> ()
        = app.chats.ask(|state| contexts::forget(state, None)).await;

    /// Names the cause in anyone's llama.cpp log.
    explain_log(text: String) -> Failure
        = blocking(move || diagnosis::explain(&text)).await;
    /// The newest lines of the engine's log that hold every word of `search`.
    engine_log(search: String) -> LogLines
        = at_home(app, move |home| EngineLog::new(home).search(&search)).await;
    /// For a bug report: versions, hardware, settings, plan and evidence, with nothing private.
    bug_report(failure: Option<Failure>) -> String
        = Ok(diagnostics::bug_report(app, failure));

    charts(width: u32, height: u32) -> Vec<Chart>
        = app.meters.ask(move |meters| Ok(meters.charts(width, height))).await;
    /// While a size is given, each plan is followed by its chart, which takes some twenty dry runs.
    watch_context_chart(size: Option<(u32, u32)>)
        = app.plans.tell(move |plans| plans.watch_context_chart(size));
    /// Probes the devices and plans again, for when other programs have freed memory.
    replan()
        = app.plans.tell(Plans::replan);

    /// Races variations of the form's settings. Every model is unloaded for it but the pinned ones; a load ends it.
    start_tune(workloads: Vec<Workload>, budget_seconds: u32) -> ()
        = actions::tune(app, workloads, Aspect::ALL.into(), budget_seconds).await;
    /// The results so far are kept.
    cancel_tune()
        = app.tuner.cancel();
    /// Puts a row's settings in the form, and loads them.
    use_tuned(number: u32) -> ()
        = actions::use_tuned(app, number).await;
    /// Stores a row's settings, and leaves the form as it is. An existing name is refused unless `replace` is set.
    save_tuned(number: u32, name: String, replace: bool) -> ()
        = actions::save_tuned(app, number, name, replace).await;
    /// None until a run has ended.
    tune_chart(width: u32, height: u32) -> Option<Chart>
        = Ok(app.tuner.chart(width, height));
}

/// Which chat is open is stored at once.
async fn chats(app: &App, work: impl FnOnce(&mut ChatState) -> Result<()> + Send + 'static) -> Result<()> {
    app.chats.ask(work).await?;
    app.views.notices.report(app.views.preferences.save().await);
    Ok(())
}

/// So is which preset the form follows.
async fn presets<T: Send + 'static>(
    app: &App,
    work: impl FnOnce(&mut Editor) -> Result<T> + Send + 'static,
) -> Result<T> {
    let answer = app.editor.ask(work).await?;
    app.views.notices.report(app.views.preferences.save().await);
    Ok(answer)
}

async fn and_load(app: &App, work: impl FnOnce(&mut Editor) -> Result<()> + Send + 'static) -> Result<()> {
    presets(app, work).await?;
    actions::load_if_changed(app).await
}

async fn rename_preset(app: &App, name: String, new_name: String) -> Result<()> {
    let (old, new) = (name.clone(), new_name.trim().to_owned());
    presets(app, move |editor| editor.rename_preset(&name, &new_name)).await?;
    let follow = move |chats: &plimsoll_store::Chats| {
        let is_used = chats.projects().list()?.iter().any(|project| project.preset.as_ref() == Some(&old));
        if is_used { chats.projects().follow_preset(&old, &new) } else { Ok(()) }
    };
    app.chats.ask(|state| list::change(state, follow)).await
}

async fn open_project(app: &App, id: i64) -> Result<()> {
    let preset = app.chats.ask(move |state| projects::open(state, id)).await?;
    // Changes that the user has made to that very preset stay.
    match preset.filter(|name| cloned(&app.views.form).preset.as_ref() != Some(name)) {
        Some(name) => and_load(app, move |editor| editor.take_preset(Some(&name))).await,
        None => app.views.preferences.save().await,
    }
}

async fn at_home<T: Send + 'static>(
    app: &App,
    work: impl FnOnce(&Home) -> Result<T> + Send + 'static,
) -> Result<T> {
    let home = app.home().clone();
    blocking(move || work(&home)).await
}

async fn with_keyring<T: Send + 'static>(
    app: &Arc<App>,
    work: impl FnOnce(&App) -> Result<T> + Send + 'static,
) -> Result<T> {
    let app = Arc::clone(app);
    blocking(move || work(&app)).await
}

fn own_instance(app: &App) -> Result<InstanceId> {
    cloned(&app.views.model)
        .instance
        .map(|instance| instance.id)
        .ok_or_else(|| Failure::invalid("No model is loaded."))
}

async fn start_check(app: &App, is_full: bool) -> Result<()> {
    app.runtime.start_check(own_instance(app)?, is_full).await.map(|()| app.views.notices.clear_problem())
}

fn dismiss_race(app: &App) {
    app.views.notices.change(|shown| shown.new_pack = None);
}

async fn import_chats(app: &App, path: PathBuf) -> Result<u32> {
    let (last, count) = list::read(&app.chats, move |chats| files::import(chats, &path)).await?;
    chats(app, move |state| list::open(state, Some(last))).await.map(|()| count)
}

fn cancel_request(app: &App, id: u64) -> Result<()> {
    app.api.open_requests.cancel(id);
    Ok(())
}

async fn set_idle_unload(app: &App, seconds: Option<u32>) -> Result<()> {
    app.runtime.set_idle_limit(seconds);
    app.views.preferences.set(|all| all.idle_seconds = seconds).await
}

async fn set_zoom(app: &App, percent: u32) -> Result<()> {
    if !ZOOM_PERCENTS.contains(&percent) {
        return Err(Failure::invalid(format!("The zoom is one of {ZOOM_PERCENTS:?} percent.")));
    }
    app.views.preferences.set(|all| all.zoom_percent = Some(percent)).await
}

async fn read_ahead(app: &App, typed: String) -> Result<()> {
    if app.views.preferences.read(|all| all.read_ahead_off) {
        return Ok(());
    }
    app.chats.ask(move |state| plimsoll_chat::read_ahead::start(state, &typed)).await
}

async fn set_read_ahead(app: &App, is_on: bool) -> Result<()> {
    app.chats.tell(plimsoll_chat::read_ahead::stop);
    app.views.preferences.set(|all| all.read_ahead_off = !is_on).await
}
