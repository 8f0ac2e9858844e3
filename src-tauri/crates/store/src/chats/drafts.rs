//! What has been prepared in a chat and not sent. The chat none is the new one.

use plimsoll_core::Result;
use rusqlite::OptionalExtension;
use serde::Serialize;

use super::attachments::{self, Attachment};
use super::database::{Database, Survives};
use super::{message, update};

pub(super) const NEW_CHAT: i64 = 0;

#[derive(Debug, Clone, Default, PartialEq, Serialize, ts_rs::TS)]
pub struct Draft {
    pub chat: Option<i64>,
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// The chat's own, in place of the settings'.
    pub system_prompt: Option<String>,
    pub project: Option<i64>,
}

pub fn read(database: &Database, chat: Option<i64>) -> Result<Draft> {
    database.read(|db| {
        let text_of = |query: &str| {
            let found = db.query_row(query, [chat.unwrap_or(NEW_CHAT)], |row| Ok(message::text(row, 0)));
            found.optional().map(Option::flatten)
        };
        let unsent = attachments::of_chat(db, chat)?.into_iter().filter(|(message, _)| message.is_none());
        let table = if chat.is_some() { "chats" } else { "drafts" };
        Ok(Draft {
            chat,
            text: text_of("SELECT text FROM drafts WHERE id = ?")?.unwrap_or_default(),
            attachments: unsent.map(|(_, attachment)| attachment).collect(),
            system_prompt: text_of(&format!("SELECT system_prompt FROM {table} WHERE id = ?"))?,
            project: db
                .query_row(
                    &format!("SELECT project FROM {table} WHERE id = ?"),
                    [chat.unwrap_or(NEW_CHAT)],
                    |row| row.get(0),
                )
                .optional()?
                .flatten(),
        })
    })
}

pub fn save(database: &Database, chat: Option<i64>, text: &str) -> Result<()> {
    database.write(Survives::AppCrash, |db| {
        // A chat that has been erased meanwhile must not get its text back.
        let statement =
            "INSERT INTO drafts (id, text) SELECT ?1, ?2 WHERE ?1 = 0 OR ?1 IN (SELECT id FROM chats)
                         ON CONFLICT DO UPDATE SET text = ?2";
        Ok(db.execute(statement, (chat.unwrap_or(NEW_CHAT), text)).map(drop)?)
    })
}

pub fn set_system_prompt(database: &Database, chat: Option<i64>, text: Option<&str>) -> Result<()> {
    let statement = match chat {
        Some(_) => "UPDATE chats SET system_prompt = ?2 WHERE id = ?1",
        None => {
            "INSERT INTO drafts (id, system_prompt) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET system_prompt = ?2"
        }
    };
    update(database, chat.unwrap_or(NEW_CHAT), statement, text)
}
