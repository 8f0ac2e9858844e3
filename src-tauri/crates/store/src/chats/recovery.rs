//! Replaces a damaged database with the newest sound backup and what can be salvaged.

use std::fs;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Local, Utc};
use plimsoll_core::{Result, units};
use rusqlite::Connection;

use super::abort::{Abort, Outcome};
use super::backups::Backups;
use super::connection::{self, companion};
use super::salvage::salvage;
use super::workspace::Workspace;
use crate::files;

/// A window may still hold the id of a row that was lost, and it must not come to name a new one.
const SKIP_LOST_IDS: &str = "
    INSERT INTO sqlite_sequence SELECT column1, 0 FROM (VALUES ('chats'), ('messages'), ('attachments'))
        WHERE column1 NOT IN (SELECT name FROM sqlite_sequence);
    UPDATE sqlite_sequence SET seq = seq + 1000000;";

const WORKSPACE: &str = "recovering";
const SET_ASIDE: &str = "damaged";

/// Where the new database waits, once it is whole, while the damaged files are moved.
fn replacement(path: &Path) -> PathBuf {
    path.with_file_name(WORKSPACE).join("whole.sqlite")
}

/// A crash came after the damaged database had been moved, and before the new one took its place.
pub fn was_interrupted(path: &Path) -> bool {
    !path.exists() && replacement(path).exists()
}

/// What a crash in a recovery has left, unless that is the only sound database.
pub fn remove_unfinished(path: &Path) {
    if !was_interrupted(path) {
        fs::remove_dir_all(path.with_file_name(WORKSPACE)).ok();
    }
}

/// Says what it did. The caller holds the chats' lock alone. Nothing is moved until the new database is whole.
pub fn recover(path: &Path, backups: &Backups, cause: &str) -> Outcome<String> {
    if was_interrupted(path) {
        return Ok(finish_interrupted(path)?);
    }
    let workspace = Workspace::new(path.with_file_name(WORKSPACE))?;
    let (backup_time, damaged_backups) = restore_backup(backups, &workspace.draft())?;
    let had_backups = !damaged_backups.is_empty();
    let mut restored = Connection::open(workspace.draft())?;
    connection::migrate(&mut restored, path)?;
    let before = count_messages(&restored)?;

    restored.execute_batch("PRAGMA foreign_keys = OFF; BEGIN")?;
    if let Some(damaged) = open_copy(path, &workspace)? {
        salvage(&damaged, &restored, backup_time.map_or(0, |time| time.timestamp_millis()))?;
    }
    restored.execute_batch(SKIP_LOST_IDS)?;
    restored.execute_batch("COMMIT")?;
    let salvaged = count_messages(&restored)?.saturating_sub(before);
    let chats =
        restored.query_row("SELECT count(*) FROM chats WHERE deleted_at IS NULL", [], |row| row.get(0))?;
    drop(restored);

    workspace.install_draft(&replacement(path))?;
    let kept_in = swap(path, damaged_backups)?;

    let (chats, salvaged) = (counted(chats, "chat"), counted(salvaged, "message"));
    let source = match backup_time.map(|time| time.with_timezone(&Local).format("%Y-%m-%d at %H:%M")) {
        Some(time) => format!(
            "Plimsoll recovered {chats} from the backup of {time}, with {salvaged} more from the damaged \
             file. Anything else written since then is missing."
        ),
        None => format!(
            "There was no {}backup. Plimsoll recovered {chats}, with {salvaged}, from the damaged file. \
             Anything else is missing.",
            if had_backups { "sound " } else { "" }
        ),
    };
    let place =
        kept_in.map(|folder| format!(" The damaged files are kept, unchanged, in {}.", folder.display()));
    Ok(format!("The database of chats was damaged: {cause}. {source}{}", place.unwrap_or_default()))
}

fn finish_interrupted(path: &Path) -> Result<String> {
    swap(path, Vec::new())?;
    remove_unfinished(path);
    Ok(format!(
        "The database of chats was damaged, and its recovery was interrupted. Plimsoll has now finished it. \
         Some messages may be missing. The damaged files are kept, unchanged, in {}.",
        path.with_file_name(SET_ASIDE).display()
    ))
}

/// Puts the replacement in the database's place, and says where the damaged files went.
fn swap(path: &Path, mut damaged: Vec<PathBuf>) -> Result<Option<PathBuf>> {
    // The database goes before its log: without that it could pass for a sound one.
    damaged.extend(["", "-wal", "-shm", "-journal"].map(|suffix| companion(path, suffix)));
    let kept_in = set_aside(&damaged, &path.with_file_name(SET_ASIDE))?;
    fs::rename(replacement(path), path).map_err(|error| files::io_failed("write", path, &error))?;
    files::sync_folder(path);
    Ok(kept_in)
}

/// The time of the backup that was copied, and the newer ones that proved damaged.
fn restore_backup(backups: &Backups, draft: &Path) -> Outcome<(Option<DateTime<Utc>>, Vec<PathBuf>)> {
    let mut damaged = Vec::new();
    for backup in backups.newest_first() {
        match connection::open_verified(&backup.path) {
            Ok(sound) => return connection::copy_to(&sound, draft).map(|()| (Some(backup.time), damaged)),
            Err(Abort::Damaged(_)) => damaged.push(backup.path),
            Err(abort) => return Err(abort.explain("read", &backup.path).into()),
        }
    }
    Ok((None, damaged))
}

/// SQLite may change a file that it only reads, so it gets a copy.
fn open_copy(path: &Path, workspace: &Workspace) -> Result<Option<Connection>> {
    let copy = workspace.file("damaged.sqlite");
    for suffix in ["", "-wal"] {
        let original = companion(path, suffix);
        if files::length(&original) > 0 {
            fs::copy(&original, companion(&copy, suffix))
                .map_err(|error| files::io_failed("copy", &original, &error))?;
        }
    }
    Ok(connection::open_existing(&copy).ok())
}

/// Moves the files that exist into a new folder, under their own names, which pair a database with its log.
fn set_aside(paths: &[PathBuf], parent: &Path) -> Result<Option<PathBuf>> {
    let present: Vec<_> = paths.iter().filter(|path| path.exists()).collect();
    if present.is_empty() {
        return Ok(None);
    }
    let prefix = Local::now().format("%Y-%m-%d-").to_string();
    let folder = fs::create_dir_all(parent).and_then(|()| tempfile::TempDir::with_prefix_in(prefix, parent));
    let folder = folder.map_err(|error| files::io_failed("create", parent, &error))?.keep();
    for path in present {
        let target = folder.join(path.file_name().unwrap_or_default());
        if let Err(error) = fs::rename(path, &target) {
            fs::remove_dir(&folder).ok();
            // Windows does not move a file that is open.
            let cause = format!("{error}. Close any other Plimsoll window and try again");
            return Err(files::failed("move", path, cause));
        }
        files::sync_folder(&target);
    }
    Ok(Some(folder))
}

fn count_messages(db: &Connection) -> rusqlite::Result<u32> {
    db.query_row("SELECT count(*) FROM messages", [], |row| row.get(0))
}

fn counted(count: u32, noun: &str) -> String {
    format!("{} {noun}{}", units::grouped(count), if count == 1 { "" } else { "s" })
}
