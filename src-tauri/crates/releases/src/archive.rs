//! Reads a pack's `.tar.gz`. Only the plain files that its manifest lists are ever written.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::time::UNIX_EPOCH;

use flate2::bufread::GzDecoder;
use plimsoll_core::units::{GIB, MIB, bytes};
use plimsoll_core::{Code, Failure, Result};
use plimsoll_library::hub::is_plain_name;
use plimsoll_library::{Progress, Stage};
use plimsoll_tasks::CancellationToken;

use crate::manifest::{MANIFEST, MOST_MANIFEST_BYTES, Manifest};

const MOST_UNPACKED_BYTES: u64 = 16 * GIB;

pub struct Archive<'a> {
    path: &'a Path,
    pub manifest: Manifest,
}

impl<'a> Archive<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let mut tar = open_tar(path)?;
        let first = tar.entries().ok().and_then(|mut entries| entries.next()?.ok());
        let manifest = first
            .filter(|entry| {
                *entry.path_bytes() == *MANIFEST.as_bytes() && entry.size() <= MOST_MANIFEST_BYTES
            })
            .and_then(Manifest::read);
        let manifest = manifest.ok_or_else(|| refusal(path, "is not a backend pack of Plimsoll"))?;
        if let Some(file) = manifest.files.iter().find(|file| !file.name.split('/').all(is_plain_name)) {
            return Err(refusal(
                path,
                &format!("names a file {:.200?}, which is not safe to write", file.name),
            ));
        }
        if manifest.total_bytes() > MOST_UNPACKED_BYTES {
            return Err(refusal(path, &format!("would unpack to more than {}", bytes(MOST_UNPACKED_BYTES))));
        }
        Ok(Self { path, manifest })
    }

    /// `folder` must be empty. After a failure it may hold a part of the pack.
    pub fn unpack(
        &self,
        folder: &Path,
        cancel: &CancellationToken,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let damaged = |error: io::Error| {
            refusal(self.path, "is damaged or incomplete").with_evidence([error.to_string()])
        };
        let (mut tar, mut buffer) = (open_tar(self.path)?, vec![0; MIB as usize]);
        let (mut done_bytes, total_bytes) = (0, self.manifest.total_bytes());
        for (index, entry) in tar.entries().map_err(damaged)?.enumerate() {
            let mut entry = entry.map_err(damaged)?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let is_listed =
                self.manifest.files.iter().any(|file| file.name == name && file.size_bytes == entry.size());
            if !(entry.header().entry_type().is_file() && (is_listed || index == 0)) {
                return Err(refusal(
                    self.path,
                    &format!("holds {name:.200?}, which is not one of the files that it lists"),
                ));
            }
            let target = folder.join(&name);
            let unwritable = |error| unwritable(&target, &error);
            fs::create_dir_all(target.parent().unwrap_or(folder)).map_err(unwritable)?;
            let mut file = File::create_new(&target).map_err(unwritable)?;
            while let count @ 1.. = entry.read(&mut buffer).map_err(damaged)? {
                plimsoll_tasks::check(cancel)?;
                file.write_all(&buffer[..count]).map_err(unwritable)?;
                done_bytes = total_bytes.min(done_bytes + count as u64);
                progress(Progress { stage: Stage::Unpacking, done_bytes, total_bytes });
            }
            file.sync_all().map_err(unwritable)?;
        }
        match self.manifest.changed_file(folder, UNIX_EPOCH, cancel)? {
            Some(name) => {
                Err(refusal(self.path, &format!("is damaged: {name} is missing, or has the wrong checksum")))
            }
            None => Ok(()),
        }
    }
}

fn open_tar(path: &Path) -> Result<tar::Archive<impl Read>> {
    // Opening a pipe would block.
    if !path.is_file() {
        return Err(refusal(path, "is not a file"));
    }
    let file = File::open(path).map_err(|error| refusal(path, &format!("cannot be read: {error}")))?;
    Ok(tar::Archive::new(GzDecoder::new(BufReader::new(file))))
}

pub fn refusal(path: &Path, predicate: &str) -> Failure {
    Failure::new(Code::PackRefused, format!("{} {predicate}. Nothing was installed.", path.display()))
}

pub fn unwritable(path: &Path, error: &io::Error) -> Failure {
    Failure::new(Code::StorageFailed, format!("{} could not be written: {error}.", path.display()))
}
