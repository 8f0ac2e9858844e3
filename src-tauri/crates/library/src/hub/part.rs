//! The bytes of a file that is not yet whole and checked, and the lock on them.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use plimsoll_core::{Code, Result};

use super::HubFile;
use crate::files;

/// `FILE.part`. Beside it, `FILE.part.id` says which version of the file it is the start of, so that two
/// versions are never joined.
pub struct Part {
    pub path: PathBuf,
    id: String,
}

impl Part {
    pub fn of(target: &Path, file: &HubFile, revision: &str) -> Self {
        let id = file.sha256.as_deref().unwrap_or(revision).to_owned();
        Self { path: target.with_added_extension("part"), id }
    }

    /// Zero if what lies there is of another version.
    pub fn length(&self) -> u64 {
        // One with no id is taken on trust until its checksum is known.
        let is_other = fs::read_to_string(self.id_path()).is_ok_and(|id| !id.is_empty() && id != self.id);
        if is_other { 0 } else { length(&self.path) }
    }

    pub fn append(&self) -> io::Result<File> {
        if self.length() == 0 {
            File::create(&self.path)?;
            fs::write(self.id_path(), &self.id)?;
        }
        File::options().append(true).open(&self.path)
    }

    pub fn finish(&self, target: &Path) -> Result<()> {
        fs::rename(&self.path, target).map_err(|error| files::unwritable(target, &error))?;
        let _ = fs::remove_file(self.id_path());
        Ok(())
    }

    pub fn delete(&self) -> Result<()> {
        fs::remove_file(&self.path).map_err(|error| files::unwritable(&self.path, &error))?;
        let _ = fs::remove_file(self.id_path());
        Ok(())
    }

    fn id_path(&self) -> PathBuf {
        self.path.with_added_extension("id")
    }
}

pub fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

/// Keeps the window and the command line from appending to the same part.
pub struct Claim(File, PathBuf);

impl Claim {
    pub fn take(target: &Path) -> Result<Self> {
        let path = target.with_added_extension("lock");
        let open = || File::options().create(true).write(true).truncate(false).open(&path);
        let file = fs::create_dir_all(target.parent().unwrap_or(target)).and_then(|()| open());
        let file = file.map_err(|error| files::unwritable(target, &error))?;
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(files::about(
                Code::DownloadFailed,
                target,
                "is being downloaded by another Plimsoll window or command",
            ));
        }
        Ok(Self(file, path))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = (fs::remove_file(&self.1), self.0.unlock());
    }
}
