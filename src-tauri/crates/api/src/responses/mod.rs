//! OpenAI's Responses API.

mod items;
mod request;
mod response;
mod store;
mod tools;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use self::response::ResponseWriter;
pub use self::store::Store;
use crate::call::Call;
use crate::counting::Counting;
use crate::generation::Generation;

#[derive(Deserialize)]
pub struct Listing {
    order: Option<String>,
}

pub async fn create(call: Call, body: Body) -> Response {
    let api = Arc::clone(&call.served.api);
    call.serve(body, move |body| {
        let (asked, request) = request::read(body, &api.responses)?;
        Ok(Generation { writer: ResponseWriter::new(api, &asked, request), asked })
    })
    .await
}

pub async fn count_tokens(call: Call, body: Body) -> Response {
    let api = Arc::clone(&call.served.api);
    call.serve(body, move |body| Ok(Counting::for_openai(request::read(body, &api.responses)?.0))).await
}

pub async fn retrieve(call: Call, Path(id): Path<String>) -> Response {
    with_stored(&call, &id, |_, response| response)
}

pub async fn delete(call: Call, Path(id): Path<String>) -> Response {
    with_stored(&call, &id, |_, _| {
        call.served.api.responses.remove(&id);
        json!({ "id": id, "object": "response", "deleted": true })
    })
}

/// All of them, in one page.
pub async fn input_items(call: Call, Path(id): Path<String>, Query(listing): Query<Listing>) -> Response {
    with_stored(&call, &id, |mut items, _| {
        if listing.order.as_deref() != Some("asc") {
            items.reverse();
        }
        let [first, last] = [items.first(), items.last()].map(|item| item.map(|item| &item["id"]));
        json!({ "object": "list", "data": items, "has_more": false, "first_id": first, "last_id": last })
    })
}

fn with_stored(call: &Call, id: &str, answer: impl FnOnce(Vec<Value>, Value) -> Value) -> Response {
    match call.served.api.responses.get(id) {
        Ok((input, response)) => call.answer(answer(input, response)),
        Err(failure) => call.refuse_with(StatusCode::NOT_FOUND, &failure),
    }
}
