//! Reading a prompt into the cache, for a chat and for the check alike.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use plimsoll_core::chat::Reading;
use plimsoll_protocol::Event;

use crate::error::Result;
use crate::link::Link;
use crate::llama::Token;
use crate::pictures::Picture;
use crate::session::Session;

/// Batches of a chat grow while they take less than this, so that a slow machine still shows progress.
const QUICK_BATCH: Duration = Duration::from_millis(500);
/// The same when reading ahead, where a message waits for the batch in hand.
const YIELDING_BATCH: Duration = Duration::from_millis(200);
/// About the most reading that Stop costs a model that must then go back to a checkpoint.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub enum Pace {
    Growing,
    /// In short batches, each of which is let finish.
    Yielding,
    Fixed {
        batch: usize,
        with_drafter: bool,
    },
}

/// Reads what the cache lacks of `prompt`. A batch ends at each of the ascending `stops`, where a model
/// that needs one takes a checkpoint. A cancelled read leaves part of the prompt unread.
pub fn read_prompt(
    Session { sequence, stepper, first_batch_ahead, .. }: &mut Session,
    prompt: &[Token],
    pictures: Vec<Picture>,
    pace: Pace,
    stops: &[usize],
    link: &Link,
    between_decodes: &dyn Fn(),
) -> Result<()> {
    let (largest, micro_batch) = (sequence.target().largest_safe_batch(), sequence.target().batch_sizes().1);
    // Whole micro-batches only, so that the result does not depend on how fast the machine was.
    let largest = largest - largest % micro_batch;
    let (mut batch, quick, with_drafter) = match pace {
        Pace::Growing => (micro_batch, QUICK_BATCH, stepper.expects_to_draft()),
        Pace::Yielding => (largest.min(*first_batch_ahead), YIELDING_BATCH, stepper.expects_to_draft()),
        Pace::Fixed { batch, with_drafter } => (batch.min(largest), Duration::ZERO, with_drafter),
    };
    let (cancel, mut checkpointed) = (link.cancel_flag(), Instant::now());
    let abort = (!matches!(pace, Pace::Yielding)).then_some(&*cancel);
    // A picture is read whole, and with the token after it, from which the cache can tell positions again.
    while let Some(cut) = pictures
        .iter()
        .find(|picture| (picture.cells.start + 1..=picture.cells.end).contains(&sequence.len()))
    {
        sequence.go_back(cut.cells.start);
    }
    let mut pictures: VecDeque<_> =
        pictures.into_iter().filter(|picture| picture.cells.start >= sequence.len()).collect();
    loop {
        let (read, unread) = (sequence.len(), prompt.len() - sequence.len());
        let is_overdue = unread > 0 && !stops.is_empty() && checkpointed.elapsed() >= CHECKPOINT_INTERVAL;
        if stops.contains(&read) || is_overdue {
            sequence.take_checkpoint();
            checkpointed = Instant::now();
        }
        link.send(&Event::PromptProgress(Reading {
            read_tokens: read as u32,
            prompt_tokens: prompt.len() as u32,
            seconds_left: sequence
                .target()
                .timings
                .seconds_per_batched_token()
                .map(|each| each * unread as f32),
        }));
        if unread == 0 || link.is_cancelled() {
            return Ok(());
        }
        between_decodes();
        if let Some(picture) = pictures.pop_front_if(|picture| picture.cells.start == read) {
            let Some(cells) = prompt.get(read..=picture.cells.end) else { return Ok(()) };
            sequence.read_picture(picture, cells)?;
            continue;
        }
        let text_end = pictures.front().map_or(prompt.len(), |picture| picture.cells.start.min(prompt.len()));
        let end = stops
            .iter()
            .copied()
            .find(|stop| *stop > read)
            .unwrap_or(text_end)
            .min(text_end)
            .min(read + batch);
        let started = Instant::now();
        sequence.read(&prompt[read..end], abort)?;
        if with_drafter {
            sequence.catch_up_drafter(abort)?;
        }
        if end - read == batch && started.elapsed() < quick {
            batch = (batch * 2).min(largest);
        }
    }
}
