//! The one way from a file's bytes to text: UTF-8, unless a byte order mark says that it is UTF-16.
//!
//! No encoding is guessed. A stray is a sequence of bytes that spells no character.

use std::fmt;
use std::ops::Range;

use encoding_rs::{DecoderResult, UTF_8};

#[derive(Debug, PartialEq)]
pub struct NotText {
    /// Only the last character is wrong, as in a file that was cut off.
    pub is_cut_short: bool,
}

/// The rest of a sentence that starts with the file's name.
impl fmt::Display for NotText {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("is not text in UTF-8 or UTF-16")
    }
}

/// Refuses NUL as well as strays, since UTF-16 with no mark would otherwise pass for UTF-8.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let mut first_stray = None;
    let text = decode_with(bytes, |_, stray| _ = first_stray.get_or_insert(stray));
    match first_stray {
        None if !text.contains('\0') => Ok(text),
        stray => Err(NotText { is_cut_short: stray.is_some_and(|stray| stray.end == bytes.len()) }),
    }
}

/// Each stray becomes U+FFFD.
pub fn decode_lossy(bytes: &[u8]) -> String {
    decode_with(bytes, |text, _| text.push(char::REPLACEMENT_CHARACTER))
}

/// `on_stray` gets the text so far, which it may add to, and the stray's place in `bytes`.
pub fn decode_with(bytes: &[u8], mut on_stray: impl FnMut(&mut String, Range<usize>)) -> String {
    let (mut decoder, mut at) = (UTF_8.new_decoder(), 0);
    let mut text = String::with_capacity(bytes.len());
    // Each call touches all the spare room of its output, so that is kept small.
    let mut piece = String::with_capacity(4096);
    loop {
        let (result, read) = decoder.decode_to_string_without_replacement(&bytes[at..], &mut piece, true);
        at += read;
        text.push_str(&piece);
        piece.clear();
        match result {
            DecoderResult::InputEmpty => return text,
            DecoderResult::OutputFull => {}
            DecoderResult::Malformed(length, read_after) => {
                let end = at - usize::from(read_after);
                on_stray(&mut text, end - usize::from(length)..end);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_is_the_same_in_every_encoding_that_editors_write() {
        let text = "é😀 line\r\n".repeat(2000);
        let marked = format!("\u{feff}{text}");
        let utf16 = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect();
        let files: [Vec<u8>; 4] =
            [text.clone().into(), marked.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
        for bytes in files {
            assert_eq!(decode(&bytes).unwrap(), text);
        }
    }

    #[test]
    fn another_encoding_is_told_from_a_file_that_was_cut_off() {
        for bytes in [&b"caf\xE9 au lait"[..], b"h\0i\0"] {
            assert_eq!(decode(bytes), Err(NotText { is_cut_short: false }));
        }
        for bytes in [&b"caf\xC3"[..], b"\xEF\xBB", b"\xFF\xFEh\0i"] {
            assert_eq!(decode(bytes), Err(NotText { is_cut_short: true }));
        }
    }

    #[test]
    fn a_stray_is_given_with_its_own_bytes() {
        let spelled =
            |bytes: &[u8]| decode_with(bytes, |text, stray| *text += &format!("{:02X?}", &bytes[stray]));
        assert_eq!(spelled(b"\xEF\xBB\xBFa\xE9b\xF0\x9F"), "a[E9]b[F0, 9F]");
        assert_eq!(spelled(b"\xEF\xBBa"), "[EF, BB]a");
        assert_eq!(spelled(b"\xFF\xFE\x3D\xD8a\0b"), "[3D, D8]a[62]");
    }

    #[test]
    fn any_bytes_give_what_decoding_them_at_once_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut bytes =
                random.choice([&b""[..], b"\xEF\xBB", b"\xFF\xFE", b"\xFE\xFF"]).unwrap().to_vec();
            for _ in 0..random.usize(..9) {
                bytes.extend(random.choice(b"a\0\x9F\xBB\xBF\xC3\xD8\xDC\xEF\xF0\xFE\xFF"));
            }
            assert_eq!(decode_lossy(&bytes), UTF_8.decode(&bytes).0, "{bytes:02X?}");
        }
    }
}
