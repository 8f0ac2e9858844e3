//! Erases chats and projects from every copy of the database, except the damaged ones that were set aside.

use std::fs;
use std::path::Path;

use rusqlite::Connection;
use serde_json::json;

use super::abort::{Abort, Outcome};
use super::backups::{self, Backups};
use super::{UpgradeBackup, connection, message, recovery};
use crate::lock::Lock;
use crate::{Home, files};

/// A chat is known by its first message, which never changes, and which an export and import keep.
const OPENINGS: &str = "
    SELECT chat, created_at || ' ' || text FROM messages WHERE id IN (SELECT min(id) FROM messages GROUP BY chat)";

/// A chat that is to be erased.
pub struct Doomed {
    id: i64,
    opening: Option<String>,
    /// Another chat opens in the same way, and stays.
    has_twin: bool,
}

impl Doomed {
    pub fn find(db: &Connection, chats: &[i64]) -> Outcome<Vec<Self>> {
        let (going, staying): (Vec<_>, Vec<_>) =
            openings(db)?.into_iter().partition(|(id, _)| chats.contains(id));
        let doomed = |&id: &i64| {
            let opening = going.iter().find(|(chat, _)| *chat == id).map(|(_, opening)| opening.clone());
            Self { id, has_twin: staying.iter().any(|(_, other)| Some(other) == opening.as_ref()), opening }
        };
        Ok(chats.iter().map(doomed).collect())
    }

    /// An opened backup numbers its new chats by itself, so an id alone may name another chat there.
    fn is(&self, id: i64, opening: &str) -> bool {
        self.opening.as_deref() == Some(opening) && (self.id == id || !self.has_twin)
    }
}

/// The caller holds the lock of the backups, and keeps a recovery from starting.
pub fn erase_from_copies(home: &Home, chats: &[Doomed]) -> Outcome<()> {
    let ids: Vec<_> = chats.iter().map(|chat| chat.id).collect();
    erase_from_backups(home, &|path| erase_from(path, "chats", &ids))?;
    for opened in UpgradeBackup::opened(home) {
        match erase_from_opened(&opened, chats) {
            // It may hold the only copy of other chats, so it stays, as those in `damaged/` do.
            Ok(()) | Err(Abort::Damaged(_)) => {}
            Err(abort) => return Err(abort.explain("write", &opened.chats_file()).into()),
        }
    }
    Ok(())
}

/// The caller holds the same locks.
pub fn erase_project_from_backups(home: &Home, project: i64) -> Outcome<()> {
    erase_from_backups(home, &|path| {
        // One of an older format has none.
        let has_projects = connection::open_existing(path)?.table_exists(None, "projects")?;
        if has_projects { erase_from(path, "projects", &[project]) } else { Ok(()) }
    })
}

/// A backup too damaged to erase from is deleted.
fn erase_from_backups(home: &Home, erase: &dyn Fn(&Path) -> Outcome<()>) -> Outcome<()> {
    let rolling = Backups::new(home);
    rolling.remove_unfinished();
    recovery::remove_unfinished(&home.chats_file());
    UpgradeBackup::remove_unfinished(home)?;
    let before_upgrades = UpgradeBackup::all(home).into_iter().map(|backup| backup.home.chats_file());
    let rolling = rolling.newest_first().into_iter().map(|backup| backup.path);
    for path in rolling.chain(before_upgrades.filter(|path| path.exists())) {
        match erase(&path) {
            Ok(()) => {}
            Err(abort) if matches!(abort, Abort::Damaged(_)) || files::length(&path) == 0 => {
                backups::remove(&path)?
            }
            Err(abort) => return Err(abort.explain("write", &path).into()),
        }
    }
    Ok(())
}

/// It is a data folder, with backups and saved contexts of its own. They go first, so that a crash leaves
/// the job to be done again.
fn erase_from_opened(opened: &Home, chats: &[Doomed]) -> Outcome<()> {
    let path = opened.chats_file();
    if files::length(&path) == 0 {
        return Ok(());
    }
    let found = openings(&connection::open_existing(&path)?)?.into_iter();
    let is_doomed = |(id, opening): &(i64, String)| chats.iter().any(|chat| chat.is(*id, opening));
    let ids: Vec<_> = found.filter(is_doomed).map(|(id, _)| id).collect();
    if ids.is_empty() {
        return Ok(());
    }
    let _no_new_backup = Backups::new(opened).lock.exclusive()?;
    let _no_recovery = Lock::new(opened, "chats").shared()?;
    erase_from_backups(opened, &|path| erase_from(path, "chats", &ids))?;
    let contexts = opened.contexts_dir();
    if contexts.exists() {
        fs::remove_dir_all(&contexts).map_err(|error| files::io_failed("delete", &contexts, &error))?;
    }
    erase_from(&path, "chats", &ids)
}

fn erase_from(path: &Path, table: &str, ids: &[i64]) -> Outcome<()> {
    let db = connection::open_existing(path)?;
    db.execute_batch("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")?;
    db.execute(
        &format!("DELETE FROM {table} WHERE id IN (SELECT value FROM json_each(?))"),
        [json!(ids).to_string()],
    )?;
    // In one that has been used, the change would wait in the write-ahead log, and the text stay in the file.
    Ok(db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}

fn openings(db: &Connection) -> Outcome<Vec<(i64, String)>> {
    let mut query = db.prepare(OPENINGS)?;
    let rows = query.query_map([], |row| Ok((row.get(0)?, message::text(row, 1).unwrap_or_default())))?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}
