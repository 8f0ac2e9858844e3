//! Saved contexts are as private as their chats, and go with them.

use std::sync::Arc;
use std::thread;

use plimsoll_contexts::Stored;
use plimsoll_core::Result;
use plimsoll_supervisor::Upkeep;

use super::App;
use crate::{SavedContexts, contexts};

impl App {
    pub(super) fn saved_contexts(&self) -> Result<SavedContexts> {
        Ok(SavedContexts::of(&self.home))
    }

    pub(super) fn clear_contexts(self: &Arc<Self>) -> Result<()> {
        self.forget_contexts(None)
    }

    /// Of a chat, or all. The engine may be writing one, or busy for long, so the files go now and once more
    /// when it has let go of them.
    pub(super) fn forget_contexts(self: &Arc<Self>, chat: Option<i64>) -> Result<()> {
        let remove =
            move |app: &Self| contexts::remove(&app.home, |file| chat.is_none() || file.chat == chat);
        let running = self.update(|inner| {
            inner.ahead.stop();
            inner.slot.running().cloned()
        });
        if let Some(running) = running {
            let app = Arc::clone(self);
            thread::spawn(move || {
                // It fails only when the engine has ended, and holds nothing.
                let _ = running.launch.engine.tend_contexts(Upkeep::Forget { chat });
                app.report(remove(&app));
            });
        }
        remove(self)
    }

    pub(super) fn remove_expired_contexts(&self) -> Result<()> {
        contexts::remove(&self.home, Stored::has_expired)
    }

    /// What a crash or a recovery of the chats has left without its chat.
    pub(super) fn remove_orphaned_contexts(&self) -> Result<()> {
        self.remove_expired_contexts()?;
        // If the chats cannot be listed, their own notice says so.
        let Ok(chats) = self.chats.list() else { return Ok(()) };
        contexts::remove(&self.home, |file| {
            file.chat.is_some_and(|id| chats.iter().all(|chat| chat.id != id))
        })
    }
}
