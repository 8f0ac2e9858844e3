//! Which process on this data folder holds memory for a model.
//!
//! An announcement is a JSON file, and is true while the file beside it is locked. They are two files
//! because Windows lets no one read a locked one.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use plimsoll_core::Result;
use serde::{Deserialize, Serialize};
use tempfile::{Builder, NamedTempFile};

use crate::{Home, files};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoadRecord {
    /// The program, as a user would name it.
    pub who: String,
    pub process_id: u32,
    pub model: String,
    /// By device name.
    pub bytes: Vec<(String, u64)>,
}

/// The announcement lasts until this is dropped or the process ends.
#[derive(Debug)]
pub struct LoadRecordGuard {
    record: PathBuf,
    _lock: NamedTempFile,
}

impl LoadRecord {
    pub fn announce(self, home: &Home) -> Result<LoadRecordGuard> {
        let folder = folder(home);
        let attempt = || -> io::Result<_> {
            fs::create_dir_all(&folder)?;
            let lock = Builder::new().prefix(&own_prefix()).suffix(".lock").tempfile_in(&folder)?;
            // No one looks at a lock until its record exists.
            lock.as_file().try_lock()?;
            let record = lock.path().with_extension("json");
            let mut draft = NamedTempFile::new_in(&folder)?;
            draft.write_all(&serde_json::to_vec(&self)?)?;
            draft.persist(&record)?;
            Ok(LoadRecordGuard { record, _lock: lock })
        };
        attempt().map_err(|error| files::io_failed("write to", &folder, &error))
    }

    /// What other live processes have announced. It clears away what dead ones left.
    pub fn of_others(home: &Home) -> Vec<Self> {
        let entries = fs::read_dir(folder(home)).into_iter().flatten().flatten();
        let mut records: Vec<Self> = entries
            .filter(|entry| !entry.file_name().to_string_lossy().starts_with(&own_prefix()))
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
            .filter_map(|record| read_if_live(&record))
            .collect();
        records.sort_by_key(|record| record.process_id);
        records
    }
}

impl Drop for LoadRecordGuard {
    fn drop(&mut self) {
        fs::remove_file(&self.record).ok();
    }
}

fn read_if_live(record: &Path) -> Option<LoadRecord> {
    let lock = record.with_extension("lock");
    match File::open(&lock).map(|file| file.try_lock_shared()) {
        Ok(Err(TryLockError::WouldBlock)) => return files::parse_json(&files::read(record).ok()??).ok(),
        Ok(Ok(())) => {}
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        _ => return None,
    }
    fs::remove_file(record).and_then(|()| fs::remove_file(lock)).ok();
    None
}

fn folder(home: &Home) -> PathBuf {
    home.root().join("holdings")
}

fn own_prefix() -> String {
    format!("{}-", std::process::id())
}
