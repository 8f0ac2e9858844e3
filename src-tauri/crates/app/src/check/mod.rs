//! Tries a loaded model on its real devices. [`plimsoll_core::check`] says what the figures mean.

mod record;
mod search;

use plimsoll_core::check::{
    CheckReport, Finding, Held, Probe, Probed, StepName, judge_decode, judge_long_prompt, judge_memory,
    judge_recall,
};
use plimsoll_core::memory::{Allocation, CPU};
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Fix, Result, keys};
use plimsoll_telemetry::Sensors;

pub(crate) use self::record::fingerprint;
use crate::Running;
use crate::planning::reading_of;

/// It can be interrupted, and then goes on from the step that it was in.
pub struct Check {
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
    pub fn run(
        &mut self,
        running: &Running,
        cancelled: &dyn Fn() -> bool,
        progress: &mut dyn FnMut(&CheckReport, f32),
    ) -> Result<()> {
        while let Some(step) = self.report.next_step() {
            let (from, to) = step.share();
            let report = self.report.clone();
            progress(&report, from);
            let mut probe = |probe| {
                // A probe can end although it was cancelled, and the next would then queue behind the message unseen.
                if cancelled() {
                    return Err(Failure::cancelled());
                }
                running
                    .launch
                    .engine
                    .probe(probe, cancelled, &mut |read| progress(&report, from + read * (to - from)))
            };
            match self.step(step, running, &mut probe) {
                Err(failure) if failure.code == Code::Cancelled => return Err(failure),
                finding => self.report.record(step, finding),
            }
        }
        let taints_contexts =
            |failure: &Failure| matches!(failure.code, Code::WrongOutput | Code::ModelTruncated);
        if self.report.error.as_ref().is_some_and(taints_contexts) {
            running.discard_contexts();
        }
        // Wrong output is remembered with its fix, once the search has run.
        if !self.has_slept && !Self::found_wrong_output(&self.report) {
            record::remember(running, &self.report);
        }
        Ok(())
    }

    fn step(
        &mut self,
        step: StepName,
        running: &Running,
        probe: &mut dyn FnMut(Probe) -> Result<Probed>,
    ) -> Result<Finding> {
        let settings = &running.launch.plan.settings;
        match step {
            StepName::Weights => {
                let places = plimsoll_library::check_for_blanks(running.launch.model.file())?;
                Ok(Finding::Passed(format!("No stretch of its weights is blank, going by {places} samples.")))
            }
            StepName::Decode => {
                if self.has_slept {
                    find_devices(running)?;
                }
                self.short = probe(Probe::Short)?;
                Ok(judge_decode(&self.short))
            }
            StepName::LongPrompt => {
                self.long = probe(Probe::long(settings, self.report.is_full, false))?;
                Ok(judge_long_prompt(&self.long))
            }
            StepName::Recall => judge_recall(
                &self.short,
                &self.long,
                &probe(Probe::long(settings, self.report.is_full, true))?,
            ),
            StepName::Memory => measure_memory(running, self.long.prompt_tokens),
        }
    }
}

fn find_devices(running: &Running) -> Result<()> {
    let launch = &running.launch;
    let present = launch.prober().survey(&launch.asked, running.occupant().as_ref())?.devices;
    let is_used = |name: &str| launch.plan.devices.iter().any(|planned| planned.allocation.name == name);
    let mut used = launch.devices.iter().filter(|device| is_used(&device.name));
    match used.find(|device| present.iter().all(|other| other.identity() != device.identity())) {
        Some(gone) => {
            let message = format!("{} ({}) is gone since the machine slept.", gone.name, gone.description);
            Err(launch.engine.end_with(Failure::new(Code::DeviceLost, message).with_fix(Fix::restart())))
        }
        None => Ok(()),
    }
}

fn measure_memory(running: &Running, tokens_read: u32) -> Result<Finding> {
    let Running { launch, loaded, .. } = running;
    let readings = Sensors::new().read(Some(launch.engine.process_id()));
    if launch.engine.has_ended() {
        return Err(launch.engine.wait_for_end());
    }
    running.learn_overheads(&readings, tokens_read);
    let pinned_bytes = Allocation::on(&loaded.allocations, CPU).private_bytes();
    let held = launch.plan.devices.iter().map(|planned| {
        let name = &planned.allocation.name;
        let allocation = Allocation::on(&loaded.allocations, name);
        Held {
            planned,
            buffer_bytes: allocation.buffer_bytes(),
            measured_bytes: launch.measured_bytes(name, &readings),
            spilled_bytes: launch.device(name).and_then(|device| {
                reading_of(device, &readings.gpus)?.spilled_bytes(allocation.taken_bytes(), pinned_bytes)
            }),
        }
    });
    judge_memory(&held.collect::<Vec<_>>(), u64::from(launch.asked.get(&keys::FIT_TARGET)) * MIB)
}
