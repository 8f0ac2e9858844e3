//! What is kept of the chats between clicks, and showing it.

use std::collections::BTreeMap;
use std::sync::Arc;

use plimsoll_core::chat::Reading;
use plimsoll_core::{Code, Failure, Result, Settings};
use plimsoll_documents::Embedder;
use plimsoll_runtime::{Awake, Client, ModelSpec, Runtime};
use plimsoll_store::{Chat, ChatSummary, Chats, Message, Project, ReplyState};
use plimsoll_tasks::{Address, CancellationToken, DropGuard};

use crate::events::{ChatEvent, Comparison, LiveReply, RunningCall, ToolsView};
use crate::indexing::Indexing;
use crate::summaries::Shortening;
use crate::tools::Toolbox;

pub(crate) const CHATS_PER_PAGE: u32 = 100;

/// What the chats need of the window that shows them. None of it may block.
pub trait Window: Send + Sync {
    /// The model that answers the next message, if one is chosen.
    fn speaker(&self) -> Option<Speaker>;
    /// The model that documents are searched with, if the library has one.
    fn embedder(&self, runtime: &Runtime) -> Option<Embedder>;
    fn show(&self, event: ChatEvent);
    fn show_reading_ahead(&self, progress: Option<Reading>);
    /// The failure of work that no command is waiting for.
    fn report(&self, failure: Failure);
}

/// A model, and the settings that it replies with.
#[derive(Clone)]
pub struct Speaker {
    pub spec: ModelSpec,
    pub sampling: Settings,
    pub name: String,
    pub preset: Option<String>,
    /// It is loaded, or a message may have it loaded. If not, it can only count tokens.
    pub can_reply: bool,
}

pub struct ChatState {
    pub(crate) chats: Arc<Chats>,
    pub(crate) runtime: Runtime,
    pub(crate) window: Arc<dyn Window>,
    pub(crate) address: Address<Self>,
    /// None is a new chat.
    pub(crate) open: Option<i64>,
    pub(crate) most_listed: u32,
    pub(crate) writing: Vec<Writing>,
    /// Replies that have ended and could not be stored. They stay on show, and are tried again.
    pub(crate) unsaved: BTreeMap<i64, ReplyState>,
    pub(crate) comparison: Option<Comparison>,
    /// The chat in which the user has just chosen what becomes of the oldest turns.
    pub(crate) shortened: Option<(i64, Shortening)>,
    pub(crate) indexing: Indexing,
    pub(crate) toolbox: Toolbox,
    pub(crate) calls: Calls,
    pub(crate) read_ahead: ReadAhead,
    pub(crate) upkeep: Option<DropGuard>,
    shown: Shown,
}

pub(crate) struct Writing {
    pub reply: LiveReply,
    /// It also tells this writing from a later one of the same message.
    pub cancel: CancellationToken,
    /// How much of the text and of the reasoning the page has.
    pub shown_bytes: (usize, usize),
    pub show_timer: Option<DropGuard>,
    pub save_timer: Option<DropGuard>,
}

#[derive(Default)]
pub(crate) struct Calls {
    /// By chat, with the reply whose call it is.
    pub running: BTreeMap<i64, (i64, CancellationToken, Awake)>,
    /// By chat: how many have run since the user last did anything there.
    pub unasked: BTreeMap<i64, u32>,
    pub must_call: bool,
}

#[derive(Default)]
pub(crate) struct ReadAhead {
    pub task: Option<DropGuard>,
    /// After an engine's failure, until a reply has worked: the same chat may end the next engine too.
    pub is_suspended: bool,
    /// A hash of the last project's opening that was saved, and of the engine that saved it.
    pub saved_opening: Option<u64>,
}

/// What the page has.
#[derive(Default)]
struct Shown {
    list: Vec<ChatSummary>,
    projects: Vec<Project>,
    chat: Option<Chat>,
    comparison: Option<Comparison>,
}

impl ChatState {
    pub fn new(
        chats: Chats,
        open: Option<i64>,
        runtime: Runtime,
        window: Arc<dyn Window>,
        address: Address<Self>,
    ) -> Self {
        Self {
            chats: Arc::new(chats),
            runtime,
            window,
            address,
            open,
            most_listed: CHATS_PER_PAGE,
            writing: Vec::new(),
            unsaved: BTreeMap::new(),
            comparison: None,
            shortened: None,
            indexing: Indexing::default(),
            toolbox: Toolbox::default(),
            calls: Calls::default(),
            read_ahead: ReadAhead::default(),
            upkeep: None,
            shown: Shown::default(),
        }
    }

