//! What speculation gained, or lost. Acceptance does not predict speed, so this goes by time alone.

use serde::Serialize;

use super::{Costs, Speculation, Step};
use crate::chat::Usage;
use crate::{Fix, Settings, keys};

/// A step without a draft is the yardstick. So many open a load, and then one comes at least this often.
const FIRST_PLAIN_STEPS: u32 = 3;
const PLAIN_INTERVAL: u32 = 32;
/// What it takes to call a setting slower: the yardstick itself is good to about a tenth.
const TELLING_TOKENS: u32 = 100;
const SLOWER: f64 = 0.9;

/// Times the steps of one load.
#[derive(Debug, Clone)]
pub struct Meter {
    costs: Costs,
    plain_steps: u32,
    has_just_drafted: bool,
    reply: Tally,
}

#[derive(Debug, Clone, Default)]
struct Tally {
    steps_since_plain: u32,
    seconds: f64,
    /// What the same tokens would have taken one at a time.
    plain_seconds: f64,
}

impl Meter {
    pub fn new(costs: Costs) -> Self {
        Self { costs, plain_steps: 0, has_just_drafted: false, reply: Tally::default() }
    }

    pub fn costs(&self) -> &Costs {
        &self.costs
    }

    /// The machine may have changed since the last reply, so this one opens with a plain step. One that
    /// must be repeatable opens as the first reply did.
    pub fn begin_reply(&mut self, is_repeatable: bool) {
        self.reply = Tally { steps_since_plain: PLAIN_INTERVAL, ..Tally::default() };
        self.has_just_drafted = false;
        if is_repeatable {
            self.plain_steps = 0;
        }
    }

    pub fn has_just_drafted(&self) -> bool {
        self.has_just_drafted
    }

    pub fn needs_plain_step(&self) -> bool {
        self.plain_steps < FIRST_PLAIN_STEPS || self.reply.steps_since_plain >= PLAIN_INTERVAL
    }

    /// `seconds` is the whole step, with the sampling that any way of decoding needs.
    pub fn count(&mut self, step: &Step, seconds: f64) {
        // A step that pays for the draft before it is no yardstick.
        let pays_for_draft = step.drafted == 0 && self.has_just_drafted && self.costs.after_draft().is_some();
        if pays_for_draft {
            self.costs.learn_after_draft(step.decode_seconds);
        } else {
            self.costs.learn(step.drafted + 1, step.decode_seconds);
        }
        self.has_just_drafted = step.drafted > 0;
        let (tokens, is_plain) = (step.accepted + 1, step.drafted == 0 && !pays_for_draft);
        let token_seconds = self.costs.token_seconds().filter(|_| !is_plain).unwrap_or(step.decode_seconds);
        let decoding = step.drafter_seconds.unwrap_or(0.0) + step.decode_seconds + step.upkeep_seconds;
        self.plain_steps = self.plain_steps.saturating_add(is_plain.into());
        self.reply.steps_since_plain = if is_plain { 0 } else { self.reply.steps_since_plain + 1 };
        self.reply.seconds += seconds;
        self.reply.plain_seconds += seconds - decoding + tokens as f64 * token_seconds;
    }

    /// For a decode that several replies shared. It says nothing of what any one of them gained.
    pub fn count_shared(&mut self, tokens: usize, seconds: f64) {
        self.costs.learn(tokens, seconds);
    }

    /// Of this reply so far.
    pub fn gain(&self) -> Option<f64> {
        let is_known = self.plain_steps >= FIRST_PLAIN_STEPS && self.reply.seconds > 0.0;
        is_known.then(|| self.reply.plain_seconds / self.reply.seconds)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Slowdown {
    pub message: String,
    pub fix: Fix,
}

/// Whether the fixed speculation in `settings` made these replies slower than none would have.
pub fn slowdown(settings: &Settings, replies: &[Usage]) -> Option<Slowdown> {
    let (mut tokens, mut seconds, mut plain_seconds) = (0, 0.0, 0.0);
    for (usage, gain) in replies.iter().filter_map(|usage| Some((usage, usage.estimated_gain?))) {
        tokens += usage.generated_tokens;
        seconds += usage.generation_seconds;
        plain_seconds += usage.generation_seconds * gain;
    }
    let gain = plain_seconds / seconds;
    (!Speculation::of(settings).is_auto && tokens >= TELLING_TOKENS && gain < SLOWER).then(|| Slowdown {
        message: format!(
            "With {}, replies come at about {gain:.2}x the speed that they have without speculation. Set to \
             auto, speculation is used only while it makes replies faster.",
            settings.get(&keys::SPEC_TYPE)
        ),
        fix: Fix::new("Set speculation to auto", &keys::SPEC_TYPE, "auto"),
    })
}
