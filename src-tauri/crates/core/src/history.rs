//! Repairs of a history that a client has made and that a chat template would refuse or misread.
//!
//! A repair depends only on the turns up to the one that it changes. So a longer history gets the same start, and
//! what was read of it stays of use.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use crate::chat::{Role, Turn};
use crate::tools::{Tool, ToolCall};

const NO_RESULT: &str = "[This call was interrupted, and has no result.]";
const NO_TEXT: &str = "[No message.]";

/// Gives each call arguments that are a JSON object and a result that follows it, and each result a call. Answers a
/// note for each kind of repair.
pub fn pair_calls(turns: &mut Vec<Turn>) -> Vec<&'static str> {
    let (mut paired, mut notes) = (Vec::<Turn>::new(), Vec::new());
    let mut rest: Vec<_> = std::mem::take(turns).into_iter().map(Some).collect();
    for place in 0..rest.len() {
        let Some(mut turn) = rest[place].take() else { continue };
        if turn.role == Role::Tool {
            notes.push(
                "A tool's result has no call before it, so it was given to the model as a message from the \
                 user.",
            );
            let mut told = Turn::new(Role::User, "[The result of a tool call:]");
            told.append(&turn);
            turn = told;
        }
        let mut results = Vec::new();
        for call in &mut turn.tool_calls {
            if !serde_json::from_str::<Value>(&call.arguments).is_ok_and(|value| value.is_object()) {
                notes.push("An earlier tool call has arguments that are not a JSON object. The model got them as text.");
                call.arguments = json!({ "invalid_arguments": call.arguments }).to_string();
            }
            // Up to the next reply, since some clients use one id again and again.
            let mut before_reply = rest[place + 1..]
                .iter_mut()
                .take_while(|later| later.as_ref().is_none_or(|later| later.role != Role::Assistant));
            let result = before_reply
                .find_map(|later| later.take_if(|it| it.role == Role::Tool && it.call_id == call.id));
            results.push(result.unwrap_or_else(|| {
                notes.push("An earlier tool call has no result. The model was told that it was interrupted.");
                Turn::result(&call.id, NO_RESULT)
            }));
        }
        match paired.last_mut().filter(|last| last.role == Role::User && turn.role == Role::User) {
            Some(last) => last.append(&turn),
            None => paired.push(turn),
        }
        paired.extend(results);
    }
    *turns = paired;
    let mut seen = HashSet::new();
    notes.retain(|note| seen.insert(*note));
    notes
}

/// For a template that takes only ids of nine letters or digits, as Mistral's do.
pub fn shorten_call_ids(turns: &mut [Turn]) {
    let shorten = |id: &mut String| {
        if !(id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())) {
            let mut hasher = DefaultHasher::new();
            id.hash(&mut hasher);
            *id = format!("{:09x}", hasher.finish() >> 28);
        }
    };
    for turn in turns {
        turn.tool_calls.iter_mut().for_each(|ToolCall { id, .. }| shorten(id));
        if turn.role == Role::Tool {
            shorten(&mut turn.call_id);
        }
    }
}

/// For a template that insists on a question, a reply and a question in turn, each with some text.
pub fn alternate(turns: &mut Vec<Turn>) {
    let mut alternating: Vec<Turn> = Vec::new();
    for mut turn in std::mem::take(turns) {
        let missing = match (alternating.last().map(|last| last.role), turn.role) {
            (None | Some(Role::System | Role::Assistant), Role::Assistant) => Some(Role::User),
            (Some(Role::Tool | Role::User), Role::User) => Some(Role::Assistant),
            _ => None,
        };
        alternating.extend(missing.map(|role| Turn::new(role, NO_TEXT)));
        if turn.content.trim().is_empty() && turn.tool_calls.is_empty() && turn.role != Role::System {
            turn.content = NO_TEXT.into();
        }
        alternating.push(turn);
    }
    if alternating.last().is_none_or(|last| matches!(last.role, Role::System | Role::Assistant)) {
        alternating.push(Turn::new(Role::User, NO_TEXT));
    }
    *turns = alternating;
}

/// For a template that can write only one `type` for an argument. It is shown the first that is not `null`.
pub fn single_types(tools: &mut [Tool]) {
    fn narrow(schema: &mut Value) -> bool {
        let first =
            schema["type"].as_array().and_then(|types| types.iter().find(|it| *it != "null").cloned());
        let has_changed = first.map(|first| schema["type"] = first).is_some();
        let parts: Vec<_> = match schema {
            Value::Object(keywords) => keywords.values_mut().collect(),
            Value::Array(items) => items.iter_mut().collect(),
            _ => Vec::new(),
        };
        parts.into_iter().fold(has_changed, |any, part| narrow(part) | any)
    }
    for tool in tools {
        let mut schema = serde_json::from_str(&tool.parameters).unwrap_or_default();
        if narrow(&mut schema) {
            tool.parameters = schema.to_string();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calling(ids: &[&str]) -> Turn {
        let call = |id: &&str| ToolCall { id: (*id).into(), name: "ls".into(), arguments: "{}".into() };
        Turn { tool_calls: ids.iter().map(call).collect(), ..Turn::new(Role::Assistant, "") }
    }

    #[test]
    fn each_call_is_followed_by_its_result_and_no_text_is_lost() {
        let user = |text| Turn::new(Role::User, text);
        let mut turns = vec![
            Turn::result("gone", "old"),
            user("go"),
            calling(&["a", "b"]),
            user("wait"),
            Turn::result("b", "B"),
            calling(&["a"]),
            Turn::result("a", "A"),
        ];
        assert_eq!(pair_calls(&mut turns).len(), 2);
        let expected = [
            user("[The result of a tool call:]\n\nold\n\ngo"),
            calling(&["a", "b"]),
            Turn::result("a", NO_RESULT),
            Turn::result("b", "B"),
            user("wait"),
            calling(&["a"]),
            Turn::result("a", "A"),
        ];
        assert_eq!(turns, expected);
        assert!(pair_calls(&mut turns).is_empty() && turns == expected);
    }

    #[test]
    fn roles_are_made_to_alternate_from_a_question_to_a_question() {
        let mut turns = vec![calling(&["a"]), Turn::result("a", "A"), Turn::new(Role::User, "Stop.")];
        alternate(&mut turns);
        let roles: Vec<_> = turns.iter().map(|turn| turn.role).collect();
        assert_eq!(roles, [Role::User, Role::Assistant, Role::Tool, Role::Assistant, Role::User]);
    }
}
