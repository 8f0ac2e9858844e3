//! One reply: reading the prompt, then the decode loop.

use std::time::{Duration, Instant};

use plimsoll_core::chat::{Conversation, Delta, FinishReason, Reply, Role, Usage};
use plimsoll_core::{Code, Settings, keys};
use plimsoll_protocol::Event;

use crate::error::{Error, Result};
use crate::link::Link;
use crate::llama::{ReasoningBudget, Rules, Sampler};
use crate::overflow::{self, Fitted};
use crate::prompt::Prompt;
use crate::prompt_cache::Owner;
use crate::reading::{Pace, read_prompt};
use crate::reply_text::{Parts, ReplyText};
use crate::session::Session;

/// Each delta wakes the app, which takes a core from the decode that follows.
const DELTA_INTERVAL: Duration = Duration::from_millis(50);

pub fn reply(
    session: &mut Session,
    conversation: &Conversation,
    settings: &Settings,
    link: &Link,
    between_decodes: &dyn Fn(),
) -> Result<Reply> {
    let Conversation { chat, ref turns, is_confidential, .. } = *conversation;
    let Fitted { mut prompt, left_out, .. } = overflow::fit(session, conversation, settings)?;
    let (format, guide) = session.prompter.format(conversation, &mut prompt, settings)?;
    let Prompt { tokens: prompt, pictures, message_ends, uses_fallback, mut notes, written, .. } = prompt;
    notes.extend(format.constraint.iter().flat_map(|constraint| constraint.notes.clone()));
    let rules = match (guide, &conversation.grammar) {
        (Some(guide), _) => Rules::Guide(guide.into()),
        (None, Some(grammar)) => Rules::Gbnf(grammar),
        (None, None) => Rules::None,
    };
    let budget = |rendered| ReasoningBudget::of(&session.model, rendered, &written, settings);
    let budget =
        format.rendered.as_ref().filter(|_| conversation.grammar.is_none()).map_or(Ok(None), budget)?;
    let mut sampler = Sampler::new(&session.model, settings, &prompt, budget.as_ref(), rules)?;
    let model = session.model.clone();
    let mut text = ReplyText::new(&model, format, settings.get(&keys::STOP));
    if conversation.grammar.is_none() {
        text.resume(&written);
    }

    let started = Instant::now();
    let Session { sequence, prompt_cache, stepper, .. } = session;
    // The last token is always read, as its logits are needed.
    let last = prompt.len() - 1;
    let owner = Owner {
        chat,
        question_end: message_ends.last().copied().unwrap_or(last),
        is_for_disk: !is_confidential,
    };
    let findings = prompt_cache.resume(sequence, &prompt[..last], owner);
    let has_history = turns.iter().any(|turn| turn.role == Role::Assistant);
    let history = message_ends.iter().copied().nth_back(1).filter(|_| has_history).unwrap_or(0);
    let mut usage = Usage {
        prompt_tokens: prompt.len() as u32,
        reused_tokens: sequence.len() as u32,
        reread: findings.reread(sequence.len(), history, left_out > 0),
        left_out_messages: left_out as u32,
        notes,
        ..Usage::default()
    };
    let is_seeded = settings.get(&keys::SEED).is_some();
    stepper.begin_reply(&prompt, is_seeded);
    let mut stops = sequence.plan_checkpoints(&message_ends, last);
    // A batch rounds otherwise than a single token, and a second reply to this prompt will read just one.
    if !sequence.needs_checkpoints() && (is_seeded || settings.get(&keys::TEMP) == 0.0) {
        stops.push(last);
    }
    read_prompt(session, &prompt, pictures, Pace::Growing, &stops, link, between_decodes)?;
    usage.prompt_seconds = started.elapsed().as_secs_f64();

    let room = session.sequence.target().capacity() - prompt.len();
    let limit = settings.get(&keys::N_PREDICT).map_or(room, |wanted| room.min(wanted as usize));
    let finish_reason = if link.is_cancelled() {
        FinishReason::Cancelled
    } else {
        let written = write(session, &mut sampler, &mut text, limit, &mut usage, link, between_decodes);
        written.inspect_err(|error| {
            if matches!(error, Error::Refused(failure) if failure.code == Code::WrongOutput) {
                session.prompt_cache.drop_sources(&session.sequence);
            }
            // The step broke off, and left tokens that the sequence does not know of.
            session.sequence.wipe();
        })?
    };
    let stop_string = text
        .met_stop()
        .filter(|met| settings.get(&keys::STOP).iter().any(|stop| stop == met))
        .map(str::to_owned);
    let Parts { text, reasoning, calls } = text.finish(finish_reason != FinishReason::Stop)?;
    Ok(Reply { text, reasoning, tool_calls: calls, finish_reason, stop_string, uses_fallback, usage })
}

/// Generates up to `limit` tokens.
fn write(
    session: &mut Session,
    sampler: &mut Sampler,
    text: &mut ReplyText,
    limit: usize,
    usage: &mut Usage,
    link: &Link,
    between_decodes: &dyn Fn(),
) -> Result<FinishReason> {
    if limit == 0 {
        return Ok(FinishReason::Length);
    }
    let started = Instant::now();
    let Session { sequence, model, stepper, .. } = session;
    let mut finish_reason = FinishReason::Length;
    let mut deliver = |token, text: &mut ReplyText, usage: &mut Usage| {
        usage.generated_tokens += 1;
        let ends_turn = model.ends_turn(token);
        if !ends_turn {
            text.push(token)?;
        }
        if ends_turn || text.met_stop().is_some() {
            finish_reason = FinishReason::Stop;
        }
        Ok(finish_reason != FinishReason::Stop && (usage.generated_tokens as usize) < limit)
    };

    sequence.begin_reply()?;
    let first = sequence.pick(sampler, -1)?;
    let mut next = deliver(first, text, usage)?.then_some(first);
    let mut sent = None;
    loop {
        usage.generation_seconds = started.elapsed().as_secs_f64();
        let is_last = next.is_none() || link.is_cancelled();
        if is_last || sent.is_none_or(|sent: Instant| sent.elapsed() >= DELTA_INTERVAL) {
            sent = Some(Instant::now());
            let (Parts { text, reasoning, .. }, cached_tokens) = (text.take_new(), sequence.len() as u32);
            link.send(&Event::Delta(Delta { text, reasoning, usage: usage.clone(), cached_tokens }));
        }
        let Some(last) = next else { return Ok(finish_reason) };
        if is_last {
            return Ok(FinishReason::Cancelled);
        }
        between_decodes();
        let room = limit - usage.generated_tokens as usize - 1;
        let step;
        (next, step) =
            stepper.step(sequence, last, room, sampler, &mut |token| deliver(token, text, usage))?;
        usage.count_draft(step.drafted, step.accepted);
        usage.estimated_gain = stepper.estimated_gain();
    }
}
