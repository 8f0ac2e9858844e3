//! Runs one transaction at a time, on a connection that is made again after a failure or a recovery.
//!
//! Every use of the files holds the chats' lock shared, and a recovery holds it alone.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use plimsoll_core::{Code, Failure, Result};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use super::abort::{Abort, Outcome};
use super::backups::{self, Backups};
use super::connection::{self, companion};
use super::purge::{self, Doomed};
use super::{UpgradeBackup, recovery, wal};
use crate::lock::Lock;
use crate::{Home, files};

/// What a committed write survives.
#[derive(Clone, Copy)]
pub enum Survives {
    /// Needs no fsync.
    AppCrash,
    PowerLoss,
}

pub struct Database {
    home: Home,
    path: PathBuf,
    lock: Lock,
    backups: Backups,
    link: Mutex<Link>,
    notices: Mutex<Vec<String>>,
    backup_failed_at: Mutex<Option<Instant>>,
    /// Only a write tries again, as each attempt copies the whole database.
    upgrade_failure: Mutex<Option<Failure>>,
}

#[derive(Default)]
struct Link {
    connection: Option<Connection>,
    /// Of the file that the connection was made to, or last tried on.
    identity: Option<u64>,
}

impl Link {
    fn abandon(&mut self) -> bool {
        let connection = self.connection.take();
        connection.inspect(|open| drop(connection::leave_untouched_on_close(open, true))).is_some()
    }
}

