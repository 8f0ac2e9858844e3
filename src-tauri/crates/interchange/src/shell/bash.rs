//! bash, and the shells that are written like it.

use plimsoll_core::{Failure, Result};

use super::Word;
use super::cursor::{Cursor, is_blank};
use super::script::{Script, joined};
use crate::limits::MAX_NESTING;
use crate::origin::has_drive;

/// Words that leave the start of a command still to come.
const OPENERS: [&str; 12] =
    ["export", "local", "declare", "readonly", "env", "sudo", "exec", "nohup", "then", "else", "do", "{"];

pub fn read(text: &str, script: &mut Script) -> Result<()> {
    let (mut at, mut open_conditions) = (Cursor(text), 0_usize);
    while !at.0.is_empty() && script.budget.has_room() {
        if is_prose(at.0) {
            at.skip_line();
        }
        let is_exported = assignments(&mut at, script)?;
        while word(&mut at, script, 0)? {
            script.end_word();
        }
        match script.words.first().map(|word| word.text.as_str()) {
            Some("if" | "case") => open_conditions += 1,
            Some("fi" | "esac") => open_conditions = open_conditions.saturating_sub(1),
            Some(_) => {}
            None => {
                for (name, mut value) in std::mem::take(&mut script.prefixed) {
                    if open_conditions > 0 {
                        value.unresolved = Some(format!("${name}, which is set under a condition,"));
                    }
                    script.assign(&name, vec![value], is_exported);
                }
            }
        }
        script.end_statement();
        at.next();
    }
    Ok(())
}

/// A sentence or a log line beside the command, whose apostrophe opens no quote.
fn is_prose(text: &str) -> bool {
    let line =
        text.get(..text.bytes().take(1000).position(|byte| byte == b'\n').unwrap_or(0)).unwrap_or_default();
    let is_within_word = |(before, after): (&str, &str)| {
        before.ends_with(char::is_alphabetic) && after.starts_with(char::is_alphabetic)
    };
    line.matches('\'').count() == 1
        && line.split_once('\'').is_some_and(is_within_word)
        && !line.contains(['"', '=', '#'])
        && !line.contains(" -")
        && !line.starts_with('-')
}

/// Says whether they are exported.
fn assignments(at: &mut Cursor, script: &mut Script) -> Result<bool> {
    let mut is_exported = false;
    loop {
        skip_gaps(at);
        let mut ahead = *at;
        let name = if ahead.take("{") { "{" } else { ahead.name() };
        let appends = ahead.take("+");
        if OPENERS.contains(&name) && ahead.0.starts_with(char::is_whitespace) {
            is_exported |= name == "export";
            *at = ahead;
            continue;
        }
        if name.is_empty() || !ahead.take("=") {
            return Ok(is_exported);
        }
        *at = ahead;
        let earlier = script.value(name).filter(|_| appends).unwrap_or_default();
        if at.take("(") {
            script.words = earlier;
            while !at.0.is_empty() && (word(at, script, 1)? || at.next() != Some(')')) {
                script.end_word();
            }
            let items = script.take_words();
            script.assign(name, items, false);
        } else {
            script.push_words(earlier);
            script.current();
            if !at.0.starts_with(is_blank) {
                rest_of_word(at, script, 0, true)?;
            }
            let value = joined(&script.take_words());
            script.prefixed.push((name.into(), value));
        }
    }
}

/// Whether the word that goes on with `rest` is the path of a model. No such path is this long.
fn names_model(rest: &str) -> bool {
    rest.bytes()
        .take(300)
        .position(|byte| byte.is_ascii_whitespace())
        .is_some_and(|end| rest[..end].ends_with(".gguf"))
}

fn skip_gaps(at: &mut Cursor) {
    loop {
        at.skip_blanks();
        let mut ahead = *at;
        // A mark with a blank after it is left from lines that were joined.
        if !(ahead.take("\\") && (ahead.take_line_end() || ahead.0.starts_with(is_blank))) {
            return;
        }
        *at = ahead;
    }
}

/// False at the end of a command, before the character that ends it. `depth` is 1 in an array.
fn word(at: &mut Cursor, script: &mut Script, depth: usize) -> Result<bool> {
    skip_gaps(at);
    if script.take_logged_value(at) {
        return Ok(true);
    }
    if let Some(placeholder) = at.placeholder() {
        script.push_unresolved(placeholder.into());
        return rest_of_word(at, script, depth, false).map(|()| true);
    }
    let mut ahead = *at;
    ahead.next_if("12&");
    if !ahead.take_while(|letter| "<>".contains(letter)).is_empty() {
        // A redirection, whose target is no argument.
        ahead.take("&");
        ahead.skip_blanks();
        let count = script.words.len();
        rest_of_word(&mut ahead, script, depth, true)?;
        script.end_word();
        script.words.truncate(count);
        *at = ahead;
        return Ok(true);
    }
    if at.0.starts_with('#') {
        at.skip_line();
    }
    // People put a comment between continued lines in backticks.
    if at.take("`#") {
        at.take_while(|letter| letter != '`');
        at.next();
        return Ok(true);
    }
    let before = at.0.len();
    rest_of_word(at, script, depth, false)?;
    Ok(at.0.len() < before)
}

