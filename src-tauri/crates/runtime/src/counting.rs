//! Counting a prompt's tokens from a model's tokenizer alone. It needs no memory to speak of, and so no turn.

use plimsoll_core::chat::{Conversation, Count};
use plimsoll_core::{Result, Settings};
use plimsoll_library::following_moves;
use plimsoll_supervisor::{Answer, Query, Tokenizer};

use crate::host::Host;
use crate::host::prober::out_of_turn;
use crate::planning::{chat_model_of, read_chat_template};
use crate::running::with_defaults;
use crate::spec::ModelSpec;

/// For a conversation with no image.
pub async fn count(
    host: &Host,
    spec: &ModelSpec,
    conversation: Conversation,
    sampling: Settings,
) -> Result<Count> {
    let loading = spec.settings().clone();
    let answer = host.tokenizer.ask(move |tokenizer| {
        let model = chat_model_of(&following_moves(&loading))?;
        let source = Tokenizer {
            model: model.file().to_string_lossy().into_owned(),
            chat_template: read_chat_template(&loading, &model)?,
        };
        let (conversation, settings) = with_defaults(&model, conversation, &sampling);
        tokenizer.ask(Query::Count { conversation, settings, tokenizer: Some(source) }, None)
    });
    if let Answer::Counted(count) = answer.await? { Ok(count) } else { Err(out_of_turn()) }
}
