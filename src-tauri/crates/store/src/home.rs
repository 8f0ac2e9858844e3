//! Where the data folder is, and what it holds.

use std::path::{Path, PathBuf};

use plimsoll_core::{Code, Failure, Result};

use crate::{files, privacy};

/// Names places. Each folder in it is made when something is first written there.
#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    /// The user's data folder. It is made here, before any code can make it with the usual permissions.
    pub fn locate() -> Result<Self> {
        let home = Self::of_user()?;
        // It can be used all the same, and the window says what is wrong.
        home.make_private().ok();
        Ok(home)
    }

    /// Makes the folder if need be, and closes it to other users. A folder that cannot be made is no failure
    /// here: the first write says why.
    pub fn make_private(&self) -> Result<()> {
        if privacy::create_closed(&self.0).is_err() {
            return Ok(());
        }
        privacy::close_to_others(&self.0).map_err(|error| {
            let message = format!(
                "Other users of this machine may be able to read your chats. Plimsoll could not make {} \
                 private: {error}. Set PLIMSOLL_HOME to a folder of your own.",
                self.0.display()
            );
            Failure::new(Code::StorageFailed, message)
        })
    }

    fn of_user() -> Result<Self> {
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

    /// Tells this folder from a copy of it.
    pub fn fingerprint(&self) -> String {
        let real = std::fs::canonicalize(&self.0).unwrap_or_else(|_| self.0.clone());
        files::stable_hash(real.as_os_str().as_encoded_bytes())
    }

    pub fn models_dir(&self) -> PathBuf {
        self.0.join("models")
    }

    pub fn backends_dir(&self) -> PathBuf {
        self.0.join("backends")
    }

    pub fn library_index(&self) -> PathBuf {
        self.0.join("library-index.json")
    }

    pub fn contexts_dir(&self) -> PathBuf {
        self.0.join("contexts")
    }

    pub fn indexes_dir(&self) -> PathBuf {
        self.0.join("indexes")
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

    pub(crate) fn servers_dir(&self) -> PathBuf {
        self.0.join("servers")
    }

    pub fn chats_file(&self) -> PathBuf {
        self.0.join("chats.sqlite")
    }

    pub(crate) fn preferences_file(&self) -> PathBuf {
        self.0.join("preferences.json")
    }
}
