//! The one queue of downloads: models, the starter and backend packs. One runs at a time, and the rest are stored
//! for the next start.

mod wanted;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use plimsoll_core::{Code, Failure, Result};
use plimsoll_library::hub::Order;
use plimsoll_library::{Progress, Stage};
use plimsoll_releases::PackKind;
use plimsoll_runtime::{Awake, Installation};
use plimsoll_store::{LibraryRecord, Record};
use plimsoll_tasks::{Address, CancellationToken, block_on, blocking};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::UnboundedSender;

use self::wanted::{Goods, Wanted};
use super::notices::Notices;
use super::page::Page;
use super::view::{DownloadStatus, Event, QueuedDownload};
use crate::library::Library;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

/// What a download has left behind.
pub enum Arrival {
    Files,
    Starter(PathBuf),
    Embedder,
    Pack(PackKind),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Stored {
    #[serde(flatten)]
    wanted: Wanted,
    is_paused: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failure: Option<Failure>,
}

#[derive(Clone)]
struct Item {
    shown: QueuedDownload,
    goods: Goods,
}

pub struct Queue {
    installation: Installation,
    page: Page,
    notices: Notices,
    arrivals: UnboundedSender<Arrival>,
    address: Address<Self>,
    items: Vec<Item>,
    /// Set until its thread has let go of the files, which is a moment after it is cancelled.
    running: Option<(PathBuf, CancellationToken, Awake)>,
}

impl Item {
    fn new(goods: Goods, is_paused: bool) -> Result<Self> {
        let (path, name, total_bytes, newer_folder) = match &goods {
            Goods::Model { order, folder } => (
                order.model_path(folder)?,
                order.name().to_owned(),
                order.total_bytes(),
                order.newer_folder(folder),
            ),
            Goods::Starter { starter, folder } => (
                folder.join(starter.file_name),
                starter.name.into(),
                starter.progress_in(&starter.work_folder(folder)).1,
                None,
            ),
            Goods::Pack { kind, asset } => {
                (asset.target.clone(), format!("{} pack", kind.label), asset.file.size_bytes, None)
            }
        };
        let shown = QueuedDownload {
            path,
            name,
            pack: if let Goods::Pack { kind, .. } = &goods { Some(kind.name) } else { None },
            is_starter: goods.is_to_be_opened(),
            status: if is_paused { DownloadStatus::Paused } else { DownloadStatus::Waiting },
            is_converting: false,
            done_bytes: goods.done_bytes(),
            total_bytes,
            bytes_per_second: None,
            discardable_bytes: 0,
            retry: None,
            newer_folder,
            failure: None,
        };
        Ok(Self { shown, goods })
    }

    fn is_unfinished(&self) -> bool {
        self.shown.status != DownloadStatus::Done
    }
}

impl Queue {
    pub fn new(
        installation: Installation,
        page: Page,
        notices: Notices,
        arrivals: UnboundedSender<Arrival>,
        address: Address<Self>,
    ) -> Self {
        page.show(Event::Downloads(Vec::new()));
        Self { installation, page, notices, arrivals, address, items: Vec::new(), running: None }
    }

    pub fn restore(&mut self) -> Result<()> {
        let restore = |item| {
            let Stored { wanted, is_paused, failure } = serde_json::from_value(item).ok()?;
            let mut item = Item::new(Goods::of(wanted, &self.installation.packs()).ok()?, is_paused).ok()?;
            if failure.is_some() {
                (item.shown.status, item.shown.failure) = (DownloadStatus::Failed, failure);
            }
            Some(item)
        };
        let restored: Vec<_> =
            LibraryRecord::load(&self.installation.home)?.queue.into_iter().filter_map(restore).collect();
        if restored.is_empty() {
            return Ok(());
        }
        self.items.extend(restored);
        self.advance()
    }

    /// Answers where the model will be.
    pub fn add_model(&mut self, order: Order) -> Result<PathBuf> {
        self.add(Wanted::Model { order, folder: Library::open(&self.installation.home)?.models_folder() })
    }

    pub fn add_starter(&mut self) -> Result<()> {
        self.add(Wanted::Starter { starter_folder: Library::open(&self.installation.home)?.starter_folder() })
            .map(drop)
    }

    pub fn add_embedder(&mut self) -> Result<()> {
        self.add(Wanted::Embedder {
            embedder_folder: Library::open(&self.installation.home)?.models_folder(),
        })
        .map(drop)
    }

    pub fn add_pack(&mut self, name: &str) -> Result<()> {
        self.add(Wanted::Pack { pack: PackKind::named(name)?.name.into() }).map(drop)
    }

