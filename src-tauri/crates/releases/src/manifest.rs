//! `pack.json`: the first entry of a pack, which names its build and each of its files.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use plimsoll_core::Result;
use plimsoll_core::units::MIB;
use plimsoll_library::hub::{HubFile, is_intact};
use plimsoll_tasks::CancellationToken;
use serde::Deserialize;

pub const MANIFEST: &str = "pack.json";
pub const MOST_MANIFEST_BYTES: u64 = 4 * MIB;

#[derive(Debug, Deserialize)]
pub struct Manifest {
    pub name: String,
    /// Of the Plimsoll that it came out with.
    pub version: String,
    pub engine_build: String,
    /// The cards that it has kernels for, in the compiler's words.
    pub targets: Vec<String>,
    pub files: Vec<HubFile>,
}

impl Manifest {
    pub fn read(from: impl Read) -> Option<Self> {
        serde_json::from_reader(std::io::BufReader::new(from.take(MOST_MANIFEST_BYTES))).ok()
    }

    pub fn total_bytes(&self) -> u64 {
        self.files.iter().fold(0, |sum, file| file.size_bytes.saturating_add(sum))
    }

    /// The first file in `folder` that is not what the pack brought. Only those that were written after `since` are
    /// read, since a pack can be gigabytes.
    pub fn changed_file(
        &self,
        folder: &Path,
        since: SystemTime,
        cancel: &CancellationToken,
    ) -> Result<Option<&str>> {
        let mut has_read = false;
        for file in &self.files {
            let path = folder.join(&file.name);
            let found = fs::metadata(&path).ok().filter(|found| found.len() == file.size_bytes);
            let is_old =
                found.as_ref().and_then(|found| found.modified().ok()).is_some_and(|time| time <= since);
            if found.is_none() || !is_old && !is_intact(file, &path, cancel)? {
                return Ok(Some(&file.name));
            }
            has_read |= !is_old;
        }
        if has_read {
            // The manifest's time says when all was last found whole. Without it they are only read again.
            let _ = File::options()
                .write(true)
                .open(folder.join(MANIFEST))
                .and_then(|it| it.set_modified(SystemTime::now()));
        }
        Ok(None)
    }
}
