//! The `mcpServers` JSON that servers' own instructions give.

use std::collections::BTreeMap;

use plimsoll_core::units::{MIB, bytes};
use plimsoll_core::{Failure, Result};
use serde::Deserialize;
use serde_json::Value;

const MAX_CONFIG_BYTES: u64 = MIB / 4;

#[derive(Debug, Clone, PartialEq)]
pub enum Address {
    Command {
        program: String,
        arguments: Vec<String>,
        variables: BTreeMap<String, String>,
        folder: Option<String>,
    },
    Url {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(alias = "transport")]
    r#type: String,
    command: Option<String>,
    args: Vec<Value>,
    env: BTreeMap<String, Value>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: BTreeMap<String, Value>,
}

/// Each entry by its name, checked. Takes the whole file, its `mcpServers` or `servers`, or an entry with its name.
pub fn parse_servers(text: &str) -> Result<BTreeMap<String, Value>> {
    let refuse = |reason: String| Failure::invalid(format!("No server was added: {reason}."));
    if text.len() as u64 > MAX_CONFIG_BYTES {
        return Err(refuse(format!("the text is over {}", bytes(MAX_CONFIG_BYTES))));
    }
    let text = text.trim_start_matches('\u{feff}').trim().trim_end_matches(',');
    let whole = if text.starts_with('"') { format!("{{{text}}}") } else { text.to_owned() };
    let file: Value =
        serde_json::from_str(&whole).map_err(|error| refuse(format!("the text is not JSON ({error})")))?;
    let servers = ["/mcpServers", "/servers", "/mcp/servers"]
        .iter()
        .find_map(|place| file.pointer(place))
        .unwrap_or(&file);
    let servers =
        servers.as_object().filter(|servers| !servers.is_empty() && servers.values().all(Value::is_object));
    let servers = servers
        .ok_or_else(|| refuse(r#"it should look like {"mcpServers": {"name": {"command": …}}}"#.into()))?;
    let checked = |(name, entry): (&String, &Value)| match Address::of(entry) {
        Ok(_) => Ok((name.clone(), entry.clone())),
        Err(reason) => Err(refuse(format!("{name} {reason}"))),
    };
    servers.iter().map(checked).collect()
}

impl Address {
    /// The reason completes a sentence that starts with the server's name.
    pub fn of(entry: &Value) -> std::result::Result<Self, String> {
        let entry = Entry::deserialize(entry).map_err(|error| format!("has a wrong field: {error}"))?;
        let text = |value: Value| match value {
            Value::String(text) if text.contains("${input:") || text.contains("${env:") => {
                Err(format!("has the placeholder {text}. Put its value there"))
            }
            Value::String(text) => Ok(text),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            other => Err(format!("has {other} where text belongs")),
        };
        let texts = |map: BTreeMap<String, Value>| {
            map.into_iter()
                .map(|(name, value)| Ok((name, text(value)?)))
                .collect::<std::result::Result<_, String>>()
        };
        match (entry.command.filter(|command| !command.trim().is_empty()), entry.url) {
            (Some(program), None) => Ok(Self::Command {
                program,
                arguments: entry.args.into_iter().map(text).collect::<std::result::Result<_, _>>()?,
                variables: texts(entry.env)?,
                folder: entry.cwd,
            }),
            (None, Some(_)) if entry.r#type == "sse" => {
                Err("uses the old SSE transport. Use its Streamable HTTP address, which mostly ends in /mcp"
                    .into())
            }
            (None, Some(url)) if url.starts_with("http://") || url.starts_with("https://") => {
                Ok(Self::Url { url, headers: texts(entry.headers)? })
            }
            (None, Some(_)) => Err("has a url that does not start with http:// or https://".into()),
            _ => Err("needs either a command or a url".into()),
        }
    }

    /// All that decides what is run, with nothing hidden in control characters. A header's value is a secret,
    /// and runs nothing.
    pub fn describe(&self) -> String {
        let word = |word: &String| {
            let is_plain = !word.is_empty()
                && word.chars().all(|letter| letter.is_alphanumeric() || r"-_./\:@=,+".contains(letter));
            if is_plain { word.clone() } else { format!("{word:?}") }
        };
        match self {
            Self::Command { program, arguments, variables, folder } => {
                let variables =
                    variables.iter().map(|(name, value)| format!("{}={}", word(name), word(value)));
                let words: Vec<_> =
                    variables.chain([program].into_iter().chain(arguments).map(word)).collect();
                words.join(" ")
                    + &folder.as_ref().map(|folder| format!(" (in {})", word(folder))).unwrap_or_default()
            }
            Self::Url { url, headers } => {
                headers.keys().fold(word(url), |text, name| format!("{text} (with {})", word(name)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: &str =
        r#""files": {"command": "npx", "args": ["-y", "my files", 3, "a\u202eb"], "env": {"A": "1"}}"#;

    #[test]
    fn each_usual_wrapping_gives_the_same_command_and_hides_nothing() {
        for text in [
            format!(r#"{{"mcpServers": {{{ENTRY}}}}}"#),
            format!(r#"{{"servers": {{{ENTRY}}}}}"#),
            format!("{{{ENTRY}}}"),
            format!("{ENTRY},"),
        ] {
            let command = Address::of(&parse_servers(&text).unwrap()["files"]).unwrap().describe();
            assert_eq!(command, r#"A=1 npx -y "my files" 3 "a\u{202e}b""#);
        }
    }

    #[test]
    fn what_cannot_be_run_is_refused_with_its_cause() {
        for (text, cause) in [
            (r#"{"command": "npx"}"#, "should look like"),
            (r#"{"a": {"args": []}}"#, "a needs either"),
            (r#"{"a": {"command": "x", "args": "-y"}}"#, "wrong field"),
            (r#"{"a": {"type": "sse", "url": "http://localhost/sse"}}"#, "old SSE"),
            (r#"{"a": {"url": "file:///x"}}"#, "http://"),
            (r#"{"a": {"command": "x", "env": {"K": "${input:key}"}}}"#, "placeholder"),
            (&"[".repeat(100_000), "not JSON"),
        ] {
            assert!(parse_servers(text).unwrap_err().message.contains(cause), "{cause}");
        }
    }
}
