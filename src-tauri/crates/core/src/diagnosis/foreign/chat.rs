//! Leaves out what a log repeats of a chat, which may well speak of errors. This serves the diagnosis alone:
//! it cannot find every such line, so a report does not rely on it.

use super::endings::ending;
use super::marks::mark;
use super::rejoin::{has_same_prefix, starts_a_line, starts_with_time};
use crate::diagnosis::Cause;
use crate::diagnosis::signs::Squeezed;

/// The rest of the line is a prompt or a reply.
const QUOTES: [&str; 10] = [
    "\"content\":",
    "\"reasoning_content\":",
    "\"prompt\":",
    " prompt=\"",
    " content=\"",
    " raw='",
    "Input: {",
    "prompt token ",
    "next token: ",
    "Parsed message: ",
];
/// A reply follows as it was written, over any number of lines.
const REPLIES: [&str; 3] = ["Output: ", "Parsing input with format ", "] Accumulated "];

pub fn is_chat(line: &str) -> bool {
    QUOTES.iter().chain(&REPLIES).any(|sign| line.contains(sign))
}

/// The start of a line that names a cause and then quotes the chat.
pub fn cause_before_chat(line: &str) -> Option<&str> {
    let start = QUOTES.iter().chain(&REPLIES).filter_map(|sign| line.find(sign)).min()?;
    Some(line[..start].trim_end()).filter(|before| Cause::of(before).is_some())
}

/// The line up to the end of the words that start a reply, if it has them.
pub fn start_of_reply(line: &str) -> Option<&str> {
    REPLIES.iter().find_map(|sign| Some(&line[..line.find(sign)? + sign.len()]))
}

pub fn without_chat(lines: Vec<String>) -> Vec<String> {
    let (mut kept, mut place) = (Vec::new(), 0);
    while let Some(line) = lines.get(place) {
        place += 1;
        // A line's last space is gone by now.
        let spaced = format!("{line} ");
        if !is_chat(&spaced) {
            kept.push(line.clone());
            continue;
        }
        kept.extend(cause_before_chat(&spaced).map(str::to_owned));
        if start_of_reply(&spaced).is_some() {
            place += rest_of_reply(line, &lines[place..]);
        }
    }
    kept
}

/// How many of the `later` lines still belong to the reply that starts in `first`.
fn rest_of_reply(first: &str, later: &[String]) -> usize {
    let goes_on_chatting = |line: &String| is_chat(&format!("{line} "));
    let is_the_programs = |line: &String| starts_with_time(line) || mark(&Squeezed::new(line)).is_some();
    let most = later.iter().position(|line| goes_on_chatting(line) || is_the_programs(line));
    if let Some(count) = most.filter(|count| goes_on_chatting(&later[*count])) {
        return count;
    }
    // The program may have failed after the reply, and only the look of a line tells.
    let is_no_prose = |line: &String| {
        let is_sentence = line.ends_with(['.', '?', '!', ':']);
        starts_a_line(line)
            || has_same_prefix(first, line)
            || !is_sentence && ending(&Squeezed::new(line)).is_some()
    };
    let most = most.unwrap_or(later.len());
    later[..most].iter().position(is_no_prose).unwrap_or(most)
}
