//! Puts together the lines that a console broke at its right edge.

use std::ops::RangeInclusive;

use crate::diagnosis::Cause;

pub const CONSOLE_WIDTHS: RangeInclusive<usize> = 40..=300;
/// Fewer lines than this may reach the same width by chance.
const FEWEST_BREAKS: usize = 3;
const PREFIX_BYTES: usize = 4;
const LONGEST_JOINED: usize = 4000;
const LINE_STARTS: [&str; 15] = [
    "[",
    "srv ",
    "slot ",
    "main: ",
    "time=",
    "level=",
    "msg=",
    "load: ",
    "warning: ",
    "error: ",
    "Error: ",
    "CUDA error",
    "ROCm error",
    "GGML_",
    "terminate called",
];

pub fn rejoin(lines: Vec<String>) -> Vec<String> {
    let width = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
    let may_be_break = |before: &str, after: &str| {
        let next_word = after.split(' ').next().unwrap_or_default();
        before.chars().count() + next_word.chars().count() >= width
            && !has_same_prefix(before, after)
            && !starts_a_line(after)
    };
    let is_full = |line: &str| line.chars().count() == width;
    let breaks: Vec<_> = lines.windows(2).filter(|pair| may_be_break(&pair[0], &pair[1])).collect();
    let is_wrapped = CONSOLE_WIDTHS.contains(&width) && breaks.len() >= FEWEST_BREAKS;
    // A console that breaks within words fills each line that it breaks.
    let breaks_words = 2 * breaks.iter().filter(|pair| is_full(&pair[0])).count() > breaks.len();
    let is_break =
        |before: &str, after: &str| may_be_break(before, after) && (is_full(before) || !breaks_words);
    let mut joined: Vec<String> = Vec::new();
    // Where the last piece starts in the last line.
    let mut piece = 0;
    for line in lines {
        match joined.last_mut().filter(|last| last.len() < LONGEST_JOINED) {
            Some(last)
                if (is_wrapped && is_break(&last[piece..], &line))
                    || splits_a_sign(&last[piece..], &line) =>
            {
                if last[piece..].chars().count() < width && !last.ends_with(' ') && !line.starts_with(' ') {
                    last.push(' ');
                }
                piece = last.len();
                *last += &line;
            }
            _ => {
                piece = 0;
                joined.push(line);
            }
        }
    }
    joined.iter_mut().for_each(|line| line.truncate(line.trim_end().len()));
    joined
}

pub fn has_same_prefix(one: &str, other: &str) -> bool {
    one.get(..PREFIX_BYTES).is_some_and(|prefix| other.starts_with(prefix))
}

pub fn starts_with_time(text: &str) -> bool {
    let word = text.trim_start_matches('[').split(' ').next().unwrap_or_default();
    word.starts_with(|first: char| first.is_ascii_digit()) && word.matches(['-', '/', ':', '.']).count() >= 2
}

/// By a time, by the name of a function or a source file, or by a word that the engine starts lines with.
pub fn starts_a_line(text: &str) -> bool {
    let word = text.split(' ').next().unwrap_or_default();
    let is_function = word.ends_with(':') && ["_", ".", "::", "Error"].iter().any(|part| word.contains(part));
    starts_with_time(text) || is_function || LINE_STARTS.iter().any(|start| text.starts_with(start))
}

fn splits_a_sign(before: &str, after: &str) -> bool {
    let rank = |line: &str| Cause::of(line).map_or(usize::MAX, |cause| cause.rank);
    if before.len() < *CONSOLE_WIDTHS.start() {
        return false;
    }
    let together = rank(&format!("{before}{after}"));
    together < usize::MAX && together < rank(before).min(rank(after))
}
