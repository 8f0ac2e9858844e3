//! `/v1/messages` and its `count_tokens`.

mod request;
mod response;

use axum::body::Body;
use axum::response::Response;
use plimsoll_core::Failure;
use plimsoll_core::keys;
use serde_json::json;

use self::response::Message;
use crate::call::Call;
use crate::generation::{self, Asked};

pub async fn create(call: Call, body: Body) -> Response {
    call.serve(body, |body, job| {
        let asked = request::read(body)?;
        let most_tokens = asked
            .sampling
            .get(&keys::N_PREDICT)
            .ok_or_else(|| Failure::invalid("max_tokens is required."))?;
        generation::run(asked, Message::new(most_tokens), job)
    })
    .await
}

pub async fn count_tokens(call: Call, body: Body) -> Response {
    call.serve(body, |body, job| {
        let Asked { model, conversation, sampling, .. } = request::read(body)?;
        let tokens = job.ticket.count(&model, conversation, &sampling)?.tokens;
        job.log.prompt_tokens = Some(tokens);
        Ok(Some(json!({ "input_tokens": tokens })))
    })
    .await
}
