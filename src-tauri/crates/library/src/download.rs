//! Downloading one pinned file from a model hub: resumable, checked, and quick to cancel.

use std::error::Error;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::pin::pin;
use std::time::{Duration, Instant};

use plimsoll_core::{Code, Failure};
use reqwest::header::{CONTENT_RANGE, RANGE};
use reqwest::{Client, StatusCode, Url};
use ring::digest;

use crate::{Cancel, files};

pub(crate) const CANCEL_POLL: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Copy)]
pub struct RemoteFile {
    pub name: &'static str,
    pub size_bytes: u64,
    pub sha256: &'static str,
}

#[derive(Debug, Clone)]
pub struct Hub {
    pub endpoint: String,
    /// How long a connection may deliver nothing. A slow download is never timed out.
    pub patience: Duration,
}

impl Hub {
    pub fn new(endpoint: &str) -> Self {
        Self { endpoint: endpoint.trim().trim_end_matches('/').to_owned(), patience: Duration::from_secs(30) }
    }

    /// Hugging Face, or the mirror that `HF_ENDPOINT` names.
    pub fn from_environment() -> Self {
        let mirror = std::env::var("HF_ENDPOINT").ok().filter(|endpoint| !endpoint.trim().is_empty());
        Self::new(mirror.as_deref().unwrap_or("https://huggingface.co"))
    }
}

pub(crate) enum Stop {
    /// The hub answered, but not with this file. Another file may still be had.
    Unavailable(Failure),
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Stop> for Failure {
    fn from((Stop::Unavailable(failure) | Stop::Failed(failure)): Stop) -> Self {
        failure
    }
}

pub(crate) struct Download<'a> {
    pub hub: &'a Hub,
    /// The file's address below the hub's endpoint.
    pub route: String,
    pub file: &'a RemoteFile,
    pub cancel: &'a Cancel,
}

