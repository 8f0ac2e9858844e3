//! plimsoll-engine: llama.cpp in a process of its own, serving the messages of `plimsoll-protocol`.

mod activity;
mod ahead;
mod constraint;
mod embed;
mod error;
mod generate;
mod layout;
mod link;
#[expect(unsafe_code, reason = "the calls into llama.cpp")]
mod llama;
#[expect(unsafe_code, reason = "calls into the C runtime")]
mod os;
mod overflow;
mod pictures;
mod predict;
mod probe;
mod prompt;
mod prompt_cache;
mod queries;
mod reading;
mod reply_text;
mod sequence;
mod session;
mod shortening;
mod stepper;

use std::rc::Rc;

use plimsoll_core::Failure;
use plimsoll_protocol::{Event, Request};

use error::{Error, Result};
use link::Link;
use llama::{Backend, Embedder};
use session::Session;

fn main() -> std::io::Result<()> {
    let link = Link::open(&llama::greeting())?;
    let backend = Backend::start();
    let (mut session, mut embedder) = (None, None);
    loop {
        if let Some(Session { prompt_cache, sequence, .. }) = &mut session {
            prompt_cache.write_while_idle(sequence, &|| !link.has_waiting());
        }
        let request = link.next_request();
        if let (Request::Query(_), Err(Error::Refused(failure))) = (&request, &backend) {
            link.finish(&Event::Answer(Err(failure.clone())));
            continue;
        }
        // It must not push out of the cache what has taken its place.
        if link.is_cancelled() {
            link.finish(&Event::Refused(Failure::cancelled()));
            continue;
        }
        match backend.as_ref().map_err(Error::clone).and_then(|backend| {
            activity::serving(|| serve(request, backend, &mut session, &mut embedder, &link))
        }) {
            Ok(answer) => link.finish(&answer),
            Err(Error::Refused(failure)) => link.finish(&Event::Refused(failure)),
            Err(Error::Broke(detail)) => {
                link.send(&activity::quiet());
                link.send(&Event::Broke { detail });
                os::exit_now(1);
            }
        }
    }
}

fn serve(
    request: Request,
    backend: &Backend,
    session: &mut Option<Session>,
    embedder: &mut Option<Embedder>,
    link: &Link,
) -> Result<Event> {
    let prompter = session.as_ref().map(|session| Rc::clone(&session.prompter));
    let between_decodes = || queries::answer_waiting(backend, prompter.as_deref(), link);
    match (request, session) {
        (Request::Query(query), _) => {
            Ok(Event::Answer(queries::answer(backend, prompter.as_deref(), &query)))
        }
        (Request::Load { settings, chat_template }, slot @ None) => {
            let (session, loaded) = Session::load(backend, &settings, chat_template.as_deref(), link)?;
            *slot = Some(session);
            Ok(Event::Loaded(loaded))
        }
        (Request::Generate { conversation, settings }, Some(session)) => {
            generate::reply(session, &conversation, &settings, link, &between_decodes).map(Event::Replied)
        }
        (Request::ReadAhead { conversation, settings }, Some(session)) => {
            ahead::read_ahead(session, conversation, &settings, link, &between_decodes).map(|()| Event::Done)
        }
        (Request::Contexts(upkeep), Some(Session { prompt_cache, sequence, .. })) => {
            prompt_cache.tend(upkeep, sequence);
            Ok(Event::Done)
        }
        (Request::Predict { text, positions, watched }, Some(session)) => {
            predict::predict(session, &text, positions as usize, watched.as_deref(), link)
                .map(Event::Predicted)
        }
        (Request::Probe(probe), Some(session)) => {
            probe::run(session, probe, link, &between_decodes).map(Event::Probed)
        }
        (Request::LoadEmbedder { settings }, None) => {
            let (model, loaded) = embed::load(backend, &settings, link)?;
            *embedder = Some(model);
            Ok(Event::Loaded(loaded))
        }
        (Request::Embed(texts), None) => {
            embed::embed(embedder.as_mut().ok_or_else(error::out_of_order)?, &texts, link)
                .map(Event::Embedded)
        }
        _ => Err(error::out_of_order()),
    }
}
