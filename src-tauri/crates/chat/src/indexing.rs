//! Indexing in the background, with its progress on the page. A reply waits only for the index of words.

use std::collections::BTreeMap;
use std::sync::Arc;

use plimsoll_core::{Code, Failure, Result};
use plimsoll_documents::{Collection, Contents, Report, Step, StepKind, remove_indexes};
use plimsoll_store::{Chats, Home};
use plimsoll_tasks::{CancellationToken, DropGuard, unless_cancelled};
use serde::Serialize;
use ts_rs::TS;

use crate::events::ChatEvent;
use crate::state::ChatState;

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct IndexView {
    pub key: String,
    /// Of the project, or of the file.
    pub name: String,
    /// While there is work.
    pub step: Option<Step>,
    /// The user has cancelled it.
    pub is_stopped: bool,
    pub failure: Option<Failure>,
    /// Once its words are indexed.
    pub contents: Option<Contents>,
}

#[derive(Default)]
pub(crate) struct Indexing {
    jobs: BTreeMap<String, Job>,
    /// Of the last call that sorts the draft's files. It may be indexing a project too.
    pub sorting: Option<DropGuard>,
}

struct Job {
    view: IndexView,
    collection: Collection,
    /// Whether it goes on to the vectors.
    is_searched: bool,
    running: Option<CancellationToken>,
}

impl Indexing {
    pub fn views(&self) -> Vec<IndexView> {
        self.jobs.values().map(|job| job.view.clone()).collect()
    }

    pub fn is_stopped(&self, key: &str) -> bool {
        self.jobs.get(key).is_some_and(|job| job.view.is_stopped)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.running.iter().for_each(CancellationToken::cancel);
    }
}

/// Unless it is under way, or the user has cancelled it. Only what `is_searched` gets vectors.
pub(crate) fn start(state: &mut ChatState, collection: Collection, is_searched: bool) {
    let known = state.indexing.jobs.get(&collection.key);
    if known.is_some_and(|job| job.view.is_stopped || job.running.is_some() && job.is_searched >= is_searched)
    {
        return;
    }
    let (key, cancel) = (collection.key.clone(), CancellationToken::new());
    let contents = known.and_then(|job| job.view.contents.clone());
    let view = IndexView {
        key: key.clone(),
        name: collection.name.clone(),
        step: None,
        is_stopped: false,
        failure: None,
        contents,
    };
    let job = Job { view, collection: collection.clone(), is_searched, running: Some(cancel.clone()) };
    state.indexing.jobs.insert(key.clone(), job);

    let (address, own) = (state.address.clone(), cancel.clone());
    let tell = move |change: Box<dyn FnOnce(&mut Job) + Send>| {
        let (key, own) = (key.clone(), own.clone());
        address.tell(move |state| {
            if let Some(job) =
                state.indexing.jobs.get_mut(&key).filter(|job| job.running.as_ref() == Some(&own))
            {
                change(job);
                publish(state);
            }
        });
    };
    let embedder = is_searched.then(|| state.window.embedder(&state.runtime)).flatten();
    let (tell_step, shown) = (tell.clone(), std::sync::atomic::AtomicU64::new(u64::MAX));
    let report: Report = Arc::new(move |step| {
        // A project may have thousands of small files.
        let percent =
            step.done * 100 / step.total.max(1) + 1000 * u64::from(step.kind == StepKind::IndexingMeaning);
        if shown.swap(percent, std::sync::atomic::Ordering::Relaxed) != percent {
            tell_step(Box::new(move |job| job.view.step = Some(step)));
        }
    });
    plimsoll_tasks::spawn(async move {
        let work = async {
            let contents = collection.update(&report).await?;
            tell(Box::new(|job| (job.view.contents, job.view.step) = (Some(contents), None)));
            match embedder {
                Some(embedder) => embedder.update(&collection, &report).await,
                None => Ok(()),
            }
        };
        let failure =
            unless_cancelled(&cancel, work).await.err().filter(|failure| failure.code != Code::Cancelled);
        tell(Box::new(|job| (job.running, job.view.step, job.view.failure) = (None, None, failure)));
    });
}

/// What is done stays done.
pub fn cancel(state: &mut ChatState, key: &str) -> Result<()> {
    if let Some(job) = state.indexing.jobs.get_mut(key) {
        job.running.take().iter().for_each(CancellationToken::cancel);
        (job.view.is_stopped, job.view.step) = (true, None);
        if !job.collection.is_attachment() {
            (state.indexing.sorting, state.read_ahead.task) = (None, None);
        }
    }
    publish(state);
    Ok(())
}

pub fn resume(state: &mut ChatState, key: &str) -> Result<()> {
    if let Some(job) = state.indexing.jobs.remove(key) {
        start(state, job.collection.clone(), job.is_searched);
    }
    publish(state);
    Ok(())
}

/// For a project that has changed or gone.
pub(crate) fn forget(state: &mut ChatState, key: &str) {
    state.indexing.jobs.remove(key);
    (state.indexing.sorting, state.read_ahead.task) = (None, None);
    publish(state);
}

pub(crate) fn stop_all(state: &mut ChatState) {
    state.indexing = Indexing::default();
}

/// After a file or a chat has gone. An index that a thread still has open on Windows is left to the upkeep.
pub(crate) fn sweep(state: &mut ChatState) -> Result<()> {
    let wanted = state.chats.index_keys()?;
    let is_wanted =
        |job: &Job| !job.collection.is_attachment() || wanted.iter().any(|key| job.view.key.ends_with(key));
    state.indexing.jobs.retain(|_, job| is_wanted(job));
    publish(state);
    remove_orphans(&state.chats, state.runtime.host.home()).or(Ok(()))
}

/// If the chats cannot be read, their own notice says so.
pub(crate) fn remove_orphans(chats: &Chats, home: &Home) -> Result<()> {
    if !home.indexes_dir().exists() {
        return Ok(());
    }
    remove_indexes(home, chats.projects().list().is_ok().then_some(chats), false)
}

fn publish(state: &ChatState) {
    state.window.show(ChatEvent::Indexes(state.indexing.views()));
}
