//! A chat's files and those of its project: which are read whole, and what a reply is given of the others.

use std::sync::Arc;

use plimsoll_core::chat::{Conversation, Role, Turn};
use plimsoll_core::{Failure, Result};
use plimsoll_documents::{
    Collection, Estimate, Reader, Report, estimate_reading, find_long_files, give_passages, open_project,
    question_turn,
};
use plimsoll_store::{Attachment, Chats, Message};
use plimsoll_tasks::{Actor, Address, CancellationToken, blocking, unless_cancelled};
use serde::Serialize;
use ts_rs::TS;

use crate::indexing;
use crate::prompts::Prompt;
use crate::state::{ChatState, Speaker, client};

/// How the next message of the open chat will be given its files.
#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct Searched {
    /// The keys of the indexes that will be searched. Any other file is read whole.
    pub keys: Vec<String>,
    pub has_project: bool,
    pub has_attachment: bool,
    /// The model that finds passages by their meaning, if there is one.
    pub embedder: Option<String>,
}

/// What a task needs to make a prompt for one model.
#[derive(Clone)]
pub(crate) struct Maker {
    pub reader: Reader,
    pub report: Report,
    chats: Arc<Chats>,
    address: Address<ChatState>,
}

impl Maker {
    pub fn new(state: &ChatState, speaker: &Speaker, prompt: &Prompt) -> Self {
        let embedder = has_documents(prompt).then(|| state.window.embedder(&state.runtime)).flatten();
        let sampling = speaker.sampling.merged(&prompt.settings);
        Self {
            reader: Reader::new(state.runtime.clone(), speaker.spec.clone(), sampling, client(), embedder),
            report: Arc::new(|_| ()),
            chats: Arc::clone(&state.chats),
            address: state.address.clone(),
        }
    }

    /// Gives `prompt` its project's opening, and decides which files of its last question are too long. Answers what
    /// is to be searched, which it has indexed in the background.
    pub async fn sort(&self, prompt: &mut Prompt) -> Result<Vec<Collection>> {
        let mut collections = Vec::new();
        if let Some(id) = prompt.project {
            let project = self.read(move |chats| chats.projects().get(id)).await?;
            let opening = open_project(&self.reader, &project, &self.report).await?;
            if let Some(first) = opening.contents.problems.first() {
                let others = opening.contents.problems.len() - 1;
                let more = if others > 0 {
                    format!(" The project's page lists {others} more.")
                } else {
                    String::new()
                };
                prompt
                    .frame
                    .add_note(format!("The model was not given one of the project's files. {first}{more}"));
            }
            prompt.frame.turns.extend(opening.turn);
            collections.extend(opening.searched);
        }
        let is_new = prompt.sources.is_empty() && prompt.unfinished.is_none();
        let has_history = prompt.history.len() > 1;
        if let Some(question) = prompt.history.last_mut().filter(|last| is_new && last.role == Role::User) {
            self.sort_files((&prompt.frame, has_history), &question.text, &mut question.attachments).await?;
        }
        for Attachment { id, name, index_key, .. } in
            prompt.history.iter().flat_map(|message| &message.attachments)
        {
            let Some(key) = index_key else { continue };
            let own = Collection::of_attachment(
                self.reader.runtime.host.home(),
                Arc::clone(&self.chats),
                *id,
                name,
                key,
            );
            if collections.iter().all(|other| other.key != own.key) {
                collections.push(own);
            }
        }
        let wanted = collections.clone();
        self.address.tell(move |state| wanted.into_iter().for_each(|it| indexing::start(state, it, true)));
        Ok(collections)
    }

    async fn sort_files(
        &self,
        frame: (&Conversation, bool),
        question: &str,
        files: &mut [Attachment],
    ) -> Result<()> {
        if files.iter().all(|file| file.preview.is_some()) {
            return Ok(());
        }
        let ids: Vec<_> = files.iter().map(|file| file.id).collect();
        let read: Vec<_> =
            self.read(move |chats| ids.iter().map(|id| chats.attached_file(*id)).collect()).await?;
        let are_long = find_long_files(&self.reader, frame, question, &read).await?;
        for ((file, read), is_long) in files.iter_mut().zip(read).zip(are_long) {
            if is_long != file.index_key.is_some() {
                let id = file.id;
                let store = move |chats: &Chats| {
                    let key = is_long.then(|| read.index_key());
                    chats.set_index_key(id, key.as_deref()).map(|()| key)
                };
                file.index_key = self.read(store).await?;
                self.address.tell(ChatState::publish);
            }
        }
        Ok(())
    }

