//! Joins the engines' own figures, the system's readings and the plan into load bars.

use plimsoll_core::memory::{Allocation, CPU, Device, DeviceKind};
use plimsoll_core::model::Loaded;
use plimsoll_core::plan::{Plan, cap_bytes};
use plimsoll_core::units::{self, MIB};
use plimsoll_core::{Settings, keys};
use plimsoll_runtime::{InstanceId, measured_bytes, reading_of};
use plimsoll_telemetry::{GpuReading, Readings};

use super::view::{Bar, BarModel};

pub(super) struct Model<'a> {
    pub id: InstanceId,
    pub name: String,
    /// It is the chat's, and so is drawn part by part.
    pub is_own: bool,
    /// It would be gone once the plan is loaded.
    pub is_leaving: bool,
    pub loaded: Option<&'a Loaded>,
    /// With its share alone.
    pub readings: Option<&'a Readings>,
}

pub(super) struct Scene<'a> {
    /// With the share of all models together.
    pub readings: &'a Readings,
    pub devices: &'a [Device],
    pub models: &'a [Model<'a>],
    pub cached_tokens: u32,
    /// The plan, while it is not what is loaded.
    pub plan: Option<&'a Plan>,
    pub settings: &'a Settings,
}

/// RAM, each card that can be read, and each other device that is in use or in the plan.
pub(super) fn bars(scene: &Scene) -> Vec<Bar> {
    let is_busy = |device: &&Device| scene.is_held(&device.name) || scene.planned(&device.name).is_some();
    let gpus = &scene.readings.gpus;
    let card = |gpu: &GpuReading| {
        // Of a card's several backends, the one at work stands for it.
        let views = || scene.devices.iter().filter(|device| reading_of(device, gpus) == Some(gpu));
        let held = views().find(|device| scene.is_held(&device.name));
        let device = held.or_else(|| views().find(is_busy)).or_else(|| views().next());
        let planned_bytes = views().find_map(|device| scene.planned(&device.name));
        (gpu.total_bytes.is_some() || views().any(|device| is_busy(&device)))
            .then(|| Bar { planned_bytes, ..scene.card_bar(gpu, device) })
    };
    let unread =
        scene.devices.iter().filter(|device| device.name != CPU && reading_of(device, gpus).is_none());
    let unread = unread.filter(is_busy).map(|device| scene.unread_bar(device));
    std::iter::once(scene.ram_bar()).chain(gpus.iter().filter_map(card)).chain(unread).collect()
}

impl Model<'_> {
    /// On a card that has these `names`, one for each backend.
    fn held(&self, names: &[&str]) -> Allocation {
        let allocations = self.loaded.map_or(&[][..], |loaded| &loaded.allocations);
        allocations
            .iter()
            .find(|held| names.contains(&held.name.as_str()) && held.buffer_bytes() > 0)
            .cloned()
            .unwrap_or_default()
    }
}

