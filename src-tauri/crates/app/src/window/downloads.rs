//! The queue of downloads. One runs at a time, and the rest are stored for the next start.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_core::{Code, Failure, Result};
use plimsoll_library::hub::Order;
use plimsoll_library::{Cancel, Progress, Retry};
use plimsoll_store::{LibraryRecord, Record};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{App, Event, Inner};
use crate::Library;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Serialize, TS)]
pub struct QueuedDownload {
    /// Where the model will be. It also names the download in commands.
    pub path: PathBuf,
    pub name: String,
    pub status: DownloadStatus,
    pub done_bytes: u64,
    pub total_bytes: u64,
    pub bytes_per_second: Option<u64>,
    /// What cancelling it would delete.
    pub discardable_bytes: u64,
    /// Set while a running one waits to try again.
    pub retry: Option<Retry>,
    /// Where its new files go, if the repository has changed since an earlier download.
    pub newer_folder: Option<PathBuf>,
    pub failure: Option<Failure>,
    #[serde(skip)]
    stored: Stored,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum DownloadStatus {
    Waiting,
    Running,
    Paused,
    Failed,
    Done,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Stored {
    order: Order,
    folder: PathBuf,
    is_paused: bool,
}

#[derive(Default)]
pub(super) struct Downloads {
    queue: Vec<QueuedDownload>,
    /// Set until the thread has let go of the files, which is a moment after it is cancelled.
    running: Option<(PathBuf, Cancel)>,
}

impl QueuedDownload {
    fn new(stored: Stored) -> Result<Self> {
        let Stored { order, folder, is_paused } = &stored;
        Ok(Self {
            path: order.model_path(folder)?,
            name: order.name().to_owned(),
            status: if *is_paused { DownloadStatus::Paused } else { DownloadStatus::Waiting },
            done_bytes: order.done_bytes(folder),
            total_bytes: order.total_bytes(),
            bytes_per_second: None,
            discardable_bytes: 0,
            retry: None,
            newer_folder: order.newer_folder(folder),
            failure: None,
            stored,
        })
    }

    /// Whichever version of it, and wherever that has been placed.
    fn is_same_model(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|Self { stored: Stored { order, folder, .. }, .. }| {
            (folder, &order.repository, order.files.first().map(|file| &file.name))
        });
        own == other
    }

    fn targets(&self) -> impl Iterator<Item = PathBuf> {
        self.stored.order.targets(&self.stored.folder).unwrap_or_default().into_iter().map(|(_, path)| path)
    }
}

impl App {
    pub(super) fn restore_downloads(self: &Arc<Self>) -> Result<()> {
        let stored = LibraryRecord::load(&self.home)?.queue.into_iter();
        let queue: Vec<_> =
            stored.filter_map(|item| QueuedDownload::new(serde_json::from_value(item).ok()?).ok()).collect();
        if queue.is_empty() {
            Ok(())
        } else {
            self.change_downloads(|downloads| downloads.queue.extend(queue))
        }
    }

    pub(super) fn start_download(self: &Arc<Self>, order: Order) -> Result<PathBuf> {
        let folder = Library::open(&self.home)?.models_folder();
        let item = QueuedDownload::new(Stored { order, folder, is_paused: false })?;
        let path = item.path.clone();
        let queue = self.inner.lock().downloads.queue.clone();
        let before = queue
            .iter()
            .filter(|other| !other.is_same_model(&item) && other.stored.folder == item.stored.folder);
        item.stored.order.check_space(
            &item.stored.folder,
            before.map(|other| other.total_bytes.saturating_sub(other.done_bytes)).sum(),
        )?;
        self.change_downloads(|downloads| {
            match downloads.queue.iter_mut().find(|other| other.is_same_model(&item)) {
                Some(same) if same.status == DownloadStatus::Running => {}
                Some(same) => *same = item,
                None => downloads.queue.push(item),
            }
        })?;
        Ok(path)
    }

    pub(super) fn pause_download(self: &Arc<Self>, path: PathBuf, is_paused: bool) -> Result<()> {
        self.change_downloads(|downloads| {
            downloads.stop(&path);
            if let Some(item) = downloads.find(&path).filter(|item| item.status != DownloadStatus::Done) {
                item.status = if is_paused { DownloadStatus::Paused } else { DownloadStatus::Waiting };
                (item.failure, item.retry, item.bytes_per_second) = (None, None, None);
            }
        })
    }

    pub(super) fn remove_download(self: &Arc<Self>, path: PathBuf) -> Result<()> {
        self.change_downloads(|downloads| {
            let was_running = downloads.stop(&path);
            let removed = downloads.queue.extract_if(.., |item| item.path == path).next();
            // The thread of a running one discards the parts itself, once it has closed them.
            if let Some(item) = removed.filter(|item| !was_running && item.status != DownloadStatus::Done) {
                downloads.discard(&item.stored);
            }
        })
    }

