//! Requests to one engine process. Any number may be open, and dropping one cancels it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use plimsoll_core::cache_map::CacheMap;
use plimsoll_core::chat::{
    Conversation, Count, Delta, EmbeddingInput, Embeddings, Prediction, Reading, Reply,
};
use plimsoll_core::check::{Probe, Probed};
use plimsoll_core::model::Loaded;
use plimsoll_core::{Code, Failure, Phase, Result, Settings};
use plimsoll_protocol::{Answer, Client, Event, Id, NO_REQUEST, Query, Request, Upkeep};
use plimsoll_tasks::CancellationToken;
use tokio::sync::mpsc::{UnboundedSender, WeakUnboundedSender, unbounded_channel};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::connection::{self, Order, Status};
use crate::log::{Log, LogSink};
use crate::process::Process;

/// An engine that takes longer to end a cancelled request may be frozen.
const CANCEL_TIME: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, PartialEq)]
pub enum Progress {
    Reading(Reading),
    Writing(Box<Delta>),
}

/// A request for a reply.
#[derive(Default)]
pub struct Generation {
    pub conversation: Conversation,
    pub settings: Settings,
    pub client: Client,
}

/// A request that needs a context of `tokens`. It goes on when this is dropped, in whatever context there is then.
pub struct Paused {
    pub tokens: u32,
    id: Id,
    orders: WeakUnboundedSender<Order>,
}

/// Dropping it ends the process.
pub struct Engine {
    process_id: u32,
    orders: UnboundedSender<Order>,
    status: watch::Receiver<Status>,
    last_id: AtomicU64,
}

/// Cancels its request when it is dropped, unless that has ended.
struct Unfinished<'a>(&'a Engine, Option<Id>);

impl Engine {
    /// It does not wait for the greeting, so an engine of another version fails its first request.
    /// `packs` are the folders of the backend packs that it may load.
    pub async fn start(program: &Path, packs: &[PathBuf], log_sink: LogSink) -> Result<Self> {
        let log = Arc::new(Log::new(log_sink));
        let (process, input, output) =
            Process::spawn(program, packs, Arc::clone(&log)).await.map_err(|error| {
                let message = format!(
                    "The engine at {} cannot be started: {error}. Reinstall Plimsoll.",
                    program.display()
                );
                Failure::new(Code::BackendUnavailable, message).during(Phase::Starting)
            })?;
        let process_id = process.id;
        let (orders, status) = connection::open(process, input, output, log);
        Ok(Self { process_id, orders, status, last_id: AtomicU64::new(NO_REQUEST) })
    }

    pub fn process_id(&self) -> u32 {
        self.process_id
    }

    pub fn has_ended(&self) -> bool {
        self.status.borrow().end.is_some()
    }

    /// Whether it has no request in hand.
    pub fn is_free(&self) -> bool {
        self.status.borrow().open_requests == 0 && !self.has_ended()
    }

    /// None until a chat model has reported it.
    pub fn cache_map(&self) -> Option<CacheMap> {
        self.status.borrow().cache_map.clone()
    }

    /// Whether its end came from outside, and so says nothing of its settings.
    pub fn was_killed(&self) -> bool {
        self.status.borrow().was_killed_from_outside
    }

    /// It is answered between the decodes of a reply. Past `time_limit` the engine is ended, since a hung driver
    /// or a busy server gives no other sign. With none, it has as long as it makes progress.
    pub async fn query(&self, query: Query, time_limit: Option<Duration>) -> Result<Answer> {
        let (limit, asked) = (time_limit.unwrap_or(Duration::MAX), self.ask_quietly(Request::Query(query)));
        match timeout(limit, asked).await {
            Ok(Ok(Event::Answer(answer))) => answer,
            Ok(other) => Err(self.out_of_turn(other).await),
            Err(_) => {
                self.order(Order::GiveUp(limit));
                Err(self.ended().await)
            }
        }
    }

