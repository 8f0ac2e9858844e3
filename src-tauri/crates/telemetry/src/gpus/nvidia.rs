//! NVIDIA cards, through the driver's NVML library.

use nvml_wrapper::enum_wrappers::device::TemperatureSensor;
use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::struct_wrappers::device::ProcessInfo;
use nvml_wrapper::{Device, Nvml};

use crate::GpuReading;

/// The names that a driver installs. The unversioned `libnvidia-ml.so` comes only with development files.
const LIBRARY: &str = if cfg!(windows) { "nvml.dll" } else { "libnvidia-ml.so.1" };

pub struct Nvidia(Nvml);

impl Nvidia {
    /// `None` without the library, or without a working driver behind it.
    pub fn open() -> Option<Self> {
        Nvml::builder().lib_path(LIBRARY.as_ref()).init().ok().map(Self)
    }

    pub fn read(&self, engine_pid: Option<u32>) -> Vec<GpuReading> {
        (0..self.0.device_count().unwrap_or(0)).map(|index| self.card(index, engine_pid)).collect()
    }

    /// A card that stops answering keeps its place, so that the others keep their charts.
    fn card(&self, index: u32, engine_pid: Option<u32>) -> GpuReading {
        let device = self.0.device_by_index(index).ok();
        let device = device.as_ref();
        let memory = device.and_then(|device| device.memory_info().ok());
        let pci = device.and_then(|device| device.pci_info().ok());
        GpuReading {
            name: device
                .and_then(|device| device.name().ok())
                .unwrap_or_else(|| format!("NVIDIA GPU {index}")),
            pci_address: pci.and_then(|pci| short_address(&pci.bus_id)),
            compute_capability: device
                .and_then(|device| device.cuda_compute_capability().ok())
                .and_then(|version| u32::try_from(10 * version.major + version.minor).ok()),
            total_bytes: memory.as_ref().map(|memory| memory.total),
            used_bytes: memory.as_ref().map(|memory| memory.used),
            engine_bytes: device.zip(engine_pid).and_then(|(device, pid)| process_bytes(device, pid)),
            load_percent: device.and_then(|device| device.utilization_rates().ok()).map(|rates| rates.gpu),
            temperature_celsius: device.and_then(|device| device.temperature(TemperatureSensor::Gpu).ok()),
            ..GpuReading::default()
        }
    }
}

/// NVML writes the domain with eight digits, and everyone else with four.
fn short_address(bus_id: &str) -> Option<String> {
    let (domain, rest) = bus_id.split_once(':')?;
    Some(format!("{:04x}:{}", u32::from_str_radix(domain, 16).ok()?, rest.to_lowercase()))
}

/// CUDA work is listed as compute and Vulkan work as graphics. An unlisted process is unknown rather
/// than 0, because in a container the driver lists the host's process ids.
fn process_bytes(device: &Device, pid: u32) -> Option<u64> {
    let among = |processes: Vec<ProcessInfo>| {
        processes.into_iter().find_map(|process| match process.used_gpu_memory {
            UsedGpuMemory::Used(bytes) if process.pid == pid => Some(bytes),
            _ => None,
        })
    };
    let compute = device.running_compute_processes().ok().and_then(among);
    compute.or_else(|| among(device.running_graphics_processes().ok()?))
}
