//! The saved contexts of one key on disk. Other processes may use the same folder meanwhile.
//!
//! A file is a line of JSON and then the body, in frames. It is not synced: after a power cut the
//! checksums tell what is whole.

use std::fs::{self, File};
use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::folder::PARTIAL;
use crate::frames::{self, framed_bytes};
use crate::{Folder, Label, Stored};

const FORMAT: u32 = 1;
/// The folder is listed before a long prompt, which must stay quick.
const MOST_FILES: usize = 256;
/// The chats and everything else on the disk matter more.
const FREE_BYTES_LEFT: u64 = 512 << 20;

#[derive(Serialize, Deserialize)]
struct Head {
    format: u32,
    key: String,
    label: Label,
}

pub struct Entry {
    pub label: Label,
    pub file: Stored,
}

pub struct Disk {
    folder: Folder,
    key: String,
    /// For the whole folder, whatever the keys.
    most_bytes: u64,
    entries: Vec<Entry>,
}

impl Disk {
    pub fn new(folder: Folder, key: String, most_bytes: u64) -> Self {
        Self { folder, key, most_bytes, entries: Vec::new() }
    }

    /// As of the last [`refresh`](Self::refresh).
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn most_bytes(&self) -> u64 {
        self.most_bytes
    }

    /// Lists the folder again. Says whether it dropped a damaged file.
    pub fn refresh(&mut self) -> bool {
        let (mut known, mut was_damaged) = (std::mem::take(&mut self.entries), false);
        for file in self.folder.files().into_iter().filter(|file| file.key == self.key && !file.is_partial) {
            let label = match known.iter().position(|entry| entry.file.path == file.path) {
                Some(index) => Ok(known.swap_remove(index).label),
                None => self.open(&file.path).map(|(label, _)| label),
            };
            match label {
                Ok(label) => self.entries.push(Entry { label, file }),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(_) => was_damaged |= file.remove().is_ok(),
            }
        }
        was_damaged
    }

    /// Takes off its list the files of a chat, or all, which someone else is removing.
    pub fn forget(&mut self, chat: Option<i64>) {
        self.entries.retain(|entry| chat.is_some() && entry.label.chat != chat);
    }

    pub fn has_under_another_key(&self, chat: i64) -> bool {
        self.folder.files().iter().any(|file| file.chat == Some(chat) && file.key != self.key)
    }

    fn open(&self, path: &Path) -> io::Result<(Label, impl Read + use<>)> {
        let (mut reader, mut line) = (frames::Reader::new(File::open(path)?), Vec::new());
        reader.read_until(b'\n', &mut line)?;
        let Head { format, key, label } = serde_json::from_slice(&line)?;
        if format == FORMAT && key == self.key {
            Ok((label, reader))
        } else {
            Err(ErrorKind::InvalidData.into())
        }
    }

    /// Hands an entry's body to `restore`. If either fails, the file is dropped.
    pub fn read(
        &mut self,
        index: usize,
        restore: impl FnOnce(&Label, &mut dyn Read) -> io::Result<()>,
    ) -> io::Result<()> {
        let opened = self.open(&self.entries[index].file.path);
        let outcome = opened.and_then(|(label, mut body)| restore(&label, &mut body));
        match outcome {
            Ok(()) => self.mark_used(index, SystemTime::now()),
            Err(_) => drop(self.entries.swap_remove(index).file.remove()),
        }
        outcome
    }

    /// If this fails, the file is only dropped sooner.
    pub fn mark_used(&self, index: usize, used: SystemTime) {
        let file = &self.entries[index].file;
        if used > file.used {
            let _ = File::options().write(true).open(&file.path).and_then(|file| file.set_modified(used));
        }
    }

    /// `body` writes at most `body_bytes`. Only files that were used before `used` make way for it.
    /// It fails as `WouldBlock` once `go_on` says no, or while another process writes.
    pub fn write(
        &mut self,
        label: &Label,
        body_bytes: u64,
        used: SystemTime,
        go_on: &dyn Fn() -> bool,
        body: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut head =
            serde_json::to_vec(&Head { format: FORMAT, key: self.key.clone(), label: label.clone() })?;
        head.push(b'\n');
        let path = self.folder.path_of(&self.key, label.chat, crc32fast::hash(&head));
        let replaced = self.entries.iter().filter(|entry| label.replaces(&entry.label));
        let replaced: Vec<_> = replaced.map(|entry| entry.file.path.clone()).collect();
        let is_replaced = |file: &Stored| replaced.contains(&file.path);

        let _alone = self.folder.lock_for_writing()?;
        self.make_room(framed_bytes(head.len() as u64) + framed_bytes(body_bytes), used, is_replaced)?;
        let partial = path.with_extension(PARTIAL);
        let written = File::create(&partial).and_then(|file| {
            let mut writer = frames::Writer::new(&file, go_on);
            writer.write_all(&head)?;
            writer.flush()?;
            body(&mut writer)?;
            writer.flush()?;
            file.set_modified(used)
        });
        written
            .and_then(|()| fs::rename(&partial, &path))
            .inspect_err(|_| drop(fs::remove_file(&partial)))?;
        let removed = self.folder.remove(|file| is_replaced(file) && file.path != path);
        self.refresh();
        removed
    }

    /// Removes nothing if that would not be enough.
    fn make_room(
        &self,
        bytes: u64,
        used: SystemTime,
        is_replaced: impl Fn(&Stored) -> bool,
    ) -> io::Result<()> {
        self.folder.remove(|file| file.is_partial)?;
        let mut files = self.folder.files();
        files.sort_by_key(|file| (!is_replaced(file), file.used));
        let mut held: u64 = files.iter().map(|file| file.bytes).sum();
        let free = fs4::available_space(self.folder.path()).unwrap_or(u64::MAX);
        let room = self.most_bytes.min(free.saturating_add(held).saturating_sub(FREE_BYTES_LEFT));
        let mut leaving = 0;
        while held + bytes > room || files.len() - leaving >= MOST_FILES {
            let file = files.get(leaving).filter(|file| is_replaced(file) || file.used <= used);
            let no_room = || {
                io::Error::other(
                    "there is no room for it on the disk, or within the limit that cache-disk sets",
                )
            };
            held -= file.ok_or_else(no_room)?.bytes;
            leaving += 1;
        }
        files[..leaving].iter().try_for_each(Stored::remove)
    }

    pub fn remove(&mut self, is_unwanted: impl Fn(&Label) -> bool) -> io::Result<()> {
        self.refresh();
        let unwanted: Vec<_> = self.entries.extract_if(.., |entry| is_unwanted(&entry.label)).collect();
        self.folder.remove(|file| unwanted.iter().any(|entry| entry.file.path == file.path))
    }
}
