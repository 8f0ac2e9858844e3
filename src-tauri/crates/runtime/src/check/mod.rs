//! Tries a loaded model on its real devices. [`plimsoll_core::check`] says what the figures mean.

mod record;
mod status;

use std::sync::Arc;

use plimsoll_core::check::{
    CheckReport, Finding, Held, Probe, Probed, StepName, judge_decode, judge_long_prompt, judge_memory,
    judge_recall,
};
use plimsoll_core::memory::{Allocation, CPU};
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Fix, Result, keys};
use plimsoll_tasks::{CancellationToken, blocking};

pub(crate) use self::record::remember;
pub use self::record::remembered_check;
pub use self::status::{CheckStage, CheckStatus};
use crate::contexts;
use crate::planning::{Survey, reading_of};
use crate::running::Running;

/// It can be interrupted, and then goes on from the step that it was in.
pub(crate) struct Check {
    pub report: CheckReport,
    short: Probed,
    long: Probed,
    /// The devices may have changed since the load.
    has_slept: bool,
}

impl Check {
    pub fn new(is_full: bool) -> Self {
        Self::from_report(CheckReport::new(is_full))
    }

    /// Before an earlier verdict counts again, the devices are probed and a decode is tried.
    pub fn after_sleep(mut report: CheckReport) -> Self {
        report.reopen(StepName::Decode);
        Self { has_slept: true, ..Self::from_report(report) }
    }

    fn from_report(report: CheckReport) -> Self {
        Self { report, short: Probed::default(), long: Probed::default(), has_slept: false }
    }

    /// Runs to a verdict, and remembers it. It fails only as `cancelled`. `progress` gets the share that is done.
    pub async fn run(
        &mut self,
        running: &Arc<Running>,
        cancel: &CancellationToken,
        mut progress: impl FnMut(&CheckReport, f32),
    ) -> Result<()> {
        while let Some(step) = self.report.next_step() {
            let ((from, to), report) = (step.share(), self.report.clone());
            progress(&report, from);
            match self.step(step, running, cancel, |read| progress(&report, from + read * (to - from))).await
            {
                Err(failure) if failure.code == Code::Cancelled => return Err(failure),
                finding => self.report.record(step, finding),
            }
        }
        let taints_contexts =
            |failure: &Failure| matches!(failure.code, Code::WrongOutput | Code::ModelTruncated);
        if self.report.error.as_ref().is_some_and(taints_contexts) {
            contexts::discard(running).await;
        }
        // Wrong output is remembered with its fix, once the search has run.
        if !self.has_slept && !found_wrong_output(&self.report) {
            remember(running, &self.report).await;
        }
        Ok(())
    }

    async fn step(
        &mut self,
        step: StepName,
        running: &Arc<Running>,
        cancel: &CancellationToken,
        progress: impl FnMut(f32),
    ) -> Result<Finding> {
        let (engine, is_full) = (&running.engine, self.report.is_full);
        let long = |in_small_steps| Probe::long(&running.planned.plan.settings, is_full, in_small_steps);
        match step {
            StepName::Weights => {
                let file = running.planned.model.file().to_owned();
                let places = blocking(move || plimsoll_library::check_for_blanks(&file)).await?;
                Ok(Finding::Passed(format!("No stretch of its weights is blank, going by {places} samples.")))
            }
            StepName::Decode => {
                if self.has_slept {
                    find_devices(running).await?;
                }
                self.short = engine.probe(Probe::Short, cancel, progress).await?;
                Ok(judge_decode(&self.short))
            }
            StepName::LongPrompt => {
                self.long = engine.probe(long(false), cancel, progress).await?;
                Ok(judge_long_prompt(&self.long))
            }
            StepName::Recall => {
                judge_recall(&self.short, &self.long, &engine.probe(long(true), cancel, progress).await?)
            }
            StepName::Memory => measure_memory(running, self.long.prompt_tokens).await,
        }
    }
}

pub(crate) fn found_wrong_output(report: &CheckReport) -> bool {
    report.error.as_ref().is_some_and(|failure| failure.code == Code::WrongOutput)
}

async fn find_devices(running: &Running) -> Result<()> {
    let (host, planned) = (running.host.clone(), &running.planned);
    let settings = planned.spec.settings().clone();
    host.rest_prober().await?;
    let present = blocking(move || Survey::take(&host, &settings)).await?.devices;
    let is_there = |name: &str| {
        planned
            .survey
            .device(name)
            .is_none_or(|device| present.iter().any(|other| other.identity() == device.identity()))
    };
    let Some(gone) = planned.plan.devices.iter().find(|used| !is_there(&used.allocation.name)) else {
        return Ok(());
    };
    let message = format!("{} ({}) is gone since the machine slept.", gone.allocation.name, gone.description);
    Err(running.engine.end_with(Failure::new(Code::DeviceLost, message).with_fix(Fix::restart())).await)
}

async fn measure_memory(running: &Arc<Running>, tokens_read: u32) -> Result<Finding> {
    let Running { planned: load, loaded, engine, .. } = &**running;
    let readings = running.measure(tokens_read).await?;
    if engine.has_ended() {
        return Err(engine.ended().await);
    }
    let pinned_bytes = Allocation::on(&loaded.allocations, CPU).private_bytes();
    let held = load.plan.devices.iter().map(|planned| {
        let name = &planned.allocation.name;
        let allocation = Allocation::on(&loaded.allocations, name);
        Held {
            planned,
            buffer_bytes: allocation.buffer_bytes(),
            measured_bytes: running.measured_bytes(name, &readings),
            spilled_bytes: load.survey.device(name).and_then(|device| {
                reading_of(device, &readings.gpus)?.spilled_bytes(allocation.taken_bytes(), pinned_bytes)
            }),
        }
    });
    judge_memory(&held.collect::<Vec<_>>(), u64::from(load.spec.settings().get(&keys::FIT_TARGET)) * MIB)
}
