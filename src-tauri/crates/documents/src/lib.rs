//! What a model is given of files and chats that are longer than its context: passages that a search finds, notes on
//! every part of a file, or a summary of the oldest turns. The window and the command line share it.

mod collection;
mod embedder;
mod fitting;
mod folders;
mod index;
mod notes;
mod passages;
mod reader;
mod search;
mod summaries;
mod words;

use serde::Serialize;

pub use collection::{Collection, remove_indexes};
pub use embedder::Embedder;
pub use fitting::{Opening, find_long_files, give_passages, open_project, question_turn, quote};
pub use index::Contents;
pub use notes::{Estimate, estimate_reading, take_notes};
pub use reader::Reader;
pub use search::{Method, search};
pub use summaries::{reply, summary_turn};

/// Work that goes before a reply, or on in the background.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, ts_rs::TS)]
pub struct Step {
    pub kind: StepKind,
    pub done: u64,
    /// 0 if it is not known.
    pub total: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ts_rs::TS)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    /// In bytes of files.
    IndexingWords,
    /// In passages.
    IndexingMeaning,
    Searching,
    /// In parts.
    TakingNotes,
    /// In tokens written.
    Summarizing,
}

pub type Report = std::sync::Arc<dyn Fn(Step) + Send + Sync>;

impl StepKind {
    pub fn at(self, done: u64, total: u64) -> Step {
        Step { kind: self, done, total }
    }
}
