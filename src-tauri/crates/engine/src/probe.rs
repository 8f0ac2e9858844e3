//! Runs the check's probes, through the code that reads and writes a chat.

use plimsoll_contexts::Slot;
use plimsoll_core::chat::Reading;
use plimsoll_core::check::{Flaw, Probe, Probed, SMALL_STEP};
use plimsoll_core::{Code, Failure, Settings, keys};
use plimsoll_protocol::Event;

use crate::error::{Error, Result};
use crate::link::Ticket;
use crate::llama::{Rules, Sampler, Token};
use crate::pool::decoding::{self, Part};
use crate::pool::{Pool, drafting};
use crate::predict::log_total;
use crate::session::Session;

/// The first words of the repeat only tell the model that it is one.
const UNSCORED_TOKENS: usize = 3;
/// Left for the steps of generation at the end.
const SPARE_TOKENS: usize = 64;

/// Reads text into slot 0 for a request that has the engine to itself.
pub struct Reader<'a> {
    pub batch: usize,
    pub with_drafter: bool,
    pub ticket: &'a Ticket,
    pub between_decodes: &'a dyn Fn(),
}

impl Reader<'_> {
    /// Reads what the slot lacks of `prompt`.
    pub fn read(&self, pool: &mut Pool, prompt: &[Token]) -> Result<()> {
        let cancel = self.ticket.cancel_flag();
        let abort = Some(&*cancel);
        loop {
            let (read_tokens, prompt_tokens) = (pool.len(0) as u32, prompt.len() as u32);
            self.ticket.send(&Event::PromptProgress(Reading {
                read_tokens,
                prompt_tokens,
                seconds_left: None,
            }));
            check(self.ticket)?;
            let batch = self.batch.min(pool.target().largest_safe_batch());
            let Some(piece) = prompt[pool.len(0)..].chunks(batch).next() else { return Ok(()) };
            (self.between_decodes)();
            decoding::read(pool, 0, piece, abort)?;
            if self.with_drafter {
                drafting::catch_up(pool, 0, abort)?;
            }
        }
    }
}

pub fn run(
    session: &mut Session,
    probe: Probe,
    ticket: &Ticket,
    between_decodes: &dyn Fn(),
) -> Result<Probed> {
    session.prompt_cache.vacate(&mut session.pool);
    let probed = match probe {
        Probe::Pair => measure_pair(session, ticket),
        _ => measure(session, probe, ticket, between_decodes),
    };
    if matches!(&probed, Err(Error::Refused(failure)) if failure.code == Code::WrongOutput) {
        session.pool.wipe();
    }
    (0..session.pool.slots()).for_each(|slot| session.pool.clear(slot));
    Ok(Probed { seconds_per_token: session.pool.target().timings.seconds_per_batched_token(), ..probed? })
}

fn measure(
    session: &mut Session,
    probe: Probe,
    ticket: &Ticket,
    between_decodes: &dyn Fn(),
) -> Result<Probed> {
    let Session { model, pool, stepper, .. } = session;
    let capacity = pool.capacity();
    let mut list = model.plain_tokens(Probe::WORDS, false)?;
    list.truncate(capacity / 5);
    let (cue, filler) = (model.plain_tokens(Probe::CUE, false)?, model.plain_tokens(Probe::FILLER, false)?);
    let mut prompt = model.plain_tokens(Probe::CUE, true)?;
    let (largest_batch, micro_batch) = pool.target().batch_sizes();
    let in_small_steps = matches!(probe, Probe::Long { in_small_steps: true, .. });
    let batch = if in_small_steps { micro_batch.min(SMALL_STEP as usize) } else { largest_batch };
    let reader = Reader { batch, with_drafter: !in_small_steps, ticket, between_decodes };

    let mut first_nats = None;
    if probe == Probe::Decode {
        // The check's time is told from a batch, which is otherwise the longest draft.
        if (stepper.lengths.lookup as usize) < list.len() {
            prompt.extend(&list);
        }
        reader.read(pool, &prompt)?;
        let drafted_tokens = try_each_source(session, &list)? as u32;
        return Ok(Probed { drafted_tokens, ..Probed::default() });
    }
    if probe == Probe::Short {
        reader.read(pool, &prompt)?;
        first_nats = Some(score(pool, [&list], ticket)?[0]);
    }
    prompt.extend(&list);
    if let Probe::Long { tokens, .. } = probe {
        let end = (tokens as usize).min(capacity.saturating_sub(cue.len() + list.len() + SPARE_TOKENS));
        prompt.extend(filler.iter().cycle().take(end.saturating_sub(prompt.len())));
    }
    prompt.extend(cue);
    reader.read(pool, &prompt)?;
    let [repeat_nats] = score(pool, [&list], ticket)?;

    let drafts = matches!(probe, Probe::Long { in_small_steps: false, .. });
    let drafted_tokens = if drafts { try_each_source(session, &list)? as u32 } else { 0 };
    Ok(Probed {
        prompt_tokens: (prompt.len() + list.len()) as u32,
        batch_tokens: batch.min(prompt.len()) as u32,
        micro_batch_tokens: micro_batch as u32,
        first_nats,
        repeat_nats,
        foreign_nats: None,
        drafted_tokens,
        has_drafter: session.pool.contexts.drafter.is_some(),
        seconds_per_token: None,
    })
}

