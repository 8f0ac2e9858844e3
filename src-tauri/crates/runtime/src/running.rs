//! A loaded model.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use plimsoll_core::chat::{Conversation, Count, Reading, Reply, Role, Turn};
use plimsoll_core::memory::{Allocation, CPU};
use plimsoll_core::model::{Loaded, ModelInfo};
use plimsoll_core::rules::draft_model_path;
use plimsoll_core::speed::Observed;
use plimsoll_core::units::MIB;
use plimsoll_core::{Failure, Result, Settings, keys};
use plimsoll_library::{ModelFile, following_moves};
use plimsoll_store::{LoadRecordGuard, Measurements};
use plimsoll_supervisor::{Client, Engine, Generation, Paused, Progress};
use plimsoll_tasks::CancellationToken;
use plimsoll_telemetry::{Readings, code_files, kernel_version};
use tokio::sync::OwnedMutexGuard;

use crate::activity::{Activity, Entry};
use crate::host::Host;
use crate::planning::{Planned, measured_bytes};
use crate::remedies::with_remedies;
use crate::speed::{self, Calibration, Forecast};

/// A driver's use creeps up as it meets new work. Less than this is not worth a write.
const OVERHEAD_STEP: u64 = 16 * MIB;
const REAL_WORK_TOKENS: u32 = 512;
/// The devices are timed only while no model has work, and a served model may always have some.
const PREDICTION_PATIENCE: Duration = Duration::from_secs(60);

/// As it is with one size of context. A resize makes another.
pub struct Running {
    pub planned: Arc<Planned>,
    pub engine: Arc<Engine>,
    pub loaded: Loaded,
    /// The files, the code and the devices. With the settings, it keys a check's verdict and a saved context.
    pub(crate) fingerprint: String,
    seen: Mutex<Peaks>,
    lasting: Arc<Lasting>,
    pub(crate) host: Host,
    _record: Option<LoadRecordGuard>,
}

/// What outlasts a resize.
#[derive(Default)]
struct Lasting {
    activity: Mutex<Activity>,
    resizing: Arc<tokio::sync::Mutex<()>>,
    latest: Mutex<Weak<Running>>,
}

/// The most seen in one load.
#[derive(Default)]
struct Peaks {
    most_tokens: u32,
    /// By device identity.
    overheads: BTreeMap<String, u64>,
}

impl Running {
    /// It blocks.
    pub(crate) fn new(
        host: Host,
        planned: Arc<Planned>,
        engine: Arc<Engine>,
        loaded: Loaded,
        record: Option<LoadRecordGuard>,
    ) -> Self {
        let fingerprint = fingerprint(&planned, &engine);
        Self {
            planned,
            engine,
            loaded,
            fingerprint,
            seen: Mutex::default(),
            lasting: Arc::default(),
            host,
            _record: record,
        }
    }

    pub(crate) fn resized(
        &self,
        planned: Arc<Planned>,
        loaded: Loaded,
        record: Option<LoadRecordGuard>,
    ) -> Arc<Self> {
        let resized = Arc::new(Self {
            planned,
            engine: Arc::clone(&self.engine),
            loaded,
            fingerprint: self.fingerprint.clone(),
            seen: Mutex::default(),
            lasting: Arc::clone(&self.lasting),
            host: self.host.clone(),
            _record: record,
        });
        *self.lasting.latest.lock() = Arc::downgrade(&resized);
        resized
    }

    /// The same model as it is now, after any resize.
    pub fn latest(self: &Arc<Self>) -> Arc<Self> {
        self.lasting.latest.lock().upgrade().unwrap_or_else(|| Arc::clone(self))
    }

    /// One runs at a time.
    pub(crate) async fn wait_for_resize(&self) -> OwnedMutexGuard<()> {
        Arc::clone(&self.lasting.resizing).lock_owned().await
    }

    pub fn activity(&self) -> Activity {
        self.lasting.activity.lock().clone()
    }

    pub fn ended_replies(&self) -> u64 {
        self.lasting.activity.lock().ended_replies()
    }

    pub fn cached_tokens(&self) -> u32 {
        self.engine.cache_map().map_or(0, |map| map.used_tokens)
    }

