//! Questions about devices, memory and tokens. They leave a loaded model as it is, so they can be answered
//! between its decodes: an RPC server talks to one process at a time.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use plimsoll_core::chat::Count;
use plimsoll_core::diagnosis::diagnose;
use plimsoll_core::{Result, Settings};
use plimsoll_protocol::{Answer, Event, Query, Tokenizer};

use crate::error::{Error, out_of_order};
use crate::layout::{self, Run};
use crate::link::Link;
use crate::llama::{Backend, Devices, Loading, Model, capture_log};
use crate::prompt::Prompter;

pub fn answer_waiting(backend: &Backend, prompter: Option<&Prompter>, link: &Link) {
    link.answer_waiting(|query| Event::Answer(answer(backend, prompter, query)));
}

pub fn answer(backend: &Backend, prompter: Option<&Prompter>, query: &Query) -> Result<Answer> {
    let (answer, mut log) = capture_log(|| match query {
        Query::Devices { gpu_backend, servers } => {
            let built = gpu_backend.as_deref().filter(|name| backend.has_module(name));
            let servers: Vec<_> = servers.iter().map(String::as_str).collect();
            let (devices, problems) = Devices::open(backend, built.as_slice(), &servers)?;
            Ok(Answer::Devices { devices: devices.describe(), problems })
        }
        Query::Measure { settings, target, drafter } => {
            let devices = Devices::for_settings(backend, settings)?;
            let built = layout::build(&devices, settings, Run::Dry { target, drafter: drafter.as_ref() })?;
            Ok(Answer::Measured(layout::allocations(&devices, settings, &built)?))
        }
        Query::MeasureEmbedder { settings, outline } => {
            let devices = Devices::for_settings(backend, settings)?;
            Ok(Answer::Measured(layout::build_embedder(&devices, settings, Loading::Dry(outline))?.1))
        }
        Query::Count { conversation, settings, tokenizer } => {
            let own = tokenizer.as_ref().map(prompter_of).transpose()?;
            let prompter = own.as_deref().or(prompter).ok_or_else(out_of_order)?;
            let prompt = prompter.render(conversation, &conversation.turns, settings)?;
            Ok(Answer::Counted(Count {
                tokens: prompt.tokens.len() as u32,
                uses_fallback: prompt.uses_fallback,
            }))
        }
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
