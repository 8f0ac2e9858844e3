//! OpenAI's messages as turns. Ollama's differ only in a few names, and are read here too.

use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::tools::ToolCall;
use plimsoll_core::{Failure, Result};
use serde_json::{Value, json};

use crate::reading::{Outcome, add_document, add_image, add_unknown, excerpt, inline_data, push_turn};

pub fn read(messages: &Value) -> Result<Conversation> {
    let refuse = |reason: String| Failure::invalid(format!("The messages cannot be read: {reason}."));
    let messages = messages.as_array().filter(|array| !array.is_empty());
    let messages = messages.ok_or_else(|| refuse("they must be an array of one message or more".into()))?;
    let (mut conversation, mut unanswered) = (Conversation::default(), Vec::<ToolCall>::new());
    for (number, message) in (1..).zip(messages) {
        let turn = turn(message, number, &mut conversation.notes);
        let mut turn = turn.map_err(|reason| refuse(format!("message {number} {reason}")))?;
        if turn.role == Role::Assistant {
            unanswered.clone_from(&turn.tool_calls);
        } else if turn.role == Role::Tool {
            // A result that names no call answers the first that is open, of its tool if it names that.
            let tool = message["tool_name"].as_str().or(message["name"].as_str());
            let is_it = |call: &ToolCall| match turn.call_id.as_str() {
                "" => tool.is_none_or(|tool| tool == call.name),
                id => id == call.id,
            };
            if let Some(place) = unanswered.iter().position(is_it) {
                turn.call_id = unanswered.remove(place).id;
            }
        }
        push_turn(&mut conversation.turns, turn);
    }
    Ok(conversation)
}

pub fn role_of(message: &Value) -> Outcome<Role> {
    match message["role"].as_str() {
        Some("system" | "developer") => Ok(Role::System),
        Some("user") => Ok(Role::User),
        Some("assistant") => Ok(Role::Assistant),
        Some("tool" | "function") => Ok(Role::Tool),
        _ => Err(format!(
            "has the role {}, not system, user, assistant or tool",
            excerpt(&message["role"].to_string())
        )),
    }
}

fn turn(message: &Value, number: usize, notes: &mut Vec<String>) -> Outcome<Turn> {
    let mut turn = Turn::new(role_of(message)?, "");
    if turn.role == Role::Tool {
        turn.call_id = message["tool_call_id"].as_str().unwrap_or_default().into();
    }
    let older = Some(&message["function_call"]).filter(|call| call.is_object());
    let calls = message["tool_calls"].as_array().into_iter().flatten().chain(older).enumerate();
    turn.tool_calls =
        calls.map(|(place, it)| call(it, format!("c{number:05}x{place:02}"))).collect::<Outcome<_>>()?;
    for image in message["images"].as_array().into_iter().flatten() {
        add_image(&mut turn, inline_data(image).unwrap_or(image.as_str().unwrap_or_default()))?;
    }
    match &message["content"] {
        Value::Null if matches!(turn.role, Role::Assistant | Role::Tool) || !turn.images.is_empty() => {}
        content => add_content(&mut turn, notes, content)?,
    }
    message["refusal"]
        .as_str()
        .filter(|text| !text.is_empty())
        .into_iter()
        .for_each(|text| turn.add_text(text));
    let reasoning =
        ["reasoning_content", "reasoning", "thinking"].iter().find_map(|name| message[name].as_str());
    turn.reasoning_content = reasoning.unwrap_or_default().to_owned();
    Ok(turn)
}

/// A text, or a list of the parts of either of OpenAI's APIs.
pub fn add_content(turn: &mut Turn, notes: &mut Vec<String>, content: &Value) -> Outcome<()> {
    match content {
        Value::String(text) => turn.add_text(text),
        Value::Array(parts) => parts.iter().try_for_each(|part| add_part(turn, notes, part))?,
        _ => return Err("has no text as its content".into()),
    }
    Ok(())
}

fn add_part(turn: &mut Turn, notes: &mut Vec<String>, part: &Value) -> Outcome<()> {
    let file = part.get("file").unwrap_or(part);
    match (part["type"].as_str(), part["text"].as_str().or(part["refusal"].as_str())) {
        (Some("image_url" | "input_image"), _) => {
            add_image(turn, inline_data(part["image_url"].get("url").unwrap_or(&part["image_url"]))?)?
        }
        (Some("file" | "input_file"), _) => add_document(
            turn,
            file["filename"].as_str().unwrap_or("document"),
            inline_data(&file["file_data"])?,
        )?,
        (_, Some(text)) => turn.add_text(text),
        (Some(kind), None) => add_unknown(turn, notes, kind, None),
        (None, None) => return Err("has a part with no type and no text".into()),
    }
    Ok(())
}

fn call(call: &Value, spare_id: String) -> Outcome<ToolCall> {
    let inner =
        ["function", "custom"].iter().map(|kind| &call[kind]).find(|it| it.is_object()).unwrap_or(call);
    let name = inner["name"].as_str().ok_or("has a tool call without a name")?;
    let arguments = inner
        .get("input")
        .map_or_else(|| arguments_of(&inner["arguments"]), |input| json!({ "input": input }).to_string());
    let id = call["id"].as_str().filter(|id| !id.is_empty()).map_or(spare_id, str::to_owned);
    Ok(ToolCall { id, name: name.into(), arguments })
}

pub fn arguments_of(given: &Value) -> String {
    match given {
        Value::Null => "{}".into(),
        Value::String(text) if text.trim().is_empty() => "{}".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
