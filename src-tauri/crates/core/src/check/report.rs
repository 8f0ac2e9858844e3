//! The steps of a check, and the verdict that they add up to.

use serde::{Deserialize, Serialize};

use crate::{Failure, Result};

/// What a step that did not fail found.
#[derive(Debug, Clone, PartialEq)]
pub enum Finding {
    Passed(String),
    Inconclusive(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Verified,
    /// Nothing went wrong, but a step could not tell right from wrong on this model.
    Inconclusive,
    Failed,
}

/// In the order in which they run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum StepName {
    Weights,
    Decode,
    Sequences,
    LongPrompt,
    Recall,
    Memory,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum StepOutcome {
    NotRun,
    Passed,
    Inconclusive,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct CheckStep {
    pub name: StepName,
    pub title: String,
    pub outcome: StepOutcome,
    /// What was measured, in a sentence or two. Empty until it has run.
    pub detail: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct CheckReport {
    /// None until a step has failed or all have run.
    pub verdict: Option<Verdict>,
    pub steps: Vec<CheckStep>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "ts", ts(optional))]
    pub error: Option<Failure>,
    /// The long prompt fills the whole context.
    pub is_full: bool,
}

impl StepName {
    const ALL: [Self; 6] =
        [Self::Weights, Self::Decode, Self::Sequences, Self::LongPrompt, Self::Recall, Self::Memory];

    /// The last step that a program's request has to wait for. The later ones look for faults that it cannot meet.
    pub fn needed_by(is_long: bool, has_company: bool) -> Self {
        match (is_long, has_company) {
            (true, _) => Self::Memory,
            (false, true) => Self::Sequences,
            (false, false) => Self::Decode,
        }
    }

    /// Where it starts and ends on a progress bar.
    pub fn share(self) -> (f32, f32) {
        match self {
            Self::Weights | Self::Decode => (0.0, 0.03),
            Self::Sequences => (0.03, 0.2),
            Self::LongPrompt => (0.2, 0.9),
            Self::Recall => (0.9, 0.98),
            Self::Memory => (0.98, 1.0),
        }
    }

    fn title(self) -> &'static str {
        match self {
            Self::Weights => "The model's file is complete",
            Self::Decode => "It calculates without errors",
            Self::LongPrompt => "It reads a long prompt",
            Self::Recall => "It recalls the start of that prompt",
            Self::Sequences => "Two replies at once do not get mixed up",
            Self::Memory => "It uses as much memory as planned",
        }
    }
}

impl CheckReport {
    pub fn new(is_full: bool) -> Self {
        let step = |name: StepName| CheckStep {
            name,
            title: name.title().into(),
            outcome: StepOutcome::NotRun,
            detail: String::new(),
        };
        Self { verdict: None, steps: StepName::ALL.map(step).into(), error: None, is_full }
    }

    /// None once there is a verdict.
    pub fn next_step(&self) -> Option<StepName> {
        let next = self.steps.iter().find(|step| step.outcome == StepOutcome::NotRun);
        next.filter(|_| self.verdict.is_none()).map(|step| step.name)
    }

    /// Whether `step`, or one before it, has yet to run.
    pub fn is_short_of(&self, step: StepName) -> bool {
        self.next_step().is_some_and(|next| next <= step)
    }

    pub fn record(&mut self, name: StepName, finding: Result<Finding>) {
        let (outcome, detail) = match finding {
            Ok(Finding::Passed(detail)) => (StepOutcome::Passed, detail),
            Ok(Finding::Inconclusive(detail)) => (StepOutcome::Inconclusive, detail),
            Err(failure) => (StepOutcome::Failed, self.error.insert(failure).message.clone()),
        };
        if let Some(step) = self.steps.iter_mut().find(|step| step.name == name) {
            (step.outcome, step.detail) = (outcome, detail);
        }
        let any = |outcome| self.steps.iter().any(|step| step.outcome == outcome);
        self.verdict = if any(StepOutcome::Failed) {
            Some(Verdict::Failed)
        } else if any(StepOutcome::NotRun) {
            None
        } else if any(StepOutcome::Inconclusive) {
            Some(Verdict::Inconclusive)
        } else {
            Some(Verdict::Verified)
        };
    }

    /// Has one step run again, as after the machine has slept.
    pub fn reopen(&mut self, name: StepName) {
        for step in self.steps.iter_mut().filter(|step| step.name == name) {
            (step.outcome, step.detail, self.verdict) = (StepOutcome::NotRun, String::new(), None);
        }
    }
}
