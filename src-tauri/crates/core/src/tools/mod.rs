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

/// More of a call that is being written.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallDelta {
    /// Among the calls of its reply.
    pub index: usize,
    /// It has only the new part of its arguments.
    pub call: ToolCall,
    pub is_first: bool,
}

/// What has been sent of a reply's calls.
#[derive(Debug, Default)]
pub struct SentCalls(pub Vec<ToolCall>);

impl SentCalls {
    /// What `call` has beyond that, which then counts as sent. A call keeps the id that it was first sent with.
    pub fn advance(&mut self, index: usize, call: &ToolCall) -> Option<CallDelta> {
        let is_first = index == self.0.len();
        if is_first {
            self.0.push(ToolCall { arguments: String::new(), ..call.clone() });
        }
        let sent = self.0.get_mut(index)?;
        let new = call.arguments.strip_prefix(&sent.arguments).filter(|new| is_first || !new.is_empty())?;
        sent.arguments += new;
        let call = ToolCall { id: sent.id.clone(), name: sent.name.clone(), arguments: new.into() };
        Some(CallDelta { index, call, is_first })
    }

    pub fn add(&mut self, CallDelta { index, call, .. }: &CallDelta) {
        match self.0.get_mut(*index) {
            Some(sent) => sent.arguments += &call.arguments,
            None => self.0.push(call.clone()),
        }
    }

    /// Whether all that was sent is a start of `calls`.
    pub fn lead_to(&self, calls: &[ToolCall]) -> bool {
        let leads = |(sent, call): (&ToolCall, &ToolCall)| {
            sent.name == call.name && call.arguments.starts_with(&sent.arguments)
        };
        self.0.len() <= calls.len() && self.0.iter().zip(calls).all(leads)
    }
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
