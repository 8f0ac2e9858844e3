//! A request to an embedding model or a reranker, and `/v1/embeddings`.

use axum::body::Body;
use axum::response::Response;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use plimsoll_core::chat::{EmbeddingInput, Embeddings};
use plimsoll_core::tokens::Span;
use plimsoll_core::{Failure, Result};
use plimsoll_tasks::unless_cancelled;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::{Call, Job, Work};
use crate::generation::with_notes;
use crate::open_requests::RequestStage;
use crate::reading::{parse, prompts};
use crate::service::following_changes;
use crate::unsupported;

/// As with OpenAI.
pub const MOST_INPUTS: usize = 2048;

#[derive(Deserialize)]
struct Request {
    encoding_format: Option<Encoding>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Float,
    Base64,
}

/// `write` gives the answer its API's shape, from the model's name and the vectors.
pub struct Embedding<W> {
    model: String,
    input: EmbeddingInput,
    dimensions: Option<u64>,
    write: W,
}

pub async fn create(call: Call, body: Body) -> Response {
    call.serve(body, |body| {
        let (Request { encoding_format }, fields) = parse(body)?;
        // llama-server's choice of a norm. Ours is always its default, the Euclidean one.
        if !(fields["embd_normalize"].is_null() || fields["embd_normalize"] == 2) {
            return Err(unsupported::by_name("embd_normalize"));
        }
        let texts = texts(&fields["input"])?;
        let has_numbers = texts.iter().flatten().any(|span| matches!(span, Span::Token(_)));
        // LangChain sends those of OpenAI's tokenizer unless it is told not to.
        if has_numbers && fields["model"].as_str().is_some_and(|name| name.starts_with("text-embedding-")) {
            return Err(Failure::invalid(
                "These token numbers are for one of OpenAI's models, and mean nothing to this one. Send the texts. In \
                 LangChain, set check_embedding_ctx_length to false.",
            ));
        }
        let note = has_numbers.then_some("The token numbers were read as those of this model's own tokenizer.");
        let write = move |model: &str, embeddings: Embeddings| {
            let encode = |vector: &Vec<f32>| match encoding_format {
                Some(Encoding::Base64) => {
                    json!(BASE64_STANDARD.encode(vector.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>()))
                }
                Some(Encoding::Float) | None => json!(vector),
            };
            let entry = |(index, vector)| json!({ "object": "embedding", "index": index, "embedding": encode(vector) });
            let data: Value = embeddings.vectors.iter().enumerate().map(entry).collect();
            let list = json!({ "object": "list", "data": data, "model": model, "usage": usage(&embeddings) });
            with_notes(list, note.as_slice())
        };
        Ok(Embedding::new(&fields, EmbeddingInput::Texts(texts), write))
    })
    .await
}

pub fn texts(input: &Value) -> Result<Vec<Vec<Span>>> {
    prompts(input).filter(|texts| (1..=MOST_INPUTS).contains(&texts.len())).ok_or_else(|| {
        Failure::invalid(format!(
            "input must be a text, token numbers, or a list of 1 to {MOST_INPUTS} of either."
        ))
    })
}

pub fn usage(embeddings: &Embeddings) -> Value {
    json!({ "prompt_tokens": embeddings.tokens, "total_tokens": embeddings.tokens })
}

impl<W: FnOnce(&str, Embeddings) -> Value> Embedding<W> {
    pub fn new(fields: &Value, input: EmbeddingInput, write: W) -> Self {
        let model = fields["model"].as_str().unwrap_or_default().into();
        Self { model, input, dimensions: fields["dimensions"].as_u64(), write }
    }
}

impl<W: FnOnce(&str, Embeddings) -> Value + Send + 'static> Work for Embedding<W> {
    async fn run(self, job: &mut Job) -> Result<Option<Value>> {
        let Self { model: name, input, dimensions, write } = self;
        let ranks = matches!(input, EmbeddingInput::Ranking { .. });
        let acquire = || async {
            let wanted = name.clone();
            let named = job.api.with_names(Some(&name), move |names, _| {
                names.embedder(&wanted, ranks).map(|spec| (names.name_of(&spec), spec))
            });
            let (model, spec) = named.await?;
            Ok((model, job.api.runtime.acquire(&spec, &job.client).await?))
        };
        let (model, lease) = unless_cancelled(&job.cancel, following_changes(acquire)).await?;
        job.place.show(&model, RequestStage::Embedding);
        let embeddings = lease.embed(input, &job.cancel).await?;
        drop(lease);
        (job.log.model, job.log.prompt_tokens) = (Some(model.clone()), Some(embeddings.tokens));
        let width = embeddings.vectors.first().map_or(0, Vec::len);
        // Only a model that was trained for it keeps its meaning when it is cut short, and its file does not say.
        if dimensions.is_some_and(|wanted| wanted != width as u64) {
            return Err(Failure::invalid(format!("{model} gives {width} dimensions, and no other number.")));
        }
        Ok(Some(write(&model, embeddings)))
    }
}
