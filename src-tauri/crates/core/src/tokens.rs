//! Prompts that no chat template makes, and what is said of single tokens.

use serde::{Deserialize, Serialize};

/// A cursor's line, and up to this many less one before it, count as written by the model.
const OPEN_LINES: usize = 4;

/// A part of a text, as a client may give it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Span {
    Token(i32),
    Text(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RawPrompt {
    /// A control token that is spelled in one counts as such.
    Spans(Vec<Span>),
    Infill(Infill),
}

/// The text around a cursor, for a model that was trained to fill in the middle.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Infill {
    pub prefix: String,
    pub suffix: String,
    /// Other files that may help, each as its name and its text.
    pub files: Vec<(String, String)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Logprob {
    pub bytes: Vec<u8>,
    /// The natural logarithm of the model's own probability, before any sampler or grammar.
    pub logprob: f32,
}

/// A token of a reply, with the likeliest ones for its place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    pub token: Logprob,
    /// The likeliest first.
    pub likeliest: Vec<Logprob>,
}

/// What a model's tokenizer and chat template are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TokenizerFacts {
    pub chat_template: String,
    pub first_token: String,
    pub last_token: String,
    pub can_infill: bool,
}

impl Infill {
    /// The prefix, and its last lines. Those go after the suffix, as the start of the middle. In their own place,
    /// each keystroke would have the whole suffix read again.
    pub fn split_prefix(&self) -> (&str, &str) {
        let starts = self.prefix.match_indices('\n').map(|(at, _)| at + 1);
        self.prefix.split_at(starts.skip(OPEN_LINES - 1).step_by(OPEN_LINES).last().unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_start_of_the_middle_stays_put_while_a_few_lines_are_typed() {
        let settled =
            |prefix: &str| Infill { prefix: prefix.into(), ..Infill::default() }.split_prefix().0.len();
        assert_eq!(["", "a\nb\nc\nd", "a\nb\nc\nd\n", "a\nb\nc\nd\né\nf\ng\nh"].map(settled), [0, 0, 8, 8]);
    }
}
