//! Everything that the window is told. It keeps no state of its own but what is being typed.

use std::path::PathBuf;

use plimsoll_core::chat::Usage;
use plimsoll_core::model::{Loaded, ModelInfo};
use plimsoll_core::rules::Unavailable;
use plimsoll_core::settings::Spec;
use plimsoll_core::{Failure, Settings, Value};
use plimsoll_store::{Chat, ChatSummary, Preset};
use plimsoll_telemetry::Hardware;
use serde::Serialize;
use ts_rs::TS;

/// Each event replaces the last of its kind. A new subscriber gets the current one of each.
#[derive(Debug, Clone, Serialize, TS)]
#[serde(tag = "type", content = "data", rename_all = "kebab-case")]
pub enum Event {
    Constants(Constants),
    State(Box<State>),
    Presets(Vec<Preset>),
    Chats(Vec<ChatSummary>),
    /// The open chat; none is a new one, which is stored with its first message.
    Chat(Option<Chat>),
    /// The reply being written, which may belong to a chat that is not open.
    Reply(Option<LiveReply>),
    Live(Live),
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Constants {
    pub version: &'static str,
    pub hardware: Hardware,
    pub fields: Vec<Field>,
    pub starter_name: &'static str,
    pub data_folder: PathBuf,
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
    pub recent_models: Vec<PathBuf>,
    pub download: Option<Download>,
    /// Something that the user asked for failed, and whatever was loaded still is.
    pub problem: Option<Failure>,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum EngineState {
    Off,
    Loading {
        model: ModelInfo,
        fraction: f32,
    },
    /// `notes` says what was chosen for the user.
    Ready {
        model: ModelInfo,
        loaded: Loaded,
        notes: Vec<String>,
    },
    Failed {
        failure: Failure,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Download {
    pub converting: bool,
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
    pub usage: Usage,
}

/// Sent every second, and when a load or a reply ends.
#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct Live {
    /// RAM first. With no GPU bar, VRAM is unknown.
    pub bars: Vec<Bar>,
    pub cached_tokens: Option<u32>,
    pub context_tokens: Option<u32>,
    /// Of the reply being written, or else of the last one.
    pub tokens_per_second: Option<f64>,
}

/// One device's load bar. What is not known is none, never zero.
#[derive(Debug, Clone, Default, PartialEq, Serialize, TS)]
pub struct Bar {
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
    /// Other programs, the system and Plimsoll's own window.
    pub others_bytes: Option<u64>,
    pub load_percent: Option<u32>,
    pub temperature_celsius: Option<u32>,
}
