//! Settings on their way to a load: with their files read and the devices surveyed, ready to be planned.

use std::path::{Path, PathBuf};

use plimsoll_core::cards::{VULKAN, vulkan_instead};
use plimsoll_core::memory::{Device, DeviceKind, device_label};
use plimsoll_core::model::ModelInfo;
use plimsoll_core::plan::{Curve, DevicePlan, Estimator, Outcome, Plan, Planner, gpus_of};
use plimsoll_core::rules::{self, Models};
use plimsoll_core::speculation::Drafter;
use plimsoll_core::units::{bytes, grouped};
use plimsoll_core::{Code, Failure, Fix, Phase, Result, Settings, images, keys};
use plimsoll_library::{following_moves, ollama_names};
use plimsoll_store::{LoadRecord, Measurements};

use super::{Occupant, Prober, Survey};
use crate::Launch;

pub struct Proposal<'a> {
    pub survey: Survey,
    /// As the user gave them.
    given: Settings,
    /// With what the model itself sets, and with files that have moved at their new paths.
    asked: Settings,
    models: Models,
    prober: &'a mut Prober,
    occupant: Option<&'a Occupant>,
    /// Checked before each dry run.
    cancelled: &'a dyn Fn() -> bool,
}

impl<'a> Proposal<'a> {
    pub fn open(
        prober: &'a mut Prober,
        given: &Settings,
        occupant: Option<&'a Occupant>,
        cancelled: &'a dyn Fn() -> bool,
    ) -> Result<Self> {
        let checked = inspect_models(&following_moves(given)).and_then(|(asked, models)| {
            rules::check(&asked, &models).map_err(|failure| offering_drafters(failure, &asked, &models))?;
            Ok((asked, models))
        });
        let (asked, models) = checked.map_err(|failure| failure.during(Phase::Planning))?;
        let survey = prober.survey(&asked, occupant).map_err(|failure| failure.during(Phase::Probing))?;
        Ok(Self { survey, given: given.clone(), asked, models, prober, occupant, cancelled })
    }

    pub(crate) fn model(&self) -> &ModelInfo {
        &self.models.target
    }

    fn with_planner<T>(&mut self, work: impl FnOnce(&mut Planner, &Settings) -> Result<T>) -> Result<T> {
        let Self { survey, asked, models, prober, occupant, cancelled, .. } = self;
        let mut measure = |settings: &Settings| {
            if cancelled() {
                return Err(Failure::cancelled());
            }
            prober.measure(&with_paths(settings.clone(), models), models, *occupant)
        };
        let (math_cores, has_huge_pages) =
            (plimsoll_telemetry::math_cores(), plimsoll_telemetry::has_huge_pages());
        work(
            &mut Planner {
                models,
                devices: &survey.devices,
                math_cores,
                has_huge_pages,
                measure: &mut measure,
            },
            asked,
        )
    }