    /// Stores the queue, shows it, and starts the next download if none is running.
    fn change_downloads(self: &Arc<Self>, change: impl FnOnce(&mut Downloads)) -> Result<()> {
        let mut inner = self.inner.lock();
        change(&mut inner.downloads);
        inner.downloads.count_discardable();
        let Downloads { queue, running } = &mut inner.downloads;
        if let Some(next) =
            queue.iter_mut().find(|item| item.status == DownloadStatus::Waiting && running.is_none())
        {
            next.status = DownloadStatus::Running;
            let (app, item, cancel) = (Arc::clone(self), next.clone(), Cancel::default());
            *running = Some((item.path.clone(), cancel.clone()));
            thread::spawn(move || app.report(app.run_download(item, &cancel)));
        }
        let unfinished = queue.iter().filter(|item| item.status != DownloadStatus::Done).map(|item| {
            let is_paused = matches!(item.status, DownloadStatus::Paused | DownloadStatus::Failed);
            serde_json::json!(Stored { is_paused, ..item.stored.clone() })
        });
        let unfinished = unfinished.collect();
        inner.publish_downloads();
        LibraryRecord::update(&self.home, |record| record.queue = unfinished)
    }

    fn run_download(self: &Arc<Self>, mut item: QueuedDownload, cancel: &Cancel) -> Result<()> {
        let outcome = self.place_download(&mut item, cancel).and_then(|()| {
            let (Stored { order, folder, .. }, mut last) = (&item.stored, None);
            let mut show = |progress| self.show_download(&item.path, progress, &mut last, cancel);
            Library::open(&self.home)?.download(order, folder, cancel, &mut show)
        });
        let QueuedDownload { path, stored, .. } = &item;
        self.change_downloads(|downloads| {
            downloads.running = None;
            let Some(item) = downloads.find(path) else { return downloads.discard(stored) };
            item.done_bytes = stored.order.done_bytes(&stored.folder);
            (item.retry, item.bytes_per_second) = (None, None);
            match outcome {
                Ok(_) => item.status = DownloadStatus::Done,
                Err(failure) if failure.code == Code::Cancelled => {}
                Err(failure) => (item.status, item.failure) = (DownloadStatus::Failed, Some(failure)),
            }
        })?;
        self.scan_library()
    }

    /// Only now, since the downloads before it may have brought other versions of its files.
    fn place_download(self: &Arc<Self>, item: &mut QueuedDownload, cancel: &Cancel) -> Result<()> {
        let order = item.stored.order.placed(&item.stored.folder, cancel)?;
        let placed = QueuedDownload::new(Stored { order, ..item.stored.clone() })?;
        self.change_downloads(|downloads| {
            if let Some(queued) = downloads.find(&item.path).filter(|_| !cancel.is_cancelled()) {
                *item = QueuedDownload { status: DownloadStatus::Running, ..placed };
                *queued = item.clone();
                downloads.running = Some((item.path.clone(), cancel.clone()));
            }
        })?;
        if cancel.is_cancelled() { Err(Failure::cancelled()) } else { Ok(()) }
    }

    /// `last` is when bytes were last shown, and how many. It is none after a wait.
    fn show_download(
        &self,
        path: &Path,
        progress: Progress,
        last: &mut Option<(Instant, u64)>,
        cancel: &Cancel,
    ) {
        let Progress { stage, done_bytes, total_bytes } = progress;
        let retry = stage.retry().cloned();
        let is_news = retry.is_some() || done_bytes == total_bytes;
        if !is_news && last.is_some_and(|(time, _)| time.elapsed() < PROGRESS_INTERVAL) {
            return;
        }
        let speed = last.filter(|_| retry.is_none()).and_then(|(time, bytes)| {
            Some(done_bytes.checked_sub(bytes)? as f64 / time.elapsed().as_secs_f64())
        });
        *last = retry.is_none().then(|| (Instant::now(), done_bytes));
        let mut inner = self.inner.lock();
        if let Some(item) = inner.downloads.find(path).filter(|_| !cancel.is_cancelled()) {
            // Evened out, so that the time left does not jump about.
            let evened =
                speed.map(|now| item.bytes_per_second.map_or(now, |before| 0.7 * before as f64 + 0.3 * now));
            item.bytes_per_second = evened.map(|speed| speed as u64);
            (item.done_bytes, item.retry) = (done_bytes, retry);
        }
        inner.downloads.count_discardable();
        inner.publish_downloads();
    }
}

impl Downloads {
    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Every file of the unfinished ones.
    pub fn awaited(&self) -> Vec<PathBuf> {
        self.unfinished().flat_map(QueuedDownload::targets).collect()
    }

    fn unfinished(&self) -> impl Iterator<Item = &QueuedDownload> {
        self.queue.iter().filter(|item| item.status != DownloadStatus::Done)
    }

    /// Of one that has left the queue. Two quantizations share their companions, and so those parts.
    fn discard(&self, Stored { order, folder, .. }: &Stored) {
        order.discard(folder, &self.awaited());
    }

    fn count_discardable(&mut self) {
        let count = |item: &QueuedDownload| {
            let others = self.unfinished().filter(|other| other.path != item.path);
            let spared: Vec<_> = others.flat_map(QueuedDownload::targets).collect();
            item.stored.order.discardable_bytes(&item.stored.folder, &spared)
        };
        let counts: Vec<_> = self.queue.iter().map(count).collect();
        self.queue.iter_mut().zip(counts).for_each(|(item, count)| item.discardable_bytes = count);
    }

    fn find(&mut self, path: &Path) -> Option<&mut QueuedDownload> {
        self.queue.iter_mut().find(|item| item.path == path)
    }

    /// Says whether it was running.
    fn stop(&self, path: &Path) -> bool {
        self.running
            .as_ref()
            .filter(|(running, _)| running == path)
            .map(|(_, cancel)| cancel.cancel())
            .is_some()
    }
}

impl Inner {
    pub(super) fn publish_downloads(&self) {
        self.emit(Event::Downloads(self.downloads.queue.clone()));
    }
}
