//! A request for a reply, whichever API it came in.

use std::time::{SystemTime, UNIX_EPOCH};

use axum::response::sse::Event;
use plimsoll_core::chat::{Conversation, FinishReason, Reading, Reply};
use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_runtime::{Lease, ModelSpec};
use plimsoll_supervisor::Progress;
use plimsoll_tasks::unless_cancelled;
use serde_json::{Value, json};

use crate::call::{Job, Work};
use crate::service::{Api, Choice, following_changes};

pub struct Asked {
    pub model: String,
    pub conversation: Conversation,
    pub sampling: Settings,
    pub is_stream: bool,
}

/// Gives a reply an API's shape: whole, or as the events of a stream.
pub trait Writer: Send + 'static {
    fn whole(&self, model: &str, reply: &Reply) -> Value;
    fn begin(&mut self, model: &str, reading: Reading) -> Vec<Event>;
    fn add(&mut self, reasoning: &str, text: &str) -> Vec<Event>;
    fn end(&mut self, reply: &Reply) -> Vec<Event>;
}

pub struct Generation<W> {
    pub asked: Asked,
    pub writer: W,
}

impl<W: Writer> Work for Generation<W> {
    async fn run(
        self,
        Job { api, client, cancel, log, outlet, is_remote }: &mut Job,
    ) -> Result<Option<Value>> {
        let Self { asked, mut writer } = self;
        let Asked { model, conversation, sampling, is_stream } = asked;
        let conversation = Conversation { is_confidential: *is_remote, ..conversation };
        // The engine repeats the start that it was given, but for a grammar, which holds only what follows.
        let unfinished =
            conversation.turns.last().filter(|turn| turn.is_unfinished && conversation.grammar.is_none());
        let given = unfinished.map(|turn| turn.content.clone());
        if is_stream {
            outlet.begin_stream();
        }
        let acquire = || async {
            let choice = api.choose(&model).await?;
            // A client cannot be told that turns were left out.
            let sampling = choice
                .target
                .sampling
                .clone()
                .without(&[&keys::CONTEXT_OVERFLOW.spec])
                .for_request(&sampling)?;
            Ok((api.runtime.acquire(&choice.target.spec, client).await?, choice, sampling))
        };
        let (lease, choice, sampling) = unless_cancelled(cancel, following_changes(acquire)).await?;
        api.note_use(&choice);
        let Choice { name, target, .. } = choice;
        log.model = Some(name.clone());
        let (mut sent_reasoning, mut sent_text, mut has_begun) = (String::new(), String::new(), false);
        let on_progress = |progress| {
            let is_first = !std::mem::replace(&mut has_begun, true);
            match progress {
                Progress::Reading(reading) if is_stream && is_first => {
                    outlet.stream(writer.begin(&name, reading))
                }
                Progress::Writing(delta) if is_stream => {
                    outlet.stream(writer.add(&delta.reasoning, &delta.text));
                    sent_reasoning += &delta.reasoning;
                    sent_text += &delta.text;
                }
                _ => {}
            }
        };
        let mut reply = match lease.reply(conversation, &sampling, cancel, on_progress).await {
            Ok(reply) => reply,
            Err(failure) => return Err(explained(api, lease, &target.spec, failure).await),
        };
        drop(lease);
        let usage = &reply.usage;
        (log.prompt_tokens, log.reused_tokens) = (Some(usage.prompt_tokens), Some(usage.reused_tokens));
        (log.generated_tokens, log.tokens_per_second) =
            (Some(usage.generated_tokens), usage.tokens_per_second());
        log.remark = Some(reply.notes().join(" ")).filter(|notes| !notes.is_empty());
        if reply.finish_reason == FinishReason::Cancelled {
            return Err(Failure::cancelled());
        }
        if let Some(given) = given {
            reply.text = beyond(&reply.text, &given).to_owned();
        }
        if !is_stream {
            return Ok(Some(writer.whole(&name, &reply)));
        }
        outlet.stream(writer.add(beyond(&reply.reasoning, &sent_reasoning), beyond(&reply.text, &sent_text)));
        outlet.stream(writer.end(&reply));
        Ok(None)
    }
}

async fn explained(api: &Api, lease: Lease, spec: &ModelSpec, failure: Failure) -> Failure {
    if !matches!(failure.code, Code::ContextFull | Code::TemplateError | Code::InvalidSetting) {
        return failure;
    }
    let mut failure = lease.explain(failure).await;
    failure.fixes.retain(|fix| !fix.set.is_set(&keys::CONTEXT_OVERFLOW.spec));
    api.owner.note_refusal(spec, &failure);
    failure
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
