//! Reads Anthropic's requests.

use std::collections::HashMap;

use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::tools::{ToolCall, ToolChoice};
use plimsoll_core::{Failure, Result, Settings, keys};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::to_raw_value;

use crate::generation::Asked;
use crate::reading::{
    self, Content, NO_ADDRESSES, Outcome, Raw, add_document, add_image, add_unknown, choose_tools,
    complete_history, content, leave_out_tool, parse, push_turn,
};
use crate::{constraints, sampling};

/// Claude Code starts its system prompt with such a line. It differs between sessions, so nothing after it is reused.
const BILLING_LINE: &str = "x-anthropic-billing-header:";

#[derive(Deserialize)]
struct Request {
    system: Option<Raw>,
    messages: Vec<Message>,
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
    id: String,
    tool_use_id: String,
    #[serde(alias = "tool_name")]
    name: String,
    input: Option<Raw>,
    content: Option<Raw>,
    is_error: Option<bool>,
}

#[derive(Deserialize)]
struct ToolEntry {
    r#type: Option<String>,
    name: Option<String>,
    description: Option<String>,
    input_schema: Option<Raw>,
    defer_loading: Option<bool>,
}

pub fn read(body: &[u8]) -> Result<Asked> {
    let (request, fields): (Request, _) = parse(body)?;
    let choice = &fields["tool_choice"];
    let mut conversation = with_tools(request.tools.unwrap_or_default(), choice["name"].as_str())?;
    add_history(&mut conversation, request.system, request.messages)?;
    conversation.allows_parallel_calls =
        choice["disable_parallel_tool_use"] != true && choice["type"] != "tool";
    match (choice["type"].as_str(), choice["name"].as_str()) {
        (Some("tool"), Some(name)) => {
            choose_tools(&mut conversation, ToolChoice::Required, Some(vec![name.into()]))
        }
        (Some("any"), _) => choose_tools(&mut conversation, ToolChoice::Required, None),
        (Some("none"), _) => choose_tools(&mut conversation, ToolChoice::None, None),
        _ if choice.is_null() || choice["type"] == "auto" => Ok(()),
        _ => Err(Failure::invalid("The type of tool_choice must be auto, any, none, or tool with a name.")),
    }?;
    constraints::apply(&mut conversation, &fields)?;
    // As with Anthropic, it is off unless it is asked for.
    let thinks = sampling::asks_for_thought(&fields) == Some(true);
    let mut asked = Asked::one(&fields, conversation, Settings::default())?;
    asked.sampling = asked.sampling.with(&keys::REASONING, if thinks { "on" } else { "off" });
    Ok(asked)
}

/// A deferred tool joins the list in mid-session. Listed at the prompt's start, it would have everything read again.
fn with_tools(tools: Vec<ToolEntry>, forced: Option<&str>) -> Result<Conversation> {
    let mut conversation = Conversation::default();
    for ToolEntry { r#type, name, description, input_schema, defer_loading } in tools {
        let is_deferred = defer_loading == Some(true) && name.as_deref() != forced;
        let list = if is_deferred { &mut conversation.deferred_tools } else { &mut conversation.tools };
        match (name, r#type.filter(|kind| kind != "custom" && input_schema.is_none())) {
            (name, Some(kind)) => leave_out_tool(&mut conversation, &name.unwrap_or(kind)),
            (Some(name), None) => list.push(reading::tool(name, description, input_schema)),
            (None, None) => return Err(Failure::invalid("Each tool needs a name.")),
        }
    }
    // Then the model has no way to find them.
    if conversation.tools.is_empty() || conversation.notes.iter().any(|note| note.contains("tool_search")) {
        conversation.tools.append(&mut conversation.deferred_tools);
    }
    Ok(conversation)
}

