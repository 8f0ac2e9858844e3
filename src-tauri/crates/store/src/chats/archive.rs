//! Whole chats, with every branch and file, as they are exported and imported.

use std::collections::HashMap;

use plimsoll_core::chat::{FinishReason, Role, Source, Usage};
use plimsoll_core::{Code, Failure, Result};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::abort::Outcome;
use super::attachments::{self, AttachedFile};
use super::database::{Database, Survives};
use super::{Call, MAX_TITLE_CHARS, json, message, no_chat, refusal};

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Archive<Content> {
    plimsoll_chats: u64,
    chats: Content,
}

#[derive(Serialize, Deserialize)]
struct ArchivedChat {
    title: String,
    updated_at: i64,
    #[serde(default)]
    is_pinned: bool,
    system_prompt: Option<String>,
    /// The last message of the branch on show.
    leaf: Option<i64>,
    /// A parent comes before its children.
    messages: Vec<ArchivedMessage>,
}

#[derive(Serialize, Deserialize)]
struct ArchivedMessage {
    id: i64,
    parent: Option<i64>,
    role: Role,
    text: String,
    #[serde(default)]
    reasoning: String,
    created_at: i64,
    model: Option<String>,
    preset: Option<String>,
    finish_reason: Option<FinishReason>,
    usage: Option<Usage>,
    failure: Option<Failure>,
    #[serde(default)]
    is_edited: bool,
    #[serde(default)]
    calls: Vec<Call>,
    #[serde(default)]
    attachments: Vec<ArchivedFile>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sources: Vec<Source>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    reads_all: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    summary: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct ArchivedFile {
    #[serde(flatten)]
    file: AttachedFile,
    /// Its key is worked out again, since that names a file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_searched: bool,
}

pub fn export(database: &Database, chats: &[i64]) -> Result<String> {
    let chats = database.read(|db| chats.iter().map(|chat| read(db, *chat)).collect::<Outcome<Vec<_>>>())?;
    serde_json::to_string_pretty(&Archive { plimsoll_chats: FORMAT, chats })
        .map_err(|error| Failure::new(Code::Unknown, error.to_string()))
}

pub fn import(database: &Database, text: &str) -> Result<Vec<i64>> {
    let refuse =
        |reason: String| Failure::invalid(format!("This is not an export of Plimsoll's chats: {reason}."));
    let outline: Archive<serde::de::IgnoredAny> =
        serde_json::from_str(text).map_err(|error| refuse(error.to_string()))?;
    if outline.plimsoll_chats > FORMAT {
        return Err(Failure::invalid("These chats are from a newer Plimsoll. Update it to import them."));
    }
    let archive: Archive<Vec<ArchivedChat>> =
        serde_json::from_str(text).map_err(|error| refuse(error.to_string()))?;
    database.write(Survives::PowerLoss, |db| {
        (1..).zip(&archive.chats).map(|(number, chat)| write(db, chat, number)).collect()
    })
}

fn read(db: &Connection, chat: i64) -> Outcome<ArchivedChat> {
    let mut messages = Vec::new();
    for message in message::all(db, chat)? {
        messages.push(ArchivedMessage {
            attachments: message
                .attachments
                .iter()
                .map(|it| {
                    Ok(ArchivedFile {
                        file: attachments::file(db, it.id)?,
                        is_searched: it.index_key.is_some(),
                    })
                })
                .collect::<rusqlite::Result<_>>()?,
            id: message.id,
            parent: message.parent,
            role: message.role,
            text: message.text,
            reasoning: message.reasoning,
            created_at: message.created_at,
            model: message.model,
            preset: message.preset,
            finish_reason: message.finish_reason,
            usage: message.usage,
            failure: message.failure,
            is_edited: message.is_edited,
            calls: message.calls,
            sources: message.sources,
            reads_all: message.reads_all,
            summary: message.summary,
        });
    }
    let mut query = db
        .prepare_cached("SELECT title, updated_at, is_pinned, system_prompt, leaf FROM chats WHERE id = ?")?;
    let mut rows = query.query([chat])?;
    let row = rows.next()?.ok_or_else(|| no_chat(chat))?;
    let (title, system_prompt) = (message::text(row, 0).unwrap_or_default(), message::text(row, 3));
    Ok(ArchivedChat {
        title,
        updated_at: row.get(1)?,
        is_pinned: row.get(2)?,
        system_prompt,
        leaf: row.get(4)?,
        messages,
    })
}

fn write(db: &Connection, chat: &ArchivedChat, number: usize) -> Outcome<i64> {
    let refuse = |reason: String| refusal(format!("Nothing was imported: chat {number} {reason}."));
    if !(1..=MAX_TITLE_CHARS).contains(&chat.title.trim().chars().count()) {
        return Err(refuse(format!("needs a title of 1 to {MAX_TITLE_CHARS} characters")));
    }
    db.prepare_cached("INSERT INTO chats (title, updated_at, is_pinned, system_prompt) VALUES (?, ?, ?, ?)")?
        .execute((&chat.title, chat.updated_at, chat.is_pinned, &chat.system_prompt))?;
    let (id, mut ids) = (db.last_insert_rowid(), HashMap::new());
    for message in &chat.messages {
        let refuse = |reason: &str| refuse(format!("has a message {} {reason}", message.id));
        let parent = message.parent.map(|parent| {
            ids.get(&parent).copied().ok_or_else(|| refuse("whose parent does not come before it"))
        });
        let role = match message.role {
            Role::User => "user",
            Role::Assistant => "assistant",
            Role::System | Role::Tool => return Err(refuse("that is neither the user's nor a reply")),
        };
        // A fix changes settings at a click, and a file from elsewhere must not bring one.
        let failure = message.failure.clone().map(|failure| Failure { fixes: Vec::new(), ..failure });
        db.prepare_cached(
            "INSERT INTO messages (chat, parent, role, text, reasoning, created_at, model, preset, finish_reason, usage,
             failure, is_edited, calls, sources, reads_all, summary) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?
        .execute(params![
            id,
            parent.transpose()?,
            role,
            message.text,
            message.reasoning,
            message.created_at,
            message.model,
            message.preset,
            json(&message.finish_reason),
            json(&message.usage),
            json(&failure),
            message.is_edited,
            json(&Some(&message.calls)),
            json(&Some(&message.sources)),
            message.reads_all,
            message.summary,
        ])?;
        let stored = db.last_insert_rowid();
        if ids.insert(message.id, stored).is_some() {
            return Err(refuse("twice"));
        }
        for ArchivedFile { file, is_searched } in &message.attachments {
            attachments::insert(db, Some(id), Some(stored), file)?;
            if *is_searched {
                db.execute(
                    "UPDATE attachments SET index_key = ? WHERE id = last_insert_rowid()",
                    [file.index_key()],
                )?;
            }
        }
    }
    let leaf = chat
        .leaf
        .and_then(|leaf| ids.get(&leaf))
        .ok_or_else(|| refuse("does not say which of its messages is the last one shown".into()))?;
    db.execute("UPDATE chats SET leaf = ? WHERE id = ?", [*leaf, id])?;
    Ok(id)
}
