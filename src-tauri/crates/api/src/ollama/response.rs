//! A reply as Ollama's one object, or as its lines.

use std::time::Instant;

use plimsoll_core::chat::{Delta, FinishReason, Reading, Reply};
use plimsoll_core::tokens::Pick;
use plimsoll_core::tools::ToolCall;
use serde_json::{Value, json};

use crate::generation::{Answerer, Writer, now_seconds, with_notes};
use crate::models::rfc_3339;
use crate::openai::logprob_of;

pub struct Lines {
    is_chat: bool,
    model: String,
    started: Instant,
}

impl Lines {
    pub fn new(is_chat: bool) -> Self {
        Self { is_chat, model: String::new(), started: Instant::now() }
    }

    pub fn loaded(&mut self, model: &str) -> Value {
        model.clone_into(&mut self.model);
        let mut line = self.line("", "", [], &[]);
        (line["done"], line["done_reason"]) = (json!(true), json!("load"));
        line
    }

    fn line<'a>(
        &self,
        thinking: &str,
        text: &str,
        calls: impl IntoIterator<Item = &'a ToolCall>,
        picks: &[Pick],
    ) -> Value {
        let mut line = json!({ "model": self.model, "created_at": rfc_3339(now_seconds()), "done": false });
        let said = if self.is_chat {
            line["message"] = json!({ "role": "assistant", "content": text });
            &mut line["message"]
        } else {
            line["response"] = json!(text);
            &mut line
        };
        if !thinking.is_empty() {
            said["thinking"] = json!(thinking);
        }
        let call = |(index, ToolCall { id, name, arguments }): (usize, &ToolCall)| {
            let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
            json!({ "id": id, "function": { "index": index, "name": name, "arguments": arguments } })
        };
        let calls: Vec<_> = calls.into_iter().enumerate().map(call).collect();
        if !calls.is_empty() {
            said["tool_calls"] = json!(calls);
        }
        if !picks.is_empty() {
            line["logprobs"] = picks.iter().map(logprob_of).collect();
        }
        line
    }

    fn last(&self, mut line: Value, reply: &Reply) -> Value {
        let (usage, total) = (&reply.usage, self.started.elapsed().as_secs_f64());
        let reason = if reply.finish_reason == FinishReason::Length { "length" } else { "stop" };
        (line["done"], line["done_reason"]) = (json!(true), json!(reason));
        (line["prompt_eval_count"], line["eval_count"]) =
            (json!(usage.prompt_tokens), json!(usage.generated_tokens));
        for (field, seconds) in [
            ("total_duration", total),
            ("load_duration", total - usage.prompt_seconds - usage.generation_seconds),
            ("prompt_eval_duration", usage.prompt_seconds),
            ("eval_duration", usage.generation_seconds),
        ] {
            line[field] = json!((seconds * 1e9) as u64);
        }
        with_notes(line, &reply.notes())
    }
}

impl Writer for Lines {
    /// A call's arguments are an object here, and so cannot come in parts.
    const STREAMS_CALLS: bool = false;

    fn whole(&mut self, answerer: &Answerer, replies: &[Reply]) -> Value {
        self.model.clone_from(&answerer.model);
        let Reply { reasoning, text, tool_calls, picks, .. } = &replies[0];
        self.last(self.line(reasoning, text, tool_calls, picks), &replies[0])
    }

    fn begin(&mut self, answerer: &Answerer, _: Reading) -> Vec<Value> {
        self.model.clone_from(&answerer.model);
        Vec::new()
    }

    fn add(&mut self, _: usize, Delta { reasoning, text, calls, picks, .. }: &Delta) -> Vec<Value> {
        let has_news = !(reasoning.is_empty() && text.is_empty() && calls.is_empty() && picks.is_empty());
        Vec::from_iter(
            has_news.then(|| self.line(reasoning, text, calls.iter().map(|delta| &delta.call), picks)),
        )
    }

    fn end(&mut self, replies: &[Reply]) -> Vec<Value> {
        vec![self.last(self.line("", "", [], &[]), &replies[0])]
    }
}
