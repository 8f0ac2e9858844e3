//! Readings of this machine's memory and GPUs, their recent history, and charts of it. Nothing leaves
//! the machine.

mod cgroup;
mod charts;
mod cores;
mod gpus;
mod history;
mod power;
mod process;
mod readings;
mod sensors;

pub use charts::{
    Chart, ContextLine, Legend, TunePoint, acceptance_chart, context_chart, speed_chart, tune_chart,
};
pub use cores::{math_cores, physical_cores};
pub use history::{History, Sample};
pub use power::Power;
pub use process::code_files;
pub use readings::{GpuReading, Hardware, RamReading, Readings};
pub use sensors::{Sensors, busy_cores, driver_versions, has_huge_pages, kernel_version};
