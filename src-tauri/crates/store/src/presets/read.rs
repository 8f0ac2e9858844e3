//! Reads a preset statement by statement, so that one mistake costs one setting.

use std::collections::HashMap;
use std::path::Path;

use plimsoll_core::settings::{Kind, Spec, find_spec};
use plimsoll_core::{Result, Settings, Value};
use toml_edit::DocumentMut;

use super::Problem;
use super::text::{Statement, Text};
use crate::files;

pub const FORMAT: i64 = 1;
const MAX_PROBLEMS: usize = 200;
const PATH_ADVICE: &str = r"Put a path with backslashes in single quotes, as in 'C:\models\a.gguf'.";

#[derive(Default)]
pub struct PresetFile {
    pub settings: Settings,
    pub problems: Vec<Problem>,
    pub entries: Vec<Entry>,
    pub had_crlf: bool,
}

pub struct Entry {
    pub source: String,
    pub role: Role,
}

pub enum Role {
    /// A comment or a blank line.
    Remark,
    Format,
    Setting(&'static Spec),
    /// A `[header]`. What follows it is no longer at the top level.
    Section,
    /// Good TOML that means nothing to this version.
    Foreign,
    /// Not TOML, a repeat, or a value that its setting refuses.
    Rejected,
}

#[derive(Default)]
struct Reader {
    file: PresetFile,
    line_of_key: HashMap<String, u32>,
    in_section: bool,
    newer_format: Option<i64>,
}

/// What a crash can leave in place of a file's contents.
pub fn is_wiped(bytes: &[u8]) -> bool {
    !bytes.is_empty() && bytes.iter().all(|byte| *byte == 0)
}

pub fn parse(path: &Path, bytes: &[u8]) -> Result<PresetFile> {
    if is_wiped(bytes) {
        return Err(files::failed("read", path, "it holds only NUL bytes, as after a crash or a power cut"));
    }
    let text = Text::decode(bytes);
    let mut reader = Reader::default();
    for statement in text.statements() {
        let role = reader.read(&statement);
        reader.file.entries.push(Entry { source: statement.source.to_owned(), role });
        if let Some(format) = reader.newer_format {
            return Err(files::from_newer_version(path, format, FORMAT));
        }
        if reader.file.problems.len() > MAX_PROBLEMS {
            let cause = format!("it has more than {MAX_PROBLEMS} problems, so it is probably not a preset");
            return Err(files::failed("read", path, cause));
        }
    }
    Ok(PresetFile { had_crlf: text.had_crlf, ..reader.file })
}

impl Reader {
    fn read(&mut self, statement: &Statement) -> Role {
        let source = statement.source.trim_start_matches([' ', '\t']);
        if source.is_empty() || source.starts_with('#') {
            return Role::Remark;
        }
        let line = statement.line;
        let Ok(document) = source.parse::<DocumentMut>() else { return self.reject_syntax(statement) };
        let Some((written_key, item)) = document.iter().next() else { return Role::Remark };
        if source.starts_with('[') {
            self.in_section = true;
            let message = format!("{} starts a section, and presets have none. Remove it.", excerpt(source));
            return self.report(Role::Section, None, line, message);
        }

        let spec = find_spec(written_key);
        let key = spec.map_or_else(|| excerpt(written_key), |spec| spec.key.to_owned());
        if self.in_section {
            let message = format!("{key} is ignored, because it is under a section header.");
            return self.report(Role::Foreign, Some(key), line, message);
        }
        // Dotted keys parse as tables, and may share their first part.
        if let Some(first) = self.line_of_key.get(spec.map_or(written_key, |spec| spec.key))
            && (spec.is_some() || item.is_value())
        {
            let message = format!("{key} is already set on line {first}, so this repeat is ignored.");
            return self.report(Role::Rejected, Some(key), line, message);
        }

        let literal = item.as_value().map(|value| value.clone().decorated("", "").to_string());
        let literal = literal.unwrap_or_else(|| source.to_owned());
        let outcome = match spec {
            _ if statement.has_stray_bytes && literal.contains("\\x") => Err(stray_bytes(&key)),
            Some(spec) => self.set(spec, item, &literal).map(|()| Role::Setting(spec)),
            None if written_key == "format" => self.note_format(item),
            None => {
                let refusal = Settings::default().set(written_key, "".into()).err();
                let message = refusal.map(|failure| failure.message).unwrap_or_default();
                Ok(self.report(Role::Foreign, Some(key.clone()), line, message))
            }
        };
        match outcome {
            Ok(role) => {
                self.line_of_key.insert(spec.map_or(written_key, |spec| spec.key).to_owned(), line);
                role
            }
            Err(message) => self.report(Role::Rejected, Some(key), line, message),
        }
    }

