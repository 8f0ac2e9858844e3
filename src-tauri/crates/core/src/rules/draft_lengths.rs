//! How long a draft may be, from a drafter and from repeated text.

use super::{Models, micro_batch};
use crate::speculation::{Drafter, Speculation};
use crate::{Code, Failure, Fix, Result, Settings, keys};

// With the token before it, each fills a batch of a size that kernels handle well.
const FROM_A_DRAFTER: u32 = 3;
const FROM_A_BLOCK_DRAFTER: u32 = 7;
const FROM_NGRAMS: u32 = 15;
const FROM_THE_GOVERNOR: u32 = 31;

/// The most tokens in one draft. Zero for a source that is not in use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DraftLengths {
    pub drafter: u32,
    pub lookup: u32,
}

impl DraftLengths {
    /// What the user did not set is kept within a micro-batch.
    pub fn of(settings: &Settings) -> Self {
        let (speculation, longest) = (Speculation::of(settings), settings.get(&keys::SPEC_DRAFT_N_MAX));
        let usual =
            |length: u32| length.max(settings.get(&keys::SPEC_DRAFT_N_MIN)).min(micro_batch(settings) - 1);
        let from_drafter =
            |kind: Drafter| if kind.drafts_blocks() { FROM_A_BLOCK_DRAFTER } else { FROM_A_DRAFTER };
        let from_text = usual(if speculation.is_auto { FROM_THE_GOVERNOR } else { FROM_NGRAMS });
        let lookup = settings.get(&keys::SPEC_NGRAM_N_MAX).or(longest).unwrap_or(from_text);
        Self {
            drafter: Drafter::of(settings)
                .map_or(0, |kind| longest.unwrap_or(usual(from_drafter(kind)).max(1))),
            lookup: if speculation.looks_up() { lookup } else { 0 },
        }
    }

    pub fn longest(self) -> u32 {
        self.drafter.max(self.lookup)
    }

    fn for_models(settings: &Settings, models: &Models) -> Self {
        let lengths = Self::of(settings);
        let limit =
            trained_length(settings, models).filter(|_| settings.get(&keys::SPEC_DRAFT_N_MAX).is_none());
        Self { drafter: lengths.drafter.min(limit.unwrap_or(u32::MAX)), ..lengths }
    }
}

fn trained_length(settings: &Settings, models: &Models) -> Option<u32> {
    Drafter::of(settings).filter(|kind| kind.reads_hidden_states())?;
    models.drafter.as_ref().unwrap_or(&models.target).longest_draft
}

pub(super) fn resolve(settings: Settings, models: &Models, notes: &mut Vec<String>) -> Settings {
    let DraftLengths { drafter, lookup } = DraftLengths::for_models(&settings, models);
    if Speculation::of(&settings).is_off {
        return settings;
    }
    if drafter.max(lookup) == 0 {
        notes.push(
            "Speculation is off, since a micro-batch size of 1 leaves no room for guessed tokens.".into(),
        );
        return settings.with(&keys::SPEC_TYPE, "none");
    }
    if settings.get(&keys::SPEC_DRAFT_N_MAX).is_none() {
        let sources = [(drafter, "the drafter"), (lookup, "repeated text")]
            .into_iter()
            .filter(|(length, _)| *length > 0);
        let sources: Vec<_> =
            sources.map(|(length, source)| format!("{length} tokens from {source}")).collect();
        notes
            .push(format!("To write faster, speculation guesses ahead by up to {}.", sources.join(", and ")));
    }
    let settings = settings.with(&keys::SPEC_DRAFT_N_MAX, if drafter > 0 { drafter } else { lookup });
    if lookup > 0 { settings.with(&keys::SPEC_NGRAM_N_MAX, lookup) } else { settings }
}

pub(super) fn check(settings: &Settings, models: &Models) -> Result<()> {
    let lengths = DraftLengths::for_models(settings, models);
    let (shortest, longest, micro_batch) =
        (settings.get(&keys::SPEC_DRAFT_N_MIN), lengths.longest(), micro_batch(settings));
    let (message, fix) =
        if let Some(limit) = trained_length(settings, models).filter(|limit| lengths.drafter > *limit) {
            (
                format!("This drafter guesses at most {limit} tokens at once, not {}.", lengths.drafter),
                Fix::new(format!("Draft up to {limit} tokens"), &keys::SPEC_DRAFT_N_MAX, limit),
            )
        } else if longest > 0 && shortest > longest {
            (
                format!("The shortest draft ({shortest}) is longer than the longest ({longest})."),
                Fix::new("Check drafts of any length", &keys::SPEC_DRAFT_N_MIN, 0),
            )
        } else if longest >= micro_batch {
            (
                format!(
                    "A draft of {longest} tokens needs a micro-batch larger than {micro_batch}. Raise the \
                 micro-batch size, or lower the longest draft."
                ),
                Fix::new("Use a micro-batch of 512", &keys::UBATCH_SIZE, 512)
                    .and(&keys::BATCH_SIZE, settings.get(&keys::BATCH_SIZE).max(512)),
            )
        } else {
            return Ok(());
        };
    Err(Failure::new(Code::InvalidSetting, message).with_fix(fix))
}
