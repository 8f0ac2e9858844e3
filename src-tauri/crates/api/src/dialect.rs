//! What differs between the APIs outside a reply: the shape of a failure, and how a stream is framed.

use axum::http::{HeaderMap, StatusCode};
use plimsoll_core::{Code, Failure, Overflow};
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// llama-server's too.
    OpenAi,
    Responses,
    Anthropic,
    Ollama,
}

/// The last event of OpenAI's streams, which is no JSON.
pub const DONE: &str = "[DONE]";

pub fn status_of(failure: &Failure) -> StatusCode {
    match failure.code {
        Code::InvalidRequest
        | Code::InvalidSetting
        | Code::ContextFull
        | Code::TemplateError
        | Code::ModelIsCompanion => StatusCode::BAD_REQUEST,
        Code::WrongKey => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::ModelMissing => StatusCode::NOT_FOUND,
        Code::Busy => StatusCode::TOO_MANY_REQUESTS,
        // What nginx logs for a client that has gone.
        Code::Cancelled => StatusCode::from_u16(499).unwrap_or(StatusCode::BAD_REQUEST),
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl Dialect {
    pub fn of(path: &str, headers: &HeaderMap) -> Self {
        match path.trim_start_matches("/v1") {
            path if path.starts_with("/api/") => Self::Ollama,
            path if path.starts_with("/responses") => Self::Responses,
            path if path.starts_with("/messages") || headers.contains_key("anthropic-version") => {
                Self::Anthropic
            }
            _ => Self::OpenAi,
        }
    }

    /// With our code, evidence and fixes beside the API's own fields.
    pub fn error(self, status: StatusCode, failure: &Failure) -> Value {
        let is_anthropic = self == Self::Anthropic;
        let mut error = json!(failure);
        error["message"] = json!(self.message(failure));
        error["type"] = json!(match status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            404 if is_anthropic => "not_found_error",
            413 if is_anthropic => "request_too_large",
            429 => "rate_limit_error",
            500.. if is_anthropic => "api_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        });
        match self {
            Self::Anthropic => json!({ "type": "error", "error": error, "request_id": null }),
            Self::Ollama => {
                json!({ "error": error["message"], "code": failure.code, "fixes": failure.fixes })
            }
            Self::OpenAi | Self::Responses => {
                (error["param"], error["plimsoll_code"]) = (Value::Null, json!(failure.code));
                if failure.overflow.is_some() {
                    error["code"] = json!("context_length_exceeded");
                }
                json!({ "error": error })
            }
        }
    }

    /// An agent shortens its history only when it finds its own API's words for a full context, so they come first.
    fn message(self, Failure { message, overflow, .. }: &Failure) -> String {
        let Some(Overflow { prompt_tokens, context_tokens }) = overflow else { return message.clone() };
        let words = match self {
            Self::Anthropic => {
                format!("prompt is too long: {prompt_tokens} tokens > {context_tokens} maximum.")
            }
            Self::Ollama => "the input length exceeds the context length.".into(),
            Self::OpenAi | Self::Responses => format!(
                "This model's maximum context length is {context_tokens} tokens. However, your messages resulted in \
                 {prompt_tokens} tokens."
            ),
        };
        format!("{words} {message}")
    }

    pub fn stream_type(self) -> &'static str {
        if self == Self::Ollama { "application/x-ndjson" } else { "text/event-stream" }
    }

    pub fn frame(self, event: &Value) -> String {
        match (self, event["type"].as_str()) {
            (Self::Ollama, _) => format!("{event}\n"),
            (Self::Anthropic | Self::Responses, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
            _ if event == DONE => format!("data: {DONE}\n\n"),
            _ => format!("data: {event}\n\n"),
        }
    }

    pub fn keep_alive(self) -> String {
        match self {
            Self::OpenAi | Self::Responses => ": keep-alive\n\n".into(),
            Self::Anthropic => self.frame(&json!({ "type": "ping" })),
            // Its clients fail on an empty line. This becomes the start of the next one.
            Self::Ollama => " ".into(),
        }
    }
}
