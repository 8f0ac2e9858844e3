//! The child process: its pipes, its log and its end.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use plimsoll_core::diagnosis::{EVIDENCE_LINES, Exit};
use plimsoll_core::report::{UNKNOWN_TEXT, public_line};
use plimsoll_protocol::{self as protocol, Event, Query, Request};

use crate::memory_kills;
use crate::watchdog::Signs;

const SIGKILL: i32 = 9;
/// SIGHUP, SIGINT, SIGKILL and SIGTERM, and the status that Windows gives a task that was ended.
const FROM_OUTSIDE: [Exit; 5] =
    [Exit::Signal(1), Exit::Signal(2), Exit::Signal(SIGKILL), Exit::Signal(15), Exit::Status(1)];
/// A process that is stuck inside a driver outlives even a kill, and must not hold up the app.
const DYING_TIME: Duration = Duration::from_secs(8);
const LOG_LINES: usize = 2000;
const LOG_LINE_BYTES: u64 = 4096;

/// Gets each line of the engine's log as it comes.
pub type LogSink = Box<dyn Fn(&str) + Send + Sync>;

/// The receivers disconnect when the process has ended.
pub struct Inbox {
    pub events: mpsc::Receiver<Event>,
    /// Apart, since they may come in the middle of a request's events.
    pub answers: mpsc::Receiver<Event>,
}

pub struct Process {
    pub id: u32,
    /// A thread writes them, as a frozen engine would block whoever fills its pipe.
    requests: mpsc::Sender<Request>,
    child: Mutex<Child>,
    log: Mutex<VecDeque<String>>,
    log_sink: LogSink,
    /// From then on any line may quote a prompt or a reply: a library's warning, an exception or a panic.
    has_seen_text: AtomicBool,
    pub signs: Mutex<Signs>,
    /// The system's count when the last request was sent.
    memory_kills: Mutex<Option<u64>>,
    killed_at: Mutex<Option<Instant>>,
    pub was_killed_from_outside: AtomicBool,
    /// Set once the process is gone and its log is complete.
    exit: Mutex<Option<Exit>>,
    exited: Condvar,
}

impl Process {
    pub fn spawn(program: &Path, packs: &[PathBuf], log_sink: LogSink) -> io::Result<(Arc<Self>, Inbox)> {
        let mut command = Command::new(program);
        command.args(packs).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Otherwise an abort starts a debugger, whose output buries the cause.
        command.env("GGML_NO_BACKTRACE", "1");
        // glibc then asks for huge pages for large buffers. The user's own tunables come last, and so win.
        let tunables = std::env::var("GLIBC_TUNABLES").unwrap_or_default();
        command.env("GLIBC_TUNABLES", format!("glibc.malloc.hugetlb=1:{tunables}").trim_end_matches(':'));
        crate::set_apart(&mut command);
        // Ctrl+C is for the command line, which turns it into a cancel.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let (event_sender, events) = mpsc::channel();
        let (answer_sender, answers) = mpsc::channel();
        let deliver = move |event: Event| {
            if matches!(event, Event::Answer(_) | Event::Hello { .. }) {
                let _ = answer_sender.send(event.clone());
            }
            if !matches!(event, Event::Answer(_) | Event::Worked | Event::Quiet { .. }) {
                let _ = event_sender.send(event);
            }
        };
        let (started_sender, started) = mpsc::channel();
        // Linux ties the engine's life to the thread that spawned it, so that thread must outlive it.
        thread::spawn(move || match command.spawn() {
            Ok(child) => {
                // Where a job is refused, the engine still exits when its input closes.
                #[cfg(windows)]
                let _job = crate::job::hold(&child);
                let (process, output, log) = Self::adopt(child, log_sink);
                let _ = started_sender.send(Ok(Arc::clone(&process)));
                process.watch(output, log, &deliver);
            }
            Err(error) => drop(started_sender.send(Err(error))),
        });
        Ok((started.recv().map_err(io::Error::other)??, Inbox { events, answers }))
    }