impl Download<'_> {
    /// `target` appears only once it is whole and checked. Until then the bytes are in `target.part`.
    pub fn save(&self, target: &Path, progress: &mut dyn FnMut(u64)) -> Result<(), Stop> {
        if target.is_file() && self.is_intact(target)? {
            progress(self.file.size_bytes);
            return Ok(());
        }
        let part = target.with_added_extension("part");
        let resumed = length(&part) > 0;
        let mut outcome = self.complete(&part, progress);
        // What an earlier run left may be the damaged part, and it has been discarded by now.
        if resumed && matches!(outcome, Err(Stop::Unavailable(_))) && !part.exists() {
            outcome = self.complete(&part, progress);
        }
        outcome?;
        Ok(fs::rename(&part, target).map_err(|error| files::unwritable(target, &error))?)
    }

    fn complete(&self, part: &Path, progress: &mut dyn FnMut(u64)) -> Result<(), Stop> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| self.broken(&error))?;
        let outcome = runtime.block_on(self.transfer_all(part, progress));
        // Dropping the runtime would wait for a name look-up that hangs.
        runtime.shutdown_background();
        outcome?;
        if self.is_intact(part)? {
            return Ok(());
        }
        fs::remove_file(part).map_err(|error| files::unwritable(part, &error))?;
        Err(Stop::Unavailable(self.failure("what arrived does not have the expected SHA-256 checksum")))
    }

    /// A broken connection is taken up again for as long as each try gets further.
    async fn transfer_all(&self, part: &Path, progress: &mut dyn FnMut(u64)) -> Result<(), Stop> {
        let url = Url::parse(&format!("{}/{}", self.hub.endpoint, self.route));
        let url = url.map_err(|error| self.failure(format!("that is not a web address ({error})")))?;
        let client = client(&url).map_err(|error| self.broken(&error))?;
        loop {
            let before = length(part);
            if before >= self.file.size_bytes {
                return Ok(());
            }
            match self.transfer(&client, &url, part, progress).await {
                Err(Stop::Failed(failure))
                    if failure.code == Code::DownloadFailed && length(part) > before => {}
                outcome => return outcome,
            }
        }
    }

    async fn transfer(
        &self,
        client: &Client,
        url: &Url,
        part: &Path,
        progress: &mut dyn FnMut(u64),
    ) -> Result<(), Stop> {
        let mut done = length(part);
        let mut request = client.get(url.clone());
        if done > 0 {
            request = request.header(RANGE, format!("bytes={done}-"));
        }
        let mut response = self.wait(request.send()).await?;
        let range = response.headers().get(CONTENT_RANGE).and_then(|value| value.to_str().ok());
        match response.status() {
            StatusCode::PARTIAL_CONTENT
                if range.is_some_and(|r| r.starts_with(&format!("bytes {done}-"))) => {}
            StatusCode::OK => done = 0,
            status => return Err(Stop::Unavailable(self.failure(format!("the server answered {status}")))),
        }
        // Checked before writing, so that a sign-in page cannot overwrite what has been fetched.
        if response.status() == StatusCode::OK
            && let Some(sent) = response.content_length().filter(|&sent| sent != self.file.size_bytes)
        {
            let cause = format!("the server offers {sent} bytes, and the file has {}", self.file.size_bytes);
            return Err(Stop::Unavailable(self.failure(cause)));
        }

        let unwritable = |error| files::unwritable(part, &error);
        let mut out =
            File::options().create(true).write(true).truncate(done == 0).open(part).map_err(unwritable)?;
        out.seek(SeekFrom::Start(done)).map_err(unwritable)?;
        progress(done);
        while let Some(chunk) = self.wait(response.chunk()).await? {
            out.write_all(&chunk).map_err(unwritable)?;
            done += chunk.len() as u64;
            if done > self.file.size_bytes {
                // The checksum refuses it. Reading on could fill the disk.
                return Ok(());
            }
            progress(done);
        }
        if done < self.file.size_bytes {
            return Err(self.failure("the connection closed early. Try again to resume").into());
        }
        Ok(out.sync_all().map_err(unwritable)?)
    }

    async fn wait<T>(&self, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Failure> {
        let (mut step, started) = (pin!(step), Instant::now());
        loop {
            self.cancel.check()?;
            if let Ok(outcome) = tokio::time::timeout(CANCEL_POLL, &mut step).await {
                // A redirect's address is long and carries a signature.
                return outcome.map_err(|error| self.broken(&error.without_url()));
            }
            if started.elapsed() >= self.hub.patience {
                let seconds = self.hub.patience.as_secs_f32();
                return Err(
                    self.failure(format!("nothing arrived for {seconds} seconds. Try again to resume"))
                );
            }
        }
    }

    fn is_intact(&self, path: &Path) -> Result<bool, Failure> {
        let (mut file, size) = files::open(path)?;
        if size != self.file.size_bytes {
            return Ok(false);
        }
        let (mut hash, mut buffer) = (digest::Context::new(&digest::SHA256), vec![0; 1 << 20]);
        loop {
            self.cancel.check()?;
            match file.read(&mut buffer).map_err(|error| files::unreadable(path, &error))? {
                0 => break,
                count => hash.update(&buffer[..count]),
            }
        }
        let hex: String = hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(hex == self.file.sha256)
    }

    fn failure(&self, cause: impl Display) -> Failure {
        let (name, hub) = (self.file.name, &self.hub.endpoint);
        Failure::new(Code::DownloadFailed, format!("{name} could not be downloaded from {hub}: {cause}."))
    }

    /// The innermost error is the one that names the cause.
    fn broken(&self, error: &(dyn Error + 'static)) -> Failure {
        let chain: Vec<_> =
            std::iter::successors(Some(error), |&e| e.source()).map(|e| e.to_string()).collect();
        self.failure(&chain[chain.len() - 1]).with_evidence(chain)
    }
}

fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

fn client(url: &Url) -> reqwest::Result<Client> {
    // This fails only when a provider is installed already, which serves as well.
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but downloads are public and pinned"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder().user_agent(concat!("plimsoll/", env!("CARGO_PKG_VERSION")));
    // A proxy cannot reach a mirror on this computer.
    let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    if is_local { builder.no_proxy() } else { builder }.build()
}
