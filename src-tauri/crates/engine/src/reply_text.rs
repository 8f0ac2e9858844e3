//! Turns generated tokens into a reply's text, reasoning and calls.

use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::time::{Duration, Instant};

use llama_cpp_4::token::LlamaToken;
use plimsoll_core::chat::{Delta, Given};
use plimsoll_core::text_stream::TextStream;
use plimsoll_core::tools::{CallDelta, SentCalls, ToolCall, fallback};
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

pub struct ReplyText {
    model: Rc<Model>,
    format: Format,
    markers: Vec<String>,
    stream: TextStream,
    sent_text: String,
    sent_reasoning: String,
    sent_calls: SentCalls,
    /// What the reply had before it went on.
    pub given: Option<Given>,
    next_parse: Instant,
}

impl ReplyText {
    pub fn new(model: Rc<Model>, format: Format, stops: Vec<String>) -> Self {
        let (stream, markers) = (TextStream::new(stops.into_iter().chain(format.stops())), format.markers());
        let (sent_text, sent_reasoning, sent_calls) = Default::default();
        Self {
            model,
            format,
            markers,
            stream,
            sent_text,
            sent_reasoning,
            sent_calls,
            given: None,
            next_parse: Instant::now(),
        }
    }

    /// Goes on after `written`, which the app already has.
    pub fn resume(&mut self, written: &str) {
        if !written.is_empty() {
            self.stream.push(written.as_bytes());
            let Delta { text, reasoning, .. } = self.take_new();
            self.given = Some(Given { text, reasoning });
            // A call is of no use without its start.
            self.sent_calls = SentCalls::default();
        }
    }

    pub fn push(&mut self, token: Token) -> Result<()> {
        self.stream.push(&shown_bytes(&self.model, &self.markers, token)?);
        Ok(())
    }

    pub fn met_stop(&self) -> Option<&str> {
        self.stream.met_stop()
    }

    /// What the reply has gained since the last call.
    pub fn take_new(&mut self) -> Delta {
        let started = Instant::now();
        if started < self.next_parse {
            return Delta::default();
        }
        let Parts { text, reasoning, calls } =
            parse(&self.format, self.stream.settled(), true).unwrap_or_default();
        let (text, calls) = match self.format.has_tagged_calls {
            true => (fallback::before_calls(&text), fallback::begun_calls(&text)),
            false => (&*text, calls),
        };
        self.next_parse = started + (started.elapsed() * PARSE_TIME_SHARE).min(Duration::from_millis(400));
        Delta {
            text: advance(&mut self.sent_text, text),
            reasoning: advance(&mut self.sent_reasoning, &reasoning),
            calls: self.new_of_calls(calls),
            ..Delta::default()
        }
    }

    /// Only what the rest of the reply cannot take back.
    fn new_of_calls(&mut self, calls: Vec<ToolCall>) -> Vec<CallDelta> {
        let Some(constraint) = &self.format.constraint else { return Vec::new() };
        let (count, most) = (calls.len(), if self.format.allows_parallel_calls { usize::MAX } else { 1 });
        let mut new = Vec::new();
        for (index, mut call) in calls.into_iter().enumerate().take(most) {
            let is_last = index + 1 == count;
            // The parser closes what is open, and gives a name before it has ended.
            let open = call.arguments.trim_end_matches(['{', '}', ']', '"', ' ', '\n']);
            let written = if is_last { open } else { &call.arguments };
            let Some(certain) = constraint.certain_part(&call.name, written).filter(|_| !written.is_empty())
            else {
                break;
            };
            let is_held = certain.len() < written.len();
            call.arguments.truncate(certain.len());
            if call.id.is_empty() {
                call.id = new_call_id();
            }
            new.extend(self.sent_calls.advance(index, &call));
            if is_held {
                break;
            }
        }
        new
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
        parts.calls.iter_mut().zip(self.sent_calls.0).for_each(|(call, sent)| call.id = sent.id);
        parts.calls.iter_mut().filter(|call| call.id.is_empty()).for_each(|call| call.id = new_call_id());
        if let Some(constraint) = &self.format.constraint {
            constraint.check(&parts.text, &mut parts.calls, is_cut_short)?;
        }
        Ok(parts)
    }
}

/// Whether a client would get the same reply from both runs of tokens.
pub fn is_same_reply(model: &Model, format: &Format, one: &[Token], other: &[Token]) -> bool {
    let markers = format.markers();
    let read = |tokens: &[Token]| {
        let bytes =
            tokens.iter().map(|token| (*token >= 0).then(|| shown_bytes(model, &markers, *token).ok())?);
        let whole = String::from_utf8(bytes.collect::<Option<Vec<_>>>()?.concat()).ok()?;
        let mut parts = parse(format, &whole, false)?;
        if format.has_tagged_calls {
            (parts.text, parts.calls) = fallback::parse(&parts.text);
        }
        let call =
            |call: ToolCall| Some((call.id, call.name, serde_json::from_str::<Value>(&call.arguments).ok()?));
        let calls = parts.calls.into_iter().map(call).collect::<Option<Vec<_>>>()?;
        // llama.cpp gives an empty message for what it cannot read.
        let [text, reasoning] = [parts.text, parts.reasoning].map(|text| text.trim().to_owned());
        (!(text.is_empty() && calls.is_empty())).then_some((text, reasoning, calls))
    };
    read(one).is_some_and(|one| Some(one) == read(other))
}

/// A control token is no part of the text, unless the parser needs to see it.
fn shown_bytes(model: &Model, markers: &[String], token: Token) -> Result<Vec<u8>> {
    let bytes = model.bytes_of(token)?;
    let is_shown =
        !model.token_is_control(LlamaToken(token)) || markers.iter().any(|marker| marker.as_bytes() == bytes);
    Ok(if is_shown { bytes } else { Vec::new() })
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
