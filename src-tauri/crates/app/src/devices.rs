//! The devices that the engine can use.

use std::path::Path;

use plimsoll_core::Result;
use plimsoll_core::memory::{CPU, Device};
use plimsoll_supervisor::Engine;
use plimsoll_telemetry::Readings;

pub fn devices(engine_program: &Path, readings: &Readings) -> Result<Vec<Device>> {
    let mut devices = Engine::start(engine_program)?.devices()?;
    // On Linux the engine reports all RAM as free, and knows nothing of a cgroup's limit.
    for device in devices.iter_mut().filter(|device| device.name == CPU) {
        device.total_bytes = Some(readings.ram.total_bytes);
        device.free_bytes = Some(readings.ram.available_bytes);
    }
    Ok(devices)
}
