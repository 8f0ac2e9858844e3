//! Everything that the window is told. It keeps no state of its own but what is being typed.

use std::path::PathBuf;

use plimsoll_core::chat::{Reading, Usage};
use plimsoll_core::check::CheckReport;
use plimsoll_core::model::{Loaded, ModelInfo};
use plimsoll_core::plan::Plan;
use plimsoll_core::rules::Unavailable;
use plimsoll_core::settings::Spec;
use plimsoll_core::tune::TuneReport;
use plimsoll_core::{Failure, Settings, Value};
use plimsoll_library::Retry;
use plimsoll_releases::Update;
use plimsoll_store::{Chat, ChatSummary, Draft, Preset};
use plimsoll_telemetry::{Chart, Hardware};
use serde::Serialize;
use ts_rs::TS;

pub use super::api::{ApiView, LoggedRequest};
pub use super::comparison::Comparison;
pub use super::downloads::{DownloadStatus, QueuedDownload};
pub use super::library::LibraryView;
pub use super::speculation::SpeculationView;
pub use super::tool_servers::ToolsView;
use crate::Survey;

/// Each event replaces the last of its kind. A new subscriber gets the current one of each.
#[derive(Debug, Clone, Serialize, TS)]
#[serde(tag = "type", content = "data", rename_all = "kebab-case")]
pub enum Event {
    Constants(Constants),
    State(Box<State>),
    Plan(Box<Planning>),
    Presets(Vec<Preset>),
    Chats(Vec<ChatSummary>),
    /// Whether there are more chats than those listed.
    MoreChats(bool),
    /// Of the open chat.
    Draft(Draft),
    Comparison(Option<Comparison>),
    Tools(ToolsView),
    Api(Box<ApiView>),
    /// The open chat; none is a new one, which is stored with its first message.
    Chat(Option<Chat>),
    /// The reply being written, which may belong to a chat that is not open.
    Reply(Option<LiveReply>),
    Live(Live),
    Tune(Box<Tuning>),
    Library(Box<LibraryView>),
    Downloads(Vec<QueuedDownload>),
    /// A search, a listing or a header is waiting for its next try.
    HubRetry(Option<Retry>),
    /// Sent once: a file that is no model was dropped on the window, or with none, a folder of models.
    Dropped(Option<PathBuf>),
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Constants {
    pub version: &'static str,
    pub hardware: Hardware,
    pub fields: Vec<Field>,
    pub starter_name: &'static str,
    pub data_folder: PathBuf,
    /// Whether this build knows where releases are published.
    pub knows_releases: bool,
    pub zoom_percents: Vec<u32>,
    pub most_chat_hits: usize,
    pub max_attachment_bytes: u64,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Field {
    pub spec: Spec,
    pub default: Value,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct State {
    pub engine: EngineState,
    /// The header of the form's model, which is not always the loaded one.
    pub model: Option<ModelInfo>,
    /// The form: only the keys that were set.
    pub settings: Settings,
    /// The keys whose change waits for Apply.
    pub unapplied: Vec<&'static str>,
    pub unavailable: Vec<Unavailable>,
    pub preset: Option<String>,
    pub preset_modified: bool,
    /// The keys whose unsaved values a switch of model or preset has replaced. `restore_replaced` undoes it.
    pub replaced: Vec<&'static str>,
    pub recent_models: Vec<PathBuf>,
    pub download: Option<Download>,
    /// Something that the user asked for failed, and whatever was loaded still is.
    pub problem: Option<Failure>,
    /// `problem` is a plan's refusal, which `load_anyway` overrides.
    pub can_load_anyway: bool,
    /// A load was asked for and is being planned. Until that is done, `engine` is the old one.
    pub preparing: bool,
    /// None until the first probe has answered.
    pub survey: Option<Survey>,
    pub speculation: SpeculationView,
    /// The check of the loaded model, or of the one whose check ended its engine.
    pub check: Option<CheckStatus>,
    /// The preference.
    pub reads_ahead: bool,
    /// The preference.
    pub idle_seconds: Option<u32>,
    /// The preference, which the shell applies.
    pub zoom_percent: u32,
    /// The pack that has just been installed, and has not been raced against Vulkan.
    pub new_pack: Option<&'static str>,
    /// A newer version, once a check has found one.
    pub update: Option<Update>,
    pub checks_for_updates: bool,
    /// The model was unloaded for being idle, and the next message loads it again.
    pub is_dozing: bool,
    /// The API or a comparison has changed the form, and `restore_own_form` brings back the user's.
    pub is_form_borrowed: bool,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct CheckStatus {
    pub stage: CheckStage,
    /// While it runs, the step in hand is the first that is `not-run`.
    pub report: CheckReport,
    /// How far the check is, or that of the setting being tried.
    pub fraction: f32,
    /// The verdict is that of an earlier load of the same settings, engine and driver.
    pub is_remembered: bool,
    /// While searching: the label of the fix being tried.
    pub trying: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum CheckStage {
    Running,
    /// It has made way for a reply, and goes on afterwards.
    Waiting,
    /// The output was wrong. The model is unloaded while other settings are tried.
    Searching,
    Skipped,
    /// `report` has its verdict.
    Done,
}

/// The plan for the form's settings. With nothing to apply, it is the one that the model was loaded by.
#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct Planning {
    pub plan: Option<Plan>,
    pub stage: Stage,
    /// Why there is no plan.
    pub failure: Option<Failure>,
    /// Memory against context, while the window asks for it with `watch_context_chart`.
    pub chart: Option<Chart>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// `plan` is for earlier settings.
    Outdated,
    /// `plan` is interpolated from earlier dry runs, and has no notes.
    Estimated,
    /// `plan` is exact and does not fit.
    FindingFixes,
    #[default]
    Exact,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum EngineState {
    Off,
    Loading { model: ModelInfo, fraction: f32 },

    Ready { model: ModelInfo, loaded: Loaded, plan: Box<Plan> },
    Failed { failure: Failure },
}

/// The race that is on, or else the last one.
#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct Tuning {
    pub stage: TuneStage,
    /// The name of the model that is raced.
    pub model: String,
    /// The number of the row that is being timed.
    pub running: Option<u32>,
    /// A model was unloaded for the race, and is loaded again after it.
    pub reloads: bool,
    pub report: Option<TuneReport>,
    /// Why there was no race.
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum TuneStage {
    #[default]
    Idle,
    Running,
    Stopping,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Download {
    pub converting: bool,
    pub retry: Option<Retry>,
    pub done_bytes: u64,
    pub total_bytes: u64,
}

#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct LiveReply {
    pub chat: i64,
    pub message: i64,
    /// The whole text so far, so that a missed event loses nothing.
    pub text: String,
    pub reasoning: String,
    /// Prompt tokens read so far. Reading is over when this reaches `usage.prompt_tokens`.
    pub read_tokens: u32,
    /// Until then, if it can be told.
    pub seconds_left: Option<f32>,
    pub usage: Usage,
}

/// Sent every second, and when a load or a reply ends or the plan changes.
#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct Live {
    /// RAM first. With no GPU bar, VRAM is unknown.
    pub bars: Vec<Bar>,
    pub cached_tokens: Option<u32>,
    pub context_tokens: Option<u32>,
    pub reading_ahead: Option<Reading>,
    /// Of the reply being written, or else of the last one.
    pub tokens_per_second: Option<f64>,
}

/// One device's load bar. What is not known is none, never zero.
#[derive(Debug, Clone, Default, PartialEq, Serialize, TS)]
pub struct Bar {
    /// The engine's name for it, if the engine can use it.
    pub name: Option<String>,
    pub is_gpu: bool,
    /// "RAM", or the card's name.
    pub label: String,
    pub total_bytes: Option<u64>,
    /// The parts below, together.
    pub used_bytes: Option<u64>,
    /// How far the device can safely be loaded.
    pub load_line_bytes: Option<u64>,
    pub weights_bytes: u64,
    pub cache_bytes: u64,
    /// The part of `cache_bytes` that holds tokens.
    pub cache_filled_bytes: u64,
    pub compute_bytes: u64,
    pub draft_bytes: u64,
    /// What the system says that the engine holds beyond those buffers.
    pub overhead_bytes: Option<u64>,
    /// What the system says that the engine holds in all.
    pub measured_bytes: Option<u64>,
    /// What the engine would hold in place of all that, once the form is applied or loaded.
    pub planned_bytes: Option<u64>,
    /// Memory has spilled into RAM, or the margin is gone.
    pub warning: Option<String>,
    /// Other programs, the system and Plimsoll's own window.
    pub others_bytes: Option<u64>,
    pub load_percent: Option<u32>,
    pub temperature_celsius: Option<u32>,
}
