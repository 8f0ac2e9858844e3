//! Two presets' replies to one message. They are written one after the other, as versions of one reply.

use std::sync::Arc;

use plimsoll_core::chat::FinishReason;
use plimsoll_core::{Failure, Result};
use plimsoll_store::Message;
use serde::Serialize;
use ts_rs::TS;

use super::borrowing::Choice;
use super::{App, Event, Inner};

#[derive(Debug, Clone, Serialize, TS)]
pub struct Comparison {
    pub chat: i64,
    /// The message that is answered.
    pub question: i64,
    pub presets: [String; 2],
    /// Those that have begun, in the presets' order.
    pub replies: Vec<Message>,
}

impl App {
    pub(super) fn compare(self: &Arc<Self>, message: i64, presets: [String; 2]) -> Result<()> {
        presets.iter().try_for_each(|name| self.presets.get(name).map(drop))?;
        self.change_chats(|inner| {
            inner.check_is_idle()?;
            let chat = inner.open_chat()?;
            let question = self
                .chats
                .message(chat, message)?
                .parent
                .ok_or_else(|| Failure::invalid("There is nothing to reply to."))?;
            self.write_side(inner, Comparison { chat, question, presets, replies: Vec::new() })
        })
    }

    pub(super) fn end_comparison(self: &Arc<Self>, keep: Option<i64>) -> Result<()> {
        let was_writing = self.update(|inner| {
            let last = inner.comparison.take().and_then(|mut comparison| comparison.replies.pop());
            last.zip(inner.writing.as_ref()).is_some_and(|(last, writing)| last.id == writing.reply.message)
        });
        if was_writing {
            self.stop()?;
        }
        self.change_chats(|inner| {
            keep.map_or(Ok(()), |message| self.chats.show_version(inner.open_chat()?, message))
        })
    }

    /// For a reply that has ended. Says whether it was one of the comparison's.
    pub(super) fn advance_comparison(self: &Arc<Self>, inner: &mut Inner, message: i64) -> Result<bool> {
        let is_its =
            |comparison: &mut Comparison| comparison.replies.last().is_some_and(|last| last.id == message);
        let Some(mut comparison) = inner.comparison.take_if(is_its) else { return Ok(false) };
        // A copy, as the next version takes the place of one that failed without a word.
        let ended = self.chats.message(comparison.chat, message)?;
        let goes_on = comparison.replies.len() == 1 && ended.finish_reason != Some(FinishReason::Cancelled);
        comparison.replies.pop();
        comparison.replies.push(ended);
        if goes_on {
            self.write_side(inner, comparison)?;
        } else {
            inner.comparison = Some(comparison);
        }
        Ok(true)
    }

    fn write_side(self: &Arc<Self>, inner: &mut Inner, mut comparison: Comparison) -> Result<()> {
        let mut history = self.chats.get(comparison.chat)?.messages;
        let place = history.iter().position(|message| message.id == comparison.question);
        history.truncate(place.map_or(0, |place| place + 1));
        let preset = Choice::Preset(comparison.presets[comparison.replies.len()].clone());
        let mut prompt = self.prompt(inner, Some(comparison.chat), &history)?;
        // A call would lead on from one side alone.
        prompt.conversation.tools.clear();
        let reply = self.add_reply(inner, (comparison.chat, comparison.question), prompt, Some(preset))?;
        comparison.replies.push(self.chats.message(comparison.chat, reply)?);
        inner.comparison = Some(comparison);
        Ok(())
    }
}

impl Inner {
    pub(super) fn publish_comparison(&self) {
        self.emit(Event::Comparison(self.comparison.clone()));
    }
}
