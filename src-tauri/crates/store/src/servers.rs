//! Where the APIs of this data folder are listening, so that `plimsoll launch` can find one. No key is written.

use std::cmp::Reverse;
use std::fs;
use std::path::PathBuf;

use plimsoll_core::Result;

use crate::{Home, files};

/// It is listed until this is dropped. One that was killed stays listed, so whoever finds it must ask it for its `id`.
pub struct ListedServer(PathBuf);

pub struct FoundServer {
    pub id: String,
    pub url: String,
    file: PathBuf,
}

impl ListedServer {
    pub fn new(home: &Home, id: &str, url: &str) -> Result<Self> {
        let file = home.servers_dir().join(id);
        files::replace(&file, url.as_bytes()).map(|()| Self(file))
    }
}

impl Drop for ListedServer {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

impl FoundServer {
    /// The newest first.
    pub fn all(home: &Home) -> Vec<Self> {
        let mut entries: Vec<_> = fs::read_dir(home.servers_dir()).into_iter().flatten().flatten().collect();
        entries.sort_by_key(|entry| Reverse(entry.metadata().and_then(|it| it.modified()).ok()));
        let read = |entry: fs::DirEntry| {
            let (id, file) = (entry.file_name().into_string().ok()?, entry.path());
            Some(Self { id, url: fs::read_to_string(&file).ok()?, file })
        };
        entries.into_iter().filter_map(read).collect()
    }

    /// For one that is no longer there.
    pub fn forget(self) {
        drop(ListedServer(self.file));
    }
}
