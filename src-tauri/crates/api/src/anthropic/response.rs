//! A reply as one of Anthropic's messages, or as its events.

use plimsoll_core::chat::{Delta, FinishReason, Reading, Reply};
use plimsoll_core::tools::{CallDelta, ToolCall};
use serde_json::{Value, json};

use crate::generation::{Answerer, Writer, new_id, with_notes};

pub struct Message {
    id: String,
    most_tokens: u32,
    /// The block that is being streamed, as it started.
    open: Option<Value>,
    closed_blocks: usize,
    events: Vec<Value>,
}

impl Message {
    pub fn new(most_tokens: u32) -> Self {
        Self { id: new_id("msg_"), most_tokens, open: None, closed_blocks: 0, events: Vec::new() }
    }

    fn envelope(&self, model: &str, content: Vec<Value>, usage: Value) -> Value {
        json!({
            "id": self.id, "type": "message", "role": "assistant", "model": model, "content": content,
            "stop_reason": null, "stop_sequence": null, "usage": usage,
        })
    }

    fn stop_reason(&self, reply: &Reply) -> &'static str {
        match reply.finish_reason {
            FinishReason::Length if reply.usage.generated_tokens < self.most_tokens => {
                "model_context_window_exceeded"
            }
            FinishReason::Length => "max_tokens",
            _ if !reply.tool_calls.is_empty() => "tool_use",
            _ if reply.stop_string.is_some() => "stop_sequence",
            _ => "end_turn",
        }
    }

    /// `empty` is the block as it starts, in case it is not the open one.
    fn add_to(&mut self, empty: Value, delta: Value) {
        if self.open.as_ref() != Some(&empty) {
            self.close_block();
            self.events.push(
                json!({ "type": "content_block_start", "index": self.closed_blocks, "content_block": empty }),
            );
            self.open = Some(empty);
        }
        self.events
            .push(json!({ "type": "content_block_delta", "index": self.closed_blocks, "delta": delta }));
    }

    fn close_block(&mut self) {
        if self.open.take().is_some() {
            self.events.push(json!({ "type": "content_block_stop", "index": self.closed_blocks }));
            self.closed_blocks += 1;
        }
    }
}

impl Writer for Message {
    fn whole(&mut self, Answerer { model, .. }: &Answerer, replies: &[Reply]) -> Value {
        let reply = &replies[0];
        let thought = (!reply.reasoning.is_empty()).then(|| thinking(&reply.reasoning));
        let said = (!reply.text.is_empty()).then(|| text(&reply.text));
        let calls = reply
            .tool_calls
            .iter()
            .map(|call| tool_use(call, serde_json::from_str(&call.arguments).unwrap_or_default()));
        let mut message =
            self.envelope(model, thought.into_iter().chain(said).chain(calls).collect(), usage_of(reply));
        (message["stop_reason"], message["stop_sequence"]) =
            (json!(self.stop_reason(reply)), json!(reply.stop_string));
        with_notes(message, &reply.notes())
    }

    fn begin(&mut self, Answerer { model, .. }: &Answerer, reading: Reading) -> Vec<Value> {
        let message = self.envelope(model, Vec::new(), usage(reading.prompt_tokens, reading.read_tokens, 0));
        vec![json!({ "type": "message_start", "message": message })]
    }

    fn add(&mut self, _: usize, Delta { reasoning: thought, text: said, calls, .. }: &Delta) -> Vec<Value> {
        if !thought.is_empty() {
            self.add_to(thinking(""), json!({ "type": "thinking_delta", "thinking": thought }));
        }
        if !said.is_empty() {
            self.add_to(text(""), json!({ "type": "text_delta", "text": said }));
        }
        for CallDelta { call, is_first, .. } in calls {
            if *is_first {
                self.close_block();
            }
            self.add_to(
                tool_use(call, json!({})),
                json!({ "type": "input_json_delta", "partial_json": call.arguments }),
            );
        }
        std::mem::take(&mut self.events)
    }

    fn end(&mut self, replies: &[Reply]) -> Vec<Value> {
        let reply = &replies[0];
        self.close_block();
        let delta = json!({ "stop_reason": self.stop_reason(reply), "stop_sequence": reply.stop_string });
        self.events.push(with_notes(
            json!({ "type": "message_delta", "delta": delta, "usage": usage_of(reply) }),
            &reply.notes(),
        ));
        self.events.push(json!({ "type": "message_stop" }));
        std::mem::take(&mut self.events)
    }
}

fn thinking(thought: &str) -> Value {
    json!({ "type": "thinking", "thinking": thought, "signature": "" })
}

fn text(said: &str) -> Value {
    json!({ "type": "text", "text": said, "citations": null })
}

fn tool_use(call: &ToolCall, input: Value) -> Value {
    json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": input, "caller": { "type": "direct" } })
}

fn usage_of(Reply { usage: counted, .. }: &Reply) -> Value {
    usage(counted.prompt_tokens, counted.reused_tokens, counted.generated_tokens)
}

/// Anthropic's `input_tokens` leaves out those that came from the cache.
fn usage(prompt: u32, reused: u32, generated: u32) -> Value {
    json!({ "input_tokens": prompt - reused, "cache_read_input_tokens": reused, "cache_creation_input_tokens": 0, "output_tokens": generated })
}
