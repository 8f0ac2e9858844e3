//! A command as Compose, llama-swap and Lemonade take it: with quotes, but with no shell behind it.

use plimsoll_core::{Failure, Result};

use super::Word;
use super::cursor::Cursor;
use crate::limits::{Budget, MAX_NESTING};
use crate::origin::has_drive;

pub fn split(command: &str) -> Result<Vec<Word>> {
    let lines: Vec<_> = command.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    let command = lines.join("\n");
    let (mut at, mut words) = (Cursor(&command), Vec::new());
    let (mut word, mut open) = (None::<Word>, None::<(char, Cursor)>);
    while let Some(letter) = at.next() {
        let (quote, is_path) =
            (open.map(|(quote, _)| quote), word.as_ref().is_some_and(|word| has_drive(&word.text)));
        let letter = match letter {
            _ if quote == Some(letter) => {
                open = None;
                continue;
            }
            '"' | '\'' if quote.is_none() => {
                word.get_or_insert_default().is_quoted = true;
                open = Some((letter, at));
                continue;
            }
            _ if quote.is_none() && (letter.is_whitespace() || letter == '\\' && at.take_line_end()) => {
                words.extend(word.take().map(marked));
                continue;
            }
            '#' if quote.is_none() && word.is_none() => {
                // In a folded block the comment's end is lost, so the words after it are listed and not used.
                let comment = at.take_while(|letter| letter != '\n').trim();
                words.extend(comment.contains('-').then(|| format!("# {comment}").as_str().into()));
                continue;
            }
            '\\' if quote == Some('"') && !is_path && at.take("n") => '\n',
            // Any other stays: it is far likelier to be part of a pattern or a path than an escape.
            '\\' if quote != Some('\'') && !is_path => at.next_if("\"\\ ").unwrap_or('\\'),
            _ => letter,
        };
        word.get_or_insert_default().text.push(letter);
    }
    words.extend(word.map(marked));
    open.map_or(Ok(words), |(_, start)| Err(start.unclosed()))
}

/// Notes a `${NAME}` that nothing filled in.
pub fn marked(word: Word) -> Word {
    let name = word.text.split_once("${").and_then(|(_, rest)| rest.split_once('}'));
    Word { unresolved: name.map(|(name, _)| format!("${{{name}}}")), ..word }
}

/// Fills in each `${NAME}` and `${NAME:-DEFAULT}`, also inside what it fills in.
pub fn interpolate<'a>(
    text: &str,
    value: &dyn Fn(&str) -> Option<&'a str>,
    budget: &Budget,
) -> Result<String> {
    let mut filled = String::new();
    fill(text, value, budget, 0, &mut filled)?;
    Ok(filled)
}

fn fill<'a>(
    text: &str,
    value: &dyn Fn(&str) -> Option<&'a str>,
    budget: &Budget,
    depth: usize,
    filled: &mut String,
) -> Result<()> {
    if depth > MAX_NESTING {
        return Err(Failure::invalid(format!(
            "Macros are nested deeper than the limit of {MAX_NESTING}, or one uses itself."
        )));
    }
    budget.spend(text.len());
    let mut at = Cursor(text);
    while let Some((before, after)) = at.0.split_once("${") {
        budget.spend(0);
        budget.check()?;
        *filled += before;
        at = Cursor(after);
        let inside = at.bracketed('{', '}');
        let (name, fallback) =
            inside.split_once(":-").map_or((inside, None), |(name, rest)| (name, Some(rest)));
        match value(name).or(fallback) {
            Some(found) => fill(found, value, budget, depth + 1, filled)?,
            None => filled.extend(["${", inside, "}"]),
        }
    }
    *filled += at.0;
    budget.check()
}
