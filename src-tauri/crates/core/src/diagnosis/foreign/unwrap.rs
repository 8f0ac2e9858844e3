//! Takes a log out of what programs, consoles and web pages put around it. Prefixes stay: signs are found
//! anywhere in a line.

use serde_json::Value;

use super::chat::{cause_before_chat, is_chat, start_of_reply, without_chat};
use super::rejoin::{CONSOLE_WIDTHS, rejoin};

/// Each layer of JSON or escaping costs another pass over its text.
const MOST_LAYERS: u8 = 6;
const LONGEST_LINE: usize = 2000;

/// A chat may well speak of errors, so what a log repeats of one is left out.
const CHAT_KEYS: [&str; 7] = ["messages", "prompt", "choices", "input", "memory", "system", "tools"];
const TEXT_KEYS: [&str; 7] = ["log", "message", "msg", "text", "line", "error", "stderr"];
const ENDING_KEYS: [&str; 6] = ["exitcode", "exit_code", "exit_status", "returncode", "signal", "oomkilled"];
/// Markdown's fences and folds, and PowerShell's notes on a line of standard error.
const FRAMES: [&str; 10] = [
    "~~~",
    "<details",
    "</details",
    "<summary",
    "At line:",
    "+ CategoryInfo",
    "+ FullyQualified",
    "+ ~",
    "+ .",
    "+ &",
];
/// What becomes of the escape character on its way through consoles, syslog and web pages.
const ESCAPES: [&str; 7] = ["\u{1B}", "←", "␛", "\u{FFFD}", "^[", "#033", "ESC"];

pub fn lines(log: &str) -> Vec<String> {
    let mut lines = Vec::new();
    add_text(log.replace(['\0', '\u{FEFF}'], "").as_str(), 0, &mut lines);
    let mut lines = without_chat(rejoin(lines));
    lines.retain(|line| !is_from_model_file(line));
    lines
}

fn add_text(text: &str, layer: u8, lines: &mut Vec<String>) {
    if layer < MOST_LAYERS
        && text.trim_start().starts_with(['{', '[', '"'])
        && let Ok(document) = serde_json::from_str::<Value>(text)
    {
        return add_json("log", &document, layer + 1, lines);
    }
    for line in text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()) {
        add_line(without_markdown(&without_colours(line)), layer, lines);
    }
}

fn add_line(line: &str, layer: u8, lines: &mut Vec<String>) {
    if line.trim().is_empty() || FRAMES.iter().any(|frame| line.trim_start().starts_with(frame)) {
        return;
    }
    let has_layers = layer < MOST_LAYERS;
    if has_layers && let Some(start) = line.find("{\"").filter(|start| !is_chat(&line[..start + 1])) {
        let mut values = serde_json::Deserializer::from_str(&line[start..]).into_iter::<Value>();
        if let Some(Ok(object)) = values.next() {
            add_line(&line[..start], layer + 1, lines);
            add_json("", &object, layer + 1, lines);
            return add_line(line[start + values.byte_offset()..].trim_matches([',', ']']), layer + 1, lines);
        }
    }
    // One that a console may have broken is left out later, together with its other pieces.
    let may_go_on = line.len() <= *CONSOLE_WIDTHS.end();
    if is_chat(line) {
        let kept =
            may_go_on.then_some(line).or_else(|| start_of_reply(line)).or_else(|| cause_before_chat(line));
        return kept.into_iter().for_each(|kept| add_in_pieces(kept, lines));
    }
    match has_layers.then(|| unescaped(line)).flatten() {
        Some(text) => add_text(&text, layer + 1, lines),
        None if !may_go_on && is_from_model_file(line) => {}
        None => add_in_pieces(line, lines),
    }
}

