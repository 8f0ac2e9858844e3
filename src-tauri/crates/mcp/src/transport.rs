//! The way to a server: a child process, or HTTP.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::net::IpAddr;
use std::process::Stdio;
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use rmcp::service::{RoleClient, RunningService};
use rmcp::transport::auth::{AuthClient, AuthError};
use rmcp::transport::streamable_http_client::{AuthRequiredError, StreamableHttpClientTransportConfig};
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ServiceError, ServiceExt};
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use url::{Host, Url};

use crate::tool_list::ToolList;
use crate::{Account, Address, Environment, Outcome};

const KEPT_LOG_BYTES: usize = 4000;

pub type Service = RunningService<RoleClient, ToolList>;

/// The end of a server's standard error.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<(Vec<u8>, bool)>>);

impl Log {
    /// A line that has lost its start is left out, as it may hold the unrecognisable rest of a secret.
    pub fn lines(&self) -> Vec<String> {
        let (bytes, is_cut) = &*self.0.lock();
        String::from_utf8_lossy(bytes).lines().skip(usize::from(*is_cut)).map(str::to_owned).collect()
    }

    async fn keep(self, mut errors: ChildStderr) {
        let mut part = [0; 1024];
        while let Ok(count @ 1..) = errors.read(&mut part).await {
            let (bytes, is_cut) = &mut *self.0.lock();
            bytes.extend(&part[..count]);
            let excess = bytes.len().saturating_sub(KEPT_LOG_BYTES);
            bytes.drain(..excess);
            *is_cut |= excess > 0;
        }
    }
}

pub async fn connect(
    address: &Address,
    (user, account): (&Environment, &Account),
    tools: ToolList,
    log: &Log,
) -> Outcome<Service> {
    let connected = match address {
        Address::Command { program, arguments, variables, folder } => {
            let mut command = user.command(program, variables, folder.as_deref())?;
            command.args(arguments);
            plimsoll_supervisor::set_apart(command.as_std_mut());
            let spawned = TokioChildProcess::builder(command).stderr(Stdio::piped()).spawn();
            let (child, errors) = spawned.map_err(|error| error.to_string())?;
            errors.into_iter().for_each(|errors| drop(tokio::spawn(log.clone().keep(errors))));
            tools.serve(child).await
        }
        Address::Url { url, headers } => {
            let client = http_client(url, headers)?;
            let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
            let connected = if account.tokens().borrow().is_some() {
                let mut manager = account.manager(url).await?;
                manager.initialize_from_store().await.map_err(|error| error.to_string())?;
                tools
                    .serve(StreamableHttpClientTransport::with_client(
                        AuthClient::new(client, manager),
                        config,
                    ))
                    .await
            } else {
                tools.serve(StreamableHttpClientTransport::with_client(client, config)).await
            };
            if let Some(error) = connected
                .as_ref()
                .err()
                .filter(|error| error.is_authorization_required() && !has_key(address))
            {
                return Err(ask_to_sign_in(account, error.auth_challenge()));
            }
            connected
        }
    };
    connected.map_err(|error| error.to_string())
}

/// Gives the reason why the server did not start.
pub(crate) fn ask_to_sign_in(account: &Account, challenge: Option<&str>) -> String {
    account.set_challenge(challenge.or(Some("")));
    "it wants you to sign in".into()
}

pub(crate) fn lacks_sign_in(error: &ServiceError) -> bool {
    let ServiceError::TransportSend(error) = error else { return false };
    std::iter::successors(Some::<&(dyn Error + 'static)>(&*error.error), |error| (*error).source()).any(
        |cause| {
            cause.is::<AuthRequiredError>()
                || matches!(cause.downcast_ref(), Some(AuthError::AuthorizationRequired))
        },
    )
}

/// If such an entry is refused, its key is wrong, and signing in would not help.
pub(crate) fn has_key(address: &Address) -> bool {
    matches!(address, Address::Url { headers, .. } if headers.keys().any(|name| name.eq_ignore_ascii_case("authorization")))
}

pub fn install_tls() {
    // This fails only when a provider is installed already, which serves as well.
    #[allow(deprecated, reason = "ring needs no C++ or NASM to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn http_client(url: &str, headers: &BTreeMap<String, String>) -> Outcome<reqwest::Client> {
    install_tls();
    let url = Url::parse(url).map_err(|error| format!("its url is not an address ({error})"))?;
    let headers = HeaderMap::try_from(&headers.clone().into_iter().collect::<HashMap<_, _>>())
        .map_err(|error| format!("a header is wrong ({error})"))?;
    // A redirect would carry the headers to an address that the user has not seen.
    let client =
        reqwest::Client::builder().default_headers(headers).redirect(reqwest::redirect::Policy::none());
    // A proxy would read the headers, and then ask its own machine.
    let client = if is_this_machine(&url) { client.no_proxy() } else { client };
    client.build().map_err(|error| error.to_string())
}

fn is_this_machine(url: &Url) -> bool {
    let is_own = |address: IpAddr| address.is_loopback() || address.is_unspecified();
    match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => is_own(address.into()),
        Some(Host::Ipv6(address)) => is_own(address.to_canonical()),
        None => false,
    }
}
