//! The copies that are kept of the preferences and the tool servers. A secret that leaves those must leave these.

use std::fs;
use std::path::{Path, PathBuf};

use plimsoll_core::{Result, decoding};

use crate::{Home, Record, ToolServers, UpgradeBackup, files};

/// A copy in a backup, or one that was set aside as damaged, and so may not be JSON.
pub struct KeptCopy {
    path: PathBuf,
    pub text: String,
}

impl KeptCopy {
    pub fn of_preferences(home: &Home) -> Vec<Self> {
        Self::all(home, Home::preferences_file)
    }

    pub fn of_tool_servers(home: &Home) -> Vec<Self> {
        Self::all(home, ToolServers::path)
    }

    pub fn rewrite(&self, text: &str) -> Result<()> {
        if text == self.text { Ok(()) } else { files::replace(&self.path, text.as_bytes()) }
    }

    fn all(home: &Home, file_of: fn(&Home) -> PathBuf) -> Vec<Self> {
        let backups = UpgradeBackup::all(home).into_iter().map(|backup| backup.home);
        let in_backups = backups
            .chain(UpgradeBackup::opened(home))
            .flat_map(|backup| Self::read(file_of(&backup)).into_iter().chain(Self::all(&backup, file_of)));
        set_aside(&file_of(home)).into_iter().filter_map(Self::read).chain(in_backups).collect()
    }

    fn read(path: PathBuf) -> Option<Self> {
        let text = decoding::decode_lossy(&files::read(&path).ok()??);
        Some(Self { path, text })
    }
}

fn set_aside(file: &Path) -> Vec<PathBuf> {
    let is_copy = |path: &PathBuf| {
        path.file_stem() == file.file_stem()
            && path.extension().is_some_and(|end| end.to_string_lossy().starts_with("damaged-"))
    };
    let beside = file.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
    beside.map(|entry| entry.path()).filter(is_copy).collect()
}
