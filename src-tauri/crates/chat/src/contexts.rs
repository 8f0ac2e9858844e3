//! Saved contexts are as private as their chats, and go with them.

use plimsoll_core::Result;
use plimsoll_runtime::Purpose;
use plimsoll_runtime::contexts::{remove, remove_expired};
use plimsoll_store::{Chats, Home, Project};
use plimsoll_supervisor::Upkeep;
use plimsoll_tasks::blocking;

use crate::state::ChatState;

/// Of a chat, or all. An engine may be writing one, or busy for long, so the files go now and once more when each
/// engine has let go of them.
pub fn forget(state: &mut ChatState, chat: Option<i64>) -> Result<()> {
    let remove_files = move |home: &Home| remove(home, |file| chat.is_none() || file.chat == chat);
    (state.read_ahead.task, state.read_ahead.saved_opening) = (None, None);
    let instances = state.runtime.instances().borrow().clone();
    for instance in instances
        .iter()
        .filter(|instance| instance.spec.purpose == Purpose::Chat && instance.process_id.is_some())
    {
        let (id, running, mut instances) = (instance.id, instance.running.clone(), state.runtime.instances());
        let (home, window) = (state.runtime.host.home().clone(), state.window.clone());
        let is_leaving = instance.stage == plimsoll_runtime::Stage::Stopping;
        plimsoll_tasks::spawn(async move {
            match running {
                // It fails only when the engine has ended, and holds nothing.
                Some(running) => drop(running.engine.tend_contexts(Upkeep::Forget { chat }).await),
                None if is_leaving => drop(
                    instances
                        .wait_for(|all| all.iter().all(|it| it.id != id || it.process_id.is_none()))
                        .await,
                ),
                None => return,
            }
            blocking(move || remove_files(&home))
                .await
                .err()
                .into_iter()
                .for_each(|failure| window.report(failure));
        });
    }
    remove_files(state.runtime.host.home())
}

/// What a crash or a recovery of the chats has left without its chat.
pub(crate) fn remove_orphans(chats: &Chats, home: &Home) -> Result<()> {
    remove_expired(home)?;
    // If the chats cannot be listed, their own notice says so.
    let (Ok(projects), Ok(chats)) = (chats.projects().list(), chats.list()) else { return Ok(()) };
    let openings = projects.iter().map(|project| Project::context_owner(project.id));
    let owners: Vec<_> = chats.iter().map(|chat| chat.id).chain(openings).collect();
    remove(home, |file| file.chat.is_some_and(|id| !owners.contains(&id)))
}
