//! Finds chats by the words of their titles and messages.

use plimsoll_core::{Failure, Result};
use rusqlite::{Connection, Row, params_from_iter};
use serde::Serialize;

use super::database::Database;
use super::message;

pub const MOST_CHAT_HITS: usize = 50;
const MOST_WORDS: usize = 32;
const CHARS_BEFORE: usize = 20;
const EXCERPT_CHARS: usize = 120;
const MESSAGE: &str = "SELECT chats.id, title, messages.id, messages.text";
const IN_CHAT: &str = "CROSS JOIN chats ON chats.id = chat WHERE deleted_at IS NULL";

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct ChatHit {
    pub chat: i64,
    pub title: String,
    /// The newest that has every word. None if the title has them.
    pub message: Option<i64>,
    pub excerpt: String,
}

pub fn search(database: &Database, query: &str) -> Result<Vec<ChatHit>> {
    let words: Vec<_> = query
        .split(|letter: char| letter.is_whitespace() || letter == '\0')
        .filter(|word| !word.is_empty())
        .collect();
    if words.len() > MOST_WORDS || query.len() > 1000 {
        return Err(Failure::invalid(format!("A search may have {MOST_WORDS} words, and 1,000 bytes.")));
    }
    let Some(first) = words.first() else { return Ok(Vec::new()) };
    let patterns: Vec<_> = words
        .iter()
        .map(|word| format!("%{}%", word.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_")))
        .collect();
    let has_all = |column: &str| format!(" AND {column} LIKE ? ESCAPE '\\'").repeat(words.len());
    database.read(|db| {
        let mut hits = Vec::new();
        let mut find = |query: &str, values: &[String]| collect(db, query, values, first, &mut hits);
        let titles = "SELECT id, title, NULL, '' FROM chats WHERE deleted_at IS NULL";
        find(&format!("{titles}{} ORDER BY +updated_at DESC", has_all("title")), &patterns)?;
        let scan = |only: &str| {
            format!("{MESSAGE} FROM messages {IN_CHAT} {only}{} ORDER BY messages.id DESC", has_all("text"))
        };
        if words.iter().all(|word| is_indexed(word)) {
            let indexed =
                format!("{MESSAGE} FROM words CROSS JOIN messages ON messages.id = words.rowid {IN_CHAT}");
            find(&format!("{indexed} AND words MATCH ? ORDER BY words.rowid DESC"), &[expression(&words)])?;
            find(&scan("AND NOT has_ended"), &patterns)?;
        } else {
            find(&scan(""), &patterns)?;
        }
        Ok(hits)
    })
}

/// The index has no signs, and finds no word inside a script that is written without spaces.
fn is_indexed(word: &str) -> bool {
    let has_no_spaces = |letter| matches!(letter, '\u{E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{2E80}'..='\u{9FFF}' | '\u{F900}'..);
    word.contains(char::is_alphanumeric) && !word.contains(has_no_spaces)
}

/// Quoted, so that nothing in it is an operator.
fn expression(words: &[&str]) -> String {
    let quoted: Vec<_> = words.iter().map(|word| format!("\"{}\"", word.replace('"', "\"\""))).collect();
    let is_start = words.last().is_some_and(|word| word.chars().count() > 1);
    quoted.join(" ") + if is_start { "*" } else { "" }
}

fn collect(
    db: &Connection,
    query: &str,
    values: &[String],
    word: &str,
    hits: &mut Vec<ChatHit>,
) -> rusqlite::Result<()> {
    let mut query = db.prepare_cached(query)?;
    let mut rows = query.query(params_from_iter(values))?;
    let text = |row: &Row, column| message::text(row, column).unwrap_or_default();
    while hits.len() < MOST_CHAT_HITS
        && let Some(row) = rows.next()?
    {
        let chat = row.get(0)?;
        if hits.iter().all(|hit| hit.chat != chat) {
            hits.push(ChatHit {
                chat,
                title: text(row, 1),
                message: row.get(2)?,
                excerpt: excerpt(&text(row, 3), word),
            });
        }
    }
    Ok(())
}

fn excerpt(text: &str, word: &str) -> String {
    let lower = text.to_lowercase();
    let place = lower.find(&word.to_lowercase()).map_or(0, |start| lower[..start].chars().count());
    let start = place.saturating_sub(CHARS_BEFORE);
    let part: String = text.chars().skip(start).take(EXCERPT_CHARS).collect();
    format!("{}{}", if start > 0 { "…" } else { "" }, part.split_whitespace().collect::<Vec<_>>().join(" "))
}
