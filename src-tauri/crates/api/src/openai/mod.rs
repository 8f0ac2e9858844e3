//! `/v1/chat/completions` and `/v1/completions`.

mod messages;
mod request;
mod response;

use axum::body::Body;
use axum::response::Response;

pub use self::request::request_from_json;
use self::response::Completion;
use crate::call::Call;
use crate::generation;

pub async fn chat(call: Call, body: Body) -> Response {
    call.serve(body, |body, job| {
        let (asked, wants_usage) = request::chat(body)?;
        generation::run(asked, Completion::new(true, wants_usage), job)
    })
    .await
}

pub async fn complete(call: Call, body: Body) -> Response {
    call.serve(body, |body, job| {
        let (asked, wants_usage) = request::completion(body)?;
        generation::run(asked, Completion::new(false, wants_usage), job)
    })
    .await
}
