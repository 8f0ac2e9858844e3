//! What the engine holds after real work, against its plan.

use super::Finding;
use crate::memory::device_label;
use crate::plan::DevicePlan;
use crate::units::{MIB, bytes};
use crate::{Code, Failure, Result};

/// Allocators and drivers round up.
const SLACK_BYTES: u64 = 32 * MIB;
const SLACK_SHARE: u64 = 20;

pub struct Held<'a> {
    pub planned: &'a DevicePlan,
    /// By the engine's own allocator.
    pub buffer_bytes: u64,
    /// By the system, where it tells.
    pub measured_bytes: Option<u64>,
    /// What the driver has moved from the card into RAM.
    pub spilled_bytes: Option<u64>,
}

/// More than planned is a failure only once it has eaten the margin too.
pub fn judge_memory(devices: &[Held], margin_bytes: u64) -> Result<Finding> {
    let mut sentences = Vec::new();
    for Held { planned, buffer_bytes, measured_bytes, spilled_bytes } in devices {
        let (name, held) = (device_label(&planned.allocation.name), measured_bytes.unwrap_or(*buffer_bytes));
        let expected =
            if measured_bytes.is_some() { planned.total_bytes } else { planned.allocation.buffer_bytes() };
        let figures = match measured_bytes {
            Some(_) => format!(
                "The model uses {} of {name}, and the plan expected {}.",
                bytes(held),
                bytes(expected)
            ),
            None => format!(
                "The engine has set aside {} of {name}, and the plan expected {}. The system does not report \
                 what else it uses.",
                bytes(held),
                bytes(expected)
            ),
        };
        let failed =
            |message: String| Err(Failure::new(Code::OutOfMemory, message).with_evidence([figures.clone()]));
        if let Some(spilled) = spilled_bytes {
            return failed(format!(
                "{} of {name} has spilled into RAM, which is far slower. Close other programs, or use a \
                 smaller context.",
                bytes(*spilled)
            ));
        }
        let is_over_plan = held > expected + expected / SLACK_SHARE + SLACK_BYTES;
        if is_over_plan && planned.budget_bytes.is_some_and(|budget| held > budget + margin_bytes) {
            return failed(format!(
                "The engine takes {} more of {name} than planned, and there is no room for that much.",
                bytes(held - expected)
            ));
        }
        sentences.push(figures);
        sentences.extend(
            (measured_bytes.is_some() && planned.saved_bytes > 0)
                .then(|| format!("{} of that plan is room for saved contexts.", bytes(planned.saved_bytes))),
        );
        sentences.extend(is_over_plan.then(|| "That is over the plan, but there is room for it.".to_owned()));
    }
    Ok(Finding::Passed(sentences.join(" ")))
}
