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

const UNFINISHED: &str = "unfinished";

pub struct UpgradeBackup {
    pub(crate) home: Home,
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
        let folder = folder_of_opened(home);
        let opened = Home::at(folder.join(self.home.root().file_name().unwrap_or_default()));
        if !opened.root().exists() {
            let workspace = Workspace::new(folder.join(UNFINISHED))?;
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

    pub(crate) fn all(home: &Home) -> Vec<Self> {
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

    /// The data folders that [`Self::open`] has made.
    pub(crate) fn opened(home: &Home) -> Vec<Home> {
        let entries = fs::read_dir(folder_of_opened(home)).into_iter().flatten().flatten();
        let is_opened = |entry: &fs::DirEntry| {
            entry.file_name() != UNFINISHED && entry.file_type().is_ok_and(|kind| kind.is_dir())
        };
        entries.filter(is_opened).map(|entry| Home::at(entry.path())).collect()
    }

    /// What a crash has left. The caller holds the lock of the backups.
    pub(super) fn remove_unfinished(home: &Home) -> Result<()> {
        let _held = Lock::new(home, "upgrade").exclusive()?;
        for folder in [folder_of(home), folder_of_opened(home)] {
            fs::remove_dir_all(folder.join(UNFINISHED)).ok();
        }
        Ok(())
    }

    /// An upgrade may fail again and again. Of one format the newest backup is kept, and the first, whose other
    /// files a newer version cannot have changed.
    pub(super) fn make(home: &Home, chats: &Connection) -> Outcome<()> {
        let _held = Lock::new(home, "upgrade").exclusive()?;
        let (folder, mut older) = (folder_of(home), Self::all(home));
        older.sort_by_key(|backup| backup.time);
        let workspace = Workspace::new(folder.join(UNFINISHED))?;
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

fn folder_of_opened(home: &Home) -> PathBuf {
    home.root().join("opened-backups")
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

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::Chats;

    const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../scripts/compatibility/0.1.0/data");

    fn of_an_older_format() -> (TempDir, Home) {
        let folder = TempDir::new().unwrap();
        let home = Home::at(folder.path());
        copy_files(Path::new(RELEASED), home.root(), |_| true).unwrap();
        copy_files(&Home::at(RELEASED).presets_dir(), &home.presets_dir(), |_| true).unwrap();
        (folder, home)
    }

    fn format_of(home: &Home) -> u32 {
        let database = Connection::open(home.chats_file()).unwrap();
        database.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
    }

    #[test]
    fn an_older_format_is_backed_up_and_then_upgraded() {
        let (_folder, home) = of_an_older_format();
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| Chats::open(&home).unwrap()))));
        assert_eq!(Chats::open(&home).unwrap().get(1).unwrap().messages[0].text, "When is high water?");

        // Two of the four may each have made one, a second apart.
        let made = UpgradeBackup::all(&home);
        assert!(made.len() <= 2);
        let backup = &made[0].home;
        assert_eq!((format_of(backup), format_of(&home)), (2, 3));
        for file in ["presets/Steady.toml", "preferences.json", "tools.json"] {
            assert_eq!(
                fs::read(backup.root().join(file)).unwrap(),
                fs::read(home.root().join(file)).unwrap()
            );
        }
    }

    #[test]
    fn without_a_backup_nothing_is_upgraded_and_the_chats_can_still_be_read() {
        let (_folder, home) = of_an_older_format();
        fs::write(home.backups_dir(), "in the way").unwrap();
        let chats = Chats::open(&home).unwrap();
        assert!(chats.take_notices().concat().contains("before-upgrade"));
        assert_eq!(chats.get(1).unwrap().title, "When is high water?");
        assert!(chats.rename(1, "New").is_err());
        assert_eq!(format_of(&home), 2);

        fs::remove_file(home.backups_dir()).unwrap();
        chats.rename(1, "New").unwrap();
        assert_eq!((format_of(&home), UpgradeBackup::all(&home).len()), (3, 1));
    }
}
