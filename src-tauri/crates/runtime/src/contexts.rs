//! The runtime's side of saved contexts: what they are keyed by, and when they are deleted.

use std::hash::{DefaultHasher, Hash, Hasher};

use plimsoll_contexts::Folder;
pub use plimsoll_contexts::Stored;
use plimsoll_core::settings::Spec;
use plimsoll_core::units::MIB;
use plimsoll_core::{Code, Failure, Result, keys};
use plimsoll_store::Home;
use plimsoll_supervisor::{OnDisk, Upkeep};
use plimsoll_tasks::blocking;
use serde::Serialize;

use crate::planning::resizing::largest_context;
use crate::running::Running;

/// These change no cached value. Any other load setting, a new one too, is part of the key.
static UNKEYED: [&Spec; 10] = [
    &keys::EMBEDDING_MODEL.spec,
    &keys::CTX_SIZE.spec,
    &keys::PARALLEL.spec,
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

pub fn remove_expired(home: &Home) -> Result<()> {
    remove(home, Stored::has_expired)
}

pub fn remove(home: &Home, is_unwanted: impl Fn(&Stored) -> bool) -> Result<()> {
    let folder = Folder::new(home.contexts_dir());
    folder.remove(is_unwanted).map_err(|error| {
        let message =
            format!("A saved context in {} could not be deleted: {error}.", folder.path().display());
        Failure::new(Code::StorageFailed, message)
    })
}

/// For chatting. Races do without, so that they read every token. Only those of settings that are `is_trusted` go
/// to the disk.
pub(crate) async fn keep(running: &Running, is_trusted: bool) -> Result<()> {
    let (home, settings) = (running.host.home().clone(), &running.planned.plan.settings);
    let disk = OnDisk {
        folder: home.contexts_dir().into(),
        key: key_of(running),
        most_bytes: u64::from(settings.get(&keys::CACHE_DISK)) * MIB,
    };
    // One that cannot be deleted does no harm to this load, and the window says so.
    let _ = blocking(move || remove_expired(&home)).await;
    let start = Upkeep::Start {
        largest_context: largest_context(&running.planned),
        disk: (is_trusted && disk.most_bytes > 0).then_some(disk),
    };
    running.engine.tend_contexts(start).await
}

/// After a check that found wrong output or blank weights.
pub(crate) async fn discard(running: &Running) {
    // An engine that has ended holds none, and a file that stays is not used while the verdict stands.
    let _ = running.engine.tend_contexts(Upkeep::Distrust).await;
    let (home, key) = (running.host.home().clone(), key_of(running));
    let _ = blocking(move || remove(&home, |file| file.key.starts_with(&key))).await;
}

/// The hash may change with Rust's version, but so does the engine, which is part of it.
fn key_of(running: &Running) -> String {
    let is_unkeyed =
        |spec: &Spec| UNKEYED.iter().chain(&keys::OF_SAVED_CONTEXTS).any(|other| other.key == spec.key);
    let mut hasher = DefaultHasher::new();
    running.fingerprint.hash(&mut hasher);
    for spec in keys::ALL.iter().filter(|spec| spec.needs_reload && !is_unkeyed(spec)) {
        running.planned.plan.settings.effective(spec).to_string().hash(&mut hasher);
    }
    format!("{:016x}", hasher.finish())
}
