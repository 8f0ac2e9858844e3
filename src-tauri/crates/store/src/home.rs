//! Where the data folder is, and what it holds.

use std::path::{Path, PathBuf};

use plimsoll_core::{Code, Failure, Result};

/// Only names places: each folder is made when something is first written to it.
#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    pub fn locate() -> Result<Self> {
        if let Some(chosen) = std::env::var_os("PLIMSOLL_HOME").filter(|path| !path.is_empty()) {
            return Ok(Self::at(chosen));
        }
        let message = "The system names no data folder for this user. Set PLIMSOLL_HOME to a folder.";
        let folders =
            directories::BaseDirs::new().ok_or_else(|| Failure::new(Code::StorageFailed, message))?;
        Ok(Self::at(folders.data_local_dir().join("plimsoll")))
    }

    pub fn at(path: impl Into<PathBuf>) -> Self {
        // Paths under it are saved, and must still hold in another working folder.
        let path = path.into();
        Self(std::path::absolute(&path).unwrap_or(path))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn models_dir(&self) -> PathBuf {
        self.0.join("models")
    }

    pub fn library_index(&self) -> PathBuf {
        self.0.join("library-index.json")
    }

    pub fn contexts_dir(&self) -> PathBuf {
        self.0.join("contexts")
    }

    pub fn presets_dir(&self) -> PathBuf {
        self.0.join("presets")
    }

    /// This one is made at once. No window opens without it, so a temporary folder stands in if need be.
    pub fn webview_dir(&self) -> PathBuf {
        let folder = self.0.join("webview");
        if std::fs::create_dir_all(&folder).is_ok() {
            return folder;
        }
        tempfile::TempDir::with_prefix("plimsoll-webview-").map_or(folder, tempfile::TempDir::keep)
    }

    pub fn window_file(&self) -> PathBuf {
        self.0.join("window.json")
    }

    pub(crate) fn backups_dir(&self) -> PathBuf {
        self.0.join("backups")
    }

    pub(crate) fn chats_file(&self) -> PathBuf {
        self.0.join("chats.sqlite")
    }

    pub(crate) fn preferences_file(&self) -> PathBuf {
        self.0.join("preferences.json")
    }
}
