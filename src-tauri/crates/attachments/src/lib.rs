//! Reads a file for a message: text or code, a PDF's text, or an image.

pub mod images;
pub mod pdf;

use std::path::Path;

use plimsoll_core::chat::Turn;
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::{AttachedFile, text_file};
use serde_json::json;

pub const MAX_FILE_BYTES: u64 = 32 * MIB;
/// More than any context holds.
const MAX_TEXT_BYTES: u64 = 8 * MIB;

pub fn read(path: &Path) -> Result<AttachedFile> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // A pipe would never end.
    if path.exists() && !path.is_file() {
        return Err(refusal(&name, "is not a file"));
    }
    let file = text_file::open(path, Code::InvalidRequest)?;
    from_bytes(&name, &text_file::read_bytes(file, &name, MAX_FILE_BYTES, Code::InvalidRequest)?)
}

/// By its content, whatever its name says.
pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<AttachedFile> {
    if images::is_image(bytes) {
        let (content, preview) = images::with_preview(bytes).map_err(|reason| refusal(name, &reason))?;
        return Ok(AttachedFile { name: name.into(), preview: Some(preview), content });
    }
    let content = if bytes.starts_with(b"%PDF-") {
        pdf::text_of(bytes, MAX_TEXT_BYTES).map_err(|reason| refusal(name, &reason))?
    } else if bytes.starts_with(b"PK\x03\x04") {
        return Err(refusal(name, "is an archive or an office document. Attach it as text or as a PDF"));
    } else {
        text_file::read_stream(bytes, name, MAX_TEXT_BYTES, Code::InvalidRequest)?
    };
    if content.trim().is_empty() {
        return Err(refusal(name, "is empty"));
    }
    Ok(AttachedFile { name: name.into(), preview: None, content })
}

pub fn add_to(turn: &mut Turn, file: AttachedFile) {
    match file.preview {
        Some(_) => turn.add_image(file.content),
        None => turn.add_text(&format!("<file name={}>\n{}\n</file>", json!(file.name), file.content)),
    }
}

fn refusal(name: &str, reason: &str) -> Failure {
    Failure::invalid(format!("{name} {reason}."))
}
