//! `${VAR}`, `${VAR:-default}`, and the `${env:VAR}` and `${userHome}` of editors.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::{Outcome, pattern};

const NAME: &str = "[A-Za-z_][A-Za-z0-9_]*";
const HOME: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"\$\{{(?:env:)?({NAME})(?::-([^}}]*))?\}}")));
/// Also those that someone else fills in, such as `${keyring:…}`.
static ANY: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"\$\{{{NAME}(?::[A-Za-z0-9_][A-Za-z0-9_.-]*)?\}}")));

/// A value is put in as it is, and is not searched for placeholders of its own.
pub fn expand(text: &str, value_of: &mut dyn FnMut(&str) -> Option<String>) -> Outcome<String> {
    let mut missing = None;
    let expanded = VARIABLE.replace_all(text, |found: &Captures| {
        let name = if &found[1] == "userHome" { HOME } else { &found[1] };
        match (value_of(name), found.get(2)) {
            (Some(value), default) if default.is_none() || !value.is_empty() => value,
            (_, Some(default)) => default.as_str().to_owned(),
            _ => {
                missing.get_or_insert(name.to_owned());
                String::new()
            }
        }
    });
    match missing {
        Some(name) => Err(format!("its entry uses ${{{name}}}, and no variable {name} is set")),
        None => Ok(expanded.into_owned()),
    }
}

/// Where `text` names a value and does not give one. A default gives one.
pub fn syntax_in(text: &str) -> Vec<Range<usize>> {
    let mut syntax: Vec<_> = ANY.find_iter(text).map(|found| found.range()).collect();
    // A default may be a placeholder itself, whose brace does not end it.
    let outer = blanked(text, &syntax);
    for found in VARIABLE.captures_iter(&outer) {
        if let (Some(whole), Some(default)) = (found.get(0), found.get(2)) {
            syntax.extend([whole.start()..default.start(), default.end()..whole.end()]);
        }
    }
    syntax
}

pub const BLANK: char = '\0';

/// Each byte of `ranges` becomes [`BLANK`], so every other one keeps its place.
pub fn blanked(text: &str, ranges: &[Range<usize>]) -> String {
    let mut text = text.to_owned();
    for range in ranges {
        text.replace_range(range.clone(), &BLANK.to_string().repeat(range.len()));
    }
    text
}
