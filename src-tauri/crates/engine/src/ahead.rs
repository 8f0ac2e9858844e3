//! Reading what is known of the next prompt before it is sent.

use plimsoll_contexts::shared_length;
use plimsoll_core::Settings;
use plimsoll_core::chat::{Conversation, Turn};

use crate::error::Result;
use crate::link::Link;
use crate::overflow::{self, Fitted};
use crate::prompt_cache::Owner;
use crate::reading::{Pace, read_prompt};
use crate::session::Session;

/// The last word may still change, and a model that cannot go back would pay for that.
const UNSETTLED_CHARS: usize = 12;

pub fn read_ahead(
    session: &mut Session,
    mut conversation: Conversation,
    settings: &Settings,
    link: &Link,
    between_decodes: &dyn Fn(),
) -> Result<()> {
    let chat = conversation.chat;
    let Some(Turn { content: typed, images, .. }) = conversation.turns.last_mut() else { return Ok(()) };
    let settled = typed.char_indices().nth_back(UNSETTLED_CHARS).map_or(0, |(index, _)| index);
    let settled = images.last().map_or(settled, |image| settled.max(image.offset));
    // Some templates leave an empty message out.
    typed.push('a');
    let unsettled = typed.len() - settled;
    let Fitted { prompt, turns: mut other, .. } = overflow::fit(session, &conversation, settings)?;

    // Only the template knows what depends on the message's end, so what two endings share is known.
    if let Some(Turn { content, .. }) = other.last_mut() {
        content.replace_range(content.len() - unsettled.., "\u{E000}");
    }
    let other = session.prompter.render(&conversation, &other, settings)?.tokens;
    let known = &prompt.tokens[..shared_length(&prompt.tokens, &other)];
    if session.sequence.tokens().starts_with(known) {
        return Ok(());
    }

    let question_end = prompt.message_ends.iter().rev().filter(|end| **end <= known.len()).nth(1);
    // A new chat's text has nothing yet that it would be deleted with.
    let owner = Owner { chat, question_end: question_end.copied().unwrap_or(0), is_for_disk: chat.is_some() };
    session.prompt_cache.resume(&mut session.sequence, known, owner);
    let stops = session.sequence.plan_checkpoints(&prompt.message_ends, known.len());
    read_prompt(session, known, prompt.pictures, Pace::Yielding, &stops, link, between_decodes)
}
