//! A conversation as the engine sees it, and what a reply cost.

use serde::{Deserialize, Serialize};

use crate::tokens::{Pick, RawPrompt, Span};
use crate::tools::{CallDelta, Tool, ToolCall, ToolChoice, fallback};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
    /// The result of a call.
    Tool,
}

/// A PNG or JPEG file, in Base64.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// Its place in its turn's content, in bytes.
    pub offset: usize,
    pub data: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub role: Role,
    pub content: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reasoning_content: String,
    /// Of a last turn: the reply goes on from its end, and includes it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unfinished: bool,
    /// Ascending by offset.
    #[serde(default)]
    pub images: Vec<Image>,
    #[serde(default)]
    pub tool_calls: Vec<ToolCall>,
    /// Of a tool's turn: the id of the call that it answers.
    #[serde(default)]
    pub call_id: String,
}

impl Turn {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self {
            role,
            content: content.into(),
            reasoning_content: String::new(),
            is_unfinished: false,
            images: Vec::new(),
            tool_calls: Vec::new(),
            call_id: String::new(),
        }
    }

    pub fn result(call_id: impl Into<String>, content: impl Into<String>) -> Self {
        Self { call_id: call_id.into(), ..Self::new(Role::Tool, content) }
    }

    pub fn add_image(&mut self, data: String) {
        self.images.push(Image { offset: self.content.len(), data });
    }

    /// As a paragraph of its own.
    pub fn add_text(&mut self, text: &str) {
        let follows_image = self.images.last().is_some_and(|image| image.offset == self.content.len());
        if !(self.content.is_empty() || text.is_empty() || follows_image) {
            self.content += "\n\n";
        }
        self.content += text;
    }

    pub fn append(&mut self, next: &Self) {
        self.add_text(&next.content);
        let start = self.content.len() - next.content.len();
        let moved = |image: &Image| Image { offset: start + image.offset, data: image.data.clone() };
        self.images.extend(next.images.iter().map(moved));
        self.reasoning_content += &next.reasoning_content;
        self.tool_calls.extend(next.tool_calls.iter().cloned());
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// The stored chat that it is, with which its saved contexts are deleted.
    pub chat: Option<i64>,
    pub turns: Vec<Turn>,
    pub tools: Vec<Tool>,
    /// They may be called, and are not listed in the prompt. A turn describes each where the client reveals it.
    pub deferred_tools: Vec<Tool>,
    pub tool_choice: ToolChoice,
    /// The names of the only tools that may be called. The model is still shown all, so its prompt stays the same.
    pub allowed_tools: Option<Vec<String>>,
    pub allows_parallel_calls: bool,
    /// The names of the tools whose schemas are refused if they cannot be enforced, even where none must be called.
    pub strict_tools: Vec<String>,
    /// A JSON schema that the reply must follow. As text, which keeps the order of its properties.
    pub schema: Option<String>,
    /// A grammar in GBNF that the whole reply must follow.
    pub grammar: Option<String>,
    /// In place of the turns. No template is used.
    pub raw: Option<RawPrompt>,
    /// What is added to the logit of a token, or of each token of a text.
    pub logit_bias: Vec<(Span, f32)>,
    /// If set, the reply has each token's probability, and those of so many of the likeliest.
    pub top_logprobs: Option<u32>,
    /// Images that the model cannot see are left out with a note, and not refused. It is for a history that nobody
    /// can take them out of.
    pub may_lose_images: bool,
    /// The same for tools' results that have no room. They are cut.
    pub may_cut_results: bool,
    /// Its sender keeps the history, and can have the oldest turns summarized when they have no room.
    pub may_summarize: bool,
    /// For reading ahead: it is how many chats will start, and is saved for `chat` even if another chat has it.
    pub is_opening: bool,
    /// What was repaired or left out on the way here. The reply's notes begin with these.
    pub notes: Vec<String>,
    /// Nothing of it may be written to disk.
    pub is_confidential: bool,
}

impl Conversation {
    pub fn may_call(&self) -> bool {
        self.callable_tools().next().is_some()
    }

    pub fn callable_tools(&self) -> impl Iterator<Item = &Tool> {
        let is_allowed =
            |tool: &&Tool| self.allowed_tools.as_ref().is_none_or(|names| names.contains(&tool.name));
        self.tools
            .iter()
            .chain(&self.deferred_tools)
            .filter(|_| self.tool_choice != ToolChoice::None)
            .filter(is_allowed)
    }

    /// A note that it has already is not added again.
    pub fn add_note(&mut self, note: impl Into<String>) {
        self.notes.extend(Some(note.into()).filter(|note| !self.notes.contains(note)));
    }
}

/// What a conversation would take of the context.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Count {
    pub tokens: u32,
    /// See [`crate::tools::fallback`].
    pub uses_fallback: bool,
}

/// A part of a document that a reply was given.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS), ts(rename = "ReplySource"))]
pub struct Source {
    pub file: String,
    /// Counted from 1. None in a file that has no pages.
    pub page: Option<u32>,
    pub text: String,
    /// The text is not the file's own, but the model's notes on the part that starts at `page`.
    #[serde(default)]
    pub is_notes: bool,
}

