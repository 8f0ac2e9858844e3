//! Writes settings into a preset, changing as little of what the user wrote as possible.

use plimsoll_core::settings::{Kind, Spec};
use plimsoll_core::{Settings, Value, keys};
use toml_edit::DocumentMut;

use super::read::{Entry, FORMAT, PresetFile, Role};

pub fn render(old: PresetFile, settings: &Settings) -> String {
    let mut entries = Vec::new();
    for Entry { source, role } in old.entries {
        match role {
            Role::Rejected => entries.push(commented_out(&source)),
            Role::Setting(spec) => {
                let value = settings.is_set(spec).then(|| settings.effective(spec));
                if value == Some(old.settings.effective(spec)) {
                    entries.push(Entry { source, role });
                } else {
                    entries.extend(changed(&source, spec, value.as_ref()));
                }
            }
            _ => entries.push(Entry { source, role }),
        }
    }

    if !entries.iter().any(|entry| matches!(entry.role, Role::Format)) {
        entries.insert(0, Entry { source: format!("format = {FORMAT}"), role: Role::Format });
    }
    for (spec, value) in settings.iter().filter(|(spec, _)| !old.settings.is_set(spec)) {
        let comes_before = |entry: &Entry| match entry.role {
            Role::Format => true,
            Role::Setting(other) => rank(other) < rank(spec),
            _ => false,
        };
        let index = entries.iter().rposition(comes_before).map_or(0, |index| index + 1);
        let source = format!("{} = {}", spec.key, to_toml(spec, value));
        entries.insert(index, Entry { source, role: Role::Setting(spec) });
    }

    let text: String = entries.into_iter().map(|entry| entry.source + "\n").collect();
    if old.had_crlf { text.replace('\n', "\r\n") } else { text }
}

/// What stands in place of a statement whose value changed, or was unset. Its comments stay.
fn changed(source: &str, spec: &'static Spec, value: Option<&Value>) -> Vec<Entry> {
    let mut document: DocumentMut = source.parse().expect("a setting was read from this statement");
    let slot = document.iter_mut().find_map(|(_, item)| item.as_value_mut()).expect("a setting has a value");
    let decor = slot.decor().clone();
    let remark = decor.suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default().trim();

    let mut entries = Vec::new();
    if slot.is_array() && source.contains('\n') && source.contains('#') {
        entries.push(commented_out(source));
    } else if value.is_none() && !remark.is_empty() {
        entries.push(Entry { source: remark.to_owned(), role: Role::Remark });
    }
    if let Some(value) = value {
        *slot = to_toml(spec, value);
        *slot.decor_mut() = decor;
        let source = document.to_string().trim_end_matches('\n').to_owned();
        entries.push(Entry { source, role: Role::Setting(spec) });
    }
    entries
}

fn commented_out(source: &str) -> Entry {
    Entry { source: format!("# {}", source.replace('\n', "\n# ")), role: Role::Remark }
}

fn rank(spec: &Spec) -> Option<usize> {
    keys::ALL.iter().position(|other| other.key == spec.key)
}

fn to_toml(spec: &Spec, value: &Value) -> toml_edit::Value {
    match value {
        Value::Flag(flag) => (*flag).into(),
        Value::Integer(integer) => (*integer).into(),
        Value::Number(number) => (*number).into(),
        Value::Text(path) if matches!(spec.kind, Kind::File { .. }) && path.contains(char::is_control) => {
            escaped(path)
        }
        Value::Text(text) => text.into(),
        Value::List(paths) if spec.names_files() => {
            let path =
                |path: &String| if path.contains(char::is_control) { escaped(path) } else { path.into() };
            paths.iter().map(path).collect()
        }
        // A JSON string is a one-line TOML string, which keeps a list such as ["\n", ":"] on one line.
        Value::List(items) => items
            .iter()
            .map(|item| serde_json::json!(item).to_string().parse().unwrap_or_else(|_| escaped(item)))
            .collect(),
    }
}

/// Spells control characters as `\uNNNN`, because the reader takes `\t` in a path for a mistake.
fn escaped(text: &str) -> toml_edit::Value {
    let spell = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_control() => format!("\\u{:04X}", character as u32),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>()).parse().expect("all else is escaped")
}
