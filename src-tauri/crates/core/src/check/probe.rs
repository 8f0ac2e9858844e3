//! The recall probe: a list of words, filler, and the list again. A model that has the list in view
//! predicts the repeat almost perfectly, whether or not it follows instructions.

use serde::{Deserialize, Serialize};

use super::Finding;
use crate::speculation::Drafter;
use crate::units::grouped;
use crate::{Code, Failure, Result, Settings, rules};

/// The reference is read this many tokens at a time, each waited for. Below 64, attention on the CPU
/// takes twice as long.
pub const SMALL_STEP: u32 = 64;
/// One whole micro-batch after another is what shows a backend that mixes them up.
const LEAST_MICRO_BATCHES: u32 = 2;
/// A driver shows what memory it takes only after real work.
const LEAST_TOKENS: u32 = 512;
/// A drafter has been seen to overrun its buffers only beyond 1,400 tokens.
const LEAST_TOKENS_WITH_DRAFTER: u32 = 2048;
/// Recall counts as such if the repeat costs at most this share of the first reading.
const RECALL_SHARE: f32 = 0.5;
/// Sound backends differ by hundredths of a nat between batch sizes; a lost list costs about seven.
const LEAST_LOSS_NATS: f32 = 1.0;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Probe {
    /// A few tokens, and a step with each source's longest draft.
    Decode,
    /// With no filler. It is the control, and also scores the first reading.
    Short,
    /// The repeat starts after `tokens`, or as late as the context allows.
    Long { tokens: u32, in_small_steps: bool },
    /// Two sequences in the same batches, each with a list of its own. Both then repeat both lists.
    Pair,
}

/// Scores are mean negative log-likelihoods of the list's tokens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Probed {
    pub prompt_tokens: u32,
    pub batch_tokens: u32,
    pub micro_batch_tokens: u32,
    pub first_nats: Option<f32>,
    /// Of a pair, the worse of the two.
    pub repeat_nats: f32,
    /// Of a pair: the better score of a sequence on the list that only the other has read.
    pub foreign_nats: Option<f32>,
    /// In the steps of generation that follow the repeat.
    pub drafted_tokens: u32,
    pub has_drafter: bool,
    /// What a token took in its batches, if one was large enough to tell.
    pub seconds_per_token: Option<f32>,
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
    pub const OTHER_WORDS: &str = " lemon bridge purple hammer summer rabbit pocket storm kitchen ticket sugar \
        planet blanket desert guitar farmer spoon green ceiling sheep copper saddle valley cheese helmet magnet \
        onion barrel turtle palace";
    pub const FILLER: &str = include_str!("../tune/texts/article.txt");

    pub fn long(settings: &Settings, is_full: bool, in_small_steps: bool) -> Self {
        Self::Long { tokens: if is_full { u32::MAX } else { Self::long_tokens(settings) }, in_small_steps }
    }

    /// The longest prompt that can meet none of the faults which the long one looks for.
    pub fn harmless_tokens(settings: &Settings) -> u32 {
        let most = if Drafter::of(settings).is_some() { LEAST_TOKENS_WITH_DRAFTER / 2 } else { u32::MAX };
        most.min(rules::micro_batch(settings))
    }

    /// The shortest prompt that crosses the boundaries at which faults have been seen.
    pub fn long_tokens(settings: &Settings) -> u32 {
        let least = if Drafter::of(settings).is_some() { LEAST_TOKENS_WITH_DRAFTER } else { LEAST_TOKENS };
        least.max(LEAST_MICRO_BATCHES * rules::micro_batch(settings))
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
            Flaw::NotNumbers => {
                "The model's output holds values that are not numbers. A calculation has gone wrong, so its \
                 replies cannot be trusted."
            }
            Flaw::AllAlike => "The model finds every token equally likely, so its replies would be noise.",
        };
        Self::new(Code::WrongOutput, message)
    }
}

