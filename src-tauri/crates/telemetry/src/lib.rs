//! Readings of this machine's memory and GPUs, their recent history, and charts of it. Nothing leaves
//! the machine.

mod cgroup;
mod charts;
mod history;
mod nvidia;
mod process;
mod readings;
mod sensors;

pub use charts::{Chart, Legend};
pub use history::{History, Sample};
pub use readings::{GpuReading, Hardware, RamReading, Readings};
pub use sensors::{Sensors, physical_cores};
