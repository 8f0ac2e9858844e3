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

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct GpuReading {
    pub name: String,
    /// In lower case, as in `0000:01:00.0`.
    pub pci_address: Option<String>,
    pub total_bytes: Option<u64>,
    pub used_bytes: Option<u64>,
    pub engine_bytes: Option<u64>,
    pub load_percent: Option<u32>,
    pub temperature_celsius: Option<u32>,
}

impl RamReading {
    /// Counts a mapped model as in use: the OS could drop it, but the engine would then crawl.
    pub fn used_bytes(&self) -> u64 {
        self.total_bytes
            .saturating_sub(self.available_bytes.saturating_sub(self.engine_mapped_bytes.unwrap_or(0)))
    }
}
