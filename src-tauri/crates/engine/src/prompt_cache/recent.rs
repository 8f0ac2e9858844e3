//! The latest prompts of programs, in memory only. They show where prompts part from each other, which is where the
//! next one is likely to part too, and why one could not use what was read.

use std::collections::{HashSet, VecDeque};

use plimsoll_contexts::shared_length;
use plimsoll_core::chat::{Divergence, DivergenceExcerpt};

use super::LEAST_TOKENS;
use crate::llama::{Model, Token};

const KEPT_PROMPTS: usize = 8;
/// Each takes a checkpoint away from the end of a chat.
const KEPT_FORKS: usize = 2;
/// A run of this many tokens seldom recurs by chance.
const RUN: usize = 16;
/// Fewer tokens than this are read again in no time.
const LEAST_REPEATED: usize = 256;
const EXCERPT_TOKENS: usize = 24;

#[derive(Default)]
pub struct RecentPrompts(VecDeque<Recent>);

/// A prompt of a program's.
pub struct Recent {
    pub client: String,
    pub tokens: Vec<Token>,
    /// Where its last message ends. The template opens the reply after that, and may not repeat it.
    pub question_end: usize,
    pub is_confidential: bool,
    /// Where other prompts have parted from it. The latest is last.
    pub forks: Vec<usize>,
}

impl RecentPrompts {
    /// Answers where it is worth a checkpoint, and how it left an earlier prompt if that costs it much.
    pub fn add(&mut self, model: &Model, mut new: Recent) -> (Vec<usize>, Option<Divergence>) {
        let shared = |old: &Recent| shared_length(&old.tokens, &new.tokens);
        let nearest = (0..self.0.len()).max_by_key(|place| shared(&self.0[*place]));
        let (mut forks, mut divergence) = (Vec::new(), None);
        if let Some(place) = nearest {
            let (old, length) = (&self.0[place], shared(&self.0[place]));
            forks.extend(old.forks.iter().filter(|fork| **fork < length));
            if length >= old.question_end {
                self.0.remove(place);
            } else {
                forks.extend((length >= LEAST_TOKENS).then_some(length));
                let own = self.0.iter().filter(|old| old.client == new.client);
                let mut candidates = own.rev().filter(|old| shared(old) + RUN >= length);
                divergence = candidates.find_map(|old| compare(model, old, &new, shared(old)));
            }
        }
        forks.drain(..forks.len().saturating_sub(KEPT_FORKS));
        new.forks.clone_from(&forks);
        self.0.push_back(new);
        self.0.drain(..self.0.len().saturating_sub(KEPT_PROMPTS));
        (forks, divergence)
    }
}

fn compare(model: &Model, old: &Recent, new: &Recent, shared: usize) -> Option<Divergence> {
    let runs: HashSet<_> = old.tokens[shared..].windows(RUN).collect();
    let repeated = RUN * new.tokens[shared..].chunks_exact(RUN).filter(|run| runs.contains(run)).count();
    let after = |tokens: &[Token]| model.text_of(&tokens[shared..tokens.len().min(shared + EXCERPT_TOKENS)]);
    (repeated >= LEAST_REPEATED.max(new.tokens.len() / 4)).then(|| Divergence {
        shared_tokens: shared as u32,
        repeated_tokens: repeated as u32,
        excerpt: (!old.is_confidential && !new.is_confidential).then(|| DivergenceExcerpt {
            shared: model.text_of(&new.tokens[shared.saturating_sub(EXCERPT_TOKENS)..shared]),
            earlier: after(&old.tokens),
            now: after(&new.tokens),
        }),
    })
}
