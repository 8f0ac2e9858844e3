//! Who may call: the host that was asked for, the page that asks, and the key.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use plimsoll_app::window::App;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::ApiSettings;
use subtle::ConstantTimeEq;

use crate::call::Call;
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
                "A key may have letters, digits and signs of ASCII, and no spaces.",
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

pub async fn check(
    State((app, rules)): State<(Arc<App>, Arc<Rules>)>,
    request: Request,
    next: Next,
) -> Response {
    let (call, headers) =
        (Call::new(app, request.method(), request.uri(), request.headers()), request.headers());
    if let Err(failure) = rules.check_place(headers) {
        return call.refuse(&failure);
    }
    let cors = cors_headers(headers);
    let response = match rules.check_key(headers) {
        // A browser asks first, and without the key.
        _ if request.method() == Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        Err(failure) if request.uri().path() != "/health" => call.refuse(&failure),
        _ => next.run(request).await,
    };
    (cors, response).into_response()
}

/// For a page that is allowed.
fn cors_headers(request: &HeaderMap) -> HeaderMap {
    let Some(origin) = request.get(header::ORIGIN) else { return HeaderMap::new() };
    let asked = request
        .get(header::ACCESS_CONTROL_REQUEST_HEADERS)
        .map(|names| (header::ACCESS_CONTROL_ALLOW_HEADERS, names.clone()));
    let always = [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone()),
        (header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST")),
        (header::VARY, HeaderValue::from_static("Origin")),
    ];
    always.into_iter().chain(asked).collect()
}
