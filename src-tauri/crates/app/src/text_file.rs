//! Reads a text file that the user named, in the encodings that editors and shells write.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use plimsoll_core::{Code, Failure, Result, units};

pub fn read(path: &Path, limit_bytes: u64, code: Code) -> Result<String> {
    let name = path.display().to_string();
    let file =
        File::open(path).map_err(|error| Failure::new(code, format!("{name} cannot be read: {error}.")))?;
    read_stream(file, &name, limit_bytes, code)
}

pub fn read_stream(stream: impl Read, name: &str, limit_bytes: u64, code: Code) -> Result<String> {
    let refuse = |reason: String| Failure::new(code, format!("{name} {reason}."));
    let mut bytes = Vec::new();
    let read = stream.take(limit_bytes + 1).read_to_end(&mut bytes);
    if read.map_err(|error| refuse(format!("cannot be read: {error}")))? as u64 > limit_bytes {
        return Err(refuse(format!("is larger than the limit of {}", units::bytes(limit_bytes))));
    }
    let (encoding, mark_length) = encoding_rs::Encoding::for_bom(&bytes).unwrap_or((encoding_rs::UTF_8, 0));
    encoding
        .decode_without_bom_handling_and_without_replacement(&bytes[mark_length..])
        .filter(|text| !text.contains('\0'))
        .map(|text| text.into_owned())
        .ok_or_else(|| refuse("is not text in UTF-8 or UTF-16. Save it as UTF-8".into()))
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
}
