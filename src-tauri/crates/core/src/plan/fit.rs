//! Resolves `auto` and `max`: first the fastest placement that holds the least context allowed, then
//! the largest context that this placement holds.

use super::auto_drafter::with_drafter_if_room;
use super::load_mode::with_load_mode;
use super::placement::{Candidate, Ladder, gpu_layers, splits_freely};
use super::quickest::{Placed, quickest_placement};
use super::search::first_fitting;
use super::selection::{Selection, names, select};
use super::slots::with_slots;
use super::tensor_limit::TensorLimit;
use super::{CONTEXT_STEP, Plan, Planner, saved};
use crate::memory::{Device, DeviceKind};
use crate::model::ModelInfo;
use crate::settings::{ContextSize, Layers};
use crate::units::grouped;
use crate::{Result, Settings, keys, rules};

const AUTO_CONTEXT_CAP: u32 = 32_768;

struct Contexts {
    least: u32,
    most: u32,
    /// Why there is no more than `most`. None if the user set it.
    limit: Option<&'static str>,
}

impl Contexts {
    fn new(settings: &Settings, model: &ModelInfo) -> Self {
        let trained = model.trained_context.unwrap_or(AUTO_CONTEXT_CAP).clamp(1, keys::MAX_CONTEXT as u32);
        let minimum = settings.get(&keys::FIT_CTX).next_multiple_of(CONTEXT_STEP);
        let cap = AUTO_CONTEXT_CAP.max(minimum);
        let (most, limit) = match settings.get(&keys::CTX_SIZE) {
            ContextSize::Tokens(tokens) => return Self { least: tokens, most: tokens, limit: None },
            ContextSize::Auto if cap < trained => {
                (cap, "to start with. It grows when a chat needs more and there is room")
            }
            ContextSize::Auto | ContextSize::Max => (trained, "the model's own limit"),
        };
        Self { least: minimum.min(most), most, limit: Some(limit) }
    }

    /// For `auto` and `max`. A number that is too large is refused when it is weighed.
    fn within_driver_limit(self, longest: u32) -> Self {
        if self.limit.is_none() || self.most <= longest {
            return self;
        }
        let limit = Some("the most that the graphics driver allows for this model");
        Self { most: longest.max(self.least), limit, ..self }
    }

    fn steps(&self) -> u32 {
        (self.most - self.least).div_ceil(CONTEXT_STEP)
    }

    fn below_most(&self, steps: u32) -> u32 {
        (self.least + (self.steps() - steps) * CONTEXT_STEP).min(self.most)
    }
}

