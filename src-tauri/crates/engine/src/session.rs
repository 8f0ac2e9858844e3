//! A loaded model, with its drafter and its chat template.

use std::rc::Rc;

use plimsoll_core::diagnosis::diagnose;
use plimsoll_core::memory::CPU;
use plimsoll_core::model::Loaded;
use plimsoll_core::settings::{ContextSize, adapters};
use plimsoll_core::{Phase, Settings, keys};
use plimsoll_protocol::{Event, Upkeep};

use crate::error::{Error, Result};
use crate::layout::{self, Models, Run};
use crate::link::{Link, Ticket};
use crate::llama::{Backend, Devices, Model, ProjectorSetup, capture_log};
use crate::os;
use crate::pool::{Pool, decoding, drafting};
use crate::prompt::Prompter;
use crate::prompt_cache::PromptCache;
use crate::stepper::Stepper;

pub struct Session {
    pub pool: Pool,
    pub prompter: Rc<Prompter>,
    pub model: Rc<Model>,
    pub stepper: Stepper,
    pub prompt_cache: PromptCache,
    pub settings: Settings,
    /// The most that the app might make the context, if a request asked.
    pub largest_context: usize,
    models: Models,
    /// Of the adapters, for all that the pool and the prompt cache hold.
    scales: Vec<f32>,
}

impl Session {
    pub fn load(
        backend: &Backend,
        settings: Settings,
        chat_template: Option<&str>,
        ticket: &Ticket,
    ) -> Result<(Self, Loaded)> {
        let devices = Devices::for_settings(backend, &settings)?;
        let mut reported = 0.0;
        let mut progress = |fraction| {
            if fraction >= reported + 0.01 {
                reported = fraction;
                ticket.send(&Event::LoadProgress { fraction });
            }
        };
        let models = layout::load(&devices, &settings, Run::Real(&mut progress))?;
        let mut pool = Pool::new(layout::contexts(&models, &settings)?, &settings);
        let model = Rc::clone(&models.target);
        let projector =
            ProjectorSetup::of(&devices, &settings)?.map(|setup| setup.load(&model)).transpose()?;
        let prompter = Rc::new(Prompter::new(Rc::clone(&model), chat_template, projector)?);
        warm_up(&mut pool)?;

        let loaded = describe(&devices, &settings, &models, &pool, &prompter)?;
        let weights = |on_cpu| -> u64 {
            let chosen = loaded.allocations.iter().filter(|held| (held.name == CPU) == on_cpu);
            chosen.map(|held| held.weights_bytes).sum()
        };
        // A CPU is so much slower that a fifth of the weights there set the pace.
        let stepper = Stepper::new(&settings, &pool.contexts, weights(false) > 4 * weights(true));
        let scales = vec![1.0; models.adapters.count()];
        let prompt_cache = PromptCache::new(&pool, &scales);
        Ok((
            Self {
                pool,
                prompter,
                model,
                stepper,
                prompt_cache,
                settings,
                largest_context: 0,
                models,
                scales,
            },
            loaded,
        ))
    }

    pub fn tend(&mut self, upkeep: Upkeep) {
        let Self { pool, prompt_cache, .. } = self;
        match upkeep {
            Upkeep::Start { disk, largest_context } => {
                prompt_cache.start(pool, &self.settings, disk);
                self.largest_context = largest_context as usize;
            }
            Upkeep::Save => prompt_cache.write_all(pool),
            Upkeep::Forget { chat } => prompt_cache.forget(pool, chat),
            Upkeep::Distrust => prompt_cache.distrust(pool),
        }
    }

    /// The scales that a request with these settings wants, if the adapters have others now.
    pub fn other_scales(&self, request: &Settings) -> Option<Vec<f32>> {
        Some(adapters::scales(&self.settings.get(&keys::LORA), request))
            .filter(|scales| *scales != self.scales)
    }

    /// There must be no job.
    pub fn set_scales(&mut self, scales: Vec<f32>) -> Result<()> {
        self.prompt_cache.change_scales(&mut self.pool, &self.settings, &scales);
        self.scales = scales;
        self.models.adapters.apply(&mut self.pool.contexts.target, &self.scales)
    }

    /// The largest context that `ticket` can still hope for.
    pub fn context_in_reach(&self, ticket: &Ticket) -> usize {
        let capacity = self.pool.capacity();
        if ticket.outgrown == Some(capacity) { capacity } else { capacity.max(self.largest_context) }
    }

    pub fn would_shrink(&self, settings: &Settings) -> bool {
        let tokens = |settings: &Settings| match settings.get(&keys::CTX_SIZE) {
            ContextSize::Tokens(tokens) => tokens,
            ContextSize::Auto | ContextSize::Max => 0,
        };
        tokens(settings) < tokens(&self.settings)
    }

    /// No job may hold a slot. The old context is freed first, since both may not fit. If the new one cannot be
    /// had, the old one is made again.
    pub fn resize(
        mut self,
        backend: &Backend,
        settings: Settings,
        spare_bytes: u64,
        link: &Link,
    ) -> (Self, Result<Loaded>) {
        let carried = self.prompt_cache.pack(&mut self.pool, &settings, spare_bytes);
        let timings = std::mem::take(&mut self.pool.contexts.target.timings);
        drop(self.pool);
        os::return_freed_memory();
        let build = |settings: &Settings| -> Result<(Pool, Loaded)> {
            let mut pool = Pool::new(layout::contexts(&self.models, settings)?, settings);
            warm_up(&mut pool)?;
            let loaded = describe(
                &Devices::for_settings(backend, settings)?,
                settings,
                &self.models,
                &pool,
                &self.prompter,
            )?;
            self.models.adapters.apply(&mut pool.contexts.target, &self.scales)?;
            Ok((pool, loaded))
        };
        let (built, mut log) = capture_log(|| build(&settings));
        let (pool, outcome) = match built {
            Ok((pool, loaded)) => {
                self.settings = settings;
                (pool, Ok(loaded))
            }
            Err(error) => {
                let refusal = match error {
                    Error::Refused(failure) => failure,
                    Error::Broke(detail) => {
                        log.push(detail);
                        diagnose(Phase::Loading, &log, None, &settings)
                    }
                };
                match build(&self.settings) {
                    Ok((pool, _)) => (pool, Err(refusal.into())),
                    Err(_) => link.die(refusal.message),
                }
            }
        };
        self.pool = pool;
        self.pool.contexts.target.timings = timings;
        self.prompt_cache.unpack(&mut self.pool, &self.settings, carried);
        (self, outcome)
    }
}

/// One real decode pages the weights in, and makes a broken set-up fail now and not mid-chat. The second shows how
/// long a token takes.
fn warm_up(pool: &mut Pool) -> Result<()> {
    let token = pool.target().model.token_bos().0.max(0);
    for _ in 0..2 {
        decoding::read(pool, 0, &[token], None)?;
    }
    drafting::catch_up(pool, 0, None)?;
    pool.clear(0);
    Ok(())
}

fn describe(
    devices: &Devices,
    settings: &Settings,
    models: &Models,
    pool: &Pool,
    prompter: &Prompter,
) -> Result<Loaded> {
    let allocations = layout::allocations(devices, settings, models, &pool.contexts)?;
    Ok(Loaded {
        backend: layout::main_backend(devices, &allocations)?,
        context_tokens: pool.capacity() as u32,
        allocations,
        takes_images: prompter.takes_images(),
    })
}
