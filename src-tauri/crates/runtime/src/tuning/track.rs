//! The memory and the time that a race has.

use std::sync::Arc;
use std::time::{Duration, Instant};

use plimsoll_core::plan::without_saved_contexts;
use plimsoll_core::{Failure, Result, Settings};
use plimsoll_tasks::{CancellationToken, blocking_while_awaited, unless_cancelled};
use tokio::time::timeout_at;

use crate::host::Host;
use crate::planning::{Planned, Proposal};
use crate::spec::{ModelSpec, Room};

#[derive(Clone, Copy)]
pub(super) struct Track<'a> {
    pub host: &'a Host,
    /// The pinned models, which stay loaded.
    pub room: &'a Room,
    pub cancel: &'a CancellationToken,
    pub deadline: Instant,
}

impl Track<'_> {
    pub fn is_over(self) -> bool {
        self.cancel.is_cancelled() || Instant::now() >= self.deadline
    }

    /// Drops `work` when the race is over, or after `seconds` if that is sooner. It then fails as `cancelled`.
    pub async fn within<T>(self, seconds: Option<f64>, work: impl Future<Output = Result<T>>) -> Result<T> {
        let deadline = seconds.map_or(self.deadline, |seconds| {
            self.deadline.min(Instant::now() + Duration::from_secs_f64(seconds))
        });
        timeout_at(deadline.into(), unless_cancelled(self.cancel, work))
            .await
            .unwrap_or_else(|_| Err(Failure::cancelled()))
    }

    /// With `must_fit`, a plan that does not fit is refused, with fixes.
    pub async fn plan(self, settings: &Settings, must_fit: bool) -> Result<Arc<Planned>> {
        let (host, room, spec) =
            (self.host.clone(), self.room.clone(), ModelSpec::chat(&without_saved_contexts(settings)));
        let planned = blocking_while_awaited(move |cancel| match must_fit {
            true => Planned::for_load(&host, &spec, &room, cancel),
            false => Planned::beside(
                &mut Proposal::open(&host, spec.purpose, spec.settings(), cancel)?,
                &spec,
                &room,
            )?
            .with_chat_template(),
        });
        self.within(None, planned).await.map(Arc::new)
    }
}
