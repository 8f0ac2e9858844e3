//! Tools that a model may call, and its calls.

pub mod fallback;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::chat::{Role, Turn};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON schema. As text, which keeps the order of its properties.
    pub parameters: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolChoice {
    #[default]
    Auto,
    Required,
    None,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// A JSON object.
    pub arguments: String,
}

impl Tool {
    pub fn to_json(&self) -> String {
        let (name, description) = (json!(self.name), json!(self.description));
        format!(r#"{{"name": {name}, "description": {description}, "parameters": {}}}"#, self.parameters)
    }
}

/// For a template that renders one call a turn: each further call gets a turn of its own, before its result.
pub fn one_call_a_turn(turns: Vec<Turn>) -> Vec<Turn> {
    let (mut split, mut waiting) = (Vec::new(), Vec::<ToolCall>::new());
    let calling = |call| Turn { tool_calls: vec![call], ..Turn::new(Role::Assistant, "") };
    for mut turn in turns {
        match turn.role {
            Role::Tool => split.extend(waiting.extract_if(.., |call| call.id == turn.call_id).map(calling)),
            _ => split.extend(waiting.drain(..).map(calling)),
        }
        waiting.extend(turn.tool_calls.drain(turn.tool_calls.len().min(1)..));
        split.push(turn);
    }
    split.into_iter().chain(waiting.into_iter().map(calling)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_call_comes_before_its_own_result() {
        let call = |id: &str| ToolCall { id: id.into(), name: "t".into(), arguments: "{}".into() };
        let both = Turn { tool_calls: vec![call("a"), call("b")], ..Turn::new(Role::Assistant, "") };
        let split = one_call_a_turn(vec![both, Turn::result("a", ""), Turn::result("b", "")]);
        let ids = |turn: &Turn| {
            turn.tool_calls.iter().fold(turn.call_id.to_uppercase(), |ids, call| ids + &call.id)
        };
        assert_eq!(split.iter().map(ids).collect::<Vec<_>>(), ["a", "A", "b", "B"]);
    }
}
