//! `/v1/embeddings`.

use axum::body::Body;
use axum::response::Response;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use plimsoll_core::{Failure, Result};
use plimsoll_tasks::unless_cancelled;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::{Call, Job, Work};
use crate::reading::parse;
use crate::service::following_changes;
use crate::unsupported;

/// As with OpenAI.
const MOST_INPUTS: usize = 2048;

#[derive(Deserialize)]
struct Request {
    model: Option<String>,
    encoding_format: Option<Encoding>,
    dimensions: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Float,
    Base64,
}

struct Embedding {
    request: Request,
    texts: Vec<String>,
}

pub async fn create(call: Call, body: Body) -> Response {
    call.serve(body, read).await
}

fn read(body: &[u8]) -> Result<Embedding> {
    let (request, fields): (Request, _) = parse(body)?;
    // llama-server's choice of a norm. Ours is always its default, the Euclidean one.
    if !(fields["embd_normalize"].is_null() || fields["embd_normalize"] == 2) {
        return Err(unsupported::by_name("embd_normalize"));
    }
    let inputs = fields["input"].as_array().map_or(std::slice::from_ref(&fields["input"]), Vec::as_slice);
    let texts: Option<Vec<_>> = inputs.iter().map(|input| input.as_str().map(str::to_owned)).collect();
    let texts = texts.filter(|texts| (1..=MOST_INPUTS).contains(&texts.len())).ok_or_else(|| {
        Failure::invalid(format!("input must be a text, or a list of 1 to {MOST_INPUTS} texts. OpenAI's token numbers mean nothing to this model."))
    })?;
    Ok(Embedding { request, texts })
}

impl Work for Embedding {
    async fn run(self, job: &mut Job) -> Result<Option<Value>> {
        let Self { request, texts } = self;
        let name = request.model.unwrap_or_default();
        let acquire = || async {
            let wanted = name.clone();
            let named = job.api.with_names(Some(&name), move |names, _| {
                names.embedder(&wanted).map(|spec| (names.name_of(&spec), spec))
            });
            let (model, spec) = named.await?;
            Ok((model, job.api.runtime.acquire(&spec, &job.client).await?))
        };
        let (model, lease) = unless_cancelled(&job.cancel, following_changes(acquire)).await?;
        let embeddings = lease.embed(texts, &job.cancel).await?;
        drop(lease);
        (job.log.model, job.log.prompt_tokens) = (Some(model.clone()), Some(embeddings.tokens));
        let width = embeddings.vectors.first().map_or(0, Vec::len);
        // Only a model that was trained for it keeps its meaning when it is cut short, and its file does not say.
        if request.dimensions.is_some_and(|wanted| wanted != width) {
            return Err(Failure::invalid(format!("{model} gives {width} dimensions, and no other number.")));
        }
        let encode = |vector: &Vec<f32>| match request.encoding_format {
            Some(Encoding::Base64) => json!(
                BASE64_STANDARD
                    .encode(vector.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
            ),
            Some(Encoding::Float) | None => json!(vector),
        };
        let entry =
            |(index, vector)| json!({ "object": "embedding", "index": index, "embedding": encode(vector) });
        let data: Value = embeddings.vectors.iter().enumerate().map(entry).collect();
        let usage = json!({ "prompt_tokens": embeddings.tokens, "total_tokens": embeddings.tokens });
        Ok(Some(json!({ "object": "list", "data": data, "model": model, "usage": usage })))
    }
}
