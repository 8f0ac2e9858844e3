//! Who may call: the host that was asked for, the page that asks, and the key.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, Uri, header};
use axum::middleware::Next;
use axum::response::Response;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::ApiSettings;
use subtle::ConstantTimeEq;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use crate::call::{Call, Served};
use crate::reading::excerpt;

pub struct Rules {
    is_loopback: bool,
    key: String,
    origins: Vec<String>,
}

impl Rules {
    pub fn new(settings: &ApiSettings, is_loopback: bool) -> Result<Self> {
        let key = settings.key.trim().to_owned();
        if key.is_empty() && !is_loopback {
            return Err(Failure::invalid(format!(
                "To listen on {}, where other machines can reach it, the API needs a key.",
                settings.host
            )));
        }
        if !key.chars().all(|letter| letter.is_ascii_graphic()) {
            return Err(Failure::invalid(
                "A key may have only English letters, digits and punctuation (ASCII), and no spaces.",
            ));
        }
        let origin = |given: &String| {
            let origin = given.trim().trim_end_matches('/').to_lowercase();
            let is_origin = origin
                .parse::<Uri>()
                .is_ok_and(|uri| uri.scheme().is_some() && uri.path() == "/" && !origin.contains(['*', '?']));
            is_origin.then_some(origin).ok_or_else(|| {
                Failure::invalid(format!("{given} is not an origin, such as http://localhost:3000."))
            })
        };
        Ok(Self { is_loopback, key, origins: settings.origins.iter().map(origin).collect::<Result<_>>()? })
    }

    /// A page can have its own name resolved to this machine, but cannot change the Host that it then sends.
    fn check_place(&self, headers: &HeaderMap) -> Result<()> {
        let forbidden = |message: String| Err(Failure::new(Code::Forbidden, message));
        let host = text(headers, header::HOST).unwrap_or_default();
        let is_local = |host: Authority| {
            host.host().eq_ignore_ascii_case("localhost")
                || host.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
        };
        if self.is_loopback && !host.parse().is_ok_and(is_local) {
            return forbidden(format!(
                "The API answers to localhost alone, not to {}. For other names, have it listen on 0.0.0.0, with a key.",
                excerpt(&host)
            ));
        }
        match text(headers, header::ORIGIN) {
            Some(origin) if !self.origins.contains(&origin.to_lowercase()) => forbidden(format!(
                "The page at {} may not call the API. Add it to the allowed origins.",
                excerpt(&origin)
            )),
            _ => Ok(()),
        }
    }

    fn check_key(&self, headers: &HeaderMap) -> Result<()> {
        let bearer = text(headers, header::AUTHORIZATION).and_then(|value| {
            let (scheme, key) = value.split_once(' ')?;
            scheme.eq_ignore_ascii_case("bearer").then(|| key.trim().to_owned())
        });
        let mut given = bearer.into_iter().chain(text(headers, "x-api-key"));
        if self.key.is_empty() || given.any(|key| key.as_bytes().ct_eq(self.key.as_bytes()).into()) {
            return Ok(());
        }
        Err(Failure::new(Code::WrongKey, "The API key is wrong or missing."))
    }
}

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<String> {
    headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}

type Guard = State<(Served, Arc<Rules>)>;

pub async fn check_place(State((served, rules)): Guard, request: Request, next: Next) -> Response {
    pass(rules.check_place(request.headers()), served, request, next).await
}

/// It comes after [`check_place`], which has refused every page that is not allowed. It answers a browser's first
/// question itself, as that comes without the key.
pub fn cors() -> CorsLayer {
    let layer = CorsLayer::new().allow_origin(AllowOrigin::mirror_request());
    layer.allow_headers(AllowHeaders::mirror_request()).allow_methods([
        Method::GET,
        Method::POST,
        Method::DELETE,
    ])
}

pub async fn check_key(State((served, rules)): Guard, request: Request, next: Next) -> Response {
    let checked = match request.uri().path() {
        // A connection may outlast its server by a moment, and the key with it.
        _ if served.closed.is_cancelled() => {
            Err(Failure::new(Code::Busy, "The API was turned off or changed."))
        }
        "/health" | "/v1/health" => Ok(()),
        _ => rules.check_key(request.headers()),
    };
    pass(checked, served, request, next).await
}

async fn pass(checked: Result<()>, served: Served, request: Request, next: Next) -> Response {
    match checked {
        Ok(()) => next.run(request).await,
        Err(failure) => {
            Call::new(served, request.method(), request.uri(), request.headers()).refuse(&failure)
        }
    }
}
