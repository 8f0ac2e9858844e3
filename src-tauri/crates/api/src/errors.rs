//! A failure in each API's own shape, with our code, evidence and fixes beside its fields.

use axum::http::StatusCode;
use axum::response::sse::Event;
use plimsoll_core::{Code, Failure};
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    OpenAi,
    Anthropic,
}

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
    pub fn error(self, status: StatusCode, failure: &Failure) -> Value {
        let is_anthropic = self == Self::Anthropic;
        let mut error = json!(failure);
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
        if !is_anthropic {
            error["param"] = Value::Null;
            return json!({ "error": error });
        }
        // Anthropic's own words, by which an agent knows to shorten its history.
        if failure.code == Code::ContextFull {
            error["message"] = json!(format!("prompt is too long: {}", failure.message));
        }
        json!({ "type": "error", "error": error, "request_id": null })
    }

    pub fn error_event(self, failure: &Failure) -> Event {
        self.event(&self.error(status_of(failure), failure))
    }

    pub fn event(self, data: &Value) -> Event {
        let name = data["type"].as_str().filter(|_| self == Self::Anthropic);
        name.map_or_else(Event::default, |name| Event::default().event(name)).data(data.to_string())
    }

    pub fn keep_alive(self) -> Event {
        match self {
            Self::OpenAi => Event::default().comment("keep-alive"),
            Self::Anthropic => self.event(&json!({ "type": "ping" })),
        }
    }
}
