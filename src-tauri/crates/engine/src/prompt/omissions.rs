//! Finds the text that a template leaves out of its prompt, by rendering the conversation with marks in it.
//!
//! The reasoning of earlier replies does not count: models are trained without it.

use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::tools::{Tool, ToolCall};
use serde_json::json;

use super::template::Rendering;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Omission {
    SystemPrompt,
    Question,
    Reply,
    TextBesideCall,
    Call,
    Result,
    Tool,
}

impl Omission {
    pub fn note(self) -> String {
        let what = match self {
            Self::SystemPrompt => "the system prompt",
            Self::Question => "one or more of the user's messages",
            Self::Reply => "one or more of its earlier replies",
            Self::TextBesideCall => "the text that it wrote beside an earlier tool call",
            Self::Call => "one or more of its earlier tool calls",
            Self::Result => "one or more tool results",
            Self::Tool => "the description of one or more tools",
        };
        format!("The model did not get {what}, because its chat template leaves that out.")
    }
}

/// `prompt` is what `rendering` made of `turns`. Each kind is given once.
pub fn find(rendering: &Rendering, turns: &[Turn], prompt: &str) -> Vec<Omission> {
    let mut kinds = Vec::new();
    let mut mark = |kind| {
        kinds.push(kind);
        mark_of(kinds.len() - 1)
    };
    let mut marked = Vec::new();
    for turn in turns {
        let kind = match turn.role {
            Role::System => Omission::SystemPrompt,
            Role::User => Omission::Question,
            Role::Assistant if turn.tool_calls.is_empty() => Omission::Reply,
            Role::Assistant => Omission::TextBesideCall,
            Role::Tool => Omission::Result,
        };
        let content = match turn.content.trim() {
            "" => String::new(),
            // Text that is in the prompt may still be another message's. Leaving it out keeps this quick.
            text if prompt.contains(text) => mark(kind),
            // It was escaped, or lost wholly or in part. A reply may start with its reasoning.
            text if turn.role == Role::Assistant => format!("{text}{}", mark(kind)),
            text => format!("{}{text}{}", mark(kind), mark(kind)),
        };
        let call = |call: &ToolCall| ToolCall {
            arguments: json!({ "a": mark(Omission::Call) }).to_string(),
            ..call.clone()
        };
        let tool_calls = turn.tool_calls.iter().map(call).collect();
        marked.push(Turn { tool_calls, call_id: turn.call_id.clone(), ..Turn::new(turn.role, content) });
    }
    let Conversation { tools, tool_choice, .. } = rendering.conversation;
    let tool = |tool: &Tool| Tool { description: mark(Omission::Tool), ..tool.clone() };
    let tools = tools.iter().filter(|_| !rendering.uses_fallback).map(tool).collect();
    let conversation = &Conversation { tools, tool_choice: *tool_choice, ..Conversation::default() };

    // A template that fails on the marks judges the text itself, and would fail rather than lose it.
    let Ok(rendered) = Rendering { conversation, ..*rendering }.apply(&marked, true) else {
        return Vec::new();
    };
    let prompt = rendered.prompt();
    let is_lost = |(number, _): &(usize, Omission)| !prompt.contains(&mark_of(*number));
    let mut lost: Vec<_> = kinds.into_iter().enumerate().filter(is_lost).map(|(_, kind)| kind).collect();
    lost.sort();
    lost.dedup();
    lost
}

fn mark_of(number: usize) -> String {
    format!("plimsollmark{number}x")
}

/// Puts the system prompt at the start of a message of the user's.
pub fn with_system_prompt_in_question(rendering: &Rendering, turns: &[Turn]) -> Option<Vec<Turn>> {
    let (system, rest) = turns.split_first().filter(|(first, _)| first.role == Role::System)?;
    let is_question = |turn: &Turn| turn.role == Role::User;
    let last = rest.iter().rposition(is_question)?;
    // Mistral Nemo's template has it in the last question while that ends the chat. It then stays there, so
    // that what was read before the call is of use after it.
    let had_it = !find(rendering, &turns[..last + 2], "").contains(&Omission::SystemPrompt);
    let mut turns = rest.to_vec();
    let question = &mut turns[if had_it { last } else { rest.iter().position(is_question)? }];
    question.content = format!("{}\n\n{}", system.content, question.content);
    Some(turns)
}
