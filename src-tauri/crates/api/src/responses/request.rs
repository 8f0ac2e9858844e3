//! Reads a request of the Responses API.

use std::collections::HashSet;

use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::{Failure, Result, Settings};
use serde_json::{Value, json};

use super::items;
use super::store::Store;
use super::tools::{self, Origin};
use crate::generation::{Asked, new_id};
use crate::reading::{check_count, choose_openai_tools, complete_history, excerpt, fields_of};
use crate::{constraints, sampling, unsupported};

/// What the response needs of its request.
pub struct Request {
    /// Without its input.
    pub fields: Value,
    /// With the items of the responses before it. None if it is not to be stored.
    pub input: Option<Vec<Value>>,
    pub origins: Vec<Origin>,
}

pub fn read(body: &[u8], store: &Store) -> Result<(Asked, Request)> {
    let mut fields = fields_of(body)?;
    if !fields["prompt"].is_null() {
        return Err(unsupported::by_name("prompt"));
    }
    let (input, mut conversation, mut origins) =
        (input(&mut fields, store)?, Conversation::default(), Vec::new());
    let instructions = fields["instructions"].as_str().filter(|text| !text.is_empty());
    conversation.turns.extend(instructions.map(|text| Turn::new(Role::System, text)));
    tools::add_all(&mut conversation, &mut origins, &fields["tools"], None)?;
    for (number, item) in (1..).zip(&input) {
        items::add(&mut conversation, item)
            .map_err(|reason| Failure::invalid(format!("Input item {number} {reason}.")))?;
        if item["type"] == "additional_tools" {
            tools::add_all(&mut conversation, &mut origins, &item["tools"], None)?;
        }
    }
    complete_history(&mut conversation, false);
    choose_openai_tools(&mut conversation, &fields, tools::full_name)?;
    constraints::apply(&mut conversation, &fields)?;
    let is_included =
        |name: &str| fields["include"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
    conversation.top_logprobs =
        sampling::top_logprobs(is_included("message.output_text.logprobs"), &fields["top_logprobs"])?;
    if fields["text"]["verbosity"].as_str().is_some_and(|verbosity| verbosity != "medium") {
        conversation.add_note("text.verbosity was not used, because only OpenAI's own models know it.");
    }
    let fields = unsupported::without(fields, &["top_logprobs"]);
    let asked = Asked::one(&fields, conversation, Settings::default())?;
    Ok((asked, Request { input: (fields["store"] != false).then_some(input), fields, origins }))
}

/// The whole history, each item with its type and an id.
fn input(fields: &mut Value, store: &Store) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    if let Some(id) = fields["previous_response_id"].as_str() {
        let (input, response) = store.get(id)?;
        all.extend(input.into_iter().chain(response["output"].as_array().into_iter().flatten().cloned()));
    }
    let own = match fields["input"].take() {
        Value::String(text) => {
            vec![json!({ "role": "user", "content": [{ "type": "input_text", "text": text }] })]
        }
        Value::Array(items) if items.iter().all(Value::is_object) => items,
        Value::Null => Vec::new(),
        _ => return Err(Failure::invalid("input must be a text, or a list of items.")),
    };
    let mut referenced = HashSet::new();
    for mut item in own {
        let is_reference =
            item["type"] == "item_reference" || item["type"].is_null() && item["role"].is_null();
        match item["id"].as_str() {
            Some(id) if is_reference && !referenced.insert(id.to_owned()) => {
                return Err(Failure::invalid(format!("input refers to the item {} twice.", excerpt(id))));
            }
            Some(id) if is_reference => item = store.output_item(id)?,
            Some(_) => {}
            None => item["id"] = json!(new_id("item_")),
        }
        if item["type"].is_null() {
            item["type"] = json!("message");
        }
        all.push(item);
    }
    check_count(&all)?;
    if all.is_empty() { Err(Failure::invalid("input must have one item or more.")) } else { Ok(all) }
}