    fn adopt(mut child: Child, log_sink: LogSink) -> (Arc<Self>, ChildStdout, ChildStderr) {
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut input), Some(output), Some(log)) = pipes else { unreachable!("all three were piped") };
        let (requests, to_write) = mpsc::channel::<Request>();
        // A failed write means that the process is dead, which its events will show.
        thread::spawn(move || to_write.iter().try_for_each(|request| protocol::write(&mut input, &request)));
        let process = Self {
            id: child.id(),
            requests,
            log_sink,
            has_seen_text: AtomicBool::new(false),
            signs: Mutex::default(),
            memory_kills: Mutex::default(),
            killed_at: Mutex::default(),
            was_killed_from_outside: AtomicBool::new(false),
            child: Mutex::new(child),
            log: Mutex::default(),
            exit: Mutex::default(),
            exited: Condvar::new(),
        };
        (Arc::new(process), output, log)
    }

    fn watch(&self, output: ChildStdout, log: ChildStderr, deliver: &dyn Fn(Event)) {
        let mut last_words = None;
        thread::scope(|scope| {
            scope.spawn(|| self.collect_log(log));
            let mut output = BufReader::new(output);
            loop {
                match protocol::read(&mut output) {
                    Ok(Some(event)) => {
                        self.signs.lock().note(&event);
                        if let Event::Broke { detail } = &event {
                            last_words = Some(detail.clone());
                        }
                        deliver(event);
                    }
                    Ok(None) => break,
                    Err(error) => {
                        break self
                            .disown(format!("The engine sent something that is not a message: {error}"));
                    }
                }
            }
        });
        last_words.into_iter().for_each(|detail| self.note(detail));
        // Polled, since a blocking wait would hold the lock that `kill` needs.
        let exit = loop {
            let status = self.child.lock().try_wait();
            match status {
                Ok(None) => thread::sleep(Duration::from_millis(2)),
                Ok(Some(status)) => break exit_of(status),
                Err(_) => break Exit::Status(-1),
            }
        };
        let is_from_outside =
            FROM_OUTSIDE.contains(&exit) && self.killed_at.lock().is_none() && !self.signs.lock().has_broken;
        self.was_killed_from_outside.store(is_from_outside, Ordering::SeqCst);
        let was_for_memory = is_from_outside
            && exit == Exit::Signal(SIGKILL)
            && self.memory_kills.lock().is_some_and(|before| memory_kills::count() > Some(before));
        *self.exit.lock() = Some(if was_for_memory { Exit::KilledForMemory } else { exit });
        self.exited.notify_all();
    }

    fn collect_log(&self, log: ChildStderr) {
        let mut log = BufReader::new(log);
        let mut line = Vec::new();
        while log.by_ref().take(LOG_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
            let text = String::from_utf8_lossy(&line);
            if !text.trim().is_empty() {
                self.note(text.trim_end().to_owned());
            }
            line.clear();
        }
    }

    fn note(&self, line: String) {
        let line = if self.has_seen_text.load(Ordering::SeqCst) { public_line(&line) } else { line };
        if line == UNKNOWN_TEXT && self.log.lock().back() == Some(&line) {
            return;
        }
        (self.log_sink)(&line);
        let mut log = self.log.lock();
        if log.len() == LOG_LINES {
            log.pop_front();
        }
        log.push_back(line);
    }

    /// A warning from earlier work that went well must not be taken for the cause of a later failure.
    pub fn forget_old_log(&self) {
        let mut log = self.log.lock();
        let old = log.len().saturating_sub(EVIDENCE_LINES);
        log.drain(..old);
    }

    pub fn log(&self) -> Vec<String> {
        self.log.lock().iter().cloned().collect()
    }

    pub fn record(&self, line: &str) {
        (self.log_sink)(line);
    }

    pub fn send(&self, request: Request) {
        self.has_seen_text.fetch_or(may_hold_text(&request), Ordering::SeqCst);
        *self.memory_kills.lock() = memory_kills::count();
        let _ = self.requests.send(request);
    }

    /// Ends an engine that has broken the protocol. That, and not the kill, is then the cause.
    pub fn disown(&self, reason: String) {
        self.note(reason);
        self.signs.lock().has_broken = true;
        self.kill();
    }

    pub fn kill(&self) {
        self.killed_at.lock().get_or_insert_with(Instant::now);
        let _ = self.child.lock().kill();
    }

    pub fn has_ended(&self) -> bool {
        self.exit.lock().is_some()
    }

    pub fn wait(&self) -> Exit {
        let mut exit = self.exit.lock();
        loop {
            let killed_at = *self.killed_at.lock();
            match (*exit, killed_at) {
                (Some(exit), _) => return exit,
                (None, Some(at)) if at.elapsed() >= DYING_TIME => {
                    *exit = Some(Exit::Signal(SIGKILL));
                    self.exited.notify_all();
                }
                (None, _) => _ = self.exited.wait_for(&mut exit, DYING_TIME),
            }
        }
    }
}

/// A new kind of request is taken to hold a user's text until it is listed here.
fn may_hold_text(request: &Request) -> bool {
    !matches!(
        request,
        Request::Query(Query::Devices { .. } | Query::Measure { .. } | Query::MeasureEmbedder { .. })
            | Request::Load { .. }
            | Request::LoadEmbedder { .. }
            | Request::Contexts(_)
            | Request::Probe(_)
            | Request::Cancel
    )
}

fn exit_of(status: ExitStatus) -> Exit {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Exit::Signal(signal);
    }
    Exit::Status(status.code().unwrap_or(-1))
}
