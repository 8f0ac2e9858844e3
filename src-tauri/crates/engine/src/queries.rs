//! Questions about devices, memory and tokens. They leave a loaded model as it is, so they can be answered
//! between its decodes: an RPC server talks to one process at a time.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use plimsoll_core::chat::{Conversation, Count};
use plimsoll_core::diagnosis::diagnose;
use plimsoll_core::{Result, Settings};
use plimsoll_protocol::{Answer, Event, Query, Request, TextQuery, Tokenizer};

use crate::error::{Error, out_of_order};
use crate::layout::{self, Run};
use crate::link::{Link, Ticket};
use crate::llama::{Backend, Devices, Loading, Model, capture_log, time_kernel};
use crate::prompt::{Prompt, Prompter};
use crate::shortening::replace_images;

pub fn answer_waiting(backend: &Backend, prompter: Option<&Prompter>, link: &Link) {
    while let Some((Request::Query(query), ticket)) =
        link.take(|request, _| matches!(request, Request::Query(_)))
    {
        ticket.send(&Event::Answer(answer(backend, prompter, &query, &ticket)));
    }
}

pub fn answer(
    backend: &Backend,
    prompter: Option<&Prompter>,
    query: &Query,
    ticket: &Ticket,
) -> Result<Answer> {
    let (answer, mut log) = capture_log(|| match query {
        Query::Devices { gpu_backend, servers } => {
            let built = gpu_backend.as_deref().filter(|name| backend.has_module(name));
            let servers: Vec<_> = servers.iter().map(String::as_str).collect();
            let (devices, problems) = Devices::open(backend, built.as_slice(), &servers)?;
            Ok(Answer::Devices { devices: devices.describe(), problems })
        }
        Query::Measure { settings, target, drafter } => {
            let devices = Devices::for_settings(backend, settings)?;
            let models = layout::load(&devices, settings, Run::Dry { target, drafter: drafter.as_ref() })?;
            let built = layout::contexts(&models, settings)?;
            Ok(Answer::Measured(layout::allocations(&devices, settings, &models, &built)?))
        }
        Query::MeasureEmbedder { settings, outline } => {
            let devices = Devices::for_settings(backend, settings)?;
            Ok(Answer::Measured(layout::build_embedder(&devices, settings, Loading::Dry(outline))?.1))
        }
        Query::Time { settings, run } => {
            let devices = Devices::for_settings(backend, settings)?;
            Ok(Answer::Timed(time_kernel(devices.find(&run.device)?, run, &ticket.cancel_flag())))
        }
        Query::Count { conversation, settings, tokenizer } => {
            let own = tokenizer.as_ref().map(prompter_of).transpose()?;
            let prompter = own.as_deref().or(prompter).ok_or_else(out_of_order)?;
            let prompt = render(prompter, conversation, settings)?;
            Ok(Answer::Counted(Count {
                tokens: prompt.tokens.len() as u32,
                uses_fallback: prompt.uses_fallback,
            }))
        }
        Query::Text(tokenizer, query) => answer_about_text(&*prompter_of(tokenizer)?, query),
    });
    answer.map_err(|error| match (error, query) {
        (Error::Refused(failure), _) => failure,
        (Error::Broke(detail), query) => {
            log.push(detail);
            let no_settings = Settings::default();
            let settings = if let Query::Measure { settings, .. } = query { settings } else { &no_settings };
            diagnose(query.phase(), &log, None, settings)
        }
    })
}

fn answer_about_text(prompter: &Prompter, query: &TextQuery) -> std::result::Result<Answer, Error> {
    let model = &prompter.model;
    Ok(match query {
        TextQuery::Tokenize { spans, is_start, is_plain } => {
            let tokens = model.tokens_of(spans, *is_start, *is_plain)?.into_iter();
            Answer::Tokens(tokens.map(|token| (token, model.bytes_of(token).unwrap_or_default())).collect())
        }
        TextQuery::Detokenize(tokens) => {
            tokens.iter().try_for_each(|token| model.known(*token).map(drop))?;
            Answer::Text { text: model.text_of(tokens), notes: Vec::new() }
        }
        TextQuery::Render { conversation, settings } => {
            let prompt = render(prompter, conversation, settings)?;
            Answer::Text { text: prompt.text(), notes: [conversation.notes.clone(), prompt.notes].concat() }
        }
        TextQuery::Describe => Answer::Described(prompter.describe()),
    })
}

fn render(
    prompter: &Prompter,
    conversation: &Conversation,
    settings: &Settings,
) -> std::result::Result<Prompt, Error> {
    let mut turns = conversation.turns.clone();
    let note = (conversation.may_lose_images && !prompter.takes_images()).then(|| replace_images(&mut turns));
    let mut prompt = prompter.render(conversation, &turns, settings)?;
    prompt.notes.extend(note.flatten());
    Ok(prompt)
}

/// The last one is kept, since counts come in bursts and building a tokenizer takes far longer than one count.
fn prompter_of(tokenizer: &Tokenizer) -> std::result::Result<Rc<Prompter>, Error> {
    thread_local! {
        static LAST: RefCell<Option<(Tokenizer, Rc<Prompter>)>> = const { RefCell::new(None) };
    }
    let prompter = match LAST.take().filter(|(last, _)| last == tokenizer) {
        Some((_, prompter)) => prompter,
        None => {
            let model = Rc::new(Model::vocabulary_of(Path::new(&tokenizer.model))?);
            Rc::new(Prompter::new(model, tokenizer.chat_template.as_deref(), None)?)
        }
    };
    LAST.set(Some((tokenizer.clone(), Rc::clone(&prompter))));
    Ok(prompter)
}
