//! A job's reply: picking its tokens, streaming its text, and counting what it cost.

use std::rc::Rc;
use std::time::{Duration, Instant};

use plimsoll_core::Failure;
use plimsoll_core::chat::{Delta, Divergence, FinishReason, Reply, Usage};
use plimsoll_core::units::grouped;
use plimsoll_protocol::Event;

use super::logprobs::Logprobs;
use crate::error::Result;
use crate::link::Ticket;
use crate::llama::{Context, Model, Sampler, Token};
use crate::prompt_cache::Findings;
use crate::reply_text::{Parts, ReplyText};
use crate::session::Session;
use crate::stepper::Speculating;

/// Each delta wakes the app, which takes a core from the decode that follows.
const DELTA_INTERVAL: Duration = Duration::from_millis(50);

pub struct Writer {
    pub model: Rc<Model>,
    pub sampler: Sampler,
    pub text: ReplyText,
    pub speculating: Speculating,
    pub usage: Usage,
    /// `n-predict`.
    pub limit: usize,
    pub stop_strings: Vec<String>,
    pub uses_fallback: bool,
    /// The tokens of the earlier turns.
    pub history: usize,
    pub logprobs: Option<Logprobs>,
    pub divergence: Option<Divergence>,
    pub progress: Progress,
}

#[derive(Default)]
pub struct Progress {
    /// The size of the context when the request first asked for a larger one.
    pub outgrown: Option<usize>,
    /// The drafters have been told of its text since it last got a slot.
    pub is_drafting: bool,
    started: Option<Instant>,
    first_token: Option<Instant>,
    sent: Option<Instant>,
}

impl Writer {
    pub fn start(&mut self, reused: usize, findings: &Findings, is_again: bool) {
        self.progress.is_drafting = false;
        if !is_again {
            self.progress.started = Some(Instant::now());
            self.usage.reused_tokens = reused as u32;
            self.usage.reread = findings.reread(reused, self.history, self.usage.left_out_messages > 0);
        }
    }

    /// How many more tokens it may have.
    pub fn room(&self) -> usize {
        self.limit - self.usage.generated_tokens as usize
    }

    pub fn note_outgrown(&mut self, capacity: usize) {
        self.progress.outgrown.get_or_insert(capacity);
    }

    /// With why the reply ends, if it does.
    pub fn pick(&mut self, context: &mut Context, row: i32) -> Result<(Token, Option<FinishReason>)> {
        self.end_reading();
        // A copy, since a grammar writes over the logits of the tokens that it rules out.
        let logits = self.logprobs.is_some().then(|| context.logits(row).map(<[f32]>::to_vec)).transpose()?;
        let token = self.sampler.pick(context, row)?;
        self.speculating.see(token);
        self.usage.generated_tokens += 1;
        let ends_turn = self.model.ends_turn(token);
        if !ends_turn {
            self.text.push(token)?;
            if let Some((logprobs, logits)) = self.logprobs.as_mut().zip(logits) {
                logprobs.add(&self.model, &logits, token)?;
            }
        }
        let is_stopped = ends_turn || self.text.met_stop().is_some();
        let reason = if is_stopped {
            Some(FinishReason::Stop)
        } else {
            (self.room() == 0).then_some(FinishReason::Length)
        };
        Ok((token, reason))
    }

    /// After each step that gave it a token.
    pub fn stream(&mut self, ticket: &Ticket) {
        self.usage.generation_seconds =
            self.progress.first_token.map_or(0.0, |time| time.elapsed().as_secs_f64());
        if self.progress.sent.is_none_or(|sent| sent.elapsed() >= DELTA_INTERVAL) {
            self.send_delta(ticket);
        }
    }

    pub fn finish(
        mut self,
        session: &mut Session,
        finish_reason: FinishReason,
        ticket: &Ticket,
    ) -> std::result::Result<Reply, Failure> {
        self.end_reading();
        if let Some(before) = self.progress.outgrown.filter(|before| *before < session.pool.capacity()) {
            let [before, now] = [before, session.pool.capacity()].map(|tokens| grouped(tokens as u64));
            self.usage.notes.push(format!("The context has grown from {before} to {now} tokens."));
        }
        if self.usage.generated_tokens > 0 {
            self.send_delta(ticket);
        }
        let Self {
            text, speculating, usage, stop_strings, uses_fallback, model, logprobs, divergence, ..
        } = self;
        session.stepper.end_reply(speculating);
        let stop_string = stop_strings.into_iter().find(|stop| text.met_stop() == Some(stop));
        let given = text.given.clone();
        let parts = text.finish(finish_reason != FinishReason::Stop);
        let Parts { text, reasoning, calls } =
            parts.map_err(|error| error.of_one_request(&session.settings))?;
        let thought = model.plain_tokens(&reasoning, false).map_or(0, |tokens| tokens.len() as u32);
        Ok(Reply {
            text,
            reasoning,
            tool_calls: calls,
            finish_reason,
            stop_string,
            uses_fallback,
            given,
            reasoning_tokens: thought.min(usage.generated_tokens),
            picks: logprobs.map(|logprobs| logprobs.picks).unwrap_or_default(),
            // Another sequence may have had what the earlier prompt lacked.
            divergence: divergence
                .filter(|it| usage.reused_tokens < it.shared_tokens + it.repeated_tokens / 2),
            usage,
        })
    }

    fn end_reading(&mut self) {
        if self.progress.first_token.is_none() {
            self.progress.first_token = Some(Instant::now());
            self.usage.prompt_seconds =
                self.progress.started.map_or(0.0, |time| time.elapsed().as_secs_f64());
        }
    }

    fn send_delta(&mut self, ticket: &Ticket) {
        self.progress.sent = Some(Instant::now());
        let picks = self.logprobs.as_mut().map(Logprobs::take_new).unwrap_or_default();
        ticket.send(&Event::Delta(Delta { picks, usage: self.usage.clone(), ..self.text.take_new() }));
    }
}
