//! One graphics card as several backends see it.

use crate::memory::{Device, DeviceKind, GPU_BACKENDS};
use crate::plan::pin_devices;
use crate::{Fix, keys};

/// The backend that every installation has.
pub const VULKAN: &str = "vulkan";

/// Vulkan often gives no address on Windows, and ggml hands out neither a LUID nor a UUID. So such a device takes
/// the address of another backend's device of the same name and size. Twins cannot be told apart that way, and
/// stay without one.
pub fn with_shared_addresses(devices: &[Device]) -> Vec<Device> {
    let address = |device: &Device| {
        let alike = || devices.iter().filter(|other| looks_like(device, other));
        let has_twin = alike().filter(|other| other.backend == device.backend).count() > 1;
        let mut addresses = alike().filter_map(|other| other.pci_address.clone());
        let first = addresses.next().filter(|_| !has_twin)?;
        addresses.all(|other| other == first).then_some(first)
    };
    let completed = |device: &Device| Device {
        pci_address: device.pci_address.clone().or_else(|| address(device)),
        ..device.clone()
    };
    devices.iter().map(completed).collect()
}

fn looks_like(one: &Device, other: &Device) -> bool {
    // Each backend leaves out another part of the memory.
    let is_as_large =
        one.total_bytes.zip(other.total_bytes).is_none_or(|(a, b)| a.abs_diff(b) <= a.max(b) / 8);
    one.kind.is_card() && other.kind.is_card() && is_as_large && model_name(one) == model_name(other)
}

/// Without its maker and what stands in brackets, as in "AMD Radeon RX 7900 XTX (RADV NAVI31)".
fn model_name(device: &Device) -> Vec<String> {
    let outside_brackets = device.description.split('(').map(|part| part.rsplit(')').next().unwrap_or(part));
    let words = outside_brackets.flat_map(str::split_whitespace).map(str::to_lowercase);
    words.filter(|word| !["amd", "nvidia", "intel"].contains(&word.as_str())).collect()
}

/// The cards that `device=auto` means. They are all of one backend, so that no card can count twice: the one that
/// drives the most, and among equals the first of [`GPU_BACKENDS`].
pub(crate) fn preferred<'a>(devices: impl Iterator<Item = &'a Device> + Clone) -> Vec<&'a Device> {
    let of_best_backend = |kind| {
        let of_backend = |(backend, _): &(&str, &str)| {
            let usable = devices.clone().filter(|device| !device.lacks_kernels);
            usable.filter(|device| device.kind == kind && device.backend == *backend).collect()
        };
        GPU_BACKENDS.iter().rev().map(of_backend).max_by_key(Vec::len).filter(|cards| !cards.is_empty())
    };
    of_best_backend(DeviceKind::Discrete)
        .or_else(|| of_best_backend(DeviceKind::Integrated))
        .unwrap_or_default()
}

/// Moves the model to the devices `names`. A split that was made for other devices means nothing on these.
pub(crate) fn moving_to(label: &str, names: &str, devices: &[Device]) -> Fix {
    let fix = Fix::new(label, &keys::DEVICE, names)
        .and(&keys::SPEC_DRAFT_DEVICE, "auto")
        .and(&keys::TENSOR_SPLIT, "")
        .and(&keys::OVERRIDE_TENSOR, "");
    Fix { set: pin_devices(&fix.set, devices), ..fix }
}

/// The fix for CUDA or ROCm failing.
pub fn vulkan_instead(devices: &[Device]) -> Option<Fix> {
    let cards = preferred(devices.iter().filter(|device| device.backend == VULKAN));
    let names = cards.iter().map(|card| card.name.as_str()).collect::<Vec<_>>().join(",");
    (!cards.is_empty()).then(|| {
        moving_to("Use Vulkan instead", &names, devices)
            .costing("Vulkan runs the model on the same graphics card. The speed may differ.")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::MIB;

    fn card(name: &str, description: &str, address: Option<&str>, total: u64) -> Device {
        let backend = GPU_BACKENDS.iter().find(|(_, prefix)| name.starts_with(prefix)).unwrap().0;
        Device {
            name: name.into(),
            description: description.into(),
            backend: backend.into(),
            kind: DeviceKind::Discrete,
            pci_address: address.map(Into::into),
            total_bytes: Some(total * MIB),
            ..Device::default()
        }
    }

    fn chosen(devices: &[Device]) -> Vec<String> {
        preferred(with_shared_addresses(devices).iter()).iter().map(|card| card.name.clone()).collect()
    }

    #[test]
    fn a_radeon_that_vulkan_gives_no_address_is_the_card_that_rocm_sees() {
        let devices = [
            card("ROCm0", "Radeon RX 7900 XTX", Some("a"), 24_560),
            card("Vulkan0", "AMD Radeon(TM) RX 7900 XTX (RADV NAVI31)", None, 24_304),
        ];
        let [rocm, vulkan] = &with_shared_addresses(&devices)[..] else { panic!() };
        assert!(rocm.is_same_card(vulkan));
        assert_eq!(chosen(&devices), ["ROCm0"]);
        assert_eq!(vulkan_instead(&devices).unwrap().set.get(&keys::DEVICE), "Vulkan0");
    }

    #[test]
    fn a_card_that_the_pack_has_no_kernels_for_is_left_to_vulkan() {
        let devices = [
            card("CUDA0", "RTX 3060", Some("a"), 12_000),
            Device { lacks_kernels: true, ..card("CUDA1", "GTX 1080", Some("b"), 8000) },
            card("Vulkan0", "RTX 3060", Some("a"), 12_000),
            card("Vulkan1", "GTX 1080", Some("b"), 8000),
        ];
        assert_eq!(chosen(&devices), ["Vulkan0", "Vulkan1"]);
    }

    #[test]
    fn another_size_or_a_twin_gets_no_address_and_two_backends_are_never_mixed() {
        let twins = [
            card("CUDA0", "RTX 3090", Some("a"), 24_000),
            card("CUDA1", "RTX 3090", Some("b"), 24_000),
            card("Vulkan0", "RTX 3090", None, 24_000),
            card("Vulkan1", "RTX 3090", None, 24_000),
        ];
        assert_eq!(with_shared_addresses(&twins), twins);
        assert_eq!(chosen(&twins), ["CUDA0", "CUDA1"]);
        let sizes =
            [card("CUDA0", "RTX 4060 Ti", Some("a"), 16_000), card("Vulkan0", "RTX 4060 Ti", None, 8000)];
        assert_eq!(with_shared_addresses(&sizes), sizes);
        let makers = [twins[0].clone(), twins[2].clone(), card("Vulkan1", "Radeon RX 9070", None, 16_000)];
        assert_eq!(chosen(&makers), ["Vulkan0", "Vulkan1"]);
    }
}
