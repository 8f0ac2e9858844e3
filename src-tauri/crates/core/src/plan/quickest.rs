//! Where a model does not fit on the GPUs whole, predicted time decides what stays in RAM, and the micro-batch.

use super::placement::{Candidate, gpu_layers};
use super::selection::Selection;
use super::{Need, Planner};
use crate::memory::Device;
use crate::settings::Layers;
use crate::speed::Predictor;
use crate::units::grouped;
use crate::{Result, Settings, keys, rules};

/// The turn that is timed: a prompt is read after some history, and a reply is written.
const HISTORY_TOKENS: u32 = 2048;
const PROMPT_TOKENS: u32 = 2048;
const REPLY_TOKENS: f64 = 256.0;
/// A prediction is not exact, so another way has to take at most this share of the time.
const TELLING_SHARE: f64 = 0.9;
const LARGER_MICRO_BATCHES: [u32; 2] = [2048, 1024];

/// Settings at the least context, and the GPUs that they use.
pub(super) type Placed<'a> = (Settings, Vec<&'a Device>);

/// The best so far, and the settings that it was placed from.
struct Leader<'a> {
    from: Settings,
    placed: Placed<'a>,
    fitted: Candidate,
    seconds: f64,
}

/// Without times for the devices, it is the usual placement.
pub(super) fn quickest_placement<'a>(
    planner: &mut Planner,
    asked: &Settings,
    selection: &Selection<'a>,
    context: u32,
    notes: &mut Vec<String>,
) -> Result<Placed<'a>> {
    let model = &planner.models.target;
    let placed = planner.first_placement(selection, selection.settings.clone(), context)?;
    let has_free_experts = asked.get(&keys::N_GPU_LAYERS) == Layers::Auto
        && asked.get(&keys::N_CPU_MOE).is_none()
        && placed.0.get(&keys::N_CPU_MOE).is_some_and(|layers| layers > 0);
    let has_free_batch =
        asked.get(&keys::UBATCH_SIZE).is_none() && placed.1.iter().any(|gpu| gpu.kind.is_card());
    if placed.1.is_empty() || !(has_free_experts || has_free_batch) {
        return Ok(placed);
    }
    let fitted = planner.place(placed.0.clone(), &placed.1)?;
    let is_split = rules::has_weights_on_cpu(&fitted.settings, model.layers) && fitted.gpu_excess() <= 0;
    let Some(seconds) = is_split.then(|| turn_seconds(planner, &fitted.settings)).flatten() else {
        return Ok(placed);
    };
    let mut leader = Leader { from: selection.settings.clone(), placed, fitted, seconds };

    if has_free_experts && asked.get(&keys::MOE_CACHE_MIB) == 0 {
        let change = Settings::default().with(&keys::N_CPU_MOE, 0);
        let hope = change.clone().with(&keys::N_GPU_LAYERS, whole_layers(planner, &leader.fitted));
        if leader.challenge(planner, selection, (&change, &hope), context)? {
            notes.push("Whole layers stay on the CPU, which is predicted to be faster than keeping only experts there.".into());
        }
    }
    for size in LARGER_MICRO_BATCHES
        .into_iter()
        .filter(|size| has_free_batch && *size <= asked.get(&keys::BATCH_SIZE))
    {
        let (change, before) = (Settings::default().with(&keys::UBATCH_SIZE, size), leader.seconds);
        if leader.challenge(planner, selection, (&change, &change), context)? {
            notes.push(format!(
                "Micro-batches hold {} tokens, which is predicted to save {:.0}% of the time for a long \
                 question and its reply. With larger ones, the GPU fetches weights from RAM less often.",
                grouped(size),
                100.0 * (1.0 - leader.seconds / before)
            ));
            break;
        }
    }
    Ok(leader.placed)
}

impl<'a> Leader<'a> {
    /// Says whether `change` has taken the lead. `hope` is the best that it could come to, which needs no dry run.
    fn challenge(
        &mut self,
        planner: &mut Planner,
        selection: &Selection<'a>,
        (change, hope): (&Settings, &Settings),
        context: u32,
    ) -> Result<bool> {
        let limit = TELLING_SHARE * self.seconds;
        if turn_seconds(planner, &self.fitted.settings.merged(hope)).is_none_or(|seconds| seconds > limit) {
            return Ok(false);
        }
        let from = self.from.merged(change);
        let placed = planner.first_placement(selection, from.clone(), context)?;
        let fitted = planner.place(placed.0.clone(), &placed.1)?;
        let fits = !placed.1.is_empty()
            && fitted.gpu_excess() <= 0
            && fitted.cpu().excess() <= self.fitted.cpu().excess().max(0);
        let Some(seconds) =
            turn_seconds(planner, &fitted.settings).filter(|seconds| fits && *seconds <= limit)
        else {
            return Ok(false);
        };
        *self = Self { from, placed, fitted, seconds };
        Ok(true)
    }
}

/// About how many layers with their experts have the weights that `fitted` has on its GPUs.
fn whole_layers(planner: &Planner, fitted: &Candidate) -> u32 {
    let weights =
        |devices: &[super::DevicePlan]| devices.iter().map(|it| it.allocation.weights_bytes).sum::<u64>();
    let model = &planner.models.target;
    let layers = (u64::from(model.layers + 1) * weights(&fitted.devices[1..]))
        .div_ceil(weights(&fitted.devices).max(1));
    (layers as u32 + 1).min(gpu_layers(&fitted.settings, model))
}

fn turn_seconds(planner: &mut Planner, settings: &Settings) -> Option<f64> {
    let predictor = Predictor::new(&planner.models.target, settings, planner.devices)?;
    let reading = (planner.time)(&predictor.reading(HISTORY_TOKENS, PROMPT_TOKENS), Need::ToChoose)?;
    Some(
        reading
            + REPLY_TOKENS
                * (planner.time)(&predictor.writing(HISTORY_TOKENS + PROMPT_TOKENS), Need::ToChoose)?,
    )
}
