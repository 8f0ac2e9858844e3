//! Every GPU reader of this system, merged into one entry for each card.

#[cfg(any(windows, test))]
mod counters;
#[cfg(not(windows))]
mod linux;
mod nvidia;
#[cfg(windows)]
mod windows;

use std::path::Path;

#[cfg(not(windows))]
use self::linux::Cards;
use self::nvidia::Nvidia;
#[cfg(windows)]
use self::windows::Cards;
use crate::GpuReading;

pub struct Gpus {
    nvidia: Option<Nvidia>,
    system: Cards,
}

impl Gpus {
    pub fn find(root: &Path) -> Self {
        Self { nvidia: Nvidia::open(), system: Cards::find(root) }
    }

    pub fn read(&self, engine_pid: Option<u32>) -> Vec<GpuReading> {
        let nvidia = self.nvidia.as_ref().map(|nvidia| nvidia.read(engine_pid)).unwrap_or_default();
        merged(nvidia, self.system.read(engine_pid))
    }
}

/// In order of address, then the cards without one. Where both readers have a figure, `preferred` wins.
fn merged(preferred: Vec<GpuReading>, others: Vec<GpuReading>) -> Vec<GpuReading> {
    let is_unique =
        |name: &str, cards: &[GpuReading]| cards.iter().filter(|card| card.name == name).count() == 1;
    let same_card = |a: &GpuReading, b: &GpuReading| match (&a.pci_address, &b.pci_address) {
        (Some(a), Some(b)) => a == b,
        _ => a.name == b.name && is_unique(&a.name, &preferred) && is_unique(&a.name, &others),
    };
    let mut cards = preferred.clone();
    for other in &others {
        match preferred.iter().position(|card| same_card(card, other)) {
            Some(index) => cards[index] = filled(cards[index].clone(), other.clone()),
            None => cards.push(other.clone()),
        }
    }
    cards.sort_by_key(|card| (card.pci_address.is_none(), card.pci_address.clone()));
    cards
}

fn filled(card: GpuReading, other: GpuReading) -> GpuReading {
    GpuReading {
        name: card.name,
        pci_address: card.pci_address.or(other.pci_address),
        driver: card.driver.or(other.driver),
        compute_capability: card.compute_capability,
        unified: card.unified || other.unified,
        total_bytes: card.total_bytes.or(other.total_bytes),
        used_bytes: card.used_bytes.or(other.used_bytes),
        shared_total_bytes: card.shared_total_bytes.or(other.shared_total_bytes),
        shared_used_bytes: card.shared_used_bytes.or(other.shared_used_bytes),
        engine_bytes: card.engine_bytes.or(other.engine_bytes),
        engine_shared_bytes: card.engine_shared_bytes.or(other.engine_shared_bytes),
        engine_evicted_bytes: card.engine_evicted_bytes.or(other.engine_evicted_bytes),
        load_percent: card.load_percent.or(other.load_percent),
        temperature_celsius: card.temperature_celsius.or(other.temperature_celsius),
    }
}

/// Unknown when there is nothing to add.
fn sum(values: impl Iterator<Item = u64>) -> Option<u64> {
    values.reduce(u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(name: &str, address: Option<&str>, used: Option<u64>, engine: Option<u64>) -> GpuReading {
        GpuReading {
            name: name.into(),
            pci_address: address.map(str::to_owned),
            used_bytes: used,
            engine_bytes: engine,
            ..GpuReading::default()
        }
    }

    #[test]
    fn twins_merge_by_address_and_are_ordered_by_it() {
        let [built_in, low, high] = ["0000:00:02.0", "0000:01:00.0", "0000:0a:00.0"].map(Some);
        let nvml = vec![card("RTX", high, Some(1), None), card("RTX", low, Some(2), None)];
        let intel = card("Intel", built_in, None, None);
        let system =
            vec![card("AD102", low, Some(9), Some(3)), card("AD102", high, None, Some(4)), intel.clone()];
        let expected = [intel, card("RTX", low, Some(2), Some(3)), card("RTX", high, Some(1), Some(4))];
        assert_eq!(merged(nvml, system), expected);
    }

    #[test]
    fn without_an_address_only_a_unique_name_merges() {
        let (nvml, dxgi) =
            (card("RTX", Some("0000:01:00.0"), Some(1), None), card("RTX", None, None, Some(2)));
        let expected = GpuReading { engine_bytes: Some(2), ..nvml.clone() };
        assert_eq!(merged(vec![nvml.clone()], vec![dxgi.clone()]), [expected]);
        assert_eq!(merged(vec![nvml.clone()], vec![dxgi.clone(); 2]), [nvml, dxgi.clone(), dxgi]);
    }
}
