//! Reading ahead: the open chat, and what has been typed in it, while the engine has nothing else to do.

use std::sync::Arc;
use std::thread;

use plimsoll_core::chat::{Reading, Role};
use plimsoll_core::{Result, keys};
use plimsoll_tasks::CancellationToken;

use super::messages::check_size;
use super::{App, Inner};

#[derive(Default)]
pub(super) struct Ahead {
    cancel: CancellationToken,
    pub progress: Option<Reading>,
    /// After an engine's failure, until a reply has worked: the same chat may end the next engine too.
    pub is_wary: bool,
}

impl Ahead {
    pub fn stop(&mut self) {
        std::mem::take(&mut self.cancel).cancel();
        self.progress = None;
    }
}

impl App {
    pub(super) fn set_read_ahead(&self, is_on: bool) -> Result<()> {
        self.update(|inner| {
            inner.preferences.read_ahead_off = !is_on;
            inner.ahead.stop();
            self.save_preferences(inner)
        })
    }

    pub(super) fn read_ahead(self: &Arc<Self>, typed: String) -> Result<()> {
        let mut inner = self.inner.lock();
        inner.ahead.stop();
        let running = inner.slot.running().cloned();
        let Some(running) = running.filter(|_| inner.may_read_ahead() && check_size(&typed).is_ok()) else {
            return Ok(());
        };
        let chat = inner.preferences.chat;
        let history =
            chat.map(|id| self.chats.get(id)).transpose()?.map(|chat| chat.messages).unwrap_or_default();
        let mut prompt = self.prompt(&inner, chat, &history)?;
        prompt.add(self.turn(Role::User, &typed, &self.chats.draft(chat)?.attachments)?);
        let settings = inner.preferences.settings.merged(&prompt.settings);
        let (app, cancel) = (Arc::clone(self), inner.ahead.cancel.clone());
        thread::spawn(move || {
            let show = |progress: Option<Reading>| {
                let mut inner = app.inner.lock();
                if !cancel.is_cancelled() {
                    inner.ahead.progress = progress;
                    inner.meters.cached_tokens =
                        progress.map_or(inner.meters.cached_tokens, |it| it.read_tokens);
                }
            };
            // A refusal is shown when the message is sent, and a death by the thread that loaded the engine.
            let _ = running.read_ahead(
                prompt.conversation,
                &settings,
                &|| cancel.is_cancelled(),
                &mut |reading| show(Some(reading)),
            );
            show(None);
        });
        Ok(())
    }
}

impl Inner {
    /// Its batches follow the typing, and would round a seeded reply differently each time.
    fn may_read_ahead(&self) -> bool {
        let is_busy = self.writing.is_some() || self.checker.is_under_way() || self.desk.is_busy();
        let is_seeded = self.preferences.settings.get(&keys::SEED).is_some();
        !(self.preferences.read_ahead_off || self.ahead.is_wary || is_busy || is_seeded)
    }
}
