//! Devices, and what the engine holds on them.

use serde::{Deserialize, Serialize};

/// The engine's name for system RAM.
pub const CPU: &str = "CPU";

/// A device as the engine sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Device {
    pub name: String,
    pub description: String,
    /// The module that drives it, such as `cpu-zen4`.
    pub backend: String,
    pub total_bytes: Option<u64>,
    pub free_bytes: Option<u64>,
}

/// The engine's buffers on one device, from its own allocator.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Allocation {
    pub device: String,
    pub weights_bytes: u64,
    /// The model's KV cache and recurrent state.
    pub cache_bytes: u64,
    pub compute_bytes: u64,
    /// Everything that the drafter holds.
    pub draft_bytes: u64,
}

impl Allocation {
    pub fn total_bytes(&self) -> u64 {
        self.weights_bytes + self.cache_bytes + self.compute_bytes + self.draft_bytes
    }
}
