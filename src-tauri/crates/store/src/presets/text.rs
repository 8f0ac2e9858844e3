//! Turns a hand-edited file's bytes into text, and cuts it into statements that are parsed one by one.

use std::collections::BTreeSet;

use plimsoll_core::decoding;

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
        let mut stray_starts = Vec::new();
        let decoded = decoding::decode_with(bytes, |text, stray| {
            stray_starts.push(text.len());
            text.extend(bytes[stray].iter().copied().map(spell));
        });
        let mut text = Self { content: String::new(), damaged_lines: BTreeSet::new(), had_crlf: false };
        let (mut stray_starts, mut line_end) = (stray_starts.into_iter().peekable(), 0);
        for (number, line) in (1..).zip(decoded.split_inclusive('\n')) {
            line_end += line.len();
            while stray_starts.next_if(|start| *start < line_end).is_some() {
                text.damaged_lines.insert(number);
            }
            text.had_crlf |= line.ends_with("\r\n");
            let line = line.strip_suffix('\n').unwrap_or(line);
            for character in line.strip_suffix('\r').unwrap_or(line).chars() {
                // TOML allows no control character, even in a comment.
                if character.is_ascii_control() && character != '\t' {
                    text.content += &spell(character as u8);
                    text.damaged_lines.insert(number);
                } else {
                    text.content.push(character);
                }
            }
            text.content.push('\n');
        }
        text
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

fn spell(byte: u8) -> String {
    format!("\\x{byte:02X}")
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
