//! Settings on their way to a load: with their files read and the devices surveyed, ready to be planned.

use plimsoll_core::cards::{VULKAN, vulkan_instead};
use plimsoll_core::memory::{Allocation, CPU, Device, DeviceKind};
use plimsoll_core::model::ModelInfo;
use plimsoll_core::plan::{
    self, Curve, Estimator, Need, Plan, Planner, Resize, embedder_bytes, gpus_of, plan_embedder, plan_resize,
};
use plimsoll_core::rules::{self, Models};
use plimsoll_core::settings::lists;
use plimsoll_core::speed::Speed;
use plimsoll_core::{Code, Failure, Phase, Result, Settings, keys};
use plimsoll_library::following_moves;
use plimsoll_supervisor::Query;
use plimsoll_tasks::{CancellationToken, block_on};

use super::files::{inspect_models, model_of, offering_drafters, with_paths};
use super::{Survey, claims, remarks};
use crate::host::Host;
use crate::host::prober::measured;
use crate::ledger::Claim;
use crate::spec::Purpose;
use crate::speed::{Calibration, Forecast, Rates};

pub struct Proposal<'a> {
    pub survey: Survey,
    /// Whether the devices are timed for speeds that are only shown.
    pub calibration: Calibration,
    purpose: Purpose,
    /// As the user gave them.
    given: Settings,
    /// With what the model itself sets, and with files that have moved at their new paths.
    asked: Settings,
    models: Models,
    /// For a model that is loaded.
    pub(super) resize: Option<Resize>,
    host: &'a Host,
    /// Looked at before each dry run.
    cancel: &'a CancellationToken,
}

impl<'a> Proposal<'a> {
    /// It plans as if no other model were loaded, until it is told of some.
    pub fn open(
        host: &'a Host,
        purpose: Purpose,
        given: &Settings,
        cancel: &'a CancellationToken,
    ) -> Result<Self> {
        let moved = following_moves(given);
        let checked = match purpose {
            Purpose::Embeddings => {
                model_of(&moved).map(|target| (moved, Models { target, ..Models::default() }))
            }
            Purpose::Chat | Purpose::Search => inspect_models(&moved).and_then(|(asked, models)| {
                rules::check(&asked, &models)
                    .map_err(|failure| offering_drafters(failure, &asked, &models))?;
                Ok((asked, models))
            }),
        };
        let (asked, models) = checked.map_err(|failure| failure.during(Phase::Planning))?;
        let survey = Survey::take(host, &asked).map_err(|failure| failure.during(Phase::Probing))?;
        Ok(Self {
            survey,
            calibration: Calibration::Never,
            purpose,
            given: given.clone(),
            asked,
            models,
            resize: None,
            host,
            cancel,
        })
    }

    /// The plan of a chat model that has the machine to itself.
    pub fn alone(host: &Host, settings: &Settings, cancel: &CancellationToken) -> Result<Plan> {
        Proposal::open(host, Purpose::Chat, settings, cancel)?.plan()
    }

    pub(super) fn open_other(&self, settings: &Settings) -> Result<Self> {
        Self::open(self.host, Purpose::Chat, settings, self.cancel)
    }

    pub fn model(&self) -> &ModelInfo {
        &self.models.target
    }

    pub(super) fn leave_room_for(&mut self, others: &[Claim]) {
        claims::leave_room(&mut self.survey, others);
    }

    /// For one that is loaded, and so has a claim of its own.
    pub(super) fn leave_out_embedder(&mut self) {
        self.models.embedder = None;
    }

    pub fn plan(&self) -> Result<Plan> {
        let plan = self.with_planner(|planner, asked| match (self.purpose, &self.resize) {
            (Purpose::Embeddings, _) => plan_embedder(planner, asked),
            (_, Some(resize)) => plan_resize(planner, asked, resize),
            (_, None) => planner.plan(asked),
        });
        let mut plan = plan.map_err(|failure| self.explained(failure.during(Phase::Planning)))?;
        plan.settings = with_paths(plan.settings, &self.models);
        remarks::add_to(&mut plan, &self.given, self.model(), &self.survey, self.host.home());
        plan.speed = self.speed(&plan, 0, Calibration::Never);
        Ok(plan)
    }

    pub fn speed(&self, plan: &Plan, depth: u32, calibration: Calibration) -> Option<Speed> {
        Forecast::new(self.host, (self.model(), plan), &self.survey.devices, self.cancel)?
            .at(depth, calibration)
    }

    /// As [`plan`](Self::plan), but a user who said to load anyway is not stopped by a failed dry run.
    pub(super) fn plan_for_load(&self, anyway: bool) -> Result<Plan> {
        match self.plan() {
            Err(failure) if anyway && can_be_overruled(&failure) => {
                let plan = self.with_planner(|planner, asked| planner.unmeasured_plan(asked))?;
                Ok(Plan { settings: with_paths(plan.settings, &self.models), ..plan })
            }
            plan => plan,
        }
    }

