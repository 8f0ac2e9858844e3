//! The port, and the routes behind it.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router, middleware};
use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::{ApiSettings, Home, ListedServer};
use plimsoll_tasks::{CancellationToken, DropGuard};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::call::{Call, Served};
use crate::generation::new_id;
use crate::guard::{self, Rules};
use crate::reading::excerpt;
use crate::service::Api;
use crate::{anthropic, embeddings, llama_server, metrics, models, ollama, openai, responses};

/// Dropping it closes the port, and ends the requests that came through it.
pub struct Server {
    address: SocketAddr,
    id: Arc<str>,
    listed: Option<ListedServer>,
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
        let (closed, id) = (CancellationToken::new(), Arc::from(new_id("")));
        let served = Served { api, id: Arc::clone(&id), closed: closed.clone() };
        let routes = routes(served, Rules::new(settings, ip.is_loopback())?);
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
        Ok(Self { address, id, listed: None, stops: closed.drop_guard(), port_closes })
    }

    /// Lets `plimsoll launch` find it. If that cannot be written down, a launch starts a server of its own. It blocks.
    pub fn listed_in(self, home: &Home) -> Self {
        Self { listed: ListedServer::new(home, &self.id, &self.url()).ok(), ..self }
    }

    pub fn url(&self) -> String {
        let ip =
            if self.address.ip().is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { self.address.ip() };
        format!("http://{}", SocketAddr::new(ip, self.address.port()))
    }

    /// Waits until the port is free.
    pub async fn stop(self) {
        drop((self.listed, self.stops));
        let _ = self.port_closes.await;
    }
}

fn routes(served: Served, rules: Rules) -> Router {
    let guard = (served.clone(), Arc::new(rules));
    let health =
        |State(served): State<Served>| async move { Json(json!({ "status": "ok", "id": *served.id })) };
    let shared = [
        ("/health", get(health)),
        ("/models", get(models::list)),
        ("/models/{*name}", get(models::one)),
        ("/chat/completions", post(openai::chat)),
        ("/chat/completions/input_tokens", post(openai::count_tokens)),
        ("/completions", post(openai::complete)),
        ("/embeddings", post(embeddings::create)),
        ("/responses", post(responses::create)),
        ("/responses/input_tokens", post(responses::count_tokens)),
        ("/responses/{id}", get(responses::retrieve).delete(responses::delete)),
        ("/responses/{id}/input_items", get(responses::input_items)),
        ("/messages", post(anthropic::create)),
        ("/messages/count_tokens", post(anthropic::count_tokens)),
        ("/infill", post(llama_server::infill)),
        ("/rerank", post(llama_server::rerank)),
        ("/reranking", post(llama_server::rerank)),
        ("/tokenize", post(llama_server::tokenize)),
        ("/detokenize", post(llama_server::detokenize)),
        ("/apply-template", post(llama_server::apply_template)),
        ("/props", get(llama_server::props)),
        ("/metrics", get(metrics::show)),
        ("/api/chat", post(ollama::chat)),
        ("/api/generate", post(ollama::generate)),
        ("/api/embed", post(ollama::embed)),
        ("/api/embeddings", post(ollama::embed_one)),
        ("/api/tags", get(ollama::tags)),
        ("/api/show", post(ollama::show)),
        ("/api/ps", get(ollama::ps)),
        ("/api/version", get(ollama::version)),
    ];
    // People give the address with and without /v1, and some clients add that themselves.
    let mut router = Router::new().route("/", get(|| async { "Plimsoll is running" }));
    for (start, (path, handler)) in
        ["", "/v1", "/v1/v1"].iter().flat_map(|start| shared.iter().map(move |it| (start, it)))
    {
        router = router.route(&format!("{start}{path}"), handler.clone());
    }
    let absent = |call: Call, uri: Uri| async move {
        let failure = Failure::invalid(format!("Plimsoll has no route {}.", excerpt(uri.path())));
        call.refuse_with(StatusCode::NOT_FOUND, &failure)
    };
    let other_method = |call: Call| async move {
        call.refuse_with(
            StatusCode::METHOD_NOT_ALLOWED,
            &Failure::invalid("This route does not accept that HTTP method."),
        )
    };
    router
        .fallback(absent)
        .method_not_allowed_fallback(other_method)
        .layer(middleware::from_fn_with_state(guard.clone(), guard::check_key))
        .layer(guard::cors())
        .layer(middleware::from_fn_with_state(guard, guard::check_place))
        .with_state(served)
}