fn add_history(
    conversation: &mut Conversation,
    system: Option<Raw>,
    mut messages: Vec<Message>,
) -> Result<()> {
    if messages.is_empty() {
        return Err(Failure::invalid("messages must have one message or more."));
    }
    let mut hidden =
        conversation.deferred_tools.iter().map(|tool| (tool.name.clone(), tool.to_json())).collect();
    add_message(conversation, &mut hidden, Role::System, system.as_ref())
        .map_err(|reason| Failure::invalid(format!("system {reason}.")))?;
    if let Some(first) =
        conversation.turns.first_mut().filter(|first| first.content.starts_with(BILLING_LINE))
    {
        first.content =
            first.content.split_once('\n').map_or("", |(_, rest)| rest.trim_start_matches('\n')).into();
        conversation.turns.retain(|turn| !turn.content.is_empty());
        conversation.add_note(
            "The billing line at the start of the system prompt was left out. It changes between sessions, \
             and would make the model read the whole prompt again.",
        );
    }
    let mut numbers: Vec<_> = (1..=messages.len()).collect();
    // Claude Code sends the rest of its preamble after the first question. A later one stays where it is, since moving
    // it would change a start that has been read.
    if matches!(messages[..], [Message { role: Role::User, .. }, Message { role: Role::System, .. }, ..]) {
        messages.swap(0, 1);
        numbers.swap(0, 1);
    }
    for (number, Message { role, content }) in numbers.into_iter().zip(messages) {
        add_message(conversation, &mut hidden, role, Some(&content))
            .map_err(|reason| Failure::invalid(format!("Message {number} {reason}.")))?;
    }
    complete_history(conversation, true);
    Ok(())
}

/// Each result of a tool in it becomes a turn of its own. `hidden` has the deferred tools that no turn has described yet.
fn add_message(
    Conversation { turns, notes, .. }: &mut Conversation,
    hidden: &mut HashMap<String, String>,
    role: Role,
    raw: Option<&Raw>,
) -> Outcome<()> {
    let mut turn = Turn::new(role, "");
    for block in blocks(raw)? {
        if block.r#type != "tool_result" {
            add_block(&mut turn, notes, block)?;
            continue;
        }
        let mut result = Turn::result(
            block.tool_use_id,
            if block.is_error == Some(true) { "The tool failed." } else { "" },
        );
        for inner in blocks(block.content.as_ref())? {
            let revealed = (inner.r#type == "tool_reference").then(|| hidden.remove(&inner.name)).flatten();
            add_block(&mut result, notes, inner)?;
            revealed.into_iter().for_each(|tool| result.add_text(&tool));
        }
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

fn add_block(turn: &mut Turn, notes: &mut Vec<String>, block: Block) -> Outcome<()> {
    let data = || block.source["data"].as_str().ok_or(NO_ADDRESSES);
    match block.r#type.as_str() {
        "text" => turn.add_text(&block.text),
        "thinking" => turn.reasoning_content += &block.text,
        // Only Anthropic can read it.
        "redacted_thinking" => {}
        "image" => add_image(turn, data()?)?,
        "document" if block.source["type"] == "text" => turn.add_text(data()?),
        "document" if block.source["type"] == "content" => {
            let parts = to_raw_value(&block.source["content"]).map_err(|error| error.to_string())?;
            blocks(Some(&parts))?.into_iter().try_for_each(|part| add_block(turn, notes, part))?;
        }
        "document" => add_document(turn, block.title.as_deref().unwrap_or("document"), data()?)?,
        "tool_use" => {
            let arguments = block.input.as_ref().map_or("{}", |input| input.get()).to_owned();
            turn.tool_calls.push(ToolCall { id: block.id, name: block.name, arguments });
        }
        "tool_reference" => turn.add_text(&format!("The tool {} can now be called.", block.name)),
        other => {
            // Such as a search result, or what one of Anthropic's own tools has found.
            let inner =
                blocks(block.content.as_ref()).unwrap_or_default().into_iter().map(|inner| inner.text);
            let texts: Vec<_> =
                [block.text].into_iter().chain(inner).filter(|text| !text.is_empty()).collect();
            add_unknown(turn, notes, other, Some(&texts.join("\n\n")));
        }
    }
    Ok(())
}
