//! The tokens in the cache, kept in step across the target and its drafter.

mod copying;
mod rewinding;

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use plimsoll_core::speculation::{Drafter, Step};

use self::rewinding::Checkpoints;
use crate::error::Result;
use crate::llama::{Context, Contexts, Decoded, Outputs, Sampler, Token};
use crate::pictures::{Picture, is_picture, position_after};
use crate::{activity, layout};

pub struct Sequence {
    contexts: Contexts,
    tokens: Vec<Token>,
    /// A drafter that reads hidden states must follow each batch, while they are there. A plain small
    /// model reads for itself, and only when it is needed.
    follows_each_batch: bool,
    /// EAGLE-3 holds the last token outside its cache, where no copy of the cache has it.
    holds_last_token: bool,
    /// How many of `tokens` such a small model has read. Its cache may hold guesses after them.
    drafter_length: usize,
    checkpoints: Checkpoints,
}

impl Sequence {
    pub fn new(contexts: Contexts, drafter: Option<Drafter>) -> Self {
        let follows_each_batch = drafter.is_some_and(Drafter::reads_hidden_states);
        let holds_last_token = drafter == Some(Drafter::Eagle3);
        let checkpoints = Checkpoints::new(layout::checkpoint_bytes(&contexts, drafter));
        Self {
            contexts,
            tokens: Vec::new(),
            follows_each_batch,
            holds_last_token,
            drafter_length: 0,
            checkpoints,
        }
    }

    pub fn contexts(&self) -> &Contexts {
        &self.contexts
    }

