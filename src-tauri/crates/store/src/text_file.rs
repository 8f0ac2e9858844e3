//! Reads a text file that the user named, in the encodings that editors and shells write.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use plimsoll_core::{Code, Failure, Result, decoding, units};

pub fn read(path: &Path, limit_bytes: u64, code: Code) -> Result<String> {
    read_stream(open(path, code)?, &path.display().to_string(), limit_bytes, code)
}

pub fn open(path: &Path, code: Code) -> Result<File> {
    File::open(path)
        .map_err(|error| Failure::new(code, format!("{} cannot be read: {error}.", path.display())))
}

pub fn read_stream(stream: impl Read, name: &str, limit_bytes: u64, code: Code) -> Result<String> {
    decoding::decode(&read_bytes(stream, name, limit_bytes, code)?)
        .map_err(|not_text| Failure::new(code, format!("{name} {not_text}. Save it as UTF-8.")))
}

/// For a log, whose ASCII is what counts: no encoding is refused, and what cannot be read becomes U+FFFD.
pub fn read_leniently(stream: impl Read, name: &str, limit_bytes: u64, code: Code) -> Result<String> {
    // Dropping NUL leaves the ASCII of UTF-16 that has no mark, or that a shell appended to UTF-8.
    Ok(decoding::decode_lossy(&read_bytes(stream, name, limit_bytes, code)?).replace('\0', ""))
}

pub fn read_bytes(stream: impl Read, name: &str, limit_bytes: u64, code: Code) -> Result<Vec<u8>> {
    let refuse = |reason: String| Failure::new(code, format!("{name} {reason}."));
    let mut bytes = Vec::new();
    let read = stream.take(limit_bytes + 1).read_to_end(&mut bytes);
    if read.map_err(|error| refuse(format!("cannot be read: {error}")))? as u64 > limit_bytes {
        return Err(refuse(format!("is larger than the limit of {}", units::bytes(limit_bytes))));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<String> {
        read_stream(bytes, "input", 16, Code::InvalidRequest)
    }

    #[test]
    fn byte_order_marks_are_followed() {
        assert_eq!(read(b"\xEF\xBB\xBFhi").unwrap(), "hi");
        assert_eq!(read(b"\xFF\xFEh\0\xE9\0").unwrap(), "hé");
    }

    #[test]
    fn other_encodings_and_oversized_input_are_refused() {
        assert!(read(b"caf\xE9").unwrap_err().message.contains("UTF-8"));
        assert!(read(b"h\0i\0").unwrap_err().message.contains("UTF-8"));
        assert!(read(&[b'x'; 17]).unwrap_err().message.contains("16 bytes"));
    }

    #[test]
    fn a_log_is_read_whatever_its_encoding() {
        let read = |bytes: &[u8]| read_leniently(bytes, "input", 16, Code::InvalidRequest).unwrap();
        assert_eq!(read(b"\xFE\xFF\0h\0\xE9"), "hé");
        assert_eq!([read(b"h\0i\0"), read(b"\0h\0i"), read(b"hi\0\0\0")], ["hi"; 3]);
        assert_eq!(read(b"caf\xE9 au"), "caf\u{FFFD} au");
    }
}
