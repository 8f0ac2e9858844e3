//! The files of a message or a draft. Their content is read only for a prompt or an export.

use plimsoll_core::Result;
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use super::database::{Database, Survives};
use super::{message, refusal, title_and_leaf};

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct Attachment {
    pub id: i64,
    pub name: String,
    /// Of an image: a small PNG, in Base64.
    pub preview: Option<String>,
    /// Set while it is too long to be read whole. It names its index.
    pub index_key: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AttachedFile {
    pub name: String,
    /// As in [`Attachment`].
    pub preview: Option<String>,
    /// Its text, or with a preview, a PNG or JPEG file in Base64.
    pub content: String,
}

impl AttachedFile {
    /// The same for the same text, so that a file which is attached again is not indexed again.
    pub fn index_key(&self) -> String {
        format!("{}-{}", crate::files::stable_hash(self.content.as_bytes()), self.content.len())
    }
}

/// Of the files in chats that are not deleted, and in drafts.
pub fn index_keys(database: &Database) -> Result<Vec<String>> {
    database.read(|db| {
        let mut query = db.prepare_cached(
            "SELECT DISTINCT index_key FROM attachments WHERE index_key NOT NULL
             AND NOT EXISTS (SELECT 1 FROM chats WHERE id = chat AND deleted_at NOT NULL)",
        )?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    })
}

pub fn set_index_key(database: &Database, attachment: i64, key: Option<&str>) -> Result<()> {
    database.write(Survives::AppCrash, |db| {
        Ok(db.execute("UPDATE attachments SET index_key = ? WHERE id = ?", (key, attachment)).map(drop)?)
    })
}

pub fn attach(database: &Database, chat: Option<i64>, file: &AttachedFile) -> Result<()> {
    database.write(Survives::AppCrash, |db| {
        chat.map(|chat| title_and_leaf(db, chat)).transpose()?;
        Ok(insert(db, chat, None, file)?)
    })
}

pub fn detach(database: &Database, attachment: i64) -> Result<()> {
    database.write(Survives::AppCrash, |db| {
        Ok(db.execute("DELETE FROM attachments WHERE id = ? AND message IS NULL", [attachment]).map(drop)?)
    })
}

pub fn attached_file(database: &Database, attachment: i64) -> Result<AttachedFile> {
    database.read(|db| {
        file(db, attachment)
            .optional()?
            .ok_or_else(|| refusal(format!("There is no attachment {attachment}.")))
    })
}

pub fn insert(
    db: &Connection,
    chat: Option<i64>,
    message: Option<i64>,
    file: &AttachedFile,
) -> rusqlite::Result<()> {
    let statement = "INSERT INTO attachments (chat, message, name, preview, content) VALUES (?, ?, ?, ?, ?)";
    db.execute(statement, (chat, message, &file.name, &file.preview, &file.content)).map(drop)
}

pub fn file(db: &Connection, id: i64) -> rusqlite::Result<AttachedFile> {
    db.query_row("SELECT name, preview, content FROM attachments WHERE id = ?", [id], |row| {
        let [name, preview, content] = [0, 1, 2].map(|column| message::text(row, column));
        Ok(AttachedFile { name: name.unwrap_or_default(), preview, content: content.unwrap_or_default() })
    })
}

/// Each with its message, which is none for those of the draft.
pub fn of_chat(db: &Connection, chat: Option<i64>) -> rusqlite::Result<Vec<(Option<i64>, Attachment)>> {
    let mut query = db.prepare_cached(
        "SELECT message, id, name, preview, index_key FROM attachments WHERE chat IS ? ORDER BY id",
    )?;
    let rows = query.query_map([chat], |row| {
        let (name, preview) = (message::text(row, 2).unwrap_or_default(), message::text(row, 3));
        Ok((row.get(0)?, Attachment { id: row.get(1)?, name, preview, index_key: message::text(row, 4) }))
    })?;
    rows.collect()
}
