//! A plan's speed: [`plimsoll_core::speed`] counts its work, `rates.rs` times that, and `replies.rs` learns from the truth.

mod rates;
mod replies;

use plimsoll_core::memory::Device;
use plimsoll_core::model::ModelInfo;
use plimsoll_core::plan::Plan;
use plimsoll_core::settings::Spec;
use plimsoll_core::speed::{Basis, Correction, Predictor, Speed};
use plimsoll_core::{keys, rules};
use plimsoll_tasks::CancellationToken;

pub use self::rates::Calibration;
pub(crate) use self::rates::Rates;
pub(crate) use self::replies::review;
use crate::host::Host;

/// The load settings that the speed of one reply without speculation depends on.
static TELLING: [&Spec; 15] = [
    &keys::LOAD_MODE.spec,
    &keys::REPACK.spec,
    &keys::THREADS.spec,
    &keys::THREADS_BATCH.spec,
    &keys::FLASH_ATTN.spec,
    &keys::CACHE_TYPE_K.spec,
    &keys::CACHE_TYPE_V.spec,
    &keys::N_GPU_LAYERS.spec,
    &keys::N_CPU_MOE.spec,
    &keys::CPU_MOE.spec,
    &keys::MOE_CACHE_MIB.spec,
    &keys::SPLIT_MODE.spec,
    &keys::TENSOR_SPLIT.spec,
    &keys::OVERRIDE_TENSOR.spec,
    &keys::KV_OFFLOAD.spec,
];

/// The speeds of one plan. Its methods block.
pub struct Forecast<'a> {
    model: &'a ModelInfo,
    plan: &'a Plan,
    predictor: Predictor<'a>,
    rates: Rates<'a>,
}

impl<'a> Forecast<'a> {
    /// None if its speed cannot be told.
    pub fn new(
        host: &'a Host,
        (model, plan): (&'a ModelInfo, &'a Plan),
        devices: &'a [Device],
        cancel: &'a CancellationToken,
    ) -> Option<Self> {
        let predictor = Predictor::new(model, &plan.settings, devices)
            .filter(|_| plan.is_within_memory() && !model.is_embedder)?;
        Some(Self { model, plan, predictor, rates: Rates::new(host, devices, &plan.settings, cancel) })
    }

    pub fn at(&mut self, depth: u32, calibration: Calibration) -> Option<Speed> {
        // What made an earlier answer rough may be timed afresh for this one.
        self.rates.is_rough = false;
        // The samples of one kernel lie apart in time, with those of the others between them.
        let speed = loop {
            let speed = Speed::predict(&self.predictor, depth, |work| self.rates.seconds(work, calibration))?;
            if !self.rates.sample_again(calibration) {
                break speed;
            }
        };
        let [own, of_model] = self.corrections();
        let is_measured = own.writing.is_some() && !own.is_in_doubt;
        Some(match self.rates.is_rough {
            true => speed.corrected(Correction::default(), Basis::Rough),
            false => speed
                .corrected(own.or(of_model), if is_measured { Basis::Measured } else { Basis::Predicted }),
        })
    }

    /// From replies with these settings, and with any on the same devices.
    fn corrections(&self) -> [Correction; 2] {
        self.correction_keys().map(|key| self.rates.correction(&key))
    }

    fn correction_keys(&self) -> [String; 2] {
        let Plan { settings, devices, .. } = self.plan;
        let of_model =
            self.rates.key_of_model(self.model, devices.iter().map(|device| &*device.allocation.name));
        [
            format!(
                "{of_model} {:?} {}",
                TELLING.map(|spec| settings.effective(spec)),
                rules::micro_batch(settings)
            ),
            of_model,
        ]
    }
}
