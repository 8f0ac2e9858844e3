//! Turns a hand-edited file's bytes into text, and cuts it into statements that are parsed one by one.

use std::collections::BTreeSet;

pub struct Text {
    /// With LF line ends. Bytes that are not text are spelled `\xNN`, so that they can be kept in a comment.
    content: String,
    damaged_lines: BTreeSet<u32>,
    pub had_crlf: bool,
}

/// A line, or the several lines of one value.
pub struct Statement<'a> {
    pub line: u32,
    pub source: &'a str,
    pub has_stray_bytes: bool,
}

impl Text {
    pub fn decode(bytes: &[u8]) -> Self {
        let utf8 = match bytes {
            [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
            [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
            [0xEF, 0xBB, 0xBF, rest @ ..] | rest => rest.to_vec(),
        };
        let mut text = Self { content: String::new(), damaged_lines: BTreeSet::new(), had_crlf: false };
        for (number, line) in (1..).zip(utf8.split_inclusive(|byte| *byte == b'\n')) {
            text.had_crlf |= line.ends_with(b"\r\n");
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            for chunk in line.strip_suffix(b"\r").unwrap_or(line).utf8_chunks() {
                for character in chunk.valid().chars() {
                    if character.is_ascii_control() && character != '\t' {
                        text.push_stray(number, character as u8);
                    } else {
                        text.content.push(character);
                    }
                }
                chunk.invalid().iter().for_each(|byte| text.push_stray(number, *byte));
            }
            text.content.push('\n');
        }
        text
    }

    fn push_stray(&mut self, line: u32, byte: u8) {
        self.content += &format!("\\x{byte:02X}");
        self.damaged_lines.insert(line);
    }

    pub fn statements(&self) -> impl Iterator<Item = Statement<'_>> {
        let (mut rest, mut next_line) = (self.content.as_str(), 1);
        std::iter::from_fn(move || {
            // A value that is never closed spoils only its own line.
            let end = statement_end(rest.as_bytes()).or_else(|| rest.find('\n'))?;
            let (source, line) = (&rest[..end], next_line);
            rest = &rest[end + 1..];
            next_line += source.matches('\n').count() as u32 + 1;
            let has_stray_bytes = self.damaged_lines.range(line..next_line).next().is_some();
            Some(Statement { line, source, has_stray_bytes })
        })
    }
}

/// What is not UTF-16 becomes a byte that is not UTF-8 either.
fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Vec<u8> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut utf8 = Vec::new();
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        match decoded {
            Ok(character) => utf8.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
            Err(_) => utf8.push(0xFF),
        }
    }
    utf8.extend(odd_byte.iter().map(|_| 0xFF));
    utf8
}

/// The first line end outside strings and brackets.
fn statement_end(text: &[u8]) -> Option<usize> {
    let mut open = Vec::new();
    let (mut at, mut in_value) = (0, false);
    loop {
        match *text.get(at)? {
            b'\n' if open.is_empty() => return Some(at),
            b'#' => at += text[at..].iter().position(|byte| *byte == b'\n')? - 1,
            // No list holds a bare `=`, so this is the next setting.
            b'=' if open.last() == Some(&b'[') => return None,
            b'=' => in_value = true,
            b'"' | b'\'' => at += string_length(&text[at..])? - 1,
            bracket @ (b'[' | b'{') if in_value => open.push(bracket),
            b']' | b'}' => drop(open.pop()),
            _ => {}
        }
        at += 1;
    }
}

fn string_length(text: &[u8]) -> Option<usize> {
    let quote = text[0];
    let is_multiline = text.starts_with(&[quote; 3]);
    let mut at = if is_multiline { 3 } else { 1 };
    loop {
        match *text.get(at)? {
            b'\n' if !is_multiline => return Some(at),
            b'\\' if quote == b'"' && text.get(at + 1) != Some(&b'\n') => at += 1,
            byte if byte == quote && !is_multiline => return Some(at + 1),
            _ if text[at..].starts_with(&[quote; 3]) => {
                return Some(at + text[at..].iter().take_while(|byte| **byte == quote).count());
            }
            _ => {}
        }
        at += 1;
    }
}
