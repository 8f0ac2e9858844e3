//! Requests to one engine process, served in turn.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use plimsoll_core::chat::{Conversation, Count, Delta, Embeddings, Prediction, Reading, Reply};
use plimsoll_core::check::{Probe, Probed};
use plimsoll_core::diagnosis::{diagnose, stalled};
use plimsoll_core::model::Loaded;
use plimsoll_core::{Code, Failure, Phase, Result, Settings, keys};
use plimsoll_protocol::{self as protocol, Answer, Event, Query, Request, Upkeep};

use crate::process::{Inbox, LogSink, Process};
use crate::watchdog::Watchdog;

const POLL: Duration = Duration::from_millis(50);
/// An engine that takes longer to end a cancelled request may be frozen.
const CANCEL_TIME: Duration = Duration::from_secs(1);
const LAST_BATCH_TIME: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, PartialEq)]
pub enum Progress {
    Reading(Reading),
    Writing(Delta),
}

/// Dropping it ends the process.
pub struct Engine {
    process: Arc<Process>,
    /// Held for the length of a request, which is what queues them.
    events: Mutex<Receiver<Event>>,
    answers: Mutex<Receiver<Event>>,
    situation: Mutex<Situation>,
    /// Why it ended. The first cause stays, so that everyone who waits hears the same.
    end: OnceLock<Failure>,
}

/// What a diagnosis needs besides the log.
struct Situation {
    phase: Phase,
    settings: Settings,
}

impl Engine {
    /// Returns at once; the handshake is checked with the first request.
    /// `packs` are the folders of the backend packs that it may load.
    pub fn start(program: &Path, packs: &[PathBuf], log_sink: LogSink) -> Result<Self> {
        let (process, Inbox { events, answers }) =
            Process::spawn(program, packs, log_sink).map_err(|error| {
                let program = program.display();
                let message =
                    format!("The engine at {program} cannot be started: {error}. Reinstall Plimsoll.");
                Failure::new(Code::BackendUnavailable, message).during(Phase::Starting)
            })?;
        Ok(Self {
            process,
            events: Mutex::new(events),
            answers: Mutex::new(answers),
            situation: Mutex::new(Situation { phase: Phase::Starting, settings: Settings::default() }),
            end: OnceLock::new(),
        })
    }

    pub fn process_id(&self) -> u32 {
        self.process.id
    }

