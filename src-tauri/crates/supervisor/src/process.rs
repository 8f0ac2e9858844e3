//! The child process: its pipes, its log and its end.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use plimsoll_core::diagnosis::{EVIDENCE_LINES, Exit};
use plimsoll_protocol::{self as protocol, Event, Request};

const LOG_LINES: usize = 2000;
const LOG_LINE_BYTES: u64 = 4096;

/// The receivers disconnect when the process has ended.
pub struct Inbox {
    pub events: mpsc::Receiver<Event>,
    /// Apart, since they may come in the middle of a request's events.
    pub answers: mpsc::Receiver<Event>,
}

pub struct Process {
    pub id: u32,
    input: Mutex<ChildStdin>,
    child: Mutex<Child>,
    log: Mutex<VecDeque<String>>,
    /// Set once the process is gone and its log is complete.
    exit: Mutex<Option<Exit>>,
    exited: Condvar,
}

impl Process {
    pub fn spawn(program: &Path) -> io::Result<(Arc<Self>, Inbox)> {
        let mut command = Command::new(program);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Otherwise an abort starts a debugger, whose output buries the cause.
        command.env("GGML_NO_BACKTRACE", "1");
        // glibc then asks for huge pages for large buffers. The user's own tunables come last, and so win.
        let tunables = std::env::var("GLIBC_TUNABLES").unwrap_or_default();
        command.env("GLIBC_TUNABLES", format!("glibc.malloc.hugetlb=1:{tunables}").trim_end_matches(':'));
        detach_from_console(&mut command);
        let (event_sender, events) = mpsc::channel();
        let (answer_sender, answers) = mpsc::channel();
        let deliver = move |event: Event| {
            if matches!(event, Event::Answer(_) | Event::Hello { .. }) {
                let _ = answer_sender.send(event.clone());
            }
            if !matches!(event, Event::Answer(_)) {
                let _ = event_sender.send(event);
            }
        };
        let (started_sender, started) = mpsc::channel();
        // Linux ties the engine's life to the thread that spawned it, so that thread must outlive it.
        thread::spawn(move || match command.spawn() {
            Ok(child) => {
                let (process, output, log) = Self::adopt(child);
                let _ = started_sender.send(Ok(Arc::clone(&process)));
                process.watch(output, log, &deliver);
            }
            Err(error) => drop(started_sender.send(Err(error))),
        });
        Ok((started.recv().map_err(io::Error::other)??, Inbox { events, answers }))
    }

    fn adopt(mut child: Child) -> (Arc<Self>, ChildStdout, ChildStderr) {
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(input), Some(output), Some(log)) = pipes else { unreachable!("all three were piped") };
        let process = Self {
            id: child.id(),
            input: Mutex::new(input),
            child: Mutex::new(child),
            log: Mutex::default(),
            exit: Mutex::default(),
            exited: Condvar::new(),
        };
        (Arc::new(process), output, log)
    }

    fn watch(&self, output: ChildStdout, log: ChildStderr, deliver: &dyn Fn(Event)) {
        thread::scope(|scope| {
            scope.spawn(|| self.collect_log(log));
            let mut output = BufReader::new(output);
            loop {
                match protocol::read(&mut output) {
                    Ok(Some(event)) => deliver(event),
                    Ok(None) => break,
                    Err(error) => {
                        self.note(format!("The engine sent something that is not a message: {error}"));
                        break self.kill();
                    }
                }
            }
        });
        // Polled, since a blocking wait would hold the lock that `kill` needs.
        let exit = loop {
            let status = self.child.lock().try_wait();
            match status {
                Ok(None) => thread::sleep(Duration::from_millis(2)),
                Ok(Some(status)) => break exit_of(status),
                Err(_) => break Exit::Status(-1),
            }
        };
        *self.exit.lock() = Some(exit);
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

    pub fn note(&self, line: String) {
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

    /// A failed write means that the process is dead, which its events will show.
    pub fn send(&self, request: &Request) {
        let _ = protocol::write(&mut *self.input.lock(), request);
    }

    pub fn kill(&self) {
        let _ = self.child.lock().kill();
    }

    pub fn has_ended(&self) -> bool {
        self.exit.lock().is_some()
    }

    pub fn wait(&self) -> Exit {
        let mut exit = self.exit.lock();
        loop {
            match *exit {
                Some(exit) => return exit,
                None => self.exited.wait(&mut exit),
            }
        }
    }
}

/// Ctrl+C is for the command line, which turns it into a cancel.
#[cfg(unix)]
fn detach_from_console(command: &mut Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
}

#[cfg(windows)]
fn detach_from_console(command: &mut Command) {
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    std::os::windows::process::CommandExt::creation_flags(command, CREATE_NO_WINDOW);
}

fn exit_of(status: ExitStatus) -> Exit {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Exit::Signal(signal);
    }
    Exit::Status(status.code().unwrap_or(-1))
}
