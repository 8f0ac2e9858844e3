//! A loaded model.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use plimsoll_core::chat::{Conversation, Count, Reading, Reply, Role, Turn};
use plimsoll_core::memory::{Allocation, CPU};
use plimsoll_core::model::Loaded;
use plimsoll_core::units::MIB;
use plimsoll_core::{Result, Settings, keys};
use plimsoll_store::{LoadRecordGuard, Measurements};
use plimsoll_supervisor::Progress;
use plimsoll_telemetry::Readings;

use crate::planning::measured_bytes;
use crate::{Launch, Occupant, check};

/// A driver's use creeps up as it meets new work. Less than this is not worth a write.
const OVERHEAD_STEP: u64 = 16 * MIB;
const REAL_WORK_TOKENS: u32 = 512;

pub struct Running {
    pub launch: Arc<Launch>,
    pub loaded: Loaded,
    /// The files, the code and the devices. With the settings, it keys a check's verdict and a saved context.
    pub(crate) fingerprint: String,
    seen: Mutex<Peaks>,
    _holding: Option<LoadRecordGuard>,
}

/// The most seen in one load.
#[derive(Default)]
struct Peaks {
    most_tokens: u32,
    /// By device identity.
    overheads: BTreeMap<String, u64>,
}

impl Running {
    pub(crate) fn new(launch: Arc<Launch>, loaded: Loaded, holding: Option<LoadRecordGuard>) -> Self {
        Self {
            fingerprint: check::fingerprint(&launch),
            launch,
            loaded,
            seen: Mutex::default(),
            _holding: holding,
        }
    }

    /// `settings` gives the sampling of this reply, over what the model's header recommends.
    pub fn reply(
        &self,
        conversation: impl Into<Conversation>,
        settings: &Settings,
        cancelled: &dyn Fn() -> bool,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Reply> {
        let (conversation, settings) = self.with_defaults(conversation.into(), settings);
        self.launch.engine.generate(conversation, &settings, cancelled, progress)
    }

    /// Answered also while a reply is being written.
    pub fn count(&self, conversation: Conversation, settings: &Settings) -> Result<Count> {
        let (conversation, settings) = self.with_defaults(conversation, settings);
        self.launch.engine.count(conversation, &settings)
    }

    /// The last turn is what has been typed so far, if anything.
    pub fn read_ahead(
        &self,
        conversation: Conversation,
        settings: &Settings,
        cancelled: &dyn Fn() -> bool,
        progress: &mut dyn FnMut(Reading),
    ) -> Result<()> {
        let (conversation, settings) = self.with_defaults(conversation, settings);
        self.launch.engine.read_ahead(conversation, &settings, cancelled, progress)
    }

    fn with_defaults(&self, conversation: Conversation, settings: &Settings) -> (Conversation, Settings) {
        let settings = self.launch.model.sampling.merged(settings);
        (with_system_prompt(conversation, &settings), settings)
    }

    /// None once the engine has ended.
    pub fn occupant(&self) -> Option<Occupant> {
        (!self.launch.engine.has_ended()).then(|| self.launch.as_occupant(&self.loaded.allocations))
    }

    /// Remembers what each GPU's driver takes beyond the buffers, for the next plan.
    pub fn learn_overheads(&self, readings: &Readings, cached_tokens: u32) {
        let mut seen = self.seen.lock();
        seen.most_tokens = seen.most_tokens.max(cached_tokens);
        for planned in self.launch.plan.devices.iter().filter(|planned| planned.allocation.name != CPU) {
            let name = &planned.allocation.name;
            let Some(device) = self.launch.device(name) else {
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
                // The next plan keeps the old figure if this cannot be written.
                let _ = Measurements::update(&self.launch.home, |known| {
                    known.overheads.extend(seen.overheads.clone())
                });
            }
        }
    }
}

/// A system turn of its own wins over `system-prompt`, and a raw prompt has none.
fn with_system_prompt(mut conversation: Conversation, settings: &Settings) -> Conversation {
    let (turns, system_prompt) = (&mut conversation.turns, settings.get(&keys::SYSTEM_PROMPT));
    if !system_prompt.is_empty()
        && !conversation.is_raw
        && turns.first().is_none_or(|turn| turn.role != Role::System)
    {
        turns.insert(0, Turn::new(Role::System, system_prompt));
    }
    conversation
}
