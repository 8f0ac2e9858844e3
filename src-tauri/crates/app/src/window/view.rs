//! Everything that the window is told. It keeps no state of its own but what is being typed.

use std::path::PathBuf;

use plimsoll_api::{LoggedRequest, OpenRequest};
use plimsoll_chat::ChatEvent;
use plimsoll_core::cache_map::CacheMap;
use plimsoll_core::chat::Reading;
use plimsoll_core::model::{Loaded, ModelInfo};
use plimsoll_core::plan::Plan;
use plimsoll_core::rules::Unavailable;
use plimsoll_core::settings::Spec;
use plimsoll_core::speculation::{Drafter, Slowdown};
use plimsoll_core::tune::TuneReport;
use plimsoll_core::{Failure, Settings, Value};
use plimsoll_library::Retry;
use plimsoll_library::catalogue::Listing;
use plimsoll_releases::Update;
use plimsoll_runtime::{CheckStatus, InstanceId, Survey};
use plimsoll_store::secrets::SecretKept;
use plimsoll_store::{ApiSettings, Preset};
use plimsoll_telemetry::{Chart, Hardware};
use serde::Serialize;
use ts_rs::TS;

use super::speeds::Speeds;

/// Each event but those of the chats replaces the last of its kind. A new subscriber gets the current one of each.
#[derive(Debug, Clone, Serialize, TS)]
#[serde(tag = "type", content = "data", rename_all = "kebab-case")]
pub enum Event {
    Constants(Constants),
    State(Box<State>),
    Plan(Box<Planning>),
    Presets(Vec<Preset>),
    Api(Box<ApiView>),
    Models(Vec<LoadedModel>),
    Live(Live),
    Tune(Box<Tuning>),
    Library(Box<LibraryView>),
    Downloads(Vec<QueuedDownload>),
    /// A search, a listing or a header is waiting for its next try.
    HubRetry(Option<Retry>),
    /// Sent once: a file that is no model was dropped on the window, or with none, a folder of models.
    Dropped(Option<PathBuf>),
    #[serde(untagged)]
    Chat(ChatEvent),
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Constants {
    pub version: &'static str,
    pub hardware: Hardware,
    pub fields: Vec<Field>,
    pub starter_name: &'static str,
    pub embedder_name: &'static str,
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
    /// Something that the user asked for failed, and whatever was loaded still is.
    pub problem: Option<Failure>,
    /// `problem` is a plan's refusal, which `load_anyway` overrides.
    pub can_load_anyway: bool,
    /// A load was asked for and has not begun: it is being planned, or waits for room. Until then, `engine` is the old one.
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
    /// The last model was not loaded at this start, since its settings have not been seen to work.
    pub is_held_back: bool,
    /// The pack that has just been installed, and has not been raced against Vulkan.
    pub new_pack: Option<&'static str>,
    /// A newer version, once a check has found one.
    pub update: Option<Update>,
    pub checks_for_updates: bool,
    /// The model was unloaded for being idle or to make room, and the next message loads it again.
    pub is_dozing: bool,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct SpeculationView {
    /// The files beside the form's model that can draft for it.
    pub offers: Vec<DrafterOffer>,
    /// The loaded setting was measured to be slower than no speculation.
    pub slowdown: Option<Slowdown>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct DrafterOffer {
    pub kind: Drafter,
    pub path: PathBuf,
    pub size_bytes: u64,
}

/// The plan for the form's settings. With nothing to apply, it is the one that the model was loaded by.
#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct Planning {
    pub plan: Option<Plan>,
    pub stage: Stage,
    /// The names of the loaded models that would be unloaded to make room for it.
    pub unloads: Vec<String>,
    /// Why there is no plan.
    pub failure: Option<Failure>,
    /// Memory against context, while the window asks for it with `watch_context_chart`.
    pub chart: Option<Chart>,
    pub speeds: Speeds,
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

#[derive(Debug, Clone, Serialize, TS)]
pub struct QueuedDownload {
    /// Where the model or the archive will be. It also names the download in commands.
    pub path: PathBuf,
    pub name: String,
    /// The backend pack that it is, if it is no model.
    pub pack: Option<&'static str>,
    /// It is opened once it has arrived.
    pub is_starter: bool,
    pub status: DownloadStatus,
    /// The starter has come as a checkpoint, and the bytes now count its conversion.
    pub is_converting: bool,
    pub done_bytes: u64,
    pub total_bytes: u64,
    pub bytes_per_second: Option<u64>,
    /// What cancelling it would delete.
    pub discardable_bytes: u64,
    /// Set while a running one waits to try again.
    pub retry: Option<Retry>,
    /// Where its new files go, if the repository has changed since an earlier download.
    pub newer_folder: Option<PathBuf>,
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum DownloadStatus {
    Waiting,
    Running,
    Paused,
    Failed,
    Done,
}

#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct LibraryView {
    pub listing: Listing,
    pub is_scanning: bool,
    /// Where downloads go.
    pub models_folder: PathBuf,
    /// Plimsoll's own downloads.
    pub deletable: Vec<PathBuf>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct ApiView {
    /// A key that has not been read from the keyring is its reference, which `set_api` takes back.
    pub settings: ApiSettings,
    pub key_kept: Option<SecretKept>,
    /// While it listens.
    pub url: Option<String>,
    /// Why it is on and does not listen.
    pub failure: Option<Failure>,
    /// The name that clients give for the form's model.
    pub model: Option<String>,
    /// Being served, or waiting. The oldest is first.
    pub open_requests: Vec<OpenRequest>,
    /// Requests get `wrong-output` until the user overrides it.
    pub is_blocked: bool,
    /// Newest first.
    pub log: Vec<LoggedRequest>,
}

/// A model that the runtime holds, is loading, or has lost.
#[derive(Debug, Clone, Serialize, TS)]
pub struct LoadedModel {
    pub id: InstanceId,
    pub name: String,
    pub path: PathBuf,
    /// A preset that loads just this.
    pub preset: Option<String>,
    /// Whether `chat_with` takes it.
    pub can_chat: bool,
    pub is_embedder: bool,
    /// It is the one that the window chats with.
    pub is_chat_model: bool,
    pub state: ModelState,
    /// As in the load bars. It is empty while nothing is known.
    pub memory: Vec<DeviceShare>,
    pub context_tokens: Option<u32>,
    pub check: Option<CheckStatus>,
    /// It is unloaded neither to make room nor for being idle.
    pub is_pinned: bool,
    /// Who it is working for now: the window, or an API client by the name that it gives.
    pub users: Vec<String>,
    pub waiting_requests: u32,
    pub last_user: Option<String>,
    /// In milliseconds since 1970.
    pub last_used_at: Option<u64>,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum ModelState {
    Planning,
    /// For other models to end their replies and make room.
    Waiting,
    Loading {
        fraction: f32,
    },
    Ready,
    Stopping,
    /// It stays listed until `unload_model`, or until it is loaded again.
    Failed {
        failure: Failure,
    },
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct DeviceShare {
    /// "RAM", or the card's name.
    pub label: String,
    pub is_gpu: bool,
    pub bytes: u64,
}

/// Sent every second, and when a load or a reply ends or the plan changes.
#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct Live {
    /// RAM first. With no GPU bar, VRAM is unknown.
    pub bars: Vec<Bar>,
    pub cached_tokens: Option<u32>,
    pub context_tokens: Option<u32>,
    /// Of the chat's model.
    pub cache_map: Option<CacheMap>,
    pub reading_ahead: Option<Reading>,
    /// Of all the replies that the chat's model is writing, or else of its last one.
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
    pub safe_limit_bytes: Option<u64>,
    /// This and the next six are the chat's model's.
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
    /// Every other loaded model that has anything here.
    pub models: Vec<BarModel>,
    /// What the form's model would hold, once it is applied or loaded.
    pub planned_bytes: Option<u64>,
    /// What the models that would stay loaded beside it hold now.
    pub staying_bytes: u64,
    /// Memory has spilled into RAM, or the margin is gone.
    pub warning: Option<String>,
    /// Other programs, the system and Plimsoll's own window.
    pub others_bytes: Option<u64>,
    pub load_percent: Option<u32>,
    pub temperature_celsius: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct BarModel {
    pub id: InstanceId,
    pub name: String,
    /// Its buffers, and what the system says that it holds beyond them.
    pub bytes: u64,
}
