//! plimsoll-engine: llama.cpp in a process of its own, serving the messages of `plimsoll-protocol`.

mod activity;
mod constraint;
mod embed;
mod error;
mod jobs;
mod layout;
mod link;
#[expect(unsafe_code, reason = "the calls into llama.cpp")]
mod llama;
#[expect(unsafe_code, reason = "calls into the C runtime")]
mod os;
mod overflow;
mod pictures;
mod pool;
mod predict;
mod probe;
mod prompt;
mod prompt_cache;
mod queries;
mod reply_text;
mod serving;
mod session;
mod shortening;
mod stepper;

use std::time::Duration;

use plimsoll_core::Failure;
use plimsoll_protocol::{Event, Request};

use error::{Error, Result};
use link::{Link, Ticket};
use llama::{Backend, Embedder};
use session::Session;

/// Until a chat model is loaded, requests are served one by one.
fn main() -> std::io::Result<()> {
    let link = Link::open(&llama::greeting())?;
    let (backend, mut embedder) = (Backend::start(), None);
    loop {
        let Some((request, ticket)) = link.take(|_, _| true) else {
            link.wait(Duration::MAX);
            continue;
        };
        match (&backend, request) {
            (Err(Error::Refused(failure)), Request::Query(_)) => {
                ticket.send(&Event::Answer(Err(failure.clone())))
            }
            (Err(error), _) => ticket.finish(Err(error.clone())),
            _ if ticket.is_cancelled() => ticket.finish(Err(Failure::cancelled().into())),
            (Ok(backend), Request::Load { settings, chat_template }) if embedder.is_none() => {
                match activity::serving(|| {
                    Session::load(backend, settings, chat_template.as_deref(), &ticket)
                }) {
                    Ok((session, loaded)) => {
                        ticket.send(&Event::Loaded(loaded));
                        serving::run(session, backend, &link);
                    }
                    Err(error) => ticket.finish(Err(error)),
                }
            }
            (Ok(backend), request) => {
                ticket.finish(activity::serving(|| serve(request, backend, &mut embedder, &ticket)));
            }
        }
    }
}

fn serve(
    request: Request,
    backend: &Backend,
    embedder: &mut Option<Embedder>,
    ticket: &Ticket,
) -> Result<Event> {
    match (request, embedder) {
        (Request::Query(query), _) => Ok(Event::Answer(queries::answer(backend, None, &query, ticket))),
        (Request::LoadEmbedder { settings }, embedder @ None) => {
            let (model, loaded) = embed::load(backend, &settings, ticket)?;
            *embedder = Some(model);
            Ok(Event::Loaded(loaded))
        }
        (Request::Embed(input), Some(embedder)) => {
            embed::embed(embedder, &input, ticket).map(Event::Embedded)
        }
        _ => Err(error::out_of_order()),
    }
}
