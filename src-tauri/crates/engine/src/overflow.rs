//! Makes a conversation into a prompt that leaves room for a reply, or says that it cannot.

use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::{Code, Failure, Fix, Settings, diagnosis, keys, overflow};

use crate::error::Result;
use crate::prompt::Prompt;
use crate::session::Session;
use crate::shortening;

/// A tool's result is cut no shorter than this.
const LEAST_RESULT_TOKENS: usize = 32;

pub struct Fitted {
    pub prompt: Prompt,
    /// How many of the oldest turns it leaves out.
    pub left_out: usize,
    /// Those that it is made of.
    pub turns: Vec<Turn>,
}

pub fn fit(session: &Session, conversation: &Conversation, settings: &Settings) -> Result<Fitted> {
    let (mut turns, mut notes) = (conversation.turns.clone(), Vec::new());
    if conversation.may_be_shortened {
        if !session.prompter.takes_images() {
            notes.extend(shortening::replace_images(&mut turns));
        }
        notes.extend(fit_results(session, conversation, &mut turns, settings)?);
    }
    let (mut prompt, left_out) = fit_turns(session, conversation, &turns, settings)?;
    prompt.notes.extend(notes);
    Ok(Fitted { prompt, left_out, turns: overflow::without_oldest(&turns, left_out) })
}

/// In a chat that does not fit, a result gets a quarter of the context, so that the chat can go on after it. It
/// gets less if the last question and its results have no room even by themselves.
fn fit_results(
    Session { prompter, model, sequence, .. }: &Session,
    conversation: &Conversation,
    turns: &mut Vec<Turn>,
    settings: &Settings,
) -> Result<Vec<String>> {
    let capacity = sequence.target().capacity();
    let has_room = |turns: &[Turn]| -> Result<bool> {
        let tokens = prompter.render(conversation, turns, settings)?.tokens.len();
        Ok(tokens + overflow::reply_room(settings, capacity) <= capacity)
    };
    let shortened = |most| {
        let mut turns = turns.clone();
        let notes = shortening::shorten_results(&mut turns, model, most);
        (turns, notes)
    };
    let has_results = turns.iter().any(|turn| turn.role == Role::Tool);
    if !has_results || shortened(capacity).1.is_empty() && has_room(turns)? {
        return Ok(Vec::new());
    }
    let before_last_question = overflow::cuts(turns, capacity, |_| 0).pop().unwrap_or(0);
    let mut most = capacity / 4;
    loop {
        let (short, notes) = shortened(most);
        if most / 2 < LEAST_RESULT_TOKENS
            || has_room(&overflow::without_oldest(&short, before_last_question))?
        {
            *turns = short;
            return Ok(notes);
        }
        most /= 2;
    }
}

fn fit_turns(
    session: &Session,
    conversation: &Conversation,
    turns: &[Turn],
    settings: &Settings,
) -> Result<(Prompt, usize)> {
    let Session { prompter, model, sequence, .. } = session;
    let render = |count| prompter.render(conversation, &overflow::without_oldest(turns, count), settings);
    let (whole, capacity) = (render(0)?, sequence.target().capacity());
    check_pictures(&whole, sequence.target().batch_sizes().1)?;
    let (may_cut, room) = (overflow::drops_oldest(settings), overflow::reply_room(settings, capacity));
    if whole.tokens.len() + if may_cut { room } else { 1 } <= capacity {
        return Ok((whole, 0));
    }

    let tokens_of = |turn: &Turn| model.plain_tokens(&turn.content, false).map_or(0, |tokens| tokens.len());
    let cuts = overflow::cuts(turns, capacity, tokens_of);
    let lacks_room = |count: &usize| render(*count).is_ok_and(|prompt| prompt.tokens.len() + room > capacity);
    let count = cuts.get(cuts.partition_point(lacks_room)).or(cuts.last()).copied().unwrap_or(0);
    let refusal = diagnosis::context_full(whole.tokens.len() as u32, capacity as u32, model.n_ctx_train());
    match render(count).ok().filter(|prompt| prompt.tokens.len() < capacity) {
        Some(prompt) if may_cut => Ok((prompt, count)),
        Some(_) => Err(refusal.with_fix(overflow::fix()).into()),
        None => Err(refusal.into()),
    }
}

/// llama.cpp aborts on a picture that must be read at once, and is larger than a micro-batch.
fn check_pictures(prompt: &Prompt, micro_batch: usize) -> Result<()> {
    let whole = prompt.pictures.iter().filter(|picture| picture.needs_one_batch);
    let Some(cells) = whole.map(|picture| picture.cells.len()).max().filter(|cells| *cells > micro_batch)
    else {
        return Ok(());
    };
    let size = cells.next_power_of_two() as u32;
    let message = format!(
        "An image takes {cells} tokens that must be read at once, and a micro-batch holds {micro_batch}."
    );
    let fix = Fix::new(format!("Use a micro-batch of {size}"), &keys::UBATCH_SIZE, size)
        .and(&keys::BATCH_SIZE, size.max(2048));
    Err(Failure::new(Code::InvalidSetting, message).with_fix(fix.costing("It takes more memory.")).into())
}
