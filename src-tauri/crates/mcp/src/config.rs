//! The `mcpServers` JSON that servers' own instructions give.

use std::collections::BTreeMap;

use plimsoll_core::units::{MIB, bytes};
use plimsoll_core::{Failure, Result};
use serde_json::Value;

use crate::placeholders::expand;
use crate::{HIDDEN, Outcome, replace_secrets};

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
    /// The reason completes a sentence that starts with the server's name. It quotes no value, since any may
    /// be a secret.
    pub fn of(entry: &Value) -> Outcome<Self> {
        let field = |names: &[&'static str]| {
            names.iter().map(|name| (*name, &entry[*name])).find(|(_, value)| !value.is_null())
        };
        let single = |names| field(names).map(|(name, value)| text(name, value)).transpose();
        let named = |name: &'static str| match &entry[name] {
            Value::Null => Ok(BTreeMap::new()),
            Value::Object(values) => {
                values.iter().map(|(key, value)| Ok((key.clone(), text(key, value)?))).collect()
            }
            _ => Err(format!(r#"has a wrong field: {name} should look like {{"NAME": "value"}}"#)),
        };
        let command = single(&["command"])?.filter(|command| !command.trim().is_empty());
        match (command, single(&["url", "serverUrl", "httpUrl"])?) {
            (Some(program), None) => Ok(Self::Command {
                program,
                arguments: match &entry["args"] {
                    Value::Null => Vec::new(),
                    Value::Array(all) => all.iter().map(|one| text("args", one)).collect::<Outcome<_>>()?,
                    _ => return Err(r#"has a wrong field: args should look like ["-y", "name"]"#.into()),
                },
                variables: named("env")?,
                folder: single(&["cwd"])?,
            }),
            (None, Some(_)) if single(&["type", "transport"])?.as_deref() == Some("sse") => {
                Err("uses the old SSE transport. Use its Streamable HTTP address, which mostly ends in /mcp"
                    .into())
            }
            (None, Some(url)) if ["http://", "https://", "${"].iter().any(|start| url.starts_with(start)) => {
                Ok(Self::Url { url, headers: named("headers")? })
            }
            (None, Some(_)) => Err("has a url that does not start with http:// or https://".into()),
            _ => Err("needs either a command or a url".into()),
        }
    }

    pub fn without_secrets(entry: &Value) -> Outcome<Self> {
        Self::of(&replace_secrets(entry, &mut |_| HIDDEN.into()))
    }

    /// With its placeholders filled in. Outside `env`, a name means that variable of `env`, if there is one.
    pub(crate) fn expanded(&self, of_user: &mut dyn FnMut(&str) -> Option<String>) -> Outcome<Self> {
        let mut values = |named: &BTreeMap<String, String>| -> Outcome<BTreeMap<_, _>> {
            named.iter().map(|(name, value)| Ok((name.clone(), expand(value, of_user)?))).collect()
        };
        match self {
            Self::Command { program, arguments, variables, folder } => {
                let variables = values(variables)?;
                let mut fill = |text: &String| {
                    expand(text, &mut |name| variables.get(name).cloned().or_else(|| of_user(name)))
                };
                Ok(Self::Command {
                    program: fill(program)?,
                    arguments: arguments.iter().map(&mut fill).collect::<Outcome<_>>()?,
                    folder: folder.as_ref().map(&mut fill).transpose()?,
                    variables,
                })
            }
            Self::Url { url, headers } => {
                Ok(Self::Url { headers: values(headers)?, url: expand(url, of_user)? })
            }
        }
    }

    /// All that decides what is run and sent, with nothing hidden in control characters.
    pub fn describe(&self) -> String {
        let word = |word: &String| {
            let is_plain = |letter: char| {
                letter.is_alphanumeric() || r"-_./\:@=,+?&~${}".contains(letter) || HIDDEN.contains(letter)
            };
            if !word.is_empty() && word.chars().all(is_plain) { word.clone() } else { format!("{word:?}") }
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
            Self::Url { url, headers } => headers.iter().fold(word(url), |text, (name, value)| {
                format!("{text} (with {}: {})", word(name), word(value))
            }),
        }
    }
}

fn text(field: &str, value: &Value) -> Outcome<String> {
    match value {
        Value::String(text) if text.contains("${input:") => {
            Err(format!("has the placeholder ${{input:…}} in {field}. Put its value there"))
        }
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(format!("has a wrong field: {field} should be text")),
    }
}
