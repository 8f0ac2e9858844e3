//! Finds the fewest changes with which a strict template takes a conversation that it has refused.

use plimsoll_core::chat::{Conversation, Turn};
use plimsoll_core::history;
use plimsoll_core::tools::Tool;

use super::template::Rendering;
use crate::llama::Rendered;

#[derive(Clone, Copy)]
enum Repair {
    CallIds,
    Order,
    Types,
}

const TRIES: [&[Repair]; 7] = {
    use Repair::{CallIds, Order, Types};
    [
        &[CallIds],
        &[Order],
        &[Types],
        &[CallIds, Order],
        &[CallIds, Types],
        &[Order, Types],
        &[CallIds, Order, Types],
    ]
};

/// What a template took.
pub struct Accepted {
    pub rendered: Rendered,
    pub turns: Vec<Turn>,
    /// The tools that it was shown, if they are not the conversation's own.
    pub shown: Option<Conversation>,
    pub notes: Vec<String>,
}

pub fn repaired(rendering: &Rendering, turns: &[Turn]) -> Option<Accepted> {
    TRIES.into_iter().find_map(|repairs| {
        let Conversation { tools, tool_choice, grammar, .. } = rendering.conversation;
        let (mut turns, mut tools) = (turns.to_vec(), tools.clone());
        for repair in repairs {
            let before = (turns.clone(), tools.clone());
            repair.apply(&mut turns, &mut tools);
            if (&before.0, &before.1) == (&turns, &tools) {
                return None;
            }
        }
        let shown = Conversation {
            tools,
            tool_choice: *tool_choice,
            grammar: grammar.clone(),
            ..Conversation::default()
        };
        let rendered = Rendering { conversation: &shown, ..*rendering }.apply(&turns, true).ok()?;
        let notes = repairs.iter().map(|repair| repair.note().into()).collect();
        Some(Accepted { rendered, turns, shown: Some(shown), notes })
    })
}

impl Repair {
    fn apply(self, turns: &mut Vec<Turn>, tools: &mut [Tool]) {
        match self {
            Self::CallIds => history::shorten_call_ids(turns),
            Self::Order => history::alternate(turns),
            Self::Types => history::single_types(tools),
        }
    }

    fn note(self) -> &'static str {
        match self {
            Self::CallIds => {
                "The model got other ids for its earlier tool calls, because its chat template refuses the \
                 original ones."
            }
            Self::Order => {
                "The model got a short placeholder where a message was missing or empty, because its chat \
                 template needs the user and the model to speak in turn."
            }
            Self::Types => {
                "The model was shown one type for each argument of a tool, because its chat template cannot write a \
                 list of types."
            }
        }
    }
}
