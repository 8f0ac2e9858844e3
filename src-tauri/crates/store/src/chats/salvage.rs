//! Adds to a restored backup whatever can still be read from the damaged database.
//!
//! That may be newer than the backup, or older if its log was lost, so no row is replaced by a lesser one.

use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, Row, Statement, params_from_iter};

const CHAT_COLUMNS: &str = "id, title, leaf, updated_at, deleted_at";
const MESSAGE_COLUMNS: &str =
    "id, chat, parent, role, created_at, model, preset, finish_reason, usage, failure, text, reasoning";
const LARGEST_GAP: i64 = 1 << 40;

/// Where the damaged file always wins, as nothing tells which side is newer. One of format 2 lacks the last five.
const ADDITIONS: [(&str, &str); 9] = [
    (
        "id, is_pinned, system_prompt FROM chats",
        "UPDATE chats SET is_pinned = ?2, system_prompt = ?3 WHERE id = ?1",
    ),
    (
        "id, is_edited, calls FROM messages",
        "UPDATE messages SET is_edited = ?2, calls = coalesce(?3, calls) WHERE id = ?1",
    ),
    (
        "id, chat, message, name, preview, content FROM attachments",
        "INSERT OR REPLACE INTO attachments (id, chat, message, name, preview, content) VALUES (?, ?, ?, ?, ?, ?)",
    ),
    (
        "id, text, system_prompt FROM (SELECT id + 1 AS id, text, system_prompt FROM drafts)",
        "INSERT OR REPLACE INTO drafts (id, text, system_prompt) VALUES (? - 1, ?, ?)",
    ),
    (
        "id, name, preset, instructions, paths FROM projects",
        "INSERT OR REPLACE INTO projects VALUES (?, ?, ?, ?, ?)",
    ),
    ("id, project FROM chats", "UPDATE chats SET project = ?2 WHERE id = ?1"),
    (
        "id, project FROM (SELECT id + 1 AS id, project FROM drafts)",
        "UPDATE drafts SET project = ?2 WHERE id = ?1 - 1",
    ),
    ("id, index_key FROM attachments", "UPDATE attachments SET index_key = ?2 WHERE id = ?1"),
    (
        "id, summary, sources, reads_all FROM messages",
        "UPDATE messages SET summary = ?2, sources = coalesce(?3, sources), reads_all = ?4 WHERE id = ?1",
    ),
];

/// Rows that were lost leave holes in the trees.
const MEND: &str = "
    INSERT INTO chats (id, title, updated_at)
        SELECT chat, 'Recovered chat', max(created_at) FROM messages
        WHERE chat NOT IN (SELECT id FROM chats) GROUP BY chat;
    DELETE FROM chats WHERE id NOT IN (SELECT chat FROM messages);
    UPDATE chats SET project = NULL WHERE project NOT IN (SELECT id FROM projects);
    UPDATE drafts SET project = NULL WHERE project NOT IN (SELECT id FROM projects);
    DELETE FROM attachments WHERE chat NOT IN (SELECT id FROM chats) OR message NOT IN (SELECT id FROM messages);
    UPDATE messages SET parent = (
        SELECT max(id) FROM messages AS earlier WHERE earlier.chat = messages.chat AND earlier.id < messages.id
    ) WHERE parent IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM messages AS found WHERE found.id = messages.parent AND found.chat = messages.chat
    );
    UPDATE chats SET leaf = (SELECT max(id) FROM messages WHERE chat = chats.id)
        WHERE NOT EXISTS (SELECT 1 FROM messages WHERE id = chats.leaf AND chat = chats.id)
        OR EXISTS (SELECT 1 FROM messages WHERE parent = chats.leaf);";

/// `restored` has its foreign keys off. Only its own errors are returned.
pub fn salvage(damaged: &Connection, restored: &Connection, backup_time_ms: i64) -> rusqlite::Result<()> {
    // Lets SQLite read a file that is shorter than its header says.
    damaged.execute_batch("PRAGMA writable_schema = ON").ok();
    let chats = format!(
        "INSERT INTO chats ({CHAT_COLUMNS}) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
         SET title = excluded.title, leaf = excluded.leaf, updated_at = excluded.updated_at,
             deleted_at = iif(excluded.deleted_at < {backup_time_ms}, deleted_at, excluded.deleted_at)
         WHERE excluded.updated_at >= updated_at"
    );
    copy_rows(damaged, &format!("{CHAT_COLUMNS} FROM chats"), &mut restored.prepare(&chats)?)?;
    let messages = format!(
        "INSERT INTO messages ({MESSAGE_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
         SET text = excluded.text, reasoning = excluded.reasoning, finish_reason = excluded.finish_reason,
             usage = excluded.usage, failure = excluded.failure
         WHERE instr(excluded.text, text) = 1 AND instr(excluded.reasoning, reasoning) = 1
         AND (excluded.text != text OR excluded.reasoning != reasoning OR coalesce(finish_reason, failure) IS NULL)"
    );
    copy_rows(damaged, &format!("{MESSAGE_COLUMNS} FROM messages"), &mut restored.prepare(&messages)?)?;
    for (source, statement) in ADDITIONS {
        copy_rows(damaged, source, &mut restored.prepare(statement)?)?;
    }
    restored.execute_batch(MEND)
}

fn copy_rows(damaged: &Connection, source: &str, insert: &mut Statement) -> rusqlite::Result<()> {
    // With `>`, SQLite would seek the row before, which may be on the damaged page.
    let Ok(mut select) = damaged.prepare(&format!("SELECT {source} WHERE id >= ? + 1 ORDER BY id")) else {
        return Ok(());
    };
    let mut last = 0;
    loop {
        let Ok(mut rows) = select.query([last]) else { return Ok(()) };
        loop {
            match rows.next() {
                Ok(None) => return Ok(()),
                Ok(Some(row)) if id(row) > last => {
                    last = id(row);
                    copy_row(row, insert)?;
                }
                _ => break,
            }
        }
        drop(rows);
        let Some(resumed) = past_the_damage(&mut select, last) else { return Ok(()) };
        last = resumed;
    }
}

/// Zero for an id that cannot be real.
fn id(row: &Row) -> i64 {
    row.get(0).ok().filter(|id| *id < LARGEST_GAP).unwrap_or(0)
}

/// A row of nonsense fails the table's own checks, and is skipped.
fn copy_row(row: &Row, insert: &mut Statement) -> rusqlite::Result<()> {
    let value = |column| ToSqlOutput::Borrowed(row.get_ref(column).unwrap_or(ValueRef::Null));
    match insert.execute(params_from_iter((0..insert.parameter_count()).map(value))) {
        Err(error) if error.sqlite_error_code() != Some(ErrorCode::ConstraintViolation) => Err(error),
        _ => Ok(()),
    }
}

/// The first id beyond `last` that a scan can go on from, found by doubling and then halving the step.
fn past_the_damage(select: &mut Statement, last: i64) -> Option<i64> {
    let mut can_go_on = |from: i64| {
        let first = select.query([from]).and_then(|mut rows| Ok(rows.next()?.map(id)));
        first.is_ok_and(|id| id.is_none_or(|id| id > from))
    };
    let step = (0..=LARGEST_GAP.ilog2()).map(|power| 1 << power).find(|step| can_go_on(last + step))?;
    let (mut bad, mut good) = (last + step / 2, last + step);
    while good - bad > 1 {
        let middle = bad.midpoint(good);
        if can_go_on(middle) { good = middle } else { bad = middle }
    }
    Some(good)
}
