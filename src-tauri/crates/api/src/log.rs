//! The latest requests. It holds no word of a prompt or a reply.

use std::collections::VecDeque;
use std::time::{SystemTime, UNIX_EPOCH};

use plimsoll_core::Code;
use serde::Serialize;
use ts_rs::TS;

const KEPT_REQUESTS: usize = 100;

#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct LoggedRequest {
    pub number: u64,
    pub ended_at: u64,
    pub route: String,
    pub status: u16,
    pub seconds: f64,
    /// The one that answered.
    pub model: Option<String>,
    pub prompt_tokens: Option<u32>,
    pub reused_tokens: Option<u32>,
    pub generated_tokens: Option<u32>,
    pub tokens_per_second: Option<f64>,
    pub code: Option<Code>,
    /// A failure's message, or a note.
    pub remark: Option<String>,
}

/// Newest first.
#[derive(Default)]
pub struct RequestLog(pub VecDeque<LoggedRequest>);

impl RequestLog {
    pub(crate) fn add(&mut self, request: LoggedRequest) {
        let ended_at = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        let number = self.0.front().map_or(1, |last| last.number + 1);
        self.0.push_front(LoggedRequest { number, ended_at, ..request });
        self.0.truncate(KEPT_REQUESTS);
    }
}