fn add_json(key: &str, value: &Value, layer: u8, lines: &mut Vec<String>) {
    let lower = key.to_ascii_lowercase();
    let is_text = TEXT_KEYS.contains(&lower.as_str());
    // The journal's own fields start with an underscore.
    if CHAT_KEYS.contains(&lower.as_str()) || lower.starts_with('_') || lower.contains("time") {
        return;
    }
    match value {
        Value::Object(fields) if fields.contains_key("role") => {}
        Value::Object(fields) => fields.iter().for_each(|(key, value)| add_json(key, value, layer, lines)),
        // The journal writes a message with colours in it as its bytes.
        Value::Array(items) if is_text && items.first().is_some_and(Value::is_u64) => {
            let bytes: Vec<_> = items.iter().filter_map(|item| u8::try_from(item.as_u64()?).ok()).collect();
            add_text(&String::from_utf8_lossy(&bytes), layer, lines);
        }
        Value::Array(items) => items.iter().for_each(|item| add_json(key, item, layer, lines)),
        _ if ENDING_KEYS.contains(&lower.as_str()) => add_in_pieces(&format!("{key}: {value}"), lines),
        Value::String(text) if is_text || text.contains(' ') => add_text(text, layer, lines),
        _ => {}
    }
}

/// A model's metadata and its template's source may say anything.
fn is_from_model_file(line: &str) -> bool {
    line.contains(": - kv ")
        || (["{%", "{{"].iter().any(|sign| line.contains(sign)) && !is_template_error(line))
}

fn is_template_error(line: &str) -> bool {
    ["Jinja Exc", "While executing", " at row "].iter().any(|sign| line.contains(sign))
}

fn add_in_pieces(mut line: &str, lines: &mut Vec<String>) {
    while line.len() > LONGEST_LINE {
        let most = line.floor_char_boundary(LONGEST_LINE);
        let end = line[..most].rfind(' ').filter(|space| *space > most / 2).unwrap_or(most);
        lines.push(line[..end].to_owned());
        line = &line[end..];
    }
    lines.push(line.to_owned());
}

fn without_markdown(mut line: &str) -> &str {
    while let Some(quoted) = line.strip_prefix('>') {
        line = quoted.strip_prefix(' ').unwrap_or(quoted);
    }
    match line.trim_start().strip_prefix("```") {
        Some(language) if !language.trim().contains(' ') => "",
        Some(code) => code.trim_matches('`'),
        None => line,
    }
}

fn without_colours(line: &str) -> String {
    let mut pieces = line.split('[');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let command =
            piece.trim_start_matches(|part: char| part.is_ascii_digit() || matches!(part, ';' | '?'));
        let escape = ESCAPES.iter().find(|escape| plain.ends_with(**escape));
        let is_bare_colour = command.len() < piece.len()
            && command
                .strip_prefix('m')
                .is_some_and(|rest| !rest.starts_with("s]") && !rest.starts_with(']'));
        if command.starts_with(|letter: char| letter.is_ascii_alphabetic())
            && (escape.is_some() || is_bare_colour)
        {
            plain.truncate(plain.len() - escape.map_or(0, |escape| escape.len()));
            plain += &command[1..];
        } else {
            plain.push('[');
            plain += piece;
        }
    }
    plain.retain(|character| character == '\t' || !character.is_control());
    plain
}

/// The text of a line with the escapes of logfmt, of a program's debug output or of JSON that was cut off.
/// None if it has no backslash, or one that is part of a Windows path.
fn unescaped(line: &str) -> Option<String> {
    let (start, mut rest) = line.split_once('\\')?;
    let mut text = start.to_owned();
    loop {
        let follows_drive = matches!(text.as_bytes(), [.., b' ' | b'\'' | b'"' | b'=', b'A'..=b'Z', b':']);
        let coded = |digits: usize| u32::from_str_radix(rest.get(1..=digits)?, 16).ok();
        let (character, length) = match rest.chars().next() {
            Some('\\') => ('\\', 1),
            _ if follows_drive => return None,
            None => return Some(text),
            Some(itself @ ('"' | '\'' | '/')) => (itself, 1),
            Some('n' | 'r') => ('\n', 1),
            Some('t') => ('\t', 1),
            Some('0') if rest.starts_with("033") => ('\u{1B}', 3),
            Some('u') if rest.starts_with("u{1b}") => ('\u{1B}', 5),
            Some('u') => (char::from_u32(coded(4)?).unwrap_or('\u{FFFD}'), 5),
            Some('x') => (char::from_u32(coded(2)?)?, 3),
            _ => return None,
        };
        text.push(character);
        let Some((plain, next)) = rest[length..].split_once('\\') else {
            return Some(text + &rest[length..]);
        };
        text += plain;
        rest = next;
    }
}
