//! A request for a reply, whichever API it came in.

use std::sync::{Arc, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use plimsoll_core::chat::{Conversation, Delta, FinishReason, Given, Reading, Reply};
use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_runtime::{Lease, ModelSpec};
use plimsoll_supervisor::Progress;
use plimsoll_tasks::unless_cancelled;
use serde_json::{Value, json};

use crate::call::{Job, Work};
use crate::open_requests::RequestStage;
use crate::service::{Api, following_changes};
use crate::streaming::{Sent, beyond};
use crate::{sampling, unsupported};

/// For one request. Each takes a slot.
pub const MOST_REPLIES: usize = 16;

pub struct Asked {
    pub model: String,
    /// More than one only for a list of raw prompts.
    pub conversations: Vec<Conversation>,
    /// How many replies each gets.
    pub count: usize,
    pub sampling: Settings,
    pub is_stream: bool,
}

/// What writes a request's replies.
#[derive(Clone, Default)]
pub struct Answerer {
    pub model: String,
    pub sampling: Settings,
}

/// Gives replies an API's shape: whole, or as the events of a stream. There is at least one reply, and more only in an
/// API that can ask for them.
pub trait Writer: Send + 'static {
    /// If not, each call comes in one piece, when the reply has ended.
    const STREAMS_CALLS: bool = true;

    fn whole(&mut self, answerer: &Answerer, replies: &[Reply]) -> Value;
    fn begin(&mut self, answerer: &Answerer, reading: Reading) -> Vec<Value>;
    fn add(&mut self, choice: usize, delta: &Delta) -> Vec<Value>;
    fn end(&mut self, replies: &[Reply]) -> Vec<Value>;

    /// It gets every delta, also where there is no stream. True ends the reply.
    fn has_enough(&mut self, _: &Delta) -> bool {
        false
    }

    fn go_on_reading(&mut self) -> Vec<Value> {
        Vec::new()
    }

    /// The end of a stream that has failed. `event` is the API's plain error.
    fn fail(&mut self, event: Value) -> Vec<Value> {
        vec![event]
    }
}

pub struct Generation<W> {
    pub asked: Asked,
    pub writer: W,
}

/// What the replies of one request share.
struct Shared<'a, W> {
    job: &'a Job,
    asked: &'a Asked,
    writer: &'a Mutex<W>,
    /// From the first token that is read.
    answerer: OnceLock<Answerer>,
}

impl Asked {
    /// With what the APIs have in common in their `fields`. `defaults` go under its sampling.
    pub fn new(fields: &Value, mut conversations: Vec<Conversation>, defaults: Settings) -> Result<Self> {
        unsupported::refuse(fields)?;
        let (model, is_stream) = match (&fields["model"], &fields["stream"]) {
            (model @ (Value::Null | Value::String(_)), stream @ (Value::Null | Value::Bool(_))) => {
                (model.as_str().unwrap_or_default().to_owned(), *stream == true)
            }
            _ => return Err(Failure::invalid("model must be a text, and stream must be true or false.")),
        };
        let logit_bias = sampling::logit_bias(&fields["logit_bias"])?;
        conversations.iter_mut().for_each(|conversation| conversation.logit_bias.clone_from(&logit_bias));
        let count =
            Some(&fields["n"]).filter(|count| !count.is_null()).map_or(Some(1), Value::as_u64).unwrap_or(0)
                as usize;
        if !(1..=MOST_REPLIES).contains(&count.saturating_mul(conversations.len())) {
            return Err(Failure::invalid(format!(
                "n times the number of prompts must be from 1 to {MOST_REPLIES}."
            )));
        }
        Ok(Self {
            model,
            conversations,
            count,
            sampling: defaults.merged(&sampling::read(fields)?),
            is_stream,
        })
    }

    /// For an API whose answer has room for one reply.
    pub fn one(fields: &Value, conversation: Conversation, defaults: Settings) -> Result<Self> {
        let asked = Self::new(fields, vec![conversation], defaults)?;
        if asked.count == 1 { Ok(asked) } else { Err(unsupported::by_name("n")) }
    }
}

impl<W: Writer> Work for Generation<W> {
    async fn run(self, job: &mut Job) -> Result<Option<Value>> {
        let (asked, writer) = (self.asked, Arc::new(Mutex::new(self.writer)));
        if asked.is_stream {
            let writer = Arc::clone(&writer);
            job.outlet.last_words = Some(Box::new(move |event| writer.lock().fail(event)));
            job.outlet.begin_stream();
        }
        let shared = Shared { job, asked: &asked, writer: &writer, answerer: OnceLock::new() };
        let replies =
            try_join_all((0..asked.conversations.len() * asked.count).map(|choice| shared.reply(choice)))
                .await;
        let answerer = shared.answerer.into_inner();
        job.log.model = job.place.model();
        let (answerer, replies) = (answerer.unwrap_or_default(), replies?);
        job.log.count(&replies);
        job.api.totals.add(&answerer.model, &replies);
        if replies.iter().any(|reply| reply.finish_reason == FinishReason::Cancelled) {
            return Err(Failure::cancelled());
        }
        if !asked.is_stream {
            return Ok(Some(writer.lock().whole(&answerer, &replies)));
        }
        job.outlet.stream(writer.lock().end(&replies));
        Ok(None)
    }
}

