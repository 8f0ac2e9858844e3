//! What the two APIs' requests have in common. Schemas and arguments stay text, which keeps their order.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use plimsoll_attachments::{self as attachments, images};
use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::tools::{Tool, ToolChoice};
use plimsoll_core::{Failure, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

pub type Raw = Box<RawValue>;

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
    Ok((serde_json::from_slice(body).map_err(refuse)?, fields))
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

pub enum Content<Part> {
    Text(String),
    Parts(Vec<Part>),
}

/// An error completes a sentence that starts with the message's number.
pub fn content<Part: DeserializeOwned>(raw: Option<&Raw>) -> std::result::Result<Content<Part>, String> {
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

pub fn add_image(turn: &mut Turn, base64: &str) -> std::result::Result<(), String> {
    turn.add_image(
        images::for_engine(&decode(base64)?).map_err(|reason| format!("has a file that {reason}"))?,
    );
    Ok(())
}

pub fn add_document(turn: &mut Turn, name: &str, base64: &str) -> std::result::Result<(), String> {
    let file = attachments::from_bytes(name, &decode(base64)?);
    attachments::add_to(
        turn,
        file.map_err(|failure| {
            format!("has a file that cannot be used: {}", failure.message.trim_end_matches('.'))
        })?,
    );
    Ok(())
}

fn decode(base64: &str) -> std::result::Result<Vec<u8>, String> {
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

/// With `only`, the model must call that tool, and is shown no other.
pub fn choose_tools(conversation: &mut Conversation, choice: ToolChoice, only: Option<&str>) -> Result<()> {
    conversation.tool_choice = choice;
    conversation.tools.retain(|tool| only.is_none_or(|name| name == tool.name));
    if choice == ToolChoice::Required && conversation.tools.is_empty() {
        return Err(Failure::invalid("tool_choice asks for a tool that is not in tools."));
    }
    Ok(())
}