impl Scene<'_> {
    fn is_held(&self, name: &str) -> bool {
        self.models.iter().any(|model| model.held(&[name]).buffer_bytes() > 0)
    }

    fn planned(&self, name: &str) -> Option<u64> {
        self.plan?
            .devices
            .iter()
            .find(|device| device.allocation.name == name)
            .map(|device| device.total_bytes)
    }

    fn ram_bar(&self) -> Bar {
        let ram = &self.readings.ram;
        let others = ram.used_bytes().saturating_sub(ram.engine_bytes.unwrap_or(0));
        Bar {
            label: "RAM".into(),
            ..self.bar(&[CPU], Some(ram.total_bytes), Some(others), |readings| readings.ram.engine_bytes)
        }
    }

    fn card_bar(&self, gpu: &GpuReading, device: Option<&Device>) -> Bar {
        let with_shared =
            |own: Option<u64>, shared: Option<u64>| Some(own? + shared.filter(|_| gpu.unified).unwrap_or(0));
        let views = self.devices.iter().filter(|view| reading_of(view, &self.readings.gpus) == Some(gpu));
        let names: Vec<_> = device.into_iter().chain(views).map(|device| device.name.as_str()).collect();
        let in_all = |names: &[&str], part: fn(&Allocation) -> u64| {
            self.models.iter().map(|model| part(&model.held(names))).sum::<u64>()
        };
        let buffers = in_all(&names, Allocation::taken_bytes);
        let measure = |readings: &Readings| measured_bytes(device?, readings);
        let measured = measure(self.readings);
        let others = with_shared(gpu.used_bytes, gpu.shared_used_bytes)
            .map(|used| used.saturating_sub(measured.unwrap_or(buffers)));
        let total = with_shared(gpu.total_bytes, gpu.shared_total_bytes)
            .or(device.and_then(|device| device.total_bytes));
        let bar = self.bar(&names, total, others, measure);
        Bar {
            label: gpu.name.clone(),
            load_percent: gpu.load_percent,
            temperature_celsius: gpu.temperature_celsius,
            warning: spill(gpu, buffers, in_all(&[CPU], Allocation::private_bytes))
                .filter(|_| buffers > 0)
                .or(bar.warning.clone()),
            ..bar
        }
    }

    /// Its only figures are those of the last probe, in which our own share counts as free.
    fn unread_bar(&self, device: &Device) -> Bar {
        let others =
            device.total_bytes.zip(device.free_bytes).map(|(total, free)| total.saturating_sub(free));
        let label = if device.kind == DeviceKind::Remote {
            format!("Server {}", device.description)
        } else {
            device.description.clone()
        };
        Bar { label, ..self.bar(&[&device.name], device.total_bytes, others, |_| None) }
    }

    /// The first of `names` stands for the device. `measure` finds a model's share of it in its readings.
    fn bar(
        &self,
        names: &[&str],
        total: Option<u64>,
        others: Option<u64>,
        measure: impl Fn(&Readings) -> Option<u64>,
    ) -> Bar {
        let (name, own) = (names.first().copied(), self.models.iter().find(|model| model.is_own));
        let ours = own.map(|own| own.held(names)).unwrap_or_default();
        let measured = own.and_then(|own| measure(own.readings?)).filter(|_| ours.buffer_bytes() > 0);
        // Pages of a buffer that were never touched are not resident, and then hide the overhead.
        let overhead = measured.and_then(|measured| measured.checked_sub(ours.buffer_bytes()));
        let bytes_of = |model: &Model| match model.is_own {
            true => ours.buffer_bytes() + overhead.unwrap_or(0),
            false => model.held(names).buffer_bytes().max(model.readings.and_then(&measure).unwrap_or(0)),
        };
        let in_models: u64 = self.models.iter().map(bytes_of).sum();
        let used = others.map(|others| others + in_models);
        let part =
            |model: &Model| BarModel { id: model.id, name: model.name.clone(), bytes: bytes_of(model) };
        // A budget narrows the device to what the others hold and what we may have.
        let capped =
            name.and_then(|name| cap_bytes(self.settings, name)).map(|cap| cap + others.unwrap_or(0));
        let ceiling = [total, capped].into_iter().flatten().min();
        let margin = u64::from(self.settings.get(&keys::FIT_TARGET)) * MIB;
        let left = ceiling.zip(used).map(|(ceiling, used)| ceiling.saturating_sub(used));
        let filled = |loaded: &Loaded| {
            ours.cache_bytes * u64::from(self.cached_tokens) / u64::from(loaded.context_tokens)
        };
        Bar {
            name: name.map(str::to_owned),
            is_gpu: name != Some(CPU),
            total_bytes: ceiling,
            used_bytes: used,
            safe_limit_bytes: ceiling.map(|ceiling| ceiling.saturating_sub(margin)),
            weights_bytes: ours.weights_bytes,
            cache_bytes: ours.cache_bytes,
            cache_filled_bytes: own.and_then(|own| own.loaded).map_or(0, filled),
            compute_bytes: ours.compute_bytes,
            draft_bytes: ours.draft_bytes,
            overhead_bytes: overhead,
            measured_bytes: measured,
            planned_bytes: name.and_then(|name| self.planned(name)),
            models: self
                .models
                .iter()
                .filter(|model| !model.is_own)
                .map(part)
                .filter(|part| part.bytes > 0)
                .collect(),
            staying_bytes: self.models.iter().filter(|model| !model.is_leaving).map(bytes_of).sum(),
            others_bytes: others,
            warning: left.filter(|left| in_models > 0 && *left < margin / 4).map(|left| {
                format!(
                    "Memory is nearly full: only {} is left. Close other programs, or use a smaller context.",
                    units::bytes(left)
                )
            }),
            ..Bar::default()
        }
    }
}

fn spill(gpu: &GpuReading, buffer_bytes: u64, pinned_bytes: u64) -> Option<String> {
    let spilled = gpu.spilled_bytes(buffer_bytes, pinned_bytes)?;
    Some(format!(
        "{} has spilled into RAM, which is far slower. Close other programs, or load the model again so that \
         Plimsoll can fit it to the free memory.",
        units::bytes(spilled)
    ))
}

#[cfg(test)]
mod tests {
    use plimsoll_core::units::GIB;
    use plimsoll_telemetry::RamReading;

    use super::*;

    /// The RAM and GPU bars of a model with 4 GiB mapped in RAM and 18 GiB on a 24 GiB card.
    fn loaded_bars(change: impl FnOnce(&mut GpuReading)) -> [Bar; 2] {
        bars_with(0, &[], change)
    }

