//! Takes the user's name and any keys out of the paths and addresses that a report shows. In doubt it takes too much.

use std::ops::Range;

const USER: &str = "<user>";
const SECRET: &str = "<secret>";
/// Each of their subfolders is named after a user.
const USER_FOLDERS: [&str; 4] = ["home", "users", "media", "documents and settings"];
const SEPARATORS: [&str; 4] = ["/", "\\", "%2f", "%5c"];
/// A secret follows these, and then any of `JOINERS`.
const SECRET_NAMES: [&str; 12] = [
    "api-key",
    "api_key",
    "apikey",
    "bearer ",
    "basic ",
    "password",
    "secret",
    "hf_token",
    "hf-token",
    "access_token",
    "auth_token",
    "token=",
];
const JOINERS: [char; 6] = [' ', '=', ':', '"', '\'', '\\'];
const SECRET_STARTS: [&str; 5] = ["hf_", "sk-", "ghp_", "github_pat_", "eyj"];
const SHORTEST_BARE_SECRET: usize = 16;

pub fn without_user(text: &str, home_folder: Option<&str>) -> String {
    let lower = text.to_ascii_lowercase();
    let mut names = Vec::new();
    for folder in USER_FOLDERS {
        for (start, _) in lower.match_indices(folder) {
            let rest = &lower[start + folder.len()..];
            let name = after_separators(rest);
            if name.len() < rest.len() && SEPARATORS.iter().any(|slash| lower[..start].ends_with(slash)) {
                let start = lower.len() - name.len();
                names.push(start..start + name_length(name));
            }
        }
    }
    let own = home_folder.and_then(|home| home.split(['/', '\\']).rfind(|part| !part.is_empty()));
    if let Some(own) = own.map(str::to_ascii_lowercase) {
        let places = lower.match_indices(&own).map(|(start, _)| start..start + own.len());
        names.extend(places.filter(|place| is_word_in_path(&lower[..place.start], &lower[place.end..])));
    }
    replaced(text, names, USER)
}

fn is_word_in_path(before: &str, after: &str) -> bool {
    let neighbours = [before.rsplit(char::is_whitespace).next(), after.split(char::is_whitespace).next()];
    !before.ends_with(char::is_alphanumeric)
        && !after.starts_with(char::is_alphanumeric)
        && neighbours.into_iter().flatten().any(|part| part.contains(['/', '\\']))
}

/// JSON may write a letter of the name as `\u0416`, whose backslash separates nothing.
fn is_coded_letter(text: &str) -> bool {
    text.strip_prefix("\\u")
        .and_then(|rest| rest.get(..4))
        .is_some_and(|code| u16::from_str_radix(code, 16).is_ok())
}

fn separator(text: &str) -> Option<&'static str> {
    SEPARATORS.into_iter().find(|slash| text.starts_with(slash) && !is_coded_letter(text))
}

fn after_separators(mut text: &str) -> &str {
    while let Some(slash) = separator(text) {
        text = &text[slash.len()..];
    }
    text
}

/// A name may hold spaces, commas and apostrophes.
fn name_length(text: &str) -> usize {
    let ends =
        |index: &usize| separator(&text[*index..]).is_some() || text[*index..].starts_with(['"', ':', '\n']);
    text.char_indices().map(|(index, _)| index).find(ends).unwrap_or(text.len())
}

pub fn without_secrets(text: &str) -> String {
    let lower = text.to_ascii_lowercase();
    let word_at = |start: usize| {
        let length = lower[start..].find(|end: char| end.is_whitespace() || "\"'\\&".contains(end));
        start..length.map_or(lower.len(), |length| start + length)
    };
    let mut secrets = Vec::new();
    for name in SECRET_NAMES {
        for (start, _) in lower.match_indices(name) {
            let rest = &lower[start + name.len()..];
            let value = rest.trim_start_matches(JOINERS);
            if value.len() < rest.len() || name.ends_with(JOINERS) {
                secrets.push(word_at(lower.len() - value.len()));
            }
        }
    }
    for prefix in SECRET_STARTS {
        let starts = lower
            .match_indices(prefix)
            .filter(|(start, _)| !lower[..*start].ends_with(char::is_alphanumeric));
        secrets.extend(
            starts.map(|(start, _)| word_at(start)).filter(|word| word.len() >= SHORTEST_BARE_SECRET),
        );
    }
    for (start, scheme_end) in lower.match_indices("://") {
        let start = start + scheme_end.len();
        let authority = lower[word_at(start)].split('/').next().unwrap_or_default();
        secrets.extend(authority.rfind('@').map(|length| start..start + length));
    }
    replaced(text, secrets, SECRET)
}

fn replaced(text: &str, mut places: Vec<Range<usize>>, stand_in: &str) -> String {
    places.sort_by_key(|place| place.start);
    let (mut result, mut done) = (String::new(), 0);
    for place in places.into_iter().filter(|place| !place.is_empty()) {
        if place.start >= done {
            result += &text[done..place.start];
            result += stand_in;
        }
        done = done.max(place.end);
    }
    result + &text[done..]
}
