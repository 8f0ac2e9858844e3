//! The messages between the app and the engine process: one JSON object a line, requests on the
//! engine's standard input and events on its standard output. Its standard error is its log.
//!
//! The engine opens with a [`Greeting`]. Every later line is a [`Message`], with the id of the request that it
//! is or belongs to. The engine ends each request with exactly one event for which [`Event::is_final`] holds.
//! It writes several replies at once, and answers a [`Query`] between their steps. Work that needs the whole context
//! waits for the requests before it, and holds up those after it. The engine exits when its input closes. Its
//! arguments are the folders of backend packs.

use std::ffi::OsString;
use std::io::{self, BufRead, Write};

use plimsoll_core::cache_map::CacheMap;
use plimsoll_core::chat::{
    Conversation, Count, Delta, EmbeddingInput, Embeddings, Prediction, Reading, Reply,
};
use plimsoll_core::check::{Probe, Probed};
use plimsoll_core::memory::{Allocation, Device};
use plimsoll_core::model::{Loaded, ModelInfo};
use plimsoll_core::speed::{Run, Timing};
use plimsoll_core::tokens::{Span, TokenizerFacts};
use plimsoll_core::{Failure, Phase, Settings};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Raised with every change to the messages, so that a stale engine is named and not misread.
pub const VERSION: u32 = 13;

pub type Id = u64;
/// The id of an event that is about the engine as a whole.
pub const NO_REQUEST: Id = 0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message<T> {
    pub id: Id,
    pub body: T,
}

/// Every version of the protocol can read it, so that an engine of another version is named as such.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Greeting {
    Hello {
        protocol: u32,
        /// The versions of llama.cpp and ggml.
        #[serde(default)]
        build: String,
        #[serde(default)]
        tensor_types: Vec<TensorType>,
    },
}

/// A way of storing weights that the engine can read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TensorType {
    pub id: u32,
    pub name: String,
    pub block_values: u64,
    pub block_bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    Query(Query),
    /// The settings hold no `auto`. An engine loads once; to change the model, start another.
    Load {
        settings: Settings,
        chat_template: Option<String>,
    },
    /// Makes the context again, for settings that differ only in `keys::OF_CONTEXT_SIZE`. The weights stay. While
    /// it moves what was read, it may take `spare_bytes` of RAM beyond the plan.
    Resize {
        settings: Settings,
        spare_bytes: u64,
        largest_context: u32,
    },
    Generate {
        conversation: Conversation,
        settings: Settings,
        client: Client,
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
    /// In place of a chat model.
    LoadEmbedder {
        settings: Settings,
    },
    Embed(EmbeddingInput),
    /// Ends the request with this message's id early, whether it runs or waits. It has no answer of its own.
    Cancel,
    /// The request with this message's id has had all that can be done about its [`Event::NeedsContext`], and
    /// goes on. It has no answer of its own.
    Resume,
}

/// Whom a reply is for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Client {
    pub name: String,
    /// Someone is watching, so it may take the place of a program's reply.
    pub goes_first: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    LoadProgress {
        fraction: f32,
    },
    PromptProgress(Reading),
    Delta(Delta),
    /// The request cannot go on in a context of fewer tokens. It waits for [`Request::Resume`].
    NeedsContext {
        tokens: u32,
    },
    /// About the engine as a whole. It comes when a request ends, and up to twice a second in between.
    Cache(CacheMap),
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
    /// Until this, an engine takes no checkpoints, saves no contexts, and asks for no larger context.
    Start { disk: Option<OnDisk>, largest_context: u32 },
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
        settings: Settings,
        outline: Outline,
    },
    /// Times a kernel. `settings` name its device, and any RPC servers.
    Time {
        settings: Settings,
        run: Run,
    },
    /// With no `tokenizer`, for the loaded model.
    Count {
        conversation: Box<Conversation>,
        settings: Settings,
        tokenizer: Option<Tokenizer>,
    },
    Text(Tokenizer, TextQuery),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TextQuery {
    /// `is_start` adds the first token that the model expects. With `is_plain`, a control token's text stays text.
    Tokenize {
        spans: Vec<Span>,
        is_start: bool,
        is_plain: bool,
    },
    Detokenize(Vec<i32>),
    /// The prompt that a reply would get.
    Render {
        conversation: Box<Conversation>,
        settings: Settings,
    },
    Describe,
}

/// All that it takes to count a text's tokens. No weights are read for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tokenizer {
    pub model: String,
    pub chat_template: Option<String>,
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
    /// None if the device has no memory or no kernel for it.
    Timed(Option<Timing>),
    Counted(Count),
    /// Each with its bytes.
    Tokens(Vec<(i32, Vec<u8>)>),
    Text {
        text: String,
        notes: Vec<String>,
    },
    Described(TokenizerFacts),
}

impl Query {
    pub fn phase(&self) -> Phase {
        match self {
            Self::Devices { .. } => Phase::Probing,
            Self::Measure { .. } | Self::MeasureEmbedder { .. } | Self::Time { .. } => Phase::Planning,
            Self::Count { .. } | Self::Text(..) => Phase::Reading { token: None },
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
                | Self::NeedsContext { .. }
                | Self::Cache(_)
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
    parse(&line)
}

/// As [`read`], for a line that has been read with its line break.
pub fn parse<T: DeserializeOwned>(line: &[u8]) -> io::Result<Option<T>> {
    if line.last() != Some(&b'\n') {
        return Ok(None);
    }
    Ok(Some(serde_json::from_slice(line)?))
}

#[cfg(test)]
mod tests {
    use plimsoll_core::chat::{Role, Turn};

    use super::*;

    #[test]
    fn a_message_with_line_breaks_stays_one_line_and_a_cut_one_is_the_end() {
        let turns = vec![Turn::new(Role::User, "two\nlines")];
        let body = Request::Generate {
            conversation: turns.into(),
            settings: Settings::default(),
            client: Client::default(),
        };
        let request = Message { id: 7, body };
        let mut stream = Vec::new();
        write(&mut stream, &request).unwrap();
        write(&mut stream, &request).unwrap();
        let mut cut = &stream[..stream.len() - 5];
        assert_eq!(read(&mut cut).unwrap(), Some(request));
        assert_eq!(read::<Message<Request>>(&mut cut).unwrap(), None);
    }

    #[test]
    fn the_greeting_of_an_older_engine_can_be_read() {
        let Some(Greeting::Hello { protocol, .. }) = parse(b"{\"hello\":{\"protocol\":6}}\n").unwrap() else {
            panic!("it is whole");
        };
        assert_eq!(protocol, 6);
    }
}
