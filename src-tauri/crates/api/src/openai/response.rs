//! A reply as one of OpenAI's completions, or as its chunks.

use axum::response::sse::Event;
use plimsoll_core::chat::{FinishReason, Reading, Reply};
use plimsoll_core::tools::ToolCall;
use serde_json::{Value, json};

use crate::errors::Dialect;
use crate::generation::{Writer, new_id, now_seconds, with_notes};

pub struct Completion {
    is_chat: bool,
    wants_usage: bool,
    id: String,
    created: u64,
    model: String,
}

impl Completion {
    pub fn new(is_chat: bool, wants_usage: bool) -> Self {
        let id = new_id(if is_chat { "chatcmpl-" } else { "cmpl-" });
        Self { is_chat, wants_usage, id, created: now_seconds(), model: String::new() }
    }

    fn envelope(&self, kind: &str, model: &str, choices: Value) -> Value {
        let object = if self.is_chat { kind } else { "text_completion" };
        json!({ "id": self.id, "object": object, "created": self.created, "model": model, "choices": choices })
    }

    /// `message` goes under `field` in a chat, and gives a plain completion its text.
    fn choices(&self, field: &str, message: Value, finish_reason: Option<&str>) -> Value {
        let (field, value) = if self.is_chat {
            (field, message)
        } else {
            ("text", json!(message["content"].as_str().unwrap_or_default()))
        };
        json!([{ "index": 0, field: value, "logprobs": null, "finish_reason": finish_reason }])
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> Value {
        self.envelope("chat.completion.chunk", &self.model, self.choices("delta", delta, finish_reason))
    }
}

impl Writer for Completion {
    fn whole(&self, model: &str, reply: &Reply) -> Value {
        let content = Some(&reply.text).filter(|text| !text.is_empty() || reply.tool_calls.is_empty());
        let mut message = json!({ "role": "assistant", "content": content, "refusal": null });
        if !reply.reasoning.is_empty() {
            message["reasoning_content"] = json!(reply.reasoning);
        }
        if !reply.tool_calls.is_empty() {
            message["tool_calls"] = reply.tool_calls.iter().map(call).collect();
        }
        let mut completion = self.envelope(
            "chat.completion",
            model,
            self.choices("message", message, Some(finish_reason(reply))),
        );
        completion["usage"] = usage(reply);
        with_notes(completion, reply)
    }

    fn begin(&mut self, model: &str, _: Reading) -> Vec<Event> {
        self.model = model.to_owned();
        events([self.chunk(json!({ "role": "assistant", "content": "" }), None)])
    }

    fn add(&mut self, reasoning: &str, text: &str) -> Vec<Event> {
        let parts = [("reasoning_content", reasoning), ("content", text)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty());
        events(parts.map(|(field, text)| self.chunk(json!({ field: text }), None)))
    }

    fn end(&mut self, reply: &Reply) -> Vec<Event> {
        let calls = reply.tool_calls.iter().map(call).enumerate().map(|(index, mut call)| {
            call["index"] = json!(index);
            self.chunk(json!({ "tool_calls": [call] }), None)
        });
        let last = with_notes(self.chunk(json!({}), Some(finish_reason(reply))), reply);
        let mut totals = self.envelope("chat.completion.chunk", &self.model, json!([]));
        totals["usage"] = usage(reply);
        let mut all = events(calls.chain([last]).chain(self.wants_usage.then_some(totals)));
        all.push(Event::default().data("[DONE]"));
        all
    }
}

fn events(chunks: impl IntoIterator<Item = Value>) -> Vec<Event> {
    chunks.into_iter().map(|chunk| Dialect::OpenAi.event(&chunk)).collect()
}

fn call(ToolCall { id, name, arguments }: &ToolCall) -> Value {
    json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
}

fn finish_reason(reply: &Reply) -> &'static str {
    match reply.finish_reason {
        FinishReason::Length => "length",
        _ if reply.tool_calls.is_empty() => "stop",
        _ => "tool_calls",
    }
}

fn usage(Reply { usage, .. }: &Reply) -> Value {
    json!({
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.generated_tokens,
        "total_tokens": usage.prompt_tokens + usage.generated_tokens,
        "prompt_tokens_details": { "cached_tokens": usage.reused_tokens },
    })
}
