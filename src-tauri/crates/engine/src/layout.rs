//! Builds the models and contexts that settings ask for. A load and a dry run both come through
//! here, so that a plan cannot leave out something that a load allocates.

use std::rc::Rc;

use plimsoll_core::memory::{Allocation, CPU};
use plimsoll_core::rules::{self, DraftLengths};
use plimsoll_core::settings::lists;
use plimsoll_core::speculation::{Drafter, Speculation};
use plimsoll_core::{Settings, keys};
use plimsoll_protocol::Outline;

use crate::error::{Error, Result};
use crate::llama::{
    Adapters, Context, ContextOptions, Contexts, Devices, Embedder, Loading, Model, Placement,
    ProjectorSetup, Role,
};

/// llama-server's pattern for a layer's expert tensors.
const EXPERTS: &str = r"\.ffn_(up|down|gate|gate_up)_(ch|)exps";
/// How much of the progress bar the model takes when a draft model follows.
const TARGET_SHARE: f32 = 0.8;

pub enum Run<'a> {
    Real(&'a mut dyn FnMut(f32)),
    Dry { target: &'a Outline, drafter: Option<&'a Outline> },
}

/// The weights, which outlast a context that is made again.
pub struct Models {
    pub target: Rc<Model>,
    pub adapters: Adapters,
    /// None also for MTP layers that are part of the target.
    drafter: Option<Rc<Model>>,
    is_dry: bool,
}

pub fn load(devices: &Devices, settings: &Settings, mut run: Run) -> Result<Models> {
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
    let target = Rc::new(load(&target_placement, true)?);
    let drafter = draft_placement.map(|placement| load(&placement, false).map(Rc::new)).transpose()?;
    let adapters = Adapters::load(&target, &settings.get(&keys::LORA), is_dry)?;
    Ok(Models { target, adapters, drafter, is_dry })
}

/// Every adapter is on, as that takes the most memory.
pub fn contexts(models: &Models, settings: &Settings) -> Result<Contexts> {
    let (kind, lengths, is_dry) = (Drafter::of(settings), DraftLengths::of(settings), models.is_dry);
    // Each snapshot is another copy of a recurrent state: worth it for short drafts at every step.
    let state_snapshots = if kind.is_some_and(Drafter::reads_hidden_states) { lengths.drafter } else { 0 };
    let options = ContextOptions {
        cache_type_k: settings.get(&keys::CACHE_TYPE_K),
        cache_type_v: settings.get(&keys::CACHE_TYPE_V),
        role: Role::Target { outputs: rules::most_outputs(settings), state_snapshots },
    };
    let mut target = Context::new(Rc::clone(&models.target), settings, &options)?;
    models.adapters.apply(&mut target, &vec![1.0; models.adapters.count()])?;
    let mut contexts = Contexts { ngrams: Vec::new(), drafting: None, drafter: None, target };
    let ngrams = Speculation::of(settings).ngrams;
    if !ngrams.is_empty() && !is_dry {
        contexts.start_ngrams(&ngrams, lengths.lookup)?;
    }
    let Some(kind) = kind else { return Ok(contexts) };

    // It drafts for one sequence at a time, but llama.cpp wants an output for each.
    let outputs = if kind.drafts_blocks() { lengths.drafter + 1 } else { 1 }.max(rules::slots(settings));
    let draft_model = Rc::clone(models.drafter.as_ref().unwrap_or(&models.target));
    let options = ContextOptions {
        cache_type_k: settings.get(&keys::SPEC_DRAFT_TYPE_K),
        cache_type_v: settings.get(&keys::SPEC_DRAFT_TYPE_V),
        role: Role::Drafter { target: &contexts.target, kind, outputs },
    };
    contexts.drafter = Some(Context::new(draft_model, settings, &options)?);
    // Starting this kind changes no buffer, and compares the vocabularies that a dry run skips.
    if !(is_dry && kind == Drafter::Simple) {
        contexts.start_drafter(kind.word(), lengths.drafter, settings.get(&keys::SPEC_DRAFT_P_MIN))?;
    }
    Ok(contexts)
}

