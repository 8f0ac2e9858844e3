//! One request, from its body to its line in the log. The work runs on a thread of its own, and is cancelled
//! when the client goes.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, StreamExt};
use plimsoll_app::window::{App, LoggedRequest, Ticket};
use plimsoll_core::report::public_message;
use plimsoll_core::units::{MIB, bytes};
use plimsoll_core::{Code, Failure, Result};
use plimsoll_tasks::CancellationToken;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::timeout;

use crate::errors::{Dialect, status_of};
use crate::reading::excerpt;

const MAX_BODY_BYTES: u64 = 32 * MIB;
/// Also how long a stream's status is held back, so that an early failure can be one.
const KEEP_ALIVE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Call {
    pub app: Arc<App>,
    dialect: Dialect,
    route: String,
    started: Instant,
    is_remote: bool,
}

/// What the work has to hand.
pub struct Job {
    pub ticket: Ticket,
    pub log: LoggedRequest,
    pub outlet: Outlet,
    /// The client is on another machine, so its prompt is not this user's to keep.
    pub is_remote: bool,
}

pub struct Outlet(UnboundedSender<Output>);

enum Output {
    Streams,
    Frames(String),
    /// A stream has no value.
    End(Result<Option<Value>>),
}

struct Listener {
    outputs: UnboundedReceiver<Output>,
    cancel: CancellationToken,
}

impl Call {
    pub fn new(app: Arc<App>, method: &Method, uri: &Uri, headers: &HeaderMap) -> Self {
        let is_anthropic = uri.path().contains("/v1/messages") || headers.contains_key("anthropic-version");
        let dialect = if is_anthropic { Dialect::Anthropic } else { Dialect::OpenAi };
        Self {
            app,
            dialect,
            route: excerpt(&format!("{method} {}", uri.path())),
            started: Instant::now(),
            is_remote: true,
        }
    }

    pub fn refuse(&self, failure: &Failure) -> Response {
        self.refuse_with(status_of(failure), failure)
    }

    pub fn refuse_with(&self, status: StatusCode, failure: &Failure) -> Response {
        self.log(LoggedRequest::default(), status, Some(failure));
        self.error(status, failure)
    }

    pub fn answer(&self, value: Value) -> Response {
        self.log(LoggedRequest::default(), StatusCode::OK, None);
        Json(value).into_response()
    }

    pub async fn serve(
        self,
        body: Body,
        work: impl FnOnce(&[u8], &mut Job) -> Result<Option<Value>> + Send + 'static,
    ) -> Response {
        let Ok(body) = to_bytes(body, MAX_BODY_BYTES as usize).await else {
            let failure = Failure::invalid(format!(
                "The request was cut short, or is over the limit of {}.",
                bytes(MAX_BODY_BYTES)
            ));
            return self.refuse_with(StatusCode::PAYLOAD_TOO_LARGE, &failure);
        };
        let ticket = match self.app.admit() {
            Ok(ticket) => ticket,
            Err(failure) => return self.refuse(&failure),
        };
        let (sender, outputs) = unbounded_channel();
        let (listener, call) = (Listener { outputs, cancel: ticket.cancel.clone() }, self.clone());
        thread::spawn(move || {
            let mut job = Job {
                ticket,
                log: LoggedRequest::default(),
                outlet: Outlet(sender),
                is_remote: call.is_remote,
            };
            let outcome = work(&body, &mut job);
            let Job { ticket, log, outlet, .. } = job;
            // First, so that a client that has its answer finds its place free.
            drop(ticket);
            call.log(
                log,
                outcome.as_ref().map_or_else(status_of, |_| StatusCode::OK),
                outcome.as_ref().err(),
            );
            outlet.send(Output::End(outcome));
        });
        self.respond(listener).await
    }

    async fn respond(self, mut listener: Listener) -> Response {
        let mut first = listener.outputs.recv().await;
        if let Some(Output::Streams) = first {
            first = listener.next_or_keep_alive(self.dialect).await;
        }
        match first {
            Some(Output::Frames(frames)) => self.stream(frames, listener),
            Some(Output::End(Ok(value))) => Json(value).into_response(),
            Some(Output::End(Err(failure))) => self.error(status_of(&failure), &failure),
            _ => self.refuse(&Failure::new(Code::Unknown, "The request ended without an answer.")),
        }
    }

    fn stream(self, first: String, listener: Listener) -> Response {
        let dialect = self.dialect;
        let rest = stream::unfold(listener, move |mut listener| async move {
            match listener.next_or_keep_alive(dialect).await? {
                Output::Frames(frames) => Some((frames, listener)),
                Output::End(Err(failure)) => Some((dialect.error_frame(&failure), listener)),
                Output::End(Ok(_)) | Output::Streams => None,
            }
        });
        let body = Body::from_stream(stream::iter([first]).chain(rest).map(Ok::<_, Infallible>));
        ([(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-cache")], body)
            .into_response()
    }

    fn error(&self, status: StatusCode, failure: &Failure) -> Response {
        let retry = (status == StatusCode::TOO_MANY_REQUESTS).then_some([(header::RETRY_AFTER, "1")]);
        (status, retry, Json(self.dialect.error(status, failure))).into_response()
    }

    fn log(&self, entry: LoggedRequest, status: StatusCode, failure: Option<&Failure>) {
        self.app.log_request(LoggedRequest {
            route: self.route.clone(),
            status: status.as_u16(),
            seconds: self.started.elapsed().as_secs_f64(),
            code: failure.map(|failure| failure.code),
            remark: failure.map(public_message).or(entry.remark),
            ..entry
        });
    }
}

impl FromRequestParts<Arc<App>> for Call {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> std::result::Result<Self, Infallible> {
        let peer = parts.extensions.get().map(|ConnectInfo::<SocketAddr>(peer)| peer.ip());
        let is_remote = is_remote(peer, &parts.headers);
        Ok(Self { is_remote, ..Self::new(Arc::clone(app), &parts.method, &parts.uri, &parts.headers) })
    }
}

/// A proxy on this machine, as for TLS, connects over loopback and names its own client in a header.
fn is_remote(peer: Option<IpAddr>, headers: &HeaderMap) -> bool {
    let is_proxied =
        ["forwarded", "x-forwarded-for", "x-real-ip", "via"].iter().any(|name| headers.contains_key(*name));
    is_proxied || peer.is_none_or(|peer| !peer.to_canonical().is_loopback())
}

impl Outlet {
    pub fn begin_stream(&self) {
        self.send(Output::Streams);
    }

    pub fn stream(&self, frames: String) {
        if !frames.is_empty() {
            self.send(Output::Frames(frames));
        }
    }

    fn send(&self, output: Output) {
        // A client that has gone has cancelled the work.
        let _ = self.0.send(output);
    }
}

impl Listener {
    async fn next_or_keep_alive(&mut self, dialect: Dialect) -> Option<Output> {
        timeout(KEEP_ALIVE, self.outputs.recv())
            .await
            .unwrap_or_else(|_| Some(Output::Frames(dialect.keep_alive())))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_direct_client_on_loopback_is_local() {
        for (peer, expected) in
            [("127.0.0.1", false), ("::ffff:127.0.0.1", false), ("::1", false), ("192.0.2.1", true)]
        {
            assert_eq!(is_remote(peer.parse().ok(), &HeaderMap::new()), expected, "{peer}");
        }
    }
}
