//! Signing in to a server in the user's browser, which comes back to a port of this machine.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, Uri};
use axum::routing::get;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_tasks::CancellationToken;
use rmcp::transport::auth::{AuthorizationRequest, AuthorizationSession};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::mpsc::unbounded_channel;
use url::Url;

use crate::redaction::Redaction;
use crate::server::{resolve, wait};
use crate::{Account, Address, Environment, Outcome};

const DISCOVERY_TIME: Duration = Duration::from_secs(60);
const USER_TIME: Duration = Duration::from_secs(600);

pub struct SignIn {
    session: AuthorizationSession,
    listener: TcpListener,
    origin: String,
    redaction: Redaction,
}

impl SignIn {
    /// An entry's `oauth` may give a `clientId` and a `callbackPort`, for a server that registers no new clients.
    pub async fn begin(entry: &Value, user: &Environment, account: &Account) -> Result<Self> {
        let mut redaction = Redaction::default();
        let never = CancellationToken::new();
        let begun = wait(DISCOVERY_TIME, &never, async {
            let (Address::Url { url, .. }, _) = resolve(entry, user, &mut redaction).await? else {
                return Err("only a server with a url has one".into());
            };
            let port = entry["oauth"]["callbackPort"].as_u64().map_or(Ok(0), u16::try_from);
            let port = port.map_err(|_| "its callbackPort is not a port")?;
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
            let listener =
                listener.map_err(|error| format!("no port could be opened for the browser ({error})"))?;
            let origin = format!("http://{}", listener.local_addr().map_err(|error| error.to_string())?);

            let (mut manager, challenge) =
                (account.manager(&url).await?, account.challenge().filter(|it| !it.is_empty()));
            let found = manager.resolve_metadata_from_challenge(challenge.as_deref()).await;
            manager.set_metadata(found.map_err(|error| error.to_string())?.metadata);
            let mut request =
                AuthorizationRequest::new(format!("{origin}/callback")).with_client_name("Plimsoll");
            if let Some(client) = entry["oauth"]["clientId"].as_str() {
                request = request.with_preregistered_client(client);
            }
            let session =
                AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error.to_string())?;
            Ok((session, listener, origin))
        });
        let begun = begun.await;
        let (session, listener, origin) = begun.map_err(|reason| failure(&reason, &redaction))?;
        Ok(Self { session, listener, origin, redaction })
    }

    /// The page that the user is to open.
    pub fn url(&self) -> &str {
        self.session.get_authorization_url()
    }

    /// Waits for the browser. The tokens go to the account.
    pub async fn finish(self) -> Result<()> {
        let Self { session, listener, origin, redaction } = self;
        let (session, (sender, mut outcomes)) = (Arc::new(session), unbounded_channel::<Outcome<()>>());
        let answer = move |uri: Uri| async move {
            let url = format!("{origin}{uri}");
            // Any page in the browser can call this port, and must not be able to end the sign-in.
            if parameter(&url, "state") != parameter(session.get_authorization_url(), "state") {
                return (StatusCode::BAD_REQUEST, "This is not the sign-in that Plimsoll is waiting for.");
            }
            let outcome = match parameter(&url, "error") {
                Some(error) => Err(format!("the server answered {error}")),
                None => session.handle_callback_url(&url).await.map(drop).map_err(|error| error.to_string()),
            };
            let page = match outcome {
                Ok(()) => "You are signed in. You can close this page and go back to Plimsoll.",
                Err(_) => "The sign-in failed. Go back to Plimsoll to see why.",
            };
            let _ = sender.send(outcome);
            (StatusCode::OK, page)
        };
        let (done, routes) = (CancellationToken::new(), Router::new().route("/callback", get(answer)));
        let serving = axum::serve(listener, routes).with_graceful_shutdown(done.clone().cancelled_owned());
        plimsoll_tasks::spawn(serving.into_future());
        let _ends = done.clone().drop_guard();
        let outcome = wait(USER_TIME, &done, async {
            outcomes.recv().await.unwrap_or_else(|| Err("its port was closed".into()))
        });
        outcome.await.map_err(|reason| failure(&reason, &redaction))
    }
}

fn parameter(url: &str, name: &str) -> Option<String> {
    Url::parse(url).ok()?.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

fn failure(reason: &str, redaction: &Redaction) -> Failure {
    Failure::new(Code::ToolFailed, redaction.apply(&format!("The sign-in failed: {reason}.")))
}
