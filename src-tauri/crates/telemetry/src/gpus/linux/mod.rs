//! The cards on Linux's PCI bus, from sysfs, with the engine's share of each from fdinfo.

mod fdinfo;
mod names;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};

use crate::GpuReading;
use fdinfo::Client;
use names::{AMD, INTEL};

const DISPLAY_CLASS: u32 = 0x03;
const INTEL_INTEGRATED_ADDRESS: &str = "0000:00:02.0";

pub struct Cards {
    root: PathBuf,
    cards: Vec<Card>,
}

struct Card {
    folder: PathBuf,
    hwmon: Option<PathBuf>,
    /// Whether the kernel may power it down when idle. The card that drives the first screen stays up.
    may_sleep: bool,
    /// What does not change.
    identity: GpuReading,
}

impl Cards {
    pub fn find(root: &Path) -> Self {
        let devices = entries(&root.join("sys/bus/pci/devices"));
        let cards = devices.into_iter().filter_map(|folder| Card::at(root, folder)).collect();
        Self { root: root.to_owned(), cards }
    }

    pub fn read(&self, engine_pid: Option<u32>) -> Vec<GpuReading> {
        let engine_pid = engine_pid.filter(|_| !self.cards.is_empty());
        let clients = engine_pid.map(|pid| fdinfo::clients(&self.root, pid)).unwrap_or_default();
        self.cards.iter().map(|card| card.read(&clients)).collect()
    }
}

impl Card {
    fn at(root: &Path, folder: PathBuf) -> Option<Self> {
        let id = |name| u32::from_str_radix(text(&folder.join(name))?.strip_prefix("0x")?, 16).ok();
        if id("class")? >> 16 != DISPLAY_CLASS {
            return None;
        }
        let vendor = id("vendor")?;
        let listed_name = names::of(root, vendor, id("device"))?;
        let address = file_name(&folder)?;
        let hwmon = entries(&folder.join("hwmon")).into_iter().next();
        let unified = match vendor {
            // amdgpu gives APUs, and only APUs, a northbridge voltage sensor.
            AMD => hwmon.as_ref().is_some_and(|hwmon| holds(&hwmon.join("in1_label"), "vddnb")),
            INTEL => address == INTEL_INTEGRATED_ADDRESS,
            _ => false,
        };
        let identity = GpuReading {
            name: text(&folder.join("product_name")).unwrap_or(listed_name),
            pci_address: Some(address),
            driver: fs::read_link(folder.join("driver")).ok().and_then(|driver| file_name(&driver)),
            unified,
            ..GpuReading::default()
        };
        let may_sleep =
            !unified && holds(&folder.join("power/control"), "auto") && !holds(&folder.join("boot_vga"), "1");
        Some(Self { folder, hwmon, may_sleep, identity })
    }

    fn read(&self, clients: &[Client]) -> GpuReading {
        let ours =
            || clients.iter().filter(|client| Some(&client.address) == self.identity.pci_address.as_ref());
        let engine = |field: fn(&Client) -> Option<u64>| super::sum(ours().filter_map(field));
        // The memory files are the driver's own accounts, and never touch the card.
        let bytes = |name| number(&self.folder.join(name));
        let mut reading = GpuReading {
            total_bytes: bytes("mem_info_vram_total"),
            used_bytes: bytes("mem_info_vram_used"),
            shared_total_bytes: bytes("mem_info_gtt_total"),
            shared_used_bytes: bytes("mem_info_gtt_used"),
            engine_bytes: engine(|client| client.dedicated),
            engine_shared_bytes: engine(|client| client.shared),
            engine_evicted_bytes: engine(|client| client.evicted),
            ..self.identity.clone()
        };
        // Reading a sensor wakes a card, or restarts the idle timer of one that is about to sleep.
        let wanted = !self.may_sleep || ours().next().is_some();
        if wanted && !holds(&self.folder.join("power/runtime_status"), "suspended") {
            reading.load_percent = number(&self.folder.join("gpu_busy_percent")).filter(|load| *load <= 100);
            reading.temperature_celsius = self.temperature();
        }
        reading
    }

    /// Intel's xe driver starts at the second sensor.
    fn temperature(&self) -> Option<u32> {
        let hwmon = self.hwmon.as_ref()?;
        let millidegrees =
            ["temp1_input", "temp2_input"].iter().find_map(|name| number::<u32>(&hwmon.join(name)));
        Some(millidegrees? / 1000)
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn file_name(path: &Path) -> Option<String> {
    Some(path.file_name()?.to_str()?.to_owned())
}

fn text(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned()).filter(|text| !text.is_empty())
}

fn holds(path: &Path, expected: &str) -> bool {
    text(path).is_some_and(|text| text == expected)
}

fn number<T: std::str::FromStr>(path: &Path) -> Option<T> {
    text(path)?.parse().ok()
}