    pub async fn count(&self, conversation: Conversation, settings: Settings) -> Result<Count> {
        match self
            .query(Query::Count { conversation: conversation.into(), settings, tokenizer: None }, None)
            .await?
        {
            Answer::Counted(count) => Ok(count),
            other => Err(self.out_of_turn(Ok(Event::Answer(Ok(other)))).await),
        }
    }

    /// To cancel a load, [`stop`](Self::stop) the engine.
    pub async fn load(
        &self,
        settings: Settings,
        chat_template: Option<String>,
        progress: impl FnMut(f32),
    ) -> Result<Loaded> {
        self.load_by(Request::Load { settings, chat_template }, progress).await
    }

    pub async fn load_embedder(&self, settings: Settings, progress: impl FnMut(f32)) -> Result<Loaded> {
        self.load_by(Request::LoadEmbedder { settings }, progress).await
    }

    async fn load_by(&self, request: Request, mut progress: impl FnMut(f32)) -> Result<Loaded> {
        let on_event = |_, event| {
            if let Event::LoadProgress { fraction } = event {
                progress(fraction);
            }
        };
        match self.ask(request, &CancellationToken::new(), on_event).await {
            Ok(Event::Loaded(loaded)) => Ok(loaded),
            other => Err(self.out_of_turn(other).await),
        }
    }

    /// See [`Request::Resize`]. A smaller context waits for the replies that have begun, and `cancel` ends that wait.
    pub async fn resize(
        &self,
        settings: Settings,
        (spare_bytes, largest_context): (u64, u32),
        cancel: &CancellationToken,
    ) -> Result<Loaded> {
        match self.ask(Request::Resize { settings, spare_bytes, largest_context }, cancel, |_, _| ()).await {
            Ok(Event::Loaded(loaded)) => Ok(loaded),
            other => Err(self.out_of_turn(other).await),
        }
    }

    /// A reply that is cancelled after it has begun is still a reply, with the text so far.
    pub async fn generate(
        &self,
        Generation { conversation, settings, client }: Generation,
        cancel: &CancellationToken,
        mut progress: impl FnMut(Progress),
        mut grow: impl FnMut(Paused),
    ) -> Result<Reply> {
        let on_event = |id, event| match event {
            Event::NeedsContext { tokens } => grow(Paused { tokens, id, orders: self.orders.downgrade() }),
            Event::PromptProgress(reading) => progress(Progress::Reading(reading)),
            Event::Delta(delta) => progress(Progress::Writing(delta.into())),
            _ => {}
        };
        match self.ask(Request::Generate { conversation, settings, client }, cancel, on_event).await {
            Ok(Event::Replied(reply)) => Ok(reply),
            other => Err(self.out_of_turn(other).await),
        }
    }

    pub async fn embed(&self, input: EmbeddingInput, cancel: &CancellationToken) -> Result<Embeddings> {
        match self.ask(Request::Embed(input), cancel, |_, _| ()).await {
            Ok(Event::Embedded(embeddings)) => Ok(embeddings),
            other => Err(self.out_of_turn(other).await),
        }
    }

    /// See [`Request::ReadAhead`]. What was read before a cancel is kept.
    pub async fn read_ahead(
        &self,
        conversation: Conversation,
        settings: Settings,
        cancel: &CancellationToken,
        mut progress: impl FnMut(Reading),
    ) -> Result<()> {
        let on_event = |_, event| {
            if let Event::PromptProgress(reading) = event {
                progress(reading);
            }
        };
        self.ask(Request::ReadAhead { conversation, settings }, cancel, on_event).await.map(drop)
    }

    pub async fn tend_contexts(&self, upkeep: Upkeep) -> Result<()> {
        self.ask_quietly(Request::Contexts(upkeep)).await.map(drop)
    }

    /// See [`Request::Predict`].
    pub async fn predict(
        &self,
        text: &str,
        positions: u32,
        watched: Option<Vec<Vec<i32>>>,
    ) -> Result<Vec<Prediction>> {
        match self.ask_quietly(Request::Predict { text: text.into(), positions, watched }).await {
            Ok(Event::Predicted(predictions)) => Ok(predictions),
            other => Err(self.out_of_turn(other).await),
        }
    }

