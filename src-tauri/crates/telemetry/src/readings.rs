//! What the sensors report. What a device does not tell is `None`, never 0.

use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct Hardware {
    pub cpu: String,
    pub physical_cores: u32,
    pub ram_total_bytes: u64,
    pub gpus: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct Readings {
    pub ram: RamReading,
    pub gpus: Vec<GpuReading>,
}

/// Within the cgroup's limit, where there is one.
#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct RamReading {
    pub total_bytes: u64,
    pub available_bytes: u64,
    /// The engine's resident memory.
    pub engine_bytes: Option<u64>,
    /// The file-backed part of `engine_bytes`, which the OS counts as available.
    pub engine_mapped_bytes: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, ts_rs::TS)]
pub struct GpuReading {
    pub name: String,
    /// In lower case, as in `0000:01:00.0`.
    pub pci_address: Option<String>,
    /// The Linux kernel driver's name. `None` when no driver is bound, and on Windows.
    pub driver: Option<String>,
    /// NVIDIA's generation of the card, such as 75 for Turing. Only NVIDIA's driver tells.
    pub compute_capability: Option<u32>,
    /// An integrated GPU, whose memory is RAM. `total_bytes` and `used_bytes` are then the firmware's carve-out.
    pub unified: bool,
    pub total_bytes: Option<u64>,
    pub used_bytes: Option<u64>,
    /// The RAM that the card may borrow: GTT on Linux, shared memory on Windows.
    pub shared_total_bytes: Option<u64>,
    pub shared_used_bytes: Option<u64>,
    /// The engine's dedicated memory.
    pub engine_bytes: Option<u64>,
    pub engine_shared_bytes: Option<u64>,
    /// What the engine wanted in dedicated memory and the driver moved out. Only amdgpu tells.
    pub engine_evicted_bytes: Option<u64>,
    pub load_percent: Option<u32>,
    pub temperature_celsius: Option<u32>,
}

impl Readings {
    /// With the share of another engine added, from readings of the same moment.
    pub(crate) fn with_share_of(mut self, other: Self) -> Self {
        let add = |own: &mut Option<u64>, other: Option<u64>| {
            *own = own.iter().copied().chain(other).reduce(u64::saturating_add)
        };
        add(&mut self.ram.engine_bytes, other.ram.engine_bytes);
        add(&mut self.ram.engine_mapped_bytes, other.ram.engine_mapped_bytes);
        for (own, other) in self.gpus.iter_mut().zip(other.gpus) {
            add(&mut own.engine_bytes, other.engine_bytes);
            add(&mut own.engine_shared_bytes, other.engine_shared_bytes);
            add(&mut own.engine_evicted_bytes, other.engine_evicted_bytes);
        }
        self
    }
}

impl GpuReading {
    /// What is missing from dedicated memory of the engine's `buffer_bytes` on this card, and is found in RAM. The
    /// card's shared memory alone proves nothing: it also holds the buffers that are pinned for it, `pinned_bytes`,
    /// and Vulkan's staging buffer, which grows to the largest tensor. An integrated GPU's memory is RAM anyway.
    pub fn spilled_bytes(&self, buffer_bytes: u64, pinned_bytes: u64) -> Option<u64> {
        /// A driver moves a few pages about at the best of times.
        const FLOOR_BYTES: u64 = 64 << 20;
        let missing = self.engine_bytes.map(|dedicated| buffer_bytes.saturating_sub(dedicated));
        let in_ram = self.engine_shared_bytes.map(|shared| shared.saturating_sub(pinned_bytes));
        missing
            .min(in_ram)
            .max(self.engine_evicted_bytes)
            .filter(|spilled| !self.unified && *spilled > FLOOR_BYTES)
    }
}

impl RamReading {
    /// Counts a mapped model as in use: the OS could drop it, but the engine would then crawl.
    pub fn used_bytes(&self) -> u64 {
        self.total_bytes
            .saturating_sub(self.available_bytes.saturating_sub(self.engine_mapped_bytes.unwrap_or(0)))
    }
}