    /// May be called during a load or a reply. Past `time_limit` the engine is ended, since a hung
    /// driver or a busy server gives no other sign. With none, it has as long as it makes progress.
    pub fn query(&self, query: Query, time_limit: Option<Duration>) -> Result<Answer> {
        let answers = self.answers.lock();
        let phase = query.phase();
        if time_limit.is_some() {
            self.situation.lock().phase = phase;
        }
        self.process.send(Request::Query(query));
        let started = Instant::now();
        let mut give_up = || {
            if let Some(limit) = time_limit.filter(|limit| started.elapsed() >= *limit) {
                self.end_as_stalled(limit);
            }
        };
        loop {
            if let Event::Answer(answer) = self.next(&answers, &mut give_up)? {
                return answer.map_err(|failure| failure.during(phase));
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        self.process.has_ended()
    }

    /// Whether its end came from outside, and so says nothing of its settings.
    pub fn was_killed(&self) -> bool {
        self.process.was_killed_from_outside.load(Ordering::SeqCst)
    }

    /// To cancel a load, [`stop`](Self::stop) the engine.
    pub fn load(
        &self,
        settings: &Settings,
        chat_template: Option<String>,
        progress: &mut dyn FnMut(f32),
    ) -> Result<Loaded> {
        self.situation.lock().settings = settings.clone();
        let request = Request::Load { settings: settings.clone(), chat_template };
        let mut on_event = |event| {
            if let Event::LoadProgress { fraction } = event {
                progress(fraction);
            }
        };
        match self.ask(request, &|| false, &mut on_event)? {
            Event::Loaded(loaded) => Ok(loaded),
            other => Err(self.out_of_turn(&other)),
        }
    }

    /// A cancelled reply is still a reply, with the text so far.
    pub fn generate(
        &self,
        conversation: Conversation,
        settings: &Settings,
        cancelled: &dyn Fn() -> bool,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Reply> {
        let request = Request::Generate { conversation, settings: settings.clone() };
        let mut on_event = |event| match event {
            Event::PromptProgress(reading) => progress(Progress::Reading(reading)),
            Event::Delta(delta) => progress(Progress::Writing(delta)),
            _ => {}
        };
        match self.ask(request, cancelled, &mut on_event)? {
            Event::Replied(reply) => Ok(reply),
            other => Err(self.out_of_turn(&other)),
        }
    }

    pub fn count(&self, conversation: Conversation, settings: &Settings) -> Result<Count> {
        match self.query(Query::Count { conversation, settings: settings.clone() }, None)? {
            Answer::Counted(count) => Ok(count),
            other => Err(self.out_of_turn(&Event::Answer(Ok(other)))),
        }
    }

    pub fn load_embedder(&self, model: &Path, threads: u32) -> Result<()> {
        let request = Request::LoadEmbedder { model: model.to_string_lossy().into_owned(), threads };
        self.ask(request, &|| false, &mut drop).map(drop)
    }

    pub fn embed(&self, texts: Vec<String>, cancelled: &dyn Fn() -> bool) -> Result<Embeddings> {
        match self.ask(Request::Embed(texts), cancelled, &mut drop)? {
            Event::Embedded(embeddings) => Ok(embeddings),
            other => Err(self.out_of_turn(&other)),
        }
    }

    /// See [`Request::ReadAhead`]. What was read before a cancel is kept.
    pub fn read_ahead(
        &self,
        conversation: Conversation,
        settings: &Settings,
        cancelled: &dyn Fn() -> bool,
        progress: &mut dyn FnMut(Reading),
    ) -> Result<()> {
        // It may have waited for its turn, and must then not push out the chat that took its place.
        drop(self.events.lock());
        if cancelled() {
            return Ok(());
        }
        let mut on_event = |event| {
            if let Event::PromptProgress(reading) = event {
                progress(reading);
            }
        };
        self.ask(Request::ReadAhead { conversation, settings: settings.clone() }, cancelled, &mut on_event)
            .map(drop)
    }

    pub fn tend_contexts(&self, upkeep: Upkeep) -> Result<()> {
        self.ask(Request::Contexts(upkeep), &|| false, &mut drop).map(drop)
    }

    /// Lets the engine write its contexts for up to `time_limit`, and then stops it.
    pub fn save_and_stop(&self, time_limit: Duration) {
        if !self.has_ended() && self.events.try_lock_for(CANCEL_TIME).is_some() {
            let started = Instant::now();
            let give_up = || {
                started.elapsed() >= time_limit && self.end_with(Failure::cancelled()).code == Code::Cancelled
            };
            // What is not saved is read again next time.
            let _ = self.ask(Request::Contexts(Upkeep::Save), &give_up, &mut drop);
        }
        self.stop();
    }

    /// See [`Request::Predict`].
    pub fn predict(
        &self,
        text: &str,
        positions: u32,
        watched: Option<Vec<Vec<i32>>>,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Vec<Prediction>> {
        match self.ask(Request::Predict { text: text.into(), positions, watched }, cancelled, &mut drop)? {
            Event::Predicted(predictions) => Ok(predictions),
            other => Err(self.out_of_turn(&other)),
        }
    }

    /// `progress` gets the share of the prompt that has been read.
    pub fn probe(
        &self,
        probe: Probe,
        cancelled: &dyn Fn() -> bool,
        progress: &mut dyn FnMut(f32),
    ) -> Result<Probed> {
        let mut on_event = |event| {
            if let Event::PromptProgress(Reading { read_tokens, prompt_tokens, .. }) = event {
                progress(read_tokens as f32 / prompt_tokens as f32);
            }
        };
        match self.ask(Request::Probe(probe), cancelled, &mut on_event)? {
            Event::Probed(probed) => Ok(probed),
            other => Err(self.out_of_turn(&other)),
        }
    }

    /// Ends the process, whatever it is doing, and waits until its memory is free.
    pub fn stop(&self) {
        let cause = self.note_end(Failure::cancelled);
        // An RPC server dies of SIGPIPE if its client goes while it computes, so that batch is let finish.
        let (phase, settings) = self.circumstances();
        if !settings.get(&keys::RPC).is_empty() && phase != Phase::Loading && !self.has_ended() {
            self.process.send(Request::Cancel);
            drop(self.events.try_lock_for(LAST_BATCH_TIME));
        }
        self.end_with(cause);
    }

    pub fn end_with(&self, cause: Failure) -> Failure {
        let cause = self.note_end(|| cause);
        self.process.kill();
        self.process.wait();
        cause
    }

    /// Blocks until the process ends, and says why it did: `cancelled` if it was stopped.
    pub fn wait_for_end(&self) -> Failure {
        let exit = self.process.wait();
        // An engine that reported its failure then exits by itself, so its status says nothing.
        let exit = (!self.process.signs.lock().has_broken).then_some(exit);
        let (phase, settings) = self.circumstances();
        self.note_end(|| diagnose(phase, &self.process.log(), exit, &settings))
    }

    fn note_end(&self, cause: impl FnOnce() -> Failure) -> Failure {
        let logged = || {
            let cause = cause();
            if cause.code != Code::Cancelled {
                self.process.record(&format!("Plimsoll: {cause}"));
            }
            cause
        };
        self.end.get_or_init(logged).clone()
    }

    fn end_as_stalled(&self, quiet: Duration) -> Failure {
        let (phase, settings) = self.circumstances();
        self.end_with(stalled(phase, quiet.as_secs() as u32, &self.process.log(), &settings))
    }

    fn circumstances(&self) -> (Phase, Settings) {
        let is_drafting = self.process.signs.lock().is_drafting;
        let Situation { phase, settings } = &*self.situation.lock();
        (if is_drafting { Phase::Drafting } else { *phase }, settings.clone())
    }

    fn ask(
        &self,
        request: Request,
        cancelled: &dyn Fn() -> bool,
        progress: &mut dyn FnMut(Event),
    ) -> Result<Event> {
        let events = self.events.lock();
        let enter = |phase| self.situation.lock().phase = phase;
        enter(match request {
            Request::Load { .. } | Request::LoadEmbedder { .. } => Phase::Loading,
            Request::Contexts(_) => Phase::Idle,
            _ => Phase::Reading { token: None },
        });
        self.process.send(request);
        let mut cancel_sent = false;
        let mut pass_on_cancel = || {
            if !cancel_sent && cancelled() {
                self.process.send(Request::Cancel);
                cancel_sent = true;
            }
        };
        let answer = loop {
            let event = self.next(&events, &mut pass_on_cancel)?;
            match event {
                Event::PromptProgress(reading) if !reading.is_done() => {
                    enter(Phase::Reading { token: Some(reading.read_tokens) });
                }
                Event::PromptProgress(_) | Event::Delta(_) => enter(Phase::Generating),
                Event::Broke { .. } => return Err(self.wait_for_end()),
                Event::Refused(failure) => break Err(failure.during(self.situation.lock().phase)),
                _ if event.is_final() => break Ok(event),
                _ => {}
            }
            progress(event);
        };
        enter(Phase::Idle);
        self.process.forget_old_log();
        answer
    }

    /// Waits for as long as the engine makes progress, and calls `meanwhile` now and then.
    fn next(&self, events: &Receiver<Event>, meanwhile: &mut dyn FnMut()) -> Result<Event> {
        let mut watchdog = Watchdog::default();
        loop {
            meanwhile();
            let waiting = Instant::now();
            match events.recv_timeout(POLL) {
                Ok(Event::Hello { protocol: protocol::VERSION }) => {}
                Ok(Event::Hello { protocol }) => return Err(self.end_with(wrong_version(protocol))),
                Ok(event) => return Ok(event),
                Err(RecvTimeoutError::Timeout) if !self.has_ended() => {
                    let (signs, phase) = (*self.process.signs.lock(), self.situation.lock().phase);
                    if let Some(quiet) = watchdog.look(waiting.elapsed(), signs, phase) {
                        return Err(self.end_as_stalled(quiet));
                    }
                }
                Err(_) => return Err(self.wait_for_end()),
            }
        }
    }

    fn out_of_turn(&self, event: &Event) -> Failure {
        self.process.disown(format!("The engine answered out of turn: {event:?}"));
        self.wait_for_end()
    }
}

fn wrong_version(theirs: u32) -> Failure {
    let message = format!(
        "The engine is from another version of Plimsoll (protocol {theirs}, not {}). Reinstall Plimsoll.",
        protocol::VERSION
    );
    Failure::new(Code::BackendUnavailable, message).during(Phase::Starting)
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.stop();
    }
}
