//! Takes off what a web page or a terminal put around a text.

use crate::command::runs_llama;
use crate::origin::has_drive;
use crate::shell::plain;
use crate::{Shell, detect, fragment};

/// More lines than this above a file are no prompt or title.
const MAX_HEADING_LINES: usize = 3;

/// With plain line ends and no fence, and the language that the fence named.
pub fn cleaned(text: &str) -> (String, Option<String>) {
    unfenced(&text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// The one file that `text` holds, for a reader of a format that is not this crate's.
pub fn unwrapped(text: &str) -> String {
    // Only at the start, since a quoted system prompt may hold a fence.
    let text = if text.trim_start().starts_with("```") { cleaned(text).0 } else { text.to_owned() };
    match &turns(&text)[..] {
        [only] | [only, Turn { command: "", .. }] => only.printed(),
        _ => text,
    }
}

/// What is inside Markdown's fences or backticks, and the language that they name.
fn unfenced(text: &str) -> (String, Option<String>) {
    let whole = text.trim();
    if whole.starts_with('`')
        && whole.ends_with('`')
        && (!whole.contains('\n') || whole.matches('`').count() == 2)
    {
        return (whole.trim_matches('`').to_owned(), None);
    }
    let (mut inside, mut language, mut open) = (String::new(), None, None);
    for (index, line) in text.lines().enumerate() {
        let mark = ["```", "~~~"].into_iter().find(|mark| line.trim_start().starts_with(mark));
        match (mark, open) {
            // A quoted system prompt may hold a fence.
            (Some(_), None)
                if language.is_none() && text.lines().take(index).fold(None, quote_after).is_some() =>
            {
                break;
            }
            (Some(mark), None) => {
                language.get_or_insert(line.trim().trim_start_matches(['`', '~']).trim().to_lowercase());
                open = Some(mark);
            }
            (Some(_), Some(_)) if mark == open => open = None,
            (_, Some(_)) => inside.extend([line, "\n"]),
            (None, None) => {}
        }
    }
    if inside.trim().is_empty() { (text.to_owned(), None) } else { (inside, language) }
}

/// The quote that is open at the end of `line`. An apostrophe inside a word opens none.
fn quote_after(open: Option<char>, line: &str) -> Option<char> {
    let befores = std::iter::once(' ').chain(line.chars());
    line.chars().zip(befores).fold(open, |open, (letter, before)| match (open, letter) {
        (None, '"') => Some(letter),
        (None, '\'') if !before.is_alphanumeric() => Some(letter),
        _ => open.filter(|quote| *quote != letter),
    })
}

/// A line with a prompt, and the lines up to the next.
struct Turn<'a> {
    line: &'a str,
    command: &'a str,
    output: Vec<&'a str>,
}

/// Empty unless the text starts with a prompt, which may have two lines.
fn turns(text: &str) -> Vec<Turn<'_>> {
    let (mut turns, mut quote) = (Vec::<Turn>::new(), None);
    let mut lines = text.trim().lines().enumerate().peekable();
    while let Some((index, line)) = lines.next() {
        let padded = format!("{line} ");
        let length = after_prompt(&padded).map(|(_, command)| command.trim().len());
        // A stray quote in a file must not make the closing prompt a part of it.
        let is_prompt = |length: &usize| quote.is_none() || *length == 0 && lines.peek().is_none();
        match (length.filter(is_prompt), turns.last_mut()) {
            (Some(length), last) => {
                last.and_then(|turn| turn.output.pop_if(|above| is_first_prompt_line(above)));
                let typed = line.trim_end();
                turns.push(Turn { line, command: &typed[typed.len() - length..], output: Vec::new() });
                quote = quote_after(None, line);
            }
            (None, Some(turn)) => {
                turn.output.push(line);
                quote = quote_after(quote, line)
                    .filter(|_| quote.is_some() || !line.trim_start().starts_with('#'));
            }
            (None, None) if index == 0 && is_first_prompt_line(line) => {}
            (None, None) => break,
        }
    }
    turns
}

/// As Git Bash and Kali draw it above the line that is typed on.
fn is_first_prompt_line(line: &str) -> bool {
    line.starts_with(['┌', '╭'])
        || line.contains('@') && [" MINGW", " MSYS", " UCRT"].iter().any(|name| line.contains(name))
}

impl Turn<'_> {
    /// What a command showed, or what was typed into it as a here-document.
    fn printed(&self) -> String {
        let after_mark = self.command.split_once("<<").and_then(|(_, rest)| rest.split_whitespace().next());
        let Some(end) = after_mark.map(|word| word.trim_matches(['-', '\'', '"'])) else {
            return self.output.join("\n");
        };
        let typed = self.output.iter().map(|line| line.strip_prefix("> ").unwrap_or(line));
        typed.take_while(|line| line.trim() != end).collect::<Vec<_>>().join("\n")
    }

    fn file(&self) -> Option<String> {
        let program = self.command.split_whitespace().find(|word| *word != "sudo")?.to_lowercase();
        let printed = self.printed();
        // What follows llama-server is its log, and what follows an unfinished command is the rest of it.
        let may_print = || {
            !self.command.ends_with(['\\', '^', '`'])
                && plain::split(self.command).is_ok_and(|words| !runs_llama(&words))
        };
        let is_file = ["cat", "type", "get-content", "gc"].contains(&program.as_str())
            || may_print() && (detect::document(&printed).is_some() || fragment::may_be_yaml(&printed));
        is_file.then_some(printed).filter(|printed| !printed.trim().is_empty())
    }
}

