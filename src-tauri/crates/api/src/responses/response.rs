//! A reply as a response, or as its events. A whole response is the stream's last event.

use std::sync::Arc;
use std::time::{Duration, Instant};

use plimsoll_core::chat::{Delta, FinishReason, Reading, Reply};
use plimsoll_core::keys;
use plimsoll_core::tools::CallDelta;
use serde_json::{Value, json};

use super::request::Request;
use super::tools::{Origin, input_so_far};
use crate::dialect::DONE;
use crate::generation::{Answerer, Asked, Writer, new_id, now_seconds, with_notes};
use crate::openai::logprob_of;
use crate::service::Api;
use crate::streaming::Sent;

/// Codex gives up on a stream that has no event for a while, and a keep-alive is none.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(30);

pub struct ResponseWriter {
    api: Arc<Api>,
    input: Option<Vec<Value>>,
    origins: Vec<Origin>,
    /// Its `output` has the items that are done.
    response: Value,
    open: Option<OpenItem>,
    /// Those of the tokens since the last text.
    logprobs: Vec<Value>,
    events: Vec<Value>,
    sent_events: usize,
    /// When it was last said to be in progress.
    announced: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// It streams as a summary, the one form that OpenAI's clients and the Open Responses schema name alike.
    Reasoning,
    Message,
    Function,
    Custom,
}

struct OpenItem {
    kind: Kind,
    item: Value,
    text: String,
    /// Of a custom call, whose `text` is the input within them.
    arguments: String,
    logprobs: Vec<Value>,
}

impl Kind {
    /// The name of its events for text, and the field that has the whole text in the last.
    fn text_event(self) -> (&'static str, &'static str) {
        match self {
            Self::Reasoning => ("reasoning_summary_text", "text"),
            Self::Message => ("output_text", "text"),
            Self::Function => ("function_call_arguments", "arguments"),
            Self::Custom => ("custom_tool_call_input", "input"),
        }
    }

    /// The name of the events for its one part, and that part.
    fn part(self, text: &str, logprobs: &[Value]) -> Option<(&'static str, Value)> {
        match self {
            Self::Reasoning => {
                Some(("reasoning_summary_part", json!({ "type": "summary_text", "text": text })))
            }
            Self::Message => Some((
                "content_part",
                json!({ "type": "output_text", "text": text, "annotations": [], "logprobs": logprobs }),
            )),
            Self::Function | Self::Custom => None,
        }
    }
}

impl ResponseWriter {
    pub fn new(api: Arc<Api>, asked: &Asked, Request { fields, input, origins }: Request) -> Self {
        let or = |value: &Value, default: Value| if value.is_null() { default } else { value.clone() };
        let function = |tool: &Value| json!({ "type": "function", "name": tool["name"], "description": tool["description"], "parameters": tool["parameters"], "strict": tool["strict"] });
        let tools =
            fields["tools"].as_array().into_iter().flatten().filter(|tool| tool["type"] == "function");
        let mut format = or(&fields["text"]["format"], json!({ "type": "text" }));
        if format["type"] == "json_schema" {
            // The Open Responses schema has no room for the schema itself.
            let (name, strict) = (or(&format["name"], json!("")), or(&format["strict"], json!(false)));
            format = json!({ "type": "json_schema", "name": name, "description": format["description"], "schema": null, "strict": strict });
        }
        let response = json!({
            "id": new_id("resp_"), "object": "response", "created_at": now_seconds(), "completed_at": null,
            "status": "in_progress", "incomplete_details": null, "error": null, "output": [], "usage": null,
            "previous_response_id": fields["previous_response_id"], "instructions": fields["instructions"],
            "tools": tools.map(function).collect::<Value>(), "tool_choice": or(&fields["tool_choice"], json!("auto")),
            "parallel_tool_calls": asked.conversations[0].allows_parallel_calls, "max_tool_calls": null,
            "truncation": "disabled", "text": { "format": format }, "top_logprobs": asked.conversations[0].top_logprobs.unwrap_or(0),
            "reasoning": { "effort": fields["reasoning"]["effort"], "summary": fields["reasoning"]["summary"] },
            "store": input.is_some(), "background": false, "service_tier": "default", "metadata": or(&fields["metadata"], json!({})),
            "safety_identifier": fields["safety_identifier"], "prompt_cache_key": fields["prompt_cache_key"],
        });
        let (open, logprobs, events, sent_events, announced) = Default::default();
        let mut writer =
            Self { api, input, origins, response, open, logprobs, events, sent_events, announced };
        writer.describe(&Answerer { model: asked.model.clone(), sampling: asked.sampling.clone() });
        writer
    }

