//! The task of one reply: from a chat's messages and files, through any summaries, to the model's last word.

use std::pin::Pin;

use plimsoll_core::Result;
use plimsoll_core::chat::{Conversation, Reply};
use plimsoll_documents::{Collection, take_notes};
use plimsoll_runtime::Lease;
use plimsoll_supervisor::Progress;
use plimsoll_tasks::{Address, CancellationToken, unless_cancelled};

use crate::documents::Maker;
use crate::prompts::Prompt;
use crate::replies;
use crate::state::{ChatState, Speaker};

/// A lease that has its place in the queue.
pub(crate) type Queued = Pin<Box<dyn Future<Output = Result<Lease>> + Send>>;

pub(crate) struct Answering {
    pub maker: Maker,
    pub speaker: Speaker,
    pub message: i64,
    pub cancel: CancellationToken,
    pub address: Address<ChatState>,
}

impl Answering {
    pub async fn run(self, prompt: Prompt, lease: Option<Queued>) -> Result<Reply> {
        let ids: Vec<_> = prompt.history.iter().map(|message| message.id).collect();
        let (lease, (mut conversation, starts)) =
            unless_cancelled(&self.cancel, self.prepare(prompt, lease)).await?;
        let Self { maker, message, cancel, address, .. } = self;
        // The engine counts turns, of which one may be several messages.
        let in_messages = |count: &mut u32| {
            *count = starts.get(*count as usize).copied().filter(|_| *count > 0).unwrap_or(*count)
        };
        let mut replaced = 0;
        let summarized = |count: usize, summary: String| {
            replaced += count;
            let last = ids[starts[replaced] as usize - 1];
            address.tell(move |state| {
                state.report(state.chats.set_summary(last, Some(&summary)));
                replies::publish_with(state, message);
            });
        };
        let on_progress = |mut progress| {
            if let Progress::Writing(delta) = &mut progress {
                in_messages(&mut delta.usage.left_out_messages);
            }
            let own = cancel.clone();
            address.tell(move |state| replies::advance(state, &own, progress));
        };
        let model = (&maker.reader, &lease);
        match plimsoll_documents::reply(
            model,
            &mut conversation,
            (&cancel, &maker.report),
            summarized,
            on_progress,
        )
        .await
        {
            Ok(mut reply) => {
                in_messages(&mut reply.usage.left_out_messages);
                Ok(reply)
            }
            Err(failure) => Err(lease.explain(failure).await),
        }
    }

    async fn prepare(
        &self,
        mut prompt: Prompt,
        lease: Option<Queued>,
    ) -> Result<(Lease, (Conversation, Vec<u32>))> {
        let Maker { reader, report, .. } = &self.maker;
        let collections = self.maker.sort(&mut prompt).await?;
        let wants_sources = prompt.sources.is_empty() && !collections.is_empty();
        let question = prompt.last_question().map(|place| &prompt.history[place]);
        let has_attachment = collections.iter().any(Collection::is_attachment);
        let request = question.filter(|it| it.reads_all && has_attachment && wants_sources).cloned();
        if wants_sources && request.is_none() {
            self.maker.search(&mut prompt, &collections).await?;
        }
        let lease =
            lease.unwrap_or_else(|| Box::pin(reader.runtime.acquire(&reader.spec, &reader.client))).await?;
        let name = lease.running.planned.model.name.clone();
        if name != self.speaker.name {
            let (own, preset) = (self.cancel.clone(), self.speaker.preset.clone());
            self.address.tell(move |state| replies::rename(state, &own, &name, preset.as_deref()));
        }
        if let Some(request) = request {
            let turn = self.maker.bare_turn(request.clone()).await?;
            prompt.sources =
                take_notes((reader, &lease), &collections, (&prompt.frame, &turn), &request.text, report)
                    .await?;
        }
        if !prompt.sources.is_empty() {
            let (message, sources) = (self.message, prompt.sources.clone());
            self.maker.read(move |chats| chats.save_sources(message, &sources)).await?;
            self.address.tell(move |state| replies::publish_with(state, message));
        }
        Ok((lease, self.maker.conversation(prompt).await?))
    }
}
