//! The port, and the routes behind it.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router, middleware};
use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::ApiSettings;
use plimsoll_tasks::{CancellationToken, DropGuard};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::call::{Call, Served};
use crate::guard::{self, Rules};
use crate::service::Api;
use crate::{anthropic, embeddings, models, openai};

/// Dropping it closes the port, and ends the requests that came through it.
pub struct Server {
    address: SocketAddr,
    stops: DropGuard,
    port_closes: oneshot::Receiver<()>,
}

impl Server {
    pub async fn start(api: Arc<Api>, settings: &ApiSettings) -> Result<Self> {
        let host = settings.host.trim().trim_matches(['[', ']']);
        let ip: IpAddr = if host == "localhost" { Ok(Ipv4Addr::LOCALHOST.into()) } else { host.parse() }
            .map_err(|_| {
                Failure::invalid(format!(
                    "{host} is not an IP address. 127.0.0.1 is this machine alone, and 0.0.0.0 every network."
                ))
            })?;
        let closed = CancellationToken::new();
        let routes = routes(Served { api, closed: closed.clone() }, Rules::new(settings, ip.is_loopback())?);
        let bound = TcpListener::bind((ip, settings.port))
            .await
            .and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) = bound.map_err(|error| {
            let cause = match error.kind() {
                ErrorKind::AddrInUse => "another program has that port. Choose another".into(),
                _ => error.to_string(),
            };
            Failure::new(
                Code::InvalidSetting,
                format!("The API cannot listen on {}: {cause}.", SocketAddr::new(ip, settings.port)),
            )
        })?;
        let (holds_port, port_closes) = oneshot::channel();
        let listener = listener.tap_io(move |stream| {
            let _dropped_with_the_listener = &holds_port;
            drop(stream.set_nodelay(true));
        });
        let serving = axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>());
        plimsoll_tasks::spawn(serving.with_graceful_shutdown(closed.clone().cancelled_owned()).into_future());
        Ok(Self { address, stops: closed.drop_guard(), port_closes })
    }

    pub fn url(&self) -> String {
        let ip =
            if self.address.ip().is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { self.address.ip() };
        format!("http://{}", SocketAddr::new(ip, self.address.port()))
    }

    /// Waits until the port is free.
    pub async fn stop(self) {
        drop(self.stops);
        let _ = self.port_closes.await;
    }
}

fn routes(served: Served, rules: Rules) -> Router {
    let guard = (served.clone(), Arc::new(rules));
    let absent = |status: StatusCode, what: &'static str| {
        move |call: Call| async move { call.refuse_with(status, &Failure::invalid(what)) }
    };
    Router::new()
        .route("/health", get(|| async { Json(json!({ "status": "ok" })) }))
        .route("/v1/models", get(models::list))
        .route("/v1/models/{*name}", get(models::one))
        .route("/v1/chat/completions", post(openai::chat))
        .route("/v1/completions", post(openai::complete))
        .route("/v1/embeddings", post(embeddings::create))
        .route("/v1/messages", post(anthropic::create))
        .route("/v1/messages/count_tokens", post(anthropic::count_tokens))
        .fallback(absent(StatusCode::NOT_FOUND, "There is no such route. OpenAI's clients need /v1 at the end of the base URL, and Anthropic's do not."))
        .method_not_allowed_fallback(absent(StatusCode::METHOD_NOT_ALLOWED, "This route takes another method."))
        .layer(middleware::from_fn_with_state(guard.clone(), guard::check_key))
        .layer(guard::cors())
        .layer(middleware::from_fn_with_state(guard, guard::check_place))
        .with_state(served)
}