    /// What the system says that the engine holds on the device `name`.
    pub fn measured_bytes(&self, name: &str, readings: &Readings) -> Option<u64> {
        measured_bytes(self.planned.survey.device(name)?, readings)
    }

    /// The predicted seconds of a reply of `written` tokens to a new prompt.
    pub async fn seconds_for(self: Arc<Self>, prompt_tokens: u32, written: u32) -> Option<f64> {
        let predicting = plimsoll_tasks::blocking_while_awaited(move |cancel| {
            let Planned { model, plan, survey, .. } = &*self.planned;
            let forecast = Forecast::new(&self.host, (model, plan), &survey.devices, cancel);
            Ok(forecast.and_then(|mut forecast| {
                [Calibration::IfIdle, Calibration::WhenIdle]
                    .into_iter()
                    .find_map(|calibration| forecast.at(prompt_tokens, calibration))
            }))
        });
        let speed = tokio::time::timeout(PREDICTION_PATIENCE, predicting).await.ok()?.ok()??;
        Some(speed.first_token_seconds + f64::from(written) / speed.generation_tokens_per_second)
    }

    /// Adds the fixes that need a plan, which may take a second or two. An engine's death has its own already.
    pub async fn explain(&self, failure: Failure) -> Failure {
        if self.engine.has_ended() {
            failure
        } else {
            with_remedies(&self.host, &self.planned, false, failure).await
        }
    }

    /// The readings with this engine's share. They also teach the next plan its overheads.
    pub async fn measure(self: &Arc<Self>, tokens_read: u32) -> Result<Readings> {
        let (this, (readings, _)) = (Arc::clone(self), self.host.read(vec![self.engine.process_id()]).await?);
        plimsoll_tasks::blocking(move || {
            this.learn_overheads(&readings, tokens_read);
            Ok(readings)
        })
        .await
    }

    /// `settings` gives the sampling of this reply, over what the model's header recommends.
    pub(crate) fn generation(
        &self,
        conversation: Conversation,
        settings: &Settings,
        client: Client,
    ) -> Generation {
        let (conversation, settings) = with_defaults(&self.planned.model, conversation, settings);
        Generation { conversation, settings, client }
    }

    pub(crate) async fn reply(
        self: &Arc<Self>,
        generation: Generation,
        cancel: &CancellationToken,
        mut progress: impl FnMut(Progress),
        grow: impl FnMut(Paused),
    ) -> Result<Reply> {
        let entry = Entry::new(&self.lasting.activity);
        let on_progress = |news: Progress| {
            if let Progress::Writing(delta) = &news {
                entry.note(&delta.usage);
            }
            progress(news);
        };
        // An image takes far longer to read than as many tokens of text.
        let has_images = generation.conversation.turns.iter().any(|turn| !turn.images.is_empty());
        let mut reply = self.engine.generate(generation, cancel, on_progress, grow).await?;
        entry.note(&reply.usage);
        let is_plain = !has_images && !cancel.is_cancelled() && Arc::ptr_eq(self, &self.latest());
        if is_plain && entry.is_alone() && Observed::is_telling(&reply.usage) {
            let (this, usage) = (Arc::clone(self), reply.usage.clone());
            reply.usage.slowness = plimsoll_tasks::blocking(move || Ok(speed::review(&this, &usage))).await?;
        }
        Ok(reply)
    }

    pub(crate) async fn count(&self, conversation: Conversation, settings: &Settings) -> Result<Count> {
        let (conversation, settings) = with_defaults(&self.planned.model, conversation, settings);
        self.engine.count(conversation, settings).await
    }

    pub(crate) async fn read_ahead(
        &self,
        conversation: Conversation,
        settings: &Settings,
        cancel: &CancellationToken,
        progress: impl FnMut(Reading),
    ) -> Result<()> {
        let (conversation, settings) = with_defaults(&self.planned.model, conversation, settings);
        self.engine.read_ahead(conversation, settings, cancel, progress).await
    }

