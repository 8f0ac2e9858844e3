//! Ollama's API, for the many apps that speak nothing else.

mod models;
mod request;
mod response;

use std::time::Instant;

use axum::body::Body;
use axum::response::Response;
use plimsoll_core::Result;
use plimsoll_core::chat::{EmbeddingInput, Embeddings};
use plimsoll_tasks::unless_cancelled;
use serde_json::{Value, json};

pub use self::models::{ps, show, tags, version};
use self::request::Wish;
use self::response::Lines;
use crate::call::{Call, Job, Work};
use crate::embeddings::{Embedding, texts};
use crate::generation::Generation;
use crate::reading::fields_of;

struct Request(Wish, Lines);

pub async fn chat(call: Call, body: Body) -> Response {
    call.serve(body, |body| Ok(Request(request::chat(body)?, Lines::new(true)))).await
}

pub async fn generate(call: Call, body: Body) -> Response {
    call.serve(body, |body| Ok(Request(request::generate(body)?, Lines::new(false)))).await
}

pub async fn embed(call: Call, body: Body) -> Response {
    let started = Instant::now();
    call.serve(body, move |body| {
        let fields = fields_of(body)?;
        let write = move |model: &str, Embeddings { vectors, tokens }| {
            let nanoseconds = started.elapsed().as_nanos() as u64;
            json!({ "model": model, "embeddings": vectors, "prompt_eval_count": tokens, "total_duration": nanoseconds })
        };
        Ok(Embedding::new(&fields, EmbeddingInput::Texts(texts(&fields["input"])?), write))
    })
    .await
}

/// The older route, for one text.
pub async fn embed_one(call: Call, body: Body) -> Response {
    call.serve(body, |body| {
        let fields = fields_of(body)?;
        let write = |_: &str, embeddings: Embeddings| json!({ "embedding": embeddings.vectors.first() });
        Ok(Embedding::new(&fields, EmbeddingInput::Texts(texts(&json!([fields["prompt"]]))?), write))
    })
    .await
}

impl Work for Request {
    async fn run(self, job: &mut Job) -> Result<Option<Value>> {
        let Self(wish, mut writer) = self;
        let (model, is_stream) = match wish {
            Wish::Reply(asked) => return Generation { asked, writer }.run(job).await,
            Wish::Load { model, is_stream } => (model, is_stream),
        };
        if is_stream {
            job.outlet.begin_stream();
        }
        let loaded = unless_cancelled(&job.cancel, async {
            let choice = job.api.choose(&model).await?;
            job.api.runtime.load(&choice.target.spec, &job.client, None).await.map(|_| choice.name)
        });
        let line = writer.loaded(job.log.model.insert(loaded.await?));
        if !is_stream {
            return Ok(Some(line));
        }
        job.outlet.stream(vec![line]);
        Ok(None)
    }
}
