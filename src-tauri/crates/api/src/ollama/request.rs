//! Reads Ollama's requests, by giving their fields the names that OpenAI's and llama-server's have.

use plimsoll_core::chat::Conversation;
use plimsoll_core::settings::{find_spec, from_ollama};
use plimsoll_core::tokens::Span;
use plimsoll_core::{Failure, Result, Settings};
use serde_json::{Value, json};

use crate::generation::Asked;
use crate::openai::request::{conversation, raw_prompt};
use crate::reading::parse;
use crate::{constraints, sampling, unsupported};

pub enum Wish {
    Reply(Asked),
    /// A request with nothing to answer has its model loaded.
    Load {
        model: String,
        is_stream: bool,
    },
}

pub fn chat(body: &[u8]) -> Result<Wish> {
    let (tools, given) = parse(body)?;
    if given["messages"].is_null() || given["messages"] == json!([]) {
        return load(&given);
    }
    let (fields, notes) = renamed(given);
    reply(conversation(tools, &fields)?, fields, notes)
}

pub fn generate(body: &[u8]) -> Result<Wish> {
    let (tools, given) = parse(body)?;
    let is_given = |name: &str| !(given[name].is_null() || given[name] == "" || given[name] == json!([]));
    if let Some(name) = ["template", "context"].into_iter().find(|name| is_given(name)) {
        return Err(unsupported::by_name(name));
    }
    if !["prompt", "suffix", "images"].into_iter().any(is_given) {
        return load(&given);
    }
    let (is_raw, has_system, has_images) =
        (given["raw"] == true || is_given("suffix"), is_given("system"), is_given("images"));
    let (mut fields, notes) = renamed(given);
    if !is_raw {
        let system = has_system.then(|| json!({ "role": "system", "content": fields["system"] }));
        let question = json!({ "role": "user", "content": fields["prompt"], "images": fields["images"] });
        fields["messages"] = system.into_iter().chain([question]).collect();
        return reply(conversation(tools, &fields)?, fields, notes);
    }
    if has_system || has_images {
        return Err(Failure::invalid(
            "A raw prompt, or one with a suffix, can have no system prompt and no images.",
        ));
    }
    let prompt = Span::Text(fields["prompt"].as_str().unwrap_or_default().into());
    let mut conversation = Conversation {
        raw: Some(raw_prompt(vec![prompt], &fields["suffix"])?),
        top_logprobs: sampling::top_logprobs(fields["logprobs"] == true, &fields["top_logprobs"])?,
        ..Conversation::default()
    };
    constraints::apply(&mut conversation, &fields)?;
    reply(conversation, fields, notes)
}

fn load(given: &Value) -> Result<Wish> {
    if [json!(0), json!("0"), json!("0s"), json!("0m")].contains(&given["keep_alive"]) {
        return Err(Failure::invalid(
            "A request cannot unload a model. Plimsoll does so when it needs the room, or after the idle time that you set.",
        ));
    }
    Ok(Wish::Load {
        model: given["model"].as_str().unwrap_or_default().into(),
        is_stream: given["stream"] != false,
    })
}

fn reply(mut conversation: Conversation, fields: Value, notes: Vec<String>) -> Result<Wish> {
    conversation.notes.extend(notes);
    let fields = unsupported::without(fields, &["logprobs", "top_logprobs", "suffix"]);
    Asked::one(&fields, conversation, Settings::default()).map(Wish::Reply)
}

/// With a note on the options that would change how the model is loaded.
fn renamed(mut fields: Value) -> (Value, Vec<String>) {
    fields["stream"] = json!(fields["stream"] != false);
    fields["json_schema"] = match fields["format"].take() {
        none if none == "" => Value::Null,
        any if any == "json" => json!({ "type": "object" }),
        schema => schema,
    };
    let mut unused = Vec::new();
    for (name, value) in fields["options"].take().as_object().into_iter().flatten() {
        let is_of_load =
            from_ollama(name, "1").and_then(|(key, _)| find_spec(key)).is_some_and(|spec| spec.needs_reload);
        match name.as_str() {
            _ if value.is_null() => {}
            _ if is_of_load => unused.push(name.clone()),
            // -2 means "until the context is full", which is what no limit comes to here.
            "num_predict" => fields["n_predict"] = if *value == -2 { json!(-1) } else { value.clone() },
            "model" | "messages" | "prompt" | "stream" => {}
            _ => fields[name] = value.clone(),
        }
    }
    let note = format!(
        "These options were not used, because a request cannot change how a model is loaded: {}. If the \
         context size is auto, it grows by itself when needed.",
        unused.join(", ")
    );
    (fields, Vec::from_iter((!unused.is_empty()).then_some(note)))
}
