//! One connected server. Every wait has a time limit, and can be cancelled.

use std::time::Duration;

use plimsoll_core::tools::Tool;
use plimsoll_core::units::{MIB, bytes};
use plimsoll_core::{Code, Failure, Result};
use plimsoll_tasks::CancellationToken;
use rmcp::Peer;
use rmcp::model::CallToolRequestParams;
use rmcp::service::RoleClient;
use serde_json::{Value, json};
use tokio::sync::watch;
use url::Url;

use crate::redaction::Redaction;
use crate::tool_list::ToolList;
use crate::transport::{Log, ask_to_sign_in, connect, has_key, lacks_sign_in};
use crate::{Account, Address, Environment, Outcome, secrets_of};

/// `npx` and `uvx` download a server at its first start.
const START_TIME: Duration = Duration::from_secs(120);
const CALL_TIME: Duration = Duration::from_secs(120);
/// For the last words of a server that has not started.
const LAST_WORDS_TIME: Duration = Duration::from_millis(50);
const MAX_RESULT_BYTES: u64 = MIB;
const MOST_IMAGES: usize = 8;

/// What a tool gave.
#[derive(Debug, Clone, PartialEq)]
pub struct Output {
    pub text: String,
    /// Files in Base64, which have not been looked at.
    pub images: Vec<String>,
}

/// Dropping it ends its process. None of its failures holds a secret of its entry.
pub struct Server {
    /// How long a call may take.
    pub call_time: Duration,
    tools: ToolList,
    peer: Peer<RoleClient>,
    stop: CancellationToken,
    has_ended: CancellationToken,
    log: Log,
    redaction: Redaction,
    account: Account,
    has_key: bool,
}

impl Server {
    pub async fn start(entry: &Value, user: &Environment, account: &Account) -> Result<Self> {
        account.set_challenge(None);
        let (tools, log, mut redaction) = (ToolList::default(), Log::default(), Redaction::default());
        let (stop, has_ended) = (CancellationToken::new(), CancellationToken::new());
        let connected = wait(START_TIME, &stop, async {
            let (address, user) = resolve(entry, user, &mut redaction).await?;
            let service = connect(&address, (&user, account), tools.clone(), &log).await?;
            let listed = tools.refresh(service.peer()).await;
            if tools.lacks_sign_in() && !has_key(&address) {
                return Err(ask_to_sign_in(account, None));
            }
            listed.map(|()| service)
        });
        let service = match connected.await {
            Ok(service) => service,
            Err(reason) => {
                tokio::time::sleep(LAST_WORDS_TIME).await;
                return Err(failure(&format!("The server did not start: {reason}."), &log, &redaction));
            }
        };
        let (peer, its_token) = (service.peer().clone(), service.cancellation_token());
        let (stopped, ends) = (stop.clone(), has_ended.clone().drop_guard());
        plimsoll_tasks::spawn(async move {
            let (_ends, mut waiting) = (ends, std::pin::pin!(service.waiting()));
            if stopped.run_until_cancelled(&mut waiting).await.is_none() {
                its_token.cancel();
                let _ = waiting.await;
            }
        });
        Ok(Self {
            call_time: CALL_TIME,
            tools,
            peer,
            stop,
            has_ended,
            log,
            redaction,
            account: account.clone(),
            has_key: Address::of(entry).is_ok_and(|address| has_key(&address)),
        })
    }

    pub fn tools(&self) -> Vec<Tool> {
        self.tools.get()
    }

    /// Changes whenever its tools have been listed anew.
    pub fn news(&self) -> watch::Receiver<Vec<Tool>> {
        self.tools.news()
    }

    /// Waits until it can take no more calls, and says why.
    pub async fn ended(&self) -> Failure {
        self.has_ended.cancelled().await;
        failure("The server has ended.", &self.log, &self.redaction)
    }

    /// Either way, what the model is told.
    pub async fn call(&self, name: &str, arguments: &str, cancel: &CancellationToken) -> Outcome<Output> {
        let outcome = self.result_of(name, arguments, cancel).await;
        // If the call has changed the tools, the model's next turn should know. The listing is a task of its
        // own, so that it goes on after a stop.
        let (tools, peer) = (self.tools.clone(), self.peer.clone());
        let listing = plimsoll_tasks::spawn(async move { tools.refresh(&peer).await });
        wait(self.call_time, cancel, async { Ok(listing.await) }).await.ok();
        outcome.map_err(|text| self.redaction.apply(&text))
    }

