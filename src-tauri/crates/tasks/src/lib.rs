//! The one async runtime of a process. Waiting is done by tasks on it, and work that blocks by its pool of threads
//! or by an [`Actor`]. Async work is cancelled by dropping it, and blocking work by a [`CancellationToken`].

mod actor;

use std::pin::Pin;
use std::sync::LazyLock;
use std::time::Duration;

use plimsoll_core::{Code, Failure, Result};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

pub use actor::{Actor, Address};
pub use tokio_util::sync::{CancellationToken, DropGuard};

/// Its tasks only pass messages on, and the cores are wanted for the model.
const WORKER_THREADS: usize = 2;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread().worker_threads(WORKER_THREADS).enable_all().build();
    runtime.expect("the system can start a thread")
});

pub fn handle() -> &'static Handle {
    RUNTIME.handle()
}

/// Tasks and work are boxed, since tokio compiles its whole machinery once more for each type that it is given.
pub fn spawn<T: Send + 'static>(task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    RUNTIME.spawn(Box::pin(task) as Pin<Box<dyn Future<Output = T> + Send>>)
}

/// The task ends when the guard is dropped, if it has not ended before.
pub fn spawn_guarded(task: impl Future<Output = ()> + Send + 'static) -> DropGuard {
    let token = CancellationToken::new();
    spawn(token.clone().run_until_cancelled_owned(task));
    token.drop_guard()
}

/// For a thread that may block. It must not be called from a task.
pub fn block_on<T>(task: impl Future<Output = T>) -> T {
    RUNTIME.block_on(task)
}

/// Runs work that blocks on a thread of the pool. It starts at once, and goes on if nobody waits for it.
pub fn blocking<T: Send + 'static, W: FnOnce() -> Result<T> + Send + 'static>(
    work: W,
) -> impl Future<Output = Result<T>> + use<T, W> {
    let (sender, outcome) = oneshot::channel();
    RUNTIME.spawn_blocking(Box::new(|| drop(sender.send(work()))) as Box<dyn FnOnce() + Send>);
    async { outcome.await.unwrap_or_else(|_| Err(panicked())) }
}

/// As [`blocking`], for work that stops early when its token tells it that nobody waits for it any more.
pub async fn blocking_while_awaited<T: Send + 'static>(
    work: impl FnOnce(&CancellationToken) -> Result<T> + Send + 'static,
) -> Result<T> {
    let token = CancellationToken::new();
    let _cancels = token.clone().drop_guard();
    blocking(move || work(&token)).await
}

/// Fails as `cancelled` once the token is.
pub fn check(token: &CancellationToken) -> Result<()> {
    if token.is_cancelled() { Err(Failure::cancelled()) } else { Ok(()) }
}

/// Drops `task` when the token is cancelled, and then fails as `cancelled`.
pub async fn unless_cancelled<T>(
    token: &CancellationToken,
    task: impl Future<Output = Result<T>>,
) -> Result<T> {
    token.run_until_cancelled(task).await.unwrap_or_else(|| Err(Failure::cancelled()))
}

/// Blocks for `time`, or until the token is cancelled.
pub fn pause(token: &CancellationToken, time: Duration) -> Result<()> {
    block_on(async { token.run_until_cancelled(tokio::time::sleep(time)).await });
    check(token)
}

fn panicked() -> Failure {
    Failure::new(
        Code::Unknown,
        "Plimsoll met an internal error, and could not finish this. Please report it.",
    )
}
