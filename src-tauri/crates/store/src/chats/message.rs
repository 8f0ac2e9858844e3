//! A message, and reading the branch of a chat's tree that is on show.

use std::collections::HashMap;

use plimsoll_core::chat::{FinishReason, Role, Source, Usage};
use plimsoll_core::tools::ToolCall;
use plimsoll_core::{Code, Failure};
use rusqlite::{Connection, Row};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::attachments::{self, Attachment};

/// A reply's call of a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ts_rs::TS)]
pub struct Call {
    #[serde(flatten)]
    pub request: ToolCall,
    /// None until it has been run or denied.
    pub result: Option<CallResult>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ts_rs::TS)]
pub struct CallResult {
    pub status: CallStatus,
    /// What the model is told.
    pub text: String,
    /// How many of its reply's attachments, in the order of the calls, are images that it gave.
    #[serde(default)]
    pub images: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "lowercase")]
pub enum CallStatus {
    Done,
    Failed,
    Denied,
}

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct Message {
    pub id: i64,
    pub parent: Option<i64>,
    pub role: Role,
    pub text: String,
    pub reasoning: String,
    /// A reply without one is unfinished: streaming now, or cut by a crash.
    pub finish_reason: Option<FinishReason>,
    pub usage: Option<Usage>,
    pub failure: Option<Failure>,
    pub model: Option<String>,
    pub preset: Option<String>,
    pub created_at: i64,
    /// Of a reply: the user has changed its text.
    pub is_edited: bool,
    pub calls: Vec<Call>,
    pub attachments: Vec<Attachment>,
    /// Of a reply: the parts of long files that it was given.
    pub sources: Vec<Source>,
    /// Of a question: the long files are read from end to end for it, and not searched.
    pub reads_all: bool,
    /// What the model is given in place of this message and all before it.
    pub summary: Option<String>,
    /// The ids of this message and its siblings, oldest first.
    pub versions: Vec<i64>,
}

impl Message {
    /// A question that is not stored.
    pub fn unsent(text: &str) -> Self {
        Self {
            id: 0,
            parent: None,
            role: Role::User,
            text: text.into(),
            reasoning: String::new(),
            finish_reason: None,
            usage: None,
            failure: None,
            model: None,
            preset: None,
            created_at: 0,
            is_edited: false,
            calls: Vec::new(),
            attachments: Vec::new(),
            sources: Vec::new(),
            reads_all: false,
            summary: None,
            versions: Vec::new(),
        }
    }
}

/// Of every branch, oldest first, and without their `versions`.
pub fn all(connection: &Connection, chat: i64) -> rusqlite::Result<Vec<Message>> {
    let mut query = connection.prepare_cached(
        "SELECT id, parent, role, text, reasoning, finish_reason, usage, failure, model, preset, created_at,
         is_edited, calls, sources, reads_all, summary FROM messages WHERE chat = ? ORDER BY id",
    )?;
    let mut all: Vec<Message> = query.query_map([chat], from_row)?.collect::<rusqlite::Result<_>>()?;
    for (message, attachment) in attachments::of_chat(connection, Some(chat))? {
        if let Ok(index) = all.binary_search_by_key(&message, |message| Some(message.id)) {
            all[index].attachments.push(attachment);
        }
    }
    Ok(all)
}

/// From the root to `leaf`, in two queries however long the chat is.
pub fn branch(connection: &Connection, chat: i64, leaf: Option<i64>) -> rusqlite::Result<Vec<Message>> {
    let all = all(connection, chat)?;
    let mut children: HashMap<Option<i64>, Vec<i64>> = HashMap::new();
    for message in &all {
        children.entry(message.parent).or_default().push(message.id);
    }

    // A parent is older than its children, so one pass from the newest meets the whole branch.
    let mut wanted = leaf;
    let mut branch = Vec::new();
    for message in all.into_iter().rev() {
        if Some(message.id) == wanted {
            wanted = message.parent;
            branch
                .push(Message { versions: children.remove(&message.parent).unwrap_or_default(), ..message });
        }
    }
    branch.reverse();
    Ok(branch)
}

/// Reads what it can, so that one damaged column does not lock a chat.
fn from_row(row: &Row) -> rusqlite::Result<Message> {
    Ok(Message {
        id: row.get(0)?,
        parent: row.get(1)?,
        role: match text(row, 2).as_deref() {
            Some("system") => Role::System,
            Some("user") => Role::User,
            _ => Role::Assistant,
        },
        text: text(row, 3).unwrap_or_default(),
        reasoning: text(row, 4).unwrap_or_default(),
        finish_reason: json(row, 5),
        usage: json(row, 6),
        failure: json(row, 7).or_else(|| {
            let message = "This reply failed, and the record of why cannot be read.";
            Some(Failure::new(Code::Unknown, message).with_evidence([text(row, 7)?]))
        }),
        model: text(row, 8),
        preset: text(row, 9),
        created_at: row.get(10)?,
        is_edited: row.get(11).unwrap_or_default(),
        calls: json(row, 12).unwrap_or_default(),
        sources: json(row, 13).unwrap_or_default(),
        reads_all: row.get(14).unwrap_or_default(),
        summary: text(row, 15),
        attachments: Vec::new(),
        versions: Vec::new(),
    })
}

pub fn text(row: &Row, column: usize) -> Option<String> {
    Some(String::from_utf8_lossy(row.get_ref(column).ok()?.as_bytes().ok()?).into_owned())
}

pub fn json<T: DeserializeOwned>(row: &Row, column: usize) -> Option<T> {
    serde_json::from_str(&text(row, column)?).ok()
}
