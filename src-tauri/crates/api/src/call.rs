//! One request, from its body to its line in the log. The work is a task of its own, and is cancelled when the
//! client goes.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, StreamExt};
use plimsoll_core::report::public_message;
use plimsoll_core::units::{MIB, bytes};
use plimsoll_core::{Code, Failure, Result};
use plimsoll_runtime::Client;
use plimsoll_tasks::{CancellationToken, DropGuard};
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::timeout;

use crate::dialect::{Dialect, status_of};
use crate::log::LoggedRequest;
use crate::open_requests::Place;
use crate::reading::excerpt;
use crate::service::Api;

const MAX_BODY_BYTES: u64 = 32 * MIB;
/// Also how long a stream's status is held back, so that an early failure can be one.
const KEEP_ALIVE: Duration = Duration::from_secs(3);
const MOST_CLIENT_CHARS: usize = 32;

/// What each route of one server is given.
#[derive(Clone)]
pub struct Served {
    pub api: Arc<Api>,
    /// Tells this server from any other that has had its port.
    pub id: Arc<str>,
    /// Cancelled when the server stops.
    pub closed: CancellationToken,
}

#[derive(Clone)]
pub struct Call {
    pub served: Served,
    dialect: Dialect,
    route: String,
    started: Instant,
    client: Client,
    is_remote: bool,
}

/// What the work has to hand.
pub struct Job {
    pub api: Arc<Api>,
    pub client: Client,
    /// Cancelled when the client goes.
    pub cancel: CancellationToken,
    pub log: LoggedRequest,
    pub outlet: Outlet,
    pub place: Place,
    /// The client is on another machine, so its prompt is not this user's to keep.
    pub is_remote: bool,
}

/// A request that has been read. A stream has no value.
pub trait Work: Send + 'static {
    fn run(self, job: &mut Job) -> impl Future<Output = Result<Option<Value>>> + Send;
}

pub struct Outlet {
    outputs: UnboundedSender<Output>,
    /// Makes the end of a stream from the API's plain error.
    pub last_words: Option<LastWords>,
}

type LastWords = Box<dyn FnOnce(Value) -> Vec<Value> + Send + Sync>;

enum Output {
    Streams,
    Event(Value),
    End(Option<Value>),
    /// With the events that tell a stream of it.
    Failed(Failure, Vec<Value>),
}

