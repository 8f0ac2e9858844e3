//! Changes that make a plan fit. Each is planned before it is offered.

use super::placement::gpu_layers;
use super::{Need, Plan, Planner};
use crate::speculation::Drafter;
use crate::speed::Predictor;
use crate::units::{grouped, speed};
use crate::{Code, Fix, Result, Settings, keys, rules};

/// The least context that a fix will suggest.
const SMALLEST_CONTEXT: u32 = 1024;

impl Planner<'_> {
    /// The cheapest first.
    pub fn fixes(&mut self, asked: &Settings, plan: &Plan) -> Result<Vec<Fix>> {
        let context = self.smaller_context(asked, plan)?;
        // Losing over half the context costs more than a little speed or precision.
        let (slight_cut, deep_cut) = match context {
            Some((tokens, fix)) if tokens * 2 >= plan.context_tokens() => (Some(fix), None),
            other => (None, other.map(|(_, fix)| fix)),
        };
        let ranked = [
            self.fewer_saved_contexts(asked, plan)?,
            self.fewer_slots(asked)?,
            self.smaller_micro_batch(asked)?,
            self.no_moe_cache(asked)?,
            self.smaller_cache(asked, "q8_0", "Almost no loss of accuracy.")?,
            slight_cut,
            self.projector_on_cpu(asked, plan)?,
            self.no_drafter(asked)?,
            self.experts_on_cpu(asked)?,
            deep_cut,
            self.smaller_cache(asked, "q4_0", "Some loss of accuracy, more so in long chats.")?,
            self.fewer_layers(asked, plan)?,
        ];
        let fixes: Vec<_> = ranked.into_iter().flatten().collect();
        if fixes.is_empty() { Ok(self.everything_auto(asked)?.into_iter().collect()) } else { Ok(fixes) }
    }

    /// The plan for `asked` with `change`, if it fits. A change that the rules refuse does not.
    fn fitting(&mut self, asked: &Settings, change: &Settings) -> Result<Option<Plan>> {
        match self.plan(&asked.merged(change)) {
            Err(failure) if matches!(failure.code, Code::CacheTypeUnsupported | Code::InvalidSetting) => {
                Ok(None)
            }
            plan => plan.map(|plan| plan.fits.then_some(plan)),
        }
    }

    fn confirmed(&mut self, asked: &Settings, fix: Fix) -> Result<Option<Fix>> {
        let Some(plan) = self.fitting(asked, &fix.set)? else { return Ok(None) };
        let speed = if plan.is_within_memory() {
            let predictor = Predictor::new(&self.models.target, &plan.settings, self.devices);
            let seconds = predictor.and_then(|predictor| (self.time)(&predictor.writing(0), Need::ToShow));
            seconds.map(|seconds| format!("It would write about {} tokens a second.", speed(1.0 / seconds)))
        } else {
            Some("Part of the model would be read from disk as it runs, which is very slow.".into())
        };
        let sentences: Vec<_> = fix.cost.into_iter().chain(speed).collect();
        Ok(Some(Fix { cost: (!sentences.is_empty()).then(|| sentences.join(" ")), ..fix }))
    }

    fn no_moe_cache(&mut self, asked: &Settings) -> Result<Option<Fix>> {
        let 1.. = asked.get(&keys::MOE_CACHE_MIB) else { return Ok(None) };
        self.confirmed(
            asked,
            rules::without_moe_cache().costing("The CPU computes the experts that are in RAM."),
        )
    }

    fn smaller_context(&mut self, asked: &Settings, plan: &Plan) -> Result<Option<(u32, Fix)>> {
        let search = Settings::default().with(&keys::CTX_SIZE, "max").with(&keys::FIT_CTX, SMALLEST_CONTEXT);
        let Some(tokens) = self.fitting(asked, &search)?.map(|plan| plan.context_tokens()) else {
            return Ok(None);
        };
        let fix = Fix::new(format!("Use a context of {}", grouped(tokens)), &keys::CTX_SIZE, tokens).costing(
            format!("The model sees {} fewer tokens.", grouped(plan.context_tokens().saturating_sub(tokens))),
        );
        Ok(self.confirmed(asked, fix)?.map(|fix| (tokens, fix)))
    }

    fn fewer_saved_contexts(&mut self, asked: &Settings, plan: &Plan) -> Result<Option<Fix>> {
        if plan.devices.first().is_none_or(|cpu| cpu.saved_bytes == 0 || cpu.excess() <= 0) {
            return Ok(None);
        }
        let fix = Fix::new("Keep other chats only in spare RAM", &keys::CACHE_RAM, "auto");
        self.confirmed(
            asked,
            fix.and(&keys::CTX_CHECKPOINTS, "auto")
                .costing("When you return to another chat, the model more often has to read it again."),
        )
    }

    fn fewer_slots(&mut self, asked: &Settings) -> Result<Option<Fix>> {
        let Some(2..) = asked.get(&keys::PARALLEL) else { return Ok(None) };
        let fix = Fix::new("Write only as many replies at once as fit", &keys::PARALLEL, "auto");
        self.confirmed(asked, fix.costing("More requests wait for their turn."))
    }

    fn smaller_micro_batch(&mut self, asked: &Settings) -> Result<Option<Fix>> {
        for size in [512, 256, 128].into_iter().filter(|size| *size < rules::micro_batch(asked)) {
            let fix = Fix::new(format!("Use a micro-batch of {size}"), &keys::UBATCH_SIZE, size);
            if let Some(fix) = self.confirmed(asked, fix.costing("Long prompts are read more slowly."))? {
                return Ok(Some(fix));
            }
        }
        Ok(None)
    }

    fn smaller_cache(&mut self, asked: &Settings, cache_type: &str, cost: &str) -> Result<Option<Fix>> {
        let fix = Fix::new(format!("Use a {cache_type} cache"), &keys::CACHE_TYPE_K, cache_type);
        self.confirmed(asked, fix.and(&keys::CACHE_TYPE_V, cache_type).costing(cost))
    }

    fn no_drafter(&mut self, asked: &Settings) -> Result<Option<Fix>> {
        let Some(_) = Drafter::of(asked) else { return Ok(None) };
        let fix = Fix::new("Leave out the drafter", &keys::SPEC_TYPE, "auto");
        self.confirmed(asked, fix.costing("Replies are no longer sped up by the drafter."))
    }

    fn projector_on_cpu(&mut self, asked: &Settings, plan: &Plan) -> Result<Option<Fix>> {
        if plan.devices.iter().skip(1).all(|device| device.allocation.projector_bytes == 0) {
            return Ok(None);
        }
        let fix = Fix::new("Keep the projector on the CPU", &keys::MMPROJ_OFFLOAD, false);
        self.confirmed(asked, fix.costing("Images are read more slowly."))
    }

    fn experts_on_cpu(&mut self, asked: &Settings) -> Result<Option<Fix>> {
        let search = Settings::default().with(&keys::N_GPU_LAYERS, "auto").with(&keys::N_CPU_MOE, "auto");
        // With times, the search might move whole layers instead, which is another fix.
        let mut untimed = Planner { measure: &mut *self.measure, time: &mut |_, _| None, ..*self };
        let found = if self.models.target.has_experts { untimed.fitting(asked, &search)? } else { None };
        let Some(count @ 1..) = found.and_then(|plan| plan.settings.get(&keys::N_CPU_MOE)) else {
            return Ok(None);
        };
        let fix = Fix::new(format!("Keep the experts of {count} layers on the CPU"), &keys::N_CPU_MOE, count);
        self.confirmed(asked, fix.costing("Replies are somewhat slower."))
    }

    fn fewer_layers(&mut self, asked: &Settings, plan: &Plan) -> Result<Option<Fix>> {
        let experts = asked.get(&keys::N_CPU_MOE).unwrap_or(0);
        let search = Settings::default().with(&keys::N_GPU_LAYERS, "auto").with(&keys::N_CPU_MOE, experts);
        let Some(found) = self.fitting(asked, &search)? else { return Ok(None) };
        let [now, count] = [plan, &found].map(|plan| gpu_layers(&plan.settings, &self.models.target));
        if count >= now {
            return Ok(None);
        }
        let fix = Fix::new(format!("Put {count} layers on the GPU"), &keys::N_GPU_LAYERS, count);
        self.confirmed(
            asked,
            fix.costing(format!("{} more layers run on the CPU, so replies are much slower.", now - count)),
        )
    }

    /// For when no one change is enough.
    fn everything_auto(&mut self, asked: &Settings) -> Result<Option<Fix>> {
        let fix = Fix::new("Choose the context size and GPU layers for me", &keys::CTX_SIZE, "auto")
            .and(&keys::FIT_CTX, SMALLEST_CONTEXT)
            .and(&keys::DEVICE, "auto")
            .and(&keys::N_GPU_LAYERS, "auto")
            .and(&keys::TENSOR_SPLIT, "")
            .and(&keys::REPACK, "auto")
            .and(&keys::LOAD_MODE, "auto");
        let Some(plan) = self.fitting(asked, &fix.set)? else { return Ok(None) };
        let (layers, context) =
            (gpu_layers(&plan.settings, &self.models.target), grouped(plan.context_tokens()));
        self.confirmed(
            asked,
            fix.costing(format!("You get a context of {context} tokens, with {layers} layers on a GPU.")),
        )
    }
}
