//! OpenAI's messages, as turns.

use plimsoll_core::chat::{Role, Turn};
use plimsoll_core::tools::ToolCall;
use plimsoll_core::{Failure, Result};
use serde_json::Value;

use crate::reading::{NO_ADDRESSES, add_document, add_image, excerpt, push_turn};

type Outcome<T> = std::result::Result<T, String>;

pub fn turns(messages: &Value) -> Result<Vec<Turn>> {
    let refuse = |reason: String| Failure::invalid(format!("The messages cannot be read: {reason}."));
    let messages = messages.as_array().filter(|array| !array.is_empty());
    let mut turns: Vec<Turn> = Vec::new();
    for (number, message) in
        (1..).zip(messages.ok_or_else(|| refuse("they must be an array of one message or more".into()))?)
    {
        let turn = turn(message).map_err(|reason| refuse(format!("message {number} {reason}")))?;
        push_turn(&mut turns, turn);
    }
    Ok(turns)
}

fn turn(message: &Value) -> Outcome<Turn> {
    let mut turn = match message["role"].as_str() {
        Some("system" | "developer") => Turn::new(Role::System, ""),
        Some("user") => Turn::new(Role::User, ""),
        Some("assistant") => Turn::new(Role::Assistant, ""),
        Some("tool") => Turn::result(message["tool_call_id"].as_str().ok_or("has no tool_call_id")?, ""),
        _ => {
            return Err(format!(
                "has the role {}, not system, user, assistant or tool",
                excerpt(&message["role"].to_string())
            ));
        }
    };
    turn.tool_calls =
        message["tool_calls"].as_array().into_iter().flatten().map(call).collect::<Outcome<_>>()?;
    match &message["content"] {
        Value::String(text) => turn.add_text(text),
        Value::Array(parts) => parts.iter().try_for_each(|part| add_part(&mut turn, part))?,
        Value::Null if matches!(turn.role, Role::Assistant | Role::Tool) => {}
        _ => return Err("has no text as its content".into()),
    }
    let reasoning = message["reasoning_content"].as_str().or(message["reasoning"].as_str());
    turn.reasoning_content = reasoning.unwrap_or_default().to_owned();
    Ok(turn)
}

fn add_part(turn: &mut Turn, part: &Value) -> Outcome<()> {
    fn data(url: &Value) -> Outcome<&str> {
        let inline =
            url.as_str().filter(|url| url.starts_with("data:")).and_then(|url| url.split_once(";base64,"));
        Ok(inline.ok_or(NO_ADDRESSES)?.1)
    }
    match (part["type"].as_str(), part["text"].as_str().or(part["refusal"].as_str())) {
        (Some("image_url"), _) => {
            add_image(turn, data(part["image_url"].get("url").unwrap_or(&part["image_url"]))?)
        }
        (Some("file"), _) => add_document(
            turn,
            part["file"]["filename"].as_str().unwrap_or("document"),
            data(&part["file"]["file_data"])?,
        ),
        (_, Some(text)) => {
            turn.add_text(text);
            Ok(())
        }
        _ => Err("has a part that is not text, an image or a file".into()),
    }
}

fn call(call: &Value) -> Outcome<ToolCall> {
    let arguments = match &call["function"]["arguments"] {
        Value::String(text) if text.trim().is_empty() => "{}".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    if !serde_json::from_str::<Value>(&arguments).is_ok_and(|value| value.is_object()) {
        return Err("has a tool call whose arguments are not a JSON object".into());
    }
    let (id, name) = call["id"]
        .as_str()
        .zip(call["function"]["name"].as_str())
        .ok_or("has a tool call without an id or a name")?;
    Ok(ToolCall { id: id.into(), name: name.into(), arguments })
}
