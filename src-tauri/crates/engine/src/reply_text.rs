//! Turns generated tokens into a reply's text, reasoning and calls.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use llama_cpp_4::token::LlamaToken;
use plimsoll_core::text_stream::TextStream;
use plimsoll_core::tools::{ToolCall, fallback};
use serde_json::Value;

use crate::error::Result;
use crate::llama::{Model, Token};
use crate::prompt::Format;

/// llama.cpp's parser takes the whole reply each time, so it gets at most this share of the time.
const PARSE_TIME_SHARE: u32 = 200;

#[derive(Default)]
pub struct Parts {
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<ToolCall>,
}

pub struct ReplyText<'a> {
    model: &'a Model,
    format: Format,
    markers: Vec<String>,
    stream: TextStream,
    sent: Parts,
    next_parse: Instant,
}

impl<'a> ReplyText<'a> {
    pub fn new(model: &'a Model, format: Format, stops: Vec<String>) -> Self {
        let (stream, markers) = (TextStream::new(stops.into_iter().chain(format.stops())), format.markers());
        Self { model, format, markers, stream, sent: Parts::default(), next_parse: Instant::now() }
    }

    /// Goes on after `written`, which the app already has.
    pub fn resume(&mut self, written: &str) {
        if !written.is_empty() {
            self.stream.push(written.as_bytes());
            self.take_new();
        }
    }

    pub fn push(&mut self, token: Token) -> Result<()> {
        let bytes = self.model.bytes_of(token)?;
        if !self.model.token_is_control(LlamaToken(token))
            || self.markers.iter().any(|marker| marker.as_bytes() == bytes)
        {
            self.stream.push(&bytes);
        }
        Ok(())
    }

    pub fn met_stop(&self) -> Option<&str> {
        self.stream.met_stop()
    }

    /// What the reply has gained since the last call. Calls come only with [`finish`](Self::finish).
    pub fn take_new(&mut self) -> Parts {
        let started = Instant::now();
        if started < self.next_parse {
            return Parts::default();
        }
        let Parts { text, reasoning, .. } =
            parse(&self.format, self.stream.settled(), true).unwrap_or_default();
        self.next_parse = started + (started.elapsed() * PARSE_TIME_SHARE).min(Duration::from_millis(400));
        let text = if self.format.has_tagged_calls { fallback::before_calls(&text) } else { &text };
        Parts {
            text: advance(&mut self.sent.text, text),
            reasoning: advance(&mut self.sent.reasoning, &reasoning),
            calls: Vec::new(),
        }
    }

    /// A reply or a call that does not parse keeps its text. One that breaks its schema is refused.
    pub fn finish(self, is_cut_short: bool) -> Result<Parts> {
        let whole = self.stream.finish();
        let is_sound = |call: &ToolCall| {
            serde_json::from_str::<Value>(&call.arguments).is_ok_and(|value| value.is_object())
        };
        let mut parsed = parse(&self.format, &whole, false);
        parsed
            .iter_mut()
            .filter(|_| !self.format.allows_parallel_calls)
            .for_each(|parts| parts.calls.truncate(1));
        let parsed = parsed.filter(|parts| !is_cut_short && parts.calls.iter().all(is_sound));
        let mut parts = parsed.unwrap_or_else(|| without_calls(&self.format, &whole));
        if self.format.has_tagged_calls {
            (parts.text, parts.calls) = fallback::parse(&parts.text);
        }
        parts.calls.iter_mut().filter(|call| call.id.is_empty()).for_each(|call| call.id = new_call_id());
        if let Some(constraint) = &self.format.constraint {
            constraint.check(&parts.text, &mut parts.calls, is_cut_short)?;
        }
        Ok(parts)
    }
}

fn parse(format: &Format, text: &str, is_partial: bool) -> Option<Parts> {
    let Some(rendered) = format.rendered.as_ref().filter(|_| format.is_parsed) else {
        return Some(Parts { text: text.to_owned(), ..Parts::default() });
    };
    let message = rendered.parse(text, is_partial)?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let call = |call: &Value| ToolCall {
        id: text(&call["id"]),
        name: text(&call["function"]["name"]),
        arguments: text(&call["function"]["arguments"]),
    };
    let calls = message["tool_calls"].as_array().into_iter().flatten().map(call).collect();
    Some(Parts { text: text(&message["content"]), reasoning: text(&message["reasoning_content"]), calls })
}

/// All that follows the reasoning is text.
fn without_calls(format: &Format, whole: &str) -> Parts {
    // llama.cpp gives an empty message for a reply that leaves its template's format at once.
    let is_in_tags = format.markers().iter().any(|tag| whole.trim_start().starts_with(tag.as_str()));
    let is_read = |parts: &Parts| {
        is_in_tags || whole.trim().is_empty() || !(parts.text.is_empty() && parts.reasoning.is_empty())
    };
    let Some(Parts { text, reasoning, .. }) = parse(format, whole, true).filter(is_read) else {
        return Parts { text: whole.to_owned(), ..Parts::default() };
    };
    let thought = whole.find(&reasoning).map_or(0, |start| start + reasoning.len());
    let (ends, after) = (format.thinking_ends(), whole[thought..].trim_start());
    let after_tag = ends.first().and_then(|tag| after.strip_prefix(tag)).map(str::trim_start);
    let has_ended = reasoning.is_empty() || ends.iter().any(|tag| after.starts_with(tag));
    let rest = after_tag.or(has_ended.then_some(after));
    let text = rest.filter(|_| format.has_native_calls).map_or(text, str::to_owned);
    Parts { text, reasoning, calls: Vec::new() }
}

/// Some templates insist on nine letters or digits.
fn new_call_id() -> String {
    format!("{:09x}", RandomState::new().hash_one(0) >> 28)
}

/// The part of `whole` beyond `sent`, which then includes it.
fn advance(sent: &mut String, whole: &str) -> String {
    let new = whole.strip_prefix(sent.as_str()).unwrap_or_default().to_owned();
    *sent += &new;
    new
}
