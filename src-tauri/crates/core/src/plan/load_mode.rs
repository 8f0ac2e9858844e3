//! Resolves `load-mode=auto`: whether the weights that stay in RAM are mapped from the file or copied.

use super::Planner;
use super::placement::Candidate;
use crate::memory::DeviceKind;
use crate::{Result, keys, rules};

pub(super) fn with_load_mode(
    planner: &mut Planner,
    candidate: Candidate,
    notes: &mut Vec<String>,
) -> Result<Candidate> {
    let Some(reason) = reason_to_copy(planner, &candidate) else { return Ok(candidate) };
    let copied = planner.weigh(candidate.settings.clone().with(&keys::LOAD_MODE, "none"))?;
    if copied.cpu().excess() > 0 {
        return Ok(candidate);
    }
    notes.push(reason.into());
    Ok(copied)
}

fn reason_to_copy(planner: &Planner, candidate: &Candidate) -> Option<&'static str> {
    if candidate.settings.get(&keys::LOAD_MODE) != "auto" {
        return None;
    }
    // A copy cannot be dropped when RAM runs short, and Windows pins half of RAM at most.
    let has_room_for_two = candidate.cpu().excess() + candidate.cpu().allocation.weights_bytes as i64 <= 0;
    let is_used = |name: &String| candidate.devices.iter().any(|used| used.allocation.name == *name);
    let mut local =
        planner.devices.iter().filter(|it| !matches!(it.kind, DeviceKind::Cpu | DeviceKind::Remote));
    if !local.any(|gpu| is_used(&gpu.name)) {
        // A CPU reads weights about a tenth faster from huge pages, which a mapped file does not get.
        return (planner.has_huge_pages && has_room_for_two && candidate.devices.len() == 1).then_some(
            "The weights are copied into RAM instead of being mapped from the file, because that \
                is faster on this computer.",
        );
    }
    if rules::has_weights_on_cpu(&candidate.settings, planner.models.target.layers) {
        return has_room_for_two.then_some(
            "The weights that stay in RAM are copied there instead of being mapped from the file, so \
                 that the GPU can fetch them faster.",
        );
    }
    // Windows keeps all of a mapped file in the working set, also the parts that went to the GPU.
    Some(
        "The file is read and not mapped into memory, so the part of the model that is on the GPU does not \
         also take up RAM.",
    )
}
