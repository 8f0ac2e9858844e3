//! From a request to its tokens, sampler and parser. None of it touches the cache.

use std::rc::Rc;

use plimsoll_contexts::shared_length;
use plimsoll_core::chat::{Conversation, Role, Turn, Usage};
use plimsoll_core::{Settings, keys};
use plimsoll_protocol::{Client, Request};

use super::job::Work;
use super::logprobs::Logprobs;
use super::reading::{Purpose, Text};
use super::writing::{Progress, Writer};
use crate::error::{Result, out_of_order};
use crate::link::Ticket;
use crate::llama::{Model, ReasoningBudget, Rules, Sampler, Token};
use crate::overflow::{self, Fit, Fitted};
use crate::pictures::outside;
use crate::prompt::{Prompt, own_words};
use crate::prompt_cache::{LEAST_TOKENS, Owner, Recent};
use crate::reply_text::ReplyText;
use crate::session::Session;

/// The last word may still change, and a model that cannot go back would pay for that.
const UNSETTLED_CHARS: usize = 12;

pub enum Prepared {
    Ready(Box<Work>),
    /// A context of so many tokens.
    Needs(usize),
    NothingToRead,
}

pub fn prepare(session: &mut Session, request: &Request, ticket: &Ticket) -> Result<Prepared> {
    match request {
        Request::Generate { conversation, settings, client } => {
            match overflow::fit(session, conversation, settings, session.context_in_reach(ticket))? {
                Fit::Fitted(fitted) => {
                    let mut work = reply(session, conversation, settings, client, *fitted)?;
                    work.writer.iter_mut().for_each(|writer| writer.progress.outgrown = ticket.outgrown);
                    Ok(Prepared::Ready(Box::new(work)))
                }
                Fit::Needs(tokens) => Ok(Prepared::Needs(tokens)),
            }
        }
        Request::ReadAhead { conversation, settings } => {
            let work = read_ahead(session, conversation.clone(), settings, session.context_in_reach(ticket))?;
            Ok(work.map_or(Prepared::NothingToRead, |work| Prepared::Ready(Box::new(work))))
        }
        _ => Err(out_of_order()),
    }
}

fn reply(
    Session { model, pool, prompter, stepper, prompt_cache, .. }: &mut Session,
    conversation: &Conversation,
    settings: &Settings,
    client: &Client,
    Fitted { mut prompt, left_out, .. }: Fitted,
) -> Result<Work> {
    let (format, guide) = prompter.format(conversation, &mut prompt, settings)?;
    // With a seed, the prompt must not depend on what the cache holds. The window reads its chats ahead as the template
    // writes them.
    let is_seeded = settings.get(&keys::SEED).is_some();
    let is_agent = !conversation.tools.is_empty() && !is_seeded && !client.goes_first;
    if is_agent
        && own_words::restore(model, &format, &mut prompt, prompt_cache.sequences(pool), pool.capacity())
    {
        prompt = prompter.finish(prompt)?;
    }
    let Prompt { tokens, pictures, message_ends, uses_fallback, notes, written, .. } = prompt;
    let mut notes = [conversation.notes.clone(), notes].concat();
    notes.extend(format.constraint.iter().flat_map(|constraint| constraint.notes.clone()));
    let rules = match (guide, &conversation.grammar) {
        (Some(guide), _) => Rules::Guide(guide.into()),
        (None, Some(grammar)) => Rules::Gbnf(grammar),
        (None, None) => Rules::None,
    };
    let budget = |rendered| ReasoningBudget::of(model, rendered, &written, settings);
    let budget =
        format.rendered.as_ref().filter(|_| conversation.grammar.is_none()).map_or(Ok(None), budget)?;
    let sampler = Sampler::new(model, settings, &tokens, budget.as_ref(), rules, &conversation.logit_bias)?;
    let mut text = ReplyText::new(Rc::clone(model), format, settings.get(&keys::STOP));
    if conversation.grammar.is_none() {
        text.resume(&written);
    }

    let question_end = message_ends.last().copied().unwrap_or(tokens.len() - 1);
    let recent = (!client.goes_first).then(|| Recent {
        client: client.name.clone(),
        tokens: tokens.clone(),
        question_end,
        is_confidential: conversation.is_confidential,
        forks: Vec::new(),
    });
    let (mut forks, divergence) =
        recent.map(|recent| prompt_cache.recent.add(model, recent)).unwrap_or_default();
    let has_history = conversation.turns.iter().any(|turn| turn.role == Role::Assistant);
    if is_agent && !has_history {
        forks.extend(last_paragraph(model, &tokens[..question_end], &message_ends));
    }
    let writer = Writer {
        model: Rc::clone(model),
        sampler,
        text,
        speculating: stepper.begin_reply(&tokens, is_seeded),
        usage: Usage {
            prompt_tokens: tokens.len() as u32,
            left_out_messages: left_out as u32,
            notes,
            ..Usage::default()
        },
        limit: settings.get(&keys::N_PREDICT).map_or(usize::MAX, |wanted| wanted as usize),
        stop_strings: settings.get(&keys::STOP),
        uses_fallback,
        history: message_ends.iter().copied().nth_back(1).filter(|_| has_history).unwrap_or(0),
        logprobs: conversation.top_logprobs.map(Logprobs::new),
        divergence,
        progress: Progress::default(),
    };
    let owner = Owner {
        client: client.name.clone(),
        chat: conversation.chat,
        question_end,
        is_seeded,
        is_for_disk: !conversation.is_confidential,
    };
    let purpose = match (is_seeded, settings.get(&keys::TEMP) == 0.0) {
        (true, _) => Purpose::SeededReply,
        (false, true) => Purpose::GreedyReply,
        (false, false) => Purpose::Reply,
    };
    let mut text = Text::new(tokens, pictures, message_ends, purpose, pool);
    // A checkpoint ends a batch, and with a seed the batches must be the same each time.
    text.forks = if is_seeded { Vec::new() } else { forks };
    Ok(Work { text, writer: Some(writer), owner, goes_first: client.goes_first })
}

