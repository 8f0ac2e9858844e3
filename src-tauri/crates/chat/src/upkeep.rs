//! Keeping the chats safe: backups, replies that could not be stored yet, and what is done at a start and an end.

use std::sync::Arc;
use std::time::Duration;

use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::{Chats, Home};
use plimsoll_tasks::{Actor, blocking};

use crate::state::ChatState;
use crate::{contexts, indexing, replies};

pub(crate) const UNDO_TIME: Duration = Duration::from_secs(60);
const AFTER_A_CHANGE: Duration = Duration::from_secs(1);
/// A backup falls due by the clock.
const AT_REST: Duration = Duration::from_secs(60);

pub async fn start(actor: &Actor<ChatState>) -> Result<()> {
    let (chats, home) = actor
        .ask(|state| {
            schedule(state, Duration::ZERO);
            Ok((Arc::clone(&state.chats), state.runtime.host.home().clone()))
        })
        .await?;
    blocking(move || chats.purge_deleted(UNDO_TIME).and(remove_orphans(&chats, &home))).await
}

fn remove_orphans(chats: &Chats, home: &Home) -> Result<()> {
    contexts::remove_orphans(chats, home).and(indexing::remove_orphans(chats, home))
}

/// Ends the replies, with their text stored.
pub fn end_replies(state: &mut ChatState) -> Result<()> {
    state.read_ahead.task = None;
    indexing::stop_all(state);
    replies::end_all(state, |_| true);
    state.save_ended()
}

/// Once the engines have gone, and can write no more contexts.
pub fn close(state: &mut ChatState) -> Result<()> {
    state.upkeep = None;
    plimsoll_tasks::block_on(state.toolbox.stop_all());
    let purged = state.chats.purge_deleted(Duration::ZERO);
    purged.and(remove_orphans(&state.chats, state.runtime.host.home())).and(state.chats.empty_log())
}

pub(crate) fn soon(state: &mut ChatState) {
    schedule(state, AFTER_A_CHANGE);
}

fn schedule(state: &mut ChatState, delay: Duration) {
    state.upkeep = Some(state.address.tell_after(delay, run));
}

fn run(state: &mut ChatState) {
    state.upkeep = None;
    // Its failure was reported when the reply ended.
    let _ = state.save_ended();
    if !state.writing.is_empty() {
        return finish(state, Ok(()));
    }
    let (maintained, address) = (Arc::clone(&state.chats), state.address.clone());
    // On another thread, as a backup may take a while. Its failure is told although a change may come meanwhile.
    let home = state.runtime.host.home().clone();
    let outcome = blocking(move || {
        // An index that cannot be deleted is reported at the next start, and not once a minute.
        let _ = indexing::remove_orphans(&maintained, &home);
        maintained.maintain()
    });
    plimsoll_tasks::spawn(async move {
        let outcome = outcome.await;
        address.tell(|state| finish(state, outcome));
    });
}

fn finish(state: &mut ChatState, outcome: Result<()>) {
    state.report(outcome);
    let notices = state.chats.take_notices();
    if !notices.is_empty() {
        state.window.report(Failure::new(Code::StorageFailed, notices.join(" ")));
        return state.publish();
    }
    if state.upkeep.is_none() {
        schedule(state, if state.unsaved.is_empty() { AT_REST } else { AFTER_A_CHANGE });
    }
}
