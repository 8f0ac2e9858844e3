//! The check: whether a loaded model really works. The engine measures; this module decides what to
//! measure, and what the figures mean.

mod alternatives;
mod memory;
mod probe;
mod report;

pub use alternatives::{alternatives, other_devices};
pub use memory::{Held, judge_memory};
pub use probe::{Flaw, Probe, Probed, SMALL_STEP, judge_decode, judge_long_prompt, judge_recall};
pub use report::{CheckReport, CheckStep, Finding, StepName, StepOutcome, Verdict};

#[cfg(test)]
mod tests;
