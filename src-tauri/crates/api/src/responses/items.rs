//! The Responses API's items as turns. Their ids differ between sessions, and do not reach the prompt.

use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::tools::ToolCall;
use serde_json::{Value, json};

use super::tools::{INPUT, full_name};
use crate::openai::messages::{add_content, arguments_of, role_of};
use crate::reading::{Outcome, add_unknown, push_turn};

pub fn add(Conversation { turns, notes, .. }: &mut Conversation, item: &Value) -> Outcome<()> {
    let call_id = || item["call_id"].as_str().ok_or("has no call_id");
    let mut turn = Turn::new(Role::Assistant, "");
    match item["type"].as_str().unwrap_or("message") {
        "message" => {
            turn.role = role_of(item)?;
            add_content(&mut turn, notes, &item["content"])?;
        }
        "reasoning" => {
            let text_of = |parts: &Value| {
                let texts = parts.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
                Some(texts.collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())
            };
            // With neither, it is one that only OpenAI can read.
            let Some(text) = text_of(&item["content"]).or_else(|| text_of(&item["summary"])) else {
                return Ok(());
            };
            turn.reasoning_content = text;
        }
        kind @ ("function_call" | "custom_tool_call") => {
            let is_custom = kind == "custom_tool_call";
            let arguments = if is_custom {
                json!({ INPUT: item["input"] }).to_string()
            } else {
                arguments_of(&item["arguments"])
            };
            let name = full_name(item).ok_or("is a call without a name")?;
            turn.tool_calls.push(ToolCall { id: call_id()?.into(), name, arguments });
        }
        "function_call_output" | "custom_tool_call_output" => {
            turn = Turn::result(call_id()?, "");
            match &item["output"] {
                output @ (Value::String(_) | Value::Array(_)) => add_content(&mut turn, notes, output)?,
                other => turn.add_text(&other.to_string()),
            }
        }
        // Its tools are among the request's.
        "additional_tools" => return Ok(()),
        kind => {
            turn.role = Role::User;
            add_unknown(&mut turn, notes, kind, item["output"].as_str().or(item["text"].as_str()));
        }
    }
    push_turn(turns, turn);
    Ok(())
}
