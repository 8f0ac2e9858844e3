//! A device that ran out although the plan said that it had room: how much of it to count on next time.

use super::{DevicePlan, Plan};
use crate::memory::{CPU, device_label};
use crate::settings::lists;
use crate::units::{MIB, bytes};
use crate::{Fix, Settings, keys};

#[derive(Debug, PartialEq)]
pub struct Shortage {
    pub device: String,
    pub usable_bytes: u64,
}

impl Shortage {
    /// `device` and `refused_bytes` are what the engine's log says, if it does.
    pub fn of(plan: &Plan, device: Option<&str>, refused_bytes: Option<u64>) -> Option<Self> {
        let named = plan.devices.iter().find(|planned| Some(planned.allocation.name.as_str()) == device);
        let fullest =
            || plan.devices.iter().max_by_key(|planned| (planned.allocation.name != CPU, planned.excess()));
        let planned = named.or_else(fullest)?;
        Some(Self { device: planned.allocation.name.clone(), usable_bytes: usable(planned, refused_bytes) })
    }

    /// The figures, for the failure's message.
    pub fn describe(&self, plan: &Plan, refused_bytes: Option<u64>) -> String {
        let Some(planned) = plan.devices.iter().find(|planned| planned.allocation.name == self.device) else {
            return String::new();
        };
        let refused = refused_bytes.map(|refused| format!(" It was refused a block of {}.", bytes(refused)));
        let free = planned.free_bytes.map(|free| format!(", and {} was free before the load", bytes(free)));
        format!(
            "{} These settings need {} of {}{}.",
            refused.unwrap_or_default(),
            bytes(planned.total_bytes),
            device_label(&self.device),
            free.unwrap_or_default()
        )
    }

    /// Caps the device in `memory-budget`, from which the plan takes the margin again.
    pub fn cap(&self, asked: &Settings) -> Fix {
        let caps = asked.get(&keys::MEMORY_BUDGET);
        let others = lists::budgets(&caps).unwrap_or_default().into_iter();
        let others = others.filter(|(name, _)| !name.eq_ignore_ascii_case(&self.device));
        let own = self.usable_bytes.next_multiple_of(MIB) + u64::from(asked.get(&keys::FIT_TARGET)) * MIB;
        let caps: Vec<_> = others
            .chain([(self.device.as_str(), own)])
            .map(|(name, cap)| format!("{name}:{}", cap / MIB))
            .collect();
        let label = format!("Use at most {} of {}", bytes(self.usable_bytes), device_label(&self.device));
        Fix::new(label, &keys::MEMORY_BUDGET, caps.join(",").as_str())
    }
}

/// The parts before the refused one were granted. Of that one, half is the best guess; with no clue, a
/// quarter of everything is given up. If that fails too, the next fix narrows it further.
fn usable(planned: &DevicePlan, refused_bytes: Option<u64>) -> u64 {
    let held = &planned.allocation;
    let in_order =
        [held.weights_bytes - held.mapped_bytes, held.cache_bytes, held.compute_bytes, held.draft_bytes];
    let is_about = |part: &u64, refused: u64| refused <= part + part / 16 && refused >= part / 2;
    let refused = refused_bytes.and_then(|refused| {
        let candidates = in_order.iter().enumerate().filter(|(_, part)| is_about(part, refused));
        candidates.min_by_key(|(_, part)| part.abs_diff(refused))
    });
    planned.overhead_bytes
        + match refused {
            Some((index, part)) => in_order[..index].iter().sum::<u64>() + part / 2,
            None => in_order.iter().sum::<u64>() / 4 * 3,
        }
}
