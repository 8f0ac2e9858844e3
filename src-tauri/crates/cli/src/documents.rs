//! What `plimsoll chat` gives a model of attached files and of a project's.

use std::sync::Arc;

use plimsoll_app::Library;
use plimsoll_core::chat::{Conversation, Role, Source, Turn};
use plimsoll_core::{Code, Result, Settings};
use plimsoll_documents::{
    Collection, Embedder, Reader, Report, Step, StepKind, estimate_reading, find_long_files, give_passages,
    open_project, question_turn, remove_indexes, take_notes,
};
use plimsoll_runtime::{Lease, Runtime};
use plimsoll_store::{AttachedFile, Project};
use plimsoll_tasks::{block_on, unless_cancelled};

use crate::interrupt;
use crate::output::{note, status};

/// A question that is yet to be given its files.
#[derive(Default)]
pub struct Question {
    /// The turns before it, without a project's opening.
    pub history: Vec<Turn>,
    pub text: String,
    pub files: Vec<AttachedFile>,
    pub reads_all: bool,
}

pub fn report() -> Report {
    Arc::new(|Step { kind, done, total }| {
        let percent = done * 100 / total.max(1);
        status(&match kind {
            StepKind::IndexingWords => format!("Indexing words: {percent}%"),
            StepKind::IndexingMeaning => format!("Indexing meaning: {percent}%. Press Ctrl+C to skip this"),
            StepKind::Searching => "Searching".into(),
            StepKind::TakingNotes => format!("Reading part {} of {total}", done + 1),
            StepKind::Summarizing => format!("Summarizing the oldest turns, {done} tokens"),
        });
    })
}

/// Ctrl+C stops it.
pub fn wait_for<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = interrupt::cancellable(|cancel| block_on(unless_cancelled(cancel, work)));
    status("");
    outcome
}

/// The one that the window would choose, with its vectors brought up to date.
pub fn embedder_for(
    runtime: &Runtime,
    settings: &Settings,
    collections: &[Collection],
) -> Result<Option<Embedder>> {
    let listing =
        interrupt::cancellable(|cancel| Library::open(runtime.host.home())?.scan(&[], cancel, &mut |_| ()))?;
    let Some(embedder) = Embedder::choose(runtime, settings, &listing.models) else { return Ok(None) };
    for collection in collections {
        match wait_for(embedder.update(collection, &report())) {
            Ok(()) => {}
            Err(failure) if failure.code == Code::Cancelled => break,
            Err(failure) => {
                note(&format!("The embedding model {} failed. {}", embedder.name, failure.message))
            }
        }
    }
    Ok(Some(embedder))
}

/// The conversation that asks `question`, and the parts of long files that are in it.
pub fn ask(
    reader: &Reader,
    lease: &Lease,
    project: Option<&Project>,
    question: Question,
) -> Result<(Conversation, Vec<Source>)> {
    let Question { history, text, files, reads_all } = question;
    let (home, report) = (reader.runtime.host.home(), report());
    let (mut conversation, mut collections, mut whole) = (Conversation::default(), Vec::new(), Vec::new());
    if let Some(project) = project {
        let opening = wait_for(open_project(reader, project, &report))?;
        conversation.notes.extend(opening.contents.problems);
        conversation.turns.extend(opening.turn);
        conversation.chat = Some(Project::context_owner(project.id));
        collections.extend(opening.searched);
    }
    let are_long = wait_for(find_long_files(reader, (&conversation, !history.is_empty()), &text, &files))?;
    for (file, is_long) in files.into_iter().zip(are_long) {
        if is_long {
            let way =
                if reads_all { "read in parts" } else { "searched for the passages that answer the prompt" };
            note(&format!("{} is too long to be read at once, so it is {way}.", file.name));
            collections.push(Collection::of_file(home, file));
        } else {
            whole.push(file);
        }
    }
    let turn = question_turn(whole.clone(), &[], &text);
    let sources = if reads_all && collections.iter().any(Collection::is_attachment) {
        let estimate = wait_for(estimate_reading(reader, &collections))?;
        let time = estimate.seconds.map(|seconds| format!(", which will take up to about {seconds:.0} s"));
        note(&format!("There are {} parts{}.", estimate.parts, time.unwrap_or_default()));
        wait_for(take_notes((reader, lease), &collections, (&conversation, &turn), &text, &report))?
    } else if collections.is_empty() {
        Vec::new()
    } else {
        collections.iter().try_for_each(|collection| wait_for(collection.update(&report)).map(drop))?;
        remove_indexes(home, None, false).err().iter().for_each(|failure| note(&failure.message));
        let mut reader = reader.clone();
        reader.embedder = embedder_for(&reader.runtime, &reader.sampling, &collections)?;
        let earlier = history.iter().filter(|turn| turn.role == Role::User).map(|turn| &*turn.content);
        let asked: Vec<_> = earlier.chain([&*text]).collect();
        let mut notes = Vec::new();
        let sources = wait_for(give_passages(
            &reader,
            &collections,
            (&conversation, &turn),
            &asked,
            (&report, &mut notes),
        ))?;
        conversation.notes.extend(notes);
        sources
    };
    conversation.turns.extend(history);
    conversation.turns.push(question_turn(whole, &sources, &text));
    Ok((conversation, sources))
}

pub fn place_of(Source { file, page, .. }: &Source) -> String {
    page.map_or_else(|| file.clone(), |page| format!("{file}, page {page}"))
}
