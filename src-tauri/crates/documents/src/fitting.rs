//! Which files a prompt has whole, and the passages that it gets of the others.

use plimsoll_attachments::quoted;
use plimsoll_core::chat::{Conversation, Role, Source, Turn};
use plimsoll_core::{Result, keys};
use plimsoll_store::{AttachedFile, Project};
use serde_json::json;

use crate::search::{Method, beginnings, search};
use crate::{Collection, Contents, Reader, Report, StepKind};

const MOST_PASSAGES: usize = 8;
/// The passages take up to this part of the context, and a project's files, to be read whole, up to the second.
const PASSAGE_PARTS: u32 = 3;
const PROJECT_PARTS: u32 = 2;
/// A question of fewer words, such as "And why?", leans on the one before it.
const LEAST_WORDS: usize = 4;

/// What every chat of a project starts with.
pub struct Opening {
    /// Its files if they fit, its instructions, and the system prompt.
    pub turn: Option<Turn>,
    /// Its files, if they are too long.
    pub searched: Option<Collection>,
    pub contents: Contents,
}

/// A changed file is indexed again first.
pub async fn open_project(reader: &Reader, project: &Project, report: &Report) -> Result<Opening> {
    let collection = Collection::of_project(reader.runtime.host.home(), project);
    let contents = collection.update(report).await?;
    let mut whole = None;
    if contents.files > 0 && reader.might_hold(contents.text_bytes * u64::from(PROJECT_PARTS)).await? {
        let texts = collection.with_index(|index| index.texts()).await?;
        let files = texts.iter().map(|(name, text)| quoted(name, text)).collect::<Vec<_>>().join("\n\n");
        whole = (reader.count_text(&files).await? <= reader.usual_context().await? / PROJECT_PARTS)
            .then_some(files);
    }
    let searched = (contents.files > 0 && whole.is_none()).then_some(collection);
    // The longest goes first, so that a change of the others has little read again.
    let mut turn = Turn::new(Role::System, whole.unwrap_or_default());
    turn.add_text(project.instructions.trim());
    turn.add_text(&reader.sampling.get(&keys::SYSTEM_PROMPT));
    Ok(Opening { turn: (!turn.content.is_empty()).then_some(turn), searched, contents })
}

/// For each of a question's files, whether it is too long to be read whole beside those before it. `frame` has what
/// no summary can take away: the tools, and any system turn.
pub async fn find_long_files(
    reader: &Reader,
    (frame, has_history): (&Conversation, bool),
    question: &str,
    files: &[AttachedFile],
) -> Result<Vec<bool>> {
    let (mut turn, mut are_long) = (Turn::new(Role::User, question), Vec::new());
    for file in files {
        let mut fits = file.preview.is_some();
        if !fits && reader.might_hold(file.content.len() as u64).await? {
            let mut longer = turn.clone();
            longer.add_text(&quoted(&file.name, &file.content));
            // Earlier messages can shrink to a summary, but not to nothing.
            let summary =
                if has_history { crate::summaries::most_tokens(reader.usual_context().await?) } else { 0 };
            fits = reader.holds(reader.count(with_turn(frame, longer.clone())).await? + summary).await?;
            turn = if fits { longer } else { turn };
        }
        are_long.push(!fits);
    }
    Ok(are_long)
}

/// The best for the last of `questions`, as many as there is room for beside `frame` and that `turn`.
pub async fn give_passages(
    reader: &Reader,
    collections: &[Collection],
    (frame, turn): (&Conversation, &Turn),
    questions: &[&str],
    (report, notes): (&Report, &mut Vec<String>),
) -> Result<Vec<Source>> {
    report(StepKind::Searching.at(0, 0));
    let is_short = questions.last().is_some_and(|last| crate::words::of_question(last).len() < LEAST_WORDS);
    let question = questions[questions.len().saturating_sub(if is_short { 2 } else { 1 })..].join("\n");
    let how = (reader.embedder.as_ref(), Method::Both);
    let mut sources = search(collections, (&question, MOST_PASSAGES), how, notes).await?;
    if sources.is_empty() {
        sources = beginnings(collections, MOST_PASSAGES).await?;
        notes.push(
            "No passage matches this message, so the model was given the beginning of the files.".into(),
        );
    }
    let (bare, most) =
        (reader.count(with_turn(frame, turn.clone())).await?, reader.usual_context().await? / PASSAGE_PARTS);
    while sources.len() > 1 {
        let tokens = reader.count_text(&quote(&sources)).await?;
        if tokens <= most && reader.holds(bare + tokens).await? {
            break;
        }
        sources.pop();
    }
    Ok(sources)
}

/// The files that are read whole come first, so that they can be read ahead while the text is typed.
pub fn question_turn(files: Vec<AttachedFile>, sources: &[Source], text: &str) -> Turn {
    let mut turn = Turn::new(Role::User, "");
    files.into_iter().for_each(|file| plimsoll_attachments::add_to(&mut turn, file));
    turn.add_text(&quote(sources));
    turn.add_text(text);
    turn
}

/// As the model is given them, before the question.
pub fn quote(sources: &[Source]) -> String {
    let quoted = |Source { file, page, text, is_notes }: &Source| {
        let (tag, page) =
            (if *is_notes { "notes" } else { "passage" }, page.map(|page| format!(" page=\"{page}\"")));
        format!("<{tag} file={}{}>\n{text}\n</{tag}>", json!(file), page.unwrap_or_default())
    };
    let lead = match sources.first() {
        None => return String::new(),
        Some(Source { is_notes: true, .. }) => {
            "These are notes on every part of a long file. Use them to answer."
        }
        Some(_) => "These passages are from longer files. Use them to answer.",
    };
    [lead.into()].into_iter().chain(sources.iter().map(quoted)).collect::<Vec<_>>().join("\n\n")
}

pub(crate) fn with_turn(frame: &Conversation, turn: Turn) -> Conversation {
    let mut conversation = frame.clone();
    conversation.turns.push(turn);
    conversation
}
