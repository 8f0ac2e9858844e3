//! The SQLite connection: opening, migrating, and running one transaction at a time.

use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use plimsoll_core::{Failure, Result};
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

use crate::files;

const MIGRATIONS: &[M] = &[M::up(include_str!("001_chats.sql"))];
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
const OPEN_ATTEMPTS: u32 = 10;

/// Why a transaction was rolled back.
pub enum Abort {
    Sqlite(rusqlite::Error),
    Refused(Failure),
}

pub type Outcome<T> = std::result::Result<T, Abort>;

impl From<rusqlite::Error> for Abort {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

/// What a committed write survives.
#[derive(Clone, Copy)]
pub enum Survives {
    /// Needs no fsync.
    AppCrash,
    PowerLoss,
}

pub struct Database {
    path: PathBuf,
    connection: Mutex<Connection>,
}

impl Database {
    pub fn open(path: PathBuf) -> Result<Self> {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(|error| files::failed("create", folder, error))?;
        }
        // When two processes set up a new file at once, one fails without waiting for the other.
        let mut attempt = 1;
        loop {
            match connect(&path) {
                Err(Abort::Sqlite(error)) if attempt < OPEN_ATTEMPTS && may_be_a_race(&error) => {
                    std::thread::sleep(Duration::from_millis(20) * attempt);
                    attempt += 1;
                }
                outcome => {
                    let connection = Mutex::new(explain("open", &path, outcome)?);
                    return Ok(Self { path, connection });
                }
            }
        }
    }

    pub fn read<T>(&self, work: impl FnOnce(&Transaction) -> Outcome<T>) -> Result<T> {
        let mut connection = self.connection.lock();
        let outcome = connection.transaction().map_err(Abort::from).and_then(|snapshot| work(&snapshot));
        explain("read", &self.path, outcome)
    }

    pub fn write<T>(&self, survives: Survives, work: impl FnOnce(&Transaction) -> Outcome<T>) -> Result<T> {
        let attempt = || {
            let mut connection = self.connection.lock();
            let level = match survives {
                Survives::AppCrash => "NORMAL",
                Survives::PowerLoss => "FULL",
            };
            connection.pragma_update(None, "synchronous", level)?;
            // The busy time-out does not cover a read lock that later becomes a write lock.
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let result = work(&transaction)?;
            transaction.commit()?;
            Ok(result)
        };
        explain("write", &self.path, attempt())
    }

    /// Empties the write-ahead log, which still holds the text of deleted rows.
    pub fn truncate_log(&self) -> Result<()> {
        let outcome = self.connection.lock().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        explain("write", &self.path, outcome.map_err(Abort::from))
    }
}

fn connect(path: &Path) -> Outcome<Connection> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    let version: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version > MIGRATIONS.len() as i64 {
        return Err(Abort::Refused(files::from_newer_version(path, version, MIGRATIONS.len())));
    }
    connection
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")?;
    match Migrations::from_slice(MIGRATIONS).to_latest(&mut connection) {
        Ok(()) => Ok(connection),
        Err(rusqlite_migration::Error::RusqliteError { err, .. }) => Err(err.into()),
        Err(error) => Err(Abort::Refused(files::failed("upgrade", path, error))),
    }
}

fn may_be_a_race(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) || error.to_string().contains("already exists")
}

fn explain<T>(action: &str, path: &Path, outcome: Outcome<T>) -> Result<T> {
    outcome.map_err(|abort| match abort {
        Abort::Refused(failure) => failure,
        Abort::Sqlite(error) => match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                files::failed(action, path, format!("{error}. Move it elsewhere to start with no chats"))
            }
            _ => files::failed(action, path, error),
        },
    })
}
