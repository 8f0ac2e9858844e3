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

pub enum Fit {
    Fitted(Box<Fitted>),
    /// It needs a context of so many tokens.
    Needs(usize),
}

/// Nothing is cut or refused that would fit in a context of `largest` tokens.
pub fn fit(
    session: &Session,
    conversation: &Conversation,
    settings: &Settings,
    largest: usize,
) -> Result<Fit> {
    let (mut turns, mut notes) = (conversation.turns.clone(), Vec::new());
    if conversation.may_lose_images && !session.prompter.takes_images() {
        notes.extend(shortening::replace_images(&mut turns));
    }
    let (capacity, render) =
        (session.pool.capacity(), |turns: &[Turn]| session.prompter.render(conversation, turns, settings));
    let may_cut_results = conversation.may_cut_results && turns.iter().any(|turn| turn.role == Role::Tool);
    // A huge result is not tokenized whole.
    let is_huge = may_cut_results
        && !shortening::shorten_results(&mut turns.clone(), &session.model, largest).is_empty();
    let whole = (!is_huge).then(|| render(&turns)).transpose()?;
    let may_cut =
        may_cut_results || overflow::drops_oldest(settings) || wants_summary(conversation, settings);
    let room = if may_cut { overflow::reply_room(settings, capacity) } else { 1 };
    let whole = match whole.map(|whole| (whole.tokens.len() + room, whole)) {
        Some((needed, whole)) if needed <= capacity || !may_cut_results && needed > largest => whole,
        Some((needed, _)) if needed <= largest => return Ok(Fit::Needs(needed)),
        _ => {
            notes.extend(fit_results(session, conversation, &mut turns, settings)?);
            render(&turns)?
        }
    };
    // What is too long for any context loses as little as it can.
    if may_cut && whole.tokens.len() + room > capacity && capacity < largest {
        return Ok(Fit::Needs(capacity + 1));
    }
    let (mut prompt, left_out) = fit_turns(session, conversation, &turns, whole, settings, largest)?;
    prompt.notes.extend(notes);
    Ok(Fit::Fitted(Box::new(Fitted { prompt, left_out, turns: overflow::without_oldest(&turns, left_out) })))
}

/// Its sender would rather have the oldest turns summarized than leave the reply too little room.
fn wants_summary(conversation: &Conversation, settings: &Settings) -> bool {
    let has_history = conversation.turns.iter().filter(|turn| turn.role == Role::User).count() > 1;
    has_history && conversation.may_summarize && overflow::summarizes(settings)
}

/// In a chat that does not fit, a result gets a quarter of the context, so that the chat can go on after it. It
/// gets less if the last question and its results have no room even by themselves.
fn fit_results(
    Session { prompter, model, pool, .. }: &Session,
    conversation: &Conversation,
    turns: &mut Vec<Turn>,
    settings: &Settings,
) -> Result<Vec<String>> {
    let capacity = pool.capacity();
    let has_room = |turns: &[Turn]| -> Result<bool> {
        let tokens = prompter.render(conversation, turns, settings)?.tokens.len();
        Ok(tokens + overflow::reply_room(settings, capacity) <= capacity)
    };
    let shortened = |most| {
        let mut turns = turns.clone();
        let notes = shortening::shorten_results(&mut turns, model, most);
        (turns, notes)
    };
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
    whole: Prompt,
    settings: &Settings,
    largest: usize,
) -> Result<(Prompt, usize)> {
    let Session { prompter, model, pool, .. } = session;
    let render = |count| prompter.render(conversation, &overflow::without_oldest(turns, count), settings);
    let capacity = pool.capacity();
    check_pictures(&whole, pool.target().batch_sizes().1)?;
    let (may_cut, room) = (overflow::drops_oldest(settings), overflow::reply_room(settings, capacity));
    if whole.tokens.len() + if may_cut || wants_summary(conversation, settings) { room } else { 1 }
        <= capacity
    {
        return Ok((whole, 0));
    }

    let tokens_of = |turn: &Turn| model.plain_tokens(&turn.content, false).map_or(0, |tokens| tokens.len());
    let cuts = overflow::cuts(turns, capacity, tokens_of);
    let lacks_room = |count: &usize| render(*count).is_ok_and(|prompt| prompt.tokens.len() + room > capacity);
    let count = cuts.get(cuts.partition_point(lacks_room)).or(cuts.last()).copied().unwrap_or(0);
    let refusal = diagnosis::context_full(whole.tokens.len() as u32, largest as u32, model.n_ctx_train());
    match render(count).ok().filter(|prompt| prompt.tokens.len() < capacity) {
        Some(prompt) if may_cut => Ok((prompt, count)),
        Some(_) if conversation.may_summarize => {
            Err(refusal.with_fix(overflow::summary_fix()).with_fix(overflow::fix()).into())
        }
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
        "An image takes {cells} tokens that must be read at once, but the micro-batch size allows only \
         {micro_batch}."
    );
    let fix = Fix::new(format!("Use a micro-batch of {size}"), &keys::UBATCH_SIZE, size)
        .and(&keys::BATCH_SIZE, size.max(2048));
    Err(Failure::new(Code::InvalidSetting, message).with_fix(fix.costing("It takes more memory.")).into())
}
