//! The recall probe: a list of words, filler, and the list again. A model that has the list in view
//! predicts the repeat almost perfectly, whether or not it follows instructions.

use serde::{Deserialize, Serialize};

use super::Finding;
use crate::units::grouped;
use crate::{Code, Failure, Result, Settings, keys};

/// The reference is read this many tokens at a time, each waited for. Below 64, attention on the CPU
/// takes twice as long.
pub const SMALL_STEP: u32 = 64;
const LEAST_TOKENS: u32 = 2048;
const LEAST_MICRO_BATCHES: u32 = 3;
/// Recall counts as such if the repeat costs at most this share of the first reading.
const RECALL_SHARE: f32 = 0.5;
/// Sound backends differ by hundredths of a nat between batch sizes; a lost list costs about seven.
const LEAST_LOSS_NATS: f32 = 1.0;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Probe {
    /// With no filler. It is the control, and also scores the first reading.
    Short,
    /// The repeat starts after `tokens`, or as late as the context allows.
    Long { tokens: u32, in_small_steps: bool },
}

/// Scores are mean negative log-likelihoods of the list's tokens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Probed {
    pub prompt_tokens: u32,
    pub batch_tokens: u32,
    pub micro_batch_tokens: u32,
    pub first_nats: Option<f32>,
    pub repeat_nats: f32,
    /// In the steps of generation that follow the repeat.
    pub drafted_tokens: u32,
    pub has_drafter: bool,
}

/// Logits that no working model gives.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Flaw {
    NotNumbers,
    AllAlike,
}

impl Probe {
    pub const CUE: &str = "\n\nThe secret list of words:";
    /// Common, and in no order that can be guessed.
    pub const WORDS: &str = " pencil river orange ladder winter tiger button cloud garden mirror honey rocket \
        pillow forest candle doctor bottle yellow window horse silver carpet island butter jacket engine \
        flower basket monkey castle";
    pub const FILLER: &str = include_str!("../tune/texts/article.txt");

    /// Long enough to fill the largest batch and cross several micro-batches.
    pub fn long(settings: &Settings, is_full: bool, in_small_steps: bool) -> Self {
        let batch = settings.get(&keys::BATCH_SIZE);
        let crossing = LEAST_MICRO_BATCHES * settings.get(&keys::UBATCH_SIZE).min(batch);
        let tokens = if is_full { u32::MAX } else { LEAST_TOKENS.max(crossing).max(batch) };
        Self::Long { tokens, in_small_steps }
    }
}

impl Flaw {
    /// Minus infinity is no flaw: some models rule tokens out with it.
    pub fn of(logits: &[f32]) -> Option<Self> {
        if logits.iter().any(|logit| logit.is_nan() || *logit == f32::INFINITY) {
            return Some(Self::NotNumbers);
        }
        let mut possible = logits.iter().filter(|logit| logit.is_finite());
        let first = possible.next();
        possible.all(|logit| Some(logit) == first).then_some(Self::AllAlike)
    }
}

impl From<Flaw> for Failure {
    fn from(flaw: Flaw) -> Self {
        let message = match flaw {
            Flaw::NotNumbers => "The model's output holds values that are not numbers.",
            Flaw::AllAlike => "The model finds every token equally likely, so its replies would be noise.",
        };
        Self::new(Code::WrongOutput, message)
    }
}

pub fn judge_decode(short: &Probed) -> Finding {
    Finding::Passed(match short.drafted_tokens {
        0 => "Its logits are finite. Nothing was drafted.".into(),
        drafted => format!("Its logits are finite, also while checking {drafted} drafted tokens."),
    })
}

pub fn judge_long_prompt(long: &Probed) -> Finding {
    let [tokens, batch, micro_batch] =
        [long.prompt_tokens, long.batch_tokens, long.micro_batch_tokens].map(grouped);
    let following = if long.has_drafter { ", with the drafter following" } else { "" };
    Finding::Passed(format!(
        "It read {tokens} tokens in batches of up to {batch} and micro-batches of {micro_batch}{following}, \
         and went on generating."
    ))
}

/// `large` was read as a chat is, and `small` is the same prompt in small steps.
pub fn judge_recall(short: &Probed, large: &Probed, small: &Probed) -> Result<Finding> {
    let unseen = short.first_nats.unwrap_or(0.0);
    let [near, in_large, in_small] = [short, large, small].map(|probed| probed.repeat_nats);
    let recalls = |nats: f32| nats < unseen * RECALL_SHARE;
    let is_worse = |worse: f32, better: f32| worse - better > LEAST_LOSS_NATS.max((unseen - better) / 3.0);
    let scores = format!(
        "The list scores {in_large:.2} nats read in large batches, {in_small:.2} in small steps, {near:.2} with \
         no filler and {unseen:.2} unseen; lower is better."
    );
    let wrong = |message: &str| Err(Failure::new(Code::WrongOutput, message).with_evidence([scores.clone()]));
    if recalls(in_small) && is_worse(in_large, in_small) {
        return wrong(
            "With these settings the start of a long prompt does not reach the model, so its replies would ignore it.",
        );
    }
    if recalls(in_large) && is_worse(in_small, in_large) {
        return wrong(
            "With these settings the model loses earlier text that it read a little at a time, as it does in a reply.",
        );
    }
    Ok(if recalls(in_large) || recalls(in_small) {
        Finding::Passed(scores)
    } else if recalls(near) {
        let reason = "This model does not recall a list that far back in either way of reading, so a fault would not show.";
        Finding::Inconclusive(format!("{reason} {scores}"))
    } else {
        let reason = "This model cannot repeat a list even at once, so a fault would not show.";
        Finding::Inconclusive(format!("{reason} {scores}"))
    })
}
