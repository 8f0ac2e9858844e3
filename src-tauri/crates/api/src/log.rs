//! The latest requests. It is in memory only, and has no word of a prompt or a reply but for a divergence's excerpt.

use std::collections::VecDeque;
use std::time::{SystemTime, UNIX_EPOCH};

use plimsoll_core::Code;
use plimsoll_core::chat::{Divergence, Reply, Reread};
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
    pub reread: Option<Reread>,
    pub divergence: Option<Divergence>,
    pub code: Option<Code>,
    /// A failure's message, or a note.
    pub remark: Option<String>,
}

/// Newest first.
#[derive(Default)]
pub struct RequestLog(pub VecDeque<LoggedRequest>);

impl LoggedRequest {
    /// Of several replies, all but the tokens written are those of the first.
    pub(crate) fn count(&mut self, replies: &[Reply]) {
        let (first, usage) = (&replies[0], &replies[0].usage);
        (self.prompt_tokens, self.reused_tokens) = (Some(usage.prompt_tokens), Some(usage.reused_tokens));
        self.generated_tokens = Some(replies.iter().map(|reply| reply.usage.generated_tokens).sum());
        (self.tokens_per_second, self.reread) = (usage.tokens_per_second(), usage.reread);
        self.divergence.clone_from(&first.divergence);
        self.remark = Some(first.notes().join(" ")).filter(|notes| !notes.is_empty());
    }
}

impl RequestLog {
    pub(crate) fn add(&mut self, request: LoggedRequest) {
        let ended_at = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        let number = self.0.front().map_or(1, |last| last.number + 1);
        self.0.push_front(LoggedRequest { number, ended_at, ..request });
        self.0.truncate(KEPT_REQUESTS);
    }
}