    fn bars_with(reserved_bytes: u64, others: &[&Loaded], change: impl FnOnce(&mut GpuReading)) -> [Bar; 2] {
        let pci_address = Some("a".to_owned());
        let mut gpu = GpuReading {
            pci_address: pci_address.clone(),
            total_bytes: Some(24 * GIB),
            ..Default::default()
        };
        (gpu.used_bytes, gpu.engine_bytes) = (Some(21 * GIB), Some(19 * GIB));
        change(&mut gpu);
        let (engine_bytes, engine_mapped_bytes) = (Some(5 * GIB), Some(4 * GIB));
        let ram = RamReading {
            total_bytes: 16 * GIB,
            available_bytes: 12 * GIB,
            engine_bytes,
            engine_mapped_bytes,
        };
        let device =
            Device { name: "Vulkan0".into(), kind: DeviceKind::Discrete, pci_address, ..Device::default() };
        let allocations = vec![
            Allocation { weights_bytes: 4 * GIB, mapped_bytes: 4 * GIB, ..Allocation::on(&[], CPU) },
            Allocation {
                weights_bytes: 16 * GIB,
                cache_bytes: 2 * GIB,
                reserved_bytes,
                ..Allocation::on(&[], "Vulkan0")
            },
        ];
        let (readings, loaded) = (Readings { ram, gpus: vec![gpu] }, loaded(allocations));
        let model = |id, loaded, readings| Model {
            id,
            name: "A".into(),
            is_own: id == 1,
            is_leaving: id == 1,
            loaded,
            readings,
        };
        let others = (2..).zip(others).map(|(id, other)| model(id, Some(*other), None));
        let scene = Scene {
            readings: &readings,
            devices: &[device],
            models: &[model(1, Some(&loaded), Some(&readings))].into_iter().chain(others).collect::<Vec<_>>(),
            cached_tokens: 250,
            plan: None,
            settings: &Settings::default(),
        };
        bars(&scene).try_into().unwrap()
    }

    fn loaded(allocations: Vec<Allocation>) -> Loaded {
        Loaded { backend: "vulkan".into(), context_tokens: 1000, allocations, takes_images: false }
    }

    #[test]
    fn another_model_is_a_part_of_its_own_and_is_not_counted_among_other_programs() {
        let other = loaded(vec![Allocation { weights_bytes: GIB, ..Allocation::on(&[], "Vulkan0") }]);
        let [ram, gpu] = bars_with(0, &[&other], |gpu| gpu.engine_bytes = None);
        assert_eq!(
            (ram.models, gpu.models),
            (vec![], vec![BarModel { id: 2, name: "A".into(), bytes: GIB }])
        );
        assert_eq!(
            (gpu.others_bytes, gpu.used_bytes, gpu.staying_bytes),
            (Some(2 * GIB), Some(21 * GIB), GIB)
        );
    }

    #[test]
    fn the_engine_is_counted_once_and_the_cache_fills_with_its_tokens() {
        let [ram, gpu] = loaded_bars(|_| ());
        assert_eq!((ram.others_bytes, ram.used_bytes), (Some(3 * GIB), Some(8 * GIB)));
        assert_eq!(
            (gpu.others_bytes, gpu.overhead_bytes, gpu.used_bytes),
            (Some(2 * GIB), Some(GIB), Some(21 * GIB))
        );
        assert_eq!(
            (gpu.cache_filled_bytes, gpu.safe_limit_bytes, gpu.warning),
            (GIB / 2, Some(23 * GIB), None)
        );
    }

    #[test]
    fn a_driver_that_does_not_tell_our_share_leaves_the_overhead_unknown() {
        let [_, gpu] = loaded_bars(|gpu| gpu.engine_bytes = None);
        assert_eq!((gpu.overhead_bytes, gpu.used_bytes), (None, Some(21 * GIB)));
    }

    #[test]
    fn a_share_below_the_buffers_leaves_the_overhead_unknown() {
        let [_, gpu] = loaded_bars(|gpu| gpu.engine_bytes = Some(17 * GIB));
        assert_eq!((gpu.overhead_bytes, gpu.measured_bytes), (None, Some(17 * GIB)));
    }

    #[test]
    fn spill_and_a_lost_margin_are_warned_of_but_an_apu_does_not_spill() {
        let warning =
            |change: fn(&mut GpuReading)| loaded_bars(change)[1].warning.clone().unwrap_or_default();
        let spill = |gpu: &mut GpuReading| {
            (gpu.engine_bytes, gpu.engine_shared_bytes) = (Some(16 * GIB), Some(3 * GIB))
        };
        assert!(warning(spill).contains("2.0 GiB has spilled"));
        assert_eq!(bars_with(2 * GIB, &[], spill)[1].warning, None, "room for an image that has not come");
        assert_eq!(warning(|gpu| gpu.engine_shared_bytes = Some(2 * GIB)), "", "a staging buffer");
        assert_eq!(warning(|gpu| gpu.engine_evicted_bytes = Some(12 << 10)), "", "a few pages");
        assert!(warning(|gpu| gpu.engine_evicted_bytes = Some(GIB)).contains("1.0 GiB has spilled"));
        assert!(warning(|gpu| gpu.used_bytes = Some(24 * GIB - MIB)).contains("nearly full"));
        let apu = |gpu: &mut GpuReading| {
            (gpu.unified, gpu.shared_total_bytes) = (true, Some(8 * GIB));
            (gpu.shared_used_bytes, gpu.engine_shared_bytes) = (Some(2 * GIB), Some(2 * GIB));
        };
        assert_eq!(warning(apu), "");
    }
}