/// With what it holds on each device.
pub fn build_embedder(
    devices: &Devices,
    settings: &Settings,
    loading: Loading,
) -> Result<(Embedder, Vec<Allocation>)> {
    let embedder =
        Embedder::new(Model::load(&place_target(devices, settings)?, settings, loading)?, settings)?;
    let mut all = embedder.context.allocations(devices);
    let mut on_cpu = Allocation::on(&all, CPU);
    on_cpu.compute_bytes += embedder.output_bytes();
    all.retain(|held| held.name != CPU);
    all.push(on_cpu);
    Ok((embedder, all))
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

/// What the target, its adapters, its speculation and its projector hold on each device, from llama.cpp's allocator.
pub fn allocations(
    devices: &Devices,
    settings: &Settings,
    models: &Models,
    contexts: &Contexts,
) -> Result<Vec<Allocation>> {
    let Contexts { target, drafter, .. } = contexts;
    let mut all = target.allocations(devices);
    for (buffer_type, bytes) in models.adapters.sizes() {
        // Each lies beside a weight, so its device is listed.
        let beside = all.iter_mut().filter(|held| held.name == devices.owner_of(&buffer_type));
        beside.for_each(|held| held.weights_bytes += bytes);
    }
    let mut add_draft = |name: &str, bytes: u64, cache_bytes: u64| {
        let mut sum = Allocation::on(&all, name);
        sum.draft_bytes += bytes;
        sum.draft_cache_bytes += cache_bytes;
        all.retain(|other| other.name != name);
        all.push(sum);
    };
    let longest_draft = DraftLengths::of(settings).longest() as usize;
    for context in drafter.iter().chain([target]).filter(|context| longest_draft > context.free_rollback) {
        add_draft(CPU, context.model.recurrent_state_bytes(), 0);
    }
    if let Some(drafter) = drafter {
        // An MTP context on the target's own model reports the target's weights once more.
        let has_own_weights = !Rc::ptr_eq(&target.model, &drafter.model);
        for part in drafter.allocations(devices) {
            let weights_bytes = if has_own_weights { part.weights_bytes } else { 0 };
            add_draft(&part.name, weights_bytes + part.cache_bytes + part.compute_bytes, part.cache_bytes);
        }
    }
    if all.iter().all(|held| held.name != CPU) {
        all.push(Allocation::on(&[], CPU));
    }
    let checkpoint_bytes = checkpoint_bytes(contexts, Drafter::of(settings));
    all.iter_mut().filter(|held| held.name == CPU).for_each(|held| held.checkpoint_bytes = checkpoint_bytes);
    let projector = ProjectorSetup::of(devices, settings)?;
    for (name, bytes) in projector.as_ref().map(ProjectorSetup::measure).transpose()?.into_iter().flatten() {
        let held = Allocation::on(&all, name);
        all.retain(|other| other.name != name);
        all.push(Allocation {
            weights_bytes: held.weights_bytes + bytes.at_largest,
            projector_bytes: bytes.at_largest,
            reserved_bytes: bytes.at_largest.saturating_sub(bytes.at_warm_up),
            ..held
        });
    }
    let cap = projector.and_then(|projector| projector.token_cap);
    all.iter_mut().filter(|held| held.name == CPU).for_each(|held| held.image_token_cap = cap);
    Ok(all)
}

/// 0 if the model needs none. A plain small drafter is no reason for them, as it can read again by itself.
pub fn checkpoint_bytes(Contexts { target, drafter, .. }: &Contexts, kind: Option<Drafter>) -> u64 {
    let drafter =
        drafter.as_ref().filter(|_| target.forgets() || kind.is_some_and(Drafter::reads_hidden_states));
    target.checkpoint_bytes() + drafter.map_or(0, Context::checkpoint_bytes)
}

/// That of the GPU with the most weights, or else the CPU's.
pub fn main_backend(devices: &Devices, allocations: &[Allocation]) -> Result<String> {
    let on_gpus = allocations.iter().filter(|held| held.name != CPU && held.weights_bytes > 0);
    let name = on_gpus.max_by_key(|held| held.weights_bytes).map_or(CPU, |held| &held.name);
    Ok(devices.find(name)?.backend().to_owned())
}
