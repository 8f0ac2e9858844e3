//! One step: the next token of every reply that is being written, and with them a piece of a prompt or else drafts.

use std::time::{Duration, Instant};

use plimsoll_contexts::Slot;
use plimsoll_core::speculation::Company;

use super::admission::spare_cells;
use super::job::Job;
use crate::error::{Error, Result};
use crate::pool::decoding::{self, Part};
use crate::pool::{Pool, drafting};
use crate::session::Session;
use crate::stepper::{Draft, Occasion};

/// A reply that someone is watching gets this many times as long as the piece of a program's prompt before it took.
const WATCHED_SHARE: u32 = 3;

/// What keeps the steps fair over time.
#[derive(Default)]
pub struct Turns {
    /// A reply gets one token from a step, however long that takes. So after a piece of a long prompt, the replies
    /// have the engine to themselves for as long as it took.
    owed_to_replies: Duration,
    /// How many tokens shorter prompts have read since the first in rank had a piece.
    overtaken_by: usize,
    /// The replies take turns at drafting first, since the batch may have no room for all drafts.
    steps: usize,
}

/// A job's place in the step.
struct Entry {
    job: usize,
    part: Part,
    /// None for a piece of a prompt.
    draft: Option<Draft>,
}

/// Says whether any job had work.
pub fn step(session: &mut Session, jobs: &mut [Job], turns: &mut Turns) -> Result<bool> {
    let (started, pool) = (Instant::now(), &session.pool);
    let can_work =
        |job: &Job| job.unread(pool) > 0 && job.text.tokens.len() < pool.capacity() && job.ending.is_none();
    let (writers, readers): (Vec<_>, Vec<_>) = (0..jobs.len())
        .filter(|index| can_work(&jobs[*index]))
        .partition(|index| jobs[*index].is_writing(pool));
    let is_alone = writers.len() + readers.len() == 1;
    let (first_in_rank, readers) = (readers.first().copied(), turns.order(pool, jobs, readers, &writers));
    if let Some(reader) = readers.first()
        && read_picture(&mut session.pool, &mut jobs[*reader])?
    {
        return Ok(true);
    }

    let mut entries = pieces(&session.pool, jobs, &readers, writers.len(), is_alone);
    let long_reader = entries.first().map(|entry| &jobs[entry.job]).filter(|job| is_long(&session.pool, job));
    let is_watched = writers.iter().any(|index| jobs[*index].goes_first);
    let share = long_reader.map(|reader| if is_watched && !reader.goes_first { WATCHED_SHARE } else { 1 });
    for entry in &entries {
        let is_first = Some(entry.job) == first_in_rank;
        turns.overtaken_by = if is_first { 0 } else { turns.overtaken_by + entry.part.tokens.len() };
    }
    turns.steps += 1;
    add_replies(session, jobs, &writers, turns.steps, &mut entries)?;
    if entries.is_empty() {
        return Ok(false);
    }
    decode(session, jobs, entries, started, is_alone)?;
    turns.owed_to_replies = match share {
        Some(share) => started.elapsed() * share,
        None if writers.is_empty() => turns.owed_to_replies,
        None => turns.owed_to_replies.saturating_sub(started.elapsed()),
    };
    Ok(true)
}

impl Turns {
    /// The readers that may have a piece now, the first claim first. The shortest prompt goes first, but the first in
    /// rank gets at least every other piece.
    fn order(&self, pool: &Pool, jobs: &[Job], mut readers: Vec<usize>, writers: &[usize]) -> Vec<usize> {
        let due = readers.first().copied().filter(|first| self.overtaken_by >= jobs[*first].text.batch());
        readers.sort_by_key(|index| {
            // A job that waits for this one's prefix lends it its own claim.
            let job = &jobs[*index];
            let waiting = job
                .text
                .partings
                .iter()
                .map(|it| (!it.goes_first, it.length.saturating_sub(pool.len(slot_of(job)))));
            let (is_unwatched, unread) = waiting.fold((!job.goes_first, job.unread(pool)), Ord::min);
            (is_unwatched, Some(*index) != due, unread)
        });
        let is_owed = |reader: &Job| {
            !self.owed_to_replies.is_zero()
                && writers.iter().any(|index| jobs[*index].goes_first || !reader.goes_first)
        };
        readers.retain(|index| !(is_long(pool, &jobs[*index]) && is_owed(&jobs[*index])));
        readers
    }
}

