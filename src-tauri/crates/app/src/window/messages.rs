//! What the user does with a message: send it, edit it, and have a reply written again or continued.

use std::sync::Arc;

use plimsoll_core::chat::Role;
use plimsoll_core::units::{self, MIB};
use plimsoll_core::{Failure, Result};
use plimsoll_store::Message;

use super::replies::stored;
use super::{App, Inner, LiveReply};

const MAX_MESSAGE_BYTES: u64 = 16 * MIB;

pub(super) fn check_size(text: &str) -> Result<()> {
    if text.len() as u64 > MAX_MESSAGE_BYTES {
        return Err(Failure::invalid(format!("A message may be up to {}.", units::bytes(MAX_MESSAGE_BYTES))));
    }
    Ok(())
}

fn check_message(text: &str, has_files: bool) -> Result<()> {
    if text.trim().is_empty() && !has_files {
        Err(Failure::invalid("The message is empty."))
    } else {
        check_size(text)
    }
}

impl App {
    pub(super) fn send(self: &Arc<Self>, text: String) -> Result<()> {
        self.ask(|inner| {
            let chat = inner.preferences.chat;
            check_message(&text, !self.chats.draft(chat)?.attachments.is_empty())?;
            Ok(self.chats.add_question(chat, &text)?.0)
        })
    }

    pub(super) fn edit_question(self: &Arc<Self>, message: i64, text: String) -> Result<()> {
        self.ask(|inner| {
            let (chat, question) = self.own_message(inner, message, Role::User)?;
            check_message(&text, !question.attachments.is_empty())?;
            self.chats.edit_question(chat, message, &text).map(|_| chat)
        })
    }

    pub(super) fn edit_reply(&self, message: i64, text: String) -> Result<()> {
        check_message(&text, false)?;
        self.change_chats(|inner| {
            inner.check_is_idle()?;
            self.chats
                .edit_reply(self.own_message(inner, message, Role::Assistant)?.0, message, &text)
                .map(drop)
        })
    }

    /// With its chat, which is the open one.
    fn own_message(&self, inner: &Inner, id: i64, role: Role) -> Result<(i64, Message)> {
        let chat = inner.open_chat()?;
        let message = Some(self.chats.message(chat, id)?).filter(|message| message.role == role);
        Ok((chat, message.ok_or_else(|| Failure::invalid("That message is of another kind."))?))
    }

    /// `store` adds the question, and gives its chat.
    fn ask(self: &Arc<Self>, store: impl FnOnce(&Inner) -> Result<i64>) -> Result<()> {
        self.change_chats(|inner| {
            inner.check_can_write()?;
            inner.toolbox.unasked_calls = 0;
            self.save_replies(inner)?;
            let chat = store(inner)?;
            (inner.preferences.chat, inner.comparison) = (Some(chat), None);
            // The question is stored by now. An error would leave it in the composer, to be sent twice.
            let started =
                self.chats.get(chat).and_then(|stored| self.start_reply(inner, chat, &stored.messages, None));
            if let Err(failure) = started {
                inner.problem = Some(failure);
                inner.publish_state();
            }
            Ok(())
        })
    }

    pub(super) fn regenerate(self: &Arc<Self>, message: i64) -> Result<()> {
        self.change_chats(|inner| {
            inner.check_can_write()?;
            inner.toolbox.unasked_calls = 0;
            let chat = self.chats.get(inner.open_chat()?)?;
            let is_the_reply = |other: &Message| other.id == message && other.role == Role::Assistant;
            let position = chat.messages.iter().position(is_the_reply);
            let position = position.ok_or_else(|| Failure::invalid("That reply is not in the open chat."))?;
            self.start_reply(inner, chat.id, &chat.messages[..position], None)
        })
    }

    /// After its calls, a new reply follows.
    pub(super) fn continue_reply(self: &Arc<Self>, message: i64) -> Result<()> {
        self.change_chats(|inner| {
            inner.check_can_write()?;
            inner.toolbox.unasked_calls = 0;
            self.save_replies(inner)?;
            let chat = self.chats.get(inner.open_chat()?)?;
            let last = chat.messages.split_last();
            let (last, history) = last
                .filter(|(last, _)| last.id == message && last.role == Role::Assistant)
                .ok_or_else(|| Failure::invalid("Only the last reply of the open chat can be continued."))?;
            if !last.calls.is_empty() {
                return self.start_reply(inner, chat.id, &chat.messages, None);
            }
            let (text, reasoning) = (last.text.clone(), last.reasoning.clone());
            let reply = LiveReply { chat: chat.id, message, text, reasoning, ..LiveReply::default() };
            let prompt = self.prompt(inner, Some(chat.id), history)?.with_unfinished(last);
            self.chats.save_reply(message, &stored(&reply))?;
            self.write(inner, reply, prompt, None);
            Ok(())
        })
    }

    /// Goes on with a reply that has words, and writes any other again.
    pub(super) fn retry(self: &Arc<Self>, message: i64) -> Result<()> {
        let chat = self.inner.lock().open_chat()?;
        let has_words =
            |last: &Message| last.id == message && !(last.text.is_empty() && last.reasoning.is_empty());
        if self.chats.get(chat)?.messages.last().is_some_and(has_words) {
            return self.continue_reply(message);
        }
        self.regenerate(message)
    }

    pub(super) fn leave_out_oldest(self: &Arc<Self>, message: i64) -> Result<()> {
        self.update(|inner| inner.shortened_chat = inner.preferences.chat);
        self.retry(message)
    }
}

impl Inner {
    pub(super) fn check_is_idle(&self) -> Result<()> {
        if self.writing.is_some() {
            return Err(Failure::invalid("A reply is still being written. Stop it, or wait for it."));
        }
        Ok(())
    }

    pub(super) fn check_can_write(&self) -> Result<()> {
        let has_model =
            self.slot.running().is_some() || self.on_demand.is_dozing || self.desk.serving.is_some();
        if has_model { self.check_is_idle() } else { Err(Failure::invalid("No model is loaded.")) }
    }
}