    pub fn pause(&mut self, path: &Path, is_paused: bool) -> Result<()> {
        self.stop(path);
        if let Some(Item { shown, .. }) = self.find(path).filter(|item| item.is_unfinished()) {
            shown.status = if is_paused { DownloadStatus::Paused } else { DownloadStatus::Waiting };
            (shown.failure, shown.retry, shown.bytes_per_second, shown.is_converting) =
                (None, None, None, false);
        }
        self.advance()
    }

    /// Deletes its unfinished parts.
    pub fn remove(&mut self, path: &Path) -> Result<()> {
        let was_running = self.stop(path);
        let removed = self.items.extract_if(.., |item| item.shown.path == path).next();
        // The parts of a running one are discarded once its thread has closed them.
        if let Some(item) = removed.filter(|item| !was_running && item.is_unfinished()) {
            item.goods.discard(&self.awaited());
        }
        self.advance()
    }

    /// Every file of the unfinished ones.
    pub fn awaited(&self) -> Vec<PathBuf> {
        self.items.iter().filter(|item| item.is_unfinished()).flat_map(|item| item.goods.targets()).collect()
    }

    fn add(&mut self, wanted: Wanted) -> Result<PathBuf> {
        let item = Item::new(Goods::of(wanted, &self.installation.packs())?, false)?;
        let path = item.shown.path.clone();
        if let Goods::Model { order, folder } = &item.goods {
            let before = self.items.iter().filter(|other| {
                !other.goods.is_same(&item.goods) && other.goods.models_folder() == Some(folder)
            });
            order.check_space(
                folder,
                before.map(|other| other.shown.total_bytes.saturating_sub(other.shown.done_bytes)).sum(),
            )?;
        }
        match self.items.iter_mut().find(|other| other.goods.is_same(&item.goods)) {
            Some(same) if same.shown.status == DownloadStatus::Running => {}
            Some(same) => *same = item,
            None => self.items.push(item),
        }
        self.advance().map(|()| path)
    }

    /// Starts the next download if none is running, and shows and stores the queue.
    fn advance(&mut self) -> Result<()> {
        if let Some(next) = self
            .items
            .iter_mut()
            .find(|item| item.shown.status == DownloadStatus::Waiting && self.running.is_none())
        {
            next.shown.status = DownloadStatus::Running;
            let transfer = Transfer {
                installation: self.installation.clone(),
                queue: self.address.clone(),
                item: next.clone(),
                cancel: CancellationToken::new(),
            };
            self.running =
                Some((next.shown.path.clone(), transfer.cancel.clone(), Awake::new("Downloading a model")));
            drop(blocking(move || transfer.run()));
        }
        self.publish();
        let unfinished = self.items.iter().filter(|item| item.is_unfinished()).map(|item| {
            let is_paused = matches!(item.shown.status, DownloadStatus::Paused | DownloadStatus::Failed);
            serde_json::json!(Stored {
                wanted: item.goods.wanted(),
                is_paused,
                failure: item.shown.failure.clone()
            })
        });
        let unfinished = unfinished.collect();
        LibraryRecord::update(&self.installation.home, |record| record.queue = unfinished)
    }

    fn finish(
        &mut self,
        Item { shown: QueuedDownload { path, .. }, goods }: Item,
        outcome: Result<Arrival>,
    ) -> Result<()> {
        self.running = None;
        match (self.find(&path), &outcome) {
            (None, _) => goods.discard(&self.awaited()),
            // The starter is opened, and a pack is shown among the backends from now on.
            (Some(_), Ok(Arrival::Starter(_) | Arrival::Embedder | Arrival::Pack(_))) => {
                self.items.retain(|other| other.shown.path != path)
            }
            (Some(Item { shown, .. }), outcome) => {
                (shown.done_bytes, shown.retry, shown.bytes_per_second, shown.is_converting) =
                    (goods.done_bytes(), None, None, false);
                match outcome {
                    Ok(_) => shown.status = DownloadStatus::Done,
                    Err(failure) if failure.code == Code::Cancelled => {}
                    Err(failure) => {
                        (shown.status, shown.failure) = (DownloadStatus::Failed, Some(failure.clone()))
                    }
                }
            }
        }
        // The window may be closing.
        let _ = self.arrivals.send(outcome.unwrap_or(Arrival::Files));
        self.advance()
    }

