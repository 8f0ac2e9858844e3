//! Adding tokens to several sequences at once, and taking back the drafted ones that the sampler does not pick.

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use plimsoll_contexts::Slot;
use plimsoll_core::speculation::Step;

use super::Pool;
use crate::activity;
use crate::error::{Error, Result};
use crate::llama::{Context, Decoded, Followed, Outputs, Segment, Token};
use crate::pictures::Picture;

/// A sliding window is trimmed each time that its sequence has grown by this much.
const TRIM_INTERVAL: usize = 64;

/// What one sequence adds in a step.
pub struct Part {
    pub slot: Slot,
    /// A piece of a prompt, or a reply's last token and a draft of what follows it.
    pub tokens: Vec<Token>,
    pub drafted: usize,
    /// Whether a token is picked after it.
    pub is_sampled: bool,
}

/// Picks the next token of the part with this index, from this row of the context's logits. It answers the token if
/// it could pick one, and whether its reply goes on.
pub type Pick<'a> = &'a mut dyn FnMut(usize, &mut Context, i32) -> (Option<Token>, bool);

/// Reads part of a prompt. If `abort` gets set meanwhile, none of it is kept.
pub fn read(pool: &mut Pool, slot: Slot, tokens: &[Token], abort: Option<&AtomicBool>) -> Result<()> {
    let part = Part { slot, tokens: tokens.to_vec(), drafted: 0, is_sampled: false };
    step(pool, &[part], abort, &mut |_, _, _| (None, false)).map(drop)
}

/// Each of `parts` must be as long as the others. Their rows of logits then follow each other.
pub fn read_with_logits(pool: &mut Pool, parts: &[(Slot, &[Token])]) -> Result<()> {
    let segments: Vec<_> =
        parts.iter().map(|(slot, tokens)| segment(pool, *slot, tokens, Outputs::All)).collect();
    pool.contexts.target.decode(&segments, None)?;
    keep(pool, segments.iter().map(|segment| (segment, segment.tokens.len())))
}

pub fn read_picture(pool: &mut Pool, slot: Slot, picture: &Picture, cells: &[Token]) -> Result<()> {
    let position = pool.position(slot, pool.len(slot));
    picture.read(&mut pool.contexts.target, slot, position)?;
    pool.extend(slot, cells);
    Ok(())
}

/// A drafted token is kept only when the sampler picks it by itself, so speculation cannot change the output. Several
/// parts must fit in one micro-batch. `abort` is for a single part.
pub fn step(pool: &mut Pool, parts: &[Part], abort: Option<&AtomicBool>, pick: Pick) -> Result<Vec<Step>> {
    // A recurrent model computes sequences together only if they add equally many tokens. llama.cpp would split any
    // other batch, and its later pieces would move the states that the first has left for a rollback.
    let (free_rollback, is_recurrent) = (pool.target().free_rollback, pool.target().is_recurrent());
    let batch_of = |index: &usize| {
        let Part { tokens, drafted, .. } = &parts[*index];
        (is_recurrent.then_some(tokens.len()), (*drafted > free_rollback).then_some(*index))
    };
    let mut order: Vec<_> = (0..parts.len()).collect();
    order.sort_by_key(|index| (batch_of(index), parts[*index].slot));
    let mut steps = vec![Step::default(); parts.len()];
    for batch in order.chunk_by(|one, other| batch_of(one) == batch_of(other)) {
        let own: Vec<_> = batch.iter().map(|index| &parts[*index]).collect();
        let done = decode(pool, &own, abort, &mut |index, context, row| pick(batch[index], context, row))?;
        batch.iter().zip(done).for_each(|(index, step)| steps[*index] = step);
    }
    Ok(steps)
}

