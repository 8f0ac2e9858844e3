//! Ends work on time, even work that has hung. Work that was ended fails as `cancelled`.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_core::{Code, Failure, Result};
use plimsoll_supervisor::Engine;
use plimsoll_tasks::CancellationToken;

const POLL: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(crate) struct Limit {
    cancel: CancellationToken,
    deadline: Option<Instant>,
}

impl Limit {
    pub fn new(cancel: &CancellationToken, deadline: Option<Instant>) -> Self {
        Self { cancel: cancel.clone(), deadline }
    }

    /// This limit, or `seconds` from now if that is sooner.
    pub fn within(&self, seconds: Option<f64>) -> Self {
        let own = seconds.map(|seconds| Instant::now() + Duration::from_secs_f64(seconds));
        Self::new(&self.cancel, self.deadline.into_iter().chain(own).min())
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    pub fn is_reached(&self) -> bool {
        self.is_cancelled() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Stops `engine` if the limit comes before `work` ends.
    pub fn watch<T>(&self, engine: &Engine, work: impl FnOnce() -> Result<T>) -> Result<T> {
        thread::scope(|scope| {
            let (_working, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    if self.is_reached() {
                        return engine.stop();
                    }
                }
            });
            work()
        })
    }

    /// For work that cannot be stopped from outside. At the limit it is left to end by itself.
    pub fn wait_for<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, outcome) = mpsc::channel();
        let limit = self.clone();
        thread::spawn(move || sender.send(work(&limit)).is_ok());
        while !self.is_reached() {
            match outcome.recv_timeout(POLL) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Failure::new(Code::Unknown, "Planning ended without an answer."));
                }
            }
        }
        Err(Failure::cancelled())
    }
}
