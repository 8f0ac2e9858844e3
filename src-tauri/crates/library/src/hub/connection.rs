//! Requests to the hub: redirects, the token, ranges and refusals. Each wait is quick to cancel.

use std::error::Error;
use std::fmt::Display;
use std::ops::Range;
use std::time::Duration;

use plimsoll_core::{Code, Failure};
use plimsoll_tasks::CancellationToken;
use reqwest::header::{LOCATION, RANGE};
use reqwest::{Client, Response, StatusCode, Url, redirect};

use super::Hub;
use super::back_off::{Interruption, is_passing, wanted_pause};

const MAX_REDIRECTS: usize = 10;

pub(crate) enum Stop {
    /// The hub answered, but not with this file. Another file may still be had.
    Unavailable(Failure),
    Failed(Failure),
    Interrupted(Box<Interruption>),
}

impl Stop {
    /// With one more sentence.
    pub fn adding(mut self, sentence: &str) -> Self {
        if let Self::Unavailable(failure) | Self::Failed(failure) = &mut self {
            failure.message = format!("{} {sentence}", failure.message);
        }
        self
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Unavailable(failure) | Stop::Failed(failure) => failure,
            Stop::Interrupted(interruption) => interruption.outcome.into(),
        }
    }
}

pub struct Connection<'a> {
    pub hub: &'a Hub,
    pub cancel: &'a CancellationToken,
    /// Starts each failure's sentence, as in "a.gguf could not be downloaded".
    subject: String,
    client: Client,
    root: Url,
}

impl<'a> Connection<'a> {
    pub fn open(hub: &'a Hub, cancel: &'a CancellationToken, subject: String) -> Result<Self, Failure> {
        let failed = |cause: &dyn Display| failure(hub, &subject, cause);
        let root = Url::parse(&hub.endpoint)
            .map_err(|error| failed(&format!("that is not a web address ({error})")))?;
        let client = client(&root).map_err(|error| failed(&error))?;
        Ok(Self { hub, cancel, subject, client, root })
    }

