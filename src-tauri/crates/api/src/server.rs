//! The port, and the routes behind it.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router, middleware};
use plimsoll_app::window::{App, Listening};
use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::ApiSettings;
use serde_json::json;
use tokio::sync::oneshot;

use crate::call::Call;
use crate::guard::{self, Rules};
use crate::{anthropic, embeddings, models, openai};

struct Server {
    address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

pub fn start(app: Arc<App>, settings: &ApiSettings) -> Result<Box<dyn Listening>> {
    let host = settings.host.trim().trim_matches(['[', ']']);
    let ip: IpAddr = if host == "localhost" { Ok(Ipv4Addr::LOCALHOST.into()) } else { host.parse() }
        .map_err(|_| {
            Failure::invalid(format!(
                "{host} is not an IP address. 127.0.0.1 is this machine alone, and 0.0.0.0 every network."
            ))
        })?;
    let routes = routes(app, Rules::new(settings, ip.is_loopback())?);
    let (stop, stopped) = oneshot::channel();
    let listen = || {
        let listener = TcpListener::bind((ip, settings.port))?;
        listener.set_nonblocking(true)?;
        let (address, runtime) =
            (listener.local_addr()?, tokio::runtime::Builder::new_current_thread().enable_all().build()?);
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        // Dropping the runtime closes every connection, which cancels its request.
        let thread = thread::spawn(move || {
            runtime.block_on(async {
                let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
                tokio::select! {
                    _ = axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>()) => {}
                    _ = stopped => {}
                }
            })
        });
        Ok(Server { address, running: Some((stop, thread)) })
    };
    let server = listen().map_err(|error: std::io::Error| {
        let cause = match error.kind() {
            ErrorKind::AddrInUse => "another program has that port. Choose another".into(),
            _ => error.to_string(),
        };
        Failure::new(
            Code::InvalidSetting,
            format!("The API cannot listen on {}: {cause}.", SocketAddr::new(ip, settings.port)),
        )
    })?;
    Ok(Box::new(server))
}

fn routes(app: Arc<App>, rules: Rules) -> Router {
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
        .layer(middleware::from_fn_with_state((Arc::clone(&app), Arc::new(rules)), guard::check))
        .with_state(app)
}

impl Listening for Server {
    fn url(&self) -> String {
        let ip =
            if self.address.ip().is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { self.address.ip() };
        format!("http://{}", SocketAddr::new(ip, self.address.port()))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