/// Shorter prompts are read straight through, so that requests which come together are also answered together.
fn is_long(pool: &Pool, job: &Job) -> bool {
    job.unread(pool) > pool.target().batch_sizes().1
}

fn slot_of(job: &Job) -> Slot {
    job.slot.expect("only a job with a slot has work")
}

/// If one comes next. It is read whole, and in a step of its own.
fn read_picture(pool: &mut Pool, job: &mut Job) -> Result<bool> {
    let slot = slot_of(job);
    let Some(picture) = job.text.picture_at(pool.len(slot)) else { return Ok(false) };
    match decoding::read_picture(pool, slot, picture, &job.text.tokens[picture.cells.clone()]) {
        Ok(()) => job.text.report(pool, slot, &job.ticket),
        // Its pixels are damaged, and the cache has not been touched.
        Err(Error::Refused(failure)) => job.ending = Some(Err(failure)),
        Err(broke) => return Err(broke),
    }
    Ok(true)
}

/// A piece for the first reader, and for the next ones while all of theirs fits in what that leaves.
fn pieces(pool: &Pool, jobs: &[Job], readers: &[usize], writers: usize, is_alone: bool) -> Vec<Entry> {
    let most =
        if is_alone { pool.target().largest_safe_batch() } else { pool.target().batch_sizes().1 - writers };
    let mut room = readers.first().map_or(0, |first| jobs[*first].text.batch().min(most));
    let mut entries = Vec::new();
    for (index, job) in readers.iter().map(|index| (*index, &jobs[*index])) {
        let (slot, unread) = (slot_of(job), job.unread(pool));
        if !entries.is_empty() && (unread > room || job.text.picture_at(pool.len(slot)).is_some()) {
            break;
        }
        let tokens = job.text.piece(pool.len(slot), room).to_vec();
        room -= tokens.len();
        let is_sampled =
            tokens.len() == unread && job.writer.as_ref().is_some_and(|writer| writer.room() > 0);
        entries.push(Entry { job: index, part: Part { slot, tokens, drafted: 0, is_sampled }, draft: None });
    }
    entries
}

/// They draft only in a step that reads no prompt, which leaves no arithmetic to spare.
fn add_replies(
    session: &mut Session,
    jobs: &mut [Job],
    writers: &[usize],
    turn: usize,
    entries: &mut Vec<Entry>,
) -> Result<()> {
    let rows = session.pool.target().most_outputs - writers.len();
    let mut room = if entries.is_empty() { spare_cells(session, jobs).unwrap_or(0).min(rows) } else { 0 };
    let Session { pool, stepper, .. } = session;
    let (is_in_step, mut agreed, mut size) =
        (pool.target().is_recurrent() && writers.len() > 1, None, writers.len());
    for index in writers.iter().cycle().skip(turn % writers.len().max(1)).take(writers.len()) {
        let slot = slot_of(&jobs[*index]);
        let Job { text, writer: Some(writer), .. } = &mut jobs[*index] else { continue };
        let (last, mut draft) = (text.tokens[pool.len(slot)], None);
        if writer.progress.is_drafting {
            let (share, company) = match is_in_step {
                true if agreed.is_none() => (room / writers.len(), Company::InStep(writers.len())),
                true => (room, Company::InStep(writers.len())),
                false => (room, Company::Beside(size - 1)),
            };
            let own_room = share.min(writer.room().min(pool.capacity() - text.tokens.len()) - 1);
            let forced =
                &mut || writer.sampler.forced_tokens(&writer.model, &text.tokens[text.prompt_length..]);
            let occasion = Occasion { slot, last, room: own_room, company, agreed, forced };
            let found = stepper.draft(&writer.speculating, pool, occasion)?;
            (room, size) = (room - found.tokens.len(), size + found.tokens.len());
            agreed = agreed.or(is_in_step.then_some(found.tokens.len()));
            draft = Some(found);
        }
        let guesses = draft.as_ref().map_or(&[][..], |draft| &draft.tokens);
        let part = Part {
            slot,
            tokens: [&[last], guesses].concat(),
            drafted: guesses.len(),
            is_sampled: writer.room() > 0,
        };
        entries.push(Entry { job: *index, part, draft });
    }
    Ok(())
}

