//! Downloading one file: resumable, checked, and quick to cancel.

use std::io::{Read, Write};
use std::path::Path;

use plimsoll_core::Failure;
use plimsoll_tasks::CancellationToken;
use ring::digest;

use super::back_off::BackOff;
use super::connection::{Connection, Stop};
use super::part::Part;
use super::{Hub, HubFile};
use crate::{Stage, files};

pub(crate) struct Download<'a> {
    pub hub: &'a Hub,
    /// Below the endpoint. The file is in its subfolder `revision`.
    pub folder: &'a str,
    pub revision: &'a str,
    pub file: &'a HubFile,
    pub cancel: &'a CancellationToken,
}

impl Download<'_> {
    /// `target` appears only once it is whole and checked. Until then the bytes are in its [`Part`].
    pub fn save(&self, target: &Path, progress: &mut dyn FnMut(Stage, u64)) -> Result<(), Stop> {
        if target.is_file() && is_intact(self.file, target, self.cancel)? {
            progress(Stage::Downloading, self.file.size_bytes);
            return Ok(());
        }
        let part = Part::of(target, self.file, self.revision);
        let resumed = part.length() > 0;
        let mut outcome = self.complete(&part, progress);
        // What an earlier run left may be the damaged part, and it has been discarded by now.
        if resumed && matches!(outcome, Err(Stop::Unavailable(_))) && !part.path.exists() {
            outcome = self.complete(&part, progress);
        }
        outcome?;
        Ok(part.finish(target)?)
    }

    fn complete(&self, part: &Part, progress: &mut dyn FnMut(Stage, u64)) -> Result<(), Stop> {
        let connection =
            Connection::open(self.hub, self.cancel, format!("{} could not be downloaded", self.file.name))?;
        let mut back_off = BackOff::for_download(self.hub, self.cancel);
        while part.length() < self.file.size_bytes {
            if let Err(stop) = self.transfer(&connection, part, progress) {
                let done = part.length();
                back_off.wait(stop, done, &mut |retry| {
                    progress(retry.map_or(Stage::Downloading, Stage::Retrying), done);
                })?;
            }
        }
        if is_intact(self.file, &part.path, self.cancel)? {
            return Ok(());
        }
        part.delete()?;
        Err(connection.unavailable("what arrived does not have the expected SHA-256 checksum"))
    }

    /// Adds one range to the part, or all the rest if the server ignores ranges.
    fn transfer(
        &self,
        connection: &Connection,
        part: &Part,
        progress: &mut dyn FnMut(Stage, u64),
    ) -> Result<(), Stop> {
        let (had, size) = (part.length(), self.file.size_bytes);
        let end = had.saturating_add(self.hub.range_bytes).min(size);
        let url =
            connection.url(self.folder.split('/').chain([self.revision]).chain(self.file.name.split('/')));
        let (mut response, sent) = connection.get_range(&url, had..end, size)?;

        let unwritable = |error| files::unwritable(&part.path, &error);
        let (mut out, mut position) = (part.append().map_err(unwritable)?, sent.start);
        progress(Stage::Downloading, position);
        while let Some(chunk) = connection.chunk(&mut response)? {
            let chunk = chunk.as_ref();
            // What a server sends again is passed over, so the part never gets shorter.
            let known = had.saturating_sub(position).min(chunk.len() as u64) as usize;
            out.write_all(&chunk[known..]).map_err(unwritable)?;
            position += chunk.len() as u64;
            if position > size {
                // The check refuses it. Reading on could fill the disk.
                return Ok(());
            }
            progress(Stage::Downloading, position);
        }
        if position < sent.end {
            return Err(connection.interrupted("the connection closed early"));
        }
        if position == size {
            out.sync_all().map_err(unwritable)?;
        }
        Ok(())
    }
}

pub fn is_intact(expected: &HubFile, path: &Path, cancel: &CancellationToken) -> Result<bool, Failure> {
    let (mut file, size) = files::open(path)?;
    let Some(sha256) = expected.sha256.as_ref().filter(|_| size == expected.size_bytes) else {
        return Ok(size == expected.size_bytes);
    };
    let (mut hash, mut buffer) = (digest::Context::new(&digest::SHA256), vec![0; 1 << 20]);
    loop {
        plimsoll_tasks::check(cancel)?;
        match file.read(&mut buffer).map_err(|error| files::unreadable(path, &error))? {
            0 => break,
            count => hash.update(&buffer[..count]),
        }
    }
    let hex: String = hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(hex == *sha256)
}
