//! Reads Anthropic's requests.

use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::tools::{Tool, ToolCall, ToolChoice};
use plimsoll_core::{Failure, Result, keys};
use serde::Deserialize;
use serde_json::Value;

use crate::generation::Asked;
use crate::reading::{
    self, Content, NO_ADDRESSES, Raw, add_document, add_image, choose_tools, content, excerpt, parse,
    push_turn,
};
use crate::{constraints, sampling, unsupported};

type Outcome<T> = std::result::Result<T, String>;

#[derive(Deserialize)]
struct Request {
    model: Option<String>,
    system: Option<Raw>,
    messages: Vec<Message>,
    stream: Option<bool>,
    tools: Option<Vec<ToolEntry>>,
}

#[derive(Deserialize)]
struct Message {
    role: Role,
    content: Raw,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    r#type: String,
    #[serde(alias = "thinking")]
    text: String,
    source: Value,
    title: Option<String>,
    #[serde(alias = "tool_use_id")]
    id: String,
    name: String,
    input: Option<Raw>,
    content: Option<Raw>,
    is_error: Option<bool>,
}

#[derive(Deserialize)]
struct ToolEntry {
    name: String,
    description: Option<String>,
    input_schema: Option<Raw>,
}

pub fn read(body: &[u8]) -> Result<Asked> {
    let (request, fields): (Request, _) = parse(body)?;
    let choice = &fields["tool_choice"];
    unsupported::refuse(&fields)?;
    let mut conversation = Conversation {
        tools: request.tools.into_iter().flatten().map(tool).collect::<Result<_>>()?,
        allows_parallel_calls: choice["disable_parallel_tool_use"] != true && choice["type"] != "tool",
        ..turns(request.system, request.messages)?.into()
    };
    match (choice["type"].as_str(), choice["name"].as_str()) {
        (Some("tool"), name @ Some(_)) => choose_tools(&mut conversation, ToolChoice::Required, name),
        (Some("any"), _) => choose_tools(&mut conversation, ToolChoice::Required, None),
        (Some("none"), _) => choose_tools(&mut conversation, ToolChoice::None, None),
        _ if choice.is_null() || choice["type"] == "auto" => Ok(()),
        _ => Err(Failure::invalid("The type of tool_choice must be auto, any, none, or tool with a name.")),
    }?;
    constraints::apply(&mut conversation, &fields)?;
    // As with Anthropic, it is off unless it is asked for.
    let thinks = sampling::asks_for_thought(&fields) == Some(true);
    let sampling = sampling::read(&fields)?.with(&keys::REASONING, if thinks { "on" } else { "off" });
    Ok(Asked {
        model: request.model.unwrap_or_default(),
        conversation,
        sampling,
        is_stream: request.stream.unwrap_or(false),
    })
}

fn tool(ToolEntry { name, description, input_schema }: ToolEntry) -> Result<Tool> {
    if input_schema.is_none() {
        return Err(Failure::invalid(format!(
            "The tool {} has no input_schema. Anthropic's own tools are not available.",
            excerpt(&name)
        )));
    }
    Ok(reading::tool(name, description, input_schema))
}

fn turns(system: Option<Raw>, messages: Vec<Message>) -> Result<Vec<Turn>> {
    if messages.is_empty() {
        return Err(Failure::invalid("messages must have one message or more."));
    }
    let mut turns = Vec::new();
    add_message(&mut turns, Role::System, system.as_ref())
        .map_err(|reason| Failure::invalid(format!("system {reason}.")))?;
    for (number, Message { role, content }) in (1..).zip(messages) {
        add_message(&mut turns, role, Some(&content))
            .map_err(|reason| Failure::invalid(format!("Message {number} {reason}.")))?;
    }
    // The reply goes on from a last message of the assistant's.
    turns
        .last_mut()
        .into_iter()
        .for_each(|last| last.is_unfinished = last.role == Role::Assistant && last.tool_calls.is_empty());
    Ok(turns)
}

/// Each result of a tool in it becomes a turn of its own.
fn add_message(turns: &mut Vec<Turn>, role: Role, raw: Option<&Raw>) -> Outcome<()> {
    let mut turn = Turn::new(role, "");
    for block in blocks(raw)? {
        if block.r#type != "tool_result" {
            add_block(&mut turn, block)?;
            continue;
        }
        let mut result =
            Turn::result(block.id, if block.is_error == Some(true) { "The tool failed." } else { "" });
        blocks(block.content.as_ref())?.into_iter().try_for_each(|inner| add_block(&mut result, inner))?;
        turns.push(result);
    }
    if turn != Turn::new(role, "")
        || role == Role::User && turns.last().is_none_or(|last| last.role != Role::Tool)
    {
        push_turn(turns, turn);
    }
    Ok(())
}

fn blocks(raw: Option<&Raw>) -> Outcome<Vec<Block>> {
    Ok(match content(raw)? {
        Content::Text(text) => vec![Block { r#type: "text".into(), text, ..Block::default() }],
        Content::Parts(blocks) => blocks,
    })
}

fn add_block(turn: &mut Turn, block: Block) -> Outcome<()> {
    let data = || block.source["data"].as_str().ok_or(NO_ADDRESSES);
    match block.r#type.as_str() {
        "text" => turn.add_text(&block.text),
        "thinking" => turn.reasoning_content += &block.text,
        // Only Anthropic can read it.
        "redacted_thinking" => {}
        "image" => add_image(turn, data()?)?,
        "document" if block.source["type"] == "text" => turn.add_text(data()?),
        "document" if block.source["type"] == "content" => {
            return Err("has a document of blocks. Send its text".into());
        }
        "document" => add_document(turn, block.title.as_deref().unwrap_or("document"), data()?)?,
        "tool_use" => {
            let input = block.input.as_ref().map(|input| input.get()).filter(|input| input.starts_with('{'));
            let arguments = input.ok_or("has a tool_use whose input is not an object")?.to_owned();
            turn.tool_calls.push(ToolCall { id: block.id, name: block.name, arguments });
        }
        other => return Err(format!("has a block of type {:?}, which is not supported", excerpt(other))),
    }
    Ok(())
}
