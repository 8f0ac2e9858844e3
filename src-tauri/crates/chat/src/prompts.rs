//! Stored messages as the engine gets them.

use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::{Result, Settings, keys, overflow};
use plimsoll_store::{Attachment, Chats, Message};

use crate::state::ChatState;

#[derive(Clone, Default)]
pub(crate) struct Prompt {
    pub conversation: Conversation,
    /// What the chat itself sets, over the speaker's settings.
    pub settings: Settings,
    /// For each turn, how many messages come before it.
    pub starts: Vec<u32>,
}

impl Prompt {
    /// A chat that has had its oldest turns left out goes on so, and is not asked again.
    pub fn of(state: &ChatState, chat: Option<i64>, history: &[Message]) -> Result<Self> {
        let was_shortened =
            history.iter().flat_map(|message| &message.usage).any(|usage| usage.left_out_messages > 0);
        let is_shortened = was_shortened || chat.is_some() && chat == state.shortened;
        let mut settings = if is_shortened { overflow::fix().set } else { Settings::default() };
        if let Some(own) = state.chats.draft(chat)?.system_prompt {
            settings.set(keys::SYSTEM_PROMPT.spec.key, own.as_str().into())?;
        }
        let conversation = Conversation {
            chat,
            tools: state.toolbox.tools(),
            may_lose_images: true,
            may_cut_results: true,
            ..Conversation::default()
        };
        let mut prompt = Prompt { conversation, settings, starts: Vec::new() };
        for (number, message) in (0..).zip(history) {
            let said = turn(&state.chats, message.role, &message.text, &message.attachments)?;
            let tool_calls = message.calls.iter().map(|call| call.request.clone()).collect();
            prompt.push(number, Turn { reasoning_content: message.reasoning.clone(), tool_calls, ..said });
            for call in &message.calls {
                let result = call.result.as_ref().map_or("The call was not run.", |result| &result.text);
                prompt.push(number, Turn::result(&call.request.id, result));
            }
        }
        Ok(prompt)
    }

    /// A reply that never got a word would teach the model to answer with nothing, so it is left out.
    fn push(&mut self, number: u32, turn: Turn) {
        let is_empty = turn.content.is_empty() && turn.images.is_empty() && turn.tool_calls.is_empty();
        if !is_empty || turn.role == Role::Tool {
            self.add(turn);
            self.starts.resize(self.conversation.turns.len(), number);
        }
    }

    /// Many templates insist that roles alternate.
    pub fn add(&mut self, turn: Turn) {
        match self
            .conversation
            .turns
            .last_mut()
            .filter(|last| last.role == turn.role && turn.role != Role::Tool)
        {
            Some(last) => last.append(&turn),
            None => self.conversation.turns.push(turn),
        }
    }

    pub fn with_unfinished(mut self, reply: &Message) -> Self {
        let turn = Turn::new(reply.role, &reply.text);
        self.conversation.turns.push(Turn {
            is_unfinished: true,
            reasoning_content: reply.reasoning.clone(),
            ..turn
        });
        self
    }
}

/// The files come first, so that they can be read ahead while the text is typed.
pub(crate) fn turn(chats: &Chats, role: Role, text: &str, files: &[Attachment]) -> Result<Turn> {
    let mut turn = Turn::new(role, "");
    for file in files {
        plimsoll_attachments::add_to(&mut turn, chats.attached_file(file.id)?);
    }
    turn.add_text(text);
    Ok(turn)
}

/// The words alone of the open chat.
pub fn open_turns(state: &ChatState) -> Result<Vec<Turn>> {
    let history =
        state.open.map(|id| state.chats.get(id)).transpose()?.map(|chat| chat.messages).unwrap_or_default();
    let mut prompt = Prompt::default();
    history.iter().for_each(|message| prompt.push(0, Turn::new(message.role, &message.text)));
    Ok(prompt.conversation.turns)
}
