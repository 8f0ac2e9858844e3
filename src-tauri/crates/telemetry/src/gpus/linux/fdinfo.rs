//! One process's GPU memory, from the DRM usage statistics in `/proc/PID/fdinfo`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use plimsoll_core::units::{GIB, MIB};

use crate::gpus::sum;

/// One opening of a card. Duplicated descriptors repeat its figures.
pub struct Client {
    pub address: String,
    id: Option<String>,
    pub dedicated: Option<u64>,
    pub shared: Option<u64>,
    pub evicted: Option<u64>,
}

pub fn clients(root: &Path, pid: u32) -> Vec<Client> {
    let descriptors = super::entries(&root.join(format!("proc/{pid}/fdinfo")));
    let mut clients: Vec<_> =
        descriptors.iter().filter_map(|path| parse(&fs::read_to_string(path).ok()?)).collect();
    clients.sort_by(|a, b| (&a.address, &a.id).cmp(&(&b.address, &b.id)));
    clients.dedup_by(|a, b| a.address == b.address && a.id == b.id);
    clients
}

fn parse(text: &str) -> Option<Client> {
    let fields: BTreeMap<_, _> = text
        .lines()
        .filter_map(|line| line.split_once(':'))
        .map(|(key, value)| (key, value.trim()))
        .collect();
    let address = (*fields.get("drm-pdev")?).to_owned();
    let mut regions = BTreeMap::new();
    // The second is the newer name for the same figure, and replaces the first.
    for prefix in ["drm-memory-", "drm-resident-"] {
        regions.extend(
            fields.iter().filter_map(|(key, value)| Some((key.strip_prefix(prefix)?, bytes(value)?))),
        );
    }
    let within = |kinds: [&str; 2]| {
        let is_wanted = |region: &str| kinds.contains(&region.trim_end_matches(|c: char| c.is_ascii_digit()));
        sum(regions.iter().filter(|(region, _)| is_wanted(region)).map(|(_, bytes)| *bytes))
    };
    Some(Client {
        address,
        id: fields.get("drm-client-id").map(|id| (*id).to_owned()),
        dedicated: within(["vram", "local"]),
        shared: within(["gtt", "system"]),
        evicted: fields.get("amd-evicted-vram").and_then(|value| bytes(value)),
    })
}

fn bytes(value: &str) -> Option<u64> {
    let (count, unit) = value.split_once(' ').unwrap_or((value, ""));
    let scale = match unit {
        "" => 1,
        "KiB" => 1024,
        "MiB" => MIB,
        "GiB" => GIB,
        _ => return None,
    };
    count.parse::<u64>().ok()?.checked_mul(scale)
}
