//! Stored messages as the engine gets them.

use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::{Result, Settings, keys, overflow};
use plimsoll_store::{Attachment, Message};

use super::{App, Inner};
use crate::attachments;

pub(super) struct Prompt {
    pub conversation: Conversation,
    /// What the chat itself sets, over the form.
    pub settings: Settings,
    /// For each turn, how many messages come before it.
    pub starts: Vec<u32>,
}

impl App {
    /// A chat that has had its oldest turns left out goes on so, and is not asked again.
    pub(super) fn prompt(&self, inner: &Inner, chat: Option<i64>, history: &[Message]) -> Result<Prompt> {
        let was_shortened =
            history.iter().flat_map(|message| &message.usage).any(|usage| usage.left_out_messages > 0);
        let is_shortened = was_shortened || chat.is_some() && chat == inner.shortened_chat;
        let mut settings = if is_shortened { overflow::fix().set } else { Settings::default() };
        if let Some(own) = self.chats.draft(chat)?.system_prompt {
            settings.set(keys::SYSTEM_PROMPT.spec.key, own.as_str().into())?;
        }
        let conversation = Conversation {
            chat,
            tools: inner.toolbox.tools(),
            may_be_shortened: true,
            ..Conversation::default()
        };
        let mut prompt = Prompt { conversation, settings, starts: Vec::new() };
        for (number, message) in (0..).zip(history) {
            let said = self.turn(message.role, &message.text, &message.attachments)?;
            let tool_calls = message.calls.iter().map(|call| call.request.clone()).collect();
            prompt.push(number, Turn { reasoning_content: message.reasoning.clone(), tool_calls, ..said });
            for call in &message.calls {
                let result = call.result.as_ref().map_or("The call was not run.", |result| &result.text);
                prompt.push(number, Turn::result(&call.request.id, result));
            }
        }
        Ok(prompt)
    }

    /// The files come first, so that they can be read ahead while the text is typed.
    pub(super) fn turn(&self, role: Role, text: &str, files: &[Attachment]) -> Result<Turn> {
        let mut turn = Turn::new(role, "");
        for file in files {
            attachments::add_to(&mut turn, self.chats.attached_file(file.id)?);
        }
        turn.add_text(text);
        Ok(turn)
    }
}

impl Prompt {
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

/// The words alone.
pub(super) fn turns(history: &[Message]) -> Vec<Turn> {
    let mut prompt =
        Prompt { conversation: Conversation::default(), settings: Settings::default(), starts: Vec::new() };
    history.iter().for_each(|message| prompt.push(0, Turn::new(message.role, &message.text)));
    prompt.conversation.turns
}
