//! How a plan changes along one setting: for the chart, and for following a slider between dry runs.

use super::placement::gpu_layers;
use super::tensor_limit::TensorLimit;
use super::{CONTEXT_STEP, DevicePlan, Plan, Planner};
use crate::memory::Allocation;
use crate::settings::Spec;
use crate::{Code, Result, Settings, Value, keys, rules};

/// The cache types of different sizes: bf16 takes as much as f16, and iq4_nl as q4_0.
const CHARTED_TYPES: [&str; 7] = ["f32", "f16", "q8_0", "q5_1", "q5_0", "q4_1", "q4_0"];

pub struct Curve {
    pub cache_type: &'static str,
    /// Tokens of context, and what each device then takes.
    pub points: Vec<(u32, Vec<DevicePlan>)>,
}

/// A plan, with a second dry run along each slider to draw a straight line through.
pub struct Estimator {
    asked: Settings,
    plan: Plan,
    lines: Vec<Line>,
    /// The plan with one slot, where `auto` took more. An exact plan gives them up sooner than not fit.
    with_one_slot: Option<Vec<DevicePlan>>,
}

struct Line {
    spec: &'static Spec,
    from: u32,
    to: u32,
    /// Values above this change nothing more.
    most: u32,
    devices: Vec<DevicePlan>,
}

/// Memory against context, on the placement of `plan`.
pub fn curves(planner: &mut Planner, plan: &Plan) -> Result<Vec<Curve>> {
    let longest = planner
        .models
        .target
        .trained_context
        .unwrap_or(0)
        .max(plan.context_tokens())
        .min(keys::MAX_CONTEXT as u32);
    let mut curves = Vec::new();
    for cache_type in CHARTED_TYPES {
        let settings =
            plan.settings.clone().with(&keys::CACHE_TYPE_K, cache_type).with(&keys::CACHE_TYPE_V, cache_type);
        let longest = longest.min(TensorLimit::of(planner).longest_context(&settings));
        // A sliding window stops growing early, so the line bends once, before the middle point.
        let contexts =
            [CONTEXT_STEP, (longest / 2).min(4096), longest].map(|tokens| tokens.max(CONTEXT_STEP));
        let is_allowed = rules::check(&settings, planner.models);
        let point =
            |tokens| Ok((tokens, planner.weigh(settings.clone().with(&keys::CTX_SIZE, tokens))?.devices));
        match is_allowed.and_then(|()| contexts.map(point).into_iter().collect()) {
            Ok(points) => curves.push(Curve { cache_type, points }),
            Err(failure) if failure.code == Code::CacheTypeUnsupported => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(curves)
}

pub fn estimator(planner: &mut Planner, asked: &Settings, plan: &Plan) -> Result<Estimator> {
    let (context, slots) = (plan.context_tokens(), planner.models.target.layers + 1);
    let can_grow =
        context <= 16_384 && context + 8192 <= TensorLimit::of(planner).longest_context(&plan.settings);
    let other_context = if can_grow { context + 8192 } else { context.div_ceil(2) };
    let layers = gpu_layers(&plan.settings, &planner.models.target);
    let other_layers = if layers * 2 > slots { slots / 4 + 1 } else { slots };
    let mut sliders = vec![(&keys::CTX_SIZE.spec, context, other_context, u32::MAX)];
    if plan.devices.len() > 1 && other_layers != layers {
        sliders.push((&keys::N_GPU_LAYERS.spec, layers, other_layers, slots));
    }
    let mut lines = Vec::new();
    for (spec, from, to, most) in sliders {
        let mut settings = plan.settings.clone();
        settings.set(spec.key, to.into())?;
        lines.push(Line { spec, from, to, most, devices: planner.weigh(settings)?.devices });
    }
    let has_spare_slots = asked.get(&keys::PARALLEL).is_none() && rules::slots(&plan.settings) > 1;
    let with_one_slot =
        has_spare_slots.then(|| planner.weigh(plan.settings.clone().with(&keys::PARALLEL, 1))).transpose()?;
    let with_one_slot = with_one_slot.map(|candidate| candidate.devices);
    Ok(Estimator { asked: asked.clone(), plan: plan.clone(), lines, with_one_slot })
}

impl Estimator {
    /// A rough plan for `asked`, if it differs from the measured one by a slider's number alone.
    pub fn estimate(&self, asked: &Settings) -> Option<Plan> {
        let changed: Vec<_> = self.asked.differences(asked).filter(|spec| spec.needs_reload).collect();
        let [spec] = changed[..] else { return None };
        let line = self.lines.iter().find(|line| line.spec.key == spec.key)?;
        let value @ Value::Integer(number) = &asked.effective(spec) else { return None };
        let (from, to) = (f64::from(line.from), f64::from(line.to));
        let share = ((*number as f64).min(line.most.into()) - from) / (to - from);
        let is_elastic = asked.get(&keys::CACHE_RAM).is_none();
        let along = |steps: &[(&[DevicePlan], f64)]| -> Vec<_> {
            self.plan.devices.iter().map(|near| moved(near, steps, is_elastic)).collect()
        };
        let mut settings = self.plan.settings.clone();
        settings.set(spec.key, value.clone()).ok()?;
        let mut devices = along(&[(&line.devices, share)]);
        if let Some(alone) = &self.with_one_slot
            && devices.iter().any(|device| device.excess() > 0)
        {
            devices = along(&[(&line.devices, share), (alone, 1.0)]);
            settings = settings.with(&keys::PARALLEL, 1);
        }
        Some(Plan::new(settings, devices, Vec::new(), Vec::new()))
    }
}

/// `near`, after going a share of the way to each of some other plans.
fn moved(near: &DevicePlan, steps: &[(&[DevicePlan], f64)], is_elastic: bool) -> DevicePlan {
    let at = |part: fn(&DevicePlan) -> u64| {
        let change = |(plan, share): &(&[DevicePlan], f64)| {
            let far = plan.iter().find(|far| far.allocation.name == near.allocation.name).unwrap_or(near);
            share * (part(far) as f64 - part(near) as f64)
        };
        (part(near) as f64 + steps.iter().map(change).sum::<f64>()) as u64
    };
    let allocation = Allocation {
        weights_bytes: at(|plan| plan.allocation.weights_bytes),
        mapped_bytes: at(|plan| plan.allocation.mapped_bytes),
        cache_bytes: at(|plan| plan.allocation.cache_bytes),
        compute_bytes: at(|plan| plan.allocation.compute_bytes),
        draft_bytes: at(|plan| plan.allocation.draft_bytes),
        draft_cache_bytes: at(|plan| plan.allocation.draft_cache_bytes),
        ..near.allocation.clone()
    };
    let overhead_bytes = at(|plan| plan.overhead_bytes);
    let total_bytes = allocation.buffer_bytes() + overhead_bytes;
    let mut device = DevicePlan { allocation, overhead_bytes, total_bytes, ..near.clone() };
    // An exact plan would leave less to other chats sooner than not fit.
    let given_up = if is_elastic { device.saved_bytes.min(device.excess().max(0) as u64) } else { 0 };
    for figure in [&mut device.saved_bytes, &mut device.overhead_bytes, &mut device.total_bytes] {
        *figure = figure.saturating_sub(given_up);
    }
    device
}