    fn set(&mut self, spec: &Spec, item: &toml_edit::Item, literal: &str) -> std::result::Result<(), String> {
        if spec.names_files() && has_accidental_escape(literal) {
            return Err(format!("{} has a backslash that TOML reads as an escape. {PATH_ADVICE}", spec.key));
        }
        let value = item.as_value().and_then(from_toml);
        let value = value.ok_or_else(|| {
            format!("{} must be {}, not {}.", spec.key, spec.expectation(), excerpt(literal))
        })?;
        self.file.settings.set(spec.key, value).map_err(|failure| failure.message)
    }

    fn note_format(&mut self, item: &toml_edit::Item) -> std::result::Result<Role, String> {
        let format = item.as_integer().filter(|format| *format >= 1);
        let format = format.ok_or_else(|| format!("format must be the number {FORMAT}."))?;
        self.newer_format = (format > FORMAT).then_some(format);
        Ok(Role::Format)
    }

    fn reject_syntax(&mut self, statement: &Statement) -> Role {
        let (left, right) = statement.source.split_once(['=', ':']).unwrap_or((statement.source, ""));
        let first_word = left.split_whitespace().next().unwrap_or_default().trim_matches(['"', '\'']);
        let spec = find_spec(first_word);
        let has_equals = statement.source[left.len()..].starts_with('=');
        let written_key = Some(excerpt(left)).filter(|key| has_equals && !key.is_empty());
        let key = spec.map(|spec| spec.key.to_owned()).or(written_key);
        let name = key.as_deref().unwrap_or("This line");
        let given = excerpt(right);
        let message = match spec {
            _ if statement.has_stray_bytes => stray_bytes(name),
            _ if !has_equals || key.is_none() => {
                format!("\"{}\" is not in the form key = value.", excerpt(statement.source))
            }
            _ if given.is_empty() => format!("{name} has no value."),
            None => format!("{name} has a value that is not TOML: {given}."),
            Some(spec) => {
                let advice = match spec.kind {
                    _ if spec.names_files() && right.contains('\\') => PATH_ADVICE,
                    Kind::Flag => "Write it in lower case.",
                    Kind::Integer { .. } | Kind::Number { .. } => {
                        "A number has no commas, and a word goes in quotes."
                    }
                    Kind::List | Kind::Files { .. } => r#"Write it as in ["one", "two"]."#,
                    _ => "Text goes between a pair of quotes.",
                };
                format!("{name} must be {}, and {given} cannot be read. {advice}", spec.expectation())
            }
        };
        self.report(Role::Rejected, key, statement.line, message)
    }

    fn report(&mut self, role: Role, key: Option<String>, line: u32, message: String) -> Role {
        self.file.problems.push(Problem { key, line: Some(line), message });
        role
    }
}

fn from_toml(value: &toml_edit::Value) -> Option<Value> {
    use toml_edit::Value as Toml;
    Some(match value {
        Toml::Boolean(flag) => Value::Flag(*flag.value()),
        Toml::Integer(integer) => Value::Integer(*integer.value()),
        Toml::Float(number) => Value::Number(*number.value()),
        Toml::String(text) => Value::Text(text.value().clone()),
        Toml::Array(items) => {
            Value::List(items.iter().map(|item| item.as_str().map(str::to_owned)).collect::<Option<_>>()?)
        }
        Toml::Datetime(_) | Toml::InlineTable(_) => return None,
    })
}

/// `"C:\temp\new.gguf"` and `"D:\x64.gguf"` are good TOML, for paths that nobody meant.
fn has_accidental_escape(literal: &str) -> bool {
    literal.trim_start_matches(['[', ' ', '\n', '\r']).starts_with('"')
        && literal.replace(r"\\", "").split('\\').skip(1).any(|rest| !rest.starts_with(['"', 'u', 'U']))
}

fn stray_bytes(name: &str) -> String {
    format!("{name} holds bytes that are not text. Retype it, and save the file as UTF-8.")
}

fn excerpt(text: &str) -> String {
    let text = text.trim();
    let start: String = text.lines().next().unwrap_or_default().chars().take(60).collect();
    if start.len() < text.len() { start + "…" } else { start }
}
