//! The fields of a request to llama-server, where a proxy puts them into every request.

use plimsoll_core::Value;
use plimsoll_core::settings::REQUEST_FIELDS;
use serde_json::json;

use crate::Outcome;
use crate::draft::Draft;
use crate::flags::{self, Meaning};
use crate::node::Node;
use crate::shell::plain::marked;

impl Draft<'_> {
    /// It wins over the command's flag, as in llama-server.
    pub fn request_field(&mut self, key: &str, value: &Node) {
        let text = value.to_string();
        let input = &format!("{key}: {text}");
        let texts = || match value {
            Node::List(items) => Value::List(items.iter().map(Node::to_string).collect()),
            _ => Value::List(vec![text.clone()]),
        };
        if let Some(missing) = marked(text.as_str().into()).unresolved {
            return self.note(input, Outcome::Invalid, format!("{missing} has no value in this text."));
        }
        match (key, text.as_str()) {
            _ if *value == Node::Null => self.ignore(key, "It is not set."),
            ("stop", _) => _ = self.set(input, "stop", texts()),
            ("dry_sequence_breakers", _) => _ = self.set(input, "dry-sequence-breaker", texts()),
            ("reasoning_effort", "none") => self.valued(input, "reasoning", "off"),
            ("reasoning_effort", _) => self.valued(input, "reasoning-effort", &text),
            ("reasoning_budget_tokens" | "thinking_budget_tokens", "-1") => {
                self.ignore(input, "That leaves the command's own budget.")
            }
            ("chat_template_kwargs", _) => {
                let variables = value.text().map_or_else(|| value.to_json().to_string(), str::to_owned);
                self.valued(input, "chat-template-kwargs", &variables);
            }
            // In llama-swap a dot leads into an object.
            _ if let Some(name) = key.strip_prefix("chat_template_kwargs.") => {
                self.valued(input, "chat-template-kwargs", &json!({ name: value.to_json() }).to_string());
            }
            _ if let Some((_, ours)) = REQUEST_FIELDS.iter().find(|(theirs, _)| *theirs == key) => {
                self.valued(input, ours, &text)
            }
            _ => match flags::find(&format!("--{key}")) {
                Some(flag) if let Meaning::Ignored(reason) = flag.meaning => {
                    self.ignore(if flag.is_secret { key } else { input }, reason)
                }
                _ => {
                    self.note(input, Outcome::Unknown, "Plimsoll has no setting for this field of a request.")
                }
            },
        }
    }
}
