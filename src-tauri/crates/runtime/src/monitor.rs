//! Reads the sensors once a second, and does the upkeep that goes by the clock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use plimsoll_core::Result;
use plimsoll_telemetry::Readings;
use tokio::sync::watch;

use crate::contexts;
use crate::host::Host;
use crate::instance::Instances;
use crate::ledger::InstanceId;

const INTERVAL: Duration = Duration::from_secs(1);
/// A tick that takes this long on the wall clock has slept. The steady clock stops in sleep on Linux.
const SLEEP: Duration = Duration::from_secs(8);
/// An app that serves from the tray runs for weeks, so saved contexts must expire without a start or a load.
const EXPIRY_INTERVAL: Duration = Duration::from_secs(3600);

pub struct Sample {
    /// With the share of all instances together.
    pub readings: Readings,
    /// With the share of one alone.
    pub of_instances: BTreeMap<InstanceId, Readings>,
}

pub async fn run(
    host: Host,
    instances: watch::Receiver<Instances>,
    samples: watch::Sender<Option<Arc<Sample>>>,
    on_waking: impl Fn(),
) {
    let (mut ticked, mut expired) = (SystemTime::now(), Instant::now());
    loop {
        if std::mem::replace(&mut ticked, SystemTime::now()).elapsed().is_ok_and(|gap| gap >= SLEEP) {
            on_waking();
        }
        let present = instances.borrow().clone();
        if let Ok(sample) = take_sample(&host, present).await {
            samples.send_replace(Some(sample));
        }
        if expired.elapsed() >= EXPIRY_INTERVAL {
            expired = Instant::now();
            let home = host.home().clone();
            // The next start tries again, and says so if it fails.
            let _ = plimsoll_tasks::blocking(move || contexts::remove_expired(&home)).await;
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

async fn take_sample(host: &Host, instances: Instances) -> Result<Arc<Sample>> {
    let (ids, processes): (Vec<_>, Vec<_>) =
        instances.iter().filter_map(|instance| Some((instance.id, instance.process_id?))).unzip();
    let (readings, each) = host.read(processes).await?;
    let sample = Arc::new(Sample { readings, of_instances: ids.into_iter().zip(each).collect() });
    if sample.readings.gpus.is_empty() {
        return Ok(sample);
    }
    plimsoll_tasks::blocking(move || {
        for instance in instances.iter() {
            if let (Some(running), Some(readings)) =
                (&instance.running, sample.of_instances.get(&instance.id))
            {
                running.learn_overheads(readings, running.cached_tokens());
            }
        }
        Ok(sample)
    })
    .await
}
