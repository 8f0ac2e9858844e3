//! Which parts of a server's entry are secrets.
//!
//! The value of a variable or a header is one, unless it is plainly a setting. An argument or an address is what
//! the user must see before starting the server, so only the parts that look like a secret are.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::pattern;
use crate::placeholders::{BLANK, blanked, syntax_in};

/// What is shown in a secret's place.
pub const HIDDEN: &str = "••••";

/// How the name of a secret ends.
const SECRET_ENDING: &str = r"(?i-u:key|token|secret|password|passwd|passphrase|pwd|auth|authorization|bearer|credentials?|cookie|dsn|(?:\b|_)(?:pat|pass|pin))";
const SCHEME: &str = "(?i-u:(?:bearer|basic|token) +)";

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{SECRET_ENDING}$")));
/// Most of these decide what is run, or where it comes from.
static SETTING_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "(?i-u)(?:path|dir|home|options|opts|preload|registry|index|proxy|host|port|level|^accept|^content-type)$",
    )
});
static SETTING_VALUE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:(?i-u:true|false)$|[0-9]{1,5}$|[~.\x00]*/[^+=]*$|[A-Za-z]:[\\/])"));
static LEADING_SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^{SCHEME}")));
/// `--token=…`, `TOKEN=…` after Docker's `-e`, or `Authorization: …`.
static NAMED_ARGUMENT: LazyLock<Regex> = LazyLock::new(|| pattern("^(-*)([A-Za-z][A-Za-z0-9_-]*)[=:] *"));
/// The first group of each is a secret.
static INSIDE_TEXT: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        r"://(?:[^/@:\s]*:)?([^/\s]+)@".into(),
        r#"[?&][^=&\s]+=([^&\s#"']+)"#.into(),
        format!(r#"{SECRET_ENDING}["']? *[=:] *{SCHEME}?(?:"([^"]+)|'([^']+)|([^\s"',;&/][^\s"',;&]*))"#),
        format!(r#"(?:^|\s)-\S*?{SECRET_ENDING} +["']?([^\s"'-][^\s"']*)"#),
        r#"(?i-u:bearer) +([^\s"']+)"#.into(),
    ]
    .map(|source: String| pattern(&source))
});
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Za-z0-9_+-]{20,}=*"));

/// `entry` with each secret replaced by what `replace` gives for it. A placeholder is no secret, and stays.
pub fn replace_secrets(entry: &Value, replace: &mut dyn FnMut(&str) -> String) -> Value {
    let mut entry = entry.clone();
    for (field, value) in entry.as_object_mut().into_iter().flatten() {
        match (field.as_str(), value) {
            ("cwd" | "type" | "transport", _) => {}
            // People put a whole command line there, but a program's own path must be seen.
            ("command", command) if !command.as_str().is_some_and(|text| text.contains(" -")) => {}
            ("args", Value::Array(arguments)) => {
                let mut previous = String::new();
                for argument in arguments {
                    let own = argument.as_str().unwrap_or_default().to_owned();
                    replace_in(argument, &|text| in_argument(&previous, text), replace);
                    previous = own;
                }
            }
            ("env" | "headers", Value::Object(values)) => {
                for (name, value) in values {
                    replace_in(value, &|text| in_variable(name, text), replace);
                }
            }
            (name, other) => replace_in_field(name, other, replace),
        }
    }
    entry
}

pub fn secrets_of(entry: &Value) -> Vec<String> {
    let mut secrets = Vec::new();
    replace_secrets(entry, &mut |secret| {
        secrets.push(secret.to_owned());
        String::new()
    });
    secrets
}

/// The address, and the fields that only other clients read, such as `oauth`.
fn replace_in_field(name: &str, value: &mut Value, replace: &mut dyn FnMut(&str) -> String) {
    match value {
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, value)| replace_in_field(name, value, replace))
        }
        Value::Array(items) => items.iter_mut().for_each(|item| replace_in_field(name, item, replace)),
        _ if SECRET_NAME.is_match(name) => replace_in(value, &whole, replace),
        _ => replace_in(value, &inside, replace),
    }
}

fn replace_in(
    value: &mut Value,
    find: &dyn Fn(&str) -> Vec<Range<usize>>,
    replace: &mut dyn FnMut(&str) -> String,
) {
    let text = match &*value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => return,
    };
    let literal = blanked(&text, &syntax_in(&text));
    // Ranges may overlap, and may span placeholders.
    let mut is_secret = vec![false; text.len()];
    find(&literal).into_iter().for_each(|range| is_secret[range].fill(true));
    literal.match_indices(BLANK).for_each(|(place, _)| is_secret[place] = false);

    let (mut replaced, mut start) = (String::new(), 0);
    for run in is_secret.chunk_by(|a, b| a == b) {
        let part = &text[start..start + run.len()];
        if run[0] && part.contains(char::is_alphanumeric) {
            replaced += &replace(part);
        } else {
            replaced += part;
        }
        start += run.len();
    }
    if replaced != text {
        *value = replaced.into();
    }
}

fn in_variable(name: &str, value: &str) -> Vec<Range<usize>> {
    let is_setting = SETTING_NAME.is_match(name) || SETTING_VALUE.is_match(value);
    if is_setting && !SECRET_NAME.is_match(name) { inside(value) } else { whole(value) }
}

fn in_argument(previous: &str, argument: &str) -> Vec<Range<usize>> {
    let follows_flag =
        previous.starts_with('-') && !previous.contains(['=', ' ']) && !argument.starts_with("--");
    if follows_flag && SECRET_NAME.is_match(previous) && !previous.starts_with("--no-") {
        return whole(argument);
    }
    let Some(named) = NAMED_ARGUMENT.captures(argument) else { return inside(argument) };
    let (name, start) = (&named[2], named[0].len());
    let in_value = match previous {
        "-e" | "--env" | "-H" | "--header" | "--headers" => in_variable(name, &argument[start..]),
        _ if !named[1].is_empty() => in_argument(&argument[..start - 1], &argument[start..]),
        _ if SECRET_NAME.is_match(name) => whole(&argument[start..]),
        _ => return inside(argument),
    };
    in_value.into_iter().map(|range| start + range.start..start + range.end).collect()
}

/// All but the word that says what kind of secret it is.
fn whole(text: &str) -> Vec<Range<usize>> {
    std::iter::once(LEADING_SCHEME.find(text).map_or(0, |scheme| scheme.end())..text.len()).collect()
}

fn inside(text: &str) -> Vec<Range<usize>> {
    let marked = INSIDE_TEXT.iter().flat_map(|pattern| pattern.captures_iter(text));
    let marked = marked.filter_map(|found| found.iter().skip(1).flatten().next());
    let tokens = LONG_WORD.find_iter(text).filter(|word| is_random(word.as_str()));
    marked.chain(tokens).map(|found| found.range()).collect()
}

/// A package's name is long too, but its parts are short words, and seldom have digits among their letters.
fn is_random(word: &str) -> bool {
    let changes = word.as_bytes().windows(2).filter(|pair| {
        pair.iter().all(u8::is_ascii_alphanumeric) && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    });
    changes.count() >= 6 || word.split(['-', '_']).any(|part| part.len() >= 24)
}
