//! The comment in which an export keeps the settings that llama-server has no way to take.

use plimsoll_core::settings::find_spec;
use plimsoll_core::{Settings, Value};
use serde_json::{Map, json};

use crate::Outcome;
use crate::draft::Draft;

const MARK: &str = "plimsoll:";

/// One line that no shell gives a meaning to: cmd fills in `%` even after `rem`.
pub fn write(settings: &Settings) -> String {
    let spell = |letter: char| match letter {
        '%' | '^' | '!' | '&' | '|' | '<' | '>' | '\u{85}' | '\u{2028}' | '\u{2029}' => {
            format!("\\u{:04x}", letter as u32)
        }
        _ => letter.to_string(),
    };
    format!("{MARK} {}", json!(settings).to_string().chars().map(spell).collect::<String>())
}

pub fn find(line: &str) -> Option<&str> {
    let comment = ["#", ";", "rem "].into_iter().find_map(|start| line.trim().strip_prefix(start))?;
    comment.trim_start().strip_prefix(MARK)
}

pub fn read(draft: &mut Draft, remark: &str) {
    let Ok(values) = serde_json::from_str::<Map<_, _>>(remark) else {
        return draft.note(remark, Outcome::Invalid, "Plimsoll's own comment is no longer a JSON object.");
    };
    for (key, value) in values {
        let input = format!("{MARK} {key}");
        match (find_spec(&key), serde_json::from_value::<Value>(value)) {
            (Some(spec), Ok(value)) => _ = draft.set(&input, spec.key, value),
            (Some(_), Err(_)) => draft.note(&input, Outcome::Invalid, "No setting takes such a value."),
            (None, _) => draft.note(&input, Outcome::Unknown, "This version has no such setting."),
        }
    }
}
