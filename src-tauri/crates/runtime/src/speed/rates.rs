//! What each kernel takes on each device. A kernel is timed when it is first needed, and then remembered.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use plimsoll_core::memory::{CPU, Device, DeviceKind};
use plimsoll_core::model::ModelInfo;
use plimsoll_core::settings::lists;
use plimsoll_core::speed::{Correction, Run, Timing, Work};
use plimsoll_core::{Code, Result, Settings, keys};
use plimsoll_store::Measurements;
use plimsoll_supervisor::{Answer, Query};
use plimsoll_tasks::{CancellationToken, block_on};
use serde::{Deserialize, Serialize};

use crate::host::Host;

/// A driver may first have to compile the kernel.
const TIME_LIMIT: Duration = Duration::from_secs(60);
const IDLE_INTERVAL: Duration = Duration::from_secs(1);
/// After this long, a kernel that was disturbed or could not run is timed again.
const RETRY_SECONDS: u64 = 60;
/// And any other after this long, since not every driver says when it has changed.
const LIFE_SECONDS: u64 = 90 * 24 * 3600;

/// One time can fall in a slow moment of the machine. So a kernel with this share of some work is timed several times.
const LEADING_SHARE: f64 = 0.05;
const SAMPLES: usize = 3;

/// Whether kernels that have no time yet are timed now. That is never done beside a model that has work.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Calibration {
    Never,
    IfIdle,
    WhenIdle,
}

#[derive(Clone, Serialize, Deserialize)]
struct Rate {
    /// Each time that was taken. It is empty if the kernel could not run.
    samples: Vec<Timing>,
    /// In seconds since 1970.
    due: u64,
}

impl Rate {
    /// The median, and of two the quicker.
    fn timing(&self) -> Option<Timing> {
        let mut samples = self.samples.clone();
        samples.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        let median = samples.get(samples.len().checked_sub(1)? / 2)?;
        Some(Timing { was_disturbed: self.samples[0].was_disturbed, ..*median })
    }

    /// One that was disturbed is soon timed afresh anyway.
    fn wants_sample(&self) -> bool {
        self.samples.len() < SAMPLES && self.samples.first().is_some_and(|first| !first.was_disturbed)
    }
}

type Table = BTreeMap<String, Rate>;

/// Its methods block.
pub(crate) struct Rates<'a> {
    host: &'a Host,
    devices: &'a [Device],
    servers: String,
    cancel: &'a CancellationToken,
    known: Measurements,
    /// By the device's name and the number of threads, with their keys.
    tables: BTreeMap<(String, u32), (String, Table)>,
    /// The kernels that have had a [`LEADING_SHARE`] of some work.
    leading: BTreeSet<Run>,
    /// Whether any time that it has given came of a disturbed run.
    pub is_rough: bool,
}

impl<'a> Rates<'a> {
    /// `settings` name the RPC servers.
    pub fn new(
        host: &'a Host,
        devices: &'a [Device],
        settings: &Settings,
        cancel: &'a CancellationToken,
    ) -> Self {
        let (known, servers) = (Measurements::load(host.home()), settings.get(&keys::RPC));
        Self {
            host,
            devices,
            servers,
            cancel,
            known,
            tables: BTreeMap::new(),
            leading: BTreeSet::new(),
            is_rough: false,
        }
    }

    pub fn seconds(&mut self, work: &Work, calibration: Calibration) -> Option<f64> {
        let mut parts = Vec::new();
        let total = work.seconds(|run| {
            let timing = self.timing(run, calibration)?;
            self.is_rough |= timing.was_disturbed;
            parts.push((run.clone(), timing.seconds * work.runs[run]));
            Some(timing.seconds)
        })?;
        let leading = parts.into_iter().filter(|(_, seconds)| *seconds >= LEADING_SHARE * total);
        self.leading.extend(leading.map(|(run, _)| run));
        Some(total)
    }

    /// Times each leading kernel once more, unless it has all its samples. Says whether it has timed any.
    pub fn sample_again(&mut self, calibration: Calibration) -> bool {
        let mut has_timed = false;
        for run in std::mem::take(&mut self.leading) {
            if let Some(mut rate) = self.rate(&run).filter(Rate::wants_sample)
                && let Some(Some(sample)) = self.time_while_idle(&run, calibration)
            {
                rate.samples.push(sample);
                self.remember(&run, rate);
                has_timed = true;
            }
        }
        has_timed
    }

    /// As [`seconds`](Self::seconds), for a token of `model`, with what its replies on these devices have corrected.
    pub fn corrected_seconds(
        &mut self,
        model: &ModelInfo,
        token: &Work,
        calibration: Calibration,
    ) -> Option<f64> {
        let key = self.key_of_model(model, token.runs.keys().map(|run| &*run.device));
        Some(self.seconds(token, calibration)? / self.correction(&key).factors()[1])
    }

    pub fn correction(&self, key: &str) -> Correction {
        self.known.speeds(key).and_then(|known| Correction::deserialize(known).ok()).unwrap_or_default()
    }

