//! PowerShell: commands, variables, a script's parameters, and arrays of arguments.

use plimsoll_core::Result;

use super::cursor::Cursor;
use super::script::{Script, joined};

const SINGLE_QUOTES: &str = "'‘’‚‛";
const DOUBLE_QUOTES: &str = "\"“”„";

pub fn read(text: &str, script: &mut Script) -> Result<()> {
    let mut at = Cursor(text);
    while !at.0.is_empty() && script.budget.has_room() {
        at.skip_blanks();
        let mut ahead = at;
        let is_parameters =
            ahead.name().eq_ignore_ascii_case("param") && ahead.0.trim_start().starts_with('(');
        if is_parameters {
            ahead.take_while(|letter| letter != '(');
            ahead.next();
            parameters(Cursor(ahead.bracketed('(', ')')), script)?;
            at = ahead;
        } else if !assignment(&mut at, script)? {
            at.take("& ");
            words(&mut at, script, false)?;
            script.end_statement();
            at.next();
        }
    }
    Ok(())
}

/// Each takes its default.
fn parameters(mut at: Cursor, script: &mut Script) -> Result<()> {
    while !at.0.is_empty() {
        if at.0.starts_with('#') {
            at.skip_line();
        } else if at.take("[") {
            at.bracketed('[', ']');
        } else if !assignment(&mut at, script)? {
            at.next();
        }
    }
    Ok(())
}

fn assignment(at: &mut Cursor, script: &mut Script) -> Result<bool> {
    let mut ahead = *at;
    if !ahead.take("$") {
        return Ok(false);
    }
    let (name, is_exported) = variable_name(&mut ahead);
    ahead.skip_blanks();
    let appends = ahead.take("+");
    if name.is_empty() || !ahead.take("=") {
        return Ok(false);
    }
    *at = ahead;
    at.skip_blanks();
    words(at, script, true)?;
    let mut value = script.take_words();
    if value.len() > 2 && value[0].text.eq_ignore_ascii_case("Join-Path") {
        let path = value[2..]
            .iter()
            .fold(value[1].text.clone(), |path, part| crate::origin::join(&path, &part.text));
        value = vec![super::Word { text: path, ..joined(&value) }];
    }
    let earlier = script.value(name).filter(|_| appends).unwrap_or_default();
    script.assign(name, [earlier, value].concat(), is_exported);
    Ok(true)
}

/// With whether it is one of the environment's.
fn variable_name<'a>(at: &mut Cursor<'a>) -> (&'a str, bool) {
    let name = at.name();
    if name.eq_ignore_ascii_case("env") && at.take(":") { (at.name(), true) } else { (name, false) }
}

/// Up to the end of a command. In a value, commas part the items.
fn words(at: &mut Cursor, script: &mut Script, is_value: bool) -> Result<()> {
    let mut is_in_array = false;
    loop {
        let (before, is_at_start) = (*at, script.word.is_none());
        if is_at_start && !is_value && script.take_logged_value(at) {
            continue;
        }
        match at.next() {
            None => return Ok(()),
            Some('`') if at.take_line_end() => script.end_word(),
            Some('`') => at.next().into_iter().for_each(|letter| script.push(letter)),
            Some('#') if is_at_start => at.skip_line(),
            Some('<') if is_at_start && at.take("#") => {
                at.0 = at.0.split_once("#>").map_or("", |(_, rest)| rest)
            }
            Some('@') if is_at_start && at.take("(") => is_in_array = true,
            Some(')') if is_in_array => is_in_array = false,
            Some('(') if is_at_start => script.push_unresolved(format!("({})", at.bracketed('(', ')'))),
            Some('>') => {
                script.word.take_if(|word| ["1", "2", "*"].contains(&word.text.as_str()));
                at.take_while(|letter| !"|;\n".contains(letter));
            }
            Some('@') if is_at_start => variable(at, script, false),
            Some('$') => variable(at, script, false),
            Some(quote) if SINGLE_QUOTES.contains(quote) => quoted(at, script, SINGLE_QUOTES)?,
            Some(quote) if DOUBLE_QUOTES.contains(quote) => quoted(at, script, DOUBLE_QUOTES)?,
            // What follows is the next parameter.
            Some(',') if is_value && !is_in_array && at.0.trim_start().starts_with(['$', '[']) => {
                return Ok(());
            }
            Some(',') if is_value || is_in_array => script.end_word(),
            Some('\n' | ';' | '|') if !is_in_array => {
                *at = before;
                return Ok(());
            }
            Some(letter) if letter.is_whitespace() => script.end_word(),
            Some(letter) => script.push(letter),
        }
    }
}

fn quoted(at: &mut Cursor, script: &mut Script, quotes: &str) -> Result<()> {
    let (start, expands) = (*at, quotes == DOUBLE_QUOTES);
    script.current().is_quoted = true;
    loop {
        match at.next().ok_or_else(|| start.unclosed())? {
            quote if quotes.contains(quote) => match at.next_if(quotes) {
                Some(doubled) => script.push(doubled),
                None => return Ok(()),
            },
            '`' if expands => {
                let escaped = at.next().ok_or_else(|| start.unclosed())?;
                script.push(
                    ESCAPES.iter().find(|(name, _)| *name == escaped).map_or(escaped, |(_, meant)| *meant),
                );
            }
            '$' if expands => variable(at, script, true),
            letter => script.push(letter),
        }
    }
}

fn variable(at: &mut Cursor, script: &mut Script, is_in_quotes: bool) {
    let start = at.0;
    let mut inside = if at.take("{") {
        Cursor(at.bracketed('{', '}'))
    } else if at.take("(") {
        let command = at.bracketed('(', ')');
        Cursor(command.strip_prefix('$').unwrap_or("?"))
    } else {
        variable_name(at);
        Cursor(&start[..start.len() - at.0.len()])
    };
    let (written, (name, _)) = (&start[..start.len() - at.0.len()], variable_name(&mut inside));
    match script.value(name).filter(|_| inside.0.is_empty()) {
        _ if written.is_empty() => script.push('$'),
        Some(value) if is_in_quotes => script.push_word(joined(&value)),
        // An array's flags are in quotes, and are flags all the same.
        Some(items) => {
            script.push_words(items.into_iter().map(|item| super::Word { is_quoted: false, ..item }))
        }
        None if ["true", "false"].contains(&name) => script.push_word(name.into()),
        None if name == "args" => {}
        None => script.push_unresolved(format!("${written}")),
    }
}

const ESCAPES: [(char, char); 3] = [('n', '\n'), ('r', '\r'), ('t', '\t')];

pub fn quote(text: &str) -> String {
    if !text.contains(['\n', '\r']) {
        let spell =
            |letter: char| SINGLE_QUOTES.contains(letter).then_some(letter).into_iter().chain([letter]);
        return format!("'{}'", text.chars().flat_map(spell).collect::<String>());
    }
    let spell = |letter: char| match ESCAPES.iter().find(|(_, meant)| *meant == letter) {
        Some((name, _)) => format!("`{name}"),
        None if "`$".contains(letter) || DOUBLE_QUOTES.contains(letter) => format!("`{letter}"),
        None => letter.to_string(),
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>())
}
