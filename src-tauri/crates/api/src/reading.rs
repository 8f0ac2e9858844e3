//! What the APIs' requests have in common. Schemas and arguments stay text, which keeps their order.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use plimsoll_attachments::{self as attachments, images};
use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::history;
use plimsoll_core::tokens::Span;
use plimsoll_core::tools::{Tool, ToolChoice};
use plimsoll_core::units::grouped;
use plimsoll_core::{Failure, Result};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use serde_json::value::RawValue;

pub type Raw = Box<RawValue>;

/// Of the notes that quote a request, which could otherwise be as long as it.
const MOST_NOTES: usize = 32;

/// Messages, blocks, calls, tools and parts of schemas together. Pairing calls with results takes time by their square.
const MOST_OBJECTS: usize = 100_000;

/// An error completes a sentence that starts with the number of a message.
pub type Outcome<T> = std::result::Result<T, String>;

pub fn excerpt(text: &str) -> String {
    text.char_indices().nth(100).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Also as loose fields. Reading those refuses nesting past 128 levels, which raw values would let through.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<(T, Value)> {
    let refuse = |error: serde_json::Error| {
        Failure::invalid(format!("The request cannot be read: {}.", excerpt(&error.to_string())))
    };
    let body = &without_lone_surrogates(body);
    let fields: Value = serde_json::from_slice(body).map_err(refuse)?;
    if !fields.is_object() {
        return Err(Failure::invalid("The request must be a JSON object."));
    }
    check_count(std::slice::from_ref(&fields))?;
    Ok((serde_json::from_slice(body).map_err(refuse)?, fields))
}

pub fn check_count(values: &[Value]) -> Result<()> {
    fn objects_in(value: &Value) -> usize {
        match value {
            Value::Object(fields) => 1 + fields.values().map(objects_in).sum::<usize>(),
            Value::Array(items) => items.iter().map(objects_in).sum(),
            _ => 0,
        }
    }
    let is_within = values.iter().map(objects_in).sum::<usize>() <= MOST_OBJECTS;
    let refusal = || format!("A request may hold up to {} JSON objects.", grouped(MOST_OBJECTS as u32));
    if is_within { Ok(()) } else { Err(Failure::invalid(refusal())) }
}

pub fn fields_of(body: &[u8]) -> Result<Value> {
    parse::<IgnoredAny>(body).map(|(_, fields)| fields)
}

/// A JavaScript client that cuts a text inside an emoji sends half of it, and then with every later turn.
fn without_lone_surrogates(body: &[u8]) -> Vec<u8> {
    let unit = |at: usize| {
        u16::from_str_radix(str::from_utf8(body.get(at..at + 6)?.strip_prefix(br"\u")?).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (body.to_vec(), 0);
    while let Some(offset) = body.get(at..).and_then(|rest| rest.iter().position(|byte| *byte == b'\\')) {
        at += offset;
        match (unit(at), unit(at + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => at += 6,
            (Some(0xD800..0xE000), _) => mended[at + 2..at + 6].copy_from_slice(b"FFFD"),
            _ => {}
        }
        at += 2;
    }
    mended
}

/// Many templates take one system message, at the start, and insist that the other roles alternate.
pub fn push_turn(turns: &mut Vec<Turn>, mut turn: Turn) {
    if turn.role == Role::System && turns.last().is_some_and(|last| last.role != Role::System) {
        turn.role = Role::User;
    }
    match turns.last_mut().filter(|last| last.role == turn.role && turn.role != Role::Tool) {
        Some(last) => last.append(&turn),
        None => turns.push(turn),
    }
}

/// Makes the turns that have been read into a history that any template can be given. With `goes_on`, the reply goes
/// on from a last message of the assistant's.
pub fn complete_history(conversation: &mut Conversation, goes_on: bool) {
    history::pair_calls(&mut conversation.turns).into_iter().for_each(|note| conversation.add_note(note));
    conversation.may_lose_images = true;
    if let Some(last) = conversation.turns.last_mut() {
        last.is_unfinished = goes_on && last.role == Role::Assistant;
    }
}

/// For a block or an item of a `kind` that Plimsoll does not know. The model gets its text, if it has any.
pub fn add_unknown(turn: &mut Turn, notes: &mut Vec<String>, kind: &str, text: Option<&str>) {
    let kind = excerpt(kind);
    let note = match text.filter(|text| !text.is_empty()) {
        Some(text) => {
            turn.add_text(text);
            format!("Plimsoll does not know content of the type {kind:?}, so the model got only its text.")
        }
        None => {
            turn.add_text(&format!("[Content of the type {kind:?} was here, which you cannot read.]"));
            format!("The model did not get content of the type {kind:?}, because Plimsoll cannot read that.")
        }
    };
    notes.extend(Some(note).filter(|note| !notes.contains(note) && notes.len() < MOST_NOTES));
}

/// For a tool that the API's maker would run on its own servers.
pub fn leave_out_tool(conversation: &mut Conversation, kind: &str) {
    if conversation.notes.len() < MOST_NOTES {
        conversation.add_note(format!(
            "The model was not offered the tool {}, because Plimsoll cannot run it.",
            excerpt(kind)
        ));
    }
}

/// One prompt or several, each a text or a list of texts and token numbers. A list with a number in it is one prompt.
pub fn prompts(value: &Value) -> Option<Vec<Vec<Span>>> {
    match value.as_array().filter(|items| !items.iter().any(Value::is_number)) {
        Some(prompts) => prompts.iter().map(spans).collect(),
        None => Some(vec![spans(value)?]),
    }
}

pub fn spans(value: &Value) -> Option<Vec<Span>> {
    match value {
        Value::String(text) => Some(vec![Span::Text(text.clone())]),
        list => Vec::deserialize(list).ok(),
    }
}

/// The Base64 of a `data:` address.
pub fn inline_data(url: &Value) -> Outcome<&str> {
    let inline =
        url.as_str().filter(|url| url.starts_with("data:")).and_then(|url| url.split_once(";base64,"));
    Ok(inline.ok_or(NO_ADDRESSES)?.1)
}

pub enum Content<Part> {
    Text(String),
    Parts(Vec<Part>),
}

pub fn content<Part: DeserializeOwned>(raw: Option<&Raw>) -> Outcome<Content<Part>> {
    let Some(json) = raw.map(|raw| raw.get()) else { return Ok(Content::Text(String::new())) };
    let content = if json.starts_with('[') {
        serde_json::from_str(json).map(Content::Parts)
    } else {
        serde_json::from_str(json).map(Content::Text)
    };
    content.map_err(|error| {
        format!("has content that is neither text nor a list of parts ({})", excerpt(&error.to_string()))
    })
}

pub fn add_image(turn: &mut Turn, base64: &str) -> Outcome<()> {
    turn.add_image(
        images::for_engine(&decode(base64)?).map_err(|reason| format!("has a file that {reason}"))?,
    );
    Ok(())
}

pub fn add_document(turn: &mut Turn, name: &str, base64: &str) -> Outcome<()> {
    let file = attachments::from_bytes(name, &decode(base64)?, &Default::default());
    attachments::add_to(
        turn,
        file.map_err(|failure| {
            format!("has a file that cannot be used: {}", failure.message.trim_end_matches('.'))
        })?,
    );
    Ok(())
}

fn decode(base64: &str) -> Outcome<Vec<u8>> {
    BASE64_STANDARD
        .decode(base64.replace(['\r', '\n'], ""))
        .map_err(|_| "has a file that is not Base64".into())
}

pub const NO_ADDRESSES: &str =
    "gives a file by its address. Plimsoll opens and fetches nothing for a request: send it as Base64";

pub fn tool(name: String, description: Option<String>, parameters: Option<Raw>) -> Tool {
    let parameters =
        parameters.map_or(r#"{"type": "object", "properties": {}}"#.into(), |schema| schema.get().to_owned());
    Tool { name, description: description.unwrap_or_default(), parameters }
}

/// With `only`, the model may call no other tools.
pub fn choose_tools(
    conversation: &mut Conversation,
    choice: ToolChoice,
    only: Option<Vec<String>>,
) -> Result<()> {
    (conversation.tool_choice, conversation.allowed_tools) = (choice, only);
    if choice == ToolChoice::Required && !conversation.may_call() {
        return Err(Failure::invalid(
            "tool_choice asks for a tool that is not in tools, or that Plimsoll cannot run.",
        ));
    }
    Ok(())
}

/// The `tool_choice` and `parallel_tool_calls` of OpenAI's two APIs. `name_of` gives a tool's name as the model has it.
pub fn choose_openai_tools(
    conversation: &mut Conversation,
    fields: &Value,
    name_of: fn(&Value) -> Option<String>,
) -> Result<()> {
    let given = &fields["tool_choice"];
    let mode = |mode: &Value| {
        let refusal = "tool_choice must be auto, none, required, one function or allowed_tools.";
        Option::deserialize(mode).map(Option::unwrap_or_default).map_err(|_| Failure::invalid(refusal))
    };
    conversation.allows_parallel_calls = fields["parallel_tool_calls"] != false;
    if given["type"] == "allowed_tools" {
        let allowed = given.get("allowed_tools").unwrap_or(given);
        let names = allowed["tools"].as_array().into_iter().flatten().filter_map(name_of);
        return choose_tools(conversation, mode(&allowed["mode"])?, Some(names.collect()));
    }
    let Some(name) = name_of(given) else { return choose_tools(conversation, mode(given)?, None) };
    conversation.allows_parallel_calls = false;
    choose_tools(conversation, ToolChoice::Required, Some(vec![name]))
}
