//! A loaded model, with its drafter and its chat template.

use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::AtomicBool;

use plimsoll_core::model::Loaded;
use plimsoll_core::{Settings, keys, rules};
use plimsoll_protocol::Event;

use crate::error::{Error, Result};
use crate::link::Link;
use crate::llama::{Backend, Context, ContextOptions, Drafting, Model};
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
    ) -> Result<Self> {
        let path = settings.get(&keys::MODEL).ok_or_else(|| Error::broke("the app named no model"))?;
        let draft_path = settings.get(&keys::SPEC_DRAFT_MODEL).filter(|_| rules::uses_draft_model(settings));
        let target_share = if draft_path.is_some() { 0.8 } else { 1.0 };
        let mut reported = 0.0;
        let mut load = |path: &Path, from: f32, to: f32| {
            let mut progress = |part: f32| {
                let fraction = from + part * (to - from);
                if fraction >= reported + 0.01 {
                    reported = fraction;
                    link.send(&Event::LoadProgress { fraction });
                }
            };
            Model::load(backend, path, settings, &mut progress).map(Rc::new)
        };

        let model = load(&path, 0.0, target_share)?;
        let template = Template::new(&model, chat_template)?;
        let speculates = settings.get(&keys::SPEC_TYPE) != "none";
        let longest_draft = settings.get(&keys::SPEC_DRAFT_N_MAX).filter(|_| speculates).unwrap_or(0);
        let target_options = ContextOptions {
            cache_type_k: settings.get(&keys::CACHE_TYPE_K),
            cache_type_v: settings.get(&keys::CACHE_TYPE_V),
            outputs: longest_draft + 1,
            is_target: true,
        };
        let drafter_options = ContextOptions {
            cache_type_k: settings.get(&keys::SPEC_DRAFT_TYPE_K),
            cache_type_v: settings.get(&keys::SPEC_DRAFT_TYPE_V),
            outputs: 1,
            is_target: false,
        };
        let target = Context::new(Rc::clone(&model), settings, &target_options)?;
        let drafter =
            draft_path.map(|path| Context::new(load(&path, target_share, 1.0)?, settings, &drafter_options));
        let mut sequence = Sequence::new(Drafting::new(target, drafter.transpose()?, settings)?);

        // One real decode pages the weights in, and makes a broken set-up fail now and not mid-chat.
        sequence.read(&[model.token_bos().0.max(0)], &AtomicBool::new(false))?;
        sequence.clear();
        let shortest_draft = settings.get(&keys::SPEC_DRAFT_N_MIN) as usize;
        Ok(Self { sequence, template, model, shortest_draft, longest_draft: longest_draft as usize })
    }

    pub fn describe(&self, backend: &Backend) -> Loaded {
        let mut allocation = self.sequence.target().allocation();
        allocation.draft_bytes =
            self.sequence.drafter().map_or(0, |drafter| drafter.allocation().total_bytes());
        Loaded {
            backend: backend.cpu_module.clone(),
            context_tokens: self.sequence.target().capacity() as u32,
            allocations: vec![allocation],
        }
    }
}
