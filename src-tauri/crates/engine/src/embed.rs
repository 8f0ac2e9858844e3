//! Loading an embedding model, and a request for embeddings.

use plimsoll_core::chat::Embeddings;
use plimsoll_core::model::Loaded;
use plimsoll_core::{Failure, Settings};
use plimsoll_protocol::Event;

use crate::error::Result;
use crate::layout;
use crate::link::Link;
use crate::llama::{Backend, Devices, Embedder, Loading};

pub fn load(backend: &Backend, settings: &Settings, link: &Link) -> Result<(Embedder, Loaded)> {
    let devices = Devices::for_settings(backend, settings)?;
    let mut progress = |fraction| link.send(&Event::LoadProgress { fraction });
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
pub fn embed(embedder: &mut Embedder, texts: &[String], link: &Link) -> Result<Embeddings> {
    let inputs =
        (1..).zip(texts).map(|(number, text)| embedder.tokenize(text, number)).collect::<Result<Vec<_>>>()?;
    let vectors = inputs.iter().map(|tokens| {
        if link.is_cancelled() { Err(Failure::cancelled().into()) } else { embedder.embed(tokens) }
    });
    Ok(Embeddings {
        vectors: vectors.collect::<Result<_>>()?,
        tokens: inputs.iter().map(|tokens| tokens.len() as u32).sum(),
    })
}
