//! How far an instance's check is.

use plimsoll_core::check::CheckReport;
use serde::Serialize;
use ts_rs::TS;

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct CheckStatus {
    pub stage: CheckStage,
    /// While it runs, the step in hand is the first that is `not-run`.
    pub report: CheckReport,
    /// How far the check is, or that of the setting being tried.
    pub fraction: f32,
    /// About how long all of it takes, once that is known.
    pub seconds: Option<f32>,
    /// The verdict is that of an earlier load of the same settings, engine and driver.
    pub is_remembered: bool,
    /// While searching: the label of the fix being tried.
    pub trying: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum CheckStage {
    Running,
    /// It has made way for a reply, and goes on afterwards.
    Waiting,
    /// The quick steps have passed. The rest would hold a laptop at full load for long, and waits until it is needed.
    Deferred,
    /// The output was wrong. The model is unloaded while other settings are tried.
    Searching,
    Skipped,
    /// `report` has its verdict.
    Done,
}

impl CheckStatus {
    pub(crate) fn new(stage: CheckStage, report: CheckReport) -> Self {
        let fraction = report.next_step().map_or(1.0, |step| step.share().0);
        Self { stage, fraction, report, seconds: None, is_remembered: false, trying: None }
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.stage, CheckStage::Running | CheckStage::Waiting | CheckStage::Deferred)
    }
}
