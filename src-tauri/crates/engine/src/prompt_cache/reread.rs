//! Why a prompt had to be read again.

use plimsoll_contexts::shared_length;
use plimsoll_core::chat::Reread;

use super::resuming::saved;
use super::{LEAST_TOKENS, PromptCache, Wanted};
use crate::pool::Pool;

/// What the cache and the saved contexts had of a prompt.
#[derive(Default)]
pub struct Findings {
    pub was_damaged: bool,
    most_shared: usize,
    best_reach: usize,
    /// A context of the same chat goes on otherwise.
    has_changed: bool,
    is_under_another_key: bool,
}

impl Findings {
    pub(super) fn of(cache: &PromptCache, pool: &Pool, wanted: &Wanted, chat: Option<i64>) -> Self {
        let labels = || saved(cache, pool).map(|(_, label, _)| label);
        let mut findings = Self {
            best_reach: labels().map(|label| wanted.reach_of(label)).max().unwrap_or(0),
            is_under_another_key: cache
                .disk
                .as_ref()
                .zip(chat)
                .is_some_and(|(disk, chat)| disk.has_under_another_key(chat)),
            ..Self::default()
        };
        let in_pool = pool
            .filled()
            .map(|slot| (cache.owner(slot).chat, cache.owner(slot).is_seeded, pool.tokens(slot)));
        for (owner, is_seeded, tokens) in
            labels().map(|it| (it.chat, it.is_seeded, &it.tokens[..])).chain(in_pool)
        {
            let (shared, is_own) = (shared_length(tokens, wanted.tokens), chat.is_some() && owner == chat);
            if wanted.grid.is_some() && !is_seeded {
                findings.is_under_another_key |= is_own || shared >= LEAST_TOKENS;
                continue;
            }
            // With a seed, it chose not to take all that is shared.
            let usable =
                if wanted.grid.is_some() { wanted.usable(tokens, tokens.len(), true) } else { shared };
            findings.most_shared = findings.most_shared.max(usable);
            findings.has_changed |= is_own && shared < tokens.len();
        }
        findings
    }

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
