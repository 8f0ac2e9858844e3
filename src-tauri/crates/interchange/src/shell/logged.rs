//! A log or a list of processes prints a command's arguments with no quotes. A shell would cut such a command
//! short at the first `;`, `|`, `&`, `<` or `>` in a value, so the values that can have one are told by their form.

use plimsoll_core::settings::{Kind, find_spec};

use crate::flags::Meaning;
use crate::translate::{find_spelled, is_flag};

const OPERATORS: [char; 5] = [';', '|', '&', '<', '>'];
/// No such value, with the rest of its command, is longer.
const MAX_LINE_BYTES: usize = 4096;
/// Without their hyphens and underscores, as llama.cpp also takes them.
const SAMPLERS: [&str; 16] = [
    "dry",
    "topk",
    "topp",
    "topnsigma",
    "typp",
    "typ",
    "typical",
    "typicalp",
    "tfsz",
    "minp",
    "temperature",
    "temp",
    "xtc",
    "infill",
    "penalties",
    "adaptivep",
];

/// The word at the start of `text`, if it is such a value of the flag `previous`, or is `--flag=` with one.
pub fn value<'a>(previous: &str, text: &'a str) -> Option<&'a str> {
    if !is_flag(previous) && !is_flag(text.get(..4).unwrap_or(text)) {
        return None;
    }
    let line = text[..text.floor_char_boundary(MAX_LINE_BYTES)].lines().next()?;
    let attached = line.split_once('=').filter(|(flag, _)| is_flag(flag) && !flag.contains(' '));
    let (flag, rest) =
        attached.or((is_flag(previous) && !previous.contains('=')).then_some((previous, line)))?;
    let length = json_length(rest).or_else(|| word_length(flag, rest))?;
    Some(&line[..line.len() - rest.len() + length])
}

/// A shell would take the quotes out of it.
fn json_length(text: &str) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde_json::Value>();
    let is_object = text.starts_with("{\"") && values.next()?.is_ok();
    Some(values.byte_offset()).filter(|length| is_object && !text[..*length].contains(['$', '`']))
}

fn word_length(flag: &str, text: &str) -> Option<usize> {
    let whole = text.split(char::is_whitespace).next()?;
    let word = whole.trim_end_matches([';', '&', '\\', '^']);
    let (head, tail) = word.split_once(OPERATORS)?;
    // Quotes, variables and escaped operators were written for a shell.
    if word.contains(['"', '\'', '$', '`', '%', '“', '‘']) || head.ends_with(['\\', '^']) {
        return None;
    }
    let known = find_spelled(flag);
    if known.is_some_and(|flag| flag.value_count == 0) {
        return None;
    }
    let key =
        known.and_then(|flag| if let Meaning::Translated(key) = flag.meaning { Some(key) } else { None });
    let is_name =
        |text: &str| !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    let is_whole = match key {
        // A pattern ends in the buffer that it is given.
        Some("override-tensor") => word.rsplit_once('=').is_some_and(|(_, buffer)| is_name(buffer)),
        Some("model" | "mmproj" | "spec-draft-model") => {
            word.ends_with(".gguf") && !head.ends_with(".gguf") && !word.contains(['<', '>'])
        }
        Some("model-url") => head.contains('?') && tail.contains('=') && !word.contains([';', '|', '<', '>']),
        Some("stop" | "dry-sequence-breaker") => word.starts_with('<') && word.ends_with('>'),
        _ if flag == "--samplers" => word
            .split(';')
            .all(|name| SAMPLERS.contains(&name.replace(['-', '_'], "").to_lowercase().as_str())),
        _ => false,
    };
    let kind = key.and_then(find_spec).map(|spec| spec.kind);
    let takes_text = matches!(kind, None | Some(Kind::Text | Kind::List | Kind::Line { .. }));
    let has_bare_semicolons =
        !head.is_empty() && !word.contains(['|', '&', '<', '>']) && whole.len() == word.len();
    let is_in_value = || {
        let next = tail.rsplit(';').next().unwrap_or(tail);
        let is_program =
            next.contains(['/', '\\', '=']) || next.starts_with("llama") || next.ends_with(".exe");
        next.parse::<f64>().is_ok() || takes_text && !is_program && goes_on_with_flags(&text[whole.len()..])
    };
    (is_whole || has_bare_semicolons && is_in_value()).then_some(word.len())
}

/// Whether the rest of a line can only be llama.cpp's. Any program has flags of one letter, such as `tail -n`.
fn goes_on_with_flags(rest: &str) -> bool {
    let is_setting = |word: &str| {
        let flag = word.split('=').next().unwrap_or(word);
        let is_telling = flag.len() > 2 || flag == "-c" || flag == "-m";
        is_telling && find_spelled(flag).is_some_and(|flag| matches!(flag.meaning, Meaning::Translated(_)))
    };
    rest.split_whitespace().next().is_some_and(is_flag) && rest.split_whitespace().any(is_setting)
}