    /// Remembers what each GPU's driver takes beyond the buffers, for the next plan.
    pub(crate) fn learn_overheads(&self, readings: &Readings, cached_tokens: u32) {
        let (mut seen, mut learnt) = (self.seen.lock(), Vec::new());
        seen.most_tokens = seen.most_tokens.max(cached_tokens);
        for planned in self.planned.plan.devices.iter().filter(|planned| planned.allocation.name != CPU) {
            let name = &planned.allocation.name;
            let Some(device) = self.planned.survey.device(name) else {
                continue;
            };
            let scratch =
                planned.scratch_bytes * u64::from(seen.most_tokens) / u64::from(self.loaded.context_tokens);
            let allocation = Allocation::on(&self.loaded.allocations, name);
            // How much of the projector's reserve is taken by now is not known.
            if allocation.reserved_bytes > 0 {
                continue;
            }
            let accounted = allocation.buffer_bytes() + scratch;
            let Some(overhead) = measured_bytes(device, readings).and_then(|all| all.checked_sub(accounted))
            else {
                continue;
            };
            // A driver that has had no real work yet has not shown what it takes.
            let is_telling = seen.most_tokens >= REAL_WORK_TOKENS
                || overhead > planned.overhead_bytes - planned.scratch_bytes;
            if is_telling
                && seen.overheads.get(&device.identity()).is_none_or(|most| overhead > most + OVERHEAD_STEP)
            {
                seen.overheads.insert(device.identity(), overhead);
                learnt.push((device.identity(), overhead));
            }
        }
        drop(seen);
        // An embedding model does too little to show what a driver takes.
        if !learnt.is_empty() && !self.planned.model.is_embedder {
            // The next plan keeps the old figure if this cannot be written.
            let _ = Measurements::update(self.host.home(), |known| known.overheads.extend(learnt));
        }
    }
}

pub(crate) fn with_defaults(
    model: &ModelInfo,
    conversation: Conversation,
    settings: &Settings,
) -> (Conversation, Settings) {
    let mut settings = model.sampling.merged(settings);
    // The engine knows an adapter by where its file is now.
    if settings.is_set(&keys::LORA_SCALED.spec) {
        settings = following_moves(&settings);
    }
    (with_system_prompt(conversation, &settings), settings)
}

/// A system turn of its own wins over `system-prompt`, and a raw prompt has none.
fn with_system_prompt(mut conversation: Conversation, settings: &Settings) -> Conversation {
    let (turns, system_prompt) = (&mut conversation.turns, settings.get(&keys::SYSTEM_PROMPT));
    if !system_prompt.is_empty()
        && conversation.raw.is_none()
        && turns.first().is_none_or(|turn| turn.role != Role::System)
    {
        turns.insert(0, Turn::new(Role::System, system_prompt));
    }
    conversation
}

/// Of an engine that has loaded. The code in its process stands for the versions of engine and driver:
/// Mesa and ROCm state theirs nowhere that is cheap to ask.
fn fingerprint(planned: &Planned, engine: &Engine) -> String {
    let settings = &planned.plan.settings;
    let models =
        [Some(planned.model.file().to_owned()), draft_model_path(settings), settings.get(&keys::MMPROJ)]
            .into_iter()
            .flatten()
            .chain(settings.get(&keys::LORA).into_iter().map(PathBuf::from));
    let shards =
        models.flat_map(|path| ModelFile::open(&path).map_or(vec![path], |model| model.shard_paths()));
    let stamp = |path: PathBuf| {
        let metadata = path.metadata().ok();
        (
            metadata.map(|metadata| (metadata.len(), metadata.modified().ok())),
            path.file_name().map(ToOwned::to_owned),
        )
    };
    let files: Vec<_> = shards.chain(code_files(engine.process_id())).map(stamp).collect();
    let used = planned.plan.devices.iter().filter_map(|used| planned.survey.device(&used.allocation.name));
    let devices: Vec<_> = used.map(|device| device.identity()).collect();
    // The kernel holds half of a GPU's driver, and takes no part in what a CPU computes.
    let kernel = (settings.get(&keys::DEVICE) != "none").then(kernel_version);
    format!("{files:?} {devices:?} {kernel:?}")
}