/// The files that a terminal's commands printed, and the rest of what it showed. None if there are no such files.
pub fn transcript(text: &str) -> Option<(Vec<String>, String)> {
    let (mut files, mut rest) = (Vec::new(), Vec::new());
    for turn in turns(text) {
        match turn.file() {
            Some(file) => files.push(file),
            None => rest.extend([turn.line].into_iter().chain(turn.output)),
        }
    }
    (!files.is_empty()).then(|| (files, rest.join("\n")))
}

/// The ways to take the first lines for a title, or for a prompt of a kind that is not known. Each is those
/// lines and the text below them, without that prompt where it comes again at the end.
pub fn headings(text: &str) -> impl Iterator<Item = (Vec<&str>, &str)> {
    let (mut heading, mut rest) = (Vec::new(), text.trim_end());
    let is_heading = |line: &str| {
        !line.starts_with(['{', '[', '"', '-', '#', ' ', '\t'])
            && fragment::key_of(line).is_none()
            && !plain::split(line).is_ok_and(|words| runs_llama(&words))
    };
    let next = move || {
        let (line, below) =
            rest.trim_start_matches('\n').split_once('\n').filter(|(line, _)| is_heading(line))?;
        heading.push(line);
        rest = below;
        let mut file = below;
        let is_prompt = |last: &str| heading.iter().any(|line| line.starts_with(last.trim_end()));
        while let Some((above, _)) = file.rsplit_once('\n').filter(|(_, last)| is_prompt(last)) {
            file = above;
        }
        Some((heading.clone(), file))
    };
    std::iter::from_fn(next).take(MAX_HEADING_LINES)
}

pub fn without_prompts(text: &str) -> (String, Option<Shell>) {
    let (mut plain, mut shell, mut quote, mut has_prompts) = (String::new(), None, None::<char>, false);
    for line in text.lines() {
        let rest = match after_prompt(line.trim_start()) {
            // A terminal marks the lines inside a quote too, but only a terminal does.
            _ if quote.is_some() && !has_prompts => line,
            Some((prompting, rest)) => {
                (shell, has_prompts) = (shell.or(prompting), true);
                rest
            }
            None => [">> ", "> ", "More? "].iter().find_map(|more| line.strip_prefix(more)).unwrap_or(line),
        };
        quote = quote_after(quote, rest).filter(|_| quote.is_some() || !rest.trim_start().starts_with('#'));
        plain.extend([rest, "\n"]);
    }
    (plain, shell)
}

fn after_prompt(line: &str) -> Option<(Option<Shell>, &str)> {
    // Python's environments put their name first.
    let line = line.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(line, |(_, rest)| rest);
    let signs = ["$ ", "% ", "❯ ", "λ ", "└─$ ", "└─# ", "╰─$ ", "╰─❯ "];
    if let Some(rest) = signs.iter().find_map(|sign| line.strip_prefix(sign)) {
        return Some((None, rest));
    }
    // Oh My Zsh shows the folder, the branch and whether it has changes.
    if let Some((_, mut rest)) = line.strip_prefix('➜').and_then(|rest| rest.trim_start().split_once(' ')) {
        if rest.starts_with("git:(") {
            rest = rest.split_once(") ")?.1;
        }
        return Some((Some(Shell::Bash), rest.strip_prefix("✗ ").unwrap_or(rest)));
    }
    if let Some((place, rest)) = line.split_once('>') {
        if place == "PS" || place.starts_with("PS ") {
            return Some((Some(Shell::PowerShell), rest));
        }
        if has_drive(place) && !place.contains(" -") && !place.contains(".exe") {
            return Some((Some(Shell::Cmd), rest));
        }
    }
    let (place, rest) = line.split_once(['$', '#', '%', '>']).filter(|(_, rest)| rest.starts_with(' '))?;
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "._-".contains(letter))
    };
    let has_user = place.trim_start_matches('[').split_once('@').is_some_and(|(user, _)| is_name(user));
    // A shell with no prompt of the user's shows its own version, or the folder.
    let is_bare = (["bash-", "sh-"].iter().any(|shell| place.starts_with(shell)) && is_name(place))
        || place.starts_with(['~', '/'])
            && !place.trim_end().contains(' ')
            && line[place.len()..].starts_with('$');
    (has_user || is_bare).then_some((Some(Shell::Bash), rest))
}
