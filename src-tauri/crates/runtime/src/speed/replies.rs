//! Sets a finished reply against its prediction.

use plimsoll_core::chat::Usage;
use plimsoll_core::memory::{Allocation, CPU};
use plimsoll_core::speed::{Circumstances, Observed, is_slow, slow_reply};
use plimsoll_store::Measurements;
use plimsoll_tasks::{CancellationToken, block_on};
use plimsoll_telemetry::{Power, busy_cores};

use super::{Calibration, Forecast};
use crate::planning::{Planned, reading_of};
use crate::running::Running;

/// A correction that has moved by less is not worth a write.
const LEAST_CHANGE: f64 = 0.02;
/// With less than this share of RAM available, a system starts to swap.
const LEAST_RAM_SHARE: u64 = 25;
const LEAST_BUSY_CORES: f32 = 0.7;

/// For a reply that had its model to itself. It corrects later predictions, and says why if the reply was slow. It blocks.
pub(crate) fn review(running: &Running, usage: &Usage) -> Option<String> {
    let (Planned { model, plan, survey, .. }, cancel) = (&*running.planned, CancellationToken::new());
    let mut forecast = Forecast::new(&running.host, (model, plan), &survey.devices, &cancel)?;
    let observed = Observed::of(usage, &forecast.predictor);
    let seen = observed.against(|work| forecast.rates.seconds(work, Calibration::Never));
    let ([own, of_model], keys) = (forecast.corrections(), forecast.correction_keys());
    let learnt = own.learn(seen);
    let has_moved =
        [(own.reading, learnt.reading), (own.writing, learnt.writing)].iter().any(|pair| match pair {
            (Some(before), Some(now)) => (now / before - 1.0).abs() > LEAST_CHANGE,
            (before, now) => before != now,
        });
    if (has_moved || own.is_in_doubt != learnt.is_in_doubt)
        && !forecast.rates.is_rough
        && running.host.is_idle()
    {
        // If this cannot be written, the next prediction is only less exact.
        let _ = Measurements::update(running.host.home(), |known| {
            known.remember_speeds(&keys[0], serde_json::json!(learnt));
            known.remember_speeds(&keys[1], serde_json::json!(learnt.or(of_model)));
        });
    }
    let real = observed.tokens_per_second()?;
    let expected = real / seen.writing? * own.or(of_model).factors()[1];
    is_slow(real, expected).then(|| slow_reply(real, expected, &circumstances(running).unwrap_or_default()))
}

fn circumstances(Running { host, engine, planned, loaded, .. }: &Running) -> Option<Circumstances> {
    let (readings, _) = block_on(host.read(vec![engine.process_id()])).ok()?;
    let pinned_bytes = Allocation::on(&loaded.allocations, CPU).private_bytes();
    let spilled = |held: &Allocation| {
        reading_of(planned.survey.device(&held.name)?, &readings.gpus)?
            .spilled_bytes(held.taken_bytes(), pinned_bytes)
    };
    let ram = &readings.ram;
    Some(Circumstances {
        spilled_bytes: loaded.allocations.iter().filter_map(spilled).max(),
        is_short_of_ram: ram.total_bytes - ram.used_bytes() < ram.total_bytes / LEAST_RAM_SHARE,
        is_busy_otherwise: !host.is_idle() || busy_cores().is_some_and(|cores| cores >= LEAST_BUSY_CORES),
        is_saving_power: Power::read().is_saving,
        is_on_vulkan: loaded.backend == "vulkan",
    })
}
