//! The fields of a request to llama-server, where a proxy puts them into every request.

use plimsoll_core::Value;
use serde_json::json;

use crate::Outcome;
use crate::draft::Draft;
use crate::flags::{self, Meaning};
use crate::node::Node;
use crate::shell::plain::marked;

const FIELDS: [(&str, &str); 24] = [
    ("temperature", "temp"),
    ("top_k", "top-k"),
    ("top_p", "top-p"),
    ("min_p", "min-p"),
    ("typical_p", "typical"),
    ("repeat_penalty", "repeat-penalty"),
    ("repeat_last_n", "repeat-last-n"),
    ("presence_penalty", "presence-penalty"),
    ("frequency_penalty", "frequency-penalty"),
    ("dry_multiplier", "dry-multiplier"),
    ("dry_base", "dry-base"),
    ("dry_allowed_length", "dry-allowed-length"),
    ("dry_penalty_last_n", "dry-penalty-last-n"),
    ("xtc_probability", "xtc-probability"),
    ("xtc_threshold", "xtc-threshold"),
    ("seed", "seed"),
    ("ignore_eos", "ignore-eos"),
    ("n_predict", "n-predict"),
    ("max_tokens", "n-predict"),
    ("max_completion_tokens", "n-predict"),
    ("reasoning_effort", "reasoning-effort"),
    ("reasoning_budget_tokens", "reasoning-budget"),
    ("thinking_budget_tokens", "reasoning-budget"),
    ("reasoning_budget_message", "reasoning-budget-message"),
];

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
            _ if let Some((_, ours)) = FIELDS.iter().find(|(theirs, _)| *theirs == key) => {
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
