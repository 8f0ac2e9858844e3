//! The one error type that crosses crates, processes and the window's bridge.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::settings::{Key, Settings, Value};
use crate::units::grouped;

pub type Result<T> = std::result::Result<T, Failure>;

/// Scripts match on these names, so a code is never renamed or removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    ModelMissing,
    ModelNotGguf,
    ModelTruncated,
    ModelShardMissing,
    ModelUnsupported,
    ModelIsCompanion,
    InvalidSetting,
    MtpMissing,
    DraftMismatch,
    CacheTypeUnsupported,
    OutOfMemory,
    ContextFull,
    TemplateError,
    WrongOutput,
    EngineCrashed,
    EngineStalled,
    DeviceLost,
    BackendUnavailable,
    CpuUnsupported,
    DownloadFailed,
    /// A backend pack is damaged, unsafe, or for another build.
    PackRefused,
    TokenNeeded,
    StorageFailed,
    ToolFailed,
    WrongKey,
    /// The API does not answer to this host or origin.
    Forbidden,
    /// The API's queue is full, Tune has the machine, or the user has unloaded the model.
    Busy,
    InvalidRequest,
    /// A finished reply breaks the schema that it was held to.
    InvalidReply,
    Cancelled,
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Failure {
    pub code: Code,
    /// What happened and why, in plain sentences.
    pub message: String,
    /// The engine's or the system's own lines.
    pub evidence: Vec<String>,
    pub fixes: Vec<Fix>,
    /// None where the engine had no part in it, or a log does not say.
    #[serde(default)]
    pub phase: Option<Phase>,
    /// It was found in another program's log, so nothing of this machine or its settings bears on it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(feature = "ts", ts(as = "Option<bool>", optional))]
    pub is_foreign: bool,
    /// Of `context-full`, for clients that read these figures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "ts", ts(optional))]
    pub overflow: Option<Overflow>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Overflow {
    pub prompt_tokens: u32,
    pub context_tokens: u32,
}

/// What was being done when a failure came.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(tag = "name", rename_all = "kebab-case")]
pub enum Phase {
    Starting,
    Probing,
    Planning,
    Loading,
    /// `token` is how many had been read, where that is known.
    Reading {
        token: Option<u32>,
    },
    Drafting,
    Generating,
    Idle,
}

/// A change of settings that answers a failure. With no change, it is a restart.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Fix {
    pub label: String,
    pub set: Settings,
    /// What the user gives up for it.
    #[serde(default)]
    pub cost: Option<String>,
}

impl Fix {
    pub fn new<T>(label: impl Into<String>, key: &Key<T>, value: impl Into<Value>) -> Self {
        Self { label: label.into(), set: Settings::default().with(key, value), cost: None }
    }

    pub fn restart() -> Self {
        Self { label: "Restart the engine".into(), set: Settings::default(), cost: None }
    }

    pub fn costing(self, cost: impl Into<String>) -> Self {
        Self { cost: Some(cost.into()), ..self }
    }

    pub fn and<T>(self, key: &Key<T>, value: impl Into<Value>) -> Self {
        Self { set: self.set.with(key, value), ..self }
    }
}

impl Failure {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            evidence: Vec::new(),
            fixes: Vec::new(),
            phase: None,
            is_foreign: false,
            overflow: None,
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidRequest, message)
    }

    pub fn cancelled() -> Self {
        Self::new(Code::Cancelled, "Cancelled.")
    }

    pub fn with_evidence(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(lines);
        self
    }

    /// A phase that is already known is the more exact one, and stays.
    pub fn during(self, phase: Phase) -> Self {
        Self { phase: self.phase.or(Some(phase)), ..self }
    }

    pub fn with_fix(mut self, fix: Fix) -> Self {
        self.fixes.push(fix);
        self
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Completes "while …".
impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Starting => "starting",
            Self::Probing => "looking for devices",
            Self::Planning => "planning the memory",
            Self::Loading => "loading the model",
            Self::Reading { token: Some(token) } => {
                return write!(f, "reading the prompt at token {}", grouped(*token));
            }
            Self::Reading { token: None } => "reading the prompt",
            Self::Drafting => "drafting",
            Self::Generating => "generating",
            Self::Idle => "idle",
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.code)
    }
}

impl std::error::Error for Failure {}
