//! Tools for a model whose chat template has no place for them. The system prompt lists them, calls and
//! results are tagged text, and a grammar holds each call to its tool's schema.

use serde_json::{Value, json};

use super::{Tool, ToolCall};
use crate::chat::{Role, Turn};

pub const OPENING: &str = "<tool_call>";
pub const CLOSING: &str = "</tool_call>";
pub const NOTE: &str = "This model's chat template has no place for tools, so Plimsoll lists them in the \
                        system prompt. A model that was not trained on tools uses them less well.";

/// The same conversation in system, user and assistant turns of plain text.
pub fn rewrite(turns: &[Turn], tools: &[Tool]) -> Vec<Turn> {
    let mut plain: Vec<Turn> = Vec::new();
    for mut turn in turns.iter().cloned() {
        for ToolCall { name, arguments, .. } in std::mem::take(&mut turn.tool_calls) {
            turn.add_text(&format!(
                "{OPENING}\n{{\"name\": {}, \"arguments\": {arguments}}}\n{CLOSING}",
                json!(name)
            ));
        }
        if turn.role == Role::Tool {
            const TAG: &str = "<tool_response>\n";
            turn.images.iter_mut().for_each(|image| image.offset += TAG.len());
            (turn.role, turn.content) = (Role::User, format!("{TAG}{}\n</tool_response>", turn.content));
        }
        match plain.last_mut().filter(|last| last.role == Role::User && turn.role == Role::User) {
            Some(last) => last.append(&turn),
            None => plain.push(turn),
        }
    }
    if !tools.is_empty() {
        if plain.first().is_none_or(|turn| turn.role != Role::System) {
            plain.insert(0, Turn::new(Role::System, ""));
        }
        plain[0].add_text(&instructions(tools));
    }
    plain
}

fn instructions(tools: &[Tool]) -> String {
    let list = tools.iter().map(Tool::to_json).collect::<Vec<_>>().join("\n");
    format!(
        "You can use these tools:\n{list}\n\nTo use one, write its name and arguments as JSON, like this:\n\
         {OPENING}\n{{\"name\": \"the tool's name\", \"arguments\": {{}}}}\n{CLOSING}\n\
         Its result then comes in <tool_response> tags."
    )
}

/// Of a reply that is still being written, the part that no call can take back.
pub fn before_calls(text: &str) -> &str {
    let held = (1..OPENING.len()).rev().find(|length| text.ends_with(&OPENING[..*length])).unwrap_or(0);
    text[..text.find(OPENING).unwrap_or(text.len() - held)].trim_end()
}

/// The text and the calls, which have no ids. From a call that does not parse, the rest stays text.
pub fn parse(reply: &str) -> (String, Vec<ToolCall>) {
    let Some(start) = reply.find(OPENING) else { return (reply.to_owned(), Vec::new()) };
    let (mut rest, mut calls) = (&reply[start..], Vec::new());
    while let Some((call, after)) = first_call(rest) {
        calls.push(call);
        rest = after.trim_start();
    }
    let text = if rest.is_empty() {
        reply[..start].trim_end().to_owned()
    } else {
        format!("{}{rest}", &reply[..start])
    };
    (text, calls)
}

/// Of a reply that is still being written. The last may have only the start of its arguments.
pub fn begun_calls(reply: &str) -> Vec<ToolCall> {
    let (mut rest, mut calls) = (&reply[reply.find(OPENING).unwrap_or(reply.len())..], Vec::new());
    while let Some((call, after)) = first_call(rest) {
        calls.push(call);
        rest = after.trim_start();
    }
    let open = rest.split_once("\"arguments\":").and_then(|(head, arguments)| {
        let name = head.split_once("\"name\":")?.1.trim().strip_suffix(',')?;
        let arguments = arguments.trim_start();
        let mut values = serde_json::Deserializer::from_str(arguments).into_iter::<Value>();
        let end = if values.next()?.is_ok() { values.byte_offset() } else { arguments.len() };
        Some(ToolCall {
            id: String::new(),
            name: serde_json::from_str(name).ok()?,
            arguments: arguments[..end].into(),
        })
    });
    calls.into_iter().chain(open).collect()
}

/// By the end of its JSON, since an argument may hold the closing tag.
fn first_call(text: &str) -> Option<(ToolCall, &str)> {
    let inside = text.strip_prefix(OPENING)?;
    let mut values = serde_json::Deserializer::from_str(inside).into_iter::<Value>();
    let call = values.next()?.ok()?;
    let (written, after) = inside.split_at(values.byte_offset());
    // As it was written, so that the next prompt repeats these very tokens.
    let as_written =
        written.split_once("\"arguments\":").and_then(|(_, rest)| rest.strip_suffix('}')).map(str::trim);
    let arguments = call.get("arguments").filter(|arguments| arguments.is_object())?;
    let as_written =
        as_written.filter(|text| serde_json::from_str::<Value>(text).is_ok_and(|same| same == *arguments));
    let arguments = as_written.map_or_else(|| arguments.to_string(), str::to_owned);
    let call = ToolCall { id: String::new(), name: call["name"].as_str()?.to_owned(), arguments };
    Some((call, after.trim_start().strip_prefix(CLOSING)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALL: &str =
        "<tool_call>\n{\"name\": \"echo\", \"arguments\": {\"z\": \"</tool_call>\", \"a\": 1}}\n</tool_call>";

    #[test]
    fn calls_are_read_and_written_back_as_they_were() {
        let (text, calls) = parse(&format!("Let me see.\n\n{CALL}\n{CALL}"));
        assert_eq!((text.as_str(), calls.len()), ("Let me see.", 2));
        let turns = [
            Turn { tool_calls: calls[..1].to_vec(), ..Turn::new(Role::Assistant, text) },
            Turn::result("1", "one"),
            Turn::new(Role::User, "And?"),
        ];
        let plain: Vec<_> = rewrite(&turns, &[]).into_iter().map(|turn| turn.content).collect();
        assert_eq!(
            plain,
            [format!("Let me see.\n\n{CALL}"), "<tool_response>\none\n</tool_response>\n\nAnd?".into()]
        );
    }

    #[test]
    fn a_call_that_is_cut_anywhere_keeps_its_text_and_nothing_shown_is_taken_back() {
        let reply = format!("é <b> {CALL}");
        assert_eq!(begun_calls(&CALL[..51])[0].arguments, "{\"z\": \"</");
        for cut in reply.char_indices().map(|(end, _)| &reply[..end]) {
            assert_eq!(parse(cut), (cut.to_owned(), Vec::new()));
            assert!(parse(&reply).0.starts_with(before_calls(cut)), "{cut}");
            assert!(super::super::SentCalls(begun_calls(cut)).lead_to(&parse(&reply).1), "{cut}");
        }
    }
}
