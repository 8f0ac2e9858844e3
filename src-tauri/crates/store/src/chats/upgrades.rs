//! The copy of the data that is made before its format changes, for an earlier Plimsoll to go back to.
//!
//! Released versions look for it by this layout, so it must not change: each folder in
//! `backups/before-upgrade` is a whole data folder, and its name starts with its time.

use std::fs;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Local, NaiveDateTime, Utc};
use plimsoll_core::{Failure, Result};
use rusqlite::Connection;

use super::abort::Outcome;
use super::backups::TIME_IN_NAME;
use super::connection;
use super::workspace::Workspace;
use crate::lock::Lock;
use crate::{Home, LibraryRecord, Preferences, Record, ToolServers, files};

pub struct UpgradeBackup {
    pub(super) home: Home,
    time: DateTime<Utc>,
}

/// Why this version cannot use the data folder as it is. It writes nothing.
pub fn newer_data(home: &Home) -> Option<Failure> {
    connection::newer_format(&home.chats_file())
        .or_else(|| files::newer_format(&home.preferences_file(), Preferences::FORMAT))
        .or_else(|| files::newer_format(&LibraryRecord::path(home), LibraryRecord::FORMAT))
        .or_else(|| files::newer_format(&ToolServers::path(home), ToolServers::FORMAT))
}

impl UpgradeBackup {
    /// The newest that this version can read.
    pub fn find(home: &Home) -> Option<Self> {
        let readable = Self::all(home).into_iter().filter(|backup| newer_data(&backup.home).is_none());
        readable.max_by_key(|backup| backup.time)
    }

    pub fn date(&self) -> String {
        self.time.with_timezone(&Local).format("%Y-%m-%d").to_string()
    }

    /// A data folder that starts as a copy of the backup, and keeps what is done in it from one start to the next.
    pub fn open(&self, home: &Home) -> Result<Home> {
        let _held = Lock::new(home, "backups").exclusive()?;
        let folder = home.root().join("opened-backups");
        let opened = Home::at(folder.join(self.home.root().file_name().unwrap_or_default()));
        if !opened.root().exists() {
            let workspace = Workspace::new(folder.join("unfinished"))?;
            let draft = Home::at(workspace.file("data"));
            copy_files(self.home.root(), draft.root(), |_| true)?;
            copy_files(&self.home.presets_dir(), &draft.presets_dir(), |_| true)?;
            // It finds the models, but they are the newer version's to finish and to delete.
            LibraryRecord::update(&draft, |record| {
                record.models_folder = Some(record.models_folder(home));
                record.queue.clear();
                record.downloaded.clear();
            })?;
            install(&draft, opened.root())?;
        }
        Ok(opened)
    }

    pub(super) fn all(home: &Home) -> Vec<Self> {
        let at = |folder: PathBuf| {
            let (time, _) =
                NaiveDateTime::parse_and_remainder(folder.file_name()?.to_str()?, TIME_IN_NAME).ok()?;
            Some(Self { home: Home::at(&folder), time: time.and_utc() })
        };
        fs::read_dir(folder_of(home))
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| at(entry.path()))
            .collect()
    }

    /// An upgrade may fail again and again. Of one format the newest backup is kept, and the first, whose other
    /// files a newer version cannot have changed.
    pub(super) fn make(home: &Home, chats: &Connection) -> Outcome<()> {
        let _held = Lock::new(home, "upgrade").exclusive()?;
        let (folder, mut older) = (folder_of(home), Self::all(home));
        older.sort_by_key(|backup| backup.time);
        let workspace = Workspace::new(folder.join("unfinished"))?;
        let draft = Home::at(workspace.file("data"));
        let own = [home.preferences_file(), LibraryRecord::path(home), ToolServers::path(home)];
        copy_files(home.root(), draft.root(), |file| own.iter().any(|own| own == file))?;
        copy_files(&home.presets_dir(), &draft.presets_dir(), |_| true)?;
        connection::copy_to(chats, &workspace.draft())?;
        // Of the copy, since another process may have upgraded the original meanwhile.
        let format =
            connection::format_of(&connection::open_verified(&workspace.draft())?, &workspace.draft())?;
        if format == connection::FORMAT {
            return Ok(());
        }
        workspace.install_draft(&draft.chats_file())?;

        let suffix = format!("-format-{format}");
        let target = folder.join(format!("{}{suffix}", Utc::now().format(TIME_IN_NAME)));
        if !target.exists() {
            install(&draft, &target)?;
        }
        let is_replaced = |old: &&Path| *old != target && old.to_string_lossy().ends_with(&suffix);
        older
            .iter()
            .map(|old| old.home.root())
            .filter(is_replaced)
            .skip(1)
            .for_each(|old| drop(fs::remove_dir_all(old)));
        Ok(())
    }
}

fn folder_of(home: &Home) -> PathBuf {
    home.backups_dir().join("before-upgrade")
}

/// A folder that is not there has no files.
fn copy_files(from: &Path, to: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<()> {
    fs::create_dir_all(to).map_err(|error| files::io_failed("create", to, &error))?;
    for entry in fs::read_dir(from).into_iter().flatten().flatten() {
        let (file, copy) = (entry.path(), to.join(entry.file_name()));
        if file.is_file() && is_wanted(&file) {
            fs::copy(&file, &copy).map_err(|error| files::io_failed("copy", &file, &error))?;
            // A read-only copy cannot be opened to sync it.
            fs::File::options().write(true).open(&copy).and_then(|copy| copy.sync_all()).ok();
        }
    }
    Ok(())
}

fn install(draft: &Home, target: &Path) -> Result<()> {
    fs::rename(draft.root(), target).map_err(|error| files::io_failed("write", target, &error))?;
    files::sync_folder(target);
    Ok(())
}
