//! Questions about devices, memory and tokens. They leave a loaded model as it is, so they can be answered
//! between its decodes: an RPC server talks to one process at a time.

use std::path::Path;

use plimsoll_core::chat::Count;
use plimsoll_core::diagnosis::diagnose;
use plimsoll_core::{Result, Settings};
use plimsoll_protocol::{Answer, Event, Query};

use crate::error::{Error, out_of_order};
use crate::layout::{self, Run};
use crate::link::Link;
use crate::llama::{Backend, Devices, Embedder, Loading, capture_log};
use crate::prompt::Prompter;

pub fn answer_waiting(backend: &Backend, prompter: Option<&Prompter>, link: &Link) {
    while let Some(query) = link.waiting_query() {
        link.send(&Event::Answer(answer(backend, prompter, &query)));
    }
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
        Query::MeasureEmbedder { model, outline } => {
            let embedder = Embedder::new(Path::new(model), 1, Loading::Dry(outline))?;
            let mut allocations = embedder.context.allocations(&Devices::open(backend, &[], &[])?.0);
            allocations.iter_mut().take(1).for_each(|held| held.compute_bytes += embedder.output_bytes());
            Ok(Answer::Measured(allocations))
        }
        Query::Count { conversation, settings } => {
            let prompt =
                prompter.ok_or_else(out_of_order)?.render(conversation, &conversation.turns, settings)?;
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