impl Database {
    /// Fails only for a newer format. Any other obstacle is a notice, and is tried again at each use.
    pub fn open(home: &Home) -> Result<Self> {
        let database = Self {
            home: home.clone(),
            path: home.chats_file(),
            lock: Lock::new(home, "chats"),
            backups: Backups::new(home),
            link: Mutex::default(),
            notices: Mutex::default(),
            backup_failed_at: Mutex::default(),
            upgrade_failure: Mutex::default(),
        };
        let opened = database.run(&mut database.link.lock(), &|_| Ok(()));
        if let Err(abort) = opened {
            if let Some(newer) = connection::newer_format(&database.path) {
                return Err(newer);
            }
            database.notices.lock().push(abort.explain("write", &database.path).message);
        }
        Ok(database)
    }

    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock())
    }

    pub fn read<T>(&self, work: impl Fn(&Transaction) -> Outcome<T>) -> Result<T> {
        let read = |connection: &mut Connection| work(&connection.transaction()?);
        let mut link = self.link.lock();
        self.run(&mut link, &read).map_err(|abort| abort.explain("read", &self.path)).or_else(|failure| {
            // An empty list must not pass for the chats of a file that could not be recovered.
            if failure.code != Code::StorageFailed || link.connection.is_some() || self.is_emptied() {
                return Err(failure);
            }
            connection::open_to_look(&self.path)
                .and_then(|mut unwritable| read(&mut unwritable))
                .map_err(|_| failure)
        })
    }

    pub fn write<T>(&self, survives: Survives, work: impl Fn(&Transaction) -> Outcome<T>) -> Result<T> {
        *self.upgrade_failure.lock() = None;
        let outcome = self.run(&mut self.link.lock(), &|connection| {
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
        });
        outcome.map_err(|abort| abort.explain("write", &self.path))
    }

    /// Erases chats everywhere. The backups go first, so that a crash leaves the job to be done again.
    pub fn erase(&self, chats: &[i64]) -> Result<()> {
        let doomed = self.read(|db| Doomed::find(db, chats))?;
        let chats = serde_json::json!(chats).to_string();
        let _no_new_backup = self.backups.lock.exclusive()?;
        let no_recovery = self.lock.shared()?;
        purge::erase_from_copies(&self.home, &doomed).map_err(|abort| abort.explain("write", &self.path))?;
        drop(no_recovery);
        self.write(Survives::PowerLoss, |db| {
            let erase =
                "DELETE FROM chats WHERE deleted_at NOT NULL AND id IN (SELECT value FROM json_each(?))";
            Ok(db.execute(erase, [&chats])?)
        })?;
        // The write-ahead log still holds their text.
        self.empty_log()
    }

    /// As [`erase`](Self::erase).
    pub fn erase_project(&self, project: i64) -> Result<()> {
        let _no_new_backup = self.backups.lock.exclusive()?;
        let no_recovery = self.lock.shared()?;
        purge::erase_project_from_backups(&self.home, project)
            .map_err(|abort| abort.explain("write", &self.path))?;
        drop(no_recovery);
        self.write(
            Survives::PowerLoss,
            |db| Ok(db.execute("DELETE FROM projects WHERE id = ?", [project])?),
        )?;
        self.empty_log()
    }

    pub fn empty_log(&self) -> Result<()> {
        self.run(&mut self.link.lock(), &|db| Ok(db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?))
            .map_err(|abort| abort.explain("write", &self.path))
    }

    pub fn maintain(&self) -> Result<()> {
        let is_resting = |since: Instant| backups::INTERVAL.to_std().is_ok_and(|rest| since.elapsed() < rest);
        if self.backup_failed_at.lock().is_some_and(is_resting)
            || self.link.lock().connection.is_none()
            || !self.backups.is_due(&self.path)
        {
            return Ok(());
        }
        self.back_up().inspect_err(|_| *self.backup_failed_at.lock() = Some(Instant::now()))
    }

    /// Uses a connection of its own, so that chatting goes on meanwhile.
    fn back_up(&self) -> Result<()> {
        let has_had_chats = "SELECT EXISTS (SELECT 1 FROM sqlite_sequence)";
        if !self.read(|db| Ok(db.query_row(has_had_chats, [], |row| row.get::<_, bool>(0))?))? {
            return Ok(());
        }
        let Some(_making) = self.backups.lock.exclusive_within(Duration::ZERO)? else { return Ok(()) };
        let no_recovery = self.lock.shared()?;
        let checked = identity(&self.path);
        let outcome = if self.backups.is_due(&self.path) { self.backups.make(&self.path) } else { Ok(()) };
        drop(no_recovery);
        let outcome = match outcome {
            Err(Abort::Damaged(cause)) => {
                let mut link = self.link.lock();
                link.abandon();
                self.recover(&cause, || identity(&self.path) == checked)
                    .and_then(|()| self.attempt(&mut link, &|_| Ok(())))
            }
            outcome => outcome,
        };
        outcome.map_err(|abort| abort.explain("back up", &self.path))
    }

    /// Work that meets damage is done again on the recovered database.
    fn run<T>(&self, link: &mut Link, work: &dyn Fn(&mut Connection) -> Outcome<T>) -> Outcome<T> {
        let cause = match self.attempt(link, work) {
            Err(Abort::Damaged(cause)) => cause,
            outcome => return outcome,
        };
        // Another process may have recovered it since. And a log that is being written can look damaged.
        let was_open = link.abandon();
        self.recover(&cause, || {
            identity(&self.path) == link.identity
                && (was_open || matches!(self.connect(), Err(Abort::Damaged(_))))
        })?;
        self.attempt(link, work)
    }

    fn attempt<T>(&self, link: &mut Link, work: &dyn Fn(&mut Connection) -> Outcome<T>) -> Outcome<T> {
        let _no_recovery = self.lock.shared()?;
        let present = identity(&self.path);
        let was_replaced = std::mem::replace(&mut link.identity, present) != present && link.abandon();
        if let Some(connection) = &mut link.connection {
            return work(connection);
        }
        let connection = link.connection.insert(self.connect()?);
        link.identity = identity(&self.path);
        if was_replaced {
            let notice = "The database of chats was replaced, perhaps because another window repaired it. \
                The newest messages may be missing.";
            self.notices.lock().push(notice.into());
        }
        work(connection)
    }

    /// Looks first for the damage that SQLite would write over without a word.
    fn connect(&self) -> Outcome<Connection> {
        if self.is_emptied() {
            return Err(Abort::Damaged(
                if self.path.exists() { "it is empty" } else { "it is missing" }.into(),
            ));
        }
        if wal::is_damaged(&companion(&self.path, "-wal")) {
            return Err(Abort::Damaged("its log of recent changes is corrupt".into()));
        }
        if let Some(failure) = self.upgrade_failure.lock().clone() {
            return Err(failure.into());
        }
        connection::open_for_use(&self.path, &|chats| match UpgradeBackup::make(&self.home, chats) {
            Err(abort) if !matches!(abort, Abort::Damaged(_)) => {
                Err(self.upgrade_failure.lock().insert(abort.explain("back up", &self.path)).clone().into())
            }
            outcome => outcome,
        })
    }

    /// The length comes last, since another process may be setting the file up.
    fn is_emptied(&self) -> bool {
        let was_used = files::length(&companion(&self.path, "-wal")) > 0
            || !self.backups.newest_first().is_empty()
            || recovery::was_interrupted(&self.path);
        was_used && files::length(&self.path) == 0
    }

    fn recover(&self, cause: &str, is_still_damaged: impl FnOnce() -> bool) -> Outcome<()> {
        let recovered = self.lock.exclusive().map_err(Abort::from).and_then(|_alone| {
            is_still_damaged().then(|| recovery::recover(&self.path, &self.backups, cause)).transpose()
        });
        let notice = recovered.map_err(|abort| {
            let mut failure = abort.explain("replace", &self.path);
            failure.message = format!(
                "The database of chats is damaged: {cause}. It is not recovered yet. {}",
                failure.message
            );
            failure
        })?;
        self.notices.lock().extend(notice);
        Ok(())
    }
}

/// Tells a file from one that has taken its place. None for a missing or empty one.
fn identity(path: &Path) -> Option<u64> {
    let metadata = std::fs::metadata(path).ok().filter(|metadata| metadata.len() > 0);
    #[cfg(unix)]
    return metadata.map(|metadata| std::os::unix::fs::MetadataExt::ino(&metadata));
    // Elsewhere an open database cannot be moved.
    #[cfg(not(unix))]
    metadata.map(|_| 0)
}
