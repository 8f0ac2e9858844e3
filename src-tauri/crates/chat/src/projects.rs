//! Making, changing and deleting projects, and the chats that are in them.

use plimsoll_core::Result;
use plimsoll_documents::Collection;
use plimsoll_store::{ChatSummary, Chats, Project};

use crate::state::ChatState;
use crate::{contexts, indexing, list};

/// Answers its id.
pub fn save(state: &mut ChatState, project: &Project) -> Result<i64> {
    let before = state.chats.projects().get(project.id).ok();
    let id = state.chats.projects().save(project)?;
    indexing::forget(state, &Collection::project_key(id));
    // A file that has left the project leaves what was saved of it.
    if before.is_some_and(|before| before.paths.iter().any(|path| !project.paths.contains(path))) {
        forget_opening(state, id);
    }
    let collection = Collection::of_project(state.runtime.host.home(), &Project { id, ..project.clone() });
    indexing::start(state, collection, false);
    state.publish();
    Ok(id)
}

/// With its index and its saved opening. Its chats stay, and so do its files.
pub fn delete(state: &mut ChatState, id: i64) -> Result<()> {
    list::change(state, |chats| chats.projects().delete(id))?;
    indexing::forget(state, &Collection::project_key(id));
    forget_opening(state, id);
    indexing::sweep(state)
}

/// Opens a new chat in it. Answers its preset.
pub fn open(state: &mut ChatState, id: i64) -> Result<Option<String>> {
    let project = state.chats.projects().get(id)?;
    state.chats.projects().move_chat(None, Some(id))?;
    state.open = None;
    state.publish();
    Ok(project.preset)
}

/// The open chat. None is no project.
pub fn move_chat(state: &mut ChatState, project: Option<i64>) -> Result<()> {
    let chat = state.open;
    list::change(state, |chats| chats.projects().move_chat(chat, project))
}

pub fn chats_in(chats: &Chats, project: i64) -> Result<Vec<ChatSummary>> {
    Ok(chats.list()?.into_iter().filter(|chat| chat.project == Some(project)).collect())
}

fn forget_opening(state: &mut ChatState, id: i64) {
    let forgotten = contexts::forget(state, Some(Project::context_owner(id)));
    state.report(forgotten);
}
