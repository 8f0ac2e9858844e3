//! `/v1/chat/completions` and `/v1/completions`.

pub mod messages;
pub mod request;
mod response;

use axum::body::Body;
use axum::response::Response;

pub use self::request::request_from_json;
use self::response::Completion;
pub use self::response::logprob_of;
use crate::call::Call;
use crate::counting::Counting;
use crate::generation::Generation;

pub async fn chat(call: Call, body: Body) -> Response {
    call.serve(body, |body| {
        let (asked, fields) = request::chat(body)?;
        Ok(Generation { writer: Completion::new(true, &asked, &fields), asked })
    })
    .await
}

pub async fn complete(call: Call, body: Body) -> Response {
    call.serve(body, |body| {
        let (asked, fields) = request::completion(body)?;
        Ok(Generation { writer: Completion::new(false, &asked, &fields), asked })
    })
    .await
}

pub async fn count_tokens(call: Call, body: Body) -> Response {
    call.serve(body, |body| Ok(Counting::for_openai(request::chat(body)?.0))).await
}
