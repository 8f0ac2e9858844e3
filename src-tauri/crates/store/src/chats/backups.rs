//! The rolling backups of the chats. Whoever changes them holds their lock, and the chats' lock too.

use std::fs;
use std::path::{Path, PathBuf};

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};

use super::abort::Outcome;
use super::connection::{self, companion};
use super::workspace::Workspace;
use crate::lock::Lock;
use crate::{Home, files};

pub const INTERVAL: TimeDelta = TimeDelta::minutes(10);
const KEPT: usize = 3;
pub const TIME_IN_NAME: &str = "%Y%m%dT%H%M%SZ";

pub struct Backups {
    folder: PathBuf,
    pub lock: Lock,
}

pub struct Backup {
    /// Gives the order, as a clock can be set back.
    number: u32,
    pub time: DateTime<Utc>,
    pub path: PathBuf,
}

impl Backup {
    fn at(path: PathBuf) -> Option<Self> {
        let name = path.file_name()?.to_str()?.strip_prefix("chats-")?.strip_suffix(".sqlite")?;
        let (number, time) = name.split_once('-')?;
        let time = NaiveDateTime::parse_from_str(time, TIME_IN_NAME).ok()?.and_utc();
        Some(Self { number: number.parse().ok()?, time, path })
    }
}

pub fn remove(backup: &Path) -> Outcome<()> {
    fs::remove_file(companion(backup, "-journal")).ok();
    Ok(fs::remove_file(backup).map_err(|error| files::io_failed("delete", backup, &error))?)
}

impl Backups {
    pub fn new(home: &Home) -> Self {
        Self { folder: home.backups_dir(), lock: Lock::new(home, "backups") }
    }

    pub fn newest_first(&self) -> Vec<Backup> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut backups: Vec<_> = entries.filter_map(|entry| Backup::at(entry.path())).collect();
        backups.sort_by_key(|backup| std::cmp::Reverse(backup.number));
        backups
    }

    /// Judged by the files' times, which also tell of other processes and earlier runs.
    pub fn is_due(&self, database: &Path) -> bool {
        let Some(newest) = self.newest_first().into_iter().next() else { return true };
        let is_newer = |path: &Path| {
            let modified = fs::metadata(path).and_then(|metadata| metadata.modified());
            files::length(path) > 0 && modified.is_ok_and(|time| DateTime::<Utc>::from(time) >= newest.time)
        };
        let age = Utc::now() - newest.time;
        age < -INTERVAL || age >= INTERVAL && (is_newer(database) || is_newer(&companion(database, "-wal")))
    }

    /// An older backup goes only once the database and its copy have both passed a full check.
    pub fn make(&self, database: &Path) -> Outcome<()> {
        let (time, older) = (Utc::now(), self.newest_first());
        let source = connection::open_verified(database)?;
        let workspace = Workspace::new(self.unfinished())?;
        let copied = connection::copy_to(&source, &workspace.draft());
        let verified = copied.and_then(|()| connection::open_verified(&workspace.draft()).map(drop));
        verified.map_err(|abort| abort.explain("back up the chats to", &self.folder))?;

        let number = older.first().map_or(1, |newest| newest.number.saturating_add(1));
        let name = format!("chats-{number}-{}.sqlite", time.format(TIME_IN_NAME));
        workspace.install_draft(&self.folder.join(name))?;
        older.iter().skip(KEPT - 1).try_for_each(|backup| remove(&backup.path))
    }

    /// What a crash has left.
    pub fn remove_unfinished(&self) {
        fs::remove_dir_all(self.unfinished()).ok();
    }

    fn unfinished(&self) -> PathBuf {
        self.folder.join("unfinished")
    }
}
