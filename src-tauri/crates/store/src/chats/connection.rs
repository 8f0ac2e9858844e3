//! The ways to open a database file: to use it, to look at it without writing, and to check and copy it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use plimsoll_core::Failure;
use rusqlite::backup::Backup;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags};
use rusqlite_migration::{M, Migrations};

use super::abort::{Abort, Outcome};
use crate::{files, lock};

/// A format's number is its place in this list.
const MIGRATIONS: &[M] =
    &[M::up(""), M::up(include_str!("002_chats.sql")), M::up(include_str!("003_projects.sql"))];
/// The first release wrote format 2, so this one only holds its place.
const UNRELEASED_FORMAT: usize = 1;
pub const FORMAT: usize = MIGRATIONS.len();
const OPEN_ATTEMPTS: u32 = 10;

/// The file that SQLite keeps beside a database, such as its `-wal`.
pub fn companion(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Creates the file if need be. An older format is brought up to date, once `back_up` has succeeded.
pub fn open_for_use(path: &Path, back_up: &dyn Fn(&Connection) -> Outcome<()>) -> Outcome<Connection> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(|error| files::io_failed("create", folder, &error))?;
    }
    // When two processes set up a new file at once, one fails without waiting for the other.
    let (mut attempt, started) = (1, std::time::Instant::now());
    loop {
        match connect(path, back_up) {
            Err(Abort::Sqlite(error))
                if attempt < OPEN_ATTEMPTS && may_be_a_race(&error) && started.elapsed() < lock::PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(20) * attempt);
                attempt += 1;
            }
            outcome => return outcome,
        }
    }
}

fn connect(path: &Path, back_up: &dyn Fn(&Connection) -> Outcome<()>) -> Outcome<Connection> {
    let mut connection = Connection::open(path)?;
    if connection.is_readonly(MAIN_DB)? {
        return Err(files::io_failed("write", path, &ErrorKind::ReadOnlyFilesystem.into()).into());
    }
    connection.busy_timeout(lock::PATIENCE)?;
    leave_untouched_on_close(&connection, true)?;
    if (1..FORMAT).contains(&format_of(&connection, path)?) {
        back_up(&connection)?;
    }
    connection
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")?;
    migrate(&mut connection, path)?;
    leave_untouched_on_close(&connection, false)?;
    Ok(connection)
}

fn may_be_a_race(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) || error.to_string().contains("already exists")
}

/// Closing would otherwise move the log into the database, and delete it.
pub fn leave_untouched_on_close(connection: &Connection, untouched: bool) -> rusqlite::Result<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, untouched).map(drop)
}

pub fn migrate(connection: &mut Connection, path: &Path) -> Outcome<()> {
    match Migrations::from_slice(MIGRATIONS).to_latest(connection) {
        Ok(()) => Ok(()),
        Err(rusqlite_migration::Error::RusqliteError { err, .. }) => Err(err.into()),
        Err(error) => Err(files::failed("upgrade", path, error).into()),
    }
}

/// Zero for a file that was never set up. A format that this version cannot read is refused.
pub fn format_of(connection: &Connection, path: &Path) -> Outcome<usize> {
    let format: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    match usize::try_from(format).unwrap_or(0) {
        newer if newer > FORMAT => Err(files::from_newer_version(path, newer, FORMAT).into()),
        UNRELEASED_FORMAT => {
            let cause = "it has format 1, from before the first release. The file is unchanged; open it once \
                         with Plimsoll 0.1.0, which upgrades it";
            Err(files::failed("use", path, cause).into())
        }
        format => Ok(format),
    }
}

pub fn newer_format(path: &Path) -> Option<Failure> {
    match format_of(&open_unwritable(path).ok()?, path) {
        Err(Abort::Refused(newer)) => Some(newer),
        _ => None,
    }
}

/// For one read where nothing can be written. An older format is upgraded in memory.
pub fn open_to_look(path: &Path) -> Outcome<Connection> {
    let mut upgraded = Connection::open_in_memory()?;
    if files::length(path) > 0 {
        let connection = open_unwritable(path)?;
        match format_of(&connection, path)? {
            0 => {}
            FORMAT => return Ok(connection),
            _ => Backup::new(&connection, &mut upgraded)?.step(-1).map(drop)?,
        }
    }
    migrate(&mut upgraded, path)?;
    Ok(upgraded)
}

/// It takes no locks, so another process's write may fail a read.
fn open_unwritable(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    // An immutable file's log is ignored. In exclusive mode a log is read, with its index in memory.
    let options = match files::length(&companion(path, "-wal")) > 0 {
        false => "immutable=1",
        true if cfg!(windows) => "vfs=win32-none",
        true => "vfs=unix-none",
    };
    let escaped: String =
        path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02X}")).collect();
    let connection = Connection::open_with_flags(format!("file:{escaped}?{options}"), flags)?;
    leave_untouched_on_close(&connection, true)?;
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    Ok(connection)
}

/// Never creates the file, and leaves its log as it is.
pub fn open_existing(path: &Path) -> Outcome<Connection> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(lock::PATIENCE)?;
    leave_untouched_on_close(&connection, true)?;
    Ok(connection)
}

/// Reads every page first.
pub fn open_verified(path: &Path) -> Outcome<Connection> {
    let connection = open_existing(path)?;
    if format_of(&connection, path)? == 0 {
        return Err(Abort::Damaged("it is empty".into()));
    }
    let verdict: String = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(connection) } else { Err(Abort::corrupt()) }
}

/// Writes one consistent moment of the database, without free pages, and does not hold up its writers.
pub fn copy_to(connection: &Connection, target: &Path) -> Outcome<()> {
    connection.execute("VACUUM INTO CAST(? AS TEXT)", [target.as_os_str().as_encoded_bytes()])?;
    Ok(())
}
