//! Builds the models and contexts that settings ask for. A load and a dry run both come through
//! here, so that a plan cannot leave out something that a load allocates.

use std::rc::Rc;

use plimsoll_core::memory::{Allocation, CPU};
use plimsoll_core::rules::{self, Drafter};
use plimsoll_core::settings::lists;
use plimsoll_core::{Settings, keys};
use plimsoll_protocol::Outline;

use crate::error::{Error, Result};
use crate::llama::{Context, ContextOptions, Devices, Drafting, Loading, Model, Placement, Role};

/// llama-server's pattern for a layer's expert tensors.
const EXPERTS: &str = r"\.ffn_(up|down|gate|gate_up)_(ch|)exps";
/// How much of the progress bar the model takes when a draft model follows.
const TARGET_SHARE: f32 = 0.8;

pub enum Run<'a> {
    Real(&'a mut dyn FnMut(f32)),
    Dry { target: &'a Outline, drafter: Option<&'a Outline> },
}

pub fn build(devices: &Devices, settings: &Settings, mut run: Run) -> Result<Drafting> {
    let kind = Drafter::of(settings);
    let target_placement = place_target(devices, settings)?;
    let draft_placement = place_drafter(devices, settings, &target_placement)?;
    let target_share = if draft_placement.is_some() { TARGET_SHARE } else { 1.0 };
    let is_dry = matches!(run, Run::Dry { .. });
    let mut load = |placement: &Placement, is_target: bool| match &mut run {
        Run::Real(progress) => {
            let (from, to) = if is_target { (0.0, target_share) } else { (target_share, 1.0) };
            Model::load(placement, settings, Loading::Real(&mut |part| progress(from + part * (to - from))))
        }
        Run::Dry { target, drafter } => {
            let outline = if is_target { Some(*target) } else { *drafter };
            Model::load(
                placement,
                settings,
                Loading::Dry(outline.ok_or_else(|| Error::broke("no drafter's outline"))?),
            )
        }
    };

    let speculates = settings.get(&keys::SPEC_TYPE) != "none";
    let longest_draft = settings.get(&keys::SPEC_DRAFT_N_MAX).filter(|_| speculates).unwrap_or(0);
    // Each snapshot is another copy of a recurrent state: worth it for short drafts at every step.
    let state_snapshots = if kind.is_some_and(Drafter::reads_hidden_states) { longest_draft } else { 0 };
    let model = Rc::new(load(&target_placement, true)?);
    let options = ContextOptions {
        cache_type_k: settings.get(&keys::CACHE_TYPE_K),
        cache_type_v: settings.get(&keys::CACHE_TYPE_V),
        role: Role::Target { outputs: longest_draft + 1, state_snapshots },
    };
    let target = Context::new(Rc::clone(&model), settings, &options)?;
    let Some(kind) = kind else { return Drafting::new(target, None, settings) };

    let draft_model = draft_placement.map_or(Ok(model), |placement| load(&placement, false).map(Rc::new))?;
    let options = ContextOptions {
        cache_type_k: settings.get(&keys::SPEC_DRAFT_TYPE_K),
        cache_type_v: settings.get(&keys::SPEC_DRAFT_TYPE_V),
        role: Role::Drafter { target: &target, kind },
    };
    let drafter = Context::new(draft_model, settings, &options)?;
    // Starting this kind changes no buffer, and compares the vocabularies that a dry run skips.
    if is_dry && kind == Drafter::Simple {
        return Ok(Drafting::idle(target, Some(drafter)));
    }
    Drafting::new(target, Some(drafter), settings)
}

fn place_target<'a>(devices: &'a Devices, settings: &Settings) -> Result<Placement<'a>> {
    let (gpus, cpu) = (devices.named(&settings.get(&keys::DEVICE))?, devices.find(CPU)?);
    let own = settings.get(&keys::OVERRIDE_TENSOR);
    let own = lists::overrides(&own).unwrap_or_default().into_iter();
    let mut overrides = own
        .map(|(pattern, name)| Ok((pattern.to_owned(), devices.find(name)?)))
        .collect::<Result<Vec<_>>>()?;
    let layers_with_cpu_experts = settings.get(&keys::N_CPU_MOE).unwrap_or(0);
    if settings.get(&keys::CPU_MOE) {
        overrides.push((EXPERTS.into(), cpu));
    } else if layers_with_cpu_experts > 0 {
        let numbers: Vec<_> = (0..layers_with_cpu_experts).map(|layer| layer.to_string()).collect();
        overrides.push((format!(r"blk\.({}){EXPERTS}", numbers.join("|")), cpu));
    }
    Ok(Placement {
        path: settings.get(&keys::MODEL).ok_or_else(|| Error::broke("the app named no model"))?,
        layers: settings.get(&keys::N_GPU_LAYERS),
        // With no shares llama.cpp would split by the free memory of the moment, and so not as planned.
        shares: lists::shares(&settings.get(&keys::TENSOR_SPLIT))
            .filter(|shares| !shares.is_empty())
            .unwrap_or(vec![1.0; gpus.len()]),
        only: (settings.get(&keys::SPLIT_MODE) == "none").then(|| settings.get(&keys::MAIN_GPU)),
        with_mtp_layers: Drafter::of(settings) == Some(Drafter::Mtp)
            && rules::draft_model_path(settings).is_none(),
        devices: gpus,
        overrides,
    })
}

fn place_drafter<'a>(
    devices: &'a Devices,
    settings: &Settings,
    target: &Placement<'a>,
) -> Result<Option<Placement<'a>>> {
    let Some(path) = rules::draft_model_path(settings) else { return Ok(None) };
    let (gpus, shares, only) = match settings.get(&keys::SPEC_DRAFT_DEVICE).as_str() {
        "auto" => (target.devices.clone(), target.shares.clone(), target.only),
        list => devices.named(list).map(|gpus| (gpus.clone(), vec![1.0; gpus.len()], None))?,
    };
    let layers = settings.get(&keys::SPEC_DRAFT_NGL);
    let with_mtp_layers = Drafter::of(settings) == Some(Drafter::Mtp);
    Ok(Some(Placement { path, devices: gpus, layers, shares, only, overrides: Vec::new(), with_mtp_layers }))
}

/// What the target and its drafter hold on each device, from llama.cpp's allocator.
pub fn allocations(devices: &Devices, target: &Context, drafter: Option<&Context>) -> Vec<Allocation> {
    let mut all = target.allocations(devices);
    let Some(drafter) = drafter else { return all };
    // An MTP context on the target's own model reports the target's weights once more.
    let has_own_weights = !Rc::ptr_eq(&target.model, &drafter.model);
    for part in drafter.allocations(devices) {
        let mut sum = Allocation::on(&all, &part.name);
        sum.draft_bytes =
            part.cache_bytes + part.compute_bytes + if has_own_weights { part.weights_bytes } else { 0 };
        sum.draft_cache_bytes = part.cache_bytes;
        all.retain(|other| other.name != part.name);
        all.push(sum);
    }
    all
}