    pub fn plan(&mut self) -> Result<Plan> {
        let plan = self.with_planner(|planner, asked| planner.plan(asked));
        let plan = plan.map_err(|failure| failure.during(Phase::Planning));
        let mut plan = plan.map_err(|failure| self.explained(failure))?;
        plan.settings = with_paths(plan.settings, &self.models);
        plan.notes.extend(plan.devices.iter().flat_map(describe_companions).collect::<Vec<_>>());
        plan.notes.extend(describe_moves(&self.given));
        if let Some(ollama) = &self.models.target.ollama {
            plan.notes.extend(ollama.notes.clone());
            plan.warnings.extend(ollama.warnings.clone());
        }
        let measurements = Measurements::load(&self.prober.home);
        let earlier = measurements
            .last_fit(&fit_key(&self.given))
            .and_then(|fit| serde_json::from_value::<Outcome>(fit.clone()).ok());
        plan.warnings.extend(earlier.and_then(|earlier| plan.outcome().decline_since(&earlier)));
        if self.asked.get(&keys::DEVICE) != "none" {
            plan.warnings.splice(0..0, self.survey.warnings.clone());
        }
        plan.warnings.extend(describe_shared_weights(&self.given));
        let holders: Vec<_> = LoadRecord::of_others(&self.prober.home).iter().map(describe_holding).collect();
        match &mut plan.shortfall {
            Some(shortfall) => holders.iter().for_each(|holder| *shortfall += &format!(" {holder}")),
            None => plan.warnings.extend(holders),
        }
        Ok(plan)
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

    /// As [`plan`](Self::plan), but a user who said to load anyway is not stopped by a failed dry run.
    pub fn plan_for_load(&mut self, anyway: bool) -> Result<Plan> {
        match self.plan() {
            Err(failure) if anyway && Self::can_be_overruled(&failure) => {
                let plan = self.with_planner(|planner, asked| planner.unmeasured_plan(asked))?;
                Ok(Plan { settings: with_paths(plan.settings, &self.models), ..plan })
            }
            plan => plan,
        }
    }

    /// Whether a real load might work where the plan failed so.
    pub fn can_be_overruled(failure: &Failure) -> bool {
        matches!(failure.code, Code::OutOfMemory | Code::EngineCrashed | Code::EngineStalled | Code::Unknown)
    }

    pub fn with_fixes(&mut self, plan: Plan) -> Result<Plan> {
        let fixes = if plan.fits {
            Vec::new()
        } else {
            self.with_planner(|planner, asked| planner.fixes(asked, &plan))?
        };
        Ok(Plan { fixes, ..plan })
    }

    pub fn estimator(&mut self, plan: &Plan) -> Result<Estimator> {
        self.with_planner(|planner, asked| planner.estimator(asked, plan))
    }

    pub fn curves(&mut self, plan: &Plan) -> Result<Vec<Curve>> {
        self.with_planner(|planner, _| planner.curves(plan))
    }

    /// Refuses a plan that does not fit, unless the user said to load it anyway.
    pub fn launch(mut self, plan: Plan, anyway: bool) -> Result<Launch> {
        if !plan.fits && !anyway {
            return Err(self.with_fixes(plan)?.refusal().unwrap_or_else(Failure::cancelled));
        }
        self.prober.rest();
        Launch::new(self.given, self.models.target, plan, self.survey.devices, self.prober)
    }
}

fn describe_companions(DevicePlan { allocation: held, .. }: &DevicePlan) -> impl Iterator<Item = String> {
    let parts = [
        ("projector", held.projector_bytes, "weights"),
        ("embedding model", held.embedding_bytes, "overhead"),
    ];
    let sizes = parts.into_iter().filter(|(_, size, _)| *size > 0).map(|(what, size, column)| {
        format!("The {what} takes {} of {}, counted as {column}.", bytes(size), device_label(&held.name))
    });
    sizes.chain(held.image_token_cap.map(|cap| {
        let advice =
            if cap < images::MOST_TOKENS { " A larger ubatch-size keeps more of its detail." } else { "" };
        format!("A large image is scaled down to {} tokens.{advice}", grouped(cap))
    }))
}

fn describe_moves(given: &Settings) -> Vec<String> {
    let now = following_moves(given);
    let describe = |spec| {
        let old = given.effective(spec).to_string();
        match &ollama_names(Path::new(&old))[..] {
            [name] => format!("{old} belongs to Ollama's {name}, so that model is used."),
            _ => format!("{old} has moved, so {} is used.", now.effective(spec)),
        }
    };
    given.differences(&now).map(describe).collect()
}

fn describe_shared_weights(given: &Settings) -> Option<String> {
    let names = Some(ollama_names(&given.get(&keys::MODEL)?)).filter(|names| names.len() > 1)?.join(", ");
    Some(format!(
        "Several Ollama models share this file: {names}. It runs without their system prompts, templates and \
         parameters. To get those, open one of them under Models."
    ))
}

fn describe_holding(LoadRecord { who, process_id, model, bytes: held }: &LoadRecord) -> String {
    let held: Vec<_> =
        held.iter().map(|(name, size)| format!("{} of {}", bytes(*size), device_label(name))).collect();
    format!("{who} (process {process_id}) holds about {} for {model}.", held.join(" and "))
}

pub(crate) fn fit_key(asked: &Settings) -> String {
    serde_json::json!(asked.for_loading()).to_string()
}

/// The paths that the headers were read from: absolute, and of the first shard.
fn with_paths(settings: Settings, models: &Models) -> Settings {
    let files = [
        (&keys::MODEL, Some(&models.target)),
        (&keys::SPEC_DRAFT_MODEL, models.drafter.as_ref()),
        (&keys::MMPROJ, models.projector.as_ref()),
    ];
    files
        .into_iter()
        .filter_map(|(key, file)| Some((key, file?)))
        .fold(settings, |settings, (key, file)| settings.with(key, &*file.file().to_string_lossy()))
}

/// Also answers the settings with what the model itself sets.
fn inspect_models(settings: &Settings) -> Result<(Settings, Models)> {
    let path = settings.get(&keys::MODEL).ok_or(Failure::new(Code::ModelMissing, "No model is chosen."))?;
    let companion = |path: Option<PathBuf>, what: &str, without: Fix| {
        path.map(|path| plimsoll_library::inspect(&path)).transpose().map_err(|failure| {
            Failure { message: format!("The {what} cannot be used. {}", failure.message), ..failure }
                .with_fix(without)
        })
    };
    let no_embedder = Fix::new("Leave out the embedding model", &keys::EMBEDDING_MODEL, "");
    let target = plimsoll_library::inspect_target(&path)?;
    if target.is_embedder {
        let message = format!(
            "{} gives embeddings, and cannot chat. Choose it as the setting embedding-model.",
            target.name
        );
        return Err(Failure::new(Code::ModelIsCompanion, message));
    }
    let settings = target.loading_under(settings);
    let models = Models {
        target,
        drafter: companion(
            rules::wanted_draft_model(&settings),
            "draft model",
            rules::without_draft_model(),
        )?,
        projector: companion(settings.get(&keys::MMPROJ), "projector", rules::without_projector())?,
        embedder: companion(settings.get(&keys::EMBEDDING_MODEL), "embedding model", no_embedder)?,
    };
    Ok((settings, models))
}

/// Where a drafter is missing or wrong, a matching one in the model's folder is the best fix.
fn offering_drafters(mut failure: Failure, asked: &Settings, models: &Models) -> Failure {
    const MOST_OFFERS: usize = 3;
    let wanted = Drafter::of(asked);
    let lacks_one = wanted.is_some() && models.drafter.is_none();
    if !(lacks_one || failure.code == Code::DraftMismatch) {
        return failure;
    }
    let beside = plimsoll_library::drafters_beside(&models.target).into_iter();
    let offers =
        beside.filter(|(kind, _)| wanted.is_none_or(|wanted| wanted == *kind)).filter_map(|(_, file)| {
            let label = format!("Draft with {}", file.path.file_name()?.to_string_lossy());
            let fix = Fix::new(label, &keys::SPEC_DRAFT_MODEL, &*file.path.to_string_lossy());
            let pair = Models { drafter: Some(file), ..models.clone() };
            rules::check(&asked.merged(&fix.set), &pair).is_ok().then_some(fix)
        });
    failure.fixes.splice(0..0, offers.take(MOST_OFFERS));
    failure
}