    fn describe(&mut self, Answerer { model, sampling }: &Answerer) {
        (self.response["model"], self.response["max_output_tokens"]) =
            (json!(model), json!(sampling.get(&keys::N_PREDICT)));
        for (field, key) in [
            ("temperature", &keys::TEMP),
            ("top_p", &keys::TOP_P),
            ("presence_penalty", &keys::PRESENCE_PENALTY),
            ("frequency_penalty", &keys::FREQUENCY_PENALTY),
        ] {
            self.response[field] = json!(sampling.effective(&key.spec));
        }
    }

    fn emit(&mut self, name: &str, mut event: Value) {
        (event["type"], event["sequence_number"]) =
            (json!(format!("response.{name}")), json!(self.sent_events));
        self.sent_events += 1;
        self.events.push(event);
    }

    fn emit_response(&mut self, name: &str) {
        self.announced = Some(Instant::now());
        self.emit(name, json!({ "response": self.response }));
    }

    fn emit_of_item(&mut self, OpenItem { kind, item, .. }: &OpenItem, name: &str, mut event: Value) {
        (event["item_id"], event["output_index"]) = (item["id"].clone(), json!(self.done_items()));
        match kind {
            Kind::Reasoning => event["summary_index"] = json!(0),
            Kind::Message => event["content_index"] = json!(0),
            Kind::Function | Kind::Custom => {}
        }
        self.emit(name, event);
    }

    fn done_items(&self) -> usize {
        self.response["output"].as_array().map_or(0, Vec::len)
    }

    fn open_item(&mut self, kind: Kind, item: Value) {
        self.close_item("completed");
        self.emit("output_item.added", json!({ "output_index": self.done_items(), "item": item }));
        let open =
            OpenItem { kind, item, text: String::new(), arguments: String::new(), logprobs: Vec::new() };
        if let Some((name, part)) = kind.part("", &[]) {
            self.emit_of_item(&open, &format!("{name}.added"), json!({ "part": part }));
        }
        self.open = Some(open);
    }

    fn open_call(&mut self, CallDelta { call, .. }: &CallDelta) {
        let origin =
            self.origins.iter().find(|origin| origin.full_name == call.name).cloned().unwrap_or_default();
        let (kind, name, start) = if origin.is_custom {
            (Kind::Custom, "custom_tool_call", "ctc_")
        } else {
            (Kind::Function, "function_call", "fc_")
        };
        let mut item = json!({
            "type": name, "id": new_id(start), "call_id": call.id, "name": origin.name, kind.text_event().1: "", "status": "in_progress",
        });
        if let Some(namespace) = origin.namespace {
            item["namespace"] = json!(namespace);
        }
        self.open_item(kind, item);
    }

    fn add_to_item(&mut self, new: &str) {
        let Some(mut open) = self.open.take() else { return };
        let mut event = json!({ "delta": new });
        if open.kind == Kind::Custom {
            open.arguments += new;
            event["delta"] = json!(input_so_far(&open.arguments).get(open.text.len()..).unwrap_or_default());
        } else if open.kind == Kind::Message {
            event["logprobs"] = json!(self.logprobs);
            open.logprobs.append(&mut self.logprobs);
        }
        open.text += event["delta"].as_str().unwrap_or_default();
        self.emit_of_item(&open, &format!("{}.delta", open.kind.text_event().0), event);
        self.open = Some(open);
    }

