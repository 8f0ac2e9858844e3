//! What the user does with a message: send it, edit it, and have a reply written again or continued.

use plimsoll_core::chat::Role;
use plimsoll_core::units::{self, MIB};
use plimsoll_core::{Failure, Result};
use plimsoll_store::Message;

use crate::events::LiveReply;
use crate::prompts::Prompt;
use crate::replies;
use crate::state::{ChatState, Speaker};

const MAX_MESSAGE_BYTES: u64 = 16 * MIB;

pub(crate) fn check_size(text: &str) -> Result<()> {
    if text.len() as u64 > MAX_MESSAGE_BYTES {
        return Err(Failure::invalid(format!("A message may be up to {}.", units::bytes(MAX_MESSAGE_BYTES))));
    }
    Ok(())
}

pub(crate) fn check_message(text: &str, has_files: bool) -> Result<()> {
    if text.trim().is_empty() && !has_files {
        Err(Failure::invalid("The message is empty."))
    } else {
        check_size(text)
    }
}

/// Once this answers, the text is stored. With `reads_all` the chat's long files are read from end to end for it.
pub fn send(state: &mut ChatState, text: &str, reads_all: bool) -> Result<()> {
    let speaker = take_turn(state)?;
    check_message(text, !state.chats.draft(state.open)?.attachments.is_empty())?;
    let (chat, question) = state.chats.add_question(state.open, text)?;
    if reads_all {
        state.report(state.chats.set_reads_all(question));
    }
    answer(state, speaker, chat);
    Ok(())
}

pub fn edit_question(state: &mut ChatState, message: i64, text: &str) -> Result<()> {
    let speaker = take_turn(state)?;
    let (chat, question) = own_message(state, message, Role::User)?;
    check_message(text, !question.attachments.is_empty())?;
    state.chats.edit_question(chat, message, text)?;
    answer(state, speaker, chat);
    Ok(())
}

pub fn edit_reply(state: &mut ChatState, message: i64, text: &str) -> Result<()> {
    check_message(text, false)?;
    state.check_is_idle(state.open)?;
    state.chats.edit_reply(own_message(state, message, Role::Assistant)?.0, message, text)?;
    state.publish();
    Ok(())
}

pub fn regenerate(state: &mut ChatState, message: i64) -> Result<()> {
    let speaker = take_turn(state)?;
    let chat = state.chats.get(state.require_open_chat()?)?;
    let position =
        chat.messages.iter().position(|other| other.id == message && other.role == Role::Assistant);
    let position = position.ok_or_else(|| Failure::invalid("That reply is not in the open chat."))?;
    // Notes on a whole file may have taken many minutes.
    let notes = chat.messages[position].sources.iter().filter(|source| source.is_notes).cloned().collect();
    replies::start_with(state, speaker, chat.id, &chat.messages[..position], notes)?;
    state.publish();
    Ok(())
}

/// After its calls, a new reply follows.
pub fn continue_reply(state: &mut ChatState, message: i64) -> Result<()> {
    let speaker = take_turn(state)?;
    let chat = state.chats.get(state.require_open_chat()?)?;
    let last =
        chat.messages.split_last().filter(|(last, _)| last.id == message && last.role == Role::Assistant);
    let (last, history) =
        last.ok_or_else(|| Failure::invalid("Only the last reply of the open chat can be continued."))?;
    if last.calls.is_empty() {
        let (text, reasoning) = (last.text.clone(), last.reasoning.clone());
        let reply = LiveReply { chat: chat.id, message, text, reasoning, ..LiveReply::default() };
        let prompt = Prompt::of(state, Some(chat.id), history)?.with_unfinished(last);
        state.chats.save_reply(message, &replies::stored(&reply))?;
        state.chats.name_reply(message, &speaker.name, speaker.preset.as_deref())?;
        replies::write(state, speaker, reply, prompt);
    } else {
        replies::start(state, speaker, chat.id, &chat.messages)?;
    }
    state.publish();
    Ok(())
}

/// Goes on with a reply that has words, and writes any other again.
pub fn retry(state: &mut ChatState, message: i64) -> Result<()> {
    let has_words =
        |last: &Message| last.id == message && !(last.text.is_empty() && last.reasoning.is_empty());
    if state.chats.get(state.require_open_chat()?)?.messages.last().is_some_and(has_words) {
        return continue_reply(state, message);
    }
    regenerate(state, message)
}

/// For a reply that the user has asked for.
fn take_turn(state: &mut ChatState) -> Result<Speaker> {
    let speaker = state.next_speaker(state.open)?;
    state.calls.unasked.retain(|chat, _| Some(*chat) != state.open);
    state.save_ended().map(|()| speaker)
}

/// With its chat, which is the open one.
fn own_message(state: &ChatState, id: i64, role: Role) -> Result<(i64, Message)> {
    let chat = state.require_open_chat()?;
    let message = Some(state.chats.message(chat, id)?).filter(|message| message.role == role);
    Ok((
        chat,
        message.ok_or_else(|| Failure::invalid("That action is not available for this kind of message."))?,
    ))
}

/// The question is stored by now. An error would leave it in the composer, to be sent twice.
fn answer(state: &mut ChatState, speaker: Speaker, chat: i64) {
    state.open = Some(chat);
    state.comparison.take_if(|shown| state.writing.iter().all(|writing| writing.reply.chat != shown.chat));
    let started =
        state.chats.get(chat).and_then(|stored| replies::start(state, speaker, chat, &stored.messages));
    state.report(started);
    state.publish();
}
