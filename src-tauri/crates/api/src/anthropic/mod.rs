//! `/v1/messages` and its `count_tokens`.

mod request;
mod response;

use axum::body::Body;
use axum::response::Response;
use plimsoll_core::{Failure, keys};
use serde_json::json;

use self::response::Message;
use crate::call::Call;
use crate::counting::Counting;
use crate::generation::Generation;

pub async fn create(call: Call, body: Body) -> Response {
    call.serve(body, |body| {
        let asked = request::read(body)?;
        let most_tokens = asked
            .sampling
            .get(&keys::N_PREDICT)
            .ok_or_else(|| Failure::invalid("max_tokens is required."))?;
        Ok(Generation { asked, writer: Message::new(most_tokens) })
    })
    .await
}

pub async fn count_tokens(call: Call, body: Body) -> Response {
    call.serve(body, |body| Ok(Counting { asked: request::read(body)?, fields: json!({}) })).await
}
