//! Tune: races settings on this machine. Each run has an engine process to itself, since one model is
//! all that may fit, and a candidate may crash or hang. [`plimsoll_core::tune`] makes the decisions.

mod timing;
mod track;

use std::sync::Arc;
use std::time::{Duration, Instant};

use plimsoll_core::chat::{Prediction, Turn};
use plimsoll_core::model::ModelInfo;
use plimsoll_core::speculation::Drafter;
use plimsoll_core::tune::{
    Aspect, Exit, Machine, QUALITY_POSITIONS, Race, TuneReport, TuneRun, Workload, candidates, kl_divergence,
    quality_text, uses_f16_cache, with_f16_cache,
};
use plimsoll_core::units::grouped;
use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_supervisor::Engine;
use plimsoll_tasks::{CancellationToken, blocking};

use self::timing::Course;
use self::track::Track;
use crate::host::Host;
use crate::launch;
use crate::planning::Planned;
use crate::running::Running;
use crate::spec::Room;

pub const DEFAULT_TUNE_SECONDS: u32 = 300;
const MOST_SECONDS: u32 = 24 * 60 * 60;
const MOST_DRAFTERS: usize = 3;
/// Holds the text on which quality is measured, whatever the tokenizer.
const REFERENCE_CONTEXT: u32 = 2048;

pub struct Tune {
    pub present: Settings,
    pub workloads: Vec<Workload>,
    /// For [`Workload::Chat`].
    pub chat: Vec<Turn>,
    pub aspects: Vec<Aspect>,
    pub budget_seconds: u32,
}

/// Sent as a run starts, and never during one, which it would disturb.
pub struct TuneProgress {
    /// The row of `report` that runs.
    pub number: u32,
    pub engine_process: u32,
    pub report: TuneReport,
}

impl Tune {
    pub fn check(&self) -> Result<()> {
        let reason = if !(1..=MOST_SECONDS).contains(&self.budget_seconds) {
            format!("The time budget must be from 1 to {} seconds.", grouped(MOST_SECONDS))
        } else if self.workloads.is_empty() {
            "Choose at least one workload.".into()
        } else if self.workloads.contains(&Workload::Chat) && self.chat.is_empty() {
            "The chat workload needs a chat with a message in it.".into()
        } else {
            return Ok(());
        };
        Err(Failure::invalid(reason))
    }

    /// A cancelled race still has its report. It fails only if the present settings are refused.
    pub(crate) async fn run(
        &self,
        host: &Host,
        room: &Room,
        cancel: &CancellationToken,
        mut progress: impl FnMut(TuneProgress) + Send,
    ) -> Result<TuneReport> {
        self.check()?;
        let started = Instant::now();
        let track =
            Track { host, room, cancel, deadline: started + Duration::from_secs(self.budget_seconds.into()) };
        let first = track.plan(&self.present, true).await.map_err(|failure| match failure.code {
            Code::Cancelled if !cancel.is_cancelled() => Failure::new(
                Code::EngineStalled,
                "The time budget ran out before any settings could be tried. Give Tune more time.",
            ),
            _ => failure,
        })?;
        let (mut notes, own) = (Vec::new(), Arc::clone(&first));
        let drafters = blocking(move || Ok(plimsoll_library::drafters_beside(&own.model))).await?;
        let mut heats = Heats {
            race: self.race(&first, drafters, &mut notes),
            course: Course::new(self, first.plan.context_tokens()),
            entries: vec![Some(first)],
            reference: None,
            tune: self,
            started,
            track,
            notes,
        };
        while !heats.track.is_over()
            && let Some(index) = heats.race.next(started.elapsed().as_secs_f64())
        {
            if let Err(exit) = heats.run(index, &mut progress).await {
                heats.retire(index, exit)?;
            }
        }
        Ok(heats.report())
    }

