//! The files of saved contexts, by their names: `KEY.CHAT.HASH.context`. Any other file is left alone.

use std::fs::{self, DirBuilder, DirEntry, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const WHOLE: &str = "context";
pub(crate) const PARTIAL: &str = "partial";
const NO_CHAT: &str = "none";
const UNUSED_TIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Debug, Clone)]
pub struct Folder(PathBuf);

#[derive(Debug, Clone)]
pub struct Stored {
    pub path: PathBuf,
    /// Stands for the model and the settings that it is good for.
    pub key: String,
    pub chat: Option<i64>,
    pub bytes: u64,
    pub used: SystemTime,
    /// It is being written, or its writer died.
    pub is_partial: bool,
}

impl Stored {
    fn of(entry: &DirEntry) -> Option<Self> {
        let name = entry.file_name().into_string().ok()?;
        let [key, chat, _, ending @ (WHOLE | PARTIAL)] = name.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(Self {
            path: entry.path(),
            key: key.to_owned(),
            chat: if chat == NO_CHAT { None } else { Some(chat.parse().ok()?) },
            bytes: metadata.len(),
            used: metadata.modified().ok()?,
            is_partial: ending == PARTIAL,
        })
    }

    /// One that belongs to no chat is never deleted with one, and holds a prompt all the same.
    pub fn has_expired(&self) -> bool {
        self.chat.is_none() && self.used.elapsed().is_ok_and(|unused| unused > UNUSED_TIME)
    }

    pub(crate) fn remove(&self) -> io::Result<()> {
        fs::remove_file(&self.path)
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }
}

impl Folder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn files(&self) -> Vec<Stored> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        entries.filter_map(|entry| Stored::of(&entry)).collect()
    }

    /// Removes all that it can, and gives the first error.
    pub fn remove(&self, is_unwanted: impl Fn(&Stored) -> bool) -> io::Result<()> {
        let outcomes: Vec<_> =
            self.files().iter().filter(|file| is_unwanted(file)).map(Stored::remove).collect();
        outcomes.into_iter().collect()
    }

    pub(crate) fn path_of(&self, key: &str, chat: Option<i64>, hash: u32) -> PathBuf {
        let chat = chat.map_or(NO_CHAT.to_owned(), |chat| chat.to_string());
        self.0.join(format!("{key}.{chat}.{hash:08x}.{WHOLE}"))
    }

    /// One process writes at a time, so that together they keep to the budget. The lock ends with the file.
    pub(crate) fn lock_for_writing(&self) -> io::Result<File> {
        let mut folder = DirBuilder::new();
        // The tokens in these files are the chats' text.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.0)?;
        let lock = File::options().append(true).read(true).create(true).open(self.0.join("lock"))?;
        lock.try_lock()?;
        Ok(lock)
    }
}
