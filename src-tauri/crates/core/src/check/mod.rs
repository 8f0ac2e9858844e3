//! The check: whether a loaded model really works. The engine measures; this module decides what to
//! measure, and what the figures mean.

mod agents;
mod alternatives;
mod memory;
mod probe;
mod report;

pub use agents::{AgentReport, AgentStep, Errand, Fault};
pub use alternatives::{alternatives, other_devices};
pub use memory::{Held, judge_memory};
pub use probe::{
    Flaw, Probe, Probed, SMALL_STEP, judge_decode, judge_long_prompt, judge_recall, judge_sequences,
    needs_second_reading,
};
pub use report::{CheckReport, CheckStep, Finding, StepName, StepOutcome, Verdict};

#[cfg(test)]
mod tests;
