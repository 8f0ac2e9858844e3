//! Joins the engine's own figures and the system's readings into load bars.

use plimsoll_core::memory::CPU;
use plimsoll_core::model::Loaded;
use plimsoll_core::units::GIB;
use plimsoll_telemetry::{GpuReading, RamReading, Readings};

use super::Bar;

/// What the load line leaves free for the system and for other programs to grow into.
const MARGIN_BYTES: u64 = GIB;

pub(super) fn bars(readings: &Readings, loaded: Option<&Loaded>, cached_tokens: u32) -> Vec<Bar> {
    let ram = ram_bar(&readings.ram, loaded, cached_tokens);
    std::iter::once(ram).chain(readings.gpus.iter().map(gpu_bar)).collect()
}

fn ram_bar(ram: &RamReading, loaded: Option<&Loaded>, cached_tokens: u32) -> Bar {
    let ours =
        loaded.and_then(|loaded| loaded.allocations.iter().find(|allocation| allocation.device == CPU));
    let ours = ours.cloned().unwrap_or_default();
    // The system counts mapped weights as available, so only the engine's other pages are in its "used".
    let engine_in_used = ram.engine_bytes.unwrap_or(0).saturating_sub(ram.engine_mapped_bytes.unwrap_or(0));
    let used = ram.total_bytes.saturating_sub(ram.available_bytes);
    let others = used.saturating_sub(engine_in_used.min(ours.total_bytes()));
    Bar {
        label: "RAM".into(),
        total_bytes: Some(ram.total_bytes),
        used_bytes: Some(others + ours.total_bytes()),
        load_line_bytes: Some(ram.total_bytes.saturating_sub(MARGIN_BYTES)),
        weights_bytes: ours.weights_bytes,
        cache_bytes: ours.cache_bytes,
        cache_filled_bytes: loaded.map_or(0, |loaded| {
            ours.cache_bytes * u64::from(cached_tokens) / u64::from(loaded.context_tokens)
        }),
        compute_bytes: ours.compute_bytes,
        draft_bytes: ours.draft_bytes,
        others_bytes: Some(others),
        ..Bar::default()
    }
}

fn gpu_bar(gpu: &GpuReading) -> Bar {
    Bar {
        is_gpu: true,
        label: gpu.name.clone(),
        total_bytes: gpu.total_bytes,
        used_bytes: gpu.used_bytes,
        load_line_bytes: gpu.total_bytes.map(|total| total.saturating_sub(MARGIN_BYTES)),
        others_bytes: gpu.used_bytes,
        load_percent: gpu.load_percent,
        temperature_celsius: gpu.temperature_celsius,
        ..Bar::default()
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_core::memory::Allocation;

    use super::*;

    #[test]
    fn the_engine_is_counted_once_and_the_cache_fills_with_its_tokens() {
        let ram = RamReading {
            total_bytes: 16 * GIB,
            available_bytes: 11 * GIB,
            engine_bytes: Some(6 * GIB),
            engine_mapped_bytes: Some(4 * GIB),
        };
        let ours = Allocation {
            device: CPU.into(),
            weights_bytes: 4 * GIB,
            cache_bytes: 2 * GIB,
            ..Default::default()
        };
        let loaded = Loaded { backend: "cpu".into(), context_tokens: 1000, allocations: vec![ours] };
        let bar = ram_bar(&ram, Some(&loaded), 250);
        assert_eq!((bar.others_bytes, bar.used_bytes), (Some(3 * GIB), Some(9 * GIB)));
        assert_eq!(bar.cache_filled_bytes, GIB / 2);
    }
}
