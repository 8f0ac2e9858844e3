//! Reads OpenAI's requests. What would change the answer and cannot be done is refused.

use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::tools::ToolChoice;
use plimsoll_core::{Failure, Result, Settings, keys};
use serde::Deserialize;
use serde_json::Value;

use super::messages;
use crate::generation::Asked;
use crate::reading::{self, Raw, choose_tools, parse};
use crate::{constraints, sampling, unsupported};

/// OpenAI's default for `/v1/completions`.
const COMPLETION_TOKENS: u32 = 16;

#[derive(Deserialize)]
struct Request {
    model: Option<String>,
    stream: Option<bool>,
    tools: Option<Vec<ToolEntry>>,
    parallel_tool_calls: Option<bool>,
}

#[derive(Deserialize)]
struct ToolEntry {
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    description: Option<String>,
    parameters: Option<Raw>,
}

/// With whether a stream ends in its usage.
pub fn chat(body: &[u8]) -> Result<(Asked, bool)> {
    let (mut request, fields): (Request, _) = parse(body)?;
    let conversation = conversation(&mut request, &fields)?;
    asked(request, &fields, conversation, Settings::default())
}

pub fn completion(body: &[u8]) -> Result<(Asked, bool)> {
    let (request, fields): (Request, _) = parse(body)?;
    let only = fields["prompt"]
        .as_array()
        .filter(|prompts| prompts.len() == 1)
        .map_or(&fields["prompt"], |prompts| &prompts[0]);
    let prompt = only.as_str().ok_or_else(|| Failure::invalid("prompt must be one text."))?;
    if request.tools.as_ref().is_some_and(|tools| !tools.is_empty()) {
        return Err(unsupported::by_name("tools"));
    }
    let mut conversation = Conversation { is_raw: true, ..vec![Turn::new(Role::User, prompt)].into() };
    constraints::apply(&mut conversation, &fields)?;
    asked(request, &fields, conversation, Settings::default().with(&keys::N_PREDICT, COMPLETION_TOKENS))
}

/// From an array of messages, or a whole request with its tools, its schema and its sampling.
pub fn request_from_json(json: &str) -> Result<(Conversation, Settings)> {
    let whole = if json.trim_start().starts_with('[') {
        format!("{{\"messages\": {json}}}")
    } else {
        json.to_owned()
    };
    let (Asked { conversation, sampling, .. }, _) = chat(whole.as_bytes())?;
    Ok((conversation, sampling))
}

fn conversation(request: &mut Request, fields: &Value) -> Result<Conversation> {
    let tool =
        |ToolEntry { function }| reading::tool(function.name, function.description, function.parameters);
    let mut conversation = Conversation {
        tools: request.tools.take().into_iter().flatten().map(tool).collect(),
        allows_parallel_calls: request.parallel_tool_calls.unwrap_or(true),
        ..messages::turns(&fields["messages"])?.into()
    };
    let (given, named) = (&fields["tool_choice"], fields["tool_choice"]["function"]["name"].as_str());
    let choice = match named {
        Some(_) => Some(ToolChoice::Required),
        None => Option::deserialize(given)
            .map_err(|_| Failure::invalid("tool_choice must be auto, none, required or one function."))?,
    };
    conversation.allows_parallel_calls &= named.is_none();
    choose_tools(&mut conversation, choice.unwrap_or_default(), named)?;
    constraints::apply(&mut conversation, fields)?;
    Ok(conversation)
}

fn asked(
    request: Request,
    fields: &Value,
    conversation: Conversation,
    defaults: Settings,
) -> Result<(Asked, bool)> {
    unsupported::refuse(fields)?;
    let sampling = defaults.merged(&sampling::read(fields)?);
    let asked = Asked {
        model: request.model.unwrap_or_default(),
        conversation,
        sampling,
        is_stream: request.stream.unwrap_or(false),
    };
    Ok((asked, fields["stream_options"]["include_usage"] == true))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(json: &str) -> String {
        request_from_json(json).unwrap_err().message
    }

    #[test]
    fn text_parts_and_a_whole_request_are_read() {
        let request =
            r#"{"messages": [{"role": "developer", "content": [{"type": "text", "text": "Be brief."}]}]}"#;
        assert_eq!(request_from_json(request).unwrap().0.turns, [Turn::new(Role::System, "Be brief.")]);
    }

    #[test]
    fn what_cannot_be_sent_is_named_and_never_dropped() {
        let with = |part: &str| {
            refusal(&format!(
                r#"[{{"role": "user", "content": "a"}}, {{"role": "user", "content": [{part}]}}]"#
            ))
        };
        assert!(with(r#"{"type": "input_audio"}"#).contains("message 2 has a part that is not text"));
        assert!(
            with(r#"{"type": "image_url", "image_url": {"url": "file:///a.png"}}"#)
                .contains("by its address")
        );
        assert!(refusal(r#"[{"role": "tool", "content": "a"}]"#).contains("tool_call_id"));
        assert!(refusal("[]").contains("one message") && refusal(&"[".repeat(100_000)).contains("recursion"));
    }

    #[test]
    fn a_history_is_made_to_alternate_and_half_an_emoji_is_replaced() {
        let messages = r#"[{"role": "user", "content": "\ud83d\ude00 \\ud83d \ud83d"}, {"role": "system", "content": "Note"}]"#;
        assert_eq!(
            request_from_json(messages).unwrap().0.turns,
            [Turn::new(Role::User, "😀 \\ud83d \u{FFFD}\n\nNote")]
        );
    }

    #[test]
    fn only_sampling_fields_become_settings() {
        let body = r#"{"messages": [{"role": "user", "content": "a"}], "temperature": 0, "stop": "[x]", "seed": 4294967297,
            "ctx-size": 9, "n_ctx": 9, "mmproj": "a", "chat-template-file": "b", "n": 1, "logprobs": false}"#;
        let sampling = chat(body.as_bytes()).unwrap().0.sampling;
        assert_eq!(json!(sampling), json!({ "temp": 0.0, "stop": ["[x]"], "seed": 1 }));
    }
}
