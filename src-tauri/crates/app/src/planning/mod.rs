//! Gathers what a plan needs: the files' headers, the devices with their free memory, and dry runs.

mod free_memory;
mod packs;
mod prober;
mod proposal;
mod unusable;

use std::sync::Arc;

use plimsoll_core::memory::{Allocation, Device};
use plimsoll_releases::Pack;
use plimsoll_supervisor::Engine;
use serde::Serialize;

pub(crate) use free_memory::{measured_bytes, reading_of};
pub use prober::Prober;
pub use proposal::Proposal;
pub(crate) use proposal::fit_key;

/// The devices, with the memory that will be free for a new load.
#[derive(Debug, Clone, Default, PartialEq, Serialize, ts_rs::TS)]
pub struct Survey {
    pub devices: Vec<Device>,
    /// Why a GPU that is in the machine, or a pack that is installed, cannot be used.
    pub warnings: Vec<String>,
    pub packs: Vec<Pack>,
}

/// The engine that a new load would replace.
pub struct Occupant {
    pub engine: Arc<Engine>,
    /// The RPC servers that it is connected to. They answer no one else meanwhile.
    pub servers: Vec<String>,
    /// What it is about to release, by device.
    pub holdings: Vec<(Device, Allocation)>,
}
