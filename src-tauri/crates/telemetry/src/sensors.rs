//! Takes readings. It is called every second, so it looks at no process but the engines.

use std::path::Path;

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, System};

use crate::cgroup::Limits;
use crate::gpus::Gpus;
use crate::{Hardware, RamReading, Readings, physical_cores, process};

pub struct Sensors {
    system: System,
    limits: Limits,
    gpus: Gpus,
    cpu: String,
}

/// Linux's transparent huge pages. Windows gives large pages only to privileged programs.
pub fn has_huge_pages() -> bool {
    std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled")
        .is_ok_and(|modes| !modes.contains("[never]"))
}

/// On Linux the kernel holds half of each GPU driver.
pub fn kernel_version() -> String {
    System::kernel_long_version().unwrap_or_default()
}

/// The kernel's version, and that of NVIDIA's driver on Linux. Other drivers state theirs nowhere that is cheap to ask.
pub fn driver_versions() -> String {
    kernel_version() + &std::fs::read_to_string("/sys/module/nvidia/version").unwrap_or_default()
}

/// How many cores are at work. It watches them for a fifth of a second.
pub fn busy_cores() -> Option<f32> {
    let mut system = System::new().ok()?;
    system.refresh_cpu_usage();
    std::thread::sleep(sysinfo::MINIMUM_CPU_UPDATE_INTERVAL);
    system.refresh_cpu_usage();
    Some(system.global_cpu_usage() / 100.0 * system.cpus().len() as f32)
}

impl Sensors {
    pub fn new() -> Self {
        Self::at(Path::new("/"))
    }

    /// Looks for Linux's cards and cgroups under `root`. RAM, NVML and Windows are still this machine's.
    pub fn at(root: &Path) -> Self {
        let mut system = System::new().expect("sysinfo supports Linux and Windows");
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        system.refresh_cpu_list(CpuRefreshKind::nothing());
        let brand = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
        let cpu = brand.unwrap_or("Unknown processor").to_owned();
        let limits = Limits::find(root, system.total_memory());
        Self { system, limits, gpus: Gpus::find(root), cpu }
    }

    pub fn hardware(&self) -> Hardware {
        Hardware {
            cpu: self.cpu.clone(),
            physical_cores: physical_cores(),
            ram_total_bytes: self.total_and_available().0,
            gpus: self.gpus.read(None).into_iter().map(|gpu| gpu.name).collect(),
        }
    }

    pub fn read(&mut self, engine_pid: Option<u32>) -> Readings {
        self.system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let (total_bytes, available_bytes) = self.total_and_available();
        let engine = engine_pid.and_then(process::memory);
        let ram = RamReading {
            total_bytes,
            available_bytes,
            engine_bytes: engine.map(|engine| engine.resident),
            engine_mapped_bytes: engine.and_then(|engine| engine.mapped),
        };
        Readings { ram, gpus: self.gpus.read(engine_pid) }
    }

    /// The readings with the share of these processes together, and then with that of each.
    pub fn read_each(&mut self, engine_pids: &[u32]) -> (Readings, Vec<Readings>) {
        let each: Vec<_> = engine_pids.iter().map(|pid| self.read(Some(*pid))).collect();
        (each.iter().cloned().reduce(Readings::with_share_of).unwrap_or_else(|| self.read(None)), each)
    }

    fn total_and_available(&self) -> (u64, u64) {
        self.limits.narrow(self.system.total_memory(), self.system.available_memory())
    }
}

impl Default for Sensors {
    fn default() -> Self {
        Self::new()
    }
}
