//! The engine's standard error: passed on line by line, with its end kept for a diagnosis.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use plimsoll_core::diagnosis::EVIDENCE_LINES;
use plimsoll_core::report::{UNKNOWN_TEXT, public_line};
use plimsoll_protocol::{Query, Request};

const KEPT_LINES: usize = 2000;
const LINE_BYTES: u64 = 4096;

/// Gets each line of the engine's log as it comes.
pub type LogSink = Box<dyn Fn(&str) + Send + Sync>;

pub struct Log {
    lines: Mutex<VecDeque<String>>,
    sink: LogSink,
    /// From then on any line may quote a prompt or a reply: a library's warning, an exception or a panic.
    has_seen_text: AtomicBool,
}

impl Log {
    pub fn new(sink: LogSink) -> Self {
        Self { lines: Mutex::default(), sink, has_seen_text: AtomicBool::new(false) }
    }

    /// Blocks until the stream ends.
    pub fn collect(&self, stream: impl Read) {
        let (mut stream, mut line) = (BufReader::new(stream), Vec::new());
        while stream.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
            let text = String::from_utf8_lossy(&line);
            if !text.trim().is_empty() {
                self.add(text.trim_end().to_owned());
            }
            line.clear();
        }
    }

    /// A line that comes from the engine, and counts in a diagnosis.
    pub fn add(&self, line: String) {
        let line = if self.has_seen_text.load(Ordering::SeqCst) { public_line(&line) } else { line };
        if line == UNKNOWN_TEXT && self.lines.lock().back() == Some(&line) {
            return;
        }
        (self.sink)(&line);
        let mut lines = self.lines.lock();
        if lines.len() == KEPT_LINES {
            lines.pop_front();
        }
        lines.push_back(line);
    }

    /// A line of our own, which does not.
    pub fn remark(&self, text: &str) {
        (self.sink)(&format!("Plimsoll: {text}"));
    }

    /// Called before the engine gets `request`.
    pub fn expect(&self, request: &Request) {
        self.has_seen_text.fetch_or(may_hold_text(request), Ordering::SeqCst);
    }

    /// A warning from earlier work that went well must not be taken for the cause of a later failure.
    pub fn forget_old(&self) {
        let mut lines = self.lines.lock();
        let old = lines.len().saturating_sub(EVIDENCE_LINES);
        lines.drain(..old);
    }

    pub fn lines(&self) -> Vec<String> {
        self.lines.lock().iter().cloned().collect()
    }
}

/// A new kind of request is taken to hold a user's text until it is listed here.
fn may_hold_text(request: &Request) -> bool {
    !matches!(
        request,
        Request::Query(Query::Devices { .. } | Query::Measure { .. } | Query::MeasureEmbedder { .. })
            | Request::Load { .. }
            | Request::LoadEmbedder { .. }
            | Request::Resize { .. }
            | Request::Contexts(_)
            | Request::Probe(_)
            | Request::Cancel
            | Request::Resume
    )
}
