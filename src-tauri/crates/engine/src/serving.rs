//! The loop of an engine with a chat model: take in what has arrived, give jobs their slots, and decode one batch.

use std::rc::Rc;
use std::time::Duration;

use plimsoll_core::Failure;
use plimsoll_protocol::{Event, Request, Upkeep};

use crate::error::{Error, out_of_order};
use crate::jobs::{self, Jobs, Prepared};
use crate::link::{Link, Ticket};
use crate::llama::Backend;
use crate::session::Session;
use crate::{activity, predict, probe, queries};

/// While the app plans a larger context, the engine says this often that it is not frozen.
const PAUSE_REPORT: Duration = Duration::from_secs(1);

pub fn run(mut session: Session, backend: &Backend, link: &Link) -> ! {
    let mut jobs = Jobs::default();
    loop {
        let has_worked;
        (session, has_worked) = activity::serving(|| {
            while let Some((request, ticket)) = next_due(link, &session, &jobs) {
                session = take_in(request, ticket, session, &mut jobs, backend, link);
            }
            let has_worked = match jobs.advance(&mut session, link) {
                Ok(has_worked) => has_worked,
                Err(Error::Broke(detail)) => link.die(detail),
                Err(Error::Refused(failure)) => link.die(failure.message),
            };
            (session, has_worked)
        });
        if has_worked {
            continue;
        }
        if jobs.is_empty() {
            session.prompt_cache.write_while_idle(&session.pool, &|| !link.has_waiting());
        }
        jobs.report(&session, link);
        let has_paused = link.has(|_, ticket| ticket.is_paused()) || jobs.has_paused();
        // A smaller context waits for these requests, and the app makes no larger one before it.
        let is_shrink = |request: &Request, _: &Ticket| matches!(request, Request::Resize { settings, .. } if session.would_shrink(settings));
        if has_paused && link.has(is_shrink) {
            link.resume_paused();
            jobs.resume_paused();
            continue;
        }
        if has_paused {
            link.announce(&Event::Worked);
        }
        link.wait(if has_paused { PAUSE_REPORT } else { Duration::MAX });
    }
}

fn next_due(link: &Link, session: &Session, jobs: &Jobs) -> Option<(Request, Ticket)> {
    let (mut is_first, mut is_held_up, mut earlier_chats) = (true, false, Vec::new());
    link.take(|request, ticket| {
        let is_due = match request {
            Request::Query(_) | Request::Contexts(Upkeep::Start { .. } | Upkeep::Forget { chat: None }) => {
                true
            }
            Request::Resize { settings, .. } if !session.would_shrink(settings) => {
                !jobs.must_not_be_disturbed()
            }
            Request::Contexts(Upkeep::Forget { chat }) => {
                !jobs.has_chat(*chat) && !earlier_chats.contains(chat)
            }
            Request::Generate { conversation, settings, .. }
            | Request::ReadAhead { conversation, settings } => {
                earlier_chats.push(conversation.chat);
                // The adapters' scales hold for a whole batch.
                is_held_up |= !jobs.is_empty() && session.other_scales(settings).is_some();
                !is_held_up && !ticket.is_paused()
            }
            _ => {
                is_held_up = true;
                is_first && jobs.is_empty()
            }
        };
        is_first = false;
        is_due || ticket.is_cancelled()
    })
}

/// Serves a request at once, or makes a job of it.
fn take_in(
    request: Request,
    mut ticket: Ticket,
    mut session: Session,
    jobs: &mut Jobs,
    backend: &Backend,
    link: &Link,
) -> Session {
    let prompter = Rc::clone(&session.prompter);
    let between_decodes = || queries::answer_waiting(backend, Some(&prompter), link);
    let outcome = match request {
        _ if ticket.is_cancelled() => Err(Failure::cancelled().into()),
        Request::Query(query) => {
            Ok(Event::Answer(queries::answer(backend, Some(&prompter), &query, &ticket)))
        }
        Request::Generate { ref settings, .. } | Request::ReadAhead { ref settings, .. } => {
            if let Some(Err(Error::Broke(detail))) =
                session.other_scales(settings).map(|it| session.set_scales(it))
            {
                link.die(detail);
            }
            match jobs::prepare(&mut session, &request, &ticket) {
                Ok(Prepared::Ready(work)) => {
                    jobs.add(ticket, *work);
                    return session;
                }
                Ok(Prepared::Needs(tokens)) => {
                    ticket.ask_for_context(session.pool.capacity(), tokens);
                    link.put_back(request, ticket);
                    return session;
                }
                Ok(Prepared::NothingToRead) => Ok(Event::Done),
                Err(error) => Err(error.of_one_request(&session.settings).into()),
            }
        }
        Request::Resize { settings, spare_bytes, largest_context } => {
            jobs.release_slots(&mut session);
            let outcome;
            (session, outcome) = session.resize(backend, settings, spare_bytes, link);
            if outcome.is_ok() {
                session.largest_context = largest_context as usize;
            }
            outcome.map(Event::Loaded)
        }
        Request::Contexts(upkeep) => {
            if upkeep == (Upkeep::Forget { chat: None }) {
                jobs.keep_off_disk();
            }
            session.tend(upkeep);
            Ok(Event::Done)
        }
        Request::Predict { text, positions, watched } => {
            predict::predict(&mut session, &text, positions as usize, watched.as_deref(), &ticket)
                .map(Event::Predicted)
        }
        Request::Probe(probe) => {
            probe::run(&mut session, probe, &ticket, &between_decodes).map(Event::Probed)
        }
        _ => Err(out_of_order()),
    };
    if !matches!(outcome, Err(Error::Broke(_))) {
        jobs.report(&session, link);
    }
    ticket.finish(outcome);
    session
}