    pub fn target(&self) -> &Context {
        &self.contexts.target
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    pub fn clear(&mut self) {
        self.contexts.target.clear();
        self.contexts.drafter.iter_mut().for_each(Context::clear);
        self.tokens.clear();
        self.checkpoints.list.clear();
        self.drafter_length = 0;
    }

    /// After output that was not numbers: attention also reads the empty cells beside those in use.
    pub fn wipe(&mut self) {
        self.clear();
        self.contexts.target.wipe();
        self.contexts.drafter.iter_mut().for_each(Context::wipe);
    }

    /// As [`Sampler::pick`].
    pub fn pick(&mut self, sampler: &mut Sampler, index: i32) -> Result<Token> {
        sampler.pick(&mut self.contexts.target, index)
    }

    /// As a draft that is kept whole.
    pub fn read_with_logits(&mut self, tokens: &[Token]) -> Result<()> {
        self.contexts.target.decode(tokens, Outputs::All, None)?;
        self.keep(tokens)
    }

    /// Reads part of a prompt. If `abort` gets set meanwhile, none of it is kept.
    pub fn read(&mut self, tokens: &[Token], abort: Option<&AtomicBool>) -> Result<()> {
        if self.contexts.target.decode(tokens, Outputs::Last, abort)? == Decoded::Whole {
            return self.keep(tokens);
        }
        if self.target().forgets() {
            self.return_to_checkpoint(self.len());
        } else {
            self.go_back(self.len());
        }
        Ok(())
    }

    /// `tokens` are its cells, and the token after them.
    pub fn read_picture(&mut self, picture: Picture, tokens: &[Token]) -> Result<()> {
        let (cells, next) = tokens.split_at(picture.cells.len());
        picture.read(&mut self.contexts.target, position_after(&self.tokens))?;
        self.tokens.extend(cells);
        if is_picture(next[0]) {
            return Ok(());
        }
        self.contexts.target.next_position = Some(position_after(&self.tokens));
        self.read(next, None)
    }

    /// No drafter reads past the first picture, and nothing is drafted after it.
    pub fn first_picture(&self) -> Option<usize> {
        self.tokens.iter().position(|token| is_picture(*token))
    }

    fn position(&self, length: usize) -> usize {
        position_after(&self.tokens[..length])
    }

    /// `tokens` are the start of the batch that the target has just decoded.
    fn keep(&mut self, tokens: &[Token]) -> Result<()> {
        let follows = self.follows_each_batch && self.first_picture().is_none();
        if let Some(drafting) = self.contexts.drafting.as_mut().filter(|_| follows) {
            activity::drafting(|| drafting.follow(tokens, self.tokens.len()))?;
        }
        self.tokens.extend(tokens);
        Ok(())
    }

    /// How many tokens the drafter must read before it can guess.
    pub fn drafter_lag(&self) -> usize {
        if self.follows_each_batch || self.contexts.drafter.is_none() {
            0
        } else {
            self.len() - self.drafter_length
        }
    }

    pub fn catch_up_drafter(&mut self, abort: Option<&AtomicBool>) -> Result<()> {
        let reads = !self.follows_each_batch && self.first_picture().is_none();
        let Some(drafter) = self.contexts.drafter.as_mut().filter(|_| reads) else {
            return Ok(());
        };
        for batch in self.tokens[self.drafter_length..].chunks(drafter.largest_safe_batch()) {
            if activity::drafting(|| drafter.decode(batch, Outputs::Last, abort))? == Decoded::Aborted {
                drafter.clear();
                self.drafter_length = 0;
                break;
            }
            self.drafter_length += batch.len();
        }
        Ok(())
    }

    pub fn begin_reply(&mut self) -> Result<()> {
        if self.first_picture().is_some() {
            return Ok(());
        }
        let Contexts { ngrams, drafting, .. } = &mut self.contexts;
        ngrams.iter_mut().chain(drafting).try_for_each(|speculator| speculator.begin(&self.tokens))
    }

    pub fn draft_from_ngrams(&mut self, last: Token, longest: usize) -> Result<Vec<Token>> {
        self.contexts
            .ngrams
            .as_mut()
            .map_or(Ok(Vec::new()), |ngrams| activity::drafting(|| ngrams.draft(&self.tokens, last, longest)))
    }

    pub fn tell_ngrams(&mut self, accepted: usize) -> Result<()> {
        self.contexts.ngrams.as_mut().map_or(Ok(()), |ngrams| ngrams.accept(accepted))
    }

    /// The drafter must have caught up, and [`verify`](Self::verify) must come next.
    pub fn draft_from_drafter(&mut self, last: Token, longest: usize) -> Result<Vec<Token>> {
        let Contexts { drafting: Some(drafting), drafter: Some(drafter), target, .. } = &mut self.contexts
        else {
            return Ok(Vec::new());
        };
        let took_snapshot = drafter.prepare_rollback(longest);
        let draft = activity::drafting(|| drafting.draft(&self.tokens, last, longest))?;
        if self.follows_each_batch || took_snapshot {
            drafter.roll_back(self.tokens.len())?;
        } else {
            // It has read its own guesses, and those that are kept need not be read again.
            self.drafter_length = drafter.cached_tokens();
        }
        // A drafter's vocabulary may be padded further than the target's.
        Ok(draft.into_iter().take_while(|token| *token < target.model.n_vocab()).collect())
    }

    /// Decodes `last` and a draft of what follows it. A drafted token is kept only when the sampler
    /// picks it by itself, so speculation cannot change the output. `deliver` gets each picked token,
    /// and says whether the reply goes on. If it does, this returns the token to go on from.
    pub fn verify(
        &mut self,
        last: Token,
        draft: &[Token],
        sampler: &mut Sampler,
        deliver: &mut dyn FnMut(Token) -> Result<bool>,
    ) -> Result<(Option<Token>, Step)> {
        let (start, batch) = (self.len(), [&[last], draft].concat());
        let decoding = Instant::now();
        let took_snapshot = self.contexts.target.prepare_rollback(draft.len());
        self.contexts.target.decode(&batch, Outputs::All, None)?;
        let decode_seconds = decoding.elapsed().as_secs_f64();

        let mut accepted = 0;
        let next = loop {
            let picked = self.pick(sampler, accepted as i32)?;
            let goes_on = deliver(picked)?;
            let was_drafted = draft.get(accepted) == Some(&picked);
            accepted += usize::from(was_drafted);
            if !(goes_on && was_drafted) {
                break goes_on.then_some(picked);
            }
        };

        let (upkeep, kept) = (Instant::now(), &batch[..=accepted]);
        self.keep(kept)?;
        if accepted < draft.len() {
            // A recurrent state can only go back to its snapshot, and must read the kept tokens again.
            self.contexts.target.roll_back(if took_snapshot { start } else { self.tokens.len() })?;
            if took_snapshot {
                self.contexts.target.decode(kept, Outputs::Last, None)?;
            }
        }
        if let Some(drafter) =
            self.contexts.drafter.as_mut().filter(|_| self.drafter_length > self.tokens.len())
        {
            drafter.roll_back(self.tokens.len())?;
            self.drafter_length = self.tokens.len();
        }
        let upkeep_seconds = upkeep.elapsed().as_secs_f64();
        Ok((
            next,
            Step { drafted: draft.len(), accepted, drafter_seconds: None, decode_seconds, upkeep_seconds },
        ))
    }
}
