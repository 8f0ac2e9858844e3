//! Getting a sequence's draft from llama.cpp's drafters and n-gram tables.

use std::sync::atomic::AtomicBool;

use plimsoll_contexts::Slot;

use super::Pool;
use crate::activity;
use crate::error::{Error, Result};
use crate::llama::{Contexts, Decoded, Outputs, Segment, Token};

/// How many tokens the drafter must read before it can guess.
pub fn lag(pool: &Pool, slot: Slot) -> usize {
    let reads = !pool.follows_each_batch && pool.contexts.drafter.is_some();
    if reads { pool.len(slot) - pool.sequences[slot].drafter_length } else { 0 }
}

/// Whether the drafter's cache can hold `length` tokens of `slot`. That of a plain small drafter may run out before
/// the target's, since it shares only what it had read at a fork.
pub fn has_room(pool: &Pool, slot: Slot, length: usize) -> bool {
    let lengths: Vec<_> = pool.sequences.iter().map(|sequence| sequence.drafter_length).enumerate().collect();
    pool.follows_each_batch
        || pool.drafter_sharing.cells(&lengths) + length.saturating_sub(lengths[slot].1) <= pool.capacity()
}

pub fn catch_up(pool: &mut Pool, slot: Slot, abort: Option<&AtomicBool>) -> Result<()> {
    if lag(pool, slot) == 0 || pool.has_picture(slot) || !has_room(pool, slot, pool.len(slot)) {
        return Ok(());
    }
    let (Some(drafter), sequence) = (&mut pool.contexts.drafter, &mut pool.sequences[slot]) else {
        return Ok(());
    };
    for tokens in sequence.tokens[sequence.drafter_length..].chunks(drafter.batch_sizes().1) {
        let segment = Segment { slot, position: sequence.drafter_length, tokens, outputs: Outputs::Last };
        if activity::drafting(|| drafter.decode(&[segment], abort))? == Decoded::Aborted {
            pool.clear_drafter(slot);
            break;
        }
        sequence.drafter_length += tokens.len();
    }
    Ok(())
}

pub fn begin_reply(pool: &mut Pool, slot: Slot) -> Result<()> {
    if pool.has_picture(slot) {
        return Ok(());
    }
    let (Contexts { ngrams, drafting, .. }, tokens) = (&mut pool.contexts, &pool.sequences[slot].tokens);
    ngrams.get_mut(slot).map_or(Ok(()), |ngrams| ngrams.begin(0, tokens))?;
    drafting.as_mut().map_or(Ok(()), |drafting| drafting.begin(slot, tokens))
}

pub fn from_ngrams(pool: &mut Pool, slot: Slot, last: Token, longest: usize) -> Result<Vec<Token>> {
    let Some(ngrams) = pool.contexts.ngrams.get_mut(slot) else { return Ok(Vec::new()) };
    activity::drafting(|| ngrams.draft(0, &pool.sequences[slot].tokens, last, longest))
}

pub fn tell_ngrams(pool: &mut Pool, slot: Slot, accepted: usize) -> Result<()> {
    pool.contexts.ngrams.get_mut(slot).map_or(Ok(()), |ngrams| ngrams.accept(accepted))
}

/// The drafter must have caught up, and the draft must be decoded next.
pub fn from_drafter(pool: &mut Pool, slot: Slot, last: Token, longest: usize) -> Result<Vec<Token>> {
    let Contexts { drafting: Some(drafting), drafter: Some(drafter), target, .. } = &mut pool.contexts else {
        return Ok(Vec::new());
    };
    let (sequence, needs_snapshot) = (&mut pool.sequences[slot], longest > drafter.free_rollback);
    if needs_snapshot {
        drafter.take_snapshot(slot)?;
    }
    let draft = activity::drafting(|| drafting.draft(slot, &sequence.tokens, last, longest))?;
    if !(pool.follows_each_batch || needs_snapshot) {
        // It has read its own guesses, and those that are kept need not be read again.
        sequence.drafter_length = drafter.cached_tokens(slot);
    } else if !drafter.roll_back(slot, sequence.tokens.len(), needs_snapshot) {
        return Err(Error::broke("a rejected draft could not be taken out of the cache"));
    }
    // A drafter's vocabulary may be padded further than the target's.
    Ok(draft.into_iter().take_while(|token| *token < target.model.n_vocab()).collect())
}
