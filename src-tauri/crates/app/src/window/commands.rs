//! Every command that the window can give, declared once. Each is a method of [`App`]. Work that
//! changes the state goes on in a thread, and its results arrive as events. A question waits for its answer.

use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_core::chat::Count;
use plimsoll_core::plan::Plan;
use plimsoll_core::tune::Workload;
use plimsoll_core::{Code, Failure, Result, Settings, Value};
use plimsoll_interchange::{Exported, Import};
use plimsoll_library::hub::{Offer, Order, SearchPage, Suggestion};
use plimsoll_releases::Update;
use plimsoll_store::{ApiSettings, ChatHit, LogLines};
use plimsoll_telemetry::Chart;
use serde::Deserialize;
use ts_rs::TS;

use super::App;
use super::calls::Approval;
use super::presets::PresetSaved;
use crate::{ExportFormat, SavedContexts, TokenKept};

macro_rules! commands {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) -> $answer:ty;)+) => {
        #[derive(Debug, Deserialize, TS)]
        #[serde(tag = "name", content = "args")]
        #[expect(non_camel_case_types, reason = "a variant is named after its method")]
        pub enum Command {
            $($(#[$doc])* $name { $($argument: $type),* },)+
        }

        /// What each command answers.
        #[derive(TS)]
        pub struct Answers {
            $(pub $name: $answer,)+
        }

        impl App {
            pub fn run(self: &Arc<Self>, command: Command) -> Result<serde_json::Value> {
                match command {
                    $(Command::$name { $($argument),* } => serde_json::to_value::<$answer>(self.$name($($argument),*)?),)+
                }
                .map_err(|error| Failure::new(Code::Unknown, error.to_string()))
            }
        }
    };
}

commands! {
    /// Puts the file in the form and loads it. A file that cannot be used becomes the `problem`.
    open_model(path: PathBuf) -> ();
    /// Drops a file from the recent list; the file itself stays.
    forget_model(path: PathBuf) -> ();
    get_starter() -> ();
    cancel_download() -> ();
    /// Apply, Load and Reload.
    load() -> ();
    /// Loads although the plan does not fit.
    load_anyway() -> ();
    /// Also cancels a load.
    unload() -> ();
    /// Takes a fix's settings, reloads if they need it, and then goes on with the reply `retry`.
    apply_fix(set: Settings, retry: Option<i64>) -> ();
    dismiss_problem() -> ();
    /// Runs the check afresh; with `full`, on a prompt that fills the context.
    start_check(full: bool) -> ();
    /// Also ends a search for settings that pass.
    skip_check() -> ();

    scan_library() -> ();
    add_folder(path: PathBuf) -> ();
    remove_folder(path: PathBuf) -> ();
    /// No path is the data folder's.
    set_models_folder(path: Option<PathBuf>) -> ();
    /// Only for Plimsoll's own downloads.
    delete_model(path: PathBuf) -> ();
    /// The plan with the largest context that fits.
    model_fit(path: PathBuf) -> Plan;
    preview_plan(settings: Settings) -> Plan;

    /// By their size alone, with no use of the network.
    suggested_models() -> Vec<Suggestion>;
    search_hub(words: String, cursor: Option<String>) -> SearchPage;
    hub_offer(address: String) -> Offer;
    /// As `model_fit`, from the headers on the hub.
    download_fit(order: Order) -> Plan;
    /// An empty one removes it.
    set_hub_token(token: String) -> TokenKept;
    /// Answers where the model will be.
    start_download(order: Order) -> PathBuf;
    pause_download(path: PathBuf, is_paused: bool) -> ();
    /// Deletes its unfinished parts.
    remove_download(path: PathBuf) -> ();

    download_pack(name: String) -> ();
    install_pack(path: PathBuf) -> ();
    remove_pack(name: String) -> ();
    /// Tunes the choice of devices alone. See `State.new_pack`.
    race_backends() -> ();
    dismiss_race() -> ();

    /// None if this is the newest version.
    check_for_update() -> Option<Update>;
    set_update_checks(is_on: bool) -> ();
    dismiss_update() -> ();

    import_text(text: String) -> Import;
    import_file(path: PathBuf) -> Import;
    /// Answers the name as it was stored. An existing name is refused unless `replace` is set.
    save_imported(name: String, settings: Settings, replace: bool) -> String;
    /// No name is the form.
    export_preset(name: Option<String>, format: ExportFormat) -> Exported;

    /// Text is read as the setting's type. No value goes back to the default.
    set_setting(key: String, value: Option<Value>) -> ();
    /// Puts the loaded model's load settings back in the form.
    revert_settings() -> ();
    /// See `State.replaced`.
    restore_replaced() -> ();
    forget_replaced() -> ();

    /// Rereads the presets' files.
    refresh_presets() -> ();
    /// Fills the form and reloads if need be. No name means the default settings.
    apply_preset(name: Option<String>) -> ();
    /// Stores the form. An existing name is refused unless `replace` is set, and a file that has changed
    /// since the form took it is left alone unless `overwrite_changes` is.
    save_preset(name: String, replace: bool, overwrite_changes: bool) -> PresetSaved;
    rename_preset(name: String, new_name: String) -> ();
    duplicate_preset(name: String) -> ();
    delete_preset(name: String) -> ();

    /// No id starts a new chat.
    open_chat(id: Option<i64>) -> ();
    rename_chat(id: i64, title: String) -> ();
    pin_chat(id: i64, is_pinned: bool) -> ();
    list_more_chats() -> ();
    search_chats(words: String) -> Vec<ChatHit>;
    open_message(chat: i64, message: i64) -> ();
    /// The branch on show.
    chat_as_markdown(id: i64) -> String;
    /// Every branch. No id is all chats.
    chats_as_json(id: Option<i64>) -> String;
    /// Answers how many there were.
    import_chats(path: PathBuf) -> u32;
    delete_chat(id: i64) -> ();
    /// Undoes a delete, for up to a minute.
    restore_chat(id: i64) -> ();
    /// Shows another of a message's `versions`.
    show_version(message: i64) -> ();
    /// Once this answers, the text is stored.
    send(text: String) -> ();
    /// Sends another version of a question in the open chat.
    edit_question(message: i64, text: String) -> ();
    /// Adds another version of a reply, with this text.
    edit_reply(message: i64, text: String) -> ();
    /// Writes another version of a reply in the open chat.
    regenerate(message: i64) -> ();
    /// Goes on with the open chat's last reply from where it ended.
    continue_reply(message: i64) -> ();
    /// Goes on with a reply that found the context full, without the oldest turns of this one chat.
    leave_out_oldest(message: i64) -> ();
    /// Also ends a call of a tool.
    stop() -> ();
    /// Writes two more versions of a reply, one with each preset.
    compare(message: i64, presets: [String; 2]) -> ();
    /// `keep` is the version to show.
    end_comparison(keep: Option<i64>) -> ();

    save_draft(chat: Option<i64>, text: String) -> ();
    /// Of the open chat. None is the settings' own.
    set_system_prompt(text: Option<String>) -> ();
    attach_file(path: PathBuf) -> ();
    /// `data` is Base64.
    attach_pasted(name: String, data: String) -> ();
    detach(id: i64) -> ();
    attachment_cost(id: i64) -> Count;

    /// They are off until `switch_tool_server`.
    add_tool_servers(json: String) -> ();
    remove_tool_server(name: String) -> ();
    /// Its command with the secrets that the view hides.
    reveal_tool_server(name: String) -> String;
    /// On also restarts it.
    switch_tool_server(name: String, is_on: bool) -> ();
    allow_tool(name: String, is_allowed: bool) -> ();
    set_must_call(must_call: bool) -> ();
    tools_cost() -> Count;
    answer_call(message: i64, index: usize, approval: Approval) -> ();

    set_api(settings: ApiSettings) -> ();
    override_wrong_output() -> ();
    set_idle_unload(seconds: Option<u32>) -> ();
    /// One of `Constants.zoom_percents`.
    set_zoom(percent: u32) -> ();
    /// See `State.is_form_borrowed`.
    restore_own_form() -> ();
    keep_form() -> ();

    /// Has the open chat and what is `typed` in it read, if the engine is free. It replaces the last such call.
    read_ahead(typed: String) -> ();
    set_read_ahead(is_on: bool) -> ();
    saved_contexts() -> SavedContexts;
    clear_contexts() -> ();

    /// Names the cause in anyone's llama.cpp log.
    explain_log(text: String) -> Failure;
    /// The newest lines of the engine's log that hold every word of `search`.
    engine_log(search: String) -> LogLines;
    /// For a bug report: versions, hardware, settings, plan and evidence, with nothing private.
    bug_report(failure: Option<Failure>) -> String;

    charts(width: u32, height: u32) -> Vec<Chart>;
    /// While a size is given, each plan is followed by its chart, which takes some twenty dry runs.
    watch_context_chart(size: Option<(u32, u32)>) -> ();
    /// Probes the devices and plans again, for when other programs have freed memory.
    replan() -> ();

    /// Races variations of the form's settings. The loaded model is unloaded until it ends; a load ends it.
    start_tune(workloads: Vec<Workload>, budget_seconds: u32) -> ();
    /// The results so far are kept.
    cancel_tune() -> ();
    /// Puts a row's settings in the form, and loads them.
    use_tuned(number: u32) -> ();
    /// Stores a row's settings, and leaves the form as it is. An existing name is refused unless `replace` is set.
    save_tuned(number: u32, name: String, replace: bool) -> ();
    /// None until a run has ended.
    tune_chart(width: u32, height: u32) -> Option<Chart>;
}
