//! The backend packs as a survey shows them: with the cards that they suit, and why one will not start.

use plimsoll_core::cards::VULKAN;
use plimsoll_core::memory::Device;
use plimsoll_releases::{Card, Pack, PackState, Packs};
use plimsoll_telemetry::GpuReading;

use super::reading_of;

/// CUDA and ROCm also list the cards that their pack cannot run.
pub(super) fn mark_unsuited(packs: &Packs, devices: &mut [Device], gpus: &[GpuReading]) {
    for device in devices {
        let compute_capability = reading_of(device, gpus).and_then(|gpu| gpu.compute_capability);
        let card = Card { name: &device.description, compute_capability };
        device.lacks_kernels = packs.lacks_kernels(&device.backend, &card);
    }
}

/// `problems` pairs each backend that did not load with the engine's words on why.
pub(super) fn survey(
    packs: &Packs,
    devices: &[Device],
    gpus: &[GpuReading],
    problems: &[(String, String)],
) -> Vec<Pack> {
    let read = gpus.iter().map(|gpu| Card { name: &gpu.name, compute_capability: gpu.compute_capability });
    // Linux names a card by its chip, and Vulkan by its product.
    let listed = devices.iter().map(|device| Card { name: &device.description, compute_capability: None });
    let mut list = packs.list(&read.chain(listed).collect::<Vec<_>>());
    for pack in list.iter_mut().filter(|pack| pack.state == PackState::Installed) {
        if let Some((_, reason)) = problems.iter().find(|(backend, _)| backend == pack.backend) {
            pack.state = PackState::Unusable;
            pack.problem = Some(format!("The {} pack cannot start. {reason}", pack.label));
        }
    }
    let has_vulkan = devices.iter().any(|device| device.backend == VULKAN && device.kind.is_card());
    let meanwhile = if has_vulkan {
        " Until then, Vulkan runs your card."
    } else {
        " Until then, models run on the CPU."
    };
    list.iter_mut().flat_map(|pack| &mut pack.problem).for_each(|problem| *problem += meanwhile);
    list
}
