//! Tells what a text is.

use crate::origin::has_drive;
use crate::pasted::without_prompts;
use crate::shell::plain;
use crate::{Origin, Shell, argument_lines, flags, fragment, ini};

#[derive(Clone, Copy, PartialEq)]
pub enum Document {
    Unit,
    Json,
    Yaml,
    Modelfile,
    Ini,
    ArgumentLines,
}

/// None for what may be a command or a script.
pub fn document(text: &str) -> Option<Document> {
    let lines =
        || text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', ';']));
    let first = lines().next().unwrap_or_default();
    let first_word = |line: &str| line.split_whitespace().next().unwrap_or_default().to_lowercase();
    let is_ini_entry = |line: &str| {
        let key = line.split_once(" = ").map(|(key, _)| key.trim());
        key.is_some_and(|key| {
            key.eq_ignore_ascii_case("version")
                || !key.starts_with('-') && flags::find_undashed(key).is_some()
        })
    };
    let is_section = |line: &str| ini::section_name(line).is_some_and(|name| !name.contains(['(', '$']));
    let has_top_line = || lines().any(|line| ["services:", "models:"].contains(&first_word(line).as_str()));

    Some(if lines().any(|line| line.starts_with("ExecStart=")) {
        Document::Unit
    } else if fragment::starts_json(first) {
        Document::Json
    } else if has_top_line() || fragment::is_yaml(text) {
        Document::Yaml
    } else if ["from", "parameter", "system", "template", "adapter"].contains(&first_word(first).as_str()) {
        Document::Modelfile
    } else if is_section(first) || is_ini_entry(first) || first.starts_with("version=") {
        Document::Ini
    } else if argument_lines::is_such(text) {
        Document::ArgumentLines
    } else {
        return None;
    })
}

/// The shell of a command or a script, and its text without prompts. `language` is what a fence called it.
pub fn command(text: &str, language: Option<&str>, origin: &Origin) -> (Shell, String) {
    let (text, prompted) = without_prompts(text);
    let named = [origin.extension().as_deref(), language].into_iter().flatten().find_map(Shell::named);
    // Pages call any command `bash`, so its own marks count for more than a name.
    (marked_shell(&text).or(prompted).or(named).unwrap_or_else(|| likely_shell(&text)), text)
}

/// In a systemd unit the order of the lines does not matter.
pub fn unit_as_script(unit: &str) -> String {
    let lines = unit.replace("\\\n", " ");
    let values = |key: &'static str| lines.lines().filter_map(move |line| line.trim().strip_prefix(key));
    let pairs = values("Environment=").flat_map(|pairs| plain::split(pairs).unwrap_or_default());
    let variables = pairs.filter_map(|pair| {
        let (name, value) = pair.text.split_once('=')?;
        Some(format!("export {name}={}\n", Shell::Bash.quote(value)?))
    });
    let folders =
        values("WorkingDirectory=").filter_map(|folder| Some(format!("cd {}\n", Shell::Bash.quote(folder)?)));
    variables.chain(folders).chain(values("ExecStart=").map(|command| format!("{command}\n"))).collect()
}

/// By the first thing that only one shell has.
fn marked_shell(text: &str) -> Option<Shell> {
    text.lines().find_map(|line| {
        let line = line.trim().to_lowercase();
        let starts = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
        if starts(&["#!"]) {
            return Some(if line.contains("pwsh") { Shell::PowerShell } else { Shell::Bash });
        }
        if line.starts_with('#') {
            None
        } else if starts(&["@echo", "rem ", "::", "setlocal"]) || line.ends_with('^') {
            Some(Shell::Cmd)
        } else if starts(&["$env:", "param(", "param (", "& "])
            || line.ends_with(" `")
            || is_powershell_assignment(&line)
        {
            Some(Shell::PowerShell)
        } else if line.starts_with("set ") && !line.starts_with("set -") && line.contains('=') {
            Some(Shell::Cmd)
        } else {
            (starts(&["export "]) || line.ends_with(" \\")).then_some(Shell::Bash)
        }
    })
}

fn is_powershell_assignment(line: &str) -> bool {
    let name = line.strip_prefix('$').and_then(|rest| rest.split_once('='));
    name.is_some_and(|(name, _)| name.trim().chars().all(|letter| letter.is_alphanumeric() || letter == '_'))
}

/// For one plain line, where only the backslashes and the quotes differ.
fn likely_shell(text: &str) -> Shell {
    let is_windows_path = |word: &str| {
        let word = word.trim_matches(['"', '\'']);
        has_drive(word) && word.contains('\\')
            || word.starts_with(".\\")
            || word.ends_with(".exe")
            || word.contains('\\') && word.ends_with(".gguf")
    };
    match (text.split_whitespace().any(is_windows_path), text.contains(" '") || text.contains("$env:")) {
        (false, _) => Shell::Bash,
        (true, true) => Shell::PowerShell,
        (true, false) => Shell::Cmd,
    }
}
