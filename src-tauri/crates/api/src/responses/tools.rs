//! The Responses API's tools as the plain functions that a chat template knows, and back.

use plimsoll_core::chat::Conversation;
use plimsoll_core::tools::Tool;
use plimsoll_core::{Failure, Result};
use serde_json::{Value, json};

use crate::reading::leave_out_tool;

/// The one argument of a custom tool, which takes free text.
pub const INPUT: &str = "input";
const MOST_NAME_BYTES: usize = 256;

/// How the client knows a tool.
#[derive(Clone, Default)]
pub struct Origin {
    /// As the model knows it.
    pub full_name: String,
    pub name: String,
    pub namespace: Option<String>,
    pub is_custom: bool,
}

/// Of a call or a choice of tool, as the model knows it. Two namespaces may each have a tool of one name.
pub fn full_name(item: &Value) -> Option<String> {
    Some(joined(item["namespace"].as_str(), item["name"].as_str()?))
}

fn joined(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(|| name.into(), |namespace| format!("{}__{name}", namespace.trim_end_matches('_')))
}

pub fn add_all(
    conversation: &mut Conversation,
    origins: &mut Vec<Origin>,
    tools: &Value,
    namespace: Option<&str>,
) -> Result<()> {
    for tool in tools.as_array().into_iter().flatten() {
        let kind = tool["type"].as_str().unwrap_or("function");
        if !["function", "custom", "namespace"].contains(&kind) {
            leave_out_tool(conversation, kind);
            continue;
        }
        let name = tool["name"].as_str().filter(|name| name.len() <= MOST_NAME_BYTES).ok_or_else(|| {
            Failure::invalid(format!(
                "Each tool of the type {kind} needs a name of up to {MOST_NAME_BYTES} bytes."
            ))
        })?;
        let (full_name, mut description) =
            (joined(namespace, name), tool["description"].as_str().unwrap_or_default().to_owned());
        let parameters = match kind {
            "namespace" => {
                let first = conversation.tools.len();
                add_all(conversation, origins, &tool["tools"], Some(name))?;
                // A template has no place for a group of tools.
                if let Some(tool) = conversation.tools.get_mut(first).filter(|_| !description.is_empty()) {
                    tool.description += &format!("\n\nAbout all the tools of {name}: {description}");
                }
                continue;
            }
            "custom" => {
                let mut input = json!({ "type": "string" });
                match (tool["format"]["syntax"].as_str(), tool["format"]["definition"].as_str()) {
                    (Some("regex"), Some(pattern)) => input["pattern"] = json!(format!("^(?:{pattern})$")),
                    (_, Some(grammar)) => {
                        description += &format!("\n\nIts input must follow this grammar:\n{grammar}");
                        conversation.add_note(
                            "The model was shown the Lark grammar of a custom tool, but Plimsoll does not \
                             make it follow that grammar.",
                        );
                    }
                    _ => {}
                }
                json!({ "type": "object", "properties": { INPUT: input }, "required": [INPUT], "additionalProperties": false })
            }
            _ if tool["parameters"].is_null() => json!({ "type": "object", "properties": {} }),
            _ => tool["parameters"].clone(),
        };
        let (name, namespace) = (name.to_owned(), namespace.map(str::to_owned));
        origins.push(Origin { full_name: full_name.clone(), name, namespace, is_custom: kind == "custom" });
        conversation.tools.push(Tool { name: full_name, description, parameters: parameters.to_string() });
    }
    Ok(())
}

/// As much of a custom tool's input as the start of its arguments has.
pub fn input_so_far(arguments: &str) -> String {
    let string = arguments.split_once(':').map_or("", |(_, rest)| rest.trim_start());
    if let Some(Ok(whole)) = serde_json::Deserializer::from_str(string).into_iter().next() {
        return whole;
    }
    // It may end inside an escape, of which the longest is a pair of surrogates.
    let ends = (string.len().saturating_sub(12)..=string.len()).rev();
    ends.filter_map(|end| serde_json::from_str(&format!("{}\"", string.get(..end)?)).ok())
        .next()
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_custom_input_only_ever_grows() {
        let (arguments, whole) = (r#"{"input": "a:\n\"é\ud83d\ude00\\"}"#, "a:\n\"é😀\\");
        let parts: Vec<_> =
            arguments.char_indices().map(|(end, _)| input_so_far(&arguments[..end])).collect();
        assert!(parts.windows(2).all(|pair| pair[1].starts_with(&pair[0])), "{parts:?}");
        assert_eq!((&*parts[14], &*input_so_far(arguments)), ("a:", whole));
    }
}
