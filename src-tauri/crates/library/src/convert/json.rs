//! Reading a checkpoint's text files.

use std::io::Read;
use std::path::Path;

use plimsoll_core::{Code, Result, units};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::files;
use crate::gguf::sniff;

pub const MAX_BYTES: u64 = 128 * units::MIB;

/// The file's text without a byte order mark, which editors on Windows add.
pub fn read_text(path: &Path) -> Result<String> {
    let (file, size) = files::open(path)?;
    if size > MAX_BYTES {
        let predicate = format!("is larger than the limit of {}", units::bytes(MAX_BYTES));
        return Err(files::about(Code::ModelUnsupported, path, predicate));
    }
    let mut bytes = Vec::new();
    file.take(size).read_to_end(&mut bytes).map_err(|error| files::unreadable(path, &error))?;
    let text = std::str::from_utf8(&bytes).map_err(|error| match error.error_len() {
        None => files::about(Code::ModelTruncated, path, "is incomplete. Download it again"),
        Some(_) => files::about(Code::ModelUnsupported, path, "is not UTF-8 text"),
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = read_text(path)?;
    serde_json::from_str(&text).map_err(|error| {
        let start = &text.as_bytes()[..text.len().min(sniff::LENGTH as usize)];
        match sniff::failed_download(start) {
            Some(predicate) => files::about(Code::ModelTruncated, path, predicate),
            None if error.is_eof() => {
                files::about(Code::ModelTruncated, path, "is incomplete. Download it again")
            }
            None => files::about(Code::ModelUnsupported, path, format!("cannot be understood: {error}")),
        }
    })
}

/// `null` if there is no such file.
pub fn read_optional(path: &Path) -> Result<Value> {
    if path.exists() || path.is_symlink() { read(path) } else { Ok(Value::Null) }
}
