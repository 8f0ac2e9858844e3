//! The list of chats, and which one is open.

use std::sync::Arc;

use plimsoll_core::Result;
use plimsoll_store::Chats;
use plimsoll_tasks::{Actor, blocking};

use crate::state::{CHATS_PER_PAGE, ChatState};
use crate::upkeep::UNDO_TIME;
use crate::{contexts, indexing, replies};

/// For reading that may take long, and so must not hold a reply up.
pub async fn read<T: Send + 'static>(
    actor: &Actor<ChatState>,
    work: impl FnOnce(&Chats) -> Result<T> + Send + 'static,
) -> Result<T> {
    let chats = actor.ask(|state| Ok(Arc::clone(&state.chats))).await?;
    blocking(move || work(&chats)).await
}

/// Makes a change to what is stored, and shows it.
pub fn change(state: &mut ChatState, change: impl FnOnce(&Chats) -> Result<()>) -> Result<()> {
    change(&state.chats)?;
    state.publish();
    Ok(())
}

/// No id starts a new chat, in no project.
pub fn open(state: &mut ChatState, id: Option<i64>) -> Result<()> {
    if id.is_none() && state.chats.draft(None)?.project.is_some() {
        state.chats.projects().move_chat(None, None)?;
    }
    state.open = id;
    state.publish();
    Ok(())
}

/// Opens a chat at a branch that has `message`.
pub fn open_message(state: &mut ChatState, chat: i64, message: i64) -> Result<()> {
    if state.chats.get(chat)?.messages.iter().all(|shown| shown.id != message) {
        state.chats.show_version(chat, message)?;
    }
    open(state, Some(chat))
}

pub fn list_more(state: &mut ChatState) -> Result<()> {
    state.most_listed += CHATS_PER_PAGE;
    state.publish();
    Ok(())
}

pub fn delete(state: &mut ChatState, id: i64) -> Result<()> {
    replies::end_all(state, |reply| reply.chat == id);
    state.comparison.take_if(|comparison| comparison.chat == id);
    // What cannot be purged now stays hidden, and is purged later.
    state.chats.purge_deleted(UNDO_TIME).ok();
    change(state, |chats| chats.delete(id))?;
    let forgotten = contexts::forget(state, Some(id)).and(indexing::sweep(state));
    state.report(forgotten);
    Ok(())
}

pub fn restore(state: &mut ChatState, id: i64) -> Result<()> {
    state.chats.restore(id)?;
    open(state, state.open.or(Some(id)))
}

pub fn show_version(state: &mut ChatState, message: i64) -> Result<()> {
    let chat = state.require_open_chat()?;
    change(state, |chats| chats.show_version(chat, message))
}
