//! What a chat does with its oldest turns when they have no room: it has them summarized, or leaves them out.

use plimsoll_core::{Failure, Result, Settings, overflow};
use plimsoll_store::Message;
use serde::Deserialize;
use ts_rs::TS;

use crate::state::ChatState;
use crate::{list, messages};

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Shortening {
    Summarize,
    DropOldest,
}

/// Goes on with a reply that found the context full. The choice holds for the open chat alone.
pub fn shorten(state: &mut ChatState, message: i64, how: Shortening) -> Result<()> {
    state.shortened = state.open.map(|chat| (chat, how));
    messages::retry(state, message)
}

/// No text undoes the summary that `message` has.
pub fn edit(state: &mut ChatState, message: i64, text: Option<&str>) -> Result<()> {
    let chat = state.require_open_chat()?;
    state.check_is_idle(Some(chat))?;
    if state.chats.message(chat, message)?.summary.is_none() {
        return Err(Failure::invalid("That message has no summary."));
    }
    match text {
        Some(text) => messages::check_message(text, false)?,
        None => drop(state.shortened.take_if(|(shortened, _)| *shortened == chat)),
    }
    list::change(state, |chats| chats.set_summary(message, text))
}

/// A chat goes on as it has begun to, and is not asked again.
pub(crate) fn overflow_of(state: &ChatState, chat: Option<i64>, history: &[Message]) -> Settings {
    let chosen = state.shortened.filter(|(shortened, _)| Some(*shortened) == chat).map(|(_, how)| how);
    let earlier = history.iter().rev().find_map(|message| {
        let was_cut = message.usage.as_ref().is_some_and(|usage| usage.left_out_messages > 0);
        message.summary.as_ref().map(|_| Shortening::Summarize).or(was_cut.then_some(Shortening::DropOldest))
    });
    match chosen.or(earlier) {
        Some(Shortening::Summarize) => overflow::summary_fix().set,
        Some(Shortening::DropOldest) => overflow::fix().set,
        None => Settings::default(),
    }
}