    /// Finds the passages for the last question.
    pub async fn search(&self, prompt: &mut Prompt, collections: &[Collection]) -> Result<()> {
        let Some(question) = prompt.last_question().map(|place| prompt.history[place].clone()) else {
            return Ok(());
        };
        for collection in collections {
            collection.update(&self.report).await?;
        }
        let (turn, mut notes) = (self.bare_turn(question).await?, Vec::new());
        let asked: Vec<_> =
            prompt.history.iter().filter(|it| it.role == Role::User).map(|it| &*it.text).collect();
        prompt.sources = give_passages(
            &self.reader,
            collections,
            (&prompt.frame, &turn),
            &asked,
            (&self.report, &mut notes),
        )
        .await?;
        prompt.frame.notes.extend(notes);
        Ok(())
    }

    /// With the files that are read whole, and nothing of the others.
    pub async fn bare_turn(&self, question: Message) -> Result<Turn> {
        let whole = question.attachments.into_iter().filter(|file| file.index_key.is_none());
        let files = self.read(move |chats| whole.map(|file| chats.attached_file(file.id)).collect()).await?;
        Ok(question_turn(files, &[], &question.text))
    }

    pub async fn conversation(&self, prompt: Prompt) -> Result<(Conversation, Vec<u32>)> {
        self.read(move |chats| prompt.into_conversation(chats)).await
    }

    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Chats) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let chats = Arc::clone(&self.chats);
        blocking(move || work(&chats)).await
    }
}

pub(crate) fn has_documents(prompt: &Prompt) -> bool {
    let is_searched =
        prompt.history.iter().flat_map(|it| &it.attachments).any(|file| file.index_key.is_some());
    let has_new =
        prompt.history.last().is_some_and(|last| last.attachments.iter().any(|file| file.preview.is_none()));
    prompt.project.is_some() || is_searched || has_new
}

/// Sorts the files of the open chat's draft, and has those indexed that need it. A later call cancels this one.
pub async fn prepare(actor: &Actor<ChatState>) -> Result<Searched> {
    let (maker, collections) = sort_draft(actor).await?;
    Ok(Searched {
        has_project: collections.iter().any(|collection| !collection.is_attachment()),
        has_attachment: collections.iter().any(Collection::is_attachment),
        keys: collections.into_iter().map(|collection| collection.key).collect(),
        embedder: maker.reader.embedder.map(|embedder| embedder.name),
    })
}

/// For reading the open chat's long files from end to end.
pub async fn estimate(actor: &Actor<ChatState>) -> Result<Estimate> {
    let (maker, mut prompt) = actor.ask(|state| of_draft(state)).await?;
    estimate_reading(&maker.reader, &maker.sort(&mut prompt).await?).await
}

async fn sort_draft(actor: &Actor<ChatState>) -> Result<(Maker, Vec<Collection>)> {
    let cancel = CancellationToken::new();
    let guard = cancel.clone().drop_guard();
    let begin = move |state: &mut ChatState| {
        state.indexing.sorting = Some(guard);
        if let Some(project) = state.chats.draft(state.open)?.project {
            let collection =
                Collection::of_project(state.runtime.host.home(), &state.chats.projects().get(project)?);
            indexing::start(state, collection, false);
        }
        of_draft(state)
    };
    let (maker, mut prompt) = actor.ask(begin).await?;
    let collections = unless_cancelled(&cancel, maker.sort(&mut prompt)).await?;
    Ok((maker, collections))
}

fn of_draft(state: &ChatState) -> Result<(Maker, Prompt)> {
    let speaker = state.window.speaker().ok_or_else(|| Failure::invalid("No model is chosen."))?;
    let mut prompt = Prompt::of_draft(state, &state.chats.draft(state.open)?.text)?;
    prompt.project.take_if(|project| state.indexing.is_stopped(&Collection::project_key(*project)));
    Ok((Maker::new(state, &speaker, &prompt), prompt))
}
