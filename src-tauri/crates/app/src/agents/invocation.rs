//! The variables and arguments that point an agent at a server. They last for one run.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Agent, AgentModel, AgentServer};

/// A CPU can take an hour to read a long history.
const PATIENCE_MS: u32 = 6 * 60 * 60 * 1000;
const KEY_VARIABLE: &str = "PLIMSOLL_API_KEY";

/// They would send Claude Code's requests elsewhere, or send the user's own key here.
const CLAUDE_CLEARED: [&str; 4] =
    ["ANTHROPIC_API_KEY", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];

#[derive(Default)]
pub struct Invocation {
    /// They go before the user's own. None holds the key, since other users can list a program's arguments.
    pub arguments: Vec<String>,
    pub environment: BTreeMap<&'static str, String>,
    /// The text of a file for the flag `--settings`, which holds the key.
    pub settings: Option<String>,
}

impl Invocation {
    /// `inherited` gives a variable of the user's.
    pub fn new(
        agent: Agent,
        server: &AgentServer,
        model: &AgentModel,
        inherited: impl Fn(&str) -> Option<String>,
    ) -> Self {
        // Agents insist on some key.
        let key = if server.key.is_empty() { "none" } else { &server.key };
        let mut invocation = match agent {
            Agent::Claude => claude(&server.url, key, model),
            Agent::Codex => codex(&server.url, key, model),
            Agent::Opencode => opencode(&server.url, key, model),
        };
        // A proxy would get the prompts, and then ask its own machine.
        let own = inherited("no_proxy").or_else(|| inherited("NO_PROXY")).filter(|hosts| !hosts.is_empty());
        let direct = match own {
            Some(all) if all == "*" => all,
            Some(hosts) => format!("{hosts},{}", server.host()),
            None => server.host(),
        };
        invocation.environment.extend(["NO_PROXY", "no_proxy"].map(|name| (name, direct.clone())));
        // The `env` of the user's settings.json beats the real variables, and this beats that.
        invocation.settings =
            (agent == Agent::Claude).then(|| json!({ "env": invocation.environment }).to_string());
        invocation
    }
}

/// Agents keep this much of the context free, so their usual 32,000 would leave nothing of a small one.
fn longest_reply(model: &AgentModel) -> u32 {
    (model.context_tokens / 8).min(32_000)
}

fn claude(url: &str, key: &str, model: &AgentModel) -> Invocation {
    let mut environment = BTreeMap::from([
        ("ANTHROPIC_BASE_URL", url.into()),
        ("CLAUDE_CODE_MAX_CONTEXT_TOKENS", model.context_tokens.to_string()),
        ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", longest_reply(model).to_string()),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
        // Both put text into the prompt that changes from one request to the next.
        ("CLAUDE_CODE_ATTRIBUTION_HEADER", "0".into()),
        ("CLAUDE_CODE_TOTAL_TOKENS_REMINDER", "off".into()),
    ]);
    let models = [
        "ANTHROPIC_MODEL",
        "ANTHROPIC_DEFAULT_OPUS_MODEL",
        "ANTHROPIC_DEFAULT_SONNET_MODEL",
        "ANTHROPIC_DEFAULT_HAIKU_MODEL",
        "CLAUDE_CODE_SUBAGENT_MODEL",
    ];
    environment.extend(models.map(|name| (name, model.name.clone())));
    let waits = ["API_TIMEOUT_MS", "CLAUDE_STREAM_IDLE_TIMEOUT_MS", "CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS"];
    environment.extend(waits.map(|name| (name, PATIENCE_MS.to_string())));
    environment.extend(CLAUDE_CLEARED.map(|name| (name, String::new())));
    environment.insert("ANTHROPIC_AUTH_TOKEN", key.into());
    Invocation { environment, ..Invocation::default() }
}

fn codex(url: &str, key: &str, model: &AgentModel) -> Invocation {
    // JSON's texts and numbers are TOML's too.
    let settings: [(&str, Value); 11] = [
        ("model", json!(model.name)),
        ("model_provider", json!("plimsoll")),
        ("model_providers.plimsoll.name", json!("Plimsoll")),
        ("model_providers.plimsoll.base_url", json!(format!("{url}/v1"))),
        ("model_providers.plimsoll.wire_api", json!("responses")),
        ("model_providers.plimsoll.env_key", json!(KEY_VARIABLE)),
        ("model_providers.plimsoll.stream_idle_timeout_ms", json!(PATIENCE_MS)),
        ("model_context_window", json!(model.context_tokens)),
        ("model_auto_compact_token_limit", json!(model.context_tokens - 2 * longest_reply(model))),
        // So that no one result takes it from under that limit to past the context.
        ("tool_output_token_limit", json!(longest_reply(model).min(10_000))),
        ("web_search", json!("disabled")),
    ];
    let arguments =
        settings.iter().flat_map(|(name, value)| ["-c".into(), format!("{name}={value}")]).collect();
    Invocation { arguments, environment: [(KEY_VARIABLE, key.into())].into(), settings: None }
}

fn opencode(url: &str, key: &str, model: &AgentModel) -> Invocation {
    let name = format!("plimsoll/{}", model.name);
    let limit = json!({ "context": model.context_tokens, "output": longest_reply(model) });
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "name": "Plimsoll",
        "options": { "baseURL": format!("{url}/v1"), "apiKey": format!("{{env:{KEY_VARIABLE}}}"), "timeout": PATIENCE_MS, "chunkTimeout": PATIENCE_MS },
        "models": { &model.name: { "name": model.name, "tool_call": true, "limit": limit } },
    });
    let config = json!({ "provider": { "plimsoll": provider }, "model": name, "small_model": name });
    let environment = [
        ("OPENCODE_CONFIG_CONTENT", config.to_string()),
        ("OPENCODE_DISABLE_MODELS_FETCH", "1".into()),
        (KEY_VARIABLE, key.into()),
    ];
    Invocation { environment: environment.into(), ..Invocation::default() }
}
