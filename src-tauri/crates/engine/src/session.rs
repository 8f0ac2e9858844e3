//! A loaded model, with its drafter and its chat template.

use std::rc::Rc;
use std::sync::atomic::AtomicBool;

use plimsoll_core::memory::{Allocation, CPU};
use plimsoll_core::model::Loaded;
use plimsoll_core::{Settings, keys};
use plimsoll_protocol::Event;

use crate::error::Result;
use crate::layout::{self, Run};
use crate::link::Link;
use crate::llama::{Backend, Devices, Model};
use crate::prompt::Template;
use crate::sequence::Sequence;

pub struct Session {
    pub sequence: Sequence,
    pub template: Template,
    pub model: Rc<Model>,
    pub shortest_draft: usize,
    pub longest_draft: usize,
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
        let mut sequence = Sequence::new(layout::build(&devices, settings, Run::Real(&mut progress))?);
        let model = Rc::clone(&sequence.target().model);
        let template = Template::new(&model, chat_template)?;

        // One real decode pages the weights in, and makes a broken set-up fail now and not mid-chat.
        sequence.read(&[model.token_bos().0.max(0)], &AtomicBool::new(false))?;
        sequence.clear();

        let allocations = layout::allocations(&devices, sequence.target(), sequence.drafter());
        let context_tokens = sequence.target().capacity() as u32;
        let loaded = Loaded { backend: main_backend(&devices, &allocations)?, context_tokens, allocations };
        let shortest_draft = settings.get(&keys::SPEC_DRAFT_N_MIN) as usize;
        let longest_draft = settings.get(&keys::SPEC_DRAFT_N_MAX).unwrap_or(0) as usize;
        Ok((Self { sequence, template, model, shortest_draft, longest_draft }, loaded))
    }
}

/// That of the GPU with the most weights, or else the CPU's.
fn main_backend(devices: &Devices, allocations: &[Allocation]) -> Result<String> {
    let on_gpus = allocations.iter().filter(|held| held.name != CPU && held.weights_bytes > 0);
    let name = on_gpus.max_by_key(|held| held.weights_bytes).map_or(CPU, |held| &held.name);
    Ok(devices.find(name)?.backend().to_owned())
}