impl Planner<'_> {
    /// The plan has no fixes yet, as they take many more dry runs.
    pub fn plan(&mut self, asked: &Settings) -> Result<Plan> {
        rules::check(asked, self.models)?;
        let mut selection = select(asked, self.devices)?;
        rules::check_kernels(&selection.settings, &selection.gpus)?;
        let mut notes = std::mem::take(&mut selection.notes);
        let mut warnings = std::mem::take(&mut selection.warnings);
        let (model, unresolved) = (&self.models.target, selection.settings.clone());
        let mut other_notes = Vec::new();
        selection.settings = rules::resolve(&unresolved, self.models, self.math_cores, &mut other_notes);

        let on_gpus = selection.settings.clone().with(&keys::DEVICE, names(&selection.gpus).as_str());
        let contexts =
            Contexts::new(asked, model).within_driver_limit(TensorLimit::of(self).longest_context(&on_gpus));
        let fitted = match self.all_on_one_device(&selection, &contexts)? {
            Some(candidate) => candidate,
            None => {
                let (settings, gpus) =
                    quickest_placement(self, asked, &selection, contexts.least, &mut notes)?;
                self.largest_context(settings, &gpus, &contexts)?
            }
        };
        let fitted = with_drafter_if_room(self, fitted, &unresolved, &mut other_notes)?;
        let fitted = with_slots(self, fitted, &mut other_notes)?;
        let fitted = with_load_mode(self, fitted, &mut other_notes)?;
        let Candidate { settings, devices } = saved::resolve(fitted, &mut other_notes);
        let mut plan = Plan::new(settings, devices, Vec::new(), Vec::new());
        describe_placement(&plan, asked, model, &selection.gpus, &mut notes, &mut warnings);
        describe_context(&plan, asked, model, &contexts, &mut notes);
        plan.notes = [notes, other_notes].concat();
        plan.warnings.splice(0..0, warnings);
        Ok(plan)
    }

    /// For loading anyway when a dry run fails: the least context, every layer on the GPUs, and no figures.
    pub fn unmeasured_plan(&self, asked: &Settings) -> Result<Plan> {
        let (selection, model) = (select(asked, self.devices)?, &self.models.target);
        let mut notes = selection.notes;
        let settings = rules::resolve(&selection.settings, self.models, self.math_cores, &mut notes)
            .with(&keys::CTX_SIZE, Contexts::new(asked, model).least)
            .with(&keys::PARALLEL, rules::slots(asked))
            .with(&keys::DEVICE, names(&selection.gpus).as_str());
        let warning = "Plimsoll could not work out how much memory this model needs, so loading it may fail \
            for lack of memory."
            .to_owned();
        Ok(Plan::new(Ladder::new(asked, model).at(0, settings), Vec::new(), notes, vec![warning]))
    }

    /// A split costs transfers, so the best device alone is tried first. A local one beats a server.
    fn all_on_one_device(&mut self, selection: &Selection, contexts: &Contexts) -> Result<Option<Candidate>> {
        let Selection { gpus, settings, .. } = selection;
        if !selection.is_open() || !splits_freely(settings, gpus) {
            return Ok(None);
        }
        let rooms = self.rooms(settings, gpus);
        let merit = |(gpu, room): &(&&Device, Option<u64>)| (gpu.kind == DeviceKind::Discrete, *room);
        let Some((best, Some(_))) = gpus.iter().zip(rooms).max_by_key(merit) else { return Ok(None) };
        let ladder = Ladder::new(settings, &self.models.target);
        let candidate =
            self.place(ladder.at(0, settings.clone()).with(&keys::CTX_SIZE, contexts.most), &[best])?;
        Ok((candidate.gpu_excess() <= 0 && candidate.cpu().excess() <= 0).then_some(candidate))
    }

    /// The first rung of the ladder that holds `context`.
    pub(super) fn first_placement<'a>(
        &mut self,
        selection: &Selection<'a>,
        settings: Settings,
        context: u32,
    ) -> Result<Placed<'a>> {
        let settings = settings.with(&keys::CTX_SIZE, context);
        let ladder = Ladder::new(&settings, &self.models.target);
        let gpus = &selection.gpus;
        let is_auto = settings.get(&keys::N_GPU_LAYERS) == Layers::Auto;
        let on_cpu = || {
            (if is_auto { settings.clone().with(&keys::N_GPU_LAYERS, 0) } else { settings.clone() }, vec![])
        };
        if gpus.is_empty() {
            return Ok(on_cpu());
        }
        let excess = |rung| Ok(self.place(ladder.at(rung, settings.clone()), gpus)?.gpu_excess());
        Ok(match first_fitting(ladder.last(), excess)? {
            Some(rung) => (ladder.at(rung, settings), gpus.clone()),
            None if is_auto && selection.is_open() => on_cpu(),
            None => (ladder.at(ladder.last(), settings), gpus.clone()),
        })
    }

    fn largest_context(
        &mut self,
        mut settings: Settings,
        gpus: &[&Device],
        contexts: &Contexts,
    ) -> Result<Candidate> {
        let mut least = self.place(settings.clone(), gpus)?;
        // Repacked weights are faster, but they are a copy in RAM, while the others can stay on disk.
        if least.cpu().excess() > 0 && settings.get(&keys::REPACK) == "auto" {
            let unpacked = settings.clone().with(&keys::REPACK, "off");
            let candidate = self.place(unpacked.clone(), gpus)?;
            if candidate.cpu().allocation.mapped_bytes > least.cpu().allocation.mapped_bytes {
                (settings, least) = (unpacked, candidate);
            }
        }
        // Once the weights overflow RAM, a context that takes little more of it costs next to nothing.
        let overflow = least.cpu().excess();
        let tolerated =
            if overflow > 0 { overflow + least.cpu().budget_bytes.unwrap_or(0) as i64 / 20 } else { 0 };
        let mut at =
            |steps| self.place(settings.clone().with(&keys::CTX_SIZE, contexts.below_most(steps)), gpus);
        let excess = |candidate: Candidate| {
            candidate
                .gpu_excess()
                .max(candidate.cpu().excess() - tolerated)
                .max(candidate.cpu().hard_excess())
        };
        match first_fitting(contexts.steps(), |steps| at(steps).map(excess))? {
            Some(steps) => at(steps),
            None => Ok(least),
        }
    }
}

