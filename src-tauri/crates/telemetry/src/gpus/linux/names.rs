//! A card's name from its PCI ids.

use std::fs;
use std::path::Path;

pub const AMD: u32 = 0x1002;
pub const INTEL: u32 = 0x8086;
const NVIDIA: u32 = 0x10de;

const DATABASES: [&str; 3] = ["usr/share/hwdata/pci.ids", "usr/share/misc/pci.ids", "usr/share/pci.ids"];

/// `None` for any other maker: those are servers' management chips and virtual adapters.
pub fn of(root: &Path, vendor: u32, device: Option<u32>) -> Option<String> {
    let maker = match vendor {
        AMD => "AMD",
        INTEL => "Intel",
        NVIDIA => "NVIDIA",
        _ => return None,
    };
    let Some(device) = device else { return Some(format!("{maker} graphics")) };
    let mut databases = DATABASES.iter().filter_map(|path| fs::read(root.join(path)).ok());
    Some(match databases.find_map(|bytes| look_up(&String::from_utf8_lossy(&bytes), vendor, device)) {
        Some(model) => format!("{maker} {model}"),
        None => format!("{maker} graphics ({vendor:04x}:{device:04x})"),
    })
}

fn look_up(database: &str, vendor: u32, device: u32) -> Option<String> {
    let (vendor, device) = (format!("{vendor:04x}  "), format!("\t{device:04x}  "));
    let lines = database.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut devices =
        lines.skip_while(|line| !line.starts_with(&vendor)).skip(1).take_while(|line| line.starts_with('\t'));
    let entry = devices.find_map(|line| line.strip_prefix(&device))?.trim();
    // An entry such as "AD102 [GeForce RTX 4090]" has the name on the box in brackets.
    let marketed = entry.strip_suffix(']').and_then(|entry| entry.rsplit_once('['));
    Some(marketed.map_or(entry, |(_, name)| name).to_owned())
}
