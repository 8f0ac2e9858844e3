//! One connected server. Every wait has a time limit, and can be cancelled.

use std::process::Stdio;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use plimsoll_core::tools::Tool;
use plimsoll_core::units::{MIB, bytes};
use plimsoll_core::{Code, Failure, Result};
use rmcp::model::CallToolRequestParams;
use rmcp::service::{RoleClient, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess, which_command};
use rmcp::{Peer, ServiceExt};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::runtime::{Builder, Runtime};

use crate::Address;

/// `npx` and `uvx` download a server at its first start.
const START_TIME: Duration = Duration::from_secs(120);
const CALL_TIME: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(50);
const MAX_RESULT_BYTES: u64 = MIB;
const KEPT_LOG_BYTES: usize = 2000;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).enable_all().build().expect("the system can start a thread")
});

type Outcome<T> = std::result::Result<T, String>;
/// The end of its standard error.
type Log = Arc<Mutex<Vec<u8>>>;

/// Dropping it ends its process.
pub struct Server {
    pub tools: Vec<Tool>,
    peer: Peer<RoleClient>,
    service: Mutex<Option<RunningService<RoleClient, ()>>>,
    log: Log,
}

impl Server {
    pub fn start(address: &Address, cancelled: &dyn Fn() -> bool) -> Result<Self> {
        let log = Log::default();
        let connected = wait(START_TIME, cancelled, async {
            let service = connect(address, &log).await?;
            let tools = service
                .list_all_tools()
                .await
                .map_err(|error| format!("it did not list its tools ({error})"))?;
            Ok((service, tools))
        });
        let (service, tools) = connected.map_err(|reason| {
            // Its last words may still be on their way.
            std::thread::sleep(POLL);
            failure(format!("The server did not start: {reason}."), &log)
        })?;
        let tool = |tool: rmcp::model::Tool| Tool {
            name: tool.name.into(),
            description: tool.description.unwrap_or_default().into(),
            parameters: json!(*tool.input_schema).to_string(),
        };
        Ok(Self {
            tools: tools.into_iter().map(tool).collect(),
            peer: service.peer().clone(),
            service: Mutex::new(Some(service)),
            log,
        })
    }

    /// Why it can take no more calls.
    pub fn end(&self) -> Option<Failure> {
        self.peer.is_transport_closed().then(|| failure("The server has ended.".into(), &self.log))
    }

    /// Either way, what the model is told.
    pub fn call(&self, name: &str, arguments: &str, cancelled: &dyn Fn() -> bool) -> Outcome<String> {
        let arguments = serde_json::from_str(arguments)
            .map_err(|error| format!("The arguments are not a JSON object: {error}."))?;
        let request = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
        let result = wait(CALL_TIME, cancelled, async {
            self.peer.call_tool(request).await.map_err(|error| match error {
                rmcp::ServiceError::TransportClosed => "its server has ended".to_owned(),
                error => error.to_string(),
            })
        });
        let result = json!(result.map_err(|reason| format!("The tool failed: {reason}."))?);
        let text = text_of(&result);
        if text.len() as u64 > MAX_RESULT_BYTES {
            return Err(format!(
                "The tool gave {}, and the limit is {}.",
                bytes(text.len() as u64),
                bytes(MAX_RESULT_BYTES)
            ));
        }
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    /// Waits until its process has gone: first asked, and then ended.
    pub fn stop(&self) {
        let service = self.service.lock().take();
        service.into_iter().for_each(|service| drop(RUNTIME.block_on(service.cancel())));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _inside = RUNTIME.enter();
        self.service.get_mut().take();
    }
}

async fn connect(address: &Address, log: &Log) -> Outcome<RunningService<RoleClient, ()>> {
    let connected = match address {
        Address::Command { program, arguments, variables, folder } => {
            let mut command =
                which_command(program).map_err(|_| format!("there is no program {program} on the PATH"))?;
            command.args(arguments).envs(variables);
            folder.iter().for_each(|folder| _ = command.current_dir(folder));
            plimsoll_supervisor::set_apart(command.as_std_mut());
            let spawned = TokioChildProcess::builder(command).stderr(Stdio::piped()).spawn();
            let (child, errors) = spawned.map_err(|error| error.to_string())?;
            errors.into_iter().for_each(|errors| drop(tokio::spawn(keep_log(errors, Arc::clone(log)))));
            ().serve(child).await
        }
        Address::Url { url, headers } => {
            // This fails only when a provider is installed already, which serves as well.
            #[allow(deprecated, reason = "ring needs no C++ or NASM to build")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            let headers = reqwest::header::HeaderMap::try_from(
                &headers.clone().into_iter().collect::<std::collections::HashMap<_, _>>(),
            );
            let client = reqwest::Client::builder()
                .default_headers(headers.map_err(|error| format!("a header is wrong ({error})"))?);
            // A redirect would carry the headers to an address that the user has not seen.
            let client = client
                .redirect(reqwest::redirect::Policy::none())
                .build()
                .map_err(|error| error.to_string())?;
            let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
            ().serve(StreamableHttpClientTransport::with_client(client, config)).await
        }
    };
    connected.map_err(|error| error.to_string())
}

async fn keep_log(mut errors: tokio::process::ChildStderr, log: Log) {
    let mut part = [0; 1024];
    while let Ok(count @ 1..) = errors.read(&mut part).await {
        let mut log = log.lock();
        log.extend(&part[..count]);
        let excess = log.len().saturating_sub(KEPT_LOG_BYTES);
        log.drain(..excess);
    }
}

fn wait<T>(
    limit: Duration,
    cancelled: &dyn Fn() -> bool,
    work: impl Future<Output = Outcome<T>>,
) -> Outcome<T> {
    RUNTIME.block_on(async {
        let stopped = async {
            while !cancelled() {
                tokio::time::sleep(POLL).await;
            }
        };
        tokio::select! {
            outcome = work => outcome,
            () = stopped => Err("the user stopped it".into()),
            () = tokio::time::sleep(limit) => Err(format!("it gave no answer in {} s", limit.as_secs())),
        }
    })
}

fn failure(message: String, log: &Log) -> Failure {
    Failure::new(Code::ToolFailed, message)
        .with_evidence(String::from_utf8_lossy(&log.lock()).lines().map(str::to_owned))
}

fn text_of(result: &Value) -> String {
    let part = |part: &Value| match (
        part["text"].as_str().or(part["resource"]["text"].as_str()),
        part["uri"].as_str(),
    ) {
        (Some(text), _) | (None, Some(text)) => text.to_owned(),
        _ => format!("[{} content, which the model is not given]", part["type"].as_str().unwrap_or("other")),
    };
    let parts: Vec<_> = result["content"].as_array().into_iter().flatten().map(part).collect();
    match &result["structuredContent"] {
        structured if parts.is_empty() && !structured.is_null() => structured.to_string(),
        _ => parts.join("\n"),
    }
}
