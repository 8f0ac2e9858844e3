//! Preset names, and the file names that hold them on both Windows and Linux.

use std::path::Path;

use plimsoll_core::{Failure, Result};

/// At 4 bytes each, this leaves room for an extension within a 255-byte file name.
pub const MAX_NAME_CHARS: usize = 60;

pub fn checked(name: &str) -> Result<&str> {
    let name = name.trim();
    let message = match name.chars().count() {
        0 => "A preset needs a name.".to_owned(),
        1..=MAX_NAME_CHARS => return Ok(name),
        count => format!("A preset's name can have up to {MAX_NAME_CHARS} characters, and this has {count}."),
    };
    Err(Failure::invalid(message))
}

pub fn same(a: &str, b: &str) -> bool {
    // Windows compares file names in upper case, where more letters meet than in lower case.
    a.to_lowercase() == b.to_lowercase() || a.to_uppercase() == b.to_uppercase()
}

/// "NAME copy", then "NAME copy 2". A long name gives way to the suffix.
pub fn of_copy(name: &str, number: usize) -> String {
    let suffix = if number == 1 { " copy".to_owned() } else { format!(" copy {number}") };
    let start: String = name.chars().take(MAX_NAME_CHARS - suffix.len()).collect();
    format!("{}{suffix}", start.trim_end())
}

pub fn to_file_name(name: &str) -> String {
    let starts_badly = name.starts_with('.') || is_windows_device(name);
    let mut file_name = String::new();
    for (index, character) in name.char_indices() {
        if character.is_ascii_control() || r#"<>:"/\|?*%"#.contains(character) || (index == 0 && starts_badly)
        {
            file_name += &format!("%{:02X}", character as u32);
        } else {
            file_name.push(character);
        }
    }
    file_name + ".toml"
}

/// `None` for a file that is no preset, such as an editor's hidden lock file.
pub fn from_path(path: &Path) -> Option<String> {
    let stem = path.file_stem()?.to_string_lossy();
    if !path.extension()?.eq_ignore_ascii_case("toml") || stem.starts_with('.') {
        return None;
    }
    let mut pieces = stem.split('%');
    let mut name = pieces.next()?.to_owned();
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| !digits.starts_with('+'));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()).filter(u8::is_ascii) {
            Some(byte) => name += &format!("{}{}", char::from(byte), &piece[2..]),
            None => name += &format!("%{piece}"),
        }
    }
    Some(name.trim().to_owned()).filter(|name| !name.is_empty())
}

/// Windows reserves these names with any extension.
fn is_windows_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or_else(|| stem.strip_prefix("LPT"));
    ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str())
        || port.is_some_and(|number| number.chars().count() == 1 && "0123456789¹²³".contains(number))
}
