//! The memory plan: what given settings will take on each device, and what `auto` and `max` should
//! be. Every size comes from the engine's allocator through [`Measure`]; this module only decides.

mod auto_drafter;
mod budget;
mod curves;
mod embedder;
mod fit;
mod fixes;
mod load_mode;
mod placement;
mod quickest;
mod resize;
mod saved;
mod search;
mod selection;
mod shortage;
mod slots;
mod tensor_limit;

use serde::{Deserialize, Serialize};

pub use budget::{cap_bytes, embedder_bytes};
pub use curves::{Curve, Estimator, curves, estimator};
pub use embedder::plan_embedder;
pub use resize::{Resize, plan_resize};
pub use saved::without_saved_contexts;
pub use selection::{gpus_of, pin_devices};
pub use shortage::Shortage;

use crate::memory::{Allocation, CPU, Device, device_label};
use crate::rules::Models;
use crate::settings::{ContextSize, Layers, Spec};
use crate::speed::{Speed, Work};
use crate::units::bytes;
use crate::{Code, Failure, Fix, Phase, Result, Settings, keys};

/// The engine allocates its cache in steps of this many tokens.
pub const CONTEXT_STEP: u32 = 256;

/// A dry run of settings that hold no `auto`.
pub type Measure<'a> = &'a mut dyn FnMut(&Settings) -> Result<Vec<Allocation>>;

/// How many seconds some work takes, if that is known or can be found out.
pub type Time<'a> = &'a mut dyn FnMut(&Work, Need) -> Option<f64>;

/// What a time is wanted for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Need {
    /// The plan depends on it, so it is worth timing the devices for.
    ToChoose,
    /// The speed of writing.
    ToShow,
}

pub struct Planner<'a> {
    pub models: &'a Models,
    /// Every device, the CPU included, with the memory that will be free for this load.
    pub devices: &'a [Device],
    pub math_cores: u32,
    /// Whether the system gives huge pages to a process's own memory.
    pub has_huge_pages: bool,
    pub measure: Measure<'a>,
    pub time: Time<'a>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Plan {
    pub fits: bool,
    /// With `auto` and `max` resolved.
    pub settings: Settings,
    /// The CPU, and then each device in use.
    pub devices: Vec<DevicePlan>,
    /// What was chosen for the user, a sentence each.
    pub notes: Vec<String>,
    /// What will make it slow, or could not be checked.
    pub warnings: Vec<String>,
    /// If it does not fit: by how much, and where.
    pub shortfall: Option<String>,
    /// Ranked by cost, and each planned to fit. [`Planner::fixes`] finds them.
    pub fixes: Vec<Fix>,
    /// None where it cannot be told, or the devices have not been timed.
    pub speed: Option<Speed>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct DevicePlan {
    #[serde(flatten)]
    pub allocation: Allocation,
    pub description: String,
    pub free_bytes: Option<u64>,
    /// The lesser of free memory and `memory-budget`, less `fit-target` and `other_models_bytes`.
    pub budget_bytes: Option<u64>,
    /// What the models that stay loaded beside this one take.
    pub other_models_bytes: u64,
    /// What the driver or the process takes beyond the buffers.
    pub overhead_bytes: u64,
    /// The part of `overhead_bytes` that is taken only as the context fills.
    pub scratch_bytes: u64,
    /// The part of `overhead_bytes` that checkpoints and the contexts of other chats may take.
    pub saved_bytes: u64,
    /// If not, it is an allowance.
    pub overhead_is_measured: bool,
    pub total_bytes: u64,
}

impl DevicePlan {
    /// Negative where there is room to spare. An unknown budget stands in nobody's way.
    pub fn excess(&self) -> i64 {
        self.budget_bytes.map_or(i64::MIN / 2, |budget| self.total_bytes as i64 - budget as i64)
    }

    /// As [`excess`](Self::excess), without the weights that can be read from disk as they are needed.
    fn hard_excess(&self) -> i64 {
        self.excess() - self.allocation.mapped_bytes as i64
    }
}

impl Plan {
    fn new(
        settings: Settings,
        devices: Vec<DevicePlan>,
        notes: Vec<String>,
        mut warnings: Vec<String>,
    ) -> Self {
        let mut shortfalls = Vec::new();
        for device in &devices {
            let name = device_label(&device.allocation.name);
            let Some(budget) = device.budget_bytes else {
                warnings.push(format!(
                    "{name} does not report its memory, so Plimsoll cannot tell what fits. \
                        Enter its size in the setting memory-budget."
                ));
                continue;
            };
            if device.hard_excess() > 0 {
                let cause = match (budget, device.other_models_bytes) {
                    (0, 0) => ", because the margin that is kept for other programs (fit-target) takes all \
                        the memory that is free or allowed"
                        .into(),
                    (_, 0) => String::new(),
                    (_, others) => format!(", after the {} that other models take", bytes(others)),
                };
                let [over, needed, budget] = [
                    device.hard_excess() as u64,
                    device.total_bytes - device.allocation.mapped_bytes,
                    budget,
                ]
                .map(bytes);
                shortfalls.push(format!(
                    "{name} is {over} short: these settings need {needed}, and Plimsoll may use \
                     {budget}{cause}."
                ));
            } else if device.excess() > 0 {
                let over = bytes(device.excess() as u64);
                warnings.push(format!(
                    "RAM is {over} short of holding the model, so part of it will be read from disk as it \
                     runs. That is very slow."
                ));
            }
        }
        let shortfall = (!shortfalls.is_empty()).then(|| shortfalls.join(" "));
        Self {
            fits: shortfall.is_none(),
            settings,
            devices,
            notes,
            warnings,
            shortfall,
            fixes: Vec::new(),
            speed: None,
        }
    }

