//! One argument a line, as in a llamafile's `.args`. A line is never split, so a value needs no quotes.

use plimsoll_core::Result;

use crate::Origin;
use crate::command::{self, is_program};
use crate::draft::Draft;
use crate::limits::Budget;
use crate::origin::has_drive;
use crate::shell::{Word, plain};
use crate::translate::{find_spelled, is_flag, switch};

/// Where llamafile puts the arguments of its own command line.
const REST: &str = "...";

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn takes_value(line: &str) -> bool {
    find_spelled(line).is_some_and(|flag| flag.value_count > 0)
}

/// A shell would take a flag's value on the next line for another command.
pub fn is_such(text: &str) -> bool {
    let lines: Vec<_> = lines(text).skip_while(|line| line.starts_with('#')).collect();
    let is_pair = |pair: &[&str]| match pair[0] {
        // Its value may be left out.
        "-fa" | "--flash-attn" => switch(pair[1]).is_some() || pair[1] == "auto",
        flag => (takes_value(flag) || ["--contextsize", "--gpulayers"].contains(&flag)) && !is_flag(pair[1]),
    };
    lines.first().is_some_and(|first| is_flag(first) || !first.contains(' ') && is_program(&(*first).into()))
        && !lines.iter().any(|line| is_flag(line) && line.ends_with(['\\', '^', '`']))
        && (lines.windows(2).any(is_pair) || lines.last() == Some(&REST))
}

pub fn read<'a>(text: &str, origin: &'a Origin, budget: &'a Budget) -> Result<Draft<'a>> {
    let (mut words, mut previous) = (Vec::new(), "");
    for line in lines(text).take_while(|line| budget.spend(line.len())) {
        let flag = line.split([' ', '=']).next().unwrap_or(line);
        let is_value = takes_value(previous) && find_spelled(flag).is_none();
        if is_value {
            words.push(value(line));
        } else if is_flag(line) && line[flag.len()..].starts_with(' ') {
            words.extend(plain::split(line)?);
        } else if line != REST && !line.starts_with('#') {
            words.push(line.into());
        }
        previous = line;
    }
    let mut draft = Draft::new("", origin, budget)?;
    command::read_words(&mut draft, &words, &[]);
    Ok(draft)
}

/// People quote a value out of habit. llamafile makes a line break of `\n`, which a path must be spared.
fn value(line: &str) -> Word {
    let unquoted =
        |quote| line.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains(quote));
    let text = ['"', '\''].into_iter().find_map(unquoted).unwrap_or(line);
    let is_path = has_drive(text) || [".gguf", ".jinja"].iter().any(|ending| text.ends_with(ending));
    if is_path { text.into() } else { text.replace("\\n", "\n").as_str().into() }
}