    fn publish(&mut self) {
        let discardable = |item: &Item| {
            let others = self
                .items
                .iter()
                .filter(|other| other.is_unfinished() && other.shown.path != item.shown.path);
            item.goods.discardable_bytes(&others.flat_map(|other| other.goods.targets()).collect::<Vec<_>>())
        };
        let shown = self
            .items
            .iter()
            .map(|item| QueuedDownload { discardable_bytes: discardable(item), ..item.shown.clone() });
        self.page.show(Event::Downloads(shown.collect()));
    }

    fn find(&mut self, path: &Path) -> Option<&mut Item> {
        self.items.iter_mut().find(|item| item.shown.path == path)
    }

    /// Says whether it was running.
    fn stop(&self, path: &Path) -> bool {
        self.running
            .as_ref()
            .filter(|(running, ..)| running == path)
            .map(|(_, cancel, _)| cancel.cancel())
            .is_some()
    }
}

/// The download that is running, on a thread of its own.
struct Transfer {
    installation: Installation,
    queue: Address<Queue>,
    item: Item,
    cancel: CancellationToken,
}

impl Transfer {
    fn run(mut self) -> Result<()> {
        let outcome = self.place().and_then(|()| self.fetch());
        self.queue.tell(move |queue| {
            let stored = queue.finish(self.item, outcome);
            queue.notices.report(stored);
        });
        Ok(())
    }

    /// Only now, since the downloads before it may have brought other versions of its files.
    fn place(&mut self) -> Result<()> {
        let Goods::Model { order, folder } = self.item.goods.clone() else { return Ok(()) };
        let mut placed =
            Item::new(Goods::Model { order: order.placed(&folder, &self.cancel)?, folder }, false)?;
        placed.shown.status = DownloadStatus::Running;
        let (path, cancel, own) = (self.item.shown.path.clone(), self.cancel.clone(), placed.clone());
        let stored = block_on(self.queue.actor().ok_or_else(Failure::cancelled)?.ask(move |queue| {
            plimsoll_tasks::check(&cancel)?;
            queue.running.iter_mut().for_each(|(running, ..)| running.clone_from(&own.shown.path));
            *queue.find(&path).ok_or_else(Failure::cancelled)? = own;
            Ok(queue.advance())
        }))?;
        self.item = placed;
        stored
    }

    fn fetch(&self) -> Result<Arrival> {
        let (mut last, cancel, home) = (None, &self.cancel, &self.installation.home);
        let show = &mut |progress| self.show(progress, &mut last);
        match &self.item.goods {
            Goods::Model { order, folder } => {
                Library::open(home)?.download(order, folder, cancel, show).map(|_| Arrival::Files)
            }
            goods @ Goods::Starter { starter, folder } => {
                Library::open(home)?.get_starter(starter, folder, cancel, show).map(|model| {
                    if goods.is_to_be_opened() { Arrival::Starter(model.path) } else { Arrival::Embedder }
                })
            }
            Goods::Pack { kind, .. } => {
                self.installation.packs().download(*kind, cancel, show).map(|()| Arrival::Pack(*kind))
            }
        }
    }

    /// `last` is when bytes were last shown, and how many. It is none after a wait.
    fn show(&self, Progress { stage, done_bytes, total_bytes }: Progress, last: &mut Option<(Instant, u64)>) {
        let (retry, is_converting) = (stage.retry().cloned(), stage == Stage::Converting);
        let is_news = retry.is_some() || done_bytes == total_bytes;
        if stage == Stage::Unpacking
            || !is_news && last.is_some_and(|(time, _)| time.elapsed() < PROGRESS_INTERVAL)
        {
            return;
        }
        let speed = last.filter(|_| retry.is_none() && !is_converting);
        let speed = speed.and_then(|(time, bytes)| {
            Some(done_bytes.checked_sub(bytes)? as f64 / time.elapsed().as_secs_f64())
        });
        *last = retry.is_none().then(|| (Instant::now(), done_bytes));
        let (path, cancel) = (self.item.shown.path.clone(), self.cancel.clone());
        self.queue.tell(move |queue| {
            if let Some(Item { shown, goods }) = queue.find(&path).filter(|_| !cancel.is_cancelled()) {
                // Evened out, so that the time left does not jump about.
                let evened = speed
                    .map(|now| shown.bytes_per_second.map_or(now, |before| 0.7 * before as f64 + 0.3 * now));
                (shown.bytes_per_second, shown.retry, shown.is_converting) =
                    (evened.map(|speed| speed as u64), retry, is_converting);
                // The starter may turn to a source of another size.
                (shown.done_bytes, shown.total_bytes) = (
                    done_bytes,
                    if matches!(goods, Goods::Starter { .. }) { total_bytes } else { shown.total_bytes },
                );
                queue.publish();
            }
        });
    }
}
