//! What a model's tokenizer and template can answer without its weights. It needs no memory to speak of, and so no
//! turn.

use plimsoll_core::chat::{Conversation, Count};
use plimsoll_core::model::ModelInfo;
use plimsoll_core::tokens::{Span, TokenizerFacts};
use plimsoll_core::{Result, Settings};
use plimsoll_library::following_moves;
use plimsoll_supervisor::{self as supervisor, Answer, Query, TextQuery};

use crate::host::Host;
use crate::host::prober::out_of_turn;
use crate::planning::{chat_model_of, read_chat_template};
use crate::running::with_defaults;
use crate::spec::ModelSpec;

pub struct Tokenizer<'a> {
    pub host: &'a Host,
    pub spec: &'a ModelSpec,
}

impl Tokenizer<'_> {
    /// For a conversation with no image.
    pub(crate) async fn count(&self, conversation: Conversation, sampling: Settings) -> Result<Count> {
        let answer = self.ask(move |model, source| {
            let (conversation, settings) = with_defaults(model, conversation, &sampling);
            Query::Count { conversation: conversation.into(), settings, tokenizer: Some(source) }
        });
        if let Answer::Counted(count) = answer.await? { Ok(count) } else { Err(out_of_turn()) }
    }

    /// See [`TextQuery::Tokenize`]. Each token comes with its bytes.
    pub async fn tokenize(
        &self,
        spans: Vec<Span>,
        is_start: bool,
        is_plain: bool,
    ) -> Result<Vec<(i32, Vec<u8>)>> {
        let answer =
            self.ask(move |_, source| Query::Text(source, TextQuery::Tokenize { spans, is_start, is_plain }));
        if let Answer::Tokens(tokens) = answer.await? { Ok(tokens) } else { Err(out_of_turn()) }
    }

    pub async fn detokenize(&self, tokens: Vec<i32>) -> Result<String> {
        let answer = self.ask(move |_, source| Query::Text(source, TextQuery::Detokenize(tokens)));
        if let Answer::Text { text, .. } = answer.await? { Ok(text) } else { Err(out_of_turn()) }
    }

    /// The prompt that a reply would get, and the notes on what it lacks.
    pub async fn render(
        &self,
        conversation: Conversation,
        sampling: Settings,
    ) -> Result<(String, Vec<String>)> {
        let answer = self.ask(move |model, source| {
            let (conversation, settings) = with_defaults(model, conversation, &sampling);
            Query::Text(source, TextQuery::Render { conversation: conversation.into(), settings })
        });
        if let Answer::Text { text, notes } = answer.await? { Ok((text, notes)) } else { Err(out_of_turn()) }
    }

    pub async fn describe(&self) -> Result<TokenizerFacts> {
        let answer = self.ask(|_, source| Query::Text(source, TextQuery::Describe));
        if let Answer::Described(facts) = answer.await? { Ok(facts) } else { Err(out_of_turn()) }
    }

    async fn ask(
        &self,
        query: impl FnOnce(&ModelInfo, supervisor::Tokenizer) -> Query + Send + 'static,
    ) -> Result<Answer> {
        let loading = self.spec.settings().clone();
        let answer = self.host.tokenizer.ask(move |tokenizer| {
            let model = chat_model_of(&following_moves(&loading))?;
            let source = supervisor::Tokenizer {
                model: model.file().to_string_lossy().into_owned(),
                chat_template: read_chat_template(&loading, &model)?,
            };
            tokenizer.ask(query(&model, source), None)
        });
        answer.await
    }
}
