//! Bounded reads and atomic writes of small files, with failures that name the file.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Result, decoding};
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

const MAX_FILE_BYTES: u64 = MIB;
const TOO_LARGE: &str = "it is larger than the limit of 1 MiB";

pub fn failed(action: &str, path: &Path, cause: impl Display) -> Failure {
    let cause = cause.to_string();
    let message = format!("Could not {action} {}: {}.", path.display(), cause.trim_end_matches('.'));
    Failure::new(Code::StorageFailed, message)
}

/// As [`failed`], for a change: it adds what to do about a full disk or a read-only folder.
pub fn io_failed(action: &str, path: &Path, error: &io::Error) -> Failure {
    match advice(error.kind()) {
        Some(advice) => failed(action, path, advice).with_evidence([error.to_string()]),
        None => failed(action, path, error),
    }
}

pub fn advice(kind: io::ErrorKind) -> Option<&'static str> {
    use io::ErrorKind::*;
    Some(match kind {
        StorageFull => "the disk is full. Nothing stored is lost; free some space and try again",
        QuotaExceeded => {
            "your share of the disk is full. Nothing stored is lost; free some space and try again"
        }
        FileTooLarge => {
            "the system allows no larger file. Nothing stored is lost; raise its limit on the size of files"
        }
        ReadOnlyFilesystem | PermissionDenied => {
            "it or its folder is read-only. Nothing stored is lost; make it writable and try again, or set \
             PLIMSOLL_HOME to another folder"
        }
        _ => return None,
    })
}

/// Zero for a file that is not there.
pub fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

/// 64-bit FNV-1a: the standard library's hash may change between Rust versions.
pub fn stable_hash(bytes: &[u8]) -> String {
    let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bytes.iter().fold(0xcbf2_9ce4_8422_2325, mix))
}

pub fn from_newer_version(path: &Path, found: impl Display, known: impl Display) -> Failure {
    let cause = format!(
        "it has format {found}, from a newer Plimsoll, and this one reads up to format {known}. \
         The file is unchanged; update Plimsoll to use it"
    );
    failed("use", path, cause)
}

/// For a JSON file. One that cannot be read is not newer.
pub fn newer_format(path: &Path, known: u64) -> Option<Failure> {
    let file: serde_json::Value = parse_json(&read(path).ok()??).ok()?;
    file["format"].as_u64().filter(|found| *found > known).map(|found| from_newer_version(path, found, known))
}

/// The error is the cause, for a message.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> std::result::Result<T, String> {
    // Half of a surrogate pair fails only in a string that is read, so a stray in a skipped field costs nothing.
    let text = decoding::decode_with(bytes, |text, _| text.push_str(r" \uD800"));
    serde_json::from_str(&text).map_err(|error| match decoding::decode(bytes) {
        Ok(_) => error.to_string(),
        Err(not_text) => format!("the file {not_text}"),
    })
}

/// `None` when there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let attempt = || {
        // Opening a named pipe would wait for ever.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    match attempt() {
        Ok(bytes) if bytes.len() as u64 > MAX_FILE_BYTES => Err(failed("read", path, TOO_LARGE)),
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(failed("read", path, error)),
    }
}

/// Leaves either the old contents or the new, whenever the power fails.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    // Writing through a link keeps it a link.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let attempt = || -> io::Result<()> {
        let draft = draft_beside(&target, bytes)?;
        if let Ok(old) = fs::metadata(&target) {
            if old.permissions().readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            draft.as_file().set_permissions(old.permissions())?;
        }
        put_in_place(draft, &target)
    };
    attempt().map_err(|error| io_failed("write", path, &error))?;
    sync_folder(&target);
    Ok(())
}

/// On Windows a virus scanner or an indexer opens each new file, and no one can replace it meanwhile.
fn put_in_place(mut draft: NamedTempFile, target: &Path) -> io::Result<()> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    let mut pauses = (0..9).map(|attempt| Duration::from_millis(5 << attempt));
    loop {
        let Err(refusal) = draft.persist(target) else { return Ok(()) };
        let is_held =
            cfg!(windows) && matches!(refusal.error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION));
        std::thread::sleep(pauses.next().filter(|_| is_held).ok_or(refusal.error)?);
        draft = refusal.file;
    }
}

/// As [`replace`], but fails if the file exists.
pub fn create(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = draft_beside(path, bytes).map_err(|error| io_failed("write", path, &error))?;
    draft.persist_noclobber(path).map_err(|refusal| io_failed("write", path, &refusal.error))?;
    sync_folder(path);
    Ok(())
}

/// Keeps a damaged file's bytes beside it, once, without replacing an earlier copy.
pub fn set_aside(path: &Path, bytes: &[u8]) -> Result<PathBuf> {
    let mut number = 1;
    loop {
        let copy = path.with_extension(format!("damaged-{number}"));
        match read(&copy)? {
            None => return create(&copy, bytes).map(|()| copy),
            Some(kept) if kept == bytes => return Ok(copy),
            Some(_) => number += 1,
        }
    }
}

fn draft_beside(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(TOO_LARGE));
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

/// Makes a rename durable where that is possible: Windows and some file systems cannot sync a folder.
pub fn sync_folder(path: &Path) {
    if let Some(folder) = path.parent().and_then(|folder| File::open(folder).ok()) {
        folder.sync_all().ok();
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_systems_error_for_a_full_disk_is_put_in_plain_words() {
        let path = Path::new("/dev/full");
        let error = File::options().write(true).open(path).unwrap().write_all(b"x").unwrap_err();
        let failure = io_failed("write", path, &error);
        assert!(failure.message.contains("the disk is full") && failure.message.contains("free some space"));
        assert_eq!(failure.evidence, [error.to_string()]);
    }
}
