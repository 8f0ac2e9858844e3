//! Reads OpenAI's requests. What would change the answer and cannot be done is refused.

use plimsoll_core::chat::Conversation;
use plimsoll_core::tokens::{Infill, RawPrompt, Span};
use plimsoll_core::{Failure, Result, Settings, keys};
use serde::Deserialize;
use serde_json::Value;

use super::messages;
use crate::generation::{Asked, MOST_REPLIES};
use crate::reading::{self, Raw, choose_openai_tools, complete_history, fields_of, leave_out_tool, parse};
use crate::{constraints, sampling, unsupported};

/// OpenAI's default for `/v1/completions`.
const COMPLETION_TOKENS: u32 = 16;

/// The part of a request whose text is kept as it was written.
#[derive(Deserialize)]
pub struct Tools {
    tools: Option<Vec<ToolEntry>>,
}

#[derive(Deserialize)]
struct ToolEntry {
    r#type: Option<String>,
    function: Option<Function>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    description: Option<String>,
    parameters: Option<Raw>,
}

/// With its loose fields.
pub fn chat(body: &[u8]) -> Result<(Asked, Value)> {
    let (tools, fields) = parse(body)?;
    let conversation = conversation(tools, &fields)?;
    let fields = unsupported::without(fields, &["logprobs", "top_logprobs"]);
    Ok((Asked::new(&fields, vec![conversation], Settings::default())?, fields))
}

pub fn completion(body: &[u8]) -> Result<(Asked, Value)> {
    let fields = fields_of(body)?;
    let prompts = reading::prompts(&fields["prompt"]).filter(|prompts| !prompts.is_empty());
    let prompts = prompts
        .ok_or_else(|| Failure::invalid("prompt must be a text, token numbers, or a list of either."))?;
    if prompts.len() > MOST_REPLIES {
        return Err(Failure::invalid(format!("A request may have up to {MOST_REPLIES} prompts.")));
    }
    if fields["tools"].as_array().is_some_and(|tools| !tools.is_empty()) {
        return Err(unsupported::by_name("tools"));
    }
    let mut common = Conversation::default();
    constraints::apply(&mut common, &fields)?;
    common.top_logprobs = match &fields["logprobs"] {
        Value::Bool(is_wanted) => sampling::top_logprobs(*is_wanted, &fields["top_logprobs"])?,
        top => sampling::top_logprobs(!top.is_null(), top)?,
    };
    let conversation =
        |spans| Ok(Conversation { raw: Some(raw_prompt(spans, &fields["suffix"])?), ..common.clone() });
    let conversations = prompts.into_iter().map(conversation).collect::<Result<_>>()?;
    let fields = unsupported::without(fields, &["logprobs", "top_logprobs", "suffix"]);
    let defaults = Settings::default().with(&keys::N_PREDICT, COMPLETION_TOKENS);
    Ok((Asked::new(&fields, conversations, defaults)?, fields))
}

/// With a `suffix`, the reply is what goes between the two.
pub fn raw_prompt(spans: Vec<Span>, suffix: &Value) -> Result<RawPrompt> {
    match (&spans[..], suffix) {
        (_, Value::Null) => Ok(RawPrompt::Spans(spans)),
        (_, empty) if empty == "" => Ok(RawPrompt::Spans(spans)),
        ([Span::Text(prefix)], Value::String(suffix)) => Ok(RawPrompt::Infill(Infill {
            prefix: prefix.clone(),
            suffix: suffix.clone(),
            files: Vec::new(),
        })),
        _ => Err(Failure::invalid("With a suffix, both it and the prompt must be texts.")),
    }
}

/// From an array of messages, or a whole request with its tools, its schema and its sampling. A person gave it, so an
/// image that cannot be seen is refused, and a last reply counts as finished.
pub fn request_from_json(json: &str) -> Result<(Conversation, Settings)> {
    let whole = if json.trim_start().starts_with('[') {
        format!("{{\"messages\": {json}}}")
    } else {
        json.to_owned()
    };
    let (Asked { mut conversations, count, sampling, .. }, fields) = chat(whole.as_bytes())?;
    if count > 1 {
        return Err(unsupported::by_name("n"));
    }
    let mut conversation = Conversation { may_lose_images: false, ..conversations.remove(0) };
    conversation
        .turns
        .iter_mut()
        .for_each(|turn| turn.is_unfinished &= fields["continue_final_message"] == true);
    Ok((conversation, sampling))
}

pub fn conversation(Tools { tools }: Tools, fields: &Value) -> Result<Conversation> {
    let mut conversation = messages::read(&fields["messages"])?;
    let (opens, continues) = (&fields["add_generation_prompt"], &fields["continue_final_message"]);
    if *opens == true && *continues == true {
        return Err(Failure::invalid(
            "add_generation_prompt and continue_final_message cannot both be true.",
        ));
    }
    complete_history(&mut conversation, *opens != true && *continues != false);
    for ToolEntry { r#type, function } in tools.into_iter().flatten() {
        match (function, r#type.filter(|kind| kind != "function")) {
            (Some(it), _) => conversation.tools.push(reading::tool(it.name, it.description, it.parameters)),
            (None, Some(kind)) => leave_out_tool(&mut conversation, &kind),
            (None, None) => {
                return Err(Failure::invalid("Each tool of the type function needs the field function."));
            }
        }
    }
    choose_openai_tools(&mut conversation, fields, |tool| {
        Some(tool["function"]["name"].as_str()?.to_owned())
    })?;
    constraints::apply(&mut conversation, fields)?;
    conversation.top_logprobs = sampling::top_logprobs(fields["logprobs"] == true, &fields["top_logprobs"])?;
    Ok(conversation)
}

#[cfg(test)]
mod tests {
    use plimsoll_core::chat::{Role, Turn};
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
        assert!(with("{}").contains("message 2 has a part with no type"));
        assert!(
            with(r#"{"type": "image_url", "image_url": {"url": "file:///a.png"}}"#)
                .contains("by its address")
        );
        let notes = |json| request_from_json(json).unwrap().0.notes.concat();
        assert!(notes(r#"[{"role": "user", "content": [{"type": "input_audio"}]}]"#).contains("input_audio"));
        assert!(notes(r#"[{"role": "tool", "content": "a"}]"#).contains("has no call before it"));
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