/// What is known of the next prompt before it is sent. Only the message itself makes the context grow.
fn read_ahead(
    session: &Session,
    mut conversation: Conversation,
    settings: &Settings,
    largest: usize,
) -> Result<Option<Work>> {
    let chat = conversation.chat;
    let Some(Turn { content: typed, images, .. }) = conversation.turns.last_mut() else { return Ok(None) };
    let settled = typed.char_indices().nth_back(UNSETTLED_CHARS).map_or(0, |(index, _)| index);
    let settled = images.last().map_or(settled, |image| settled.max(image.offset));
    // Some templates leave an empty message out.
    typed.push('a');
    let unsettled = typed.len() - settled;
    let Fit::Fitted(fitted) = overflow::fit(session, &conversation, settings, largest)? else {
        return Ok(None);
    };
    let Fitted { prompt: Prompt { mut tokens, pictures, message_ends, .. }, turns: mut other, .. } = *fitted;

    // Only the template knows what depends on the message's end, so what two endings share is known.
    if let Some(Turn { content, .. }) = other.last_mut() {
        content.replace_range(content.len() - unsettled.., "\u{E000}");
    }
    let other = session.prompter.render(&conversation, &other, settings)?.tokens;
    tokens.truncate(outside(&pictures, shared_length(&tokens, &other)));
    let pool = &session.pool;
    if !conversation.is_opening && (0..pool.slots()).any(|slot| pool.tokens(slot).starts_with(&tokens)) {
        return Ok(None);
    }

    let question_end =
        message_ends.iter().rev().filter(|end| **end <= tokens.len()).nth(1).copied().unwrap_or(0);
    // A new chat's text has nothing yet that it would be deleted with.
    let owner = Owner { chat, question_end, is_for_disk: chat.is_some(), ..Owner::default() };
    let text = Text::new(tokens, pictures, message_ends, Purpose::ReadAhead, pool);
    Ok(Some(Work { text, writer: None, owner, goes_first: false }))
}

/// Where the last paragraph of the last message starts. An agent puts notes before its first question that are the
/// same in every session, so the next session's prompt is likely to part from this one there.
fn last_paragraph(model: &Model, tokens: &[Token], message_ends: &[usize]) -> Option<usize> {
    let start = message_ends.iter().nth_back(1).copied().unwrap_or(0) + LEAST_TOKENS;
    (start..tokens.len()).rev().find(|end| model.text_of(&tokens[end - 2..*end]).ends_with("\n\n"))
}
