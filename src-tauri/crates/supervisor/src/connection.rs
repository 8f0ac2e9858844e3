//! The task that owns an engine process. It passes each event to its request, notices a stall, and works out
//! why the process ended.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use plimsoll_core::cache_map::CacheMap;
use plimsoll_core::diagnosis::{Exit, diagnose, stalled};
use plimsoll_core::{Code, Failure, Phase, Settings, keys};
use plimsoll_protocol::{self as protocol, Event, Greeting, Id, Message, Request};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use crate::log::Log;
use crate::memory_kills;
use crate::process::Process;
use crate::watchdog::{Signs, Watchdog};

const SIGKILL: i32 = 9;
/// SIGHUP, SIGINT, SIGKILL and SIGTERM, and the status that Windows gives a task that was ended.
const FROM_OUTSIDE: [Exit; 5] =
    [Exit::Signal(1), Exit::Signal(2), Exit::Signal(SIGKILL), Exit::Signal(15), Exit::Status(1)];
/// A process that is stuck inside a driver outlives even a kill, and must not hold up the app.
const DYING_TIME: Duration = Duration::from_secs(8);
const LAST_BATCH_TIME: Duration = Duration::from_secs(5);
/// How often the watchdog counts the time, while a request is open.
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

pub enum Order {
    Send {
        id: Id,
        request: Box<Request>,
        events: UnboundedSender<Event>,
    },
    Cancel(Id),
    Resume(Id),
    /// The engine has had this long for an answer.
    GiveUp(Duration),
    /// Ends the process, with this as the cause unless there is one already.
    End(Failure),
}

#[derive(Default)]
pub struct Status {
    pub open_requests: usize,
    pub cache_map: Option<CacheMap>,
    /// Set once the process is gone and its log is complete.
    pub end: Option<Failure>,
    pub was_killed_from_outside: bool,
}

struct Open {
    events: UnboundedSender<Event>,
    phase: Phase,
    is_query: bool,
    /// Of a resize.
    settings: Option<Settings>,
}

struct Connection {
    process: Process,
    log: Arc<Log>,
    input: UnboundedSender<Message<Request>>,
    status: watch::Sender<Status>,
    open: BTreeMap<Id, Open>,
    has_greeted: bool,
    /// Of the load, for a diagnosis.
    settings: Settings,
    signs: Signs,
    watchdog: Watchdog,
    looked: Instant,
    /// The system's count when the last request was sent.
    memory_kills: Option<u64>,
    last_words: Option<String>,
    /// Why we are ending it. The first cause stays, so that everyone who waits hears the same.
    cause: Option<Failure>,
    is_killed: bool,
    /// For the kill or, after that, for the death.
    deadline: Option<Instant>,
}

/// Dropping the sender ends the process.
pub fn open(
    process: Process,
    input: ChildStdin,
    output: ChildStdout,
    log: Arc<Log>,
) -> (UnboundedSender<Order>, watch::Receiver<Status>) {
    let ((orders, ordered), (requests, to_write)) = (unbounded_channel(), unbounded_channel());
    let (status, followed) = watch::channel(Status::default());
    let connection = Connection {
        process,
        log,
        input: requests,
        status,
        open: BTreeMap::new(),
        has_greeted: false,
        settings: Settings::default(),
        signs: Signs::default(),
        watchdog: Watchdog::default(),
        looked: Instant::now(),
        memory_kills: None,
        last_words: None,
        cause: None,
        is_killed: false,
        deadline: None,
    };
    plimsoll_tasks::spawn(write(input, to_write));
    plimsoll_tasks::spawn(connection.run(output, ordered));
    (orders, followed)
}

/// A task of its own, as a frozen engine would block whoever fills its pipe.
async fn write(
    mut input: ChildStdin,
    mut requests: UnboundedReceiver<Message<Request>>,
) -> std::io::Result<()> {
    while let Some(request) = requests.recv().await {
        let mut line = Vec::new();
        protocol::write(&mut line, &request)?;
        // A failed write means that the process is dead, which its output will show.
        input.write_all(&line).await?;
        input.flush().await?;
    }
    Ok(())
}

