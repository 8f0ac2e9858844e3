//! Speculative decoding: its kinds, and the governor behind `auto`. The engine brings the tokens and
//! the timings; what to draft is decided here.

mod costs;
mod gain;
mod governor;
mod kinds;
mod lookup;
mod odds;

pub use costs::Costs;
pub use gain::{Meter, Slowdown, slowdown};
pub use governor::{Choice, Company, DrafterTraits, Governor, Limits};
pub use kinds::{Drafter, KINDS, Speculation};

pub type Token = i32;

/// One decode of the model: the last token, and any draft after it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Step {
    pub drafted: usize,
    pub accepted: usize,
    /// If the draft was the start of what a grammar forces: how many tokens that had.
    pub forced: Option<usize>,
    /// How long the drafter took to guess, if it was asked.
    pub drafter_seconds: Option<f64>,
    pub decode_seconds: f64,
    /// The rest of speculation's work: looking up, keeping the drafter in step, and rolling back.
    pub upkeep_seconds: f64,
}

#[cfg(test)]
mod tests;
