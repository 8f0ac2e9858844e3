//! cmd. It fills in variables, then takes its carets and operators; the program splits what is left.

use super::cursor::Cursor;
use super::script::{Script, joined};
use super::{Word, logged};

pub fn read(text: &str, script: &mut Script) {
    let (mut command, mut is_continued) = (String::new(), false);
    for line in text.lines().take_while(|_| script.budget.has_room()) {
        let start = line.trim_start().trim_start_matches('@').to_lowercase();
        if start.starts_with("::") || start.starts_with("rem ") || start == "rem" {
            continue;
        }
        let line = with_variables(line, script);
        let (mut at, mut is_quoted) = (Cursor(&line), false);
        is_continued = false;
        while let Some(letter) = at.next() {
            match letter {
                ' ' if !is_quoted
                    && let Some(value) =
                        logged::value(command.rsplit(' ').next().unwrap_or_default(), at.0) =>
                {
                    at.0 = &at.0[value.len()..];
                    command += &format!(" \"{}\"", value.replace('"', "\\\""));
                }
                '^' if !is_quoted && at.take_line_end() => is_continued = true,
                '^' if !is_quoted => command.extend(at.next()),
                '&' | '|' if !is_quoted => run(&std::mem::take(&mut command), script),
                '<' if let Some(name) = Cursor(&line[line.len() - at.0.len() - 1..]).placeholder() => {
                    at.0 = &at.0[name.len() - 1..];
                    command += name;
                }
                '<' | '>' if !is_quoted => {
                    if command.ends_with(" 1") || command.ends_with(" 2") {
                        command.pop();
                    }
                    at.take_while(|letter| ">& ".contains(letter));
                    let ends = if at.take("\"") { '"' } else { ' ' };
                    at.take_while(|letter| letter != ends);
                    at.next();
                }
                _ => {
                    is_quoted ^= letter == '"';
                    command.push(letter);
                }
            }
        }
        if !is_continued {
            run(&std::mem::take(&mut command), script);
        }
    }
    if is_continued {
        run(&command, script);
    }
}

/// Stands for the `%` of a variable that is not set, until the words are split.
const UNSET: char = '\u{F8FF}';

fn with_variables(line: &str, script: &Script) -> String {
    let (mut filled, mut at) = (String::new(), Cursor(line));
    while let Some(letter) = at.next() {
        let mut ahead = at;
        let name = if "%!".contains(letter) { ahead.name() } else { "" };
        let is_variable = !name.is_empty() && ahead.next() == Some(letter);
        match script.value(name).filter(|_| is_variable) {
            Some(value) => {
                filled += &joined(&value).text;
                at = ahead;
            }
            None if letter != '%' || at.take("%") => filled.push(letter),
            None if is_variable => {
                filled.extend([UNSET].into_iter().chain(name.chars()).chain([UNSET]));
                at = ahead;
            }
            None if at.take("~dp0") => {
                filled.extend(script.value("PSScriptRoot").map(|folder| joined(&folder).text + "\\"));
            }
            None if at.take("*") => {}
            None => filled.push(letter),
        }
    }
    filled
}

fn run(command: &str, script: &mut Script) {
    let command = command.trim().trim_start_matches('@');
    if let Some((_, assignment)) =
        command.split_once(' ').filter(|(verb, _)| verb.eq_ignore_ascii_case("set"))
    {
        let assignment = assignment.trim().trim_start_matches("/a ").trim_start_matches("/A ");
        let inside = assignment.strip_prefix('"').and_then(|rest| rest.rsplit_once('"'));
        if let Some((name, value)) = inside.map_or(assignment, |(inside, _)| inside).split_once('=') {
            script.assign(name.trim(), vec![value.into()], false);
        }
        return;
    }
    split(command, script);
    script.end_word();
    for word in &mut script.words {
        if let [_, name, _, ..] = word.text.split(UNSET).collect::<Vec<_>>()[..] {
            *word = Word {
                unresolved: Some(format!("%{name}%")),
                ..word.text.replace(UNSET, "%").as_str().into()
            };
        }
    }
    script.end_statement();
}

/// As Microsoft's C runtime does.
fn split(command: &str, script: &mut Script) {
    let (mut at, mut closer) = (Cursor(command), None);
    loop {
        let backslashes = at.take_while(|letter| letter == '\\').len();
        let is_before_quote = at.0.starts_with('"');
        (0..if is_before_quote { backslashes / 2 } else { backslashes }).for_each(|_| script.push('\\'));
        match (at.next(), closer) {
            (None, _) => return,
            (Some('"'), _) if backslashes % 2 == 1 => script.push('"'),
            (Some('"'), Some(_)) if at.take("\"") => script.push('"'),
            (Some('"'), Some(_)) | (Some('”'), Some('”')) => closer = None,
            (Some(open @ ('"' | '“')), None) => {
                closer = Some(if open == '"' { '"' } else { '”' });
                script.current().is_quoted = true;
            }
            (Some(letter), None) if letter.is_whitespace() => script.end_word(),
            (Some(letter), _) => script.push(letter),
        }
    }
}

/// For a batch file, where `%` is doubled.
pub fn quote(text: &str) -> Option<String> {
    if text.contains(|letter: char| letter.is_control() || letter == UNSET) {
        return None;
    }
    let (mut quoted, mut backslashes) = (String::from('"'), 0);
    for letter in text.chars() {
        if letter == '"' {
            quoted += &"\\".repeat(backslashes + 1);
        }
        backslashes = if letter == '\\' { backslashes + 1 } else { 0 };
        quoted.push(letter);
    }
    let quoted = (quoted + &"\\".repeat(backslashes) + "\"").replace('%', "%%");
    // cmd does not know `\"`, so after one it would take the rest as unquoted.
    let spell = |letter: char| {
        (text.contains('"') && "\"^&|<>()".contains(letter)).then_some('^').into_iter().chain([letter])
    };
    Some(quoted.chars().flat_map(spell).collect())
}