    fn race(
        &self,
        first: &Planned,
        mut drafters: Vec<(Drafter, ModelInfo)>,
        notes: &mut Vec<String>,
    ) -> Race {
        let context = first.plan.context_tokens();
        notes
            .push(format!("All settings are tried with the present context of {} tokens.", grouped(context)));
        if drafters.len() > MOST_DRAFTERS && self.aspects.contains(&Aspect::Speculation) {
            let found = drafters.len();
            notes.push(format!(
                "Tune tries the {MOST_DRAFTERS} most promising of the {found} drafters that match this model."
            ));
        }
        drafters.truncate(MOST_DRAFTERS);
        let physical_cores = plimsoll_telemetry::physical_cores();
        let machine = Machine {
            present: &self.present,
            planned: &first.plan.settings,
            model: &first.model,
            drafters: &drafters,
            devices: &first.survey.devices,
            physical_cores,
            logical_cores: std::thread::available_parallelism()
                .map_or(physical_cores, |count| count.get() as u32),
        };
        let mut race = Race::new(
            self.present.clone(),
            context,
            candidates(&machine, &self.aspects),
            self.budget_seconds.into(),
        );
        race.entrants[0].plan = Some(first.plan.clone());
        race
    }
}

/// A race in progress.
struct Heats<'a> {
    tune: &'a Tune,
    race: Race,
    course: Course<'a>,
    /// By entrant. Each is planned once, so that `auto` means the same in all its runs.
    entries: Vec<Option<Arc<Planned>>>,
    /// The predictions on an f16 cache, once they were needed.
    reference: Option<Result<Vec<Prediction>>>,
    started: Instant,
    track: Track<'a>,
    notes: Vec<String>,
}

