//! Tune: races settings on this machine. Each run has an engine process to itself, since one model is
//! all that may fit, and a candidate may crash or hang. [`plimsoll_core::tune`] makes the decisions.

mod entry;

mod timing;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use plimsoll_core::chat::{Prediction, Turn};
use plimsoll_core::tune::{
    Aspect, Exit, Machine, QUALITY_POSITIONS, Race, TuneReport, TuneRun, Workload, candidates, kl_divergence,
    quality_text, uses_f16_cache, with_f16_cache,
};
use plimsoll_core::units::grouped;
use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_store::Home;
use plimsoll_tasks::CancellationToken;

use self::entry::Entry;

use self::timing::Course;
use crate::Running;
use crate::limit::Limit;

pub const DEFAULT_TUNE_SECONDS: u32 = 300;
const MOST_SECONDS: u32 = 24 * 60 * 60;
const MOST_DRAFTERS: usize = 3;
/// Holds the text on which quality is measured, whatever the tokenizer.
const REFERENCE_CONTEXT: u32 = 2048;

pub struct Tune {
    pub home: Home,
    pub engine_program: PathBuf,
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
    pub fn run(
        &self,
        cancel: &CancellationToken,
        progress: &mut dyn FnMut(TuneProgress),
    ) -> Result<TuneReport> {
        self.check()?;
        let started = Instant::now();
        let limit = Limit::new(cancel, Some(started + Duration::from_secs(self.budget_seconds.into())));
        let first = Entry::plan(self, &self.present, true, &limit).map_err(|failure| match failure.code {
            Code::Cancelled if !cancel.is_cancelled() => {
                Failure::new(Code::EngineStalled, "The time budget ran out before the first plan was made.")
            }
            _ => failure,
        })?;
        let mut notes = Vec::new();
        let mut heats = Heats {
            race: self.race(&first, &mut notes),
            course: Course::new(self, first.plan.context_tokens()),
            entries: vec![Some(first)],
            reference: None,
            tune: self,
            started,
            limit,
            notes,
        };
        while !heats.limit.is_reached()
            && let Some(index) = heats.race.next(started.elapsed().as_secs_f64())
        {
            if let Err(exit) = heats.run(index, progress) {
                heats.retire(index, exit)?;
            }
        }
        Ok(heats.report())
    }

