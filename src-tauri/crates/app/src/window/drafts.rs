//! What is prepared in the composer: its text, its files, and what they will cost.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use plimsoll_core::chat::{Conversation, Count, Role, Turn};
use plimsoll_core::{Failure, Result, Settings, keys, units};
use plimsoll_store::AttachedFile;

use super::App;
use super::messages::check_size;
use crate::attachments::{self, MAX_FILE_BYTES};

const MOST_ATTACHMENTS: usize = 20;

impl App {
    pub(super) fn save_draft(&self, chat: Option<i64>, text: String) -> Result<()> {
        check_size(&text)?;
        self.inner.lock().on_demand.last_used = None;
        self.chats.save_draft(chat, &text)
    }

    pub(super) fn set_system_prompt(&self, text: Option<String>) -> Result<()> {
        text.as_deref()
            .map_or(Ok(()), |text| Settings::default().set(keys::SYSTEM_PROMPT.spec.key, text.into()))?;
        self.change_chats(|inner| self.chats.set_system_prompt(inner.preferences.chat, text.as_deref()))
    }

    pub(super) fn attach_file(&self, path: PathBuf) -> Result<()> {
        self.attach(|| attachments::read(&path))
    }

    pub(super) fn attach_pasted(&self, name: String, data: String) -> Result<()> {
        let bytes = BASE64_STANDARD.decode(data).ok().filter(|bytes| bytes.len() as u64 <= MAX_FILE_BYTES);
        let bytes = bytes.ok_or_else(|| {
            Failure::invalid(format!("A pasted file may be up to {}.", units::bytes(MAX_FILE_BYTES)))
        })?;
        self.attach(|| attachments::from_bytes(&name, &bytes))
    }

    /// To the chat that was open when the reading began.
    fn attach(&self, read: impl FnOnce() -> Result<AttachedFile>) -> Result<()> {
        let chat = self.inner.lock().preferences.chat;
        if self.chats.draft(chat)?.attachments.len() >= MOST_ATTACHMENTS {
            return Err(Failure::invalid(format!("A message may have up to {MOST_ATTACHMENTS} files.")));
        }
        let file = read()?;
        self.change_chats(|_| self.chats.attach(chat, &file))
    }

    pub(super) fn detach(&self, id: i64) -> Result<()> {
        self.change_chats(|_| self.chats.detach(id))
    }

    pub(super) fn attachment_cost(&self, id: i64) -> Result<Count> {
        let mut turn = Turn::new(Role::User, "");
        attachments::add_to(&mut turn, self.chats.attached_file(id)?);
        self.cost_of(|conversation| {
            turn.append(&conversation.turns[0]);
            vec![turn].into()
        })
    }

    /// The tokens that `addition` adds to a short message, for the loaded model.
    pub(super) fn cost_of(&self, addition: impl FnOnce(Conversation) -> Conversation) -> Result<Count> {
        let inner = self.inner.lock();
        let (running, settings) = (inner.slot.running().cloned(), inner.preferences.settings.clone());
        drop(inner);
        let running = running.ok_or_else(|| Failure::invalid("No model is loaded."))?;
        let bare = Conversation::from(vec![Turn::new(Role::User, "Hello")]);
        let (without, with) =
            (running.count(bare.clone(), &settings)?, running.count(addition(bare), &settings)?);
        Ok(Count { tokens: with.tokens.saturating_sub(without.tokens), ..with })
    }
}
