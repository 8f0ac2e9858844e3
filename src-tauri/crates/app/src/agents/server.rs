//! The server that an agent is to use: finding the one that runs, and asking it about its model.

use std::time::Duration;

use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::{FoundServer, Home};
use reqwest::{RequestBuilder, Url};
use serde_json::Value;

/// One of ours answers at once, whatever it is doing.
const GREETING_TIME: Duration = Duration::from_secs(3);

pub struct AgentServer {
    pub url: String,
    /// Empty if it needs none.
    pub key: String,
}

/// What answers an agent's requests.
pub struct AgentModel {
    /// As a request gives it.
    pub name: String,
    /// The most that a request can have.
    pub context_tokens: u32,
    pub trained_tokens: Option<u32>,
    /// False if the server answers this name with another model, as a pinned one does.
    pub is_named: bool,
}

impl AgentServer {
    /// The newest of this data folder, with no key yet. None is sent until the server has shown that it is the one that
    /// was listed, since another program may have its port by now.
    pub async fn find(home: &Home) -> Result<Option<Self>> {
        for found in FoundServer::all(home) {
            let server = Self { url: found.url.clone(), key: String::new() };
            match server.get("/health", &[])?.timeout(GREETING_TIME).send().await {
                Err(error) if error.is_timeout() => {}
                Err(_) => found.forget(),
                Ok(response) => match json_of(response).await["id"] == found.id {
                    true => return Ok(Some(server)),
                    false => found.forget(),
                },
            }
        }
        Ok(None)
    }

    /// With no `name`, the one that was used last.
    pub async fn model(&self, name: Option<&str>) -> Result<AgentModel> {
        let model = self.answerer(name).await?;
        // A request for its name may get other settings than it was last used with.
        if name.is_some() { Ok(model) } else { self.answerer(Some(&model.name)).await }
    }

    async fn answerer(&self, name: Option<&str>) -> Result<AgentModel> {
        let response = self.get("/props", &[("model", name.unwrap_or_default())])?.send().await;
        let mut answer = json_of(response.map_err(|error| self.unreachable(error))?).await;
        if let Some(error) = answer.get_mut("error") {
            error["code"] = error["plimsoll_code"].take();
            return Err(serde_json::from_value(error.take()).map_err(|error| self.unreachable(error))?);
        }
        let tokens = |value: &Value| u32::try_from(value.as_u64()?).ok();
        let known = name
            .or(answer["model_alias"].as_str())
            .zip(tokens(&answer["default_generation_settings"]["n_ctx"]));
        let (name, context_tokens) = known.ok_or_else(|| self.unreachable("its answer names no model"))?;
        Ok(AgentModel {
            name: name.into(),
            context_tokens,
            trained_tokens: tokens(&answer["n_ctx_train"]),
            is_named: answer["plimsoll_is_named"] == true,
        })
    }

    pub(super) fn host(&self) -> String {
        let host = Url::parse(&self.url).ok().and_then(|url| url.host_str().map(str::to_owned));
        host.unwrap_or_default().trim_matches(['[', ']']).into()
    }

    fn get(&self, route: &str, query: &[(&str, &str)]) -> Result<RequestBuilder> {
        // This fails only when a provider is installed already, which serves as well.
        #[allow(deprecated, reason = "ring needs no C++ or NASM to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let url = Url::parse_with_params(&format!("{}{route}", self.url), query)
            .map_err(|error| self.unreachable(error))?;
        let client =
            reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build();
        let request = client.map_err(|error| self.unreachable(error))?.get(url);
        Ok(if self.key.is_empty() { request } else { request.bearer_auth(&self.key) })
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::new(
            Code::Unknown,
            format!("The server at {} could not be asked for its model: {cause}.", self.url),
        )
    }
}

async fn json_of(response: reqwest::Response) -> Value {
    serde_json::from_slice(&response.bytes().await.unwrap_or_default()).unwrap_or_default()
}
