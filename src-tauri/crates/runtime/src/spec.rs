//! A model and how to load it. The form, a preset, the command line and a request each make one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use plimsoll_core::settings::Spec;
use plimsoll_core::{Settings, keys};

pub type Room = crate::ledger::Room<Arc<ModelSpec>>;

/// All else is either about a chat or about another model.
static OF_EMBEDDERS: [&Spec; 6] = [
    &keys::DEVICE.spec,
    &keys::FLASH_ATTN.spec,
    &keys::THREADS.spec,
    &keys::THREADS_BATCH.spec,
    &keys::FIT_TARGET.spec,
    &keys::MEMORY_BUDGET.spec,
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    Chat,
    Embeddings,
    /// Settings that are tried after wrong output. They are unloaded once they have their verdict.
    Search,
}

/// Two are equal if one instance can serve both.
#[derive(Debug, Clone)]
pub struct ModelSpec {
    pub purpose: Purpose,
    /// Those that need a load, as the user gave them, `auto` included.
    settings: Settings,
    /// The values that differ from the defaults and change the load.
    identity: String,
    /// It is loaded even if its plan does not fit.
    pub anyway: bool,
    /// Models that are wanted at the same time, for which `auto` sizes leave room.
    pub beside: Vec<ModelSpec>,
}

impl ModelSpec {
    pub fn new(purpose: Purpose, settings: &Settings) -> Self {
        let (settings, defaults) = (settings.for_loading(), Settings::default());
        let changed =
            settings.differences(&defaults).filter(|spec| spec.key != keys::EMBEDDING_MODEL.spec.key);
        let identity = changed.map(|spec| format!("{}={:?} ", spec.key, settings.effective(spec))).collect();
        Self { purpose, settings, identity, anyway: false, beside: Vec::new() }
    }

    pub fn chat(settings: &Settings) -> Self {
        Self::new(Purpose::Chat, settings)
    }

    /// It takes from `settings` only where it may run, and with how much of the machine.
    pub fn embedder(model: &Path, settings: &Settings) -> Self {
        let mut own = Settings::default().with(&keys::MODEL, &*model.to_string_lossy());
        // A server serves one model at a time, and that is the chat model.
        let is_on_server =
            |spec: &Spec| spec.key == keys::DEVICE.spec.key && !settings.get(&keys::RPC).is_empty();
        for spec in OF_EMBEDDERS.iter().filter(|spec| settings.is_set(spec) && !is_on_server(spec)) {
            own.set(spec.key, settings.effective(spec)).expect("a value that was set is valid");
        }
        Self::new(Purpose::Embeddings, &own)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn model(&self) -> Option<PathBuf> {
        self.settings.get(&keys::MODEL)
    }

    /// Whether `other` is its `embedding-model`.
    pub fn embeds_with(&self, other: &Self) -> bool {
        other.purpose == Purpose::Embeddings && other.model() == self.settings.get(&keys::EMBEDDING_MODEL)
    }
}

impl PartialEq for ModelSpec {
    fn eq(&self, other: &Self) -> bool {
        (self.purpose, &self.identity) == (other.purpose, &other.identity)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_changes_the_load_needs_another_instance() {
        let plain = Settings::default().with(&keys::MODEL, "a.gguf");
        let same = plain
            .clone()
            .with(&keys::TEMP, 0)
            .with(&keys::CTX_SIZE, "auto")
            .with(&keys::EMBEDDING_MODEL, "e.gguf");
        assert_eq!(ModelSpec::chat(&plain), ModelSpec::chat(&same));
        assert_ne!(ModelSpec::chat(&plain), ModelSpec::chat(&plain.clone().with(&keys::CTX_SIZE, 512)));
        assert_ne!(ModelSpec::chat(&plain), ModelSpec::embedder(Path::new("a.gguf"), &plain));
    }
}