    /// All of it whole, for a page that knows nothing yet.
    pub fn snapshot(&mut self) -> Vec<ChatEvent> {
        let mut events = self.changes().unwrap_or_else(|failure| {
            self.window.report(failure);
            Vec::new()
        });
        events.retain(|event| matches!(event, ChatEvent::MoreChats(_) | ChatEvent::Draft(_)));
        let Shown { list, projects, chat, comparison } = &self.shown;
        events.extend([
            ChatEvent::Chats(list.clone()),
            ChatEvent::Projects(projects.clone()),
            ChatEvent::Indexes(self.indexing.views()),
            ChatEvent::Chat(chat.clone()),
            ChatEvent::Comparison(comparison.clone()),
        ]);
        for writing in &mut self.writing {
            writing.shown_bytes = (writing.reply.text.len(), writing.reply.reasoning.len());
            events.push(ChatEvent::Reply(writing.reply.clone()));
        }
        events.push(ChatEvent::Tools(self.tools_view()));
        events
    }

    pub(crate) fn require_open_chat(&self) -> Result<i64> {
        self.open.ok_or_else(|| Failure::invalid("No chat is open."))
    }

    pub fn check_all_are_idle(&self) -> Result<()> {
        self.writing.iter().try_for_each(|writing| self.check_is_idle(Some(writing.reply.chat)))
    }

    /// None is a new chat.
    pub(crate) fn check_is_idle(&self, chat: Option<i64>) -> Result<()> {
        if self.writing.iter().any(|writing| Some(writing.reply.chat) == chat) {
            return Err(Failure::invalid("A reply is still being written. Stop it, or wait for it."));
        }
        Ok(())
    }

    /// The model for a reply that is to begin now in `chat`.
    pub(crate) fn next_speaker(&self, chat: Option<i64>) -> Result<Speaker> {
        let speaker = self.window.speaker().filter(|speaker| speaker.can_reply);
        let speaker = speaker.ok_or_else(|| Failure::invalid("No model is loaded."))?;
        self.check_is_idle(chat).map(|()| speaker)
    }

    pub(crate) fn report(&self, outcome: Result<()>) {
        outcome.err().into_iter().for_each(|failure| self.window.report(failure));
    }

    /// Shows a change that is stored. The command has succeeded by then, whatever becomes of the showing, or a
    /// message would be left to be sent twice.
    pub(crate) fn publish(&mut self) {
        match self.changes() {
            Ok(events) => events.into_iter().for_each(|event| self.window.show(event)),
            Err(failure) => self.window.report(failure),
        }
        crate::upkeep::soon(self);
    }

    pub(crate) fn publish_tools(&self) {
        self.window.show(ChatEvent::Tools(self.tools_view()));
    }

    fn tools_view(&self) -> ToolsView {
        let calling = self
            .calls
            .running
            .iter()
            .map(|(chat, (message, ..))| RunningCall { chat: *chat, message: *message })
            .collect();
        ToolsView { servers: self.toolbox.view(), calling, must_call: self.calls.must_call }
    }

    fn changes(&mut self) -> Result<Vec<ChatEvent>> {
        // Another window may have deleted the open chat, or a recovery lost it.
        let mut chat = match self.open.map(|id| self.chats.get(id)).transpose() {
            Err(failure) if failure.code == Code::InvalidRequest => None,
            chat => chat?,
        };
        chat.iter_mut().flat_map(|chat| &mut chat.messages).for_each(|message| self.complete(message));
        self.open = chat.as_ref().map(|chat| chat.id);
        let mut list = self.chats.list_first(self.most_listed + 1)?;
        let has_more = list.len() > self.most_listed as usize;
        list.truncate(self.most_listed as usize);

        let mut events = vec![ChatEvent::MoreChats(has_more), ChatEvent::Draft(self.chats.draft(self.open)?)];
        events.splice(0..0, (list != self.shown.list).then(|| ChatEvent::Chats(list.clone())));
        let projects = self.chats.projects().list()?;
        events.splice(0..0, (projects != self.shown.projects).then(|| ChatEvent::Projects(projects.clone())));
        events.extend(ChatEvent::between(self.shown.chat.as_ref(), chat.as_ref()));
        events.extend(
            (self.comparison != self.shown.comparison)
                .then(|| ChatEvent::Comparison(self.comparison.clone())),
        );
        self.shown = Shown { list, projects, chat, comparison: self.comparison.clone() };
        Ok(events)
    }

    /// With what could not be stored of it.
    pub(crate) fn complete(&self, message: &mut Message) {
        if let Some(ReplyState { text, reasoning, finish_reason, usage, failure, calls }) =
            self.unsaved.get(&message.id).cloned()
        {
            *message = Message { text, reasoning, finish_reason, usage, failure, calls, ..message.clone() };
        }
    }

    /// Stores the replies that have ended, for as long as there is room.
    pub(crate) fn save_ended(&mut self) -> Result<()> {
        while let Some((message, reply)) = self.unsaved.first_key_value() {
            match self.chats.save_reply(*message, reply) {
                Err(failure) if failure.code == Code::StorageFailed => return Err(failure),
                _ => self.unsaved.pop_first(),
            };
        }
        Ok(())
    }
}

pub(crate) fn client() -> Client {
    Client::person("This window")
}
