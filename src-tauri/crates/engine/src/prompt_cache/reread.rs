//! Why a prompt had to be read again.

use plimsoll_contexts::shared_length;
use plimsoll_core::chat::Reread;

use super::{LEAST_TOKENS, PromptCache};
use crate::llama::Token;
use crate::sequence::Sequence;

/// What the cache and the saved contexts had of a prompt.
#[derive(Default)]
pub struct Findings {
    pub(super) was_damaged: bool,
    pub(super) most_shared: usize,
    pub(super) best_reach: usize,
    /// A context of the same chat goes on otherwise.
    pub(super) has_changed: bool,
    pub(super) is_under_another_key: bool,
}

impl PromptCache {
    pub(super) fn look_around(&self, sequence: &Sequence, prompt: &[Token], chat: Option<i64>) -> Findings {
        let saved = || self.saved(sequence).map(|(_, label, _)| label);
        let contexts = saved().map(|label| (label.chat, &label.tokens[..]));
        let mut findings = Findings {
            best_reach: saved().map(|label| label.reach(prompt)).max().unwrap_or(0),
            is_under_another_key: self
                .disk
                .as_ref()
                .zip(chat)
                .is_some_and(|(disk, chat)| disk.has_under_another_key(chat)),
            ..Findings::default()
        };
        for (owner, tokens) in contexts.chain([(self.owner.chat, sequence.tokens())]) {
            let shared = shared_length(tokens, prompt);
            findings.most_shared = findings.most_shared.max(shared);
            findings.has_changed |= chat.is_some() && owner == chat && shared < tokens.len();
        }
        findings
    }
}

impl Findings {
    /// None unless most of what was known is read again. `history` is the tokens of the earlier turns.
    pub fn reread(&self, reused: usize, history: usize, has_left_out: bool) -> Option<Reread> {
        let is_far_more = |tokens: usize| tokens >= (2 * reused).max(reused + LEAST_TOKENS);
        let causes = [
            (self.was_damaged, Reread::Damaged),
            (is_far_more(self.best_reach), Reread::QuickerToRead),
            (is_far_more(self.most_shared), Reread::NoCheckpoint),
            (has_left_out, Reread::TurnsLeftOut),
            (self.has_changed, Reread::Changed),
            (self.is_under_another_key, Reread::OtherSettings),
        ];
        let cause = causes.into_iter().find(|(holds, _)| *holds).map_or(Reread::NotSaved, |(_, cause)| cause);
        (is_far_more(history.max(self.most_shared)) || self.was_damaged && reused < LEAST_TOKENS)
            .then_some(cause)
    }
}