impl Connection {
    async fn run(mut self, output: ChildStdout, mut orders: UnboundedReceiver<Order>) {
        let (mut output, mut line, mut is_wanted) = (BufReader::new(output), Vec::new(), true);
        loop {
            tokio::select! {
                order = orders.recv(), if is_wanted => {
                    is_wanted = order.is_some();
                    self.obey(order.unwrap_or_else(|| Order::End(Failure::cancelled())));
                }
                read = output.read_until(b'\n', &mut line) => {
                    if read.is_err() || !self.receive(&std::mem::take(&mut line)) {
                        break;
                    }
                }
                () = sleep_until(self.looked + LOOK_INTERVAL), if !self.open.is_empty() => self.look(),
                () = sleep_until(self.deadline.unwrap_or(self.looked)), if self.deadline.is_some() => {
                    if self.is_killed {
                        break;
                    }
                    self.kill();
                }
            }
        }
        self.finish().await;
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Send { id, request, events } => self.send(id, *request, events),
            Order::Cancel(id) => drop(self.input.send(Message { id, body: Request::Cancel })),
            Order::Resume(id) => drop(self.input.send(Message { id, body: Request::Resume })),
            Order::GiveUp(waited) => self.end_as_stalled(waited),
            Order::End(cause) => self.end(cause),
        }
    }

    fn send(&mut self, id: Id, request: Request, events: UnboundedSender<Event>) {
        let phase = match &request {
            Request::Load { settings, .. } | Request::LoadEmbedder { settings } => {
                self.settings = settings.clone();
                Phase::Loading
            }
            Request::Resize { .. } => Phase::Loading,
            Request::Query(query) => query.phase(),
            Request::Contexts(_) => Phase::Idle,
            _ => Phase::Reading { token: None },
        };
        if self.open.is_empty() {
            (self.watchdog, self.looked) = (Watchdog::default(), Instant::now());
        }
        let settings =
            if let Request::Resize { settings, .. } = &request { Some(settings.clone()) } else { None };
        self.open
            .insert(id, Open { events, phase, is_query: matches!(request, Request::Query(_)), settings });
        self.count_open();
        self.log.expect(&request);
        self.memory_kills = memory_kills::count();
        let _ = self.input.send(Message { id, body: request });
    }

    /// Says whether more may follow.
    fn receive(&mut self, line: &[u8]) -> bool {
        let read = match std::mem::replace(&mut self.has_greeted, true) {
            false => protocol::parse(line).map(|greeting| greeting.map(|greeting| self.greet(greeting))),
            true => protocol::parse(line).map(|message| message.map(|message| self.pass_on(message))),
        };
        read.map(|whole| whole.is_some()).unwrap_or_else(|error| {
            // That, and not the kill, is then the cause.
            self.log.add(format!("The engine sent something that is not a message: {error}"));
            self.signs.has_broken = true;
            self.kill();
            false
        })
    }

    fn greet(&mut self, Greeting::Hello { protocol, build, .. }: Greeting) {
        if protocol == protocol::VERSION {
            return self.log.remark(&format!("The engine is {build}."));
        }
        let message = format!(
            "The engine is from another version of Plimsoll (protocol {protocol}, not {}). Reinstall Plimsoll.",
            protocol::VERSION
        );
        self.end(Failure::new(Code::BackendUnavailable, message).during(Phase::Starting));
    }

    fn pass_on(&mut self, Message { id, body: mut event }: Message<Event>) {
        self.signs.note(&event);
        if let Event::Broke { detail } = event {
            self.last_words = Some(detail);
            return;
        }
        if let Event::Cache(map) = event {
            return self.status.send_modify(|status| status.cache_map = Some(map));
        }
        let Some(request) = self.open.get_mut(&id) else { return };
        match &mut event {
            Event::PromptProgress(reading) if !reading.is_done() => {
                request.phase = Phase::Reading { token: Some(reading.read_tokens) };
            }
            Event::PromptProgress(_) | Event::Delta(_) => request.phase = Phase::Generating,
            Event::Loaded(_) => {
                request.settings.take().into_iter().for_each(|resized| self.settings = resized)
            }
            Event::Refused(failure) | Event::Answer(Err(failure)) if failure.code != Code::Cancelled => {
                *failure = failure.clone().during(request.phase);
            }
            _ => {}
        }
        let (is_final, is_query, events) = (event.is_final(), request.is_query, request.events.clone());
        // First, so that whoever gets the answer finds the engine free.
        if is_final {
            self.open.remove(&id);
            self.count_open();
        }
        // Whoever asked may be gone.
        let _ = events.send(event);
        if is_final {
            if !is_query {
                self.log.forget_old();
            }
            if self.cause.is_some() && self.open.is_empty() {
                self.kill();
            }
        }
    }

    fn count_open(&self) {
        self.status.send_modify(|status| status.open_requests = self.open.len());
    }

    /// Of the oldest request, which the engine never puts off for a later program's.
    fn phase(&self) -> Phase {
        let oldest = self.open.values().min_by_key(|request| request.is_query);
        if self.signs.is_drafting {
            Phase::Drafting
        } else {
            oldest.map_or(Phase::Idle, |request| request.phase)
        }
    }

    fn look(&mut self) {
        let (gap, phase) = (std::mem::replace(&mut self.looked, Instant::now()).elapsed(), self.phase());
        if let Some(quiet) = self.watchdog.look(gap, self.signs, phase) {
            self.end_as_stalled(quiet);
        }
    }

    fn end_as_stalled(&mut self, quiet: Duration) {
        self.end(stalled(self.phase(), quiet.as_secs() as u32, &self.log.lines(), &self.settings));
    }

    fn end(&mut self, cause: Failure) {
        if self.cause.is_some() {
            return;
        }
        // An RPC server dies of SIGPIPE if its client goes while it computes, so that batch is let finish.
        let is_computing = !self.open.is_empty() && self.phase() != Phase::Loading;
        if cause.code == Code::Cancelled && is_computing && !self.settings.get(&keys::RPC).is_empty() {
            self.open.keys().for_each(|id| drop(self.input.send(Message { id: *id, body: Request::Cancel })));
            self.deadline = Some(Instant::now() + LAST_BATCH_TIME);
        } else {
            self.kill();
        }
        self.cause = Some(cause);
    }

    fn kill(&mut self) {
        if !std::mem::replace(&mut self.is_killed, true) {
            self.process.kill();
            self.deadline = Some(Instant::now() + DYING_TIME);
        }
    }

    async fn finish(mut self) {
        let patience =
            self.deadline.filter(|_| self.is_killed).map_or(DYING_TIME, |end| end - Instant::now());
        let exit = timeout(patience, self.process.wait()).await.ok();
        self.last_words.take().into_iter().for_each(|detail| self.log.add(detail));
        let is_from_outside = exit.is_some_and(|exit| FROM_OUTSIDE.contains(&exit))
            && !self.is_killed
            && !self.signs.has_broken;
        let was_for_memory = is_from_outside
            && exit == Some(Exit::Signal(SIGKILL))
            && self.memory_kills.is_some_and(|before| memory_kills::count() > Some(before));
        // An engine that reported its failure then exits by itself, so its status says nothing.
        let exit = if was_for_memory {
            Some(Exit::KilledForMemory)
        } else {
            exit.filter(|_| !self.signs.has_broken)
        };
        let cause = self
            .cause
            .take()
            .unwrap_or_else(|| diagnose(self.phase(), &self.log.lines(), exit, &self.settings));
        if cause.code != Code::Cancelled {
            self.log.remark(&cause.to_string());
        }
        self.status.send_replace(Status {
            open_requests: 0,
            cache_map: None,
            end: Some(cause),
            was_killed_from_outside: is_from_outside,
        });
    }
}
