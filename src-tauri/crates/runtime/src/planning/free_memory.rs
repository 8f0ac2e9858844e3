//! How much of each device a new load may count on. Backends overstate it, so the lowest reading wins.

use plimsoll_core::memory::{Allocation, CPU, Device, DeviceKind};
use plimsoll_telemetry::{GpuReading, Readings};

/// What the system says that the engine holds on `device`, driver and all.
pub fn measured_bytes(device: &Device, readings: &Readings) -> Option<u64> {
    if device.name == CPU {
        return readings.ram.engine_bytes;
    }
    let gpu = reading_of(device, &readings.gpus)?;
    Some(gpu.engine_bytes? + gpu.engine_shared_bytes.filter(|_| gpu.unified).unwrap_or(0))
}

/// The system's reading of the card behind `device`: by address, or else by a name that no twin shares.
pub fn reading_of<'a>(device: &Device, gpus: &'a [GpuReading]) -> Option<&'a GpuReading> {
    if matches!(device.kind, DeviceKind::Cpu | DeviceKind::Remote) {
        return None;
    }
    let is_match = |gpu: &&GpuReading| match (&gpu.pci_address, &device.pci_address) {
        (Some(theirs), Some(ours)) => theirs == ours,
        _ => device.description.contains(&gpu.name),
    };
    let mut matches = gpus.iter().filter(is_match);
    matches.next().filter(|_| matches.next().is_none())
}

/// `allocations` and the engine's share of `readings` are those of all our engines, whose memory counts as free.
pub(super) fn reconcile(
    devices: Vec<Device>,
    readings: &Readings,
    allocations: &[(Device, Allocation)],
) -> Vec<Device> {
    let reconcile = |device: Device| {
        let is_it = |held: &Device| {
            held.is_same_card(&device)
                && (device.kind != DeviceKind::Remote || held.description == device.description)
        };
        let held = allocations
            .iter()
            .filter(|(held, _)| is_it(held))
            .map(|(_, allocation)| allocation.buffer_bytes())
            .sum();
        match reading_of(&device, &readings.gpus) {
            _ if device.kind == DeviceKind::Cpu => with_ram(device, readings),
            Some(gpu) if gpu.unified || device.kind == DeviceKind::Integrated => {
                with_unified(device, gpu, held)
            }
            gpu => {
                let system_free = gpu.and_then(|gpu| Some(gpu.total_bytes?.saturating_sub(gpu.used_bytes?)));
                let released = gpu.and_then(|gpu| gpu.engine_bytes).unwrap_or(held);
                let total_bytes = device.total_bytes.or(gpu.and_then(|gpu| gpu.total_bytes));
                let free = lowest([device.free_bytes, system_free]).map(|free| free + released);
                Device { free_bytes: free.and(lowest([free, total_bytes])), total_bytes, ..device }
            }
        }
    };
    devices.into_iter().map(reconcile).collect()
}

fn lowest<const N: usize>(readings: [Option<u64>; N]) -> Option<u64> {
    readings.into_iter().flatten().min()
}

/// The engine's own figure is of no use here: on Linux it calls all RAM free.
fn with_ram(device: Device, Readings { ram, gpus }: &Readings) -> Device {
    // The engine's mapped pages are counted as available already.
    let private = ram.engine_bytes.unwrap_or(0).saturating_sub(ram.engine_mapped_bytes.unwrap_or(0));
    let through_gpus: u64 =
        gpus.iter().filter(|gpu| gpu.unified).filter_map(|gpu| gpu.engine_shared_bytes).sum();
    let free = (ram.available_bytes + private + through_gpus).min(ram.total_bytes);
    Device { total_bytes: Some(ram.total_bytes), free_bytes: Some(free), ..device }
}

