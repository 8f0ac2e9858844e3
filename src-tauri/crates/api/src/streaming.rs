//! Keeps a stream in step with the finished reply: its deltas, joined, are that reply.

use plimsoll_core::chat::{Delta, FinishReason, Reply};
use plimsoll_core::tools::SentCalls;
use plimsoll_core::{Code, Failure, Result};

/// What a client has had of one reply.
#[derive(Default)]
pub struct Sent {
    streams_calls: bool,
    reasoning: String,
    text: String,
    calls: SentCalls,
    picks: usize,
}

impl Sent {
    pub fn new(streams_calls: bool) -> Self {
        Self { streams_calls, ..Self::default() }
    }

    /// What of `delta` can go out now. Text waits once a call has begun, since a stream cannot go back to that call.
    pub fn pass(&mut self, mut delta: Delta) -> Delta {
        if !self.calls.0.is_empty() {
            (delta.reasoning, delta.text) = Default::default();
        }
        delta.calls.retain(|_| self.streams_calls);
        self.reasoning += &delta.reasoning;
        self.text += &delta.text;
        delta.calls.iter().for_each(|call| self.calls.add(call));
        self.picks += delta.picks.len();
        delta
    }

    /// All that the client still lacks, in order.
    pub fn rest(mut self, reply: &Reply) -> Result<Vec<Delta>> {
        let has_begun_call = !self.calls.0.is_empty();
        if !self.calls.lead_to(&reply.tool_calls) {
            // The call stays unfinished, as the reason for the end says. Its text is not sent a second time.
            let broken =
                "The model began a tool call and did not finish it. A stop string may have ended its reply.";
            return match reply.finish_reason {
                FinishReason::Length => Ok(Vec::new()),
                _ => Err(Failure::new(Code::InvalidReply, broken)),
            };
        }
        let calls =
            reply.tool_calls.iter().enumerate().filter_map(|(index, call)| self.calls.advance(index, call));
        let calls = Delta { calls: calls.collect(), ..Delta::default() };
        let words = Delta {
            reasoning: beyond(&reply.reasoning, &self.reasoning).into(),
            text: beyond(&reply.text, &self.text).into(),
            picks: reply.picks.get(self.picks..).unwrap_or_default().to_vec(),
            ..Delta::default()
        };
        Ok(if has_begun_call { vec![calls, words] } else { vec![words, calls] })
    }
}

/// The parser may trim a whole reply otherwise than it did a part.
pub fn beyond<'a>(whole: &'a str, start: &str) -> &'a str {
    whole.strip_prefix(start).or_else(|| whole.trim_start().strip_prefix(start.trim())).unwrap_or_default()
}