fn describe_placement(
    plan: &Plan,
    asked: &Settings,
    model: &ModelInfo,
    offered: &[&Device],
    notes: &mut Vec<String>,
    warnings: &mut Vec<String>,
) {
    let (layers, slots) = (gpu_layers(&plan.settings, model), model.layers + 1);
    let holders = plan.devices[1..].iter().filter(|device| device.allocation.weights_bytes > 0);
    let holders: Vec<_> =
        holders.map(|device| format!("{} ({})", device.allocation.name, device.description)).collect();
    let chose_cpu = asked.get(&keys::DEVICE) != "auto" && offered.is_empty()
        || asked.get(&keys::N_GPU_LAYERS) == Layers::Count(0);
    match (holders.is_empty(), asked.get(&keys::N_GPU_LAYERS)) {
        (true, _) if chose_cpu => notes.push("Runs on the CPU, as asked.".into()),
        (true, _) if !offered.is_empty() => warnings.push(
            "Runs on the CPU: no GPU has enough free memory for even one of the model's layers.".into(),
        ),
        (true, Layers::Auto) => notes.push("Runs on the CPU: there is no GPU to use.".into()),
        (true, _) => {
            warnings.push("Runs on the CPU although n-gpu-layers is set: there is no GPU to use.".into())
        }
        (false, _) if layers == slots => {
            notes.push(format!("All {slots} layers are on {}.", holders.join(" and ")))
        }
        (false, wanted) => {
            let list = if wanted == Layers::Auto { &mut *warnings } else { &mut *notes };
            list.push(format!(
                "{layers} of {slots} layers are on {}. The rest run on the CPU, which is slower.",
                holders.join(" and ")
            ));
        }
    }
    if let (None, Some(count @ 1..)) = (asked.get(&keys::N_CPU_MOE), plan.settings.get(&keys::N_CPU_MOE)) {
        notes.push(format!("The experts of {count} layers stay on the CPU, to make room on the GPU."));
    }
    if asked.get(&keys::MOE_CACHE_MIB) > 0 {
        let is_used =
            rules::moe_cache_bytes(&plan.settings) > 0 && rules::has_weights_on_cpu(&plan.settings, 0);
        notes.push(match is_used {
            true => {
                "The memory of the GPU's cache for experts is included in the figure for the KV cache.".into()
            }
            false => {
                "The GPU's cache for experts is not used, since no layer on a GPU keeps its experts in RAM."
                    .into()
            }
        });
    }
    if plan.settings.get(&keys::TENSOR_SPLIT) != asked.get(&keys::TENSOR_SPLIT) {
        notes.push(format!(
            "Layers per device: {}.",
            plan.settings.get(&keys::TENSOR_SPLIT).replace(',', ", ")
        ));
    }
    warnings.extend(rules::missing_kernel(&plan.settings, offered).map(|reason| {
        format!("{reason} Flash attention is therefore off, so long chats take more memory and time.")
    }));
    if plan.settings.get(&keys::REPACK) != asked.get(&keys::REPACK) {
        notes.push(
            "The weights are not repacked into the layout that this CPU reads faster, since RAM has \
            no room for the extra copy."
                .into(),
        );
    }
}

fn describe_context(
    plan: &Plan,
    asked: &Settings,
    model: &ModelInfo,
    contexts: &Contexts,
    notes: &mut Vec<String>,
) {
    let tokens = plan.context_tokens();
    let allocated = tokens.next_multiple_of(CONTEXT_STEP);
    let reason = match contexts.limit {
        Some(limit) if tokens == contexts.most => Some(limit),
        Some(_) if tokens == contexts.least => Some("the minimum (fit-ctx)"),
        Some(_) => Some("the most that fits without slowing the model"),
        None => (allocated != tokens).then_some("rounded up to a multiple of 256, as the engine requires"),
    };
    notes.extend(reason.map(|reason| format!("Context: {} tokens, {reason}.", grouped(allocated))));
    let wanted = if contexts.limit.is_some() && asked.is_set(&keys::FIT_CTX.spec) {
        asked.get(&keys::FIT_CTX)
    } else {
        tokens
    };
    if let Some(trained) = model.trained_context.filter(|trained| wanted > *trained) {
        notes.push(format!(
            "The model was trained on {} tokens, so its answers get worse once a chat is longer than that.",
            grouped(trained)
        ));
    }
}
