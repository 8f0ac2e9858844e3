//! The requests that are being served or are waiting, for the window to show and to cancel. It holds no word of a
//! prompt or a reply.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_supervisor::Progress;
use plimsoll_tasks::CancellationToken;
use serde::Serialize;
use ts_rs::TS;

/// For all models together. Each may hold a body of 32 MiB.
const MOST_OPEN_REQUESTS: usize = 64;

#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct OpenRequest {
    pub id: u64,
    pub route: String,
    pub client: String,
    /// Once its model is loaded.
    pub model: Option<String>,
    pub seconds: u32,
    pub stage: RequestStage,
}

#[derive(Debug, Clone, Default, Serialize, TS)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum RequestStage {
    /// For its model, a slot or room in the context.
    #[default]
    Waiting,
    Reading {
        read_tokens: u32,
        prompt_tokens: u32,
        seconds_left: Option<f32>,
    },
    Writing {
        generated_tokens: u32,
        tokens_per_second: Option<f64>,
    },
    Embedding,
}

#[derive(Clone, Default)]
pub struct OpenRequests(Arc<Mutex<Book>>);

#[derive(Default)]
struct Book {
    last_id: u64,
    entries: BTreeMap<u64, Entry>,
}

struct Entry {
    shown: OpenRequest,
    started: Instant,
    cancel: CancellationToken,
    was_cancelled: bool,
}

/// A request is open until this is dropped.
pub struct Place {
    all: OpenRequests,
    id: u64,
}

impl OpenRequests {
    /// The oldest first.
    pub fn list(&self) -> Vec<OpenRequest> {
        let shown = |entry: &Entry| OpenRequest {
            seconds: entry.started.elapsed().as_secs() as u32,
            ..entry.shown.clone()
        };
        self.0.lock().entries.values().map(shown).collect()
    }

    /// One that has ended meanwhile is left at that.
    pub fn cancel(&self, id: u64) {
        if let Some(entry) = self.0.lock().entries.get_mut(&id) {
            entry.was_cancelled = true;
            entry.cancel.cancel();
        }
    }

    pub(crate) fn admit(&self, route: &str, client: &str, cancel: &CancellationToken) -> Result<Place> {
        let mut book = self.0.lock();
        if book.entries.len() >= MOST_OPEN_REQUESTS {
            let message = format!("{MOST_OPEN_REQUESTS} requests are waiting already. Try again shortly.");
            return Err(Failure::new(Code::Busy, message));
        }
        book.last_id += 1;
        let id = book.last_id;
        let shown = OpenRequest { id, route: route.into(), client: client.into(), ..OpenRequest::default() };
        book.entries.insert(
            id,
            Entry { shown, started: Instant::now(), cancel: cancel.clone(), was_cancelled: false },
        );
        Ok(Place { all: self.clone(), id })
    }
}

impl Place {
    /// By the user, and not by its client.
    pub(crate) fn was_cancelled(&self) -> bool {
        self.all.0.lock().entries.get(&self.id).is_some_and(|entry| entry.was_cancelled)
    }

    pub(crate) fn model(&self) -> Option<String> {
        self.all.0.lock().entries.get(&self.id)?.shown.model.clone()
    }

    pub(crate) fn show(&self, model: &str, stage: RequestStage) {
        if let Some(Entry { shown, .. }) = self.all.0.lock().entries.get_mut(&self.id) {
            shown.model.get_or_insert_with(|| model.into());
            shown.stage = stage;
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.all.0.lock().entries.remove(&self.id);
    }
}

impl From<&Progress> for RequestStage {
    fn from(progress: &Progress) -> Self {
        match progress {
            Progress::Reading(reading) => Self::Reading {
                read_tokens: reading.read_tokens,
                prompt_tokens: reading.prompt_tokens,
                seconds_left: reading.seconds_left,
            },
            Progress::Writing(delta) => Self::Writing {
                generated_tokens: delta.usage.generated_tokens,
                tokens_per_second: delta.usage.tokens_per_second(),
            },
        }
    }
}
