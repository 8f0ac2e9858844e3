//! Replies as one of OpenAI's completions, or as its chunks.

use plimsoll_core::chat::{Delta, FinishReason, Reading, Reply};
use plimsoll_core::tokens::{Logprob, Pick};
use plimsoll_core::tools::{CallDelta, ToolCall};
use serde_json::{Map, Value, json};

use crate::dialect::DONE;
use crate::generation::{Answerer, Asked, Writer, new_id, now_seconds, timings, with_notes};

pub struct Completion {
    is_chat: bool,
    wants_usage: bool,
    wants_logprobs: bool,
    /// The replies to each prompt.
    count: usize,
    /// For each reply, the characters of the tokens whose logprobs have been given.
    offsets: Vec<usize>,
    id: String,
    created: u64,
    model: String,
}

impl Completion {
    pub fn new(is_chat: bool, asked: &Asked, fields: &Value) -> Self {
        Self {
            is_chat,
            wants_usage: fields["stream_options"]["include_usage"] == true,
            wants_logprobs: asked.conversations[0].top_logprobs.is_some(),
            count: asked.count,
            offsets: vec![0; asked.count * asked.conversations.len()],
            id: new_id(if is_chat { "chatcmpl-" } else { "cmpl-" }),
            created: now_seconds(),
            model: String::new(),
        }
    }

    fn envelope(&self, kind: &str, choices: Vec<Value>) -> Value {
        let object = if self.is_chat { kind } else { "text_completion" };
        json!({ "id": self.id, "object": object, "created": self.created, "model": self.model, "choices": choices })
    }

    /// `message` goes under `field` in a chat, and gives a plain completion its text.
    fn choice(&self, index: usize, field: &str, message: Value, finish_reason: Option<&str>) -> Value {
        let (field, value) = if self.is_chat {
            (field, message)
        } else {
            ("text", json!(message["content"].as_str().unwrap_or_default()))
        };
        json!({ "index": index, field: value, "logprobs": null, "finish_reason": finish_reason })
    }

    fn chunk(&self, index: usize, delta: Value, finish_reason: Option<&str>) -> Value {
        self.envelope("chat.completion.chunk", vec![self.choice(index, "delta", delta, finish_reason)])
    }

    fn logprobs(&mut self, index: usize, picks: &[Pick]) -> Value {
        if !self.wants_logprobs {
            return Value::Null;
        }
        if self.is_chat {
            return json!({ "content": picks.iter().map(logprob_of).collect::<Value>(), "refusal": null });
        }
        let (mut tokens, mut logprobs, mut likeliest, mut offsets) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for Pick { token, likeliest: top } in picks {
            offsets.push(self.offsets[index]);
            self.offsets[index] += text_of(token).chars().count();
            tokens.push(text_of(token));
            logprobs.push(token.logprob);
            likeliest.push(top.iter().map(|it| (text_of(it), json!(it.logprob))).collect::<Map<_, _>>());
        }
        json!({ "tokens": tokens, "token_logprobs": logprobs, "top_logprobs": likeliest, "text_offset": offsets })
    }

    /// Each prompt counts once, however many replies it has.
    fn with_usage(&self, mut completion: Value, replies: &[Reply]) -> Value {
        let prompts = || replies.chunks(self.count);
        let prompt: u32 = prompts().map(|all| all[0].usage.prompt_tokens).sum();
        let reused: u32 = prompts().filter_map(|all| all.iter().map(|it| it.usage.reused_tokens).min()).sum();
        let generated: u32 = replies.iter().map(|reply| reply.usage.generated_tokens).sum();
        completion["usage"] = json!({
            "prompt_tokens": prompt,
            "completion_tokens": generated,
            "total_tokens": prompt + generated,
            "prompt_tokens_details": { "cached_tokens": reused },
        });
        completion["timings"] = timings(&replies[0]);
        completion
    }
}

impl Writer for Completion {
    fn whole(&mut self, answerer: &Answerer, replies: &[Reply]) -> Value {
        self.model.clone_from(&answerer.model);
        let mut choices = Vec::new();
        for (index, reply) in replies.iter().enumerate() {
            let content = Some(&reply.text).filter(|text| !text.is_empty() || reply.tool_calls.is_empty());
            let mut message = json!({ "role": "assistant", "content": content, "refusal": null });
            if !reply.reasoning.is_empty() {
                message["reasoning_content"] = json!(reply.reasoning);
            }
            if !reply.tool_calls.is_empty() {
                message["tool_calls"] = reply.tool_calls.iter().map(call).collect();
            }
            choices.push(self.choice(index, "message", message, Some(finish_reason(reply))));
            choices[index]["logprobs"] = self.logprobs(index, &reply.picks);
        }
        with_notes(self.with_usage(self.envelope("chat.completion", choices), replies), &replies[0].notes())
    }

    fn begin(&mut self, answerer: &Answerer, _: Reading) -> Vec<Value> {
        self.model.clone_from(&answerer.model);
        let opening = |index| self.chunk(index, json!({ "role": "assistant", "content": "" }), None);
        (0..self.offsets.len()).map(opening).collect()
    }

    fn add(&mut self, choice: usize, Delta { reasoning, text, calls, picks, .. }: &Delta) -> Vec<Value> {
        let words = [("reasoning_content", reasoning), ("content", text)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty());
        let calls = calls.iter().map(|CallDelta { index, call: new, is_first }| {
            let mut part =
                if *is_first { call(new) } else { json!({ "function": { "arguments": new.arguments } }) };
            part["index"] = json!(index);
            json!({ "tool_calls": [part] })
        });
        let mut deltas: Vec<_> = words.map(|(field, text)| json!({ field: text })).chain(calls).collect();
        if deltas.is_empty() && !picks.is_empty() {
            deltas.push(json!({}));
        }
        let mut picks = &picks[..];
        let with_logprobs = |delta| {
            let mut chunk = self.chunk(choice, delta, None);
            chunk["choices"][0]["logprobs"] = self.logprobs(choice, std::mem::take(&mut picks));
            chunk
        };
        deltas.into_iter().map(with_logprobs).collect()
    }

    fn end(&mut self, replies: &[Reply]) -> Vec<Value> {
        let last = |(index, reply)| {
            with_notes(self.chunk(index, json!({}), Some(finish_reason(reply))), &reply.notes())
        };
        let totals = self
            .wants_usage
            .then(|| self.with_usage(self.envelope("chat.completion.chunk", Vec::new()), replies));
        replies.iter().enumerate().map(last).chain(totals).chain([json!(DONE)]).collect()
    }
}

/// The shape that OpenAI's two APIs and Ollama's share.
pub fn logprob_of(Pick { token, likeliest }: &Pick) -> Value {
    let entry = |it: &Logprob| json!({ "token": text_of(it), "logprob": it.logprob, "bytes": it.bytes });
    let mut own = entry(token);
    own["top_logprobs"] = likeliest.iter().map(entry).collect();
    own
}

fn text_of(token: &Logprob) -> String {
    String::from_utf8_lossy(&token.bytes).into()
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
