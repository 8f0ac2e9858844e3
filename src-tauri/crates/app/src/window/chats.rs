//! The list of chats, and which one is open.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use plimsoll_core::{Code, Failure, Result};

use plimsoll_store::{ChatHit, Message, ReplyState};

use super::replies::SAVE_INTERVAL;
use super::{App, Event, Inner};

pub(super) const UNDO_TIME: Duration = Duration::from_secs(60);
const CHATS_PER_PAGE: u32 = 100;
const UPKEEP_INTERVAL: Duration = Duration::from_secs(1);

impl App {
    pub(super) fn open_chat(&self, id: Option<i64>) -> Result<()> {
        self.change_chats(|inner| {
            inner.preferences.chat = id;
            Ok(())
        })
    }

    pub(super) fn list_more_chats(&self) -> Result<()> {
        self.change_chats(|inner| {
            inner.more_chats += CHATS_PER_PAGE;
            Ok(())
        })
    }

    pub(super) fn search_chats(&self, words: String) -> Result<Vec<ChatHit>> {
        self.chats.search(&words)
    }

    /// Opens a chat at a branch that has `message`.
    pub(super) fn open_message(&self, chat: i64, message: i64) -> Result<()> {
        if self.chats.get(chat)?.messages.iter().all(|shown| shown.id != message) {
            self.chats.show_version(chat, message)?;
        }
        self.open_chat(Some(chat))
    }

    pub(super) fn pin_chat(&self, id: i64, is_pinned: bool) -> Result<()> {
        self.change_chats(|_| self.chats.pin(id, is_pinned))
    }

    pub(super) fn rename_chat(&self, id: i64, title: String) -> Result<()> {
        self.change_chats(|_| self.chats.rename(id, &title))
    }

    pub(super) fn delete_chat(self: &Arc<Self>, id: i64) -> Result<()> {
        self.change_chats(|inner| {
            if inner.writing.as_ref().is_some_and(|writing| writing.reply.chat == id) {
                self.end_reply(inner, Err(Failure::cancelled()))?;
            }
            inner.comparison.take_if(|comparison| comparison.chat == id);
            // What cannot be purged now stays hidden, and is purged later.
            self.chats.purge_deleted(UNDO_TIME).ok();
            self.chats.delete(id)
        })?;
        self.report(self.forget_contexts(Some(id)));
        Ok(())
    }

    pub(super) fn restore_chat(&self, id: i64) -> Result<()> {
        self.change_chats(|inner| {
            self.chats.restore(id)?;
            inner.preferences.chat.get_or_insert(id);
            Ok(())
        })
    }

    pub(super) fn show_version(&self, message: i64) -> Result<()> {
        self.change_chats(|inner| self.chats.show_version(inner.open_chat()?, message))
    }

    /// On a thread of its own, as a backup may take a while.
    pub(super) fn keep_chats_safe(self: &Arc<Self>) {
        let app = Arc::downgrade(self);
        thread::spawn(move || {
            while let Some(app) = app.upgrade() {
                // Its failure was reported when the reply ended.
                let _ = app.save_replies(&mut app.inner.lock());
                // The next token, which would save the ones before it, may be long in coming.
                let streamed = app.save_streamed(&mut app.inner.lock());
                app.report(streamed);
                let is_writing = app.inner.lock().writing.is_some();
                if !is_writing {
                    app.report(app.chats.maintain());
                }
                let notices = app.chats.take_notices();
                if !notices.is_empty() {
                    app.report(app.change_chats(|_| Ok(())));
                    app.report(Err(Failure::new(Code::StorageFailed, notices.join(" "))));
                }
                drop(app);
                thread::sleep(if is_writing { SAVE_INTERVAL } else { UPKEEP_INTERVAL });
            }
        });
    }

    pub(super) fn change_chats(&self, change: impl FnOnce(&mut Inner) -> Result<()>) -> Result<()> {
        let mut inner = self.inner.lock();
        change(&mut inner)?;
        // The change is stored, so the command has succeeded: a message must not be left to be sent twice.
        let shown = self.publish_chats(&mut inner).and_then(|()| self.save_preferences(&mut inner));
        drop(inner);
        self.report(shown);
        Ok(())
    }

    pub(super) fn publish_chats(&self, inner: &mut Inner) -> Result<()> {
        // Another window may have deleted the open chat, or a recovery lost it.
        let mut open = match inner.preferences.chat.map(|id| self.chats.get(id)).transpose() {
            Err(failure) if failure.code == Code::InvalidRequest => None,
            open => open?,
        };
        for message in open.iter_mut().flat_map(|chat| &mut chat.messages) {
            if let Some(ReplyState { text, reasoning, finish_reason, usage, failure, calls }) =
                inner.unsaved_replies.get(&message.id).cloned()
            {
                *message =
                    Message { text, reasoning, finish_reason, usage, failure, calls, ..message.clone() };
            }
        }
        inner.preferences.chat = open.as_ref().map(|chat| chat.id);
        let wanted = CHATS_PER_PAGE + inner.more_chats;
        let mut listed = self.chats.list_first(wanted + 1)?;
        let has_more = listed.len() > wanted as usize;
        listed.truncate(wanted as usize);
        inner.emit(Event::Chats(listed));
        inner.emit(Event::MoreChats(has_more));
        inner.emit(Event::Draft(self.chats.draft(inner.preferences.chat)?));
        inner.emit(Event::Chat(open));
        inner.publish_comparison();
        Ok(())
    }
}

impl Inner {
    pub(super) fn open_chat(&self) -> Result<i64> {
        self.preferences.chat.ok_or_else(|| Failure::invalid("No chat is open."))
    }
}
