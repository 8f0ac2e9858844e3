//! Chats. Each is a tree of messages, and shows the branch that ends at its current leaf.

mod abort;
mod archive;
mod attachments;
mod backups;
mod connection;
mod database;
mod drafts;
mod message;
mod projects;
mod purge;
mod recovery;
mod salvage;
mod search;
mod upgrades;
mod wal;
mod workspace;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use plimsoll_core::chat::{FinishReason, Source, Usage};
use plimsoll_core::{Failure, Result};
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;

use crate::Home;
use abort::{Abort, Outcome};
pub use attachments::{AttachedFile, Attachment};
use database::{Database, Survives};
pub use drafts::Draft;
pub use message::{Call, CallResult, CallStatus, Message};
pub use projects::{Project, Projects};
pub use search::{ChatHit, MOST_CHAT_HITS};
pub use upgrades::{UpgradeBackup, newer_data};

const MAX_TITLE_CHARS: usize = 200;
const AUTOMATIC_TITLE_CHARS: usize = 60;

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct ChatSummary {
    pub id: i64,
    pub title: String,
    pub updated_at: i64,
    pub is_pinned: bool,
    pub project: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct Chat {
    pub id: i64,
    pub title: String,
    /// From the root to the current leaf.
    pub messages: Vec<Message>,
}

/// All of a reply so far.
#[derive(Debug, Default, Clone)]
pub struct ReplyState {
    pub text: String,
    pub reasoning: String,
    pub finish_reason: Option<FinishReason>,
    pub usage: Option<Usage>,
    pub failure: Option<Failure>,
    pub calls: Vec<Call>,
}

pub struct Chats(Database);

impl Chats {
    /// Fails only for a newer format. Damage is recovered from, here or at any later call. On a full disk or
    /// in a read-only folder the chats can still be read, and each change fails with the cause.
    pub fn open(home: &Home) -> Result<Self> {
        Database::open(home).map(Self)
    }

    /// What the user has yet to be told: a recovery, or why nothing can be stored.
    pub fn take_notices(&self) -> Vec<String> {
        self.0.take_notices()
    }

    /// Checks the database and backs it up, when that is due. Other calls do not wait for it, but for a purge.
    /// After a failure it rests until the next backup would be due.
    pub fn maintain(&self) -> Result<()> {
        self.0.maintain()
    }

    /// Moves the newest changes into the database, so that this one file holds everything.
    pub fn empty_log(&self) -> Result<()> {
        self.0.empty_log()
    }

    pub fn projects(&self) -> Projects<'_> {
        Projects(&self.0)
    }

    pub fn list(&self) -> Result<Vec<ChatSummary>> {
        self.list_first(u32::MAX)
    }

    /// The pinned ones, and then the newest.
    pub fn list_first(&self, count: u32) -> Result<Vec<ChatSummary>> {
        self.0.read(|db| {
            let mut query = db.prepare_cached(
                "SELECT id, title, updated_at, is_pinned, project FROM chats WHERE deleted_at IS NULL
                 ORDER BY is_pinned DESC, updated_at DESC, leaf DESC LIMIT ?",
            )?;
            let rows = query.query_map([count], |row| {
                let title = message::text(row, 1).unwrap_or_default();
                Ok(ChatSummary {
                    id: row.get(0)?,
                    title,
                    updated_at: row.get(2)?,
                    is_pinned: row.get(3)?,
                    project: row.get(4)?,
                })
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
    }

    pub fn get(&self, chat: i64) -> Result<Chat> {
        self.0.read(|db| {
            let (title, leaf) = title_and_leaf(db, chat)?;
            Ok(Chat { id: chat, title, messages: message::branch(db, chat, leaf)? })
        })
    }

    pub fn message(&self, chat: i64, id: i64) -> Result<Message> {
        self.0.read(|db| {
            require_message(db, chat, id)?;
            message::branch(db, chat, Some(id))?.pop().ok_or_else(|| no_chat(chat))
        })
    }

    /// Adds under the current leaf, or starts a chat, and uses up the draft. Returns the ids of the chat and
    /// the message.
    pub fn add_question(&self, chat: Option<i64>, text: &str) -> Result<(i64, i64)> {
        self.0.write(Survives::PowerLoss, |db| {
            let drafted_in = chat;
            let (chat, parent) = match chat {
                Some(chat) => (chat, title_and_leaf(db, chat)?.1),
                None => {
                    let files = attachments::of_chat(db, None)?;
                    let name = files.first().map_or("", |(_, file)| &file.name);
                    db.execute(
                        "INSERT INTO chats (title, updated_at, system_prompt, project) VALUES (?1, ?2,
                         (SELECT system_prompt FROM drafts WHERE id = ?3), (SELECT project FROM drafts WHERE id = ?3))",
                        (title_for(text, name), now(), drafts::NEW_CHAT),
                    )?;
                    (db.last_insert_rowid(), None)
                }
            };
            db.execute(
                "INSERT INTO messages (chat, parent, role, text, created_at) VALUES (?, ?, 'user', ?, ?)",
                (chat, parent, text, now()),
            )?;
            let message = make_inserted_the_leaf(db, chat)?;
            db.execute(
                "UPDATE attachments SET chat = ?, message = ? WHERE chat IS ? AND message IS NULL",
                (chat, message, drafted_in),
            )?;
            db.execute("DELETE FROM drafts WHERE id = ?", [drafted_in.unwrap_or(drafts::NEW_CHAT)])?;
            Ok((chat, message))
        })
    }

    /// Adds another version of a question as the leaf. The old one keeps its replies.
    pub fn edit_question(&self, chat: i64, question: i64, text: &str) -> Result<i64> {
        self.0.write(Survives::PowerLoss, |db| {
            require_message(db, chat, question)?;
            db.execute(
                "INSERT INTO messages (chat, parent, role, text, created_at, reads_all)
                 SELECT chat, parent, 'user', ?, ?, reads_all FROM messages WHERE id = ?",
                (text, now(), question),
            )?;
            let version = make_inserted_the_leaf(db, chat)?;
            db.execute(
                "INSERT INTO attachments (chat, message, name, preview, content, index_key)
                 SELECT chat, ?, name, preview, content, index_key FROM attachments WHERE message = ? ORDER BY id",
                [version, question],
            )?;
            Ok(version)
        })
    }

    /// Adds another version of a reply as the leaf.
    pub fn edit_reply(&self, chat: i64, reply: i64, text: &str) -> Result<i64> {
        self.0.write(Survives::PowerLoss, |db| {
            require_message(db, chat, reply)?;
            db.execute(
                r#"INSERT INTO messages (chat, parent, role, text, reasoning, model, preset, finish_reason, is_edited, created_at, sources)
                   SELECT chat, parent, role, ?, reasoning, model, preset, '"stop"', 1, ?, sources FROM messages WHERE id = ?"#,
                (text, now(), reply),
            )?;
            make_inserted_the_leaf(db, chat)
        })
    }

    /// For a reply that had to wait for its model.
    pub fn name_reply(&self, reply: i64, model: &str, preset: Option<&str>) -> Result<()> {
        self.0.write(Survives::AppCrash, |db| {
            Ok(db
                .execute("UPDATE messages SET model = ?, preset = ? WHERE id = ?", (model, preset, reply))
                .map(drop)?)
        })
    }

    /// `images` are those of the result that is new.
    pub fn save_calls(&self, chat: i64, reply: i64, calls: &[Call], images: &[AttachedFile]) -> Result<()> {
        self.0.write(Survives::PowerLoss, |db| {
            require_message(db, chat, reply)?;
            db.execute("UPDATE messages SET calls = ? WHERE id = ?", (json(&Some(calls)), reply))?;
            Ok(images.iter().try_for_each(|image| attachments::insert(db, Some(chat), Some(reply), image))?)
        })
    }

    pub fn save_sources(&self, reply: i64, sources: &[Source]) -> Result<()> {
        update(&self.0, reply, "UPDATE messages SET sources = ?2 WHERE id = ?1", json(&Some(sources)))
    }

    /// See [`Message::summary`].
    pub fn set_summary(&self, message: i64, summary: Option<&str>) -> Result<()> {
        update(&self.0, message, "UPDATE messages SET summary = ?2 WHERE id = ?1", summary)
    }

    /// See [`Message::reads_all`].
    pub fn set_reads_all(&self, question: i64) -> Result<()> {
        update(&self.0, question, "UPDATE messages SET reads_all = ?2 WHERE id = ?1", true)
    }

    /// Adds an empty, unfinished reply as the leaf, in place of earlier attempts that said nothing.
    pub fn add_reply(&self, chat: i64, parent: i64, model: &str, preset: Option<&str>) -> Result<i64> {
        self.0.write(Survives::AppCrash, |db| {
            require_message(db, chat, parent)?;
            db.execute(
                "DELETE FROM messages WHERE parent = ? AND role = 'assistant' AND text = '' AND reasoning = ''
                 AND coalesce(calls, '[]') = '[]' AND NOT EXISTS (SELECT 1 FROM messages AS child WHERE child.parent = messages.id)",
                [parent],
            )?;
            insert_reply(db, chat, parent, model, preset)
        })
    }

    /// As [`add_reply`](Self::add_reply), beside another that has not begun yet.
    pub fn add_reply_beside(&self, chat: i64, parent: i64, model: &str, preset: Option<&str>) -> Result<i64> {
        self.0.write(Survives::AppCrash, |db| {
            require_message(db, chat, parent)?;
            insert_reply(db, chat, parent, model, preset)
        })
    }

    /// Cheap enough to call while streaming: only the save that ends a reply waits for the disk.
    pub fn save_reply(&self, message: i64, reply: &ReplyState) -> Result<()> {
        let has_ended = reply.finish_reason.is_some() || reply.failure.is_some();
        self.0.write(if has_ended { Survives::PowerLoss } else { Survives::AppCrash }, |db| {
            let mut update = db.prepare_cached(
                "UPDATE messages SET text = ?, reasoning = ?, finish_reason = ?, usage = ?, failure = ?, calls = ?
                 WHERE id = ? AND role = 'assistant'",
            )?;
            let changed = update.execute(params![
                reply.text,
                reply.reasoning,
                json(&reply.finish_reason),
                json(&reply.usage),
                json(&reply.failure),
                json(&Some(&reply.calls)),
                message
            ])?;
            if changed == 0 { Err(refusal(format!("There is no reply {message}."))) } else { Ok(()) }
        })
    }

    /// Shows the branch through `message`, down to its newest descendant.
    pub fn show_version(&self, chat: i64, message: i64) -> Result<()> {
        self.0.write(Survives::AppCrash, |db| {
            require_message(db, chat, message)?;
            db.execute(
                "WITH RECURSIVE subtree (id) AS (
                     SELECT ?2 UNION SELECT messages.id FROM messages JOIN subtree ON parent = subtree.id
                 )
                 UPDATE chats SET leaf = (SELECT max(id) FROM subtree) WHERE id = ?1",
                [chat, message],
            )?;
            Ok(())
        })
    }

    pub fn rename(&self, chat: i64, title: &str) -> Result<()> {
        let title = title.trim();
        if !(1..=MAX_TITLE_CHARS).contains(&title.chars().count()) {
            let message = format!("A chat's title must have 1 to {MAX_TITLE_CHARS} characters.");
            return Err(Failure::invalid(message));
        }
        update(&self.0, chat, "UPDATE chats SET title = ?2 WHERE id = ?1 AND deleted_at IS NULL", title)
    }

    pub fn pin(&self, chat: i64, is_pinned: bool) -> Result<()> {
        update(&self.0, chat, "UPDATE chats SET is_pinned = ?2 WHERE id = ?1", is_pinned)
    }

    /// Hides the chat. It can be restored until it is purged.
    pub fn delete(&self, chat: i64) -> Result<()> {
        update(&self.0, chat, "UPDATE chats SET deleted_at = ?2 WHERE id = ?1 AND deleted_at IS NULL", now())
    }

    pub fn restore(&self, chat: i64) -> Result<()> {
        update(&self.0, chat, "UPDATE chats SET deleted_at = ?2 WHERE id = ?1", None::<i64>)
    }

    /// Erases the chats that were deleted at least this long ago, from every backup too.
    pub fn purge_deleted(&self, older_than: Duration) -> Result<()> {
        let cutoff = now().saturating_sub(milliseconds(older_than));
        let due: Vec<i64> = self.0.read(|db| {
            let mut query = db.prepare_cached("SELECT id FROM chats WHERE deleted_at <= ?")?;
            Ok(query.query_map([cutoff], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
        })?;
        if due.is_empty() { Ok(()) } else { self.0.erase(&due) }
    }

    /// One hit a chat: titles first, and then the newest messages. The last word may be the start of one.
    pub fn search(&self, query: &str) -> Result<Vec<ChatHit>> {
        search::search(&self.0, query)
    }

    pub fn draft(&self, chat: Option<i64>) -> Result<Draft> {
        drafts::read(&self.0, chat)
    }

    pub fn save_draft(&self, chat: Option<i64>, text: &str) -> Result<()> {
        drafts::save(&self.0, chat, text)
    }

    pub fn set_system_prompt(&self, chat: Option<i64>, text: Option<&str>) -> Result<()> {
        drafts::set_system_prompt(&self.0, chat, text)
    }

    /// Adds the file to the draft of `chat`.
    pub fn attach(&self, chat: Option<i64>, file: &AttachedFile) -> Result<()> {
        attachments::attach(&self.0, chat, file)
    }

    /// Takes a file out of a draft. One that was sent stays.
    pub fn detach(&self, attachment: i64) -> Result<()> {
        attachments::detach(&self.0, attachment)
    }

    pub fn attached_file(&self, attachment: i64) -> Result<AttachedFile> {
        attachments::attached_file(&self.0, attachment)
    }

    /// See [`Attachment::index_key`].
    pub fn set_index_key(&self, attachment: i64, key: Option<&str>) -> Result<()> {
        attachments::set_index_key(&self.0, attachment, key)
    }

    pub fn index_keys(&self) -> Result<Vec<String>> {
        attachments::index_keys(&self.0)
    }

    pub fn export(&self, chats: &[i64]) -> Result<String> {
        archive::export(&self.0, chats)
    }

    /// Adds all the chats of an export as new chats, or none. Returns their ids.
    pub fn import(&self, text: &str) -> Result<Vec<i64>> {
        archive::import(&self.0, text)
    }
}

fn update(database: &Database, chat: i64, statement: &str, value: impl rusqlite::ToSql) -> Result<()> {
    database.write(Survives::PowerLoss, |db| match db.execute(statement, (chat, &value))? {
        0 => Err(no_chat(chat)),
        _ => Ok(()),
    })
}

fn title_and_leaf(db: &Connection, chat: i64) -> Outcome<(String, Option<i64>)> {
    db.query_row("SELECT title, leaf FROM chats WHERE id = ? AND deleted_at IS NULL", [chat], |row| {
        Ok((message::text(row, 0).unwrap_or_default(), row.get(1)?))
    })
    .optional()?
    .ok_or_else(|| no_chat(chat))
}

fn require_message(db: &Connection, chat: i64, message: i64) -> Outcome<()> {
    title_and_leaf(db, chat)?;
    db.query_row("SELECT 1 FROM messages WHERE id = ? AND chat = ?", [message, chat], |_| Ok(()))
        .optional()?
        .ok_or_else(|| refusal(format!("Chat {chat} has no message {message}.")))
}

fn insert_reply(db: &Connection, chat: i64, parent: i64, model: &str, preset: Option<&str>) -> Outcome<i64> {
    db.execute(
        "INSERT INTO messages (chat, parent, role, model, preset, created_at)
                 VALUES (?, ?, 'assistant', ?, ?, ?)",
        (chat, parent, model, preset, now()),
    )?;
    make_inserted_the_leaf(db, chat)
}

fn make_inserted_the_leaf(db: &Connection, chat: i64) -> Outcome<i64> {
    let message = db.last_insert_rowid();
    db.execute("UPDATE chats SET leaf = ?, updated_at = ? WHERE id = ?", [message, now(), chat])?;
    Ok(message)
}

fn title_for(question: &str, first_file: &str) -> String {
    let lines = question.lines().filter(|line| !line.starts_with("```")).chain([first_file]);
    let line = lines
        .map(|line| line.trim_start_matches(['#', '>']).trim())
        .find(|line| !line.is_empty())
        .unwrap_or("New chat");
    match line.char_indices().nth(AUTOMATIC_TITLE_CHARS) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line.to_owned(),
    }
}

fn json<T: Serialize>(value: &Option<T>) -> Option<String> {
    value.as_ref().map(|value| serde_json::json!(value).to_string())
}

fn no_chat(chat: i64) -> Abort {
    refusal(format!("There is no chat {chat}. It may have been deleted."))
}

fn refusal(message: String) -> Abort {
    Abort::Refused(Failure::invalid(message))
}

fn now() -> i64 {
    milliseconds(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

fn milliseconds(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