impl<W: Writer> Shared<'_, W> {
    async fn reply(&self, choice: usize) -> Result<Reply> {
        let Self { job: Job { api, cancel, outlet, place, is_remote, .. }, asked, writer, .. } = *self;
        let (lease, spec, answerer) = self.acquire(choice).await?;
        place.show(&answerer.model, RequestStage::Waiting);
        let conversation =
            Conversation { is_confidential: *is_remote, ..asked.conversations[choice / asked.count].clone() };
        let (enough, mut has_enough) = (cancel.child_token(), false);
        let mut sent = Sent::new(W::STREAMS_CALLS);
        let on_progress = |progress| {
            place.show(&answerer.model, RequestStage::from(&progress));
            let is_first = self.answerer.get().is_none() && self.answerer.set(answerer.clone()).is_ok();
            if matches!(&progress, Progress::Writing(delta) if writer.lock().has_enough(delta)) {
                has_enough = true;
                enough.cancel();
            }
            match progress {
                _ if !asked.is_stream => {}
                Progress::Reading(reading) if is_first => {
                    outlet.stream(writer.lock().begin(&answerer, reading))
                }
                Progress::Reading(_) => outlet.stream(writer.lock().go_on_reading()),
                Progress::Writing(delta) => outlet.stream(writer.lock().add(choice, &sent.pass(*delta))),
            }
        };
        let mut reply = match lease.reply(conversation, &answerer.sampling, &enough, on_progress).await {
            Ok(reply) => reply,
            Err(failure) => return Err(explained(api, lease, &spec, failure).await),
        };
        if has_enough && reply.finish_reason == FinishReason::Cancelled && !cancel.is_cancelled() {
            reply.finish_reason = FinishReason::Length;
        }
        if let Some(Given { text, reasoning }) = reply.given.take() {
            (reply.reasoning, reply.text) =
                (beyond(&reply.reasoning, &reasoning).into(), beyond(&reply.text, &text).into());
        }
        if asked.is_stream && reply.finish_reason != FinishReason::Cancelled {
            sent.rest(&reply)?.iter().for_each(|delta| outlet.stream(writer.lock().add(choice, delta)));
        }
        Ok(reply)
    }

    async fn acquire(&self, choice: usize) -> Result<(Lease, ModelSpec, Answerer)> {
        let (conversation, number) =
            (&self.asked.conversations[choice / self.asked.count], choice % self.asked.count);
        let Job { api, client, cancel, .. } = self.job;
        let acquire = || async {
            let choice = api.choose(&self.asked.model).await?;
            // A client cannot be told that turns were left out.
            let own = choice.target.sampling.clone().without(&[&keys::CONTEXT_OVERFLOW.spec]);
            let sampling = own.for_request(&self.asked.sampling)?;
            let lease =
                api.runtime.acquire_for(&choice.target.spec, client, Some((conversation, &sampling))).await?;
            Ok((lease, choice, sampling))
        };
        let (lease, choice, sampling) = unless_cancelled(cancel, following_changes(acquire)).await?;
        api.note_use(&choice);
        let mut sampling = lease.running.planned.model.sampling.merged(&sampling);
        // With one seed, all would be the same.
        if let Some(seed) = sampling.get(&keys::SEED).filter(|_| number > 0) {
            sampling = sampling.with(&keys::SEED, seed.wrapping_add(number as u32) % u32::MAX);
        }
        Ok((lease, choice.target.spec, Answerer { model: choice.name, sampling }))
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

pub fn with_notes(mut response: Value, notes: &[impl AsRef<str>]) -> Value {
    if !notes.is_empty() {
        response["plimsoll_notes"] = notes.iter().map(AsRef::as_ref).collect();
    }
    response
}

/// In llama-server's words, which front ends show as the speed.
pub fn timings(Reply { usage, .. }: &Reply) -> Value {
    let read = usage.prompt_tokens - usage.reused_tokens;
    json!({
        "cache_n": usage.reused_tokens,
        "prompt_n": read,
        "prompt_ms": usage.prompt_seconds * 1000.0,
        "prompt_per_second": (usage.prompt_seconds > 0.0).then(|| f64::from(read) / usage.prompt_seconds),
        "predicted_n": usage.generated_tokens,
        "predicted_ms": usage.generation_seconds * 1000.0,
        "predicted_per_second": usage.tokens_per_second(),
    })
}

pub fn new_id(prefix: &str) -> String {
    prefix.chars().chain(std::iter::repeat_with(fastrand::alphanumeric).take(24)).collect()
}

pub fn now_seconds() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
