//! Reading a checkpoint's text files.

use std::io::Read;
use std::path::Path;

use plimsoll_core::{Code, Result, decoding, units};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::files;
use crate::gguf::sniff;

pub const MAX_BYTES: u64 = 128 * units::MIB;
const INCOMPLETE: &str = "is incomplete. Download it again";

pub fn read_text(path: &Path) -> Result<String> {
    let (file, size) = files::open(path)?;
    if size > MAX_BYTES {
        let predicate = format!("is larger than the limit of {}", units::bytes(MAX_BYTES));
        return Err(files::about(Code::ModelUnsupported, path, predicate));
    }
    let mut bytes = Vec::new();
    file.take(size).read_to_end(&mut bytes).map_err(|error| files::unreadable(path, &error))?;
    decoding::decode(&bytes).map_err(|not_text| match sniff::failed_download(start(&bytes)) {
        Some(predicate) => files::about(Code::ModelTruncated, path, predicate),
        None if not_text.is_cut_short => files::about(Code::ModelTruncated, path, INCOMPLETE),
        None => files::about(Code::ModelUnsupported, path, not_text),
    })
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = read_text(path)?;
    serde_json::from_str(&text).map_err(|error| match sniff::failed_download(start(text.as_bytes())) {
        Some(predicate) => files::about(Code::ModelTruncated, path, predicate),
        None if error.is_eof() => files::about(Code::ModelTruncated, path, INCOMPLETE),
        None => files::about(Code::ModelUnsupported, path, format!("cannot be understood: {error}")),
    })
}

fn start(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(sniff::LENGTH as usize)]
}

/// `null` if there is no such file.
pub fn read_optional(path: &Path) -> Result<Value> {
    if path.exists() || path.is_symlink() { read(path) } else { Ok(Value::Null) }
}
