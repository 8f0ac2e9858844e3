//! Says why a GPU that is in the machine is not among the engine's devices.

use plimsoll_core::cards::VULKAN;
use plimsoll_core::memory::Device;
use plimsoll_telemetry::GpuReading;

use super::reading_of;

/// `problems` pairs each backend that did not load with the engine's words on why.
pub(super) fn explain(devices: &[Device], gpus: &[GpuReading], problems: &[(String, String)]) -> Vec<String> {
    let is_used = |gpu: &&GpuReading| devices.iter().any(|device| reading_of(device, gpus) == Some(gpu));
    // Without addresses, a device that matches no reading may well be one of these cards.
    let is_unmatched = |device: &&Device| device.kind.is_card() && reading_of(device, gpus).is_none();
    let unused: Vec<_> = gpus.iter().filter(|gpu| !is_used(gpu)).collect();
    if unused.len() <= devices.iter().filter(is_unmatched).count() {
        return Vec::new();
    }
    let failed = problems
        .iter()
        .filter(|(backend, _)| backend == VULKAN)
        .map(|(_, reason)| format!("Vulkan did not start. {reason}"));
    let failed = failed.collect::<Vec<_>>().join(" ");
    let reason = |gpu: &GpuReading| {
        if cfg!(target_os = "linux") && gpu.driver.is_none() && gpu.total_bytes.is_none() {
            "No driver is loaded for it. Install its maker's driver.".to_owned()
        } else if failed.is_empty() {
            "No Vulkan driver offers it. Install or update its driver (on Linux, mesa-vulkan-drivers for AMD and Intel).".into()
        } else {
            format!("{failed} Installing the graphics card's own driver should also install Vulkan.")
        }
    };
    unused.into_iter().map(|gpu| format!("{} cannot be used. {}", gpu.name, reason(gpu))).collect()
}

#[cfg(test)]
mod tests {
    use plimsoll_core::memory::DeviceKind;

    use super::*;

    #[test]
    fn only_a_card_that_the_engine_lacks_is_explained() {
        let card = |address: &str| GpuReading {
            name: format!("Card {address}"),
            pci_address: Some(address.into()),
            driver: Some("amdgpu".into()),
            ..Default::default()
        };
        let devices =
            [Device { kind: DeviceKind::Discrete, pci_address: Some("a".into()), ..Device::default() }];
        assert_eq!(explain(&devices, &[card("a")], &[]), [""; 0]);
        let problem = ("vulkan".to_owned(), "libvulkan.so.1: no such file".to_owned());
        let warnings = explain(&devices, &[card("a"), card("b")], &[problem]);
        assert!(
            matches!(&warnings[..], [one] if one.starts_with("Card b") && one.contains("libvulkan.so.1"))
        );
    }
}
