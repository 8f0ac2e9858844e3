//! `/v1/chat/completions` and `/v1/completions`.

mod messages;
mod request;
mod response;

use axum::body::Body;
use axum::response::Response;

pub use self::request::request_from_json;
use self::response::Completion;
use crate::call::Call;
use crate::generation::Generation;

pub async fn chat(call: Call, body: Body) -> Response {
    call.serve(body, |body| {
        let (asked, wants_usage) = request::chat(body)?;
        Ok(Generation { asked, writer: Completion::new(true, wants_usage) })
    })
    .await
}

pub async fn complete(call: Call, body: Body) -> Response {
    call.serve(body, |body| {
        let (asked, wants_usage) = request::completion(body)?;
        Ok(Generation { asked, writer: Completion::new(false, wants_usage) })
    })
    .await
}
