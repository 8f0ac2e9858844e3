//! The messages between the app and the engine process: one JSON object a line, requests on the
//! engine's standard input and events on its standard output. Its standard error is its log.
//!
//! The engine opens with [`Event::Hello`]. It then serves one request at a time, and ends each with
//! exactly one event for which [`Event::is_final`] holds. A [`Query`] may be sent at any time, and gets
//! one [`Event::Answer`]. The engine exits when its input closes. Its arguments are the folders of backend packs.

use std::ffi::OsString;
use std::io::{self, BufRead, Write};

use plimsoll_core::chat::{Conversation, Count, Delta, Embeddings, Prediction, Reading, Reply};
use plimsoll_core::check::{Probe, Probed};
use plimsoll_core::memory::{Allocation, Device};
use plimsoll_core::model::{Loaded, ModelInfo};
use plimsoll_core::{Failure, Phase, Settings};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Raised with every change to the messages, so that a stale engine is named and not misread.
pub const VERSION: u32 = 7;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    Query(Query),
    /// The settings hold no `auto`. An engine loads once; to change the model, start another.
    Load {
        settings: Settings,
        chat_template: Option<String>,
    },
    Generate {
        conversation: Conversation,
        settings: Settings,
    },
    /// Reads as much of a conversation as will stay the same. Its last turn is still being typed.
    ReadAhead {
        conversation: Conversation,
        settings: Settings,
    },
    Contexts(Upkeep),
    /// Reads `text` into an empty cache, and reports what the model expects after each of its last
    /// `positions` tokens: of the `watched` tokens for that position, or else of the likeliest.
    Predict {
        text: String,
        positions: u32,
        watched: Option<Vec<Vec<i32>>>,
    },
    /// A step of the check. It reads into an empty cache, and saves nothing.
    Probe(Probe),
    /// In place of a chat model, on the CPU.
    LoadEmbedder {
        model: String,
        threads: u32,
    },
    Embed(Vec<String>),
    /// Ends the running request early. It has no answer of its own, and no effect on a later request.
    Cancel,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Hello {
        protocol: u32,
    },
    LoadProgress {
        fraction: f32,
    },
    PromptProgress(Reading),
    Delta(Delta),
    /// Work was finished in a second that brought no other event: a node of a graph, or a page of memory.
    Worked,
    /// Nothing has been finished for a second, or the engine is about to die. This is not progress.
    Quiet {
        is_drafting: bool,
        /// How long the batch in hand should take, going by earlier ones.
        expected_seconds: f32,
    },
    Answer(Result<Answer, Failure>),
    Loaded(Loaded),
    Replied(Reply),
    Predicted(Vec<Prediction>),
    Probed(Probed),
    Embedded(Embeddings),
    /// Ends a request that has no result.
    Done,
    /// The engine knows the cause, and can go on.
    Refused(Failure),
    /// llama.cpp failed, and only the log can say why. The engine exits after sending this.
    Broke {
        detail: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Upkeep {
    /// Until this, an engine takes no checkpoints and saves no contexts.
    Start { checkpoints: u32, ram_bytes: u64, disk: Option<OnDisk> },
    /// Writes all that the disk lacks, for an engine that is about to end.
    Save,
    /// Drops from RAM the contexts of a chat, or of all. Their files are the app's to remove.
    Forget { chat: Option<i64> },
    /// Drops every context, and writes no more.
    Distrust,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OnDisk {
    /// Not a path, which JSON could not carry unless it were Unicode.
    pub folder: OsString,
    /// Stands for all that a context's values depend on.
    pub key: String,
    pub most_bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Query {
    Devices {
        gpu_backend: Option<String>,
        servers: Vec<String>,
    },
    /// A dry run of settings that hold no `auto`.
    Measure {
        settings: Settings,
        target: Outline,
        drafter: Option<Outline>,
    },
    MeasureEmbedder {
        model: String,
        outline: Outline,
    },
    /// For the loaded model.
    Count {
        conversation: Conversation,
        settings: Settings,
    },
}

/// What a dry run needs in order to skip a file's tokenizer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub architecture: String,
    pub vocabulary_size: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    /// `problems` pairs each backend that could not be loaded with the engine's words on why.
    Devices {
        devices: Vec<Device>,
        problems: Vec<(String, String)>,
    },
    Measured(Vec<Allocation>),
    Counted(Count),
}

impl Query {
    pub fn phase(&self) -> Phase {
        match self {
            Self::Devices { .. } => Phase::Probing,
            Self::Measure { .. } | Self::MeasureEmbedder { .. } => Phase::Planning,
            Self::Count { .. } => Phase::Reading { token: None },
        }
    }
}

impl From<&ModelInfo> for Outline {
    fn from(model: &ModelInfo) -> Self {
        Self { architecture: model.architecture.clone(), vocabulary_size: model.vocabulary.size }
    }
}

impl Event {
    pub fn is_final(&self) -> bool {
        !matches!(
            self,
            Self::LoadProgress { .. }
                | Self::PromptProgress(_)
                | Self::Delta(_)
                | Self::Worked
                | Self::Quiet { .. }
        )
    }
}

pub fn write(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)?;
    to.flush()
}

/// `None` at the end of the stream, also when that cuts a message short: its writer died.
pub fn read<T: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<Option<T>> {
    let mut line = Vec::new();
    from.read_until(b'\n', &mut line)?;
    if line.last() != Some(&b'\n') {
        return Ok(None);
    }
    Ok(Some(serde_json::from_slice(&line)?))
}

#[cfg(test)]
mod tests {
    use plimsoll_core::chat::{Role, Turn};

    use super::*;

    #[test]
    fn a_message_with_line_breaks_stays_one_line_and_a_cut_one_is_the_end() {
        let turns = vec![Turn::new(Role::User, "two\nlines")];
        let request = Request::Generate { conversation: turns.into(), settings: Settings::default() };
        let mut stream = Vec::new();
        write(&mut stream, &request).unwrap();
        write(&mut stream, &request).unwrap();
        let mut cut = &stream[..stream.len() - 5];
        assert_eq!(read(&mut cut).unwrap(), Some(request));
        assert_eq!(read::<Request>(&mut cut).unwrap(), None);
    }
}