    fn close_item(&mut self, status: &str) {
        let Some(mut open) = self.open.take() else { return };
        let (name, field) = open.kind.text_event();
        let mut done = json!({ field: open.text });
        match open.kind {
            Kind::Message => {
                open.logprobs.append(&mut self.logprobs);
                done["logprobs"] = json!(open.logprobs);
            }
            Kind::Function => done["name"] = open.item["name"].clone(),
            Kind::Reasoning | Kind::Custom => {}
        }
        self.emit_of_item(&open, &format!("{name}.done"), done);
        match open.kind.part(&open.text, &open.logprobs) {
            Some((name, part)) => {
                self.emit_of_item(&open, &format!("{name}.done"), json!({ "part": part }));
                open.item[if open.kind == Kind::Message { "content" } else { "summary" }] = json!([part]);
            }
            None => open.item[field] = json!(open.text),
        }
        match open.kind {
            Kind::Reasoning => {
                open.item["content"] = json!([{ "type": "reasoning_text", "text": open.text }])
            }
            _ => open.item["status"] = json!(status),
        }
        self.emit("output_item.done", json!({ "output_index": self.done_items(), "item": open.item }));
        self.response["output"].as_array_mut().into_iter().for_each(|output| output.push(open.item.take()));
    }

    fn last_events(&mut self, status: &str) -> Vec<Value> {
        self.response["status"] = json!(status);
        self.emit_response(status);
        self.events.drain(..).chain([json!(DONE)]).collect()
    }
}

impl Writer for ResponseWriter {
    fn whole(&mut self, answerer: &Answerer, replies: &[Reply]) -> Value {
        self.describe(answerer);
        Sent::new(true).rest(&replies[0]).iter().flatten().for_each(|delta| drop(self.add(0, delta)));
        self.end(replies);
        self.response.take()
    }

    fn begin(&mut self, answerer: &Answerer, _: Reading) -> Vec<Value> {
        self.describe(answerer);
        self.emit_response("created");
        self.emit_response("in_progress");
        std::mem::take(&mut self.events)
    }

    fn go_on_reading(&mut self) -> Vec<Value> {
        if self.announced.is_some_and(|time| time.elapsed() >= PROGRESS_INTERVAL) {
            self.emit_response("in_progress");
        }
        std::mem::take(&mut self.events)
    }

    fn add(&mut self, _: usize, Delta { reasoning, text, calls, picks, .. }: &Delta) -> Vec<Value> {
        self.logprobs.extend(picks.iter().map(logprob_of));
        for (kind, new) in [(Kind::Reasoning, reasoning), (Kind::Message, text)]
            .into_iter()
            .filter(|(_, new)| !new.is_empty())
        {
            if self.open.as_ref().is_none_or(|open| open.kind != kind) {
                self.open_item(kind, match kind {
                    Kind::Reasoning => json!({ "type": "reasoning", "id": new_id("rs_"), "summary": [] }),
                    _ => json!({ "type": "message", "id": new_id("msg_"), "status": "in_progress", "role": "assistant", "content": [] }),
                });
            }
            self.add_to_item(new);
        }
        for delta in calls {
            if delta.is_first {
                self.open_call(delta);
            }
            self.add_to_item(&delta.call.arguments);
        }
        std::mem::take(&mut self.events)
    }

    fn end(&mut self, replies: &[Reply]) -> Vec<Value> {
        let (reply, usage) = (&replies[0], &replies[0].usage);
        let is_cut = reply.finish_reason == FinishReason::Length;
        let status = if is_cut { "incomplete" } else { "completed" };
        self.close_item(status);
        self.response = with_notes(self.response.take(), &reply.notes());
        self.response["completed_at"] = json!((!is_cut).then(now_seconds));
        self.response["incomplete_details"] = json!(is_cut.then(|| json!({ "reason": "max_output_tokens" })));
        self.response["usage"] = json!({
            "input_tokens": usage.prompt_tokens,
            "input_tokens_details": { "cached_tokens": usage.reused_tokens },
            "output_tokens": usage.generated_tokens,
            "output_tokens_details": { "reasoning_tokens": reply.reasoning_tokens },
            "total_tokens": usage.prompt_tokens + usage.generated_tokens,
        });
        let events = self.last_events(status);
        self.input.iter().for_each(|input| self.api.responses.add(input, &self.response));
        events
    }

    fn fail(&mut self, mut event: Value) -> Vec<Value> {
        if self.announced.is_none() {
            self.emit_response("created");
        }
        self.response["error"] = event["error"].take();
        self.last_events("failed")
    }
}
