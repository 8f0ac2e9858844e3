//! A loaded model, with its drafter and its chat template.

use std::rc::Rc;

use plimsoll_core::memory::CPU;
use plimsoll_core::model::Loaded;
use plimsoll_core::speculation::Drafter;
use plimsoll_core::{Settings, rules};
use plimsoll_protocol::Event;

use crate::error::Result;
use crate::layout::{self, Run};
use crate::link::Link;
use crate::llama::{Backend, Devices, Model, ProjectorSetup};
use crate::prompt::Prompter;
use crate::prompt_cache::PromptCache;
use crate::sequence::Sequence;
use crate::stepper::Stepper;

pub struct Session {
    pub sequence: Sequence,
    pub prompter: Rc<Prompter>,
    pub model: Rc<Model>,
    pub stepper: Stepper,
    pub prompt_cache: PromptCache,
    pub first_batch_ahead: usize,
}

impl Session {
    pub fn load(
        backend: &Backend,
        settings: &Settings,
        chat_template: Option<&str>,
        link: &Link,
    ) -> Result<(Self, Loaded)> {
        let devices = Devices::for_settings(backend, settings)?;
        let mut reported = 0.0;
        let mut progress = |fraction| {
            if fraction >= reported + 0.01 {
                reported = fraction;
                link.send(&Event::LoadProgress { fraction });
            }
        };
        let contexts = layout::build(&devices, settings, Run::Real(&mut progress))?;
        let mut sequence = Sequence::new(contexts, Drafter::of(settings));
        let model = Rc::clone(&sequence.target().model);
        let projector =
            ProjectorSetup::of(&devices, settings)?.map(|setup| setup.load(&model)).transpose()?;
        let prompter = Rc::new(Prompter::new(Rc::clone(&model), chat_template, projector)?);

        // One real decode pages the weights in, and makes a broken set-up fail now and not mid-chat. The
        // second shows how long a token takes.
        for _ in 0..2 {
            sequence.read(&[model.token_bos().0.max(0)], None)?;
        }
        sequence.catch_up_drafter(None)?;
        sequence.clear();

        let allocations = layout::allocations(&devices, settings, sequence.contexts())?;
        let context_tokens = sequence.target().capacity() as u32;
        let weights = |on_cpu| -> u64 {
            allocations
                .iter()
                .filter(|held| (held.name == CPU) == on_cpu)
                .map(|held| held.weights_bytes)
                .sum()
        };
        // A CPU is so much slower that a fifth of the weights there set the pace.
        let stepper = Stepper::new(settings, sequence.contexts(), weights(false) > 4 * weights(true));
        let loaded = Loaded {
            backend: layout::main_backend(&devices, &allocations)?,
            context_tokens,
            allocations,
            takes_images: prompter.takes_images(),
        };
        let first_batch_ahead = rules::first_batch_ahead(settings, model.n_layer() as u32) as usize;
        Ok((
            Self {
                sequence,
                prompter,
                model,
                stepper,
                prompt_cache: PromptCache::default(),
                first_batch_ahead,
            },
            loaded,
        ))
    }
}