fn rest_of_word(at: &mut Cursor, script: &mut Script, depth: usize, is_one_word: bool) -> Result<()> {
    let mut brackets = 0_usize;
    loop {
        let before = *at;
        match at.next() {
            Some('\\') if at.take_line_end() => {
                if !before.0.starts_with("\\\n") {
                    script.end_word();
                }
            }
            Some('\\')
                if script.word.as_ref().is_some_and(|word| !word.is_quoted && has_drive(&word.text)) =>
            {
                script.push('\\')
            }
            Some('\\') if at.0.starts_with(char::is_alphanumeric) && names_model(at.0) => script.push('\\'),
            Some('<') if let Some(placeholder) = { before }.placeholder() => {
                at.0 = &before.0[placeholder.len()..];
                script.push_unresolved(placeholder.into());
            }
            Some('\\') => at.next().into_iter().for_each(|letter| script.push(letter)),
            Some(open @ ('\'' | '‘')) => {
                let start = *at;
                let text = at.take_while(|letter| letter != '\'' && (open == '\'' || letter != '’'));
                at.next().ok_or_else(|| start.unclosed())?;
                script.push_words([Word { is_quoted: true, ..text.into() }]);
            }
            Some(open @ ('"' | '“')) => double_quoted(at, script, open, depth)?,
            Some('$') if at.take("'") => escaped(at, script)?,
            Some('$') => variable(at, script, !is_one_word, depth)?,
            Some('`') => backticked(at, script),
            // In a pattern that was left unquoted.
            Some(letter @ ('(' | ')' | '|')) if letter == '(' || brackets > 0 => {
                brackets = brackets + usize::from(letter == '(') - usize::from(letter == ')');
                script.push(letter);
            }
            Some(letter) if !letter.is_whitespace() && !";|&<>)".contains(letter) => script.push(letter),
            _ => {
                *at = before;
                return Ok(());
            }
        }
    }
}

fn double_quoted(at: &mut Cursor, script: &mut Script, open: char, depth: usize) -> Result<()> {
    let start = *at;
    script.current().is_quoted = true;
    loop {
        match at.next().ok_or_else(|| start.unclosed())? {
            '"' => break,
            '”' if open == '“' => break,
            '\\' if at.take("\n") => {}
            '\\' => script.push(at.next_if("$`\"\\").unwrap_or('\\')),
            '$' => variable(at, script, false, depth)?,
            '`' => backticked(at, script),
            letter => script.push(letter),
        }
    }
    // An empty array, or a script's own arguments, make no word.
    if start.0.starts_with('$') && start.0[..start.0.len() - at.0.len()].contains('@') {
        script.word.take_if(|word| word.text.is_empty());
    }
    Ok(())
}

fn escaped(at: &mut Cursor, script: &mut Script) -> Result<()> {
    let start = *at;
    script.current().is_quoted = true;
    loop {
        let letter = match at.next().ok_or_else(|| start.unclosed())? {
            '\'' => return Ok(()),
            '\\' => match at.next_if("nrtx\\'\"") {
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some('x') => {
                    let digits: String =
                        (0..2).filter_map(|_| at.next_if("0123456789abcdefABCDEF")).collect();
                    u8::from_str_radix(&digits, 16).map_or('x', char::from)
                }
                escaped => escaped.unwrap_or('\\'),
            },
            letter => letter,
        };
        script.push(letter);
    }
}

fn backticked(at: &mut Cursor, script: &mut Script) {
    let command = at.take_while(|letter| letter != '`');
    at.next();
    script.push_unresolved(format!("`{command}`"));
}

fn variable(at: &mut Cursor, script: &mut Script, splits: bool, depth: usize) -> Result<()> {
    let start = at.0;
    let (name, rest) = if at.take("(") {
        ("", at.bracketed('(', ')'))
    } else if at.take("{") {
        let mut inside = Cursor(at.bracketed('{', '}'));
        (inside.name(), inside.0)
    } else if at.next_if("@*").is_some() {
        return Ok(());
    } else {
        (at.name(), "")
    };
    let written = &start[..start.len() - at.0.len()];
    let fallback =
        [":-", ":=", "-"].iter().find_map(|sign| rest.strip_prefix(sign)).filter(|_| !name.is_empty());
    let is_plain = fallback.is_some() || ["", "[@]", "[*]"].contains(&rest) || rest.starts_with(":?");
    match (script.value(name).filter(|_| is_plain), fallback) {
        _ if written.is_empty() => script.push('$'),
        (Some(items), _) if rest == "[@]" => script.push_words(items),
        (Some(value), _) if splits => {
            let value = joined(&value);
            let part = |text: &str| Word {
                unresolved: value
                    .unresolved
                    .clone()
                    .filter(|_| text.contains(['$', '`']) || !value.text.contains(['$', '`'])),
                ..text.into()
            };
            script.push_words(value.text.split_whitespace().map(part));
        }
        (Some(value), _) => script.push_word(joined(&value)),
        (None, Some(_)) if depth >= MAX_NESTING => {
            return Err(Failure::invalid(format!(
                "Variables are nested deeper than the limit of {MAX_NESTING}."
            )));
        }
        (None, Some(fallback)) => {
            let quoted = format!("{}\"", fallback.replace('"', "").trim_matches('\''));
            double_quoted(&mut Cursor(&quoted), script, '"', depth + 1)?;
            script.word.take_if(|word| splits && word.text.is_empty());
        }
        (None, None) => script.push_unresolved(format!("${written}")),
    }
    Ok(())
}

pub fn quote(text: &str) -> String {
    if !text.contains(|letter: char| letter.is_ascii_control()) {
        return format!("'{}'", text.replace('\'', r"'\''"));
    }
    let spell = |letter: char| match letter {
        '\n' => r"\n".into(),
        '\\' | '\'' => format!("\\{letter}"),
        _ if letter.is_ascii_control() => format!("\\x{:02x}", letter as u32),
        _ => letter.to_string(),
    };
    format!("$'{}'", text.chars().map(spell).collect::<String>())
}