/// The second sequence forks from the first, as a request with the same prefix would.
fn measure_pair(Session { model, pool, .. }: &mut Session, ticket: &Ticket) -> Result<Probed> {
    let (start, cue) = (model.plain_tokens(Probe::CUE, true)?, model.plain_tokens(Probe::CUE, false)?);
    let (mut one, mut other) =
        (model.plain_tokens(Probe::WORDS, false)?, model.plain_tokens(Probe::OTHER_WORDS, false)?);
    // Each sequence takes the start, two cues and three lists.
    let longest = (pool.capacity() / 2).saturating_sub(start.len() + 2 * cue.len()) / 3;
    let length = longest.min(one.len()).min(other.len()).max(1);
    [&mut one, &mut other].into_iter().for_each(|list| list.truncate(length));

    let reader =
        Reader { batch: pool.target().batch_sizes().1, with_drafter: false, ticket, between_decodes: &|| () };
    reader.read(pool, &start)?;
    pool.fork(0, 1, start.len());
    for slot in [0, 1] {
        let shared = pool.len(slot);
        start[shared..].chunks(reader.batch).try_for_each(|rest| decoding::read(pool, slot, rest, None))?;
    }
    score(pool, [&one, &other], ticket)?;
    score(pool, [&cue, &cue], ticket)?;
    let [first_on_own, second_on_foreign] = score(pool, [&one, &one], ticket)?;
    score(pool, [&cue, &cue], ticket)?;
    let [first_on_foreign, second_on_own] = score(pool, [&other, &other], ticket)?;
    Ok(Probed {
        repeat_nats: first_on_own.max(second_on_own),
        foreign_nats: Some(first_on_foreign.min(second_on_foreign)),
        ..Probed::default()
    })
}

/// Reads a text of one length into each of the first slots, in steps no longer than a draft, and gives the mean
/// negative log-likelihood of each.
fn score<const N: usize>(pool: &mut Pool, texts: [&[Token]; N], ticket: &Ticket) -> Result<[f32; N]> {
    const WORST_NATS: f32 = 100.0;
    let (length, step) = (texts[0].len(), pool.target().most_outputs / N);
    let mut nats = texts.map(|_| Vec::new());
    for start in (0..length).step_by(step) {
        check(ticket)?;
        let count = step.min(length - start);
        let parts: Vec<(Slot, _)> =
            texts.iter().map(|text| &text[start..start + count]).enumerate().collect();
        decoding::read_with_logits(pool, &parts)?;
        for (slot, text) in texts.iter().enumerate() {
            for (index, next) in (0..count).zip(&text[start + 1..]) {
                let logits = sound_logits(pool, (slot * count + index) as i32)?;
                nats[slot].push((log_total(logits) - logits[*next as usize]).min(WORST_NATS));
            }
        }
    }
    Ok(nats.map(|nats| {
        let scored = nats.get(UNSCORED_TOKENS..).unwrap_or_default();
        scored.iter().sum::<f32>() / scored.len().max(1) as f32
    }))
}

/// A step with the longest draft of each source, whatever the governor would choose, and a plain one. `guess` stands
/// in for repeated text. Returns how many tokens were drafted.
fn try_each_source(Session { pool, model, stepper, .. }: &mut Session, guess: &[Token]) -> Result<usize> {
    let mut greedy =
        Sampler::new(model, &Settings::default().with(&keys::TEMP, "0"), &[], None, Rules::None, &[])?;
    let room = pool.capacity().saturating_sub(pool.len(0) + 3) / 2;
    let [from_drafter, from_text] =
        [stepper.lengths.drafter, stepper.lengths.lookup].map(|most| room.min(most as usize));
    let mut last = greedy.pick(&mut pool.contexts.target, -1)?;
    drafting::catch_up(pool, 0, None)?;
    drafting::begin_reply(pool, 0)?;
    let drafted =
        if from_drafter > 0 { drafting::from_drafter(pool, 0, last, from_drafter)? } else { Vec::new() };
    let drafts = [&drafted[..], &guess[..guess.len().min(from_text)]];
    for draft in drafts.into_iter().filter(|draft| !draft.is_empty()).chain([&[][..]]) {
        let part =
            Part { slot: 0, tokens: [&[last], draft].concat(), drafted: draft.len(), is_sampled: true };
        let mut picked = Ok(last);
        decoding::step(pool, &[part], None, &mut |_, context, row| {
            picked = greedy.pick(context, row);
            (picked.as_ref().ok().copied(), true)
        })?;
        last = picked?;
    }
    sound_logits(pool, -1)?;
    Ok(drafts.concat().len())
}

fn sound_logits(pool: &Pool, row: i32) -> Result<&[f32]> {
    let logits = pool.target().logits(row)?;
    Flaw::of(logits).map_or(Ok(logits), |flaw| Err(Failure::from(flaw).into()))
}

fn check(ticket: &Ticket) -> Result<()> {
    if ticket.is_cancelled() { Err(Failure::cancelled().into()) } else { Ok(()) }
}