fn decode(pool: &mut Pool, parts: &[&Part], abort: Option<&AtomicBool>, pick: Pick) -> Result<Vec<Step>> {
    let outputs = |part: &Part| if part.drafted > 0 { Outputs::All } else { Outputs::Last };
    let segments: Vec<_> =
        parts.iter().map(|part| segment(pool, part.slot, &part.tokens, outputs(part))).collect();
    let (started, needs_snapshot) = (Instant::now(), parts[0].drafted > pool.target().free_rollback);
    if needs_snapshot {
        pool.contexts.target.take_snapshot(parts[0].slot)?;
    }
    if pool.contexts.target.decode(&segments, abort)? == Decoded::Aborted {
        let (slot, length) = (parts[0].slot, pool.len(parts[0].slot));
        if pool.target().forgets() {
            pool.return_to_checkpoint(slot, length)
        } else {
            pool.go_back(slot, length)
        }
        return Ok(Vec::new());
    }
    let decode_seconds = started.elapsed().as_secs_f64();

    let (mut accepted, mut end) = (vec![0; parts.len()], 0);
    for (index, part) in parts.iter().enumerate() {
        end += part.tokens.len();
        let (draft, mut goes_on) = (&part.tokens[part.tokens.len() - part.drafted..], part.is_sampled);
        while goes_on {
            let picked;
            (picked, goes_on) =
                pick(index, &mut pool.contexts.target, (end - part.drafted - 1 + accepted[index]) as i32);
            let was_drafted = picked.is_some() && draft.get(accepted[index]).copied() == picked;
            accepted[index] += usize::from(was_drafted);
            goes_on &= was_drafted;
        }
    }

    let upkeep = Instant::now();
    let kept = |index: usize| parts[index].tokens.len() - parts[index].drafted + accepted[index];
    keep(pool, segments.iter().enumerate().map(|(index, segment)| (segment, kept(index))))?;
    for (index, Segment { slot, position, tokens, .. }) in segments.into_iter().enumerate() {
        if kept(index) < tokens.len() {
            // A recurrent state can only go back to its snapshot, and must read the kept tokens again.
            let length = if needs_snapshot { position } else { position + kept(index) };
            if !pool.contexts.target.roll_back(slot, length, needs_snapshot) {
                return Err(Error::broke("a rejected draft could not be taken out of the cache"));
            }
            if needs_snapshot {
                let again =
                    Segment { slot, position, tokens: &tokens[..kept(index)], outputs: Outputs::Last };
                pool.contexts.target.decode(&[again], None)?;
            }
        }
        if pool.sequences[slot].drafter_length > pool.len(slot) {
            pool.cut_drafter(slot, pool.len(slot));
        }
        let length = position + kept(index);
        if pool.trims_windows && length / TRIM_INTERVAL > position / TRIM_INTERVAL {
            pool.contexts.target.trim_window(slot, length);
        }
    }
    let upkeep_seconds = upkeep.elapsed().as_secs_f64();
    let step = |(part, accepted): (&&Part, usize)| Step {
        forced: None,
        drafted: part.drafted,
        accepted,
        drafter_seconds: None,
        decode_seconds,
        upkeep_seconds,
    };
    Ok(parts.iter().zip(accepted).map(step).collect())
}

fn segment<'a>(pool: &Pool, slot: Slot, tokens: &'a [Token], outputs: Outputs) -> Segment<'a> {
    Segment { slot, position: pool.position(slot, pool.len(slot)), tokens, outputs }
}

/// Takes each segment of the batch that the target has just decoded, with how many of its tokens stay.
fn keep<'a>(pool: &mut Pool, segments: impl Iterator<Item = (&'a Segment<'a>, usize)>) -> Result<()> {
    let (mut followed, mut first_row) = (Vec::new(), 0);
    for (&Segment { slot, position, tokens, .. }, count) in segments {
        if pool.follows_each_batch && !pool.has_picture(slot) {
            followed.extend((0..count).map(|index| Followed {
                token: tokens[index],
                position: (position + index) as i32,
                slot: slot as i32,
                row: (first_row + index) as i32,
            }));
        }
        first_row += tokens.len();
        pool.extend(slot, &tokens[..count]);
    }
    match pool.contexts.drafting.as_mut().filter(|_| !followed.is_empty()) {
        Some(drafting) => activity::drafting(|| drafting.follow(&followed)),
        None => Ok(()),
    }
}