/// What an embedding model or a reranker is to read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EmbeddingInput {
    Texts(Vec<Vec<Span>>),
    Ranking { query: String, documents: Vec<String> },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Embeddings {
    /// One for each text, of length 1. That of a ranked document has only its score.
    pub vectors: Vec<Vec<f32>>,
    pub tokens: u32,
}

impl From<Vec<Turn>> for Conversation {
    fn from(turns: Vec<Turn>) -> Self {
        Self { turns, ..Self::default() }
    }
}

/// Why most of what had been said before was read again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Reread {
    /// No context of the chat was saved, or it has made way for others.
    NotSaved,
    OtherSettings,
    Damaged,
    QuickerToRead,
    NoCheckpoint,
    Changed,
    TurnsLeftOut,
}

/// Where a program's prompt left an earlier one, so that much which they have in common was read again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Divergence {
    /// How many tokens at their start are the same.
    pub shared_tokens: u32,
    /// About how many of the later ones the earlier prompt had too.
    pub repeated_tokens: u32,
    /// None for a prompt that is not this user's own.
    pub excerpt: Option<DivergenceExcerpt>,
}

/// The end of what two prompts share, and how each goes on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct DivergenceExcerpt {
    pub shared: String,
    pub earlier: String,
    pub now: String,
}

/// How far the reading of a prompt is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Reading {
    pub read_tokens: u32,
    pub prompt_tokens: u32,
    /// At the pace of the last batch. None until one has been timed.
    pub seconds_left: Option<f32>,
}

impl Reading {
    pub fn is_done(&self) -> bool {
        self.read_tokens >= self.prompt_tokens
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum FinishReason {
    /// The model ended its turn, or wrote a stop string.
    Stop,
    /// The reply reached `n-predict` or the end of the context.
    Length,
    Cancelled,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(default)]
pub struct Usage {
    /// Includes `reused_tokens`.
    pub prompt_tokens: u32,
    pub reused_tokens: u32,
    pub reread: Option<Reread>,
    /// How many of the oldest messages did not fit in the context. The system prompt is never among them.
    pub left_out_messages: u32,
    pub generated_tokens: u32,
    pub drafted_tokens: u32,
    pub accepted_tokens: u32,
    pub prompt_seconds: f64,
    /// From the end of prompt reading to the last token, drafting and sampling included.
    pub generation_seconds: f64,
    /// How many drafts reached each position, and how many were kept up to it.
    pub drafted_by_position: Vec<u32>,
    pub accepted_by_position: Vec<u32>,
    /// The speed as a multiple of that without speculation, going by the steps that had no draft.
    /// None without speculation, and until such steps have been timed.
    pub estimated_gain: Option<f64>,
    /// If it came at under half of its predicted speed: by how much, and the likely cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "ts", ts(optional))]
    pub slowness: Option<String>,
    /// What the model did not get of the conversation, or was not held to, as sentences for the user.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "ts", ts(as = "Option<Vec<String>>", optional))]
    pub notes: Vec<String>,
}

impl Usage {
    pub fn count_draft(&mut self, drafted: usize, accepted: usize) {
        self.drafted_tokens += drafted as u32;
        self.accepted_tokens += accepted as u32;
        let longest = drafted.max(self.drafted_by_position.len());
        for (counts, reached) in
            [(&mut self.drafted_by_position, drafted), (&mut self.accepted_by_position, accepted)]
        {
            counts.resize(longest, 0);
            counts[..reached].iter_mut().for_each(|count| *count += 1);
        }
    }

    /// The first token is not counted: it comes from the prompt's own logits, and takes no time.
    pub fn tokens_per_second(&self) -> Option<f64> {
        (self.generated_tokens > 1 && self.generation_seconds > 0.0)
            .then(|| f64::from(self.generated_tokens - 1) / self.generation_seconds)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub reasoning: String,
    pub tool_calls: Vec<ToolCall>,
    pub finish_reason: FinishReason,
    /// The stop string that ended it.
    pub stop_string: Option<String>,
    /// See [`crate::tools::fallback`].
    pub uses_fallback: bool,
    /// The starts of `text` and `reasoning`, if it went on from an unfinished turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given: Option<Given>,
    /// The length of `reasoning`.
    pub reasoning_tokens: u32,
    /// See [`Conversation::top_logprobs`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub picks: Vec<Pick>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub divergence: Option<Divergence>,
    #[serde(flatten)]
    pub usage: Usage,
}

/// An unfinished turn as the template's parser reads it, which takes tags out of its text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Given {
    pub text: String,
    pub reasoning: String,
}

impl Reply {
    /// For a client that has no other place where it is told of the fallback.
    pub fn notes(&self) -> Vec<&str> {
        let fallback = self.uses_fallback.then_some(fallback::NOTE);
        fallback.into_iter().chain(self.usage.notes.iter().map(String::as_str)).collect()
    }
}

/// What a reply gained since the last delta.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    pub text: String,
    pub reasoning: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<CallDelta>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub picks: Vec<Pick>,
    /// The totals so far.
    pub usage: Usage,
}

/// What the model expected at one position of a text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    pub tokens: Vec<i32>,
    /// Natural logarithms, over the whole vocabulary.
    pub log_probabilities: Vec<f32>,
}
