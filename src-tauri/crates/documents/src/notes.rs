//! Reading all of a long text: the model takes notes on each part, and on those notes until they fit.

use std::collections::VecDeque;

use plimsoll_core::chat::{Conversation, Role, Source, Turn};
use plimsoll_core::{Failure, Result};
use plimsoll_runtime::Lease;
use plimsoll_store::AttachedFile;
use plimsoll_tasks::blocking;
use serde::Serialize;

use crate::fitting::with_turn;
use crate::passages::{self, estimated_tokens};
use crate::reader::{too_small, word_limit};
use crate::{Collection, Reader, Report, StepKind, quote};

/// Attention makes each token of a longer part slower to read, and small models lose its middle.
const MOST_CONTEXT: u32 = 8192;
/// A part takes this share of the context, and its notes up to the second.
const PART_SHARE: f64 = 0.6;
const NOTES_PARTS: u32 = 16;
const LEAST_CONTEXT: u32 = 512;
const SAMPLE_BYTES: usize = 32 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ts_rs::TS)]
pub struct Estimate {
    pub parts: u32,
    /// If every note is as long as it may be. None while the model is not loaded, or its speed cannot be told.
    pub seconds: Option<f64>,
}

/// How texts are divided for one model.
struct Division {
    context: u32,
    /// In [`estimated_tokens`].
    part_size: usize,
}

impl Division {
    async fn of(reader: &Reader, texts: &[AttachedFile]) -> Result<Self> {
        let context = reader.usual_context().await?.min(MOST_CONTEXT);
        if context < LEAST_CONTEXT {
            return Err(too_small("reading a text in parts"));
        }
        let longest =
            texts.iter().map(|file| &*file.content).max_by_key(|text| text.len()).unwrap_or_default();
        let sample = &longest[..longest.floor_char_boundary(SAMPLE_BYTES)];
        let ratio = estimated_tokens(sample) as f64 / f64::from(reader.count_text(sample).await?.max(1));
        Ok(Self { context, part_size: ((f64::from(context) * PART_SHARE * ratio) as usize).max(1) })
    }

    fn note_tokens(&self) -> u32 {
        self.context / NOTES_PARTS
    }

    /// Short pages are joined.
    fn parts(&self, file: &AttachedFile) -> Vec<Source> {
        let pieces = passages::split(&file.content, (self.part_size / 8).max(1));
        self.joined(pieces.map(|it| Source {
            file: file.name.clone(),
            page: it.page,
            text: it.text.into(),
            is_notes: false,
        }))
    }

    fn joined(&self, pieces: impl Iterator<Item = Source>) -> Vec<Source> {
        let (mut parts, mut size) = (Vec::<Source>::new(), 0);
        for piece in pieces {
            let own = estimated_tokens(&piece.text);
            size += own;
            match parts.last_mut().filter(|last| last.file == piece.file && size <= self.part_size) {
                Some(last) => last.text += &piece.text,
                None => {
                    parts.push(piece);
                    size = own;
                }
            }
        }
        parts
    }
}

async fn texts_of(collections: &[Collection]) -> Result<Vec<AttachedFile>> {
    let loads: Vec<_> = collections.iter().filter_map(Collection::attachment).collect();
    if loads.is_empty() {
        return Err(Failure::invalid("No attached file is too long to be read at once."));
    }
    blocking(move || loads.iter().map(|load| load()).collect()).await
}

/// For the attachments among `collections`.
pub async fn estimate_reading(reader: &Reader, collections: &[Collection]) -> Result<Estimate> {
    let texts = texts_of(collections).await?;
    let division = Division::of(reader, &texts).await?;
    let (part, notes) = ((f64::from(division.context) * PART_SHARE) as u32, division.note_tokens());
    let parts: u32 =
        blocking(move || Ok(texts.iter().map(|file| division.parts(file).len() as u32).sum())).await?;
    // The notes are read once more for each round, and the last round is the reply.
    let passes = f64::from(parts) / (1.0 - f64::from(notes) / f64::from(part)) + 1.0;
    let each = match reader.runtime.instance_of(&reader.spec).and_then(|instance| instance.running) {
        Some(running) => running.seconds_for(part, notes).await,
        None => None,
    };
    Ok(Estimate { parts, seconds: each.map(|each| each * passes) })
}

/// Notes on all of the attachments among `collections`, for answering `request`. They leave room for `frame` and
/// the `turn` that asks.
pub async fn take_notes(
    (reader, lease): (&Reader, &Lease),
    collections: &[Collection],
    (frame, turn): (&Conversation, &Turn),
    request: &str,
    report: &Report,
) -> Result<Vec<Source>> {
    let purpose = format!("Keep all that helps with this request: {request}");
    let bare = reader.count(with_turn(frame, turn.clone())).await?;
    condense((reader, lease), texts_of(collections).await?, (&purpose, bare), report).await
}

/// Notes on `texts` that together take no more than one part, and fit beside `other_tokens`.
pub(crate) async fn condense(
    (reader, lease): (&Reader, &Lease),
    texts: Vec<AttachedFile>,
    (purpose, other_tokens): (&str, u32),
    report: &Report,
) -> Result<Vec<Source>> {
    let division = Division::of(reader, &texts).await?;
    let (context, most_tokens) = (division.context, division.note_tokens());
    let (division, mut parts) = blocking(move || {
        let parts: VecDeque<_> = texts.iter().flat_map(|file| division.parts(file)).collect();
        Ok((division, parts))
    })
    .await?;
    let mut done = 0;
    loop {
        let mut notes = Vec::new();
        while let Some(part) = parts.pop_front() {
            report(StepKind::TakingNotes.at(done, done + 1 + parts.len() as u64));
            let text = part.text.replace(plimsoll_attachments::PAGE_END, "\n\n");
            let asked = format!(
                "<text>\n{}\n</text>\n\nThis is one part of a longer text. Summarize it. {} {purpose}",
                text.trim(),
                word_limit(most_tokens)
            );
            // Parts are seldom read twice, and would push the chats' contexts off the disk.
            let conversation =
                Conversation { is_confidential: true, ..vec![Turn::new(Role::User, asked)].into() };
            if reader.count(conversation.clone()).await? + most_tokens > context {
                let (first, second) = part.text.split_at(part.text.floor_char_boundary(part.text.len() / 2));
                if first.len() < 64 {
                    return Err(too_small("both your request and a part of the text"));
                }
                [second, first]
                    .into_iter()
                    .for_each(|half| parts.push_front(Source { text: half.into(), ..part.clone() }));
                continue;
            }
            let text = reader.write(lease, conversation, most_tokens, |_| ()).await?;
            notes.push(Source { text, is_notes: true, ..part });
            done += 1;
        }
        let tokens = reader.count_text(&quote(&notes)).await?;
        if f64::from(tokens) <= f64::from(context) * PART_SHARE && reader.holds(other_tokens + tokens).await?
        {
            return Ok(notes);
        }
        let count = notes.len();
        parts = division.joined(notes.into_iter().map(|it| Source { text: it.text + "\n\n", ..it })).into();
        if parts.len() == count {
            return Err(too_small("both the notes on the text and the rest of the prompt"));
        }
    }
}
