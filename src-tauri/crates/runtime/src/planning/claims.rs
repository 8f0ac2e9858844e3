//! A plan in the ledger's terms, and the ledger in the planner's.

use plimsoll_core::keys;
use plimsoll_core::memory::{Allocation, CPU, Device, DeviceKind, OtherModels};
use plimsoll_core::plan::{Plan, cap_bytes};
use plimsoll_core::units::MIB;

use super::Survey;
use crate::ledger::{self, Claim, Demand, Pools};

/// One card has one pool, whichever backend drives it.
fn pool_of(device: &Device) -> Option<String> {
    match device.kind {
        DeviceKind::Cpu => Some(CPU.into()),
        DeviceKind::Remote => None,
        _ => Some(device.pci_address.as_ref().unwrap_or(&device.name).clone()),
    }
}

pub(super) fn leave_room<'a>(survey: &mut Survey, claims: impl IntoIterator<Item = &'a Claim> + Clone) {
    for device in &mut survey.devices {
        let (bytes, limit_bytes) =
            pool_of(device).map(|pool| ledger::total(claims.clone(), &pool)).unwrap_or_default();
        device.other_models = OtherModels { bytes, limit_bytes };
    }
}

/// The RPC servers that a load of `plan` connects to.
pub(super) fn servers_of(plan: &Plan, survey: &Survey) -> Vec<String> {
    let named = [&keys::DEVICE, &keys::SPEC_DRAFT_DEVICE].map(|key| plan.settings.get(key)).join(",");
    let devices = named.split(',').filter_map(|name| survey.device(name));
    devices
        .filter(|device| device.kind == DeviceKind::Remote)
        .map(|device| device.description.clone())
        .collect()
}

/// `survey` is as it was for the plan.
pub(super) fn demand_of(plan: &Plan, survey: &Survey) -> Demand {
    let mut demand = Demand { is_forced: !plan.fits || plan.devices.is_empty(), ..Demand::default() };
    let margin = u64::from(plan.settings.get(&keys::FIT_TARGET)) * MIB;
    let mut borrowed = 0;
    for planned in &plan.devices {
        let Some(device) = survey.device(&planned.allocation.name) else { continue };
        let Some(pool) = pool_of(device) else { continue };
        // Weights beyond RAM stay on disk, and the embedding model makes a claim of its own.
        let on_disk = planned.allocation.mapped_bytes.min(planned.excess().max(0) as u64);
        *demand.claim.bytes.entry(pool.clone()).or_default() +=
            planned.total_bytes - planned.allocation.embedding_bytes - on_disk;
        demand
            .capacity
            .extend(planned.budget_bytes.map(|budget| (pool.clone(), budget + planned.other_models_bytes)));
        demand
            .claim
            .limits
            .extend(cap_bytes(&plan.settings, &device.name).map(|cap| (pool, cap.saturating_sub(margin))));
        borrowed += device.borrowed_bytes(planned.total_bytes);
    }
    // The CPU's budget has had what a GPU borrows taken out of it.
    for pools in [&mut demand.claim.bytes, &mut demand.capacity, &mut demand.claim.limits] {
        pools.entry(CPU.into()).and_modify(|bytes| *bytes += borrowed);
    }
    // A server talks to one client at a time, however much memory it has.
    for pool in servers_of(plan, survey).iter().map(|server| format!("server {server}")) {
        demand.claim.bytes.insert(pool.clone(), 1);
        demand.capacity.insert(pool, 1);
    }
    demand
}

/// For a load that no dry run could measure.
pub(crate) fn held_bytes(allocations: &[Allocation], survey: &Survey) -> Pools {
    let entry = |held: &Allocation| Some((pool_of(survey.device(&held.name)?)?, held.buffer_bytes()));
    allocations.iter().filter_map(entry).collect()
}
