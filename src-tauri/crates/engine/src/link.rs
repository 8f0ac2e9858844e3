//! The engine's end of the pipes.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use plimsoll_protocol::{self as protocol, Event, Greeting, Id, Message, NO_REQUEST, Request};

use crate::error::{Error, Result};
use crate::{activity, os};

pub struct Output {
    file: Mutex<File>,
    sent: AtomicU64,
}

impl Output {
    pub fn send(&self, id: Id, body: &Event) {
        self.sent.fetch_add(1, Ordering::Relaxed);
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        if protocol::write(&mut *file, &Message { id, body }).is_err() {
            os::exit_now(0);
        }
    }

    pub fn sent(&self) -> u64 {
        self.sent.load(Ordering::Relaxed)
    }
}

/// What the app has said of a request since it sent it.
#[derive(Default)]
struct Signals {
    is_cancelled: Arc<AtomicBool>,
    is_paused: AtomicBool,
}

/// One open request.
pub struct Ticket {
    id: Id,
    /// Its place in the order of arrival.
    pub arrival: u64,
    /// The size of the context in which it last asked for a larger one.
    pub outgrown: Option<usize>,
    signals: Arc<Signals>,
    output: Arc<Output>,
}

impl Ticket {
    pub fn send(&self, event: &Event) {
        self.output.send(self.id, event);
    }

    /// Sends its last event. If llama.cpp has failed, that ends the process.
    pub fn finish(&self, outcome: Result<Event>) {
        match outcome {
            Ok(answer) => self.send(&answer),
            Err(Error::Refused(failure)) => self.send(&Event::Refused(failure)),
            Err(Error::Broke(detail)) => die(&self.output, detail),
        }
    }

    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.signals.is_cancelled)
    }

    pub fn is_cancelled(&self) -> bool {
        self.signals.is_cancelled.load(Ordering::Relaxed)
    }

    /// It is paused until the app has made the context larger, or has found that it cannot.
    pub fn ask_for_context(&mut self, present: usize, wanted: usize) {
        self.outgrown = Some(present);
        self.signals.is_paused.store(true, Ordering::Relaxed);
        self.send(&Event::NeedsContext { tokens: wanted as u32 });
    }

    pub fn resume(&self) {
        self.signals.is_paused.store(false, Ordering::Relaxed);
    }

    pub fn is_paused(&self) -> bool {
        self.signals.is_paused.load(Ordering::Acquire)
    }
}

pub struct Link {
    output: Arc<Output>,
    /// None only says that a signal has changed.
    arriving: Receiver<Option<(Request, Ticket)>>,
    /// In the order of arrival.
    waiting: RefCell<Vec<(Request, Ticket)>>,
    has_news: Cell<bool>,
}

impl Link {
    pub fn open(greeting: &Greeting) -> io::Result<Self> {
        os::die_with_parent();
        os::survive_file_size_limit();
        let mut file = os::take_standard_output()?;
        let (mut last_words, body) = (Vec::new(), Event::Quiet { is_drafting: true, expected_seconds: 0.0 });
        protocol::write(&mut last_words, &Message { id: NO_REQUEST, body })?;
        os::on_crash_while_drafting(file.try_clone()?, last_words);
        protocol::write(&mut file, greeting)?;
        let output = Arc::new(Output { file: Mutex::new(file), sent: AtomicU64::new(0) });
        activity::report_to(Arc::clone(&output));
        let ((sender, arriving), for_tickets) = (mpsc::channel(), Arc::clone(&output));
        thread::spawn(move || read_requests(&sender, &for_tickets));
        Ok(Self { output, arriving, waiting: RefCell::default(), has_news: false.into() })
    }

    /// The earliest waiting request that `is_due`, which sees them in their order.
    pub fn take(&self, mut is_due: impl FnMut(&Request, &Ticket) -> bool) -> Option<(Request, Ticket)> {
        self.collect();
        let mut waiting = self.waiting.borrow_mut();
        let place = waiting.iter().position(|(request, ticket)| is_due(request, ticket))?;
        Some(waiting.remove(place))
    }

    pub fn put_back(&self, request: Request, ticket: Ticket) {
        let mut waiting = self.waiting.borrow_mut();
        let place = waiting.partition_point(|(_, other)| other.arrival < ticket.arrival);
        waiting.insert(place, (request, ticket));
    }

    pub fn has_waiting(&self) -> bool {
        self.collect();
        !self.waiting.borrow().is_empty()
    }

    /// Whether a waiting request `is_it`.
    pub fn has(&self, is_it: impl Fn(&Request, &Ticket) -> bool) -> bool {
        self.waiting.borrow().iter().any(|(request, ticket)| is_it(request, ticket))
    }

    pub fn resume_paused(&self) {
        self.waiting.borrow().iter().for_each(|(_, ticket)| ticket.resume());
    }

    /// Returns at once if the app has sent anything since the last wait.
    pub fn wait(&self, longest: Duration) {
        if !self.has_news.take() {
            self.waiting.borrow_mut().extend(self.arriving.recv_timeout(longest).ok().flatten());
        }
    }

    /// An event about the engine as a whole.
    pub fn announce(&self, event: &Event) {
        self.output.send(NO_REQUEST, event);
    }

    pub fn die(&self, detail: String) -> ! {
        die(&self.output, detail)
    }

    fn collect(&self) {
        for arrived in self.arriving.try_iter() {
            self.has_news.set(true);
            self.waiting.borrow_mut().extend(arrived);
        }
    }
}

fn die(output: &Output, detail: String) -> ! {
    output.send(NO_REQUEST, &activity::quiet());
    output.send(NO_REQUEST, &Event::Broke { detail });
    os::exit_now(1)
}

fn read_requests(sender: &Sender<Option<(Request, Ticket)>>, output: &Arc<Output>) {
    let mut open: HashMap<Id, Weak<Signals>> = HashMap::new();
    let mut input = io::stdin().lock();
    for arrival in 0.. {
        let Message { id, body } = match protocol::read(&mut input) {
            Ok(Some(message)) => message,
            Ok(None) => os::exit_now(0),
            Err(error) => {
                eprintln!("plimsoll-engine is started by Plimsoll, and cannot read this request: {error}");
                os::exit_now(2);
            }
        };
        let (signals, mut arrived) = (open.get(&id).and_then(Weak::upgrade).unwrap_or_default(), None);
        match body {
            Request::Cancel => signals.is_cancelled.store(true, Ordering::Relaxed),
            Request::Resume => signals.is_paused.store(false, Ordering::Release),
            request => {
                open.retain(|_, signals| signals.strong_count() > 0);
                open.insert(id, Arc::downgrade(&signals));
                arrived = Some((
                    request,
                    Ticket { id, arrival, outgrown: None, signals, output: Arc::clone(output) },
                ));
            }
        }
        let _ = sender.send(arrived);
    }
}
