//! The queue of downloads. One runs at a time, and the rest are stored for the next start.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_core::{Code, Failure, Result};
use plimsoll_library::hub::Order;
use plimsoll_library::{Progress, Retry, Stage};
use plimsoll_store::{LibraryRecord, Record};
use plimsoll_tasks::CancellationToken;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::wanted::{Goods, Wanted};
use super::{App, Event, Inner};
use crate::Library;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Serialize, TS)]
pub struct QueuedDownload {
    /// Where the model or the archive will be. It also names the download in commands.
    pub path: PathBuf,
    pub name: String,
    /// The backend pack that it is, if it is no model.
    pub pack: Option<&'static str>,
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
    goods: Goods,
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
    #[serde(flatten)]
    wanted: Wanted,
    is_paused: bool,
}

#[derive(Default)]
pub(super) struct Downloads {
    queue: Vec<QueuedDownload>,
    /// Set until the thread has let go of the files, which is a moment after it is cancelled.
    running: Option<(PathBuf, CancellationToken)>,
}

impl QueuedDownload {
    fn new(goods: Goods, is_paused: bool) -> Result<Self> {
        let (path, name, pack, total_bytes, newer_folder) = match &goods {
            Goods::Model { order, folder } => (
                order.model_path(folder)?,
                order.name().to_owned(),
                None,
                order.total_bytes(),
                order.newer_folder(folder),
            ),
            Goods::Pack { kind, asset } => (
                asset.target.clone(),
                format!("{} pack", kind.label),
                Some(kind.name),
                asset.file.size_bytes,
                None,
            ),
        };
        Ok(Self {
            path,
            name,
            pack,
            status: if is_paused { DownloadStatus::Paused } else { DownloadStatus::Waiting },
            done_bytes: goods.done_bytes(),
            total_bytes,
            bytes_per_second: None,
            discardable_bytes: 0,
            retry: None,
            newer_folder,
            failure: None,
            goods,
        })
    }

    fn targets(&self) -> Vec<PathBuf> {
        self.goods.targets()
    }
}

impl App {
    pub(super) fn restore_downloads(self: &Arc<Self>) -> Result<()> {
        let restore = |item| {
            let Stored { wanted, is_paused } = serde_json::from_value(item).ok()?;
            QueuedDownload::new(Goods::of(wanted, &self.packs()).ok()?, is_paused).ok()
        };
        let queue: Vec<_> = LibraryRecord::load(&self.home)?.queue.into_iter().filter_map(restore).collect();
        if queue.is_empty() {
            Ok(())
        } else {
            self.change_downloads(|downloads| downloads.queue.extend(queue))
        }
    }

    pub(super) fn start_download(self: &Arc<Self>, order: Order) -> Result<PathBuf> {
        self.enqueue(Wanted::Model { order, folder: Library::open(&self.home)?.models_folder() })
    }

    pub(super) fn enqueue(self: &Arc<Self>, wanted: Wanted) -> Result<PathBuf> {
        let item = QueuedDownload::new(Goods::of(wanted, &self.packs())?, false)?;
        let path = item.path.clone();
        if let Goods::Model { order, folder } = &item.goods {
            let queue = self.inner.lock().downloads.queue.clone();
            let before = queue.iter().filter(|other| {
                !other.goods.is_same(&item.goods) && other.goods.models_folder() == Some(folder)
            });
            order.check_space(
                folder,
                before.map(|other| other.total_bytes.saturating_sub(other.done_bytes)).sum(),
            )?;
        }
        self.change_downloads(|downloads| {
            match downloads.queue.iter_mut().find(|other| other.goods.is_same(&item.goods)) {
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
                downloads.discard(&item.goods);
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
            let (app, item, cancel) = (Arc::clone(self), next.clone(), CancellationToken::new());
            *running = Some((item.path.clone(), cancel.clone()));
            thread::spawn(move || app.report(app.run_download(item, &cancel)));
        }
        let unfinished = queue.iter().filter(|item| item.status != DownloadStatus::Done).map(|item| {
            let is_paused = matches!(item.status, DownloadStatus::Paused | DownloadStatus::Failed);
            serde_json::json!(Stored { wanted: item.goods.wanted(), is_paused })
        });
        let unfinished = unfinished.collect();
        inner.publish_downloads();
        LibraryRecord::update(&self.home, |record| record.queue = unfinished)
    }

    fn run_download(self: &Arc<Self>, mut item: QueuedDownload, cancel: &CancellationToken) -> Result<()> {
        let outcome = self.place_download(&mut item, cancel).and_then(|()| {
            let mut last = None;
            let mut show = |progress| self.show_download(&item.path, progress, &mut last, cancel);
            match &item.goods {
                Goods::Model { order, folder } => {
                    Library::open(&self.home)?.download(order, folder, cancel, &mut show).map(drop)
                }
                Goods::Pack { kind, .. } => {
                    self.packs().download(*kind, cancel, &mut show).map(|()| self.announce_pack(Some(*kind)))
                }
            }
        });
        let QueuedDownload { path, goods, .. } = &item;
        self.change_downloads(|downloads| {
            downloads.running = None;
            let Some(item) = downloads.find(path) else { return downloads.discard(goods) };
            item.done_bytes = goods.done_bytes();
            (item.retry, item.bytes_per_second) = (None, None);
            match outcome {
                // It is shown among the backends from now on.
                Ok(()) if item.pack.is_some() => downloads.queue.retain(|other| other.path != *path),
                Ok(()) => item.status = DownloadStatus::Done,
                Err(failure) if failure.code == Code::Cancelled => {}
                Err(failure) => (item.status, item.failure) = (DownloadStatus::Failed, Some(failure)),
            }
        })?;
        self.scan_library()
    }

    /// Only now, since the downloads before it may have brought other versions of its files.
    fn place_download(self: &Arc<Self>, item: &mut QueuedDownload, cancel: &CancellationToken) -> Result<()> {
        let Goods::Model { order, folder } = item.goods.clone() else { return Ok(()) };
        let placed =
            QueuedDownload::new(Goods::Model { order: order.placed(&folder, cancel)?, folder }, false)?;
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
        cancel: &CancellationToken,
    ) {
        let Progress { stage, done_bytes, total_bytes } = progress;
        if stage == Stage::Unpacking {
            return;
        }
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

    /// Of one that has left the queue.
    fn discard(&self, goods: &Goods) {
        goods.discard(&self.awaited());
    }

    fn count_discardable(&mut self) {
        let count = |item: &QueuedDownload| {
            let others = self.unfinished().filter(|other| other.path != item.path);
            let spared: Vec<_> = others.flat_map(QueuedDownload::targets).collect();
            item.goods.discardable_bytes(&spared)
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
