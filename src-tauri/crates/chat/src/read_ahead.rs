//! Reading ahead: the open chat, and what has been typed in it, while its model has nothing else to do.

use std::sync::Arc;

use plimsoll_core::chat::Role;
use plimsoll_core::{Result, keys};
use plimsoll_tasks::spawn_guarded;

use crate::messages::check_size;
use crate::prompts::{self, Prompt};
use crate::state::{ChatState, Window};

/// Takes the progress off the page when the reading ends, however it does.
struct Shown(Arc<dyn Window>);

/// It replaces the last such call.
pub fn start(state: &mut ChatState, typed: &str) -> Result<()> {
    stop(state);
    let may_read = !state.read_ahead.is_suspended && check_size(typed).is_ok();
    // Its batches follow the typing, and would round a seeded reply differently each time.
    let speaker = state
        .next_speaker(state.open)
        .ok()
        .filter(|speaker| may_read && speaker.sampling.get(&keys::SEED).is_none());
    let Some(speaker) = speaker else { return Ok(()) };
    let history =
        state.open.map(|id| state.chats.get(id)).transpose()?.map(|chat| chat.messages).unwrap_or_default();
    let mut prompt = Prompt::of(state, state.open, &history)?;
    prompt.add(prompts::turn(&state.chats, Role::User, typed, &state.chats.draft(state.open)?.attachments)?);
    let (runtime, window) = (state.runtime.clone(), Arc::clone(&state.window));
    state.read_ahead.task = Some(spawn_guarded(async move {
        let Some(lease) = runtime.acquire_if_free(&speaker.spec).await else { return };
        let (settings, shown) = (speaker.sampling.merged(&prompt.settings), Shown(window));
        // A refusal is shown when the message is sent, and a death with its instance.
        let _ = lease
            .read_ahead(prompt.conversation, &settings, |reading| shown.0.show_reading_ahead(Some(reading)))
            .await;
    }));
    Ok(())
}

pub fn stop(state: &mut ChatState) {
    state.read_ahead.task = None;
}

/// Until a reply has worked.
pub fn suspend(state: &mut ChatState) {
    stop(state);
    state.read_ahead.is_suspended = true;
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.0.show_reading_ahead(None);
    }
}
