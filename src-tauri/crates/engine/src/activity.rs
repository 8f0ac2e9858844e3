//! Tells the app of work that is finished, so that it can tell a slow engine from a frozen one. A thread
//! that merely lives proves nothing: a hung GPU leaves the others running.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use plimsoll_protocol::{Event, NO_REQUEST};

use crate::link::Output;
use crate::os;

const INTERVAL: Duration = Duration::from_secs(1);
/// A shader compiler takes and frees memory all the time. An engine that waits, even by spinning, does not.
const LEAST_NEW_PAGES: u64 = 64;
const LEAST_HEAP_CHANGE: u64 = 16 << 10;

static NODES: AtomicU64 = AtomicU64::new(0);
static IS_SERVING: AtomicBool = AtomicBool::new(false);
static IS_DRAFTING: AtomicBool = AtomicBool::new(false);
/// The bits of an `f32`.
static EXPECTED_SECONDS: AtomicU32 = AtomicU32::new(0);

/// How long a context's last decodes took.
#[derive(Default)]
pub struct Timings {
    step_seconds: f32,
    seconds_per_batched_token: Option<f32>,
}

impl Timings {
    const LEAST_BATCH: usize = 32;

    pub fn note(&mut self, tokens: usize, seconds: f32) {
        if tokens >= Self::LEAST_BATCH {
            self.seconds_per_batched_token = Some(seconds / tokens as f32);
        } else if tokens == 1 {
            self.step_seconds = seconds;
        }
    }

    pub fn seconds_per_batched_token(&self) -> Option<f32> {
        self.seconds_per_batched_token
    }

    /// Until a batch has been timed, it is taken to be no faster than its tokens one by one.
    pub fn expected_seconds(&self, tokens: usize) -> f32 {
        self.step_seconds.max(self.seconds_per_batched_token.unwrap_or(self.step_seconds) * tokens as f32)
    }
}

/// Only the CPU backend reports its nodes. A batch on any other is silent until it ends.
pub fn count_node() {
    NODES.fetch_add(1, Relaxed);
}

pub fn expect(seconds: f32) {
    EXPECTED_SECONDS.store(seconds.to_bits(), Relaxed);
}

pub fn serving<T>(work: impl FnOnce() -> T) -> T {
    IS_SERVING.store(true, Relaxed);
    let result = work();
    IS_SERVING.store(false, Relaxed);
    result
}

/// The mark stays after a failure, for [`quiet`] to report.
pub fn drafting<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    IS_DRAFTING.store(true, Relaxed);
    work().inspect(|_| IS_DRAFTING.store(false, Relaxed))
}

pub fn is_drafting() -> bool {
    IS_DRAFTING.load(Relaxed)
}

pub fn quiet() -> Event {
    Event::Quiet {
        is_drafting: is_drafting(),
        expected_seconds: f32::from_bits(EXPECTED_SECONDS.load(Relaxed)),
    }
}

pub fn report_to(output: Arc<Output>) {
    thread::spawn(move || {
        let totals = || (NODES.load(Relaxed), os::paging());
        let (mut before, mut sent, mut heap) = (totals(), output.sent(), 0);
        loop {
            thread::sleep(INTERVAL);
            let now = totals();
            if IS_SERVING.load(Relaxed) && output.sent() == sent {
                let has_worked = now.0 > before.0
                    || now.1.from_disk > before.1.from_disk
                    || now.1.new_pages >= before.1.new_pages + LEAST_NEW_PAGES
                    || std::mem::replace(&mut heap, os::heap_bytes()).abs_diff(heap) >= LEAST_HEAP_CHANGE;
                output.send(NO_REQUEST, &if has_worked { Event::Worked } else { quiet() });
            }
            (before, sent) = (now, output.sent());
        }
    });
}
