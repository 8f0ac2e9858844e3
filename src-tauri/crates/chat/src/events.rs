//! What the page is told of the chats. A chat and a reply are sent whole once, and after that only their changes.

use plimsoll_core::Failure;
use plimsoll_core::chat::Usage;
use plimsoll_documents::Step;
use plimsoll_store::secrets::SecretKept;
use plimsoll_store::{Chat, ChatSummary, Draft, Message, Project};
use serde::Serialize;
use ts_rs::TS;

use crate::indexing::IndexView;

#[derive(Debug, Clone, Serialize, TS)]
#[serde(tag = "type", content = "data", rename_all = "kebab-case")]
pub enum ChatEvent {
    Chats(Vec<ChatSummary>),
    /// Whether there are more chats than those listed.
    MoreChats(bool),
    Projects(Vec<Project>),
    /// Those that have been looked at since the start.
    Indexes(Vec<IndexView>),
    /// Of the open chat.
    Draft(Draft),
    /// A chat has been opened. None is a new one, which is stored with its first message.
    Chat(Option<Chat>),
    ChatChanged(ChatChange),
    /// A reply is being written. It may belong to a chat that is not open, and a comparison has two.
    Reply(LiveReply),
    /// Its `text` and `reasoning` are what has been added, and the rest replaces what there was.
    ReplyGrew(LiveReply),
    /// By its message, whose row has been replaced by now.
    ReplyEnded(i64),
    Comparison(Option<Comparison>),
    Tools(ToolsView),
}

/// Of the open chat.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct ChatChange {
    pub title: String,
    /// How many messages it has now. Any beyond that are gone.
    pub length: usize,
    /// Those that are new or different, each with its place.
    pub rows: Vec<(usize, Message)>,
}

#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct LiveReply {
    pub chat: i64,
    pub message: i64,
    /// Its model is being loaded, or has no room for it yet.
    pub is_waiting: bool,
    /// What is being done before its prompt can be read.
    pub step: Option<Step>,
    pub text: String,
    pub reasoning: String,
    /// Prompt tokens read so far. Reading is over when this reaches `usage.prompt_tokens`.
    pub read_tokens: u32,
    /// Until then, if it can be told.
    pub seconds_left: Option<f32>,
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Comparison {
    pub chat: i64,
    /// The message that is answered.
    pub question: i64,
    pub presets: [String; 2],
    /// In the presets' order.
    pub replies: Vec<Message>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct ToolsView {
    pub servers: Vec<ToolServerView>,
    pub calling: Vec<RunningCall>,
    /// The next reply must call a tool.
    pub must_call: bool,
}

/// A reply whose call of a tool is running.
#[derive(Debug, Clone, Serialize, TS)]
pub struct RunningCall {
    pub chat: i64,
    pub message: i64,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct ToolServerView {
    pub name: String,
    /// Without its secrets.
    pub command: String,
    pub secrets_kept: Option<SecretKept>,
    pub is_remote: bool,
    pub is_on: bool,
    pub is_starting: bool,
    pub failure: Option<Failure>,
    /// None for a server that has never asked for it.
    pub sign_in: Option<SignIn>,
    pub tools: Vec<ToolView>,
}

#[derive(Debug, Clone, Copy, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum SignIn {
    Needed,
    /// For the user, in the browser.
    Waiting,
    Done,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct ToolView {
    pub name: String,
    pub description: String,
    /// The model is told of it.
    pub is_on: bool,
    pub is_allowed: bool,
}

impl ChatEvent {
    /// What takes the page from the chat that it shows to `next`. None if they are the same.
    pub(crate) fn between(shown: Option<&Chat>, next: Option<&Chat>) -> Option<Self> {
        let Some((shown, next)) = shown.zip(next).filter(|(shown, next)| shown.id == next.id) else {
            return (shown.is_some() || next.is_some()).then(|| Self::Chat(next.cloned()));
        };
        let rows =
            next.messages.iter().enumerate().filter(|(place, row)| shown.messages.get(*place) != Some(row));
        let rows: Vec<_> = rows.map(|(place, row)| (place, row.clone())).collect();
        let is_same =
            rows.is_empty() && shown.messages.len() == next.messages.len() && shown.title == next.title;
        (!is_same).then(|| {
            Self::ChatChanged(ChatChange { title: next.title.clone(), length: next.messages.len(), rows })
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn chat(id: i64, texts: &[&str]) -> Chat {
        let message = |(id, text): (i64, &&str)| Message { id, ..Message::unsent(text) };
        Chat { id, title: "A chat".into(), messages: (1..).zip(texts).map(message).collect() }
    }

    #[test]
    fn only_the_rows_that_differ_are_sent_unless_it_is_another_chat() {
        let shown = chat(1, &["a", "b", "c"]);
        let change = |next: Chat| match ChatEvent::between(Some(&shown), Some(&next))? {
            ChatEvent::ChatChanged(ChatChange { length, rows, .. }) => Some(json!([
                length,
                rows.iter().map(|(place, row)| json!([place, row.text])).collect::<Vec<_>>()
            ])),
            _ => Some(json!("whole")),
        };
        assert_eq!(change(shown.clone()), None);
        assert_eq!(change(chat(1, &["a", "B", "c", "d"])), Some(json!([4, [[1, "B"], [3, "d"]]])));
        assert_eq!(change(chat(1, &["a"])), Some(json!([1, []])));
        assert_eq!(change(chat(2, &["a", "b", "c"])), Some(json!("whole")));
    }
}