fn with_unified(device: Device, gpu: &GpuReading, held: u64) -> Device {
    let free = |total: Option<u64>, used: Option<u64>, ours: Option<u64>| {
        Some(total?.saturating_sub(used?.saturating_sub(ours.unwrap_or(0))))
    };
    let carve_out = free(gpu.total_bytes, gpu.used_bytes, gpu.engine_bytes);
    let shared = free(gpu.shared_total_bytes, gpu.shared_used_bytes, gpu.engine_shared_bytes);
    let system_free = carve_out.zip(shared).map(|(carve_out, shared)| carve_out + shared);
    let total_bytes =
        gpu.total_bytes.zip(gpu.shared_total_bytes).map(|(own, shared)| own + shared).or(device.total_bytes);
    let free = lowest([device.free_bytes.map(|free| free + held), system_free]);
    Device {
        kind: DeviceKind::Integrated,
        free_bytes: free.and(lowest([free, total_bytes])),
        total_bytes,
        free_carve_out_bytes: carve_out,
        ..device
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_core::units::MIB;
    use plimsoll_telemetry::RamReading;

    use super::*;

    fn card(address: &str, total: u64, free: u64) -> Device {
        Device {
            name: "Vulkan0".into(),
            kind: DeviceKind::Discrete,
            pci_address: Some(address.into()),
            total_bytes: Some(total * MIB),
            free_bytes: Some(free * MIB),
            ..Device::default()
        }
    }

    fn reading(address: &str, total: u64, used: u64) -> GpuReading {
        let pci_address = Some(address.into());
        GpuReading {
            pci_address,
            total_bytes: Some(total * MIB),
            used_bytes: Some(used * MIB),
            ..Default::default()
        }
    }

    fn reconciled(device: Device, gpus: Vec<GpuReading>, held: u64) -> Device {
        let (engine_bytes, engine_mapped_bytes) = (Some(5000 * MIB), Some(4000 * MIB));
        let ram = RamReading {
            total_bytes: 32_000 * MIB,
            available_bytes: 20_000 * MIB,
            engine_bytes,
            engine_mapped_bytes,
        };
        let allocations = [(device.clone(), Allocation { weights_bytes: held * MIB, ..Default::default() })];
        reconcile(vec![device], &Readings { ram, gpus }, &allocations).remove(0)
    }

    fn free(device: Device, gpus: Vec<GpuReading>, held: u64) -> Option<u64> {
        reconciled(device, gpus, held).free_bytes.map(|free| free / MIB)
    }

    #[test]
    fn the_lowest_reading_of_the_right_twin_wins_and_the_loaded_model_is_added_back() {
        let twins = vec![reading("a", 12_288, 0), reading("b", 12_288, 5656)];
        assert_eq!(free(card("b", 12_288, 11_312), twins.clone(), 0), Some(6632));
        assert_eq!(free(card("b", 12_288, 11_312), twins, 3000), Some(9632));
    }

    #[test]
    fn nothing_is_freer_than_it_is_large_and_no_reading_is_unknown() {
        assert_eq!(free(card("a", 8000, 9000), vec![], 0), Some(8000));
        assert_eq!(free(Device { free_bytes: None, ..card("a", 8000, 0) }, vec![], 100), None);
    }

    #[test]
    fn ram_gets_back_only_the_pages_that_are_not_mapped() {
        assert_eq!(
            free(Device { free_bytes: Some(32_000 * MIB), ..Device::default() }, vec![], 0),
            Some(21_000)
        );
    }

    #[test]
    fn an_apu_has_its_carve_out_and_its_share_of_ram() {
        let (shared_total_bytes, shared_used_bytes) = (Some(15_360 * MIB), Some(360 * MIB));
        let apu =
            GpuReading { unified: true, shared_total_bytes, shared_used_bytes, ..reading("a", 512, 112) };
        let device = reconciled(card("a", 15_872, 15_872), vec![apu], 0);
        assert_eq!((device.kind, device.free_carve_out_bytes), (DeviceKind::Integrated, Some(400 * MIB)));
        assert_eq!(device.free_bytes, Some(15_400 * MIB));
    }
}