impl Call {
    pub fn new(served: Served, method: &Method, uri: &Uri, headers: &HeaderMap) -> Self {
        let dialect = Dialect::of(uri.path(), headers);
        let route = excerpt(&format!("{method} {}", uri.path()));
        Self { served, dialect, route, started: Instant::now(), client: client_of(headers), is_remote: true }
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

    pub fn conclude(&self, outcome: Result<Value>) -> Response {
        outcome.map_or_else(|failure| self.refuse(&failure), |value| self.answer(value))
    }

    /// `read` may block, as it decodes images and PDF files.
    pub async fn serve<W: Work>(
        self,
        body: Body,
        read: impl FnOnce(&[u8]) -> Result<W> + Send + 'static,
    ) -> Response {
        let Ok(body) = to_bytes(body, MAX_BODY_BYTES as usize).await else {
            let failure = Failure::invalid(format!(
                "The request was cut short, or is over the limit of {}.",
                bytes(MAX_BODY_BYTES)
            ));
            return self.refuse_with(StatusCode::PAYLOAD_TOO_LARGE, &failure);
        };
        let ((sender, outputs), cancel) = (unbounded_channel(), self.served.closed.child_token());
        let Self { served, client, is_remote, .. } = self.clone();
        let place = match served.api.open_requests.admit(&self.route, &client.name, &cancel) {
            Ok(place) => place,
            Err(failure) => return self.refuse(&failure),
        };
        let job = Job {
            place,
            api: served.api,
            client,
            cancel: cancel.clone(),
            log: LoggedRequest::default(),
            outlet: Outlet { outputs: sender, last_words: None },
            is_remote,
        };
        plimsoll_tasks::spawn(self.clone().work(job, body, read));
        self.respond(outputs, cancel.drop_guard()).await
    }

    async fn work<W: Work>(
        self,
        mut job: Job,
        body: Bytes,
        read: impl FnOnce(&[u8]) -> Result<W> + Send + 'static,
    ) {
        let outcome = async { plimsoll_tasks::blocking(move || read(&body)).await?.run(&mut job).await };
        let outcome = outcome.await.map_err(|failure| match failure.code {
            Code::Cancelled if self.served.closed.is_cancelled() => {
                Failure::new(Code::Busy, "The API was turned off or changed.")
            }
            Code::Cancelled if job.place.was_cancelled() => {
                Failure::new(Code::Cancelled, "The request was cancelled in the window.")
            }
            Code::Cancelled if job.cancel.is_cancelled() => Failure::new(
                Code::Cancelled,
                "The client closed the connection. What the model has read is \
                    kept, so a retry will be faster.",
            ),
            Code::Cancelled => Failure::new(Code::Busy, "The model was unloaded in the window. Try again."),
            _ => failure,
        });
        // Its place is free again before the client has its answer.
        drop(job.place);
        self.log(
            job.log,
            outcome.as_ref().map_or_else(status_of, |_| StatusCode::OK),
            outcome.as_ref().err(),
        );
        let last_words = job.outlet.last_words.take();
        job.outlet.send(match outcome {
            Ok(value) => Output::End(value),
            Err(failure) => {
                let error = self.dialect.error(status_of(&failure), &failure);
                Output::Failed(failure, last_words.map(|tell| tell(error)).unwrap_or_default())
            }
        });
    }

    async fn respond(self, mut outputs: UnboundedReceiver<Output>, cancels: DropGuard) -> Response {
        let first = match outputs.recv().await {
            Some(Output::Streams) => match timeout(KEEP_ALIVE, outputs.recv()).await {
                Err(_) => return self.stream(self.dialect.keep_alive(), outputs, cancels),
                // Codex finds a full context only in a stream's event.
                Ok(Some(Output::Failed(failure, events)))
                    if self.dialect == Dialect::Responses && failure.overflow.is_some() =>
                {
                    return self.stream(frames(self.dialect, &events), outputs, cancels);
                }
                Ok(first) => first,
            },
            first => first,
        };
        match first {
            Some(Output::Event(first)) => self.stream(self.dialect.frame(&first), outputs, cancels),
            Some(Output::End(value)) => Json(value).into_response(),
            Some(Output::Failed(failure, _)) => self.error(status_of(&failure), &failure),
            _ => self.refuse(&Failure::new(Code::Unknown, "The request ended without an answer.")),
        }
    }

    fn stream(&self, first: String, outputs: UnboundedReceiver<Output>, cancels: DropGuard) -> Response {
        let dialect = self.dialect;
        let rest = stream::unfold((outputs, cancels), move |mut state| async move {
            let text = match timeout(KEEP_ALIVE, state.0.recv()).await {
                Err(_) => dialect.keep_alive(),
                Ok(Some(Output::Event(event))) => dialect.frame(&event),
                Ok(Some(Output::Failed(_, events))) => frames(dialect, &events),
                Ok(None | Some(Output::End(_) | Output::Streams)) => return None,
            };
            Some((text, state))
        });
        let body = Body::from_stream(stream::iter([first]).chain(rest).map(Ok::<_, Infallible>));
        ([(header::CONTENT_TYPE, dialect.stream_type()), (header::CACHE_CONTROL, "no-cache")], body)
            .into_response()
    }

    fn error(&self, status: StatusCode, failure: &Failure) -> Response {
        let retry = (status == StatusCode::TOO_MANY_REQUESTS).then_some([(header::RETRY_AFTER, "1")]);
        (status, retry, Json(self.dialect.error(status, failure))).into_response()
    }

    fn log(&self, entry: LoggedRequest, status: StatusCode, failure: Option<&Failure>) {
        let entry = LoggedRequest {
            route: self.route.clone(),
            status: status.as_u16(),
            seconds: self.started.elapsed().as_secs_f64(),
            code: failure.map(|failure| failure.code),
            remark: failure.map(public_message).or(entry.remark),
            ..entry
        };
        self.served.api.log.send_modify(|log| log.add(entry));
    }
}

impl FromRequestParts<Served> for Call {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, served: &Served) -> std::result::Result<Self, Infallible> {
        let peer = parts.extensions.get().map(|ConnectInfo::<SocketAddr>(peer)| peer.ip());
        let is_remote = is_remote(peer, &parts.headers);
        Ok(Self { is_remote, ..Self::new(served.clone(), &parts.method, &parts.uri, &parts.headers) })
    }
}

fn frames(dialect: Dialect, events: &[Value]) -> String {
    events.iter().map(|event| dialect.frame(event)).collect()
}

/// By the first product in its `User-Agent`, such as `claude-cli`.
fn client_of(headers: &HeaderMap) -> Client {
    let agent = headers.get(header::USER_AGENT).and_then(|agent| agent.to_str().ok()).unwrap_or_default();
    let product: String =
        agent.chars().take_while(|letter| !"/ ".contains(*letter)).take(MOST_CLIENT_CHARS).collect();
    Client::program(&match product.as_str() {
        "" => "An API client".into(),
        // Every browser calls itself so.
        "Mozilla" => "A web page (API)".into(),
        product => format!("{product} (API)"),
    })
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

    pub fn stream(&self, events: Vec<Value>) {
        events.into_iter().for_each(|event| self.send(Output::Event(event)));
    }

    fn send(&self, output: Output) {
        // A client that has gone has cancelled the work.
        let _ = self.outputs.send(output);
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
