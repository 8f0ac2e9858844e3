//! The model that a chat's files are for, and how much it can take.

use plimsoll_core::chat::{Conversation, FinishReason, Role, Turn};
use plimsoll_core::settings::ContextSize;
use plimsoll_core::{Code, Failure, Result, Settings, keys, overflow};
use plimsoll_runtime::{Client, Lease, ModelSpec, Runtime};
use plimsoll_supervisor::Progress;
use plimsoll_tasks::CancellationToken;
use tokio::sync::OnceCell;

use crate::Embedder;

/// More than a token has on average in any text, so that a huge one need not be counted.
const MOST_BYTES_A_TOKEN: u64 = 12;
/// What an `auto` context starts with, where it can.
const USUAL_CONTEXT: u32 = 32_768;

#[derive(Clone)]
pub struct Reader {
    pub runtime: Runtime,
    pub spec: ModelSpec,
    /// With what the chat itself sets.
    pub sampling: Settings,
    pub client: Client,
    pub embedder: Option<Embedder>,
    largest: OnceCell<u32>,
}

impl Reader {
    pub fn new(
        runtime: Runtime,
        spec: ModelSpec,
        sampling: Settings,
        client: Client,
        embedder: Option<Embedder>,
    ) -> Self {
        Self { runtime, spec, sampling, client, embedder, largest: OnceCell::new() }
    }

    /// Whether a prompt that has texts of `bytes` might fit. If not, it need not be built.
    pub(crate) async fn might_hold(&self, bytes: u64) -> Result<bool> {
        let least_tokens = u32::try_from(bytes / MOST_BYTES_A_TOKEN).unwrap_or(u32::MAX);
        self.holds(least_tokens).await
    }

    /// With room for a reply, in the context as it is or as it can grow.
    pub(crate) async fn holds(&self, tokens: u32) -> Result<bool> {
        let is_within = |context: u32| {
            tokens as usize + overflow::reply_room(&self.sampling, context as usize) <= context as usize
        };
        Ok(self.present_context().is_some_and(is_within) || is_within(self.largest_context().await?))
    }

    /// The size that the context has before it grows, so it stays the same from one reply to the next.
    pub(crate) async fn usual_context(&self) -> Result<u32> {
        match self.spec.settings().get(&keys::CTX_SIZE) {
            ContextSize::Tokens(tokens) => Ok(tokens),
            ContextSize::Auto if self.present_context().is_some_and(|tokens| tokens >= USUAL_CONTEXT) => {
                Ok(USUAL_CONTEXT)
            }
            ContextSize::Auto => Ok(self.largest_context().await?.min(USUAL_CONTEXT)),
            ContextSize::Max => self.largest_context().await,
        }
    }

    /// Images are not counted, since only a loaded model can.
    pub(crate) async fn count(&self, mut conversation: Conversation) -> Result<u32> {
        conversation.turns.iter_mut().for_each(|turn| turn.images.clear());
        Ok(self.runtime.count(&self.spec, &self.client, conversation, &self.sampling).await?.tokens)
    }

    /// As a message by itself.
    pub(crate) async fn count_text(&self, text: &str) -> Result<u32> {
        self.count(vec![Turn::new(Role::User, text)].into()).await
    }

    /// A short text that is not for the user's eyes first, and so has no thinking, stop strings or flights of fancy.
    pub(crate) async fn write(
        &self,
        lease: &Lease,
        conversation: Conversation,
        most_tokens: u32,
        mut written: impl FnMut(u32),
    ) -> Result<String> {
        let settings = (self.sampling.clone().without(&[&keys::STOP.spec, &keys::IGNORE_EOS.spec]))
            .with(&keys::N_PREDICT, most_tokens)
            .with(&keys::TEMP, "0.2")
            .with(&keys::REASONING, "off")
            .with(&keys::REASONING_BUDGET, 0)
            .with(&keys::CONTEXT_OVERFLOW, "ask");
        let progress = |progress| {
            if let Progress::Writing(delta) = progress {
                written(delta.usage.generated_tokens);
            }
        };
        let reply = lease.reply(conversation, &settings, &CancellationToken::new(), progress).await?;
        match (reply.finish_reason, reply.text.trim()) {
            (FinishReason::Cancelled, _) => Err(Failure::cancelled()),
            (FinishReason::Length, text) if !text.is_empty() => Ok(format!("{text} [cut off]")),
            (_, text) => Ok(text.to_owned()),
        }
    }

    fn present_context(&self) -> Option<u32> {
        Some(self.runtime.instance_of(&self.spec)?.running?.loaded.context_tokens)
    }

    async fn largest_context(&self) -> Result<u32> {
        self.largest.get_or_try_init(|| self.runtime.largest_context(&self.spec)).await.copied()
    }
}

/// Well within `most_tokens`, since a text that reaches them loses its end.
pub(crate) fn word_limit(most_tokens: u32) -> String {
    format!("Use at most {} words.", most_tokens / 2)
}

pub(crate) fn too_small(what: &str) -> Failure {
    Failure::new(
        Code::ContextFull,
        format!("The context is too small for {what}. Choose a larger context size."),
    )
}
