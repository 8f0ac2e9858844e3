//! Telling from its first bytes what a file is, when it is not the model it should be.

use plimsoll_core::decoding;

/// Enough bytes for every test below.
pub const LENGTH: u64 = 256;

/// What the file is and what to do about it, as the rest of a sentence that starts with its name.
pub fn failed_download(start: &[u8]) -> Option<&'static str> {
    let text = decoding::decode_lossy(start).trim_start().to_lowercase();
    if start.is_empty() {
        Some("is empty. Download it again")
    } else if text.starts_with("<!doctype html") || text.starts_with('<') && text.contains("<html") {
        Some("is an HTML page, not a model. Download the file itself rather than the page that shows it")
    } else if text.starts_with("version https://git-lfs") {
        Some("is a Git LFS pointer, not the model itself. Run `git lfs pull`, or download the file directly")
    } else if start.len() >= 16 && start.iter().all(|&byte| byte == 0) {
        Some("starts with zeros, as an unfinished download can. Download it again")
    } else {
        None
    }
}

pub fn not_gguf(start: &[u8]) -> &'static str {
    failed_download(start).unwrap_or(match start {
        [b'l', b'm', b'g', b'g', ..] | [b'f', b'm', b'g', b'g', ..] | [b't', b'j', b'g', b'g', ..] => {
            "is in the old GGML format, which the engine no longer reads. Download the model as GGUF"
        }
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => {
            "is a safetensors checkpoint, not a GGUF file. Convert its folder with `plimsoll models convert`"
        }
        [b'P', b'K', 3, 4, ..] => "is a ZIP archive or a PyTorch checkpoint, not a GGUF file",
        _ => "is not a GGUF file: it does not start with the letters GGUF",
    })
}