    pub fn with_fixes(&self, plan: Plan) -> Result<Plan> {
        if plan.fits || self.purpose == Purpose::Embeddings {
            return Ok(plan);
        }
        Ok(Plan { fixes: self.with_planner(|planner, asked| planner.fixes(asked, &plan))?, ..plan })
    }

    pub fn estimator(&self, plan: &Plan) -> Result<Estimator> {
        self.with_planner(|planner, asked| plan::estimator(planner, asked, plan))
    }

    pub fn curves(&self, plan: &Plan) -> Result<Vec<Curve>> {
        self.with_planner(|planner, _| plan::curves(planner, plan))
    }

    fn with_planner<T>(&self, work: impl FnOnce(&mut Planner, &Settings) -> Result<T>) -> Result<T> {
        let mut rates = None;
        let mut planner = Planner {
            models: &self.models,
            devices: &self.survey.devices,
            math_cores: plimsoll_telemetry::math_cores(),
            has_huge_pages: plimsoll_telemetry::has_huge_pages(),
            measure: &mut |settings| self.measure(with_paths(settings.for_loading(), &self.models)),
            time: &mut |work, need| {
                let new = || Rates::new(self.host, &self.survey.devices, &self.asked, self.cancel);
                let rates = rates.get_or_insert_with(new);
                match need {
                    Need::ToChoose => rates.seconds(work, Calibration::IfIdle),
                    Need::ToShow => rates.corrected_seconds(self.model(), work, self.calibration),
                }
            },
        };
        work(&mut planner, &self.asked)
    }

    fn measure(&self, settings: Settings) -> Result<Vec<Allocation>> {
        plimsoll_tasks::check(self.cancel)?;
        let Models { target, drafter, embedder, .. } = &self.models;
        if self.purpose == Purpose::Embeddings {
            return self.dry_run(Query::MeasureEmbedder { settings, outline: target.into() }, [target]);
        }
        let servers = settings.get(&keys::RPC);
        let query =
            Query::Measure { settings, target: target.into(), drafter: drafter.as_ref().map(Into::into) };
        let mut allocations = match self.host.client_of(&lists::endpoints(&servers).unwrap_or_default()) {
            Some(engine) => measured(block_on(engine.query(query, None))?)?,
            None => self.dry_run(query, drafter.iter().chain([target]))?,
        };
        let embedding_bytes = embedder.as_ref().map_or(Ok(0), |model| self.room_for_embedder(model))?;
        allocations
            .iter_mut()
            .filter(|held| held.name == CPU)
            .for_each(|held| held.embedding_bytes = embedding_bytes);
        Ok(allocations)
    }

    /// In RAM, where it can always run.
    fn room_for_embedder(&self, model: &ModelInfo) -> Result<u64> {
        let settings = Settings::default().with(&keys::MODEL, &*model.file().to_string_lossy());
        let settings = settings.with(&keys::DEVICE, "none").with(&keys::N_GPU_LAYERS, 0);
        let allocations =
            self.dry_run(Query::MeasureEmbedder { settings, outline: model.into() }, [model])?;
        Ok(embedder_bytes(allocations.iter().map(Allocation::buffer_bytes).sum(), model.vocabulary.size))
    }

    fn dry_run<'m>(
        &self,
        query: Query,
        files: impl IntoIterator<Item = &'m ModelInfo>,
    ) -> Result<Vec<Allocation>> {
        let sizes: Vec<_> = files.into_iter().map(|file| file.size_bytes).collect();
        block_on(self.host.prober.ask(move |prober| prober.dry_run(query, &sizes)))
    }

    fn explained(&self, mut failure: Failure) -> Failure {
        let is_of_backend = matches!(
            failure.code,
            Code::BackendUnavailable | Code::EngineCrashed | Code::EngineStalled | Code::DeviceLost
        );
        let devices = &self.survey.devices;
        let is_of_pack = |gpu: &&Device| gpu.kind != DeviceKind::Remote && gpu.backend != VULKAN;
        if is_of_backend && gpus_of(&self.asked, devices).iter().any(is_of_pack) {
            failure.fixes.splice(0..0, vulkan_instead(devices));
        }
        // A device that was asked for may be missing for the reason that the survey found.
        match failure.code {
            Code::BackendUnavailable => failure.with_evidence(self.survey.warnings.clone()),
            _ => failure,
        }
    }
}

/// Whether a real load might work where the plan failed so.
pub fn can_be_overruled(failure: &Failure) -> bool {
    matches!(failure.code, Code::OutOfMemory | Code::EngineCrashed | Code::EngineStalled | Code::Unknown)
}
