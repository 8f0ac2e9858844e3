//! A request for a reply, whichever API it came in.

use std::time::{SystemTime, UNIX_EPOCH};

use plimsoll_core::chat::{Conversation, FinishReason, Reading, Reply};
use plimsoll_core::{Code, Failure, Result, Settings};
use plimsoll_supervisor::Progress;
use serde_json::{Value, json};

use crate::call::Job;

pub struct Asked {
    pub model: String,
    pub conversation: Conversation,
    pub sampling: Settings,
    pub is_stream: bool,
}

/// Gives a reply an API's shape: whole, or as the frames of a stream.
pub trait Writer {
    fn whole(&self, model: &str, reply: &Reply) -> Value;
    fn begin(&mut self, model: &str, reading: Reading) -> String;
    fn add(&mut self, reasoning: &str, text: &str) -> String;
    fn end(&mut self, reply: &Reply) -> String;
}

pub fn run(
    asked: Asked,
    mut writer: impl Writer,
    Job { ticket, log, outlet, is_remote }: &mut Job,
) -> Result<Option<Value>> {
    let Asked { model, conversation, sampling, is_stream } = asked;
    let conversation = Conversation { is_confidential: *is_remote, ..conversation };
    // The engine repeats the start that it was given, but for a grammar, which holds only what follows.
    let unfinished =
        conversation.turns.last().filter(|turn| turn.is_unfinished && conversation.grammar.is_none());
    let given = unfinished.map(|turn| turn.content.clone());
    if is_stream {
        outlet.begin_stream();
    }
    let (mut sent_reasoning, mut sent_text) = (String::new(), String::new());
    let mut reply = ticket.reply(&model, conversation, &sampling, &mut |model, progress| {
        let is_first = log.model.replace(model.to_owned()).is_none();
        match progress {
            Progress::Reading(reading) if is_stream && is_first => {
                outlet.stream(writer.begin(model, reading))
            }
            Progress::Writing(delta) if is_stream => {
                outlet.stream(writer.add(&delta.reasoning, &delta.text));
                sent_reasoning += &delta.reasoning;
                sent_text += &delta.text;
            }
            _ => {}
        }
    })?;
    let usage = &reply.usage;
    (log.prompt_tokens, log.reused_tokens) = (Some(usage.prompt_tokens), Some(usage.reused_tokens));
    (log.generated_tokens, log.tokens_per_second) = (Some(usage.generated_tokens), usage.tokens_per_second());
    log.remark = Some(reply.notes().join(" ")).filter(|notes| !notes.is_empty());
    if reply.finish_reason == FinishReason::Cancelled {
        return Err(match ticket.cancel.is_cancelled() {
            true => {
                Failure::new(Code::Cancelled, "The client went away. What was read is kept for its retry.")
            }
            false => Failure::new(Code::Busy, "The model was unloaded in the window. Try again."),
        });
    }
    if let Some(given) = given {
        reply.text = beyond(&reply.text, &given).to_owned();
    }
    if !is_stream {
        return Ok(Some(writer.whole(log.model.as_deref().unwrap_or_default(), &reply)));
    }
    outlet.stream(
        writer.add(beyond(&reply.reasoning, &sent_reasoning), beyond(&reply.text, &sent_text))
            + &writer.end(&reply),
    );
    Ok(None)
}

/// The parser may trim a whole reply otherwise than it did a part.
fn beyond<'a>(whole: &'a str, start: &str) -> &'a str {
    whole.strip_prefix(start).or_else(|| whole.trim_start().strip_prefix(start.trim())).unwrap_or_default()
}

pub fn with_notes(mut response: Value, reply: &Reply) -> Value {
    let notes = reply.notes();
    if !notes.is_empty() {
        response["plimsoll_notes"] = json!(notes);
    }
    response
}

pub fn new_id(prefix: &str) -> String {
    prefix.chars().chain(std::iter::repeat_with(fastrand::alphanumeric).take(24)).collect()
}

pub fn now_seconds() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