    async fn result_of(&self, name: &str, arguments: &str, cancel: &CancellationToken) -> Outcome<Output> {
        let arguments = serde_json::from_str(arguments)
            .map_err(|error| format!("The arguments are not a JSON object: {error}."))?;
        let request = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
        // A call that is dropped, on a stop or at the time limit, sends `notifications/cancelled`.
        let result = wait(self.call_time, cancel, async {
            self.peer.call_tool(request).await.map_err(|error| match error {
                rmcp::ServiceError::TransportClosed => "its server has ended".to_owned(),
                error if lacks_sign_in(&error) && !self.has_key => {
                    self.account.set_challenge(Some(""));
                    self.stop.cancel();
                    "the user has to sign in to its server".to_owned()
                }
                error => error.to_string(),
            })
        });
        let result = json!(result.await.map_err(|reason| format!("The tool failed: {reason}."))?);
        let text = text_of(&result);
        if text.len() as u64 > MAX_RESULT_BYTES {
            return Err(format!(
                "The tool gave {}, and the limit is {}.",
                bytes(text.len() as u64),
                bytes(MAX_RESULT_BYTES)
            ));
        }
        let images: Vec<_> = parts_of(&result).filter_map(image_in).map(str::to_owned).collect();
        if images.len() > MOST_IMAGES {
            return Err(format!("The tool gave {} images, and the limit is {MOST_IMAGES}.", images.len()));
        }
        if result["isError"] == true { Err(text) } else { Ok(Output { text, images }) }
    }

    /// Waits until its process has gone: first asked, and then ended.
    pub async fn stop(&self) {
        self.stop.cancel();
        self.has_ended.cancelled().await;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

/// The address with its placeholders filled in, and the environment to start it from. `redaction` learns
/// every secret on the way.
pub(crate) async fn resolve(
    entry: &Value,
    user: &Environment,
    redaction: &mut Redaction,
) -> Outcome<(Address, Environment)> {
    let mut secrets = secrets_of(entry);
    let written = Address::of(entry).map_err(|reason| format!("it {reason}"))?;
    let needs_shell = matches!(written, Address::Command { .. }) || entry.to_string().contains("${");
    let user = if needs_shell { user.completed().await } else { user.clone() };
    let address = written.expanded(&mut |name| {
        let value = user.text(name)?;
        if !Environment::is_inherited(name) {
            secrets.extend(secrets_of(&json!({ "env": { name: value } })));
        }
        Some(value)
    })?;
    // A server may print only a part of a value, such as the password in a database's address.
    let parts: Vec<_> = secrets.iter().flat_map(|secret| secrets_of(&json!({ "url": secret }))).collect();
    secrets.iter().chain(&parts).for_each(|secret| redaction.add_secret(secret));
    // The HTTP library spells an address in its own way, and any part after the host may be a key.
    if let Address::Url { url, .. } = &address
        && let Ok(mut url) = Url::parse(url)
    {
        let _ = (url.set_username(""), url.set_password(None));
        let origin = url.origin().ascii_serialization();
        redaction.add(url.as_str(), &format!("{origin}/…"));
    }
    Ok((address, user))
}

pub(crate) async fn wait<T>(
    limit: Duration,
    cancel: &CancellationToken,
    work: impl Future<Output = Outcome<T>>,
) -> Outcome<T> {
    tokio::select! {
        outcome = work => outcome,
        () = cancel.cancelled() => Err("the user stopped it".into()),
        () = tokio::time::sleep(limit) => Err(format!("it gave no answer in {} s", limit.as_secs())),
    }
}

fn failure(message: &str, log: &Log, redaction: &Redaction) -> Failure {
    Failure::new(Code::ToolFailed, redaction.apply(message))
        .with_evidence(log.lines().iter().map(|line| redaction.apply(line)))
}

fn parts_of(result: &Value) -> impl Iterator<Item = &Value> {
    result["content"].as_array().into_iter().flatten()
}

fn image_in(part: &Value) -> Option<&str> {
    let resource = &part["resource"];
    let is_image = part["type"] == "image"
        || resource["mimeType"].as_str().is_some_and(|kind| kind.starts_with("image/"));
    part["data"].as_str().or(resource["blob"].as_str()).filter(|_| is_image)
}

fn text_of(result: &Value) -> String {
    let part = |part: &Value| match (
        part["text"].as_str().or(part["resource"]["text"].as_str()),
        part["uri"].as_str(),
    ) {
        (Some(text), _) | (None, Some(text)) => text.to_owned(),
        _ => format!("[{} content, which the model is not given]", part["type"].as_str().unwrap_or("other")),
    };
    let parts: Vec<_> = parts_of(result).filter(|it| image_in(it).is_none()).map(part).collect();
    match &result["structuredContent"] {
        structured if parts.is_empty() && !structured.is_null() => structured.to_string(),
        _ => parts.join("\n"),
    }
}