    /// `progress` gets the share of the prompt that has been read.
    pub async fn probe(
        &self,
        probe: Probe,
        cancel: &CancellationToken,
        mut progress: impl FnMut(f32),
    ) -> Result<Probed> {
        let on_event = |_, event| {
            if let Event::PromptProgress(Reading { read_tokens, prompt_tokens, .. }) = event {
                progress(read_tokens as f32 / prompt_tokens as f32);
            }
        };
        match self.ask(Request::Probe(probe), cancel, on_event).await {
            Ok(Event::Probed(probed)) => Ok(probed),
            other => Err(self.out_of_turn(other).await),
        }
    }

    /// Lets the engine write its contexts for up to `time_limit`, and then stops it. Its requests should have been
    /// cancelled.
    pub async fn save_and_stop(&self, time_limit: Duration) {
        let mut status = self.status.clone();
        if timeout(CANCEL_TIME, status.wait_for(|status| status.open_requests == 0)).await.is_ok() {
            // What is not saved is read again next time.
            let _ = timeout(time_limit, self.tend_contexts(Upkeep::Save)).await;
        }
        self.stop().await;
    }

    /// Ends the process, whatever it is doing, and waits until its memory is free.
    pub async fn stop(&self) {
        self.end_with(Failure::cancelled()).await;
    }

    /// Answers the cause that counts, which is an earlier one if there was any.
    pub async fn end_with(&self, cause: Failure) -> Failure {
        self.order(Order::End(cause));
        self.ended().await
    }

    /// Waits until the process ends, and says why it did: `cancelled` if it was stopped.
    pub async fn ended(&self) -> Failure {
        let mut status = self.status.clone();
        let end =
            status.wait_for(|status| status.end.is_some()).await.ok().and_then(|status| status.end.clone());
        end.unwrap_or_else(|| Failure::new(Code::Unknown, "The connection to the engine was lost."))
    }

    fn order(&self, order: Order) {
        // This fails only once the process has ended, which its status shows.
        let _ = self.orders.send(order);
    }

    async fn ask_quietly(&self, request: Request) -> Result<Event> {
        self.ask(request, &CancellationToken::new(), |_, _| ()).await
    }

    async fn ask(
        &self,
        request: Request,
        cancel: &CancellationToken,
        mut progress: impl FnMut(Id, Event),
    ) -> Result<Event> {
        plimsoll_tasks::check(cancel)?;
        let (id, (sender, mut events)) =
            (self.last_id.fetch_add(1, Ordering::Relaxed) + 1, unbounded_channel());
        self.order(Order::Send { id, request: Box::new(request), events: sender });
        let mut unfinished = Unfinished(self, Some(id));
        loop {
            let event = tokio::select! {
                biased;
                () = cancel.cancelled(), if unfinished.1.is_some() => {
                    unfinished.cancel();
                    continue;
                }
                event = events.recv() => event,
            };
            match event {
                None => return Err(self.ended().await),
                Some(event) if !event.is_final() => progress(id, event),
                Some(event) => {
                    unfinished.1 = None;
                    return if let Event::Refused(failure) = event { Err(failure) } else { Ok(event) };
                }
            }
        }
    }

    /// The failure of a request that did not end with its own kind of answer.
    async fn out_of_turn(&self, outcome: Result<Event>) -> Failure {
        match outcome {
            Err(failure) => failure,
            Ok(_) => {
                self.end_with(Failure::new(
                    Code::Unknown,
                    "The engine answered another request than it was given.",
                ))
                .await
            }
        }
    }
}

impl Unfinished<'_> {
    fn cancel(&mut self) {
        self.1.take().into_iter().for_each(|id| self.0.order(Order::Cancel(id)));
    }
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        self.orders.upgrade().into_iter().for_each(|orders| drop(orders.send(Order::Resume(self.id))));
    }
}