fn decode(
    session: &mut Session,
    jobs: &mut [Job],
    entries: Vec<Entry>,
    started: Instant,
    is_alone: bool,
) -> Result<()> {
    let Session { pool, stepper, settings, .. } = session;
    let (places, parts): (Vec<_>, Vec<_>) =
        entries.into_iter().map(|it| ((it.job, it.draft), it.part)).unzip();
    // Stop cuts a piece short only where that takes nothing from another job. Reading ahead keeps its piece.
    let first = &jobs[places[0].0];
    let cancel = (parts.len() == 1 && places[0].1.is_none() && first.writer.is_some())
        .then(|| first.ticket.cancel_flag());
    let steps = decoding::step(pool, &parts, cancel.as_deref(), &mut |part, context, row| {
        let Job { text, writer, ending, .. } = &mut jobs[places[part].0];
        match writer.as_mut().expect("only a reply is sampled").pick(context, row) {
            Ok((token, reason)) => {
                text.tokens.push(token);
                *ending = reason.map(Ok);
                (Some(token), reason.is_none())
            }
            Err(error) => {
                *ending = Some(Err(error.of_one_request(settings)));
                (None, false)
            }
        }
    })?;

    let (time, are_all_replies) = (started.elapsed(), places.iter().all(|(_, draft)| draft.is_some()));
    let is_one_decode =
        !pool.target().is_recurrent() || parts.iter().all(|it| it.tokens.len() == parts[0].tokens.len());
    if parts.len() > 1 && are_all_replies && is_one_decode {
        stepper.learn_from_shared_step(
            parts.iter().map(|part| part.tokens.len()).sum(),
            steps[0].decode_seconds,
        );
    }
    let seconds_alone = (is_alone || parts.len() == 1).then_some(time.as_secs_f64());
    for (((index, draft), Part { slot, tokens, is_sampled, .. }), step) in
        places.into_iter().zip(parts).zip(steps)
    {
        let Job { text, writer, ticket, ending, .. } = &mut jobs[index];
        if matches!(ending, Some(Err(_))) {
            continue;
        }
        if draft.is_none() {
            if stepper.expects_to_draft(writer.as_ref().map(|writer| &writer.speculating)) {
                drafting::catch_up(pool, slot, cancel.as_deref())?;
            }
            text.advance(pool, slot, ticket, tokens.len(), time);
        }
        let Some(writer) = writer.as_mut().filter(|writer| is_sampled && writer.usage.generated_tokens > 0)
        else {
            continue;
        };
        match draft {
            Some(draft) => {
                stepper.learn(&mut writer.speculating, pool, slot, (&draft, step), seconds_alone)?;
                writer.usage.count_draft(step.drafted, step.accepted);
                writer.usage.estimated_gain = stepper.estimated_gain(&writer.speculating);
            }
            None => {
                drafting::begin_reply(pool, slot)?;
                writer.progress.is_drafting = true;
            }
        }
        writer.stream(ticket);
    }
    Ok(())
}
