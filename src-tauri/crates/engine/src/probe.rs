//! Runs the check's recall probe, through the code that reads and writes a chat.

use plimsoll_core::check::{Flaw, Probe, Probed, SMALL_STEP};
use plimsoll_core::{Code, Failure, Settings, keys};

use crate::error::{Error, Result};
use crate::link::Link;
use crate::llama::{Rules, Sampler, Token};
use crate::predict::log_total;
use crate::reading::{Pace, read_prompt};
use crate::sequence::Sequence;
use crate::session::Session;

/// The first words of the repeat only tell the model that it is one.
const UNSCORED_TOKENS: usize = 3;
/// Left for the steps of generation at the end.
const SPARE_TOKENS: usize = 64;

pub fn run(session: &mut Session, probe: Probe, link: &Link, between_decodes: &dyn Fn()) -> Result<Probed> {
    session.prompt_cache.vacate(&mut session.sequence);
    let probed = measure(session, probe, link, between_decodes);
    if matches!(&probed, Err(Error::Refused(failure)) if failure.code == Code::WrongOutput) {
        session.sequence.wipe();
    }
    session.sequence.clear();
    probed
}

fn measure(session: &mut Session, probe: Probe, link: &Link, between_decodes: &dyn Fn()) -> Result<Probed> {
    let (model, capacity) = (&session.model, session.sequence.target().capacity());
    let fifth_of_context = |mut tokens: Vec<Token>| {
        tokens.truncate(capacity / 5);
        tokens
    };
    let list = fifth_of_context(model.plain_tokens(Probe::WORDS, false)?);
    let (cue, filler) = (model.plain_tokens(Probe::CUE, false)?, model.plain_tokens(Probe::FILLER, false)?);
    let mut prompt = model.plain_tokens(Probe::CUE, true)?;
    let (largest_batch, micro_batch) = session.sequence.target().batch_sizes();
    let in_small_steps = matches!(probe, Probe::Long { in_small_steps: true, .. });
    let batch = if in_small_steps { micro_batch.min(SMALL_STEP as usize) } else { largest_batch };
    let read = |session: &mut Session, prompt: &[Token]| -> Result<()> {
        read_prompt(
            session,
            prompt,
            Vec::new(),
            Pace::Fixed { batch, with_drafter: !in_small_steps },
            &[],
            link,
            between_decodes,
        )?;
        if link.is_cancelled() { Err(Failure::cancelled().into()) } else { Ok(()) }
    };

    let mut first_nats = None;
    if probe == Probe::Short {
        read(session, &prompt)?;
        first_nats = Some(score(&mut session.sequence, &list, link)?);
    }
    prompt.extend(&list);
    if let Probe::Long { tokens, .. } = probe {
        let end = (tokens as usize).min(capacity.saturating_sub(cue.len() + list.len() + SPARE_TOKENS));
        prompt.extend(filler.iter().cycle().take(end.saturating_sub(prompt.len())));
    }
    prompt.extend(cue);
    read(session, &prompt)?;
    let repeat_nats = score(&mut session.sequence, &list, link)?;

    let mut drafted_tokens = 0;
    if !in_small_steps {
        let mut greedy = Sampler::new(
            &session.model,
            &Settings::default().with(&keys::TEMP, "0"),
            &[],
            None,
            Rules::None,
        )?;
        drafted_tokens = session.stepper.try_each_source(&mut session.sequence, &list, &mut greedy)? as u32;
        sound_logits(&session.sequence, -1)?;
    }
    Ok(Probed {
        prompt_tokens: (prompt.len() + list.len()) as u32,
        batch_tokens: batch.min(prompt.len()) as u32,
        micro_batch_tokens: micro_batch as u32,
        first_nats,
        repeat_nats,
        drafted_tokens,
        has_drafter: session.sequence.contexts().drafter.is_some(),
    })
}

/// Reads `tokens`, in steps no longer than a draft, and gives their mean negative log-likelihood.
fn score(sequence: &mut Sequence, tokens: &[Token], link: &Link) -> Result<f32> {
    const WORST_NATS: f32 = 100.0;
    let mut nats = Vec::new();
    let mut expected = tokens[1..].iter();
    for step in tokens.chunks(sequence.target().most_outputs) {
        if link.is_cancelled() {
            return Err(Failure::cancelled().into());
        }
        sequence.read_with_logits(step)?;
        for (index, next) in (0..step.len()).zip(&mut expected) {
            let logits = sound_logits(sequence, index as i32)?;
            nats.push((log_total(logits) - logits[*next as usize]).min(WORST_NATS));
        }
    }
    let scored = nats.get(UNSCORED_TOKENS..).unwrap_or_default();
    Ok(scored.iter().sum::<f32>() / scored.len().max(1) as f32)
}

fn sound_logits(sequence: &Sequence, index: i32) -> Result<&[f32]> {
    let logits = sequence.target().logits(index)?;
    Flaw::of(logits).map_or(Ok(logits), |flaw| Err(Failure::from(flaw).into()))
}
