//! What a saved context holds, and how much of a prompt it spares.

use serde::{Deserialize, Serialize};

pub type Token = i32;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Label {
    /// The stored chat that it belongs to, and is deleted with.
    pub chat: Option<i64>,
    pub tokens: Vec<Token>,
    /// Where its last question ends. The rest is a reply, which the next prompt may word differently.
    pub question_end: usize,
    /// It was read for a request with a seed, and so in batches that no other request had a part in.
    pub is_seeded: bool,
    /// The lengths that it can go back to, ascending. None if it can go back to any.
    pub resume_points: Option<Vec<usize>>,
    /// How fast it was read, for an engine that has read nothing yet.
    pub seconds_per_token: Option<f32>,
}

pub fn shared_length(ours: &[Token], theirs: &[Token]) -> usize {
    ours.iter().zip(theirs).take_while(|(ours, theirs)| ours == theirs).count()
}

impl Label {
    /// How many of `prompt`'s tokens need not be read.
    pub fn reach(&self, prompt: &[Token]) -> usize {
        let shared = shared_length(&self.tokens, prompt);
        let last_point = |points: &Vec<usize>| points.iter().copied().rfind(|point| *point <= shared);
        self.resume_points.as_ref().map_or(Some(shared), last_point).unwrap_or(0)
    }

    /// Whether either can stand in for the tokens that it shares with the other.
    pub fn is_of_a_kind_with(&self, other: &Self) -> bool {
        (self.chat, self.is_seeded) == (other.chat, other.is_seeded)
    }

    /// Whether this is the same conversation as `older`, further on.
    pub fn replaces(&self, older: &Self) -> bool {
        let asked = &older.tokens[..older.question_end.min(older.tokens.len())];
        self.is_of_a_kind_with(older) && self.tokens.starts_with(asked)
    }

    pub(crate) fn bytes(&self) -> u64 {
        size_of_val(&self.tokens[..]) as u64
    }
}
