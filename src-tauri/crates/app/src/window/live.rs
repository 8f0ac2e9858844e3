//! The once-a-second readings behind the load bar and the dashboard.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use plimsoll_core::Result;
use plimsoll_core::chat::Usage;
use plimsoll_supervisor::Progress;
use plimsoll_telemetry::{Chart, History, Readings, Sample, Sensors, acceptance_chart};

use super::bars::{Scene, bars};
use super::{App, Event, Inner, Live};
use crate::Awake;

const TICK: Duration = Duration::from_secs(1);
/// A tick that takes this long on the wall clock has slept. The steady clock stops in sleep on Linux.
const SLEEP: Duration = Duration::from_secs(8);
/// An app that serves from the tray runs for weeks, so saved contexts must expire without a start or a load.
const EXPIRY_INTERVAL: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct Meters {
    pub cached_tokens: u32,
    /// What each reply of the loaded model cost.
    pub replies: Vec<Usage>,
    tokens_per_second: Option<f64>,
    /// Whether a reply was written since the last sample; the chart has gaps where none was.
    speed_is_new: bool,
    readings: Option<Readings>,
    history: History,
}

impl Meters {
    pub fn note(&mut self, progress: &Progress) {
        let speed;
        (self.cached_tokens, speed) = match progress {
            Progress::Reading(reading) => (reading.read_tokens, None),
            Progress::Writing(delta) => (delta.cached_tokens, delta.usage.tokens_per_second()),
        };
        if let Some(speed) = speed {
            (self.tokens_per_second, self.speed_is_new) = (Some(speed), true);
        }
    }

    pub fn forget_engine(&mut self) {
        (self.cached_tokens, self.tokens_per_second) = (0, None);
        self.replies.clear();
        // Until the next reading, the old engine's figures must not pass for the new one's.
        if let Some(Readings { ram, gpus }) = &mut self.readings {
            ram.available_bytes += ram
                .engine_bytes
                .take()
                .unwrap_or(0)
                .saturating_sub(ram.engine_mapped_bytes.take().unwrap_or(0));
            for gpu in gpus {
                let released = gpu.engine_bytes.take().unwrap_or(0);
                gpu.used_bytes = gpu.used_bytes.map(|used| used.saturating_sub(released));
            }
        }
    }
}

impl App {
    pub(super) fn watch_sensors(self: &Arc<Self>, mut sensors: Sensors) {
        let app = Arc::downgrade(self);
        let started = Instant::now();
        thread::spawn(move || {
            let (mut ticked, mut awake) = (SystemTime::now(), None::<Awake>);
            let mut expired = Instant::now();
            while let Some(app) = app.upgrade() {
                if std::mem::replace(&mut ticked, SystemTime::now()).elapsed().is_ok_and(|gap| gap >= SLEEP) {
                    app.check_after_sleep();
                }
                let engine = app.inner.lock().slot.engine().map(|engine| engine.process_id());
                let readings = sensors.read(engine);
                let running = app.inner.lock().slot.running().cloned();
                if let Some(running) =
                    running.filter(|running| Some(running.launch.engine.process_id()) == engine)
                {
                    let cached_tokens = app.inner.lock().meters.cached_tokens;
                    running.learn_overheads(&readings, cached_tokens);
                }
                let mut inner = app.inner.lock();
                inner.record(started.elapsed(), readings);
                inner.publish_api_if_changed();
                inner.follow_tool_servers();
                awake = inner.reason_to_stay_awake().map(|reason| {
                    awake.take().filter(|held| held.reason == reason).unwrap_or_else(|| Awake::new(reason))
                });
                // Saved here and not on each change, so that dragging a slider does not write to disk.
                let saved = app.save_preferences(&mut inner);
                drop(inner);
                app.report(saved);
                app.doze_if_idle();
                if expired.elapsed() >= EXPIRY_INTERVAL {
                    expired = Instant::now();
                    app.report(app.remove_expired_contexts());
                }
                drop(app);
                thread::sleep(TICK);
            }
        });
    }

    pub(super) fn charts(&self, width: u32, height: u32) -> Result<Vec<Chart>> {
        let inner = self.inner.lock();
        let replies =
            inner.meters.replies.iter().chain(inner.writing.iter().map(|writing| &writing.reply.usage));
        let mut charts = inner.meters.history.charts(width, height);
        charts.extend(acceptance_chart(replies, width, height));
        Ok(charts)
    }
}

impl Inner {
    fn record(&mut self, time: Duration, readings: Readings) {
        self.meters.readings = Some(readings.clone());
        let live = self.live();
        let speed_is_new = std::mem::take(&mut self.meters.speed_is_new);
        self.meters.history.push(Sample {
            seconds: time.as_secs_f64(),
            readings,
            cached_tokens: live.cached_tokens,
            context_tokens: live.context_tokens,
            tokens_per_second: live.tokens_per_second.filter(|_| speed_is_new),
        });
        self.emit(Event::Live(live));
    }

    fn live(&self) -> Live {
        let loaded = self.slot.running().map(|running| &running.loaded);
        let Meters { cached_tokens, tokens_per_second, readings, .. } = &self.meters;
        let scene = |readings| Scene {
            readings,
            devices: self.plans.survey.as_ref().map_or(&[], |survey| &survey.devices),
            loaded,
            cached_tokens: *cached_tokens,
            plan: self.plans.shown.plan.as_ref().filter(|_| self.needs_load() || loaded.is_none()),
            settings: &self.preferences.settings,
        };
        Live {
            bars: readings.iter().flat_map(|readings| bars(&scene(readings))).collect(),
            cached_tokens: loaded.map(|_| *cached_tokens),
            context_tokens: loaded.map(|loaded| loaded.context_tokens),
            reading_ahead: self.ahead.progress,
            tokens_per_second: *tokens_per_second,
        }
    }

    pub(super) fn publish_live(&self) {
        self.emit(Event::Live(self.live()));
    }
}
