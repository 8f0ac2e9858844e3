//! From a plan to a loaded model.

use std::sync::Arc;

use plimsoll_core::Result;
use plimsoll_core::memory::Allocation;
use plimsoll_store::{LoadRecord, Measurements};
use plimsoll_supervisor::Engine;
use plimsoll_tasks::CancellationToken;

use crate::host::{Host, Tenant};
use crate::planning::{Planned, fit_key, resizing};
use crate::running::Running;
use crate::spec::Purpose;

pub async fn start_engine(host: &Host, planned: &Planned) -> Result<Arc<Engine>> {
    host.rest_prober().await?;
    let engine = Arc::new(host.installation.start_engine(&planned.model.name).await?);
    register(host, planned, &engine, &[]);
    Ok(engine)
}

pub async fn load(
    host: &Host,
    planned: &Arc<Planned>,
    engine: &Arc<Engine>,
    progress: impl FnMut(f32),
) -> Result<Running> {
    let (record, home) = (load_record(planned), host.home().clone());
    // Without it another Plimsoll only calls this memory that of other programs.
    let record = plimsoll_tasks::blocking(move || record.announce(&home));
    let settings = planned.plan.settings.clone();
    let loaded = match planned.spec.purpose {
        Purpose::Embeddings => engine.load_embedder(settings, progress).await?,
        Purpose::Chat | Purpose::Search => {
            engine.load(settings, planned.chat_template.clone(), progress).await?
        }
    };
    register(host, planned, engine, &loaded.allocations);
    let (host, planned, engine, record) =
        (host.clone(), Arc::clone(planned), Arc::clone(engine), record.await.ok());
    plimsoll_tasks::blocking(move || {
        if planned.plan.devices.iter().all(|device| device.other_models_bytes == 0) {
            let (key, outcome) =
                (fit_key(planned.spec.settings()), serde_json::json!(planned.plan.outcome()));
            // Only a comparison for next time is lost if this cannot be written.
            let _ = Measurements::update(host.home(), |known| known.remember_fit(&key, outcome));
        }
        Ok(Running::new(host, planned, engine, loaded, record))
    })
    .await
}

/// Gives a loaded model the context of another plan.
pub async fn resize(
    present: &Running,
    planned: &Arc<Planned>,
    cancel: &CancellationToken,
) -> Result<Arc<Running>> {
    let Running { host, engine, .. } = present;
    host.rest_prober().await?;
    let cpu = planned.plan.devices.first().filter(|cpu| cpu.budget_bytes.is_some());
    let limits =
        (cpu.map_or(0, |cpu| cpu.excess().min(0).unsigned_abs()), resizing::largest_context(planned));
    let loaded = engine.resize(planned.plan.settings.clone(), limits, cancel).await?;
    register(host, planned, engine, &loaded.allocations);
    let (record, home) = (load_record(planned), host.home().clone());
    let record = plimsoll_tasks::blocking(move || record.announce(&home)).await.ok();
    Ok(present.resized(Arc::clone(planned), loaded, record))
}

fn register(host: &Host, planned: &Planned, engine: &Arc<Engine>, allocations: &[Allocation]) {
    let on_device = |held: &Allocation| Some((planned.survey.device(&held.name)?.clone(), held.clone()));
    let allocations = allocations.iter().filter_map(on_device).collect();
    host.register(Tenant { engine: Arc::downgrade(engine), servers: planned.servers(), allocations });
}

fn load_record(Planned { plan, model, .. }: &Planned) -> LoadRecord {
    let program = std::env::current_exe().unwrap_or_default();
    let is_window = program.file_stem().is_some_and(|name| name == "plimsoll-desktop");
    let planned = plan
        .devices
        .iter()
        .map(|device| (device.allocation.name.clone(), device.total_bytes - device.saved_bytes));
    LoadRecord {
        who: if is_window { "A Plimsoll window" } else { "The plimsoll command line" }.into(),
        process_id: std::process::id(),
        model: model.name.clone(),
        bytes: planned.collect(),
    }
}