pub fn judge_decode(probed: &Probed) -> Finding {
    Finding::Passed(match probed.drafted_tokens {
        0 => "The model's calculations gave valid numbers. No tokens were guessed ahead.".into(),
        drafted => format!(
            "The model's calculations gave valid numbers, also while checking {drafted} drafted tokens."
        ),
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

/// Only a list that is recalled at once, and worse after the filler, leaves open whether the model or the backend is why.
pub fn needs_second_reading(short: &Probed, large: &Probed) -> bool {
    let (unseen, near, far) = (short.first_nats.unwrap_or(0.0), short.repeat_nats, large.repeat_nats);
    near < unseen * RECALL_SHARE && (far >= unseen * RECALL_SHARE || is_worse(far, near, unseen))
}

/// `large` was read as a chat is, and `small` is the same prompt in small steps, if that was needed.
pub fn judge_recall(short: &Probed, large: &Probed, small: Option<&Probed>) -> Result<Finding> {
    let unseen = short.first_nats.unwrap_or(0.0);
    let [near, in_large, in_small] = [short, large, small.unwrap_or(large)].map(|probed| probed.repeat_nats);
    let recalls = |nats: f32| nats < unseen * RECALL_SHARE;
    let second =
        small.map(|_| format!(" {in_small:.2} when the prompt is read in small steps,")).unwrap_or_default();
    let scores = format!(
        "The model was asked to repeat a list of words, and a lower error score means that it remembers them \
         better. It scores {in_large:.2} after a long prompt,{second} {near:.2} right after the list, and \
         {unseen:.2} without having seen the list."
    );
    let wrong = |message: &str| Err(Failure::new(Code::WrongOutput, message).with_evidence([scores.clone()]));
    if recalls(in_small) && is_worse(in_large, in_small, unseen) {
        return wrong(
            "With these settings the start of a long prompt does not reach the model, so its replies would ignore it.",
        );
    }
    if recalls(in_large) && is_worse(in_small, in_large, unseen) {
        return wrong(
            "With these settings the model loses earlier text that it read a little at a time, as it does in a reply.",
        );
    }
    Ok(if recalls(in_large) || recalls(in_small) {
        Finding::Passed(scores)
    } else if recalls(near) {
        let reason = "This model does not recall a list that far back, however the prompt is read, so this \
            step cannot tell whether anything is wrong.";
        Finding::Inconclusive(format!("{reason} {scores}"))
    } else {
        let reason = "This model cannot repeat a list even right after reading it, so this step cannot tell \
            whether anything is wrong.";
        Finding::Inconclusive(format!("{reason} {scores}"))
    })
}

pub fn judge_sequences(short: &Probed, pair: &Probed) -> Result<Finding> {
    let (unseen, alone) = (short.first_nats.unwrap_or(0.0), short.repeat_nats);
    let (own, foreign) = (pair.repeat_nats, pair.foreign_nats.unwrap_or(unseen));
    let recalls = |nats: f32| nats < unseen * RECALL_SHARE;
    let scores = format!(
        "Each reply was given its own list of words to repeat, and a lower error score means that it knows a \
         list better. Each scores at most {own:.2} on its own list and at least {foreign:.2} on the other's. \
         A single reply scores {alone:.2} on a list that it has seen, and {unseen:.2} on one that it has not."
    );
    let problem = if !recalls(alone) {
        let reason = "This model cannot repeat a list even right after reading it, so this step cannot tell \
            whether anything is wrong.";
        return Ok(Finding::Inconclusive(format!("{reason} {scores}")));
    } else if recalls(foreign) && is_worse(unseen, foreign, unseen) {
        "one of them can see the other's text"
    } else if !recalls(own) && is_worse(own, alone, unseen) {
        "they lose their own text"
    } else {
        return Ok(Finding::Passed(scores));
    };
    let message = format!("When two replies are written at once with these settings, {problem}.");
    Err(Failure::new(Code::WrongOutput, message).with_evidence([scores]))
}

fn is_worse(worse: f32, better: f32, unseen: f32) -> bool {
    worse - better > LEAST_LOSS_NATS.max((unseen - better) / 3.0)
}
