//! Loading an embedding model, and a request for embeddings.

use plimsoll_core::chat::{EmbeddingInput, Embeddings};
use plimsoll_core::model::Loaded;
use plimsoll_core::{Failure, Settings};
use plimsoll_protocol::Event;

use crate::error::Result;
use crate::layout;
use crate::link::Ticket;
use crate::llama::{Backend, Devices, Embedder, Loading};

pub fn load(backend: &Backend, settings: &Settings, ticket: &Ticket) -> Result<(Embedder, Loaded)> {
    let devices = Devices::for_settings(backend, settings)?;
    let mut progress = |fraction| ticket.send(&Event::LoadProgress { fraction });
    let (embedder, allocations) = layout::build_embedder(&devices, settings, Loading::Real(&mut progress))?;
    let loaded = Loaded {
        backend: layout::main_backend(&devices, &allocations)?,
        context_tokens: embedder.most_tokens as u32,
        allocations,
        takes_images: false,
    };
    Ok((embedder, loaded))
}

/// Every text is measured before any is read.
pub fn embed(embedder: &mut Embedder, input: &EmbeddingInput, ticket: &Ticket) -> Result<Embeddings> {
    let inputs: Vec<_> = match (input, embedder.ranks) {
        (EmbeddingInput::Texts(texts), false) => texts.iter().map(|text| embedder.tokenize(text)).collect(),
        (EmbeddingInput::Ranking { query, documents }, true) => {
            documents.iter().map(|document| embedder.tokenize_pair(query, document)).collect()
        }
        (_, true) => {
            return Err(Failure::invalid("This model ranks documents, and gives no embeddings.").into());
        }
        (_, false) => {
            return Err(Failure::invalid("This model is not a reranker, so it cannot rank documents.").into());
        }
    };
    let inputs = (1..)
        .zip(inputs)
        .map(|(number, tokens)| embedder.admit(tokens?, number))
        .collect::<Result<Vec<_>>>()?;
    let vectors = inputs.iter().map(|tokens| {
        if ticket.is_cancelled() { Err(Failure::cancelled().into()) } else { embedder.embed(tokens) }
    });
    Ok(Embeddings {
        vectors: vectors.collect::<Result<_>>()?,
        tokens: inputs.iter().map(|tokens| tokens.len() as u32).sum(),
    })
}
