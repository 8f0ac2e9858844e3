//! Picks the line that most likely tells the cause of a failure that no rule knows.

use super::cause::{Meaning, meaning};
use super::signs::Squeezed;

const LONGEST_QUOTE: usize = 300;

/// The reason follows these.
const CUES: [&str; 12] = [
    "error:",
    "error loading model:",
    "error loading model vocabulary:",
    "error loading model hyperparameters:",
    "failed to initialize the context:",
    "what():",
    "exception:",
    "panic:",
    "fatal:",
    "[error]",
    "level=error",
    " error=\"",
];
const COMPLAINTS: [&str; 14] = [
    "failed",
    "failure",
    "error ",
    "unable to",
    "cannot ",
    "can't ",
    "could not",
    "couldn't",
    "not found",
    "not support",
    "unsupported",
    "invalid ",
    "mismatch",
    "denied",
];
/// A program logs these levels and goes on.
const MILD_LEVELS: [&str; 5] = ["level=info", "level=warn", "[info]", "[warn", "warning:"];
/// Each layer of a program repeats that something failed below it.
const ECHOES: [&str; 20] = [
    "failed to load model",
    "failed to load the model",
    "failed to load multimodal model",
    "failed to load draft model",
    "unable to load model",
    "could not load text model",
    "error loading model.",
    "failed to create context",
    "failed to start",
    "failed to decode",
    "failed to execute script",
    "exiting due to",
    "process has terminated",
    "process no longer running",
    "unexpectedly stopped",
    "compute error",
    "received load-error",
    "received prediction-error",
    "model is unloaded",
    "post predict",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// It says that something failed, and not why.
    Echo,
    /// It reads like trouble, as some lines of a healthy log do.
    Complaint,
    /// It is marked as an error, and gives a reason.
    Error,
}

#[derive(Clone, Copy)]
pub struct Clue<'a> {
    pub line: &'a str,
    pub weight: Weight,
}

impl<'a> Clue<'a> {
    /// The first error, since later ones follow from it. With none, the complaint that is nearest to the failure.
    pub fn among(lines: &'a [String]) -> Option<Self> {
        let mut best: Option<Self> = None;
        let (mut follows_cue, mut has_failed) = (false, false);
        for line in lines {
            let lower = line.to_ascii_lowercase();
            let weight = weigh(&lower, follows_cue || has_error_level(line));
            follows_cue = CUES.iter().any(|cue| lower.trim_end_matches([' ', '{']).ends_with(cue));
            let Some(weight) = weight.filter(|_| matches!(meaning(&Squeezed::new(line)), Meaning::Nothing))
            else {
                continue;
            };
            if weight == Weight::Error {
                return Some(Self { line, weight });
            }
            if best.is_none_or(|best| weight > best.weight || weight == Weight::Complaint && !has_failed) {
                best = Some(Self { line, weight });
            }
            has_failed |= weight == Weight::Echo;
        }
        best
    }

    /// To follow a message. A long line loses its start, where the time and the source are.
    pub fn sentence(self) -> String {
        let line = self.line.trim();
        let lower = line.to_ascii_lowercase();
        let first_word = CUES.iter().chain(&COMPLAINTS).filter_map(|cue| lower.find(cue)).min().unwrap_or(0);
        let start = line.floor_char_boundary(first_word.min(line.len().saturating_sub(LONGEST_QUOTE)));
        let end = line.floor_char_boundary(start + LONGEST_QUOTE);
        let [before, after] = [start > 0, end < line.len()].map(|is_cut| if is_cut { "…" } else { "" });
        format!(" The line that most likely matters is \"{before}{}{after}\".", &line[start..end])
    }
}

fn weigh(lower: &str, is_marked: bool) -> Option<Weight> {
    let is_frame =
        ["at ", "file \"", "raise ", "except "].iter().any(|start| lower.trim_start().starts_with(start));
    if is_frame || lower.contains("level=debug") || lower.contains(": - kv ") {
        return None;
    }
    let cued = CUES.iter().filter_map(|cue| Some(lower.rfind(cue)? + cue.len())).max();
    let reason = &lower[cued.unwrap_or(0)..];
    let says = |parts: &[&str], text: &str| parts.iter().any(|part| text.contains(part));
    // llama.cpp gives some reasons after the quoted name of the file that it failed to load.
    let is_echo = says(&ECHOES, reason) && !reason.contains("': ") || !reason.contains(char::is_alphabetic);
    let is_error = is_marked || cued.is_some() && !says(&MILD_LEVELS, lower);
    if is_echo {
        (is_error || says(&ECHOES, lower)).then_some(Weight::Echo)
    } else if is_error {
        Some(Weight::Error)
    } else {
        (cued.is_some() || says(&COMPLAINTS, lower)).then_some(Weight::Complaint)
    }
}

/// llama.cpp's own mark is an E after the time.
fn has_error_level(line: &str) -> bool {
    let follows_time = |(start, _)| line[..start].ends_with(|last: char| last.is_ascii_digit());
    line.starts_with("E ") || line.match_indices(" E ").any(follows_time) || line.contains(" ERROR ")
}
