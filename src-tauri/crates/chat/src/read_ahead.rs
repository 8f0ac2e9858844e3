//! Reading ahead: the open chat, and what has been typed in it, while its model has nothing else to do.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::{Result, keys};
use plimsoll_documents::Collection;
use plimsoll_runtime::Lease;
use plimsoll_store::Project;
use plimsoll_supervisor::Upkeep;
use plimsoll_tasks::{Address, spawn_guarded};

use crate::documents::Maker;
use crate::messages::check_size;
use crate::prompts::Prompt;
use crate::state::{ChatState, Window};

/// Takes the progress off the page when the reading ends, however it does.
struct Shown(Arc<dyn Window>);

struct Reading {
    maker: Maker,
    shown: Shown,
    address: Address<ChatState>,
    /// See `ReadAhead::saved_opening`.
    saved_opening: Option<u64>,
}

/// It replaces the last such call.
pub fn start(state: &mut ChatState, typed: &str) -> Result<()> {
    stop(state);
    let may_read = !state.read_ahead.is_suspended && check_size(typed).is_ok();
    // Its batches follow the typing, and would round a seeded reply differently each time.
    let speaker = state
        .next_speaker(state.open)
        .ok()
        .filter(|speaker| may_read && speaker.sampling.get(&keys::SEED).is_none());
    let Some(speaker) = speaker else { return Ok(()) };
    let prompt = Prompt::of_draft(state, typed)?;
    if prompt.project.is_some_and(|project| state.indexing.is_stopped(&Collection::project_key(project))) {
        return Ok(());
    }
    let reading = Reading {
        maker: Maker::new(state, &speaker, &prompt),
        shown: Shown(Arc::clone(&state.window)),
        address: state.address.clone(),
        saved_opening: state.read_ahead.saved_opening,
    };
    // A refusal is shown when the message is sent, and a death with its instance.
    state.read_ahead.task = Some(spawn_guarded(async move { drop(reading.run(prompt).await) }));
    Ok(())
}

impl Reading {
    async fn run(&self, mut prompt: Prompt) -> Result<()> {
        let reader = &self.maker.reader;
        if !self.maker.sort(&mut prompt).await?.is_empty() {
            // Passages will come before the text, and depend on all of it.
            prompt.history.last_mut().into_iter().for_each(|question| question.text.clear());
            prompt
                .history
                .last_mut()
                .into_iter()
                .for_each(|it| it.attachments.retain(|file| file.index_key.is_none()));
        }
        let Some(lease) = reader.runtime.acquire_if_free(&reader.spec).await else { return Ok(()) };
        if let Some(project) =
            prompt.project.filter(|_| prompt.frame.chat.is_none() && !prompt.frame.turns.is_empty())
        {
            self.save_opening(&lease, project, prompt.frame.clone()).await?;
        }
        let (mut conversation, _) = self.maker.conversation(prompt).await?;
        if conversation.turns.last().is_none_or(|last| last.role != Role::User) {
            conversation.turns.push(Turn::new(Role::User, ""));
        }
        self.read(&lease, conversation).await
    }

    /// It is saved as the project's own, so that it outlasts any one chat.
    async fn save_opening(&self, lease: &Lease, project: i64, mut opening: Conversation) -> Result<()> {
        opening.turns.push(Turn::new(Role::User, ""));
        let opening =
            Conversation { chat: Some(Project::context_owner(project)), is_opening: true, ..opening };
        let mut hasher = DefaultHasher::new();
        (serde_json::json!([opening, self.maker.reader.sampling]).to_string(), lease.instance)
            .hash(&mut hasher);
        let hash = Some(hasher.finish());
        if hash != self.saved_opening {
            self.read(lease, opening).await?;
            lease.running.engine.tend_contexts(Upkeep::Save).await?;
            if !lease.revoked().is_cancelled() {
                self.address.tell(move |state| state.read_ahead.saved_opening = hash);
            }
        }
        Ok(())
    }

    async fn read(&self, lease: &Lease, conversation: Conversation) -> Result<()> {
        let show = |reading| self.shown.0.show_reading_ahead(Some(reading));
        lease.read_ahead(conversation, &self.maker.reader.sampling, show).await
    }
}

pub fn stop(state: &mut ChatState) {
    state.read_ahead.task = None;
}

/// Until a reply has worked.
pub fn suspend(state: &mut ChatState) {
    stop(state);
    state.read_ahead.is_suspended = true;
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.0.show_reading_ahead(None);
    }
}