    pub fn key_of_model<'n>(&self, model: &ModelInfo, devices: impl Iterator<Item = &'n str>) -> String {
        let devices: BTreeSet<_> = devices.chain([CPU]).map(|name| self.key_of(name)).collect();
        format!("{} {} {devices:?}", model.name, model.size_bytes)
    }

    /// Stands for the device, its driver and the engine.
    fn key_of(&self, name: &str) -> Option<String> {
        let device = self.devices.iter().find(|device| device.name == name)?;
        let engine =
            self.host.installation.engine_program.metadata().ok().map(|it| (it.len(), it.modified().ok()));
        let driver = match device.kind {
            DeviceKind::Cpu => String::new(),
            DeviceKind::Remote => format!("{name} {}", self.servers),
            _ => plimsoll_telemetry::driver_versions(),
        };
        Some(format!("{} {} {driver} {engine:?}", device.identity(), device.description))
    }

    fn timing(&mut self, run: &Run, calibration: Calibration) -> Option<Timing> {
        self.table(run)?;
        let known = self.rate(run);
        let is_fresh = known.as_ref().is_some_and(|rate| rate.due > now());
        let Some(timing) = (!is_fresh).then(|| self.time_while_idle(run, calibration)).flatten() else {
            return known?.timing();
        };
        let is_sound = timing.is_some_and(|timing| !timing.was_disturbed);
        let due = now() + if is_sound { LIFE_SECONDS } else { RETRY_SECONDS };
        self.remember(run, Rate { samples: timing.into_iter().collect(), due });
        timing
    }

    /// With its key. None if the device is gone.
    fn table(&mut self, run: &Run) -> Option<&mut (String, Table)> {
        let place = (run.device.clone(), run.threads);
        if !self.tables.contains_key(&place) {
            let key = format!("{} {}", self.key_of(&run.device)?, run.threads);
            self.tables.insert(place.clone(), (key.clone(), table_in(&self.known, &key)));
        }
        self.tables.get_mut(&place)
    }

    fn rate(&mut self, run: &Run) -> Option<Rate> {
        self.table(run)?.1.get(&format!("{:?}", run.kernel)).cloned()
    }

    fn remember(&mut self, run: &Run, rate: Rate) {
        let (home, name) = (self.host.home(), format!("{:?}", run.kernel));
        let Some((key, table)) = self.table(run) else { return };
        table.insert(name.clone(), rate.clone());
        // If this cannot be written, it is only timed again.
        let _ = Measurements::update(home, |known| {
            let mut table = table_in(known, key);
            table.retain(|_, rate| rate.due + LIFE_SECONDS > now());
            table.insert(name, rate);
            known.remember_speeds(key, serde_json::json!(table));
        });
    }

    /// None if it may not be timed now. A time counts for nothing if one of our own models has begun to work meanwhile.
    fn time_while_idle(&self, run: &Run, calibration: Calibration) -> Option<Option<Timing>> {
        while self.may_time(calibration) {
            match self.time(run) {
                _ if !self.host.is_idle() => {}
                Err(failure) if failure.code == Code::Cancelled => {}
                Ok(Answer::Timed(timing)) => return Some(timing),
                _ => return Some(None),
            }
        }
        None
    }

    fn may_time(&self, calibration: Calibration) -> bool {
        while calibration == Calibration::WhenIdle && !self.host.is_idle() && !self.cancel.is_cancelled() {
            std::thread::sleep(IDLE_INTERVAL);
        }
        calibration != Calibration::Never && self.host.is_idle() && !self.cancel.is_cancelled()
    }

    fn time(&self, run: &Run) -> Result<Answer> {
        let is_remote = self.devices.iter().any(|it| it.name == run.device && it.kind == DeviceKind::Remote);
        let settings = Settings::default()
            .with(&keys::DEVICE, run.device.as_str())
            .with(&keys::RPC, self.servers.as_str());
        let query = Query::Time { settings, run: run.clone() };
        let client = lists::endpoints(&self.servers).and_then(|servers| self.host.client_of(&servers));
        if let Some(engine) = client.filter(|_| is_remote) {
            return block_on(engine.query(query, None));
        }
        // Two engines that share the cores wait for their own threads at every operation, and both crawl.
        let work_begins = self.host.clone().work_begins();
        block_on(self.host.prober.ask(|prober| prober.ask_until(query, Some(TIME_LIMIT), work_begins)))
    }
}

fn table_in(known: &Measurements, key: &str) -> Table {
    known.speeds(key).and_then(|table| Table::deserialize(table).ok()).unwrap_or_default()
}

/// In seconds since 1970.
fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slow_moment_does_not_decide_a_rate() {
        let rate = |times: &[f64]| {
            let samples = times.iter().map(|seconds| Timing { seconds: *seconds, was_disturbed: false });
            let rate = Rate { samples: samples.collect(), due: 0 };
            (rate.timing().map(|timing| timing.seconds), rate.wants_sample())
        };
        assert_eq!(rate(&[]), (None, false));
        assert_eq!(rate(&[9.0, 2.0]), (Some(2.0), true));
        assert_eq!(rate(&[9.0, 2.0, 3.0]), (Some(3.0), false));
    }
}
