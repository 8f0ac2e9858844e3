//! Stored messages as the engine gets them.

use plimsoll_core::chat::{Conversation, Role, Source, Turn};
use plimsoll_core::{Result, Settings, keys};
use plimsoll_documents::{question_turn, summary_turn};
use plimsoll_store::{Chats, Message};

use crate::state::ChatState;
use crate::summaries;

/// What a prompt is made of. Its files are not read yet, since they may be large.
#[derive(Clone, Default)]
pub(crate) struct Prompt {
    /// All but the turns of the messages.
    pub frame: Conversation,
    /// What the chat itself sets, over the speaker's settings.
    pub settings: Settings,
    pub project: Option<i64>,
    pub history: Vec<Message>,
    /// A reply to go on with.
    pub unfinished: Option<Message>,
    /// For the last question.
    pub sources: Vec<Source>,
}

#[derive(Default)]
pub(crate) struct Turns {
    pub turns: Vec<Turn>,
    /// For each turn, how many messages come before it.
    pub starts: Vec<u32>,
}

impl Prompt {
    pub fn of(state: &ChatState, chat: Option<i64>, history: &[Message]) -> Result<Self> {
        let (draft, mut settings) = (state.chats.draft(chat)?, summaries::overflow_of(state, chat, history));
        if let Some(own) = draft.system_prompt {
            settings.set(keys::SYSTEM_PROMPT.spec.key, own.as_str().into())?;
        }
        let frame = Conversation {
            chat,
            tools: state.toolbox.tools(),
            may_lose_images: true,
            may_cut_results: true,
            ..Conversation::default()
        };
        // A reply that follows calls of tools is given what the first reply to its question was.
        let replies = history.iter().rev().take_while(|message| message.role != Role::User);
        let sources = replies.last().map(|first| first.sources.clone()).unwrap_or_default();
        Ok(Self {
            frame,
            settings,
            project: draft.project,
            history: history.to_vec(),
            unfinished: None,
            sources,
        })
    }

    /// The open chat, with what is prepared in the composer as its last question.
    pub fn of_draft(state: &ChatState, typed: &str) -> Result<Self> {
        let mut history = open_messages(state)?;
        history.push(Message {
            attachments: state.chats.draft(state.open)?.attachments,
            ..Message::unsent(typed)
        });
        Self::of(state, state.open, &history)
    }

    pub fn with_unfinished(self, reply: &Message) -> Self {
        let sources = if reply.sources.is_empty() { self.sources } else { reply.sources.clone() };
        Self { unfinished: Some(reply.clone()), sources, ..self }
    }

    pub fn last_question(&self) -> Option<usize> {
        self.history.iter().rposition(|message| message.role == Role::User)
    }

    /// With the `starts` of [`Turns`], which do not count a system turn. It blocks.
    pub fn into_conversation(self, chats: &Chats) -> Result<(Conversation, Vec<u32>)> {
        let (mut all, last_question) = (Turns::default(), self.last_question());
        let mut summaries = self.history.iter().enumerate().take(last_question.unwrap_or(0)).rev();
        let summary = summaries.find_map(|(place, message)| Some((place + 1, message.summary.as_ref()?)));
        summary.into_iter().for_each(|(start, text)| all.push(start, summary_turn(text)));
        for (place, message) in self.history.iter().enumerate().skip(summary.map_or(0, |(start, _)| start)) {
            let whole = message.attachments.iter().filter(|file| file.index_key.is_none());
            let files = whole.map(|file| chats.attached_file(file.id)).collect::<Result<Vec<_>>>()?;
            if message.role == Role::User {
                let sources = if Some(place) == last_question { &self.sources[..] } else { &[] };
                // A message of long files alone would otherwise leave two replies side by side.
                let names = message.attachments.iter().map(|file| &*file.name).collect::<Vec<_>>().join(", ");
                let text = if message.text.is_empty() && files.is_empty() { &names } else { &message.text };
                all.push(place, question_turn(files, sources, text));
                continue;
            }
            let tool_calls = message.calls.iter().map(|call| call.request.clone()).collect();
            let said = Turn::new(message.role, &message.text);
            all.push(place, Turn { reasoning_content: message.reasoning.clone(), tool_calls, ..said });
            let mut images = files.into_iter();
            for call in &message.calls {
                let (text, count) =
                    call.result.as_ref().map_or(("The call was not run.", 0), |it| (&it.text, it.images));
                let mut result = Turn::result(&call.request.id, text);
                images.by_ref().take(count).for_each(|image| result.add_image(image.content));
                all.push(place, result);
            }
        }
        let mut conversation = self.frame;
        conversation.turns.extend(all.turns);
        conversation.turns.extend(self.unfinished.map(|reply| Turn {
            is_unfinished: true,
            reasoning_content: reply.reasoning,
            ..Turn::new(reply.role, reply.text)
        }));
        Ok((conversation, all.starts))
    }
}

impl Turns {
    /// A reply that never got a word would teach the model to answer with nothing, so it is left out. Many templates
    /// insist that roles alternate.
    fn push(&mut self, place: usize, turn: Turn) {
        let is_empty = turn.content.is_empty() && turn.images.is_empty() && turn.tool_calls.is_empty();
        match self.turns.last_mut().filter(|last| last.role == turn.role && turn.role != Role::Tool) {
            _ if is_empty && turn.role != Role::Tool => {}
            Some(last) => last.append(&turn),
            None => self.turns.push(turn),
        }
        self.starts.resize(self.turns.len(), place as u32);
    }
}

fn open_messages(state: &ChatState) -> Result<Vec<Message>> {
    Ok(state.open.map(|id| state.chats.get(id)).transpose()?.map(|chat| chat.messages).unwrap_or_default())
}

/// The words alone of the open chat.
pub fn open_turns(state: &ChatState) -> Result<Vec<Turn>> {
    let mut all = Turns::default();
    open_messages(state)?.into_iter().for_each(|message| all.push(0, Turn::new(message.role, message.text)));
    Ok(all.turns)
}
