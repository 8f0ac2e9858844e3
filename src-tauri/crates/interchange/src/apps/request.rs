//! The fields of a request to llama-server, where a proxy puts them into every request.

use plimsoll_core::Value;
use plimsoll_core::settings::REQUEST_FIELDS;
use serde_json::json;

use crate::Outcome;
use crate::draft::Draft;
use crate::flags::{self, Meaning};
use crate::node::Node;
use crate::shell::plain::marked;

/// It wins over the command's flag, as in llama-server.
pub fn read_field(draft: &mut Draft, key: &str, value: &Node) {
    let text = value.to_string();
    let input = &format!("{key}: {text}");
    let texts = || match value {
        Node::List(items) => Value::List(items.iter().map(Node::to_string).collect()),
        _ => Value::List(vec![text.clone()]),
    };
    if let Some(missing) = marked(text.as_str().into()).unresolved {
        return draft.note(input, Outcome::Invalid, format!("{missing} has no value in this text."));
    }
    match (key, text.as_str()) {
        _ if *value == Node::Null => draft.ignore(key, "It is not set."),
        ("stop", _) => _ = draft.set(input, "stop", texts()),
        ("dry_sequence_breakers", _) => _ = draft.set(input, "dry-sequence-breaker", texts()),
        ("reasoning_effort", "none") => draft.valued(input, "reasoning", "off"),
        ("reasoning_effort", _) => draft.valued(input, "reasoning-effort", &text),
        ("reasoning_budget_tokens" | "thinking_budget_tokens", "-1") => {
            draft.ignore(input, "-1 keeps the reasoning budget that the command sets, so nothing changes.")
        }
        ("chat_template_kwargs", _) => {
            let variables = value.text().map_or_else(|| value.to_json().to_string(), str::to_owned);
            draft.valued(input, "chat-template-kwargs", &variables);
        }
        // In llama-swap a dot leads into an object.
        _ if let Some(name) = key.strip_prefix("chat_template_kwargs.") => {
            draft.valued(input, "chat-template-kwargs", &json!({ name: value.to_json() }).to_string());
        }
        _ if let Some((_, ours)) = REQUEST_FIELDS.iter().find(|(theirs, _)| *theirs == key) => {
            draft.valued(input, ours, &text)
        }
        _ => match flags::find(&format!("--{key}")) {
            Some(flag) if let Meaning::Ignored(reason) = flag.meaning => {
                draft.ignore(if flag.is_secret { key } else { input }, reason)
            }
            _ => draft.note(input, Outcome::Unknown, "Plimsoll has no setting for this field of a request."),
        },
    }
}
