//! JSON and YAML that were copied from the middle of a file, and how they are made to parse.

use plimsoll_core::Result;

use crate::node::{self, Node};

/// Stands for a line that was not copied, above lines that are indented below it.
pub const MISSING_KEY: &str = "(not copied)";
/// Keys of a Compose service and of a llama-swap model.
const TELLING_KEYS: [&str; 9] = [
    "image",
    "command",
    "entrypoint",
    "environment",
    "container_name",
    "volumes",
    "cmd",
    "filters",
    "setParams",
];

/// An object, an array or a member of an object. `[name]` is a section of an INI file.
pub fn starts_json(line: &str) -> bool {
    let starts_array = |rest: &str| rest.is_empty() || rest.starts_with(['"', '{']);
    let is_member = |rest: &str| {
        rest.split_once('"').is_some_and(|(_, after)| {
            // A quoted key with nothing after it is YAML's.
            after.strip_prefix(':').is_some_and(|value| !value.trim().is_empty()) || after == ","
        })
    };
    line.starts_with('{')
        || line.strip_prefix('[').is_some_and(|rest| starts_array(rest.trim_start()))
        || line.strip_prefix('"').is_some_and(is_member)
}

/// With the brackets that it lacks. If none help, the error is that of the text as it stands.
pub fn from_json(text: &str) -> Result<Node> {
    node::from_json(text).or_else(|failure| {
        let inside = text.trim().trim_end_matches(',');
        let frames = [("", ""), ("{", "}"), ("{", ""), ("[", "]"), ("[", "")];
        let framed = |(open, close)| node::from_json(&format!("{open}{inside}{close}")).ok();
        frames.into_iter().find_map(framed).ok_or(failure)
    })
}

/// Of a line of YAML such as `key: value` or `- key:`.
pub fn key_of(line: &str) -> Option<&str> {
    let line = line.trim().trim_start_matches("- ");
    let key = line.split_once(": ").map(|(key, _)| key).or(line.strip_suffix(':'))?;
    let is_plain = key.chars().all(|letter| letter.is_alphanumeric() || "_-./:".contains(letter));
    (is_plain || key.starts_with(['"', '\'']) && key.ends_with(['"', '\''])).then_some(key)
}

fn content(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !["", "---"].contains(&line.trim()) && !line.trim_start().starts_with('#'))
}

/// A sentence above a command may start so too.
pub fn may_be_yaml(text: &str) -> bool {
    content(text).next().map(str::trim).is_some_and(|first| {
        (key_of(first).is_some() || first.starts_with("- ") || first.starts_with("['"))
            && !first.ends_with(['\\', '^', '`'])
    })
}

/// Beyond doubt, so that a mistake in it is reported as one.
pub fn is_yaml(text: &str) -> bool {
    let is_telling = |line: &&str| key_of(line).is_some_and(|key| TELLING_KEYS.contains(&key));
    let first = content(text).next().unwrap_or_default().trim_start();
    first.starts_with("['")
        || may_be_yaml(text)
            && content(text).take(2).any(|line| is_telling(&line))
            && content(text).filter(is_telling).count() > 1
}

/// If no repair helps, the error is that of the text as it stands.
pub fn from_yaml(text: &str) -> Result<Node> {
    node::from_yaml(text).or_else(|failure| {
        let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
        let first = content(text).next().unwrap_or_default();
        let body = &text[text.find(first).unwrap_or(0)..];
        let repaired = match content(text).skip(1).map(indent).filter(|width| *width > 0).min() {
            // The selection began at the first letter of its line, and may reach on to the file's next part.
            Some(width) if indent(first) == 0 => format!("{MISSING_KEY}:\n{}{body}", " ".repeat(width)),
            _ => format!("{MISSING_KEY}:\n{body}"),
        };
        node::from_yaml(&repaired).map_err(|_| failure)
    })
}
