//! Opening a model's files, and saying why one cannot be read or written.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use plimsoll_core::{Code, Failure, Result, decoding, units};

/// The file and its size. The kind is checked first, since opening a pipe would block.
pub fn open(path: &Path) -> Result<(File, u64)> {
    let metadata = fs::metadata(path).map_err(|error| unreadable(path, &error))?;
    if metadata.is_dir() {
        return Err(about(Code::ModelMissing, path, "is a folder, not a model file"));
    }
    if !metadata.is_file() {
        return Err(about(Code::ModelMissing, path, "is not an ordinary file"));
    }
    Ok((File::open(path).map_err(|error| unreadable(path, &error))?, metadata.len()))
}

/// None for a file that cannot be read, is not text, or is over 1 MiB.
pub fn small_text(path: &Path) -> Option<String> {
    let (file, _) = open(path).ok().filter(|(_, size)| *size <= units::MIB)?;
    let mut bytes = Vec::new();
    file.take(units::MIB).read_to_end(&mut bytes).ok()?;
    decoding::decode(&bytes).ok()
}

/// A failure whose sentence has the file as its subject.
pub fn about(code: Code, path: &Path, predicate: impl Display) -> Failure {
    Failure::new(code, format!("{} {predicate}.", path.display()))
}

pub fn unreadable(path: &Path, error: &io::Error) -> Failure {
    let predicate = match error.kind() {
        ErrorKind::NotFound if path.is_symlink() => "is a link to a file that is not there",
        ErrorKind::NotFound | ErrorKind::NotADirectory => "does not exist",
        ErrorKind::PermissionDenied => "cannot be opened: you have no permission to read it",
        _ => "could not be read",
    };
    about(Code::ModelMissing, path, predicate).with_evidence([error.to_string()])
}

pub fn unwritable(path: &Path, error: &io::Error) -> Failure {
    about(Code::StorageFailed, path, format!("could not be written: {error}"))
}

pub fn is_gguf(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gguf"))
}

pub fn cut_short(path: &Path, missing_bytes: u64) -> Failure {
    let missing = units::grouped(missing_bytes);
    let predicate =
        format!("is incomplete: it is {missing} bytes short. Resume the download, or start it again");
    about(Code::ModelTruncated, path, predicate)
}

pub fn cut_in_header(path: &Path) -> Failure {
    about(Code::ModelTruncated, path, "is incomplete: it ends inside its header. Download it again")
}