    pub fn context_tokens(&self) -> u32 {
        match self.settings.get(&keys::CTX_SIZE) {
            ContextSize::Tokens(tokens) => tokens,
            ContextSize::Auto | ContextSize::Max => unreachable!("a plan's context is resolved"),
        }
    }

    /// Whether it holds all that it computes with. Otherwise the disk or the driver sets its speed.
    pub fn is_within_memory(&self) -> bool {
        !self.devices.is_empty() && self.devices.iter().all(|device| device.excess() <= 0)
    }

    /// The refusal of a plan that does not fit.
    pub fn refusal(&self) -> Option<Failure> {
        Some(Failure {
            fixes: self.fixes.clone(),
            ..Failure::new(Code::OutOfMemory, self.shortfall.as_ref()?).during(Phase::Planning)
        })
    }

    pub fn check_fit(&self) -> crate::Result<()> {
        self.refusal().map_or(Ok(()), Err)
    }

    /// Whether this plan, made in less memory than `best`, is worth having in order to keep other models loaded. It
    /// must put as much on the GPUs, read no more from the disk, and have at least half the context.
    pub fn is_nearly_as_good_as(&self, best: &Self) -> bool {
        let (own, theirs) = (self.outcome(), best.outcome());
        let from_disk = |plan: &Self| plan.devices.first().map_or(0, |cpu| cpu.excess().max(0));
        let is_same = |spec: &&Spec| self.settings.effective(spec) == best.settings.effective(spec);
        self.fits
            && own.gpu_layers >= theirs.gpu_layers
            && own.layers_with_cpu_experts <= theirs.layers_with_cpu_experts
            && 2 * own.context_tokens >= theirs.context_tokens
            && from_disk(self) <= from_disk(best)
            && [&keys::REPACK.spec, &keys::SPEC_TYPE.spec].iter().all(is_same)
    }

    pub fn outcome(&self) -> Outcome {
        Outcome {
            context_tokens: self.context_tokens(),
            gpu_layers: match self.settings.get(&keys::N_GPU_LAYERS) {
                Layers::Count(count) => count,
                Layers::Auto | Layers::All => u32::MAX,
            },
            layers_with_cpu_experts: self.settings.get(&keys::N_CPU_MOE).unwrap_or(0),
            free: self
                .devices
                .iter()
                .filter_map(|device| Some((device.allocation.name.clone(), device.free_bytes?)))
                .collect(),
        }
    }
}

/// What `auto` came to, kept from one load for comparing with the next of the same settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    context_tokens: u32,
    gpu_layers: u32,
    layers_with_cpu_experts: u32,
    free: Vec<(String, u64)>,
}

impl Outcome {
    /// What it has moved to the CPU that `earlier` had on a GPU.
    pub fn placement_lost_since(&self, earlier: &Self) -> Option<String> {
        let (now, then) = (self.layers_with_cpu_experts, earlier.layers_with_cpu_experts);
        if self.gpu_layers < earlier.gpu_layers {
            Some(format!("{} layers on the GPU instead of {}", self.gpu_layers, earlier.gpu_layers))
        } else {
            (now > then).then(|| format!("the experts of {now} layers on the CPU instead of {then}"))
        }
    }

    /// A sentence, if this is less than `earlier` because less memory is free.
    pub fn decline_since(&self, earlier: &Self) -> Option<String> {
        let lost = if let Some(lost) = self.placement_lost_since(earlier) {
            lost
        } else if self.context_tokens < earlier.context_tokens {
            let [now, then] = [self.context_tokens, earlier.context_tokens].map(crate::units::grouped);
            format!("a context of {now} instead of {then}")
        } else {
            return None;
        };
        let taken = self.free.iter().filter_map(|(name, now)| {
            let (_, then) = earlier.free.iter().find(|(other, _)| other == name)?;
            Some((then.checked_sub(*now).filter(|taken| *taken > 0)?, name))
        });
        // RAM drifts all the time, so a GPU that lost memory is the likelier cause.
        let (taken, name) = taken.max_by_key(|(taken, name)| (*name != CPU, *taken))?;
        Some(format!(
            "Other programs are using {} more of {name} than last time, so Plimsoll chose {lost}.",
            bytes(taken)
        ))
    }
}

#[cfg(test)]
mod tests;
