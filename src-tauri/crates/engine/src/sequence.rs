//! The tokens in the cache, kept in step across the target and its drafter.

use std::ops::RangeInclusive;
use std::sync::atomic::AtomicBool;

use crate::error::Result;
use crate::llama::{Context, Decoded, Drafting, Outputs, Sampler, Token};

pub struct Sequence {
    contexts: Drafting,
    tokens: Vec<Token>,
}

pub struct Step {
    /// The token that the next step starts from, or none if the reply is over.
    pub next: Option<Token>,
    pub drafted: usize,
    pub accepted: usize,
}

impl Sequence {
    pub fn new(contexts: Drafting) -> Self {
        Self { contexts, tokens: Vec::new() }
    }

    pub fn target(&self) -> &Context {
        &self.contexts.target
    }

    pub fn drafter(&self) -> Option<&Context> {
        self.contexts.drafter.as_ref()
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// Keeps what the cache shares with `prompt`, but for its last token, whose logits are needed.
    pub fn keep_prefix_of(&mut self, prompt: &[Token]) {
        let shared = self.tokens.iter().zip(prompt).take_while(|(cached, new)| cached == new).count();
        self.truncate(shared.min(prompt.len().saturating_sub(1)));
    }

    /// A cache that cannot go back that far is emptied.
    fn truncate(&mut self, length: usize) {
        if length > 0 && self.contexts.contexts().all(|context| context.truncate(length)) {
            self.tokens.truncate(length);
        } else {
            self.clear();
        }
    }

    pub fn clear(&mut self) {
        self.contexts.contexts().for_each(Context::clear);
        self.tokens.clear();
    }

    /// Reads part of a prompt. If `abort` gets set meanwhile, none of it is kept.
    pub fn read(&mut self, tokens: &[Token], abort: &AtomicBool) -> Result<()> {
        self.append(tokens, Outputs::Last, Some(abort))
    }

    fn append(&mut self, tokens: &[Token], outputs: Outputs, abort: Option<&AtomicBool>) -> Result<()> {
        if self.contexts.target.decode(tokens, outputs, abort)? == Decoded::Aborted {
            let is_corrupt = self.target().model.has_recurrent_state() || self.target().model.n_swa() > 0;
            self.truncate(if is_corrupt { 0 } else { self.len() });
            return Ok(());
        }
        self.contexts.follow(tokens, self.tokens.len())?;
        self.tokens.extend(tokens);
        Ok(())
    }

    pub fn begin_reply(&mut self) -> Result<()> {
        self.contexts.begin(&self.tokens)
    }

    /// Decodes `last` and a draft of what follows it. A drafted token is kept only when the sampler
    /// picks it by itself, so speculation cannot change the output. `deliver` gets each picked token,
    /// and says whether the reply goes on.
    pub fn step(
        &mut self,
        last: Token,
        draft_lengths: RangeInclusive<usize>,
        sampler: &mut Sampler,
        deliver: &mut dyn FnMut(Token) -> Result<bool>,
    ) -> Result<Step> {
        let start = self.len();
        let draft = self.draft(last, draft_lengths)?;
        let snapshots: Vec<_> = self
            .contexts
            .contexts()
            .map(|context| if draft.is_empty() { None } else { context.snapshot() })
            .collect();
        let batch = [&[last], draft.as_slice()].concat();
        self.append(&batch, Outputs::All, None)?;

        let mut accepted = 0;
        let next = loop {
            let picked = sampler.pick(self.target(), accepted as i32)?;
            let goes_on = deliver(picked)?;
            let was_drafted = draft.get(accepted) == Some(&picked);
            accepted += usize::from(was_drafted);
            if !(goes_on && was_drafted) {
                break goes_on.then_some(picked);
            }
        };

        if accepted < draft.len() {
            // A recurrent state can only go back to its snapshot, and must read the kept tokens again.
            let kept = &batch[..=accepted];
            let reread = if snapshots.iter().any(Option::is_some) { kept } else { &[] };
            let length = start + kept.len() - reread.len();
            for (context, snapshot) in self.contexts.contexts().zip(&snapshots) {
                context.roll_back(length, snapshot.as_ref())?;
            }
            self.tokens.truncate(length);
            if !reread.is_empty() {
                self.append(reread, Outputs::Last, None)?;
            }
        }
        if !draft.is_empty() {
            self.contexts.accept(accepted)?;
        }
        Ok(Step { next, drafted: draft.len(), accepted })
    }

    fn draft(&mut self, last: Token, lengths: RangeInclusive<usize>) -> Result<Vec<Token>> {
        if lengths.is_empty() || *lengths.end() == 0 {
            return Ok(Vec::new());
        }
        let snapshot = self.drafter().and_then(Context::snapshot);
        let draft = self.contexts.draft(&self.tokens, last, *lengths.end())?;
        if let Some(drafter) = &mut self.contexts.drafter {
            drafter.roll_back(self.tokens.len(), snapshot.as_ref())?;
        }
        // A drafter's vocabulary may be padded further than the target's.
        let known = draft.into_iter().take_while(|token| *token < self.target().model.n_vocab());
        Ok(Some(known.collect::<Vec<_>>()).filter(|draft| lengths.contains(&draft.len())).unwrap_or_default())
    }
}
