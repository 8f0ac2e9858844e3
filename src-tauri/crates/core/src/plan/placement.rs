//! The ways to lay a model over the devices, from the fastest to the one that needs least of them.

use super::selection::{Selection, names};
use super::tensor_limit::TensorLimit;
use super::{DevicePlan, Planner, budget};
use crate::memory::{CPU, Device};
use crate::model::ModelInfo;
use crate::settings::{Layers, lists};
use crate::{Result, Settings, keys};

/// How often a split over several devices is corrected before it is taken as it is.
const REBALANCES: usize = 6;

/// Rung 0 has everything on the GPUs. Each next one moves a layer's experts to the CPU, since few of
/// them work on any one token, and once those are gone, a whole layer. What the user set stays.
pub(super) struct Ladder {
    /// The model's layers and its output.
    slots: u32,
    expert_rungs: u32,
    layer_rungs: u32,
}

impl Ladder {
    pub fn new(settings: &Settings, model: &ModelInfo) -> Self {
        let slots = model.layers + 1;
        let is_auto = settings.get(&keys::N_GPU_LAYERS) == Layers::Auto;
        let experts_are_free =
            model.has_experts && settings.get(&keys::N_CPU_MOE).is_none() && !settings.get(&keys::CPU_MOE);
        Self {
            slots,
            expert_rungs: if is_auto && experts_are_free { model.layers } else { 0 },
            layer_rungs: if is_auto { slots } else { 0 },
        }
    }

    pub fn last(&self) -> u32 {
        self.expert_rungs + self.layer_rungs
    }

    pub fn at(&self, rung: u32, mut settings: Settings) -> Settings {
        if self.layer_rungs > 0 {
            settings =
                settings.with(&keys::N_GPU_LAYERS, self.slots - rung.saturating_sub(self.expert_rungs));
        }
        if self.expert_rungs > 0
            || settings.get(&keys::N_CPU_MOE).is_none() && settings.is_set(&keys::N_CPU_MOE.spec)
        {
            settings = settings.with(&keys::N_CPU_MOE, rung.min(self.expert_rungs));
        }
        settings
    }
}

pub(super) fn gpu_layers(settings: &Settings, model: &ModelInfo) -> u32 {
    match settings.get(&keys::N_GPU_LAYERS) {
        Layers::Count(count) => count.min(model.layers + 1),
        Layers::Auto | Layers::All => model.layers + 1,
    }
}

/// Settings with no `auto` left, and what they take.
pub(super) struct Candidate {
    pub settings: Settings,
    pub devices: Vec<DevicePlan>,
}

impl Candidate {
    pub fn cpu(&self) -> &DevicePlan {
        &self.devices[0]
    }

    pub fn gpu_excess(&self) -> i64 {
        self.devices[1..].iter().map(DevicePlan::excess).max().unwrap_or(i64::MIN / 2)
    }
}

impl Planner<'_> {
    /// One dry run of settings whose devices go by their present names.
    pub(super) fn weigh(&mut self, settings: Settings) -> Result<Candidate> {
        TensorLimit::of(self).check(&settings)?;
        let allocations = (self.measure)(&settings)?;
        let is_in_use = |device: &&Device| {
            device.name == CPU
                || allocations.iter().any(|held| held.name == device.name && held.buffer_bytes() > 0)
        };
        let in_use: Vec<_> = self.devices.iter().filter(is_in_use).collect();
        Ok(Candidate { devices: budget::weigh(&settings, self.models, &in_use, &allocations), settings })
    }

    /// Weighs `settings` on `gpus`, and unless the user split the model, splits it so that it fits if it can.
    pub(super) fn place(&mut self, settings: Settings, gpus: &[&Device]) -> Result<Candidate> {
        let settings = settings.with(&keys::DEVICE, names(gpus).as_str());
        if !splits_freely(&settings, gpus) {
            return self.weigh(settings);
        }
        let mut layers = self.split_by_budget(&settings, gpus);
        let mut best: Option<Candidate> = None;
        for _ in 0..REBALANCES {
            let shares = layers.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
            let candidate = self.weigh(settings.clone().with(&keys::TENSOR_SPLIT, shares.as_str()))?;
            let moved = candidate.gpu_excess() > 0 && move_layers(&mut layers, gpus, &candidate);
            best = [best, Some(candidate)].into_iter().flatten().min_by_key(Candidate::gpu_excess);
            if !moved {
                break;
            }
        }
        Ok(best.expect("there is always one round"))
    }

    /// Each device's room for buffers, or `None` where it is unknown.
    pub(super) fn rooms(&self, settings: &Settings, gpus: &[&Device]) -> Vec<Option<u64>> {
        let cpu = self.devices.iter().filter(|device| device.name == CPU);
        let empty =
            budget::weigh(settings, self.models, &cpu.chain(gpus.iter().copied()).collect::<Vec<_>>(), &[]);
        empty[1..].iter().map(|plan| Some(plan.budget_bytes?.saturating_sub(plan.overhead_bytes))).collect()
    }

    /// Whole layers, which add up to the layers on the GPUs, so that llama.cpp's rounding moves none.
    fn split_by_budget(&self, settings: &Settings, gpus: &[&Device]) -> Vec<u32> {
        let rooms = self.rooms(settings, gpus);
        let largest = rooms.iter().flatten().max().copied().unwrap_or(1);
        let rooms: Vec<_> = rooms.iter().map(|room| room.unwrap_or(largest).max(1) as f64).collect();
        let mut layers = vec![0; gpus.len()];
        for _ in 0..gpu_layers(settings, &self.models.target).max(1) {
            let load = |index: &usize| f64::from(layers[*index] + 1) / rooms[*index];
            let emptiest = (0..gpus.len()).min_by(|a, b| load(a).total_cmp(&load(b)));
            layers[emptiest.unwrap_or(0)] += 1;
        }
        layers
    }
}

pub(super) fn splits_freely(settings: &Settings, gpus: &[&Device]) -> bool {
    let is_unset = lists::shares(&settings.get(&keys::TENSOR_SPLIT)).is_none_or(|shares| shares.is_empty());
    gpus.len() > 1 && is_unset && settings.get(&keys::SPLIT_MODE) != "none"
}

/// Moves layers from the fullest device to the emptiest, if that one has room.
fn move_layers(layers: &mut [u32], gpus: &[&Device], candidate: &Candidate) -> bool {
    let plan = |index: usize| candidate.devices.iter().find(|plan| plan.allocation.name == gpus[index].name);
    let with_plans = || (0..gpus.len()).filter_map(|index| Some((index, plan(index)?)));
    let (Some((from, fullest)), Some((to, emptiest))) = (
        with_plans().max_by_key(|(_, plan)| plan.excess()),
        with_plans().min_by_key(|(_, plan)| plan.excess()),
    ) else {
        return false;
    };
    if layers[from] == 0 || from == to || emptiest.excess() >= 0 {
        return false;
    }
    let layer_bytes = ((fullest.allocation.weights_bytes + fullest.allocation.cache_bytes)
        / u64::from(layers[from]))
    .max(1);
    let needed = (fullest.excess().max(0) as u64).div_ceil(layer_bytes);
    let count =
        needed.min(emptiest.excess().unsigned_abs() / layer_bytes).clamp(1, layers[from].into()) as u32;
    layers[from] -= count;
    layers[to] += count;
    true
}

impl Selection<'_> {
    /// Whether the user left the choice of devices to us.
    pub fn is_open(&self) -> bool {
        self.settings.get(&keys::DEVICE) == "auto" && self.settings.get(&keys::OVERRIDE_TENSOR).is_empty()
    }
}