    /// Below the endpoint, with each segment escaped.
    pub fn url<'s>(&self, segments: impl IntoIterator<Item = &'s str>) -> Url {
        let mut url = self.root.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    pub fn file_url(&self, repository: &str, revision: &str, name: &str) -> Url {
        self.url(repository.split('/').chain(["resolve", revision]).chain(name.split('/')))
    }

    /// Asks for a range of a file of `size` bytes. It gives the range that is being sent, which holds the first
    /// byte that was asked for. That is the whole file if the server ignores ranges.
    pub fn get_range(&self, url: &Url, range: Range<u64>, size: u64) -> Result<(Response, Range<u64>), Stop> {
        let response = self.get(url, Some(&range).filter(|range| **range != (0..size)))?;
        let (sent, offered) = match response.status() {
            StatusCode::PARTIAL_CONTENT => content_range(&response).unwrap_or_default(),
            _ => (0..size, response.content_length()),
        };
        if let Some(offered) = offered.filter(|&offered| offered != size) {
            return Err(
                self.unavailable(format!("the server offers {offered} bytes, and the file has {size}"))
            );
        }
        if !sent.contains(&range.start) {
            return Err(self.unavailable("the server sent another part of it than was asked for"));
        }
        Ok((response, sent))
    }

    pub fn get(&self, url: &Url, range: Option<&Range<u64>>) -> Result<Response, Stop> {
        let response = self.follow(url, range)?;
        self.refuse_web_page(&response).map(|()| response)
    }

    /// Redirects are followed here, so that the token is decided on afresh for each host. Where one leads is
    /// never kept for the next request: it is a signed address, which expires.
    pub fn follow(&self, first_url: &Url, range: Option<&Range<u64>>) -> Result<Response, Stop> {
        let (mut url, mut redirects, mut is_renewed) = (first_url.clone(), 0, false);
        loop {
            let mut request = self.client.get(url.clone());
            let is_hub = url.origin() == self.root.origin();
            if let Some(token) = self.hub.token.as_ref().filter(|_| is_hub) {
                request = request.bearer_auth(token);
            }
            if let Some(Range { start, end }) = range {
                request = request.header(RANGE, format!("bytes={start}-{}", end - 1));
            }
            let response = self.wait(async { request.send().await })?;
            let next = header(&response, LOCATION.as_str()).and_then(|location| url.join(location).ok());
            match (response.status(), next) {
                (status, _) if status.is_success() => return Ok(response),
                (status, Some(next)) if status.is_redirection() => {
                    redirects += 1;
                    if redirects > MAX_REDIRECTS || url.scheme() == "https" && next.scheme() != "https" {
                        return Err(self.unavailable("the server redirects in a circle, or away from HTTPS"));
                    }
                    url = next;
                }
                (status, _) if is_passing(status) => return Err(self.busy(&response)),
                // The address may have expired on its way here.
                (StatusCode::FORBIDDEN | StatusCode::GONE, _) if !is_hub && !is_renewed => {
                    (url, is_renewed) = (first_url.clone(), true);
                }
                _ => return Err(self.refusal(&response, is_hub)),
            }
        }
    }

    /// None at the end.
    pub fn chunk(&self, response: &mut Response) -> Result<Option<impl AsRef<[u8]> + use<>>, Stop> {
        self.wait(response.chunk())
    }

    fn wait<T>(&self, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Stop> {
        let in_time = async { Ok(tokio::time::timeout(self.hub.patience, step).await) };
        let Ok(outcome) = plimsoll_tasks::block_on(plimsoll_tasks::unless_cancelled(self.cancel, in_time))?
        else {
            let seconds = self.hub.patience.as_secs_f32();
            return Err(self.interrupted(&format!("nothing arrived for {seconds} seconds")));
        };
        // A redirect's address is long and carries a signature.
        outcome.map_err(|error| self.broken(&error.without_url()))
    }

    fn refusal(&self, response: &Response, is_hub: bool) -> Stop {
        let (status, has_token) = (response.status(), self.hub.token.is_some());
        let (code, cause) = match (header(response, "x-error-code"), status) {
            (Some("GatedRepo"), _) if has_token => (
                Code::TokenNeeded,
                "it is gated, and this token's account has no access. Accept its terms on its page",
            ),
            (Some("GatedRepo"), _) => {
                (Code::TokenNeeded, "it is gated. Accept its terms on its page, and give Plimsoll a token")
            }
            (Some("RevisionNotFound"), _) => (Code::DownloadFailed, "it has no such branch or commit"),
            (Some("EntryNotFound"), _) => (Code::DownloadFailed, "it has no such file"),
            (Some("RepoNotFound"), StatusCode::NOT_FOUND) => {
                (Code::DownloadFailed, "there is no such repository")
            }
            (_, StatusCode::UNAUTHORIZED) if is_hub && has_token => {
                (Code::TokenNeeded, "the hub does not accept the token")
            }
            // The hub answers a stranger alike for a private repository and for a mistyped name, which is likelier.
            (_, StatusCode::UNAUTHORIZED) if is_hub => (
                Code::DownloadFailed,
                "no public repository has this name. Check its spelling. If the repository is private, add a token \
                 in Preferences, or as HF_TOKEN",
            ),
            (_, StatusCode::FORBIDDEN) if is_hub => (
                Code::TokenNeeded,
                "the server answered 403 Forbidden. A token with permission to read it may help",
            ),
            _ => (Code::DownloadFailed, &*format!("the server answered {status}")),
        };
        let said = header(response, "x-error-message").map(str::to_owned);
        Stop::Unavailable(Failure { code, ..self.failure(cause) }.with_evidence(said))
    }

    pub fn failure(&self, cause: impl Display) -> Failure {
        failure(self.hub, &self.subject, &cause)
    }

    pub fn unavailable(&self, cause: impl Display) -> Stop {
        Stop::Unavailable(self.failure(cause))
    }

    pub fn interrupted(&self, cause: &str) -> Stop {
        interruption(cause, None, self.failure(cause).into())
    }

    fn busy(&self, response: &Response) -> Stop {
        let (status, pause) = (response.status(), wanted_pause(response));
        if status != StatusCode::TOO_MANY_REQUESTS {
            return interruption(
                &format!("the server answered {status}"),
                pause,
                self.refusal(response, false),
            );
        }
        let cause = "the hub limits how often it is asked";
        let advice = if self.hub.token.is_none() { ", and allows more with a token" } else { "" };
        interruption(cause, pause, self.failure(format!("{cause}{advice}")).into())
    }

    /// A proxy's or a hotel's sign-in page comes with status 200.
    fn refuse_web_page(&self, response: &Response) -> Result<(), Stop> {
        if header(response, "content-type").is_some_and(|kind| kind.starts_with("text/html")) {
            return Err(self.unavailable("a web page came in its place. The network may want you to sign in"));
        }
        Ok(())
    }

    /// The innermost error is the one that names the cause.
    fn broken(&self, error: &reqwest::Error) -> Stop {
        let chain: Vec<_> = std::iter::successors(Some(error as &dyn Error), |&e| e.source())
            .map(|e| e.to_string())
            .collect();
        let innermost = chain[chain.len() - 1].clone();
        let outcome = self.failure(&innermost).with_evidence(chain).into();
        // Waiting mends neither an address nor a certificate.
        if error.is_builder() || innermost.contains("certificate") {
            return outcome;
        }
        let cause = if error.is_connect() { "the server cannot be reached" } else { "the connection broke" };
        interruption(cause, None, outcome)
    }
}

fn interruption(cause: &str, wanted_pause: Option<Duration>, outcome: Stop) -> Stop {
    Stop::Interrupted(Box::new(Interruption { cause: cause.into(), wanted_pause, outcome }))
}

fn failure(hub: &Hub, subject: &str, cause: &dyn Display) -> Failure {
    Failure::new(Code::DownloadFailed, format!("{subject} from {}: {cause}.", hub.endpoint))
}

pub fn header<'r>(response: &'r Response, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}

/// From `Content-Range: bytes FIRST-LAST/SIZE`, where the size may be `*`.
fn content_range(response: &Response) -> Option<(Range<u64>, Option<u64>)> {
    let (range, size) = header(response, "content-range")?.strip_prefix("bytes ")?.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    Some((first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?, size.parse().ok()))
}

fn client(url: &Url) -> reqwest::Result<Client> {
    // This fails only when a provider is installed already, which serves as well.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, and needs no C++ or NASM to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("plimsoll/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none());
    // A proxy cannot reach a mirror on this computer.
    let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    if is_local { builder.no_proxy() } else { builder }.build()
}
