//! Tries a loaded model on its real devices. [`plimsoll_core::check`] says what the figures mean.

mod agents;
mod record;
mod status;

use std::sync::Arc;

use plimsoll_core::check::{
    CheckReport, Finding, Held, Probe, Probed, SMALL_STEP, StepName, judge_decode, judge_long_prompt,
    judge_memory, judge_recall, judge_sequences, needs_second_reading,
};
use plimsoll_core::memory::{Allocation, CPU};
use plimsoll_core::plan::Plan;
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Fix, Result, keys, rules};
use plimsoll_tasks::{CancellationToken, blocking};

pub use self::agents::check_for_agents;
pub(crate) use self::record::remember;
pub use self::record::remembered_check;
pub use self::status::{CheckStage, CheckStatus};
use crate::contexts;
use crate::planning::{Planned, Survey, reading_of};
use crate::running::Running;

/// The lists that the `sequences` and `recall` steps read.
const OTHER_TOKENS: u32 = 350;

/// It can be interrupted, and then goes on from the step that it was in.
pub(crate) struct Check {
    pub report: CheckReport,
    short: Option<Probed>,
    long: Probed,
    /// Of the latest batch that was timed.
    seconds_per_token: Option<f32>,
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
        Self { report, short: None, long: Probed::default(), seconds_per_token: None, has_slept: false }
    }

    /// How long all its steps take, once a batch has been timed.
    pub fn seconds(&self, running: &Running) -> Option<f32> {
        let (Planned { plan: Plan { settings, .. }, model, .. }, context) =
            (&*running.planned, running.loaded.context_tokens);
        let long = if self.report.is_full { context } else { Probe::long_tokens(settings).min(context) };
        // A GPU that fetches weights from RAM takes about as long for a whole micro-batch as for a small one.
        let long = match rules::fetches_weights(settings, model.layers) {
            true => long.div_ceil(rules::micro_batch(settings)) * SMALL_STEP,
            false => long,
        };
        Some(self.seconds_per_token? * (long + OTHER_TOKENS) as f32)
    }

    /// Runs each step that `is_due`, and remembers the verdict if that is all of them. It fails only as `cancelled`.
    pub async fn run(
        &mut self,
        running: &Arc<Running>,
        cancel: &CancellationToken,
        is_due: impl Fn(&Self) -> bool,
        mut progress: impl FnMut(CheckStatus),
    ) -> Result<()> {
        while let Some(step) = self.report.next_step() {
            if !is_due(self) {
                return Ok(());
            }
            let ((from, to), status) = (step.share(), self.status(CheckStage::Running, running));
            progress(status.clone());
            let on_reading =
                |read| progress(CheckStatus { fraction: from + read * (to - from), ..status.clone() });
            match self.step(step, running, cancel, on_reading).await {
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

    pub fn status(&self, stage: CheckStage, running: &Running) -> CheckStatus {
        CheckStatus { seconds: self.seconds(running), ..CheckStatus::new(stage, self.report.clone()) }
    }

    async fn probe(
        &mut self,
        probe: Probe,
        running: &Running,
        cancel: &CancellationToken,
        progress: impl FnMut(f32),
    ) -> Result<Probed> {
        let probed = running.engine.probe(probe, cancel, progress).await?;
        self.seconds_per_token = probed.seconds_per_token;
        Ok(probed)
    }

    /// The control of two steps, which is read once.
    async fn short(&mut self, running: &Running, cancel: &CancellationToken) -> Result<Probed> {
        let short = match self.short.take() {
            Some(short) => short,
            None => self.probe(Probe::Short, running, cancel, |_| ()).await?,
        };
        Ok(self.short.insert(short).clone())
    }

    async fn step(
        &mut self,
        step: StepName,
        running: &Arc<Running>,
        cancel: &CancellationToken,
        progress: impl FnMut(f32),
    ) -> Result<Finding> {
        let is_full = self.report.is_full;
        let long = |in_small_steps| Probe::long(&running.planned.plan.settings, is_full, in_small_steps);
        match step {
            StepName::Weights => {
                let file = running.planned.model.file().to_owned();
                let places = blocking(move || plimsoll_library::check_for_blanks(&file)).await?;
                Ok(Finding::Passed(format!(
                    "Plimsoll looked at {places} places in the file, and found none of the blank stretches \
                     that a broken download leaves."
                )))
            }
            StepName::Decode => {
                if self.has_slept {
                    find_devices(running).await?;
                }
                Ok(judge_decode(&self.probe(Probe::Decode, running, cancel, progress).await?))
            }
            StepName::LongPrompt => {
                self.long = self.probe(long(false), running, cancel, progress).await?;
                Ok(judge_long_prompt(&self.long))
            }
            StepName::Recall => {
                let short = self.short(running, cancel).await?;
                let small = match needs_second_reading(&short, &self.long) {
                    true => Some(self.probe(long(true), running, cancel, progress).await?),
                    false => None,
                };
                judge_recall(&short, &self.long, small.as_ref())
            }
            StepName::Sequences if rules::slots(&running.planned.plan.settings) == 1 => Ok(Finding::Passed(
                "The model writes one reply at a time, so replies cannot get mixed up.".into(),
            )),
            StepName::Sequences => {
                let short = self.short(running, cancel).await?;
                judge_sequences(&short, &self.probe(Probe::Pair, running, cancel, progress).await?)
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
    let message = format!(
        "{} ({}) has not been available since the computer woke from sleep.",
        gone.allocation.name, gone.description
    );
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
