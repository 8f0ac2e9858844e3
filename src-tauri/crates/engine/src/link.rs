//! The engine's end of the pipes.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread;

use plimsoll_protocol::{self as protocol, Event, Greeting, Id, Message, NO_REQUEST, Query, Request};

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

/// A request's id, and the flag that is set when the app cancels it.
#[derive(Default)]
struct Ticket {
    id: Id,
    is_cancelled: Arc<AtomicBool>,
}

pub struct Link {
    output: Arc<Output>,
    arriving: Receiver<(Request, Ticket)>,
    /// Those that have arrived while another was being served.
    waiting: RefCell<VecDeque<(Request, Ticket)>>,
    present: RefCell<Ticket>,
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
        let (sender, arriving) = mpsc::channel();
        thread::spawn(move || read_requests(&sender));
        Ok(Self { output, arriving, waiting: RefCell::default(), present: RefCell::default() })
    }

    /// It becomes the present request.
    pub fn next_request(&self) -> Request {
        let next = self.waiting.borrow_mut().pop_front().or_else(|| self.arriving.recv().ok());
        let Some((request, ticket)) = next else { os::exit_now(1) };
        self.present.replace(ticket);
        request
    }

    pub fn has_waiting(&self) -> bool {
        let mut waiting = self.waiting.borrow_mut();
        waiting.extend(self.arriving.try_iter());
        !waiting.is_empty()
    }

    /// Answers the queries that wait, and leaves the other requests in their order.
    pub fn answer_waiting(&self, answer: impl Fn(&Query) -> Event) {
        let mut waiting = self.waiting.borrow_mut();
        waiting.extend(self.arriving.try_iter());
        waiting.retain(|(request, ticket)| {
            let Request::Query(query) = request else { return true };
            self.output.send(ticket.id, &answer(query));
            false
        });
    }

    /// Set once the app has cancelled the present request.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.present.borrow().is_cancelled)
    }

    pub fn is_cancelled(&self) -> bool {
        self.present.borrow().is_cancelled.load(Ordering::Relaxed)
    }

    /// An event of the present request.
    pub fn send(&self, event: &Event) {
        self.output.send(self.present.borrow().id, event);
    }

    /// Its last event.
    pub fn finish(&self, event: &Event) {
        self.output.send(self.present.take().id, event);
    }
}

fn read_requests(sender: &Sender<(Request, Ticket)>) {
    let mut flags: HashMap<Id, Weak<AtomicBool>> = HashMap::new();
    let mut input = io::stdin().lock();
    loop {
        match protocol::read(&mut input) {
            Ok(Some(Message { id, body: Request::Cancel })) => {
                flags.get(&id).and_then(Weak::upgrade).inspect(|flag| flag.store(true, Ordering::Relaxed));
            }
            Ok(Some(Message { id, body })) => {
                let ticket = Ticket { id, ..Ticket::default() };
                flags.retain(|_, flag| flag.strong_count() > 0);
                flags.insert(id, Arc::downgrade(&ticket.is_cancelled));
                let _ = sender.send((body, ticket));
            }
            Ok(None) => os::exit_now(0),
            Err(error) => {
                eprintln!("plimsoll-engine is started by Plimsoll, and cannot read this request: {error}");
                os::exit_now(2);
            }
        }
    }
}
