//! `plimsoll devices`.

use plimsoll_core::{Result, units};
use plimsoll_telemetry::Sensors;
use serde_json::json;

use crate::output::Output;

pub fn run(output: Output) -> Result<()> {
    let readings = Sensors::new().read(None);
    let devices = plimsoll_app::devices(&plimsoll_supervisor::installed_engine(), &readings)?;
    output.result(&json!({ "devices": devices, "gpus": readings.gpus }), || {
        let size = |bytes: Option<u64>| bytes.map_or("unknown".into(), units::bytes);
        let devices = devices.iter().map(|device| {
            let (free, total) = (size(device.free_bytes), size(device.total_bytes));
            format!("{}: {} ({}), {free} free of {total}", device.name, device.description, device.backend)
        });
        let gpus = readings.gpus.iter().map(|gpu| {
            let (used, total) = (size(gpu.used_bytes), size(gpu.total_bytes));
            format!("{}: {used} used of {total}. This build runs models on the CPU only.", gpu.name)
        });
        let no_gpu = readings.gpus.is_empty().then(|| "VRAM: unknown".to_owned());
        devices.chain(gpus).chain(no_gpu).collect::<Vec<_>>().join("\n")
    });
    Ok(())
}
