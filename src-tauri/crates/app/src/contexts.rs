//! The app's side of saved contexts: what they are keyed by, and when they are deleted.

use std::hash::{DefaultHasher, Hash, Hasher};

use plimsoll_contexts::{Folder, Stored};
use plimsoll_core::settings::Spec;
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Result, keys};
use plimsoll_store::Home;
use plimsoll_supervisor::{OnDisk, Upkeep};
use serde::Serialize;

use crate::Running;

/// These change no cached value. Any other load setting, a new one too, is part of the key.
static UNKEYED: [&Spec; 9] = [
    &keys::EMBEDDING_MODEL.spec,
    &keys::CTX_SIZE.spec,
    &keys::FIT_CTX.spec,
    &keys::FIT_TARGET.spec,
    &keys::MEMORY_BUDGET.spec,
    &keys::LOAD_MODE.spec,
    &keys::CHAT_TEMPLATE_FILE.spec,
    &keys::THREADS.spec,
    &keys::THREADS_BATCH.spec,
];

/// What is on disk, for every model.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, ts_rs::TS)]
pub struct SavedContexts {
    pub files: u32,
    pub bytes: u64,
}

impl SavedContexts {
    pub fn of(home: &Home) -> Self {
        let files = Folder::new(home.contexts_dir()).files();
        Self { files: files.len() as u32, bytes: files.iter().map(|file| file.bytes).sum() }
    }

    pub fn clear(home: &Home) -> Result<()> {
        remove(home, |_| true)
    }
}

pub(crate) fn remove(home: &Home, is_unwanted: impl Fn(&Stored) -> bool) -> Result<()> {
    let folder = Folder::new(home.contexts_dir());
    folder.remove(is_unwanted).map_err(|error| {
        let message =
            format!("A saved context in {} could not be deleted: {error}.", folder.path().display());
        Failure::new(Code::StorageFailed, message)
    })
}

impl Running {
    /// For chatting. Checks and races do without, so that they read every token.
    pub fn keep_contexts(&self) -> Result<()> {
        // One that cannot be deleted does no harm to this load, and the window says so.
        let _ = remove(&self.launch.home, Stored::has_expired);
        let settings = &self.launch.plan.settings;
        let is_trusted = self.remembered_check().is_none_or(|report| report.error.is_none());
        let disk = OnDisk {
            folder: self.launch.home.contexts_dir().into(),
            key: self.context_key(),
            most_bytes: u64::from(settings.get(&keys::CACHE_DISK)) * MIB,
        };
        self.launch.engine.tend_contexts(Upkeep::Start {
            checkpoints: settings.get(&keys::CTX_CHECKPOINTS).unwrap_or(0),
            ram_bytes: u64::from(settings.get(&keys::CACHE_RAM).unwrap_or(0)) * MIB,
            disk: (is_trusted && disk.most_bytes > 0).then_some(disk),
        })
    }

    /// After a check that found wrong output or blank weights.
    pub(crate) fn discard_contexts(&self) {
        // An engine that has ended holds none, and a file that stays is not used while the verdict stands.
        if !self.launch.engine.has_ended() {
            let _ = self.launch.engine.tend_contexts(Upkeep::Distrust);
        }
        let key = self.context_key();
        let _ = remove(&self.launch.home, |file| file.key.starts_with(&key));
    }

    /// The hash may change with Rust's version, but so does the engine, which is part of it.
    fn context_key(&self) -> String {
        let is_unkeyed =
            |spec: &Spec| UNKEYED.iter().chain(&keys::OF_SAVED_CONTEXTS).any(|other| other.key == spec.key);
        let mut hasher = DefaultHasher::new();
        self.fingerprint.hash(&mut hasher);
        for spec in keys::ALL.iter().filter(|spec| spec.needs_reload && !is_unkeyed(spec)) {
            self.launch.plan.settings.effective(spec).to_string().hash(&mut hasher);
        }
        format!("{:016x}", hasher.finish())
    }
}
