//! A request's hold on a loaded model.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use plimsoll_core::chat::{Conversation, EmbeddingInput, Embeddings, Reading, Reply};
use plimsoll_core::{Code, Failure, Result, Settings};
use plimsoll_supervisor::{Paused, Progress};
use plimsoll_tasks::{Address, CancellationToken};
use tokio::sync::{oneshot, watch};

use super::{Driver, resizing};
use crate::ledger::InstanceId;
use crate::running::Running;
use crate::scheduler::{Priority, Request, RequestId};
use crate::spec::ModelSpec;

/// Who asks.
#[derive(Debug, Clone, PartialEq)]
pub struct Client {
    /// As the window shows it.
    pub name: String,
    pub priority: Priority,
}

impl Client {
    pub fn person(name: &str) -> Self {
        Self { name: name.into(), priority: Priority::Person }
    }

    pub fn program(name: &str) -> Self {
        Self { name: name.into(), priority: Priority::Program }
    }
}

/// Gets an instance's failure, with its fixes. It closes without one if the instance was unloaded.
pub(super) type Ending = watch::Receiver<Option<Failure>>;

pub(super) enum Answer {
    Granted { instance: InstanceId, running: Arc<Running>, ending: Ending },
    Exclusive,
    Refused(Failure),
    Failed(Ending),
}

/// A request's place with the scheduler. Dropping it withdraws the request, or ends its lease.
pub(crate) struct Ticket {
    id: RequestId,
    client: plimsoll_supervisor::Client,
    driver: Address<Driver>,
    revoked: CancellationToken,
    answer: oneshot::Receiver<Answer>,
}

/// Its model stays loaded until it is dropped, unless the user unloads it.
pub struct Lease {
    pub instance: InstanceId,
    pub running: Arc<Running>,
    ending: Ending,
    ticket: Ticket,
}

impl Ticket {
    /// It takes its place in the queue at once.
    pub fn new(driver: &Address<Driver>, request: Request<Arc<ModelSpec>>, client: String) -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        let (id, revoked) = (LAST.fetch_add(1, Ordering::Relaxed) + 1, CancellationToken::new());
        let (sender, answer) = oneshot::channel();
        let (token, name) = (revoked.clone(), client.clone());
        let client =
            plimsoll_supervisor::Client { name: client, goes_first: request.priority == Priority::Person };
        driver.tell(move |driver| driver.enqueue(id, request, name, sender, token));
        Self { id, client, driver: driver.clone(), revoked, answer }
    }

    pub async fn lease(mut self) -> Result<Lease> {
        match (&mut self.answer).await {
            Ok(Answer::Granted { instance, running, ending }) => {
                Ok(Lease { instance, running, ending, ticket: self })
            }
            Ok(Answer::Refused(failure)) => Err(failure),
            Ok(Answer::Failed(ending)) => Err(cause_in(ending).await),
            Ok(Answer::Exclusive) | Err(_) => Err(Failure::cancelled()),
        }
    }

    /// For a request for the whole machine, which it holds until it is dropped.
    pub async fn exclusive(mut self) -> Result<Self> {
        if let Ok(Answer::Exclusive) = (&mut self.answer).await {
            Ok(self)
        } else {
            Err(Failure::cancelled())
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let id = self.id;
        self.driver.tell(move |driver| driver.finish(id));
    }
}

impl Lease {
    /// Cancelled when the lease is taken away.
    pub fn revoked(&self) -> &CancellationToken {
        &self.ticket.revoked
    }

    /// `settings` gives the sampling of this reply. If `cancel` stops it, it is still a reply, with the text so far.
    pub async fn reply(
        &self,
        conversation: Conversation,
        settings: &Settings,
        cancel: &CancellationToken,
        progress: impl FnMut(Progress),
    ) -> Result<Reply> {
        let stop = self.revoked().child_token();
        let grow = |paused: Paused| {
            let growth = resizing::grow(
                self.ticket.driver.clone(),
                self.instance,
                Arc::clone(&self.running),
                paused.tokens,
            );
            plimsoll_tasks::spawn(async move {
                growth.await;
                drop(paused);
            });
        };
        let generation = self.running.generation(conversation, settings, self.ticket.client.clone());
        let reply = self.watch(cancel, &stop, self.running.reply(generation, &stop, progress, grow)).await?;
        if reply.usage.generated_tokens > 0 {
            let instance = self.instance;
            self.ticket.driver.tell(move |driver| driver.note_working(instance));
        }
        Ok(reply)
    }

    pub async fn embed(&self, input: EmbeddingInput, cancel: &CancellationToken) -> Result<Embeddings> {
        let stop = self.revoked().child_token();
        self.watch(cancel, &stop, self.running.engine.embed(input, &stop)).await
    }

    /// The last turn is what has been typed so far, if anything.
    pub async fn read_ahead(
        &self,
        conversation: Conversation,
        settings: &Settings,
        progress: impl FnMut(Reading),
    ) -> Result<()> {
        self.running.read_ahead(conversation, settings, self.revoked(), progress).await
    }

    /// Ends the lease, since it may take a second or two of dry runs to find the fixes of `failure`.
    pub async fn explain(self, failure: Failure) -> Failure {
        let running = self.running.latest();
        drop(self);
        running.explain(failure).await
    }

    /// Passes `cancel` on to `stop`, which ends `work`, and gives the true cause if the instance went meanwhile.
    async fn watch<T>(
        &self,
        cancel: &CancellationToken,
        stop: &CancellationToken,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let pass_on = async {
            cancel.cancelled().await;
            stop.cancel();
            std::future::pending().await
        };
        let outcome = tokio::select! { biased; never = pass_on => never, outcome = work => outcome };
        let is_gone = self.running.engine.has_ended() || self.revoked().is_cancelled();
        match outcome {
            Err(failure) if is_gone && !(failure.code == Code::Cancelled && cancel.is_cancelled()) => {
                Err(if self.running.engine.has_ended() {
                    cause_in(self.ending.clone()).await
                } else {
                    unloaded()
                })
            }
            outcome => outcome,
        }
    }
}

async fn cause_in(mut ending: Ending) -> Failure {
    ending.wait_for(Option::is_some).await.ok().and_then(|failure| failure.clone()).unwrap_or_else(unloaded)
}

/// The answer to a request that waited while its model was given other settings. It may ask again for those.
pub fn replaced() -> Failure {
    Failure::new(Code::Cancelled, "The model is being loaded again with other settings. Try again.")
}

/// It is `cancelled`, as it was the user's doing. A front end tells any other client to try again.
pub(super) fn unloaded() -> Failure {
    Failure::new(Code::Cancelled, "The model was unloaded in the window. Try again.")
}
