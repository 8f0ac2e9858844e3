//! Reads a file for a message: text or code, the text of a document, or an image.

mod archives;
mod html;
pub mod images;
pub mod parser;
mod pdf;

use std::path::Path;

use plimsoll_core::chat::Turn;
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::{AttachedFile, text_file};
use plimsoll_tasks::CancellationToken;
use serde_json::json;

use self::parser::Format;

pub const MAX_FILE_BYTES: u64 = 128 * MIB;
/// About 20,000 pages.
const MAX_TEXT_BYTES: u64 = 64 * MIB;
/// It ends each page of a text that has pages.
pub const PAGE_END: char = '\u{c}';

/// Of Microsoft's older formats, which it also wraps an encrypted document in.
const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0";

pub fn read(path: &Path, cancel: &CancellationToken) -> Result<AttachedFile> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // A pipe would never end.
    if path.exists() && !path.is_file() {
        return Err(refusal(&name, "is not a file"));
    }
    let file = text_file::open(path, Code::InvalidRequest)?;
    from_bytes(&name, &text_file::read_bytes(file, &name, MAX_FILE_BYTES, Code::InvalidRequest)?, cancel)
}

/// By its content, whatever its name says. Only HTML goes by the name, since code may hold any of its tags.
pub fn from_bytes(name: &str, bytes: &[u8], cancel: &CancellationToken) -> Result<AttachedFile> {
    if images::is_image(bytes) {
        let (content, preview) = images::with_preview(bytes).map_err(|reason| refusal(name, &reason))?;
        return Ok(AttachedFile { name: name.into(), preview: Some(preview), content });
    }
    let parse = |format, bytes: &[u8]| {
        let text = parser::text_of(format, bytes, cancel);
        plimsoll_tasks::check(cancel).and(text.map_err(|reason| refusal(name, &reason)))
    };
    let content = if bytes.starts_with(b"%PDF-") {
        parse(Format::Pdf, bytes)?
    } else if bytes.starts_with(b"PK\x03\x04") {
        parse(Format::Archive, bytes)?
    } else if bytes.starts_with(COMPOUND_FILE) {
        return Err(refusal(name, about_compound_file(bytes)));
    } else {
        let text = text_file::read_stream(bytes, name, MAX_TEXT_BYTES, Code::InvalidRequest)?;
        let is_html = [".html", ".htm", ".xhtml"].iter().any(|ending| name.to_lowercase().ends_with(ending));
        if is_html { parse(Format::Html, text.as_bytes())? } else { text }
    };
    if content.trim().is_empty() {
        return Err(refusal(name, if bytes.trim_ascii().is_empty() { "is empty" } else { "has no text" }));
    }
    Ok(AttachedFile { name: name.into(), preview: None, content })
}

pub fn add_to(turn: &mut Turn, file: AttachedFile) {
    match file.preview {
        Some(_) => turn.add_image(file.content),
        None => turn.add_text(&quoted(&file.name, &file.content)),
    }
}

/// A whole file, as the model is given it.
pub fn quoted(name: &str, text: &str) -> String {
    format!(
        "<file name={}>\n{}\n</file>",
        json!(name),
        text.trim_end_matches(PAGE_END).replace(PAGE_END, "\n\n")
    )
}

fn about_compound_file(bytes: &[u8]) -> &'static str {
    let mark: Vec<_> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
    if bytes.windows(mark.len()).any(|part| part == mark) {
        parser::NEEDS_PASSWORD
    } else {
        "is in an older format of Microsoft Office. Save it as DOCX, XLSX or PDF"
    }
}

fn refusal(name: &str, reason: &str) -> Failure {
    Failure::invalid(format!("{name} {reason}."))
}
