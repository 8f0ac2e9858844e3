//! `/tokenize`, `/detokenize` and `/apply-template`. They load no weights.

use axum::body::Body;
use axum::response::Response;
use plimsoll_core::tokens::Span;
use plimsoll_core::{Failure, Result};
use plimsoll_tasks::unless_cancelled;
use serde_json::{Value, json};

use crate::call::{Call, Job, Work};
use crate::generation::{Asked, with_notes};
use crate::openai;
use crate::reading::{fields_of, spans};
use crate::service::Choice;

struct Request {
    model: String,
    task: Task,
}

enum Task {
    Tokenize { spans: Vec<Span>, is_start: bool, is_plain: bool, with_pieces: bool },
    Detokenize(Vec<i32>),
    Render(Asked),
}

pub async fn tokenize(call: Call, body: Body) -> Response {
    serve(call, body, |fields| {
        let spans = if fields["content"].is_null() { Some(Vec::new()) } else { spans(&fields["content"]) };
        Ok(Task::Tokenize {
            spans: spans.ok_or_else(|| {
                Failure::invalid("content must be a text, or a list of texts and token numbers.")
            })?,
            is_start: fields["add_special"] == true,
            is_plain: fields["parse_special"] == false,
            with_pieces: fields["with_pieces"] == true,
        })
    })
    .await
}

pub async fn detokenize(call: Call, body: Body) -> Response {
    serve(call, body, |fields| {
        let tokens = serde_json::from_value::<Option<_>>(fields["tokens"].clone());
        Ok(Task::Detokenize(
            tokens
                .map_err(|_| Failure::invalid("tokens must be a list of token numbers."))?
                .unwrap_or_default(),
        ))
    })
    .await
}

pub async fn apply_template(call: Call, body: Body) -> Response {
    call.serve(body, |body| {
        let (asked, _) = openai::request::chat(body)?;
        Ok(Request { model: asked.model.clone(), task: Task::Render(asked) })
    })
    .await
}

async fn serve(call: Call, body: Body, read: fn(&Value) -> Result<Task>) -> Response {
    call.serve(body, move |body| {
        let fields = fields_of(body)?;
        Ok(Request { model: fields["model"].as_str().unwrap_or_default().into(), task: read(&fields)? })
    })
    .await
}

impl Work for Request {
    async fn run(self, Job { api, cancel, log, .. }: &mut Job) -> Result<Option<Value>> {
        let answer = unless_cancelled(cancel, async {
            let Choice { name, target, .. } = api.choose(&self.model).await?;
            log.model = Some(name);
            let tokenizer = api.runtime.tokenizer(&target.spec);
            Ok(match self.task {
                Task::Tokenize { spans, is_start, is_plain, with_pieces } => {
                    let token = |(id, bytes): (i32, Vec<u8>)| match str::from_utf8(&bytes) {
                        _ if !with_pieces => json!(id),
                        Ok(text) => json!({ "id": id, "piece": text }),
                        Err(_) => json!({ "id": id, "piece": bytes }),
                    };
                    let tokens = tokenizer.tokenize(spans, is_start, is_plain).await?;
                    json!({ "tokens": tokens.into_iter().map(token).collect::<Value>() })
                }
                Task::Detokenize(tokens) => json!({ "content": tokenizer.detokenize(tokens).await? }),
                Task::Render(Asked { mut conversations, sampling, .. }) => {
                    let (prompt, notes) = tokenizer
                        .render(conversations.remove(0), target.sampling.for_request(&sampling)?)
                        .await?;
                    with_notes(json!({ "prompt": prompt }), &notes)
                }
            })
        });
        answer.await.map(Some)
    }
}