    fn race(&self, first: &Entry, notes: &mut Vec<String>) -> Race {
        let context = first.plan.context_tokens();
        notes.push(format!("Every candidate has the present context of {} tokens.", grouped(context)));
        let mut drafters = plimsoll_library::drafters_beside(&first.model);
        if drafters.len() > MOST_DRAFTERS && self.aspects.contains(&Aspect::Speculation) {
            let found = drafters.len();
            notes.push(format!("The {MOST_DRAFTERS} likeliest of {found} matching drafters are raced."));
        }
        drafters.truncate(MOST_DRAFTERS);
        let physical_cores = plimsoll_telemetry::physical_cores();
        let machine = Machine {
            present: &self.present,
            planned: &first.plan.settings,
            model: &first.model,
            drafters: &drafters,
            devices: &first.devices,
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
    entries: Vec<Option<Entry>>,
    /// The predictions on an f16 cache, once they were needed.
    reference: Option<Result<Vec<Prediction>>>,
    started: Instant,
    limit: Limit,
    notes: Vec<String>,
}

impl Heats<'_> {
    fn report(&self) -> TuneReport {
        let notes = [self.notes.as_slice(), &self.course.notes].concat();
        let seconds = self.started.elapsed().as_secs_f64();
        self.race.report(self.course.workloads.clone(), notes, seconds, self.limit.is_cancelled())
    }

    fn run(&mut self, index: usize, progress: &mut dyn FnMut(TuneProgress)) -> std::result::Result<(), Exit> {
        let entry = self.entry(index).map_err(Exit::Skipped)?;
        // The first speeds come before any quality, in case the budget is short.
        let lacks_quality = self.lacks_quality(index) && self.course.is_set();
        if lacks_quality && self.reference.is_none() {
            self.reference = Some(self.predict_on_f16());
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
        let launch = entry.launch(self.tune).map_err(stopped)?;
        let engine = Arc::clone(&launch.engine);
        progress(TuneProgress {
            number: index as u32 + 1,
            engine_process: engine.process_id(),
            report: self.report(),
        });
        let timed = self.limit.within(patience).watch(&engine, || {
            let running = Arc::new(launch).load(&mut drop)?;
            let timing = self.course.time(&running)?;
            Ok((running, timing))
        });
        let (running, (middle, speeds)) = timed.map_err(stopped)?;
        let at_seconds = (middle - self.started).as_secs_f64();
        self.race.entrants[index].backend = Some(running.loaded.backend.clone());
        self.race.record(index, TuneRun { at_seconds, seconds: began.elapsed().as_secs_f64(), speeds });

        if let (true, Some(Ok(reference))) = (lacks_quality, &self.reference) {
            let watched = reference.iter().map(|prediction| prediction.tokens.clone()).collect();
            let predicted =
                self.limit.within(patience).watch(&engine, || self.predict(&running, Some(watched)));
            let divergence = kl_divergence(reference, &predicted.map_err(stopped)?).ok_or_else(|| {
                Exit::Crashed(Failure::new(
                    Code::Unknown,
                    "With this cache the model's predictions are not numbers.",
                ))
            })?;
            self.race.entrants[index].kl_divergence = Some(divergence);
        }
        Ok(())
    }

    fn retire(&mut self, index: usize, exit: Exit) -> Result<()> {
        match exit {
            // The end of the race is no fault of whoever was running.
            _ if self.limit.is_reached() => {}
            // A template or a chat that the present settings refuse would fail every candidate alike.
            Exit::Skipped(failure) if index == 0 && !self.course.is_set() => return Err(failure),
            exit => self.race.retire(index, exit),
        }
        Ok(())
    }

    fn entry(&mut self, index: usize) -> Result<Entry> {
        self.entries.resize(self.race.entrants.len(), None);
        if let Some(entry) = &self.entries[index] {
            return Ok(entry.clone());
        }
        let entry = Entry::plan(self.tune, &self.race.entrants[index].settings, false, &self.limit)?;
        self.race.entrants[index].plan = Some(entry.plan.clone());
        if let Some(shortfall) = &entry.plan.shortfall {
            return Err(Failure::new(Code::OutOfMemory, format!("It does not fit. {shortfall}")));
        }
        let is_same = |other: &Entry| other.plan.settings.differences(&entry.plan.settings).next().is_none();
        if let Some(same) = self.entries.iter().position(|other| other.as_ref().is_some_and(is_same)) {
            let message = format!("Its plan comes to the same as number {}.", same + 1);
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

    fn predict(&self, running: &Running, watched: Option<Vec<Vec<i32>>>) -> Result<Vec<Prediction>> {
        let text = quality_text(self.course.context_tokens);
        running.launch.engine.predict(text, QUALITY_POSITIONS, watched, &|| false)
    }

    /// With a small context, since an f16 cache of the present one may be what does not fit.
    fn predict_on_f16(&mut self) -> Result<Vec<Prediction>> {
        let settings = with_f16_cache(&self.tune.present)
            .with(&keys::CTX_SIZE, REFERENCE_CONTEXT.min(self.course.context_tokens))
            .with(&keys::SPEC_TYPE, "none");
        let predicted = Entry::plan(self.tune, &settings, false, &self.limit).and_then(|entry| {
            entry.plan.check_fit()?;
            let launch = Arc::new(entry.launch(self.tune)?);
            let limit = self.limit.within(self.race.patience_seconds());
            limit.watch(&launch.engine, || self.predict(&Arc::clone(&launch).load(&mut drop)?, None))
        });
        if let (Err(failure), false) = (&predicted, self.limit.is_reached()) {
            let reason = if failure.code == Code::Cancelled { "It took too long." } else { &failure.message };
            self.notes
                .push(format!("Quality is not measured, since the run on an f16 cache failed. {reason}"));
        }
        predicted
    }
}