impl Heats<'_> {
    fn report(&self) -> TuneReport {
        let notes = [self.notes.as_slice(), &self.course.notes].concat();
        let seconds = self.started.elapsed().as_secs_f64();
        self.race.report(self.course.workloads.clone(), notes, seconds, self.track.cancel.is_cancelled())
    }

    async fn run(
        &mut self,
        index: usize,
        progress: &mut impl FnMut(TuneProgress),
    ) -> std::result::Result<(), Exit> {
        let entry = self.entry(index).await.map_err(Exit::Skipped)?;
        // The first speeds come before any quality, in case the budget is short.
        let lacks_quality = self.lacks_quality(index) && self.course.is_set();
        if lacks_quality && self.reference.is_none() {
            self.reference = Some(self.predict_on_f16().await);
        }
        let patience = self.race.patience_seconds();
        let stopped = |failure: Failure| match (failure.code, patience) {
            (Code::Cancelled, Some(seconds)) => {
                let message = format!(
                    "It hung or is far slower than the others, and was stopped after {seconds:.0} s."
                );
                Exit::TooSlow(Failure::new(Code::EngineStalled, message))
            }
            (Code::ContextFull | Code::TemplateError | Code::InvalidSetting, _) => Exit::Skipped(failure),
            _ => Exit::Crashed(failure),
        };

        let began = Instant::now();
        let engine = launch::start_engine(self.track.host, &entry).await.map_err(stopped)?;
        progress(TuneProgress {
            number: index as u32 + 1,
            engine_process: engine.process_id(),
            report: self.report(),
        });
        let outcome = self.time(index, &entry, &engine, lacks_quality, began).await;
        engine.stop().await;
        outcome.map_err(stopped)
    }

    async fn time(
        &mut self,
        index: usize,
        entry: &Arc<Planned>,
        engine: &Arc<Engine>,
        lacks_quality: bool,
        began: Instant,
    ) -> Result<()> {
        let (track, patience) = (self.track, self.race.patience_seconds());
        let timed = track.within(patience, async {
            let running = launch::load(track.host, entry, engine, drop).await?;
            let timing = self.course.time(&running).await?;
            Ok((running, timing))
        });
        let (running, (middle, speeds)) = timed.await?;
        let at_seconds = (middle - self.started).as_secs_f64();
        self.race.entrants[index].backend = Some(running.loaded.backend.clone());
        self.race.record(index, TuneRun { at_seconds, seconds: began.elapsed().as_secs_f64(), speeds });

        if let (true, Some(Ok(reference))) = (lacks_quality, &self.reference) {
            let watched = reference.iter().map(|prediction| prediction.tokens.clone()).collect();
            let predicted = track.within(patience, self.predict(&running, Some(watched))).await?;
            let divergence = kl_divergence(reference, &predicted).ok_or_else(|| {
                Failure::new(
                    Code::Unknown,
                    "With this cache type, the model's calculations give values that are not numbers.",
                )
            })?;
            self.race.entrants[index].kl_divergence = Some(divergence);
        }
        Ok(())
    }

    fn retire(&mut self, index: usize, exit: Exit) -> Result<()> {
        match exit {
            // The end of the race is no fault of whoever was running.
            _ if self.track.is_over() => {}
            // A template or a chat that the present settings refuse would fail every candidate alike.
            Exit::Skipped(failure) if index == 0 && !self.course.is_set() => return Err(failure),
            exit => self.race.retire(index, exit),
        }
        Ok(())
    }

    async fn entry(&mut self, index: usize) -> Result<Arc<Planned>> {
        self.entries.resize(self.race.entrants.len(), None);
        if let Some(entry) = &self.entries[index] {
            return Ok(entry.clone());
        }
        let entry = self.track.plan(&self.race.entrants[index].settings, false).await?;
        self.race.entrants[index].plan = Some(entry.plan.clone());
        if let Some(shortfall) = &entry.plan.shortfall {
            return Err(Failure::new(Code::OutOfMemory, format!("It does not fit. {shortfall}")));
        }
        let is_same =
            |other: &Arc<Planned>| other.plan.settings.differences(&entry.plan.settings).next().is_none();
        if let Some(same) = self.entries.iter().position(|other| other.as_ref().is_some_and(is_same)) {
            let message = format!("These settings work out to the same as number {}.", same + 1);
            return Err(Failure::new(Code::InvalidSetting, message));
        }
        Ok(self.entries[index].insert(entry).clone())
    }

    /// The others have the present settings' cache, and so their quality.
    fn lacks_quality(&self, index: usize) -> bool {
        let entrant = &self.race.entrants[index];
        let changes_cache = entrant.candidate.aspect == Some(Aspect::CacheType);
        (changes_cache || index == 0 && !uses_f16_cache(&entrant.settings)) && entrant.kl_divergence.is_none()
    }

    async fn predict(&self, running: &Running, watched: Option<Vec<Vec<i32>>>) -> Result<Vec<Prediction>> {
        let text = quality_text(self.course.context_tokens);
        running.engine.predict(text, QUALITY_POSITIONS, watched).await
    }

    /// With a small context, since an f16 cache of the present one may be what does not fit.
    async fn predict_on_f16(&mut self) -> Result<Vec<Prediction>> {
        let settings = with_f16_cache(&self.tune.present)
            .with(&keys::CTX_SIZE, REFERENCE_CONTEXT.min(self.course.context_tokens))
            .with(&keys::SPEC_TYPE, "none");
        let track = self.track;
        let predicted = async {
            let entry = track.plan(&settings, false).await?;
            entry.plan.check_fit()?;
            let engine = launch::start_engine(track.host, &entry).await?;
            let run =
                async { self.predict(&launch::load(track.host, &entry, &engine, drop).await?, None).await };
            let predicted = track.within(self.race.patience_seconds(), run).await;
            engine.stop().await;
            predicted
        }
        .await;
        if let (Err(failure), false) = (&predicted, self.track.is_over()) {
            let reason = if failure.code == Code::Cancelled { "It took too long." } else { &failure.message };
            self.notes
                .push(format!("Quality is not measured, since the run on an f16 cache failed. {reason}"));
        }
        predicted
    }
}
