//! Writing a reply: streamed to the window, and stored as it grows.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_core::chat::{FinishReason, Reading, Reply};
use plimsoll_core::tools::ToolChoice;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::{Call, Message, ReplyState};
use plimsoll_supervisor::Progress;
use plimsoll_tasks::CancellationToken;

use super::borrowing::Choice;
use super::on_demand::Need;
use super::prompts::Prompt;
use super::{App, Event, Inner, LiveReply};
use crate::Running;

/// A frame drawn in software costs the engine about a token, however little changed in it.
const SHOW_INTERVAL: Duration = Duration::from_millis(200);
/// The most that a crash of the app can lose.
pub(super) const SAVE_INTERVAL: Duration = Duration::from_millis(500);

/// How long Stop waits for the engine's own last word, with its figures.
const STOP_TIME: Duration = Duration::from_millis(700);

pub(super) struct Writing {
    pub reply: LiveReply,
    cancel: CancellationToken,
    has_model: bool,
    shown: Instant,
    saved: Instant,
    has_unsaved: bool,
}

impl App {
    /// An engine that is frozen, or deep in a batch on a GPU, cannot answer. The reply ends all the same.
    pub(super) fn stop(self: &Arc<Self>) -> Result<()> {
        self.inner.lock().toolbox.calling.iter().for_each(|calling| calling.cancel.cancel());
        let Some(cancel) = self.inner.lock().writing.as_ref().map(|writing| writing.cancel.clone()) else {
            return Ok(());
        };
        cancel.cancel();
        let app = Arc::clone(self);
        thread::spawn(move || {
            thread::sleep(STOP_TIME);
            app.report(app.if_writing(&cancel, |inner| app.end_reply(inner, Err(Failure::cancelled()))));
        });
        Ok(())
    }

    /// With a `choice`, that is loaded first.
    pub(super) fn start_reply(
        self: &Arc<Self>,
        inner: &mut Inner,
        chat: i64,
        history: &[Message],
        choice: Option<Choice>,
    ) -> Result<()> {
        let mut prompt = self.prompt(inner, Some(chat), history)?;
        if std::mem::take(&mut inner.toolbox.must_call) && !prompt.conversation.tools.is_empty() {
            prompt.conversation.tool_choice = ToolChoice::Required;
        }
        inner.publish_tools();
        let question = history.last().ok_or_else(|| Failure::invalid("There is nothing to reply to."))?;
        self.add_reply(inner, (chat, question.id), prompt, choice).map(drop)
    }

    /// Gives its id.
    pub(super) fn add_reply(
        self: &Arc<Self>,
        inner: &mut Inner,
        (chat, question): (i64, i64),
        prompt: Prompt,
        choice: Option<Choice>,
    ) -> Result<i64> {
        let model = inner.slot.launch().map(|launch| &launch.model).or(inner.model.as_ref());
        let preset = if let Some(Choice::Preset(name)) = &choice {
            Some(name)
        } else {
            inner.preferences.preset.as_ref()
        };
        let message = self.chats.add_reply(
            chat,
            question,
            model.map_or("Model", |model| &model.name),
            preset.map(String::as_str),
        )?;
        self.write(inner, LiveReply { chat, message, ..LiveReply::default() }, prompt, choice);
        Ok(message)
    }

    pub(super) fn write(
        self: &Arc<Self>,
        inner: &mut Inner,
        reply: LiveReply,
        prompt: Prompt,
        choice: Option<Choice>,
    ) {
        inner.ahead.stop();
        let (app, cancel, ids) = (Arc::clone(self), CancellationToken::new(), (reply.chat, reply.message));
        inner.writing = Some(Writing {
            reply,
            cancel: cancel.clone(),
            has_model: false,
            shown: Instant::now(),
            saved: Instant::now(),
            has_unsaved: false,
        });
        inner.publish_reply();
        thread::spawn(move || {
            let outcome = app
                .model_for_reply(choice, &cancel)
                .and_then(|running| app.generate(&running, prompt, &cancel));
            app.report(app.if_writing(&cancel, |inner| app.end_reply(inner, outcome)));
            app.report(app.follow_reply(ids));
        });
    }

    fn model_for_reply(
        self: &Arc<Self>,
        choice: Option<Choice>,
        cancel: &CancellationToken,
    ) -> Result<Arc<Running>> {
        let before = self
            .wait_until(cancel, |inner| choice.is_none() || inner.desk.serving.is_none())?
            .before_switch();
        let is_the_forms = choice.map_or(Ok(false), |choice| self.switch_to(&choice))?;
        let running = self.await_model(Need { is_the_forms, is_for_api: false }, cancel);
        if is_the_forms && running.is_err() {
            self.undo_switch(before);
        }
        let running = running?;
        self.if_writing(cancel, |inner| {
            let Some(writing) = &mut inner.writing else { return Ok(()) };
            (writing.has_model, inner.on_demand.displaced) = (true, None);
            self.chats.name_reply(
                writing.reply.message,
                &running.launch.model.name,
                inner.preferences.preset.as_deref(),
            )
        })?;
        Ok(running)
    }

    fn generate(&self, running: &Running, prompt: Prompt, cancel: &CancellationToken) -> Result<Reply> {
        let Prompt { conversation, settings, starts } = prompt;
        let settings = self.inner.lock().preferences.settings.merged(&settings);
        // The engine counts turns, of which one may be several messages.
        let in_messages = |count: &mut u32| *count = starts.get(*count as usize).copied().unwrap_or(*count);
        let mut on_progress = |mut progress| {
            if let Progress::Writing(delta) = &mut progress {
                in_messages(&mut delta.usage.left_out_messages);
            }
            self.report(self.if_writing(cancel, |inner| self.advance_reply(inner, progress)));
        };
        match running.reply(conversation, &settings, &|| cancel.is_cancelled(), &mut on_progress) {
            Ok(mut reply) => {
                in_messages(&mut reply.usage.left_out_messages);
                Ok(reply)
            }
            // The thread that loaded a dead engine ends its reply, once it has found the fixes.
            Err(_) if running.launch.engine.has_ended() => self
                .wait_until(cancel, |inner| {
                    inner.slot.launch().is_none_or(|launch| !Arc::ptr_eq(launch, &running.launch))
                })
                .and(Err(Failure::cancelled())),
            Err(failure) => Err(running.with_remedies(failure)),
        }
    }

    /// What comes after a reply: the other side of a comparison, or its calls.
    fn follow_reply(self: &Arc<Self>, (chat, message): (i64, i64)) -> Result<()> {
        let goes_on =
            |reply: Message| !reply.calls.is_empty() && reply.finish_reason != Some(FinishReason::Cancelled);
        let has_calls = self.chats.message(chat, message).is_ok_and(goes_on);
        if !has_calls && self.inner.lock().comparison.is_none() {
            return Ok(());
        }
        self.change_chats(|inner| {
            if inner.writing.is_some() || self.advance_comparison(inner, message)? || !has_calls {
                Ok(())
            } else {
                self.advance_calls(inner, chat, message)
            }
        })
    }

    /// A reply may have been ended from outside: by Stop, by an unload, or with its chat. It is known by its
    /// flag, as a continued one has the same id.
    fn if_writing(
        &self,
        cancel: &CancellationToken,
        change: impl FnOnce(&mut Inner) -> Result<()>,
    ) -> Result<()> {
        let mut inner = self.inner.lock();
        match &inner.writing {
            Some(writing) if writing.cancel == *cancel => change(&mut inner),
            _ => Ok(()),
        }
    }

    fn advance_reply(&self, inner: &mut Inner, progress: Progress) -> Result<()> {
        inner.meters.note(&progress);
        let Some(writing) = &mut inner.writing else { return Ok(()) };
        let reply = &mut writing.reply;
        let is_at_start = reply.text.is_empty() && reply.reasoning.is_empty();
        match progress {
            Progress::Reading(Reading { read_tokens, prompt_tokens, seconds_left }) => {
                reply.seconds_left = seconds_left;
                (reply.read_tokens, reply.usage.prompt_tokens) = (read_tokens, prompt_tokens);
            }
            Progress::Writing(delta) => {
                reply.text += &delta.text;
                reply.reasoning += &delta.reasoning;

                reply.usage = delta.usage;
            }
        }
        writing.has_unsaved = true;
        let is_save_due = writing.saved.elapsed() >= SAVE_INTERVAL;
        if is_at_start || writing.shown.elapsed() >= SHOW_INTERVAL {
            writing.shown = Instant::now();
            inner.publish_reply();
        }
        if is_save_due { self.save_streamed(inner) } else { Ok(()) }
    }

    pub(super) fn save_streamed(&self, inner: &mut Inner) -> Result<()> {
        let Some(writing) = inner.writing.as_mut().filter(|writing| writing.has_unsaved) else {
            return Ok(());
        };
        (writing.saved, writing.has_unsaved) = (Instant::now(), false);
        self.chats.save_reply(writing.reply.message, &stored(&writing.reply))
    }

    /// A reply that cannot be stored stays on show, and is tried again until there is room.
    pub(super) fn save_replies(&self, inner: &mut Inner) -> Result<()> {
        while let Some((message, state)) = inner.unsaved_replies.first_key_value() {
            match self.chats.save_reply(*message, state) {
                Err(failure) if failure.code == Code::StorageFailed => return Err(failure),
                _ => inner.unsaved_replies.pop_first(),
            };
        }
        Ok(())
    }

    pub(super) fn end_reply(&self, inner: &mut Inner, outcome: Result<Reply>) -> Result<()> {
        let Some(Writing { reply: live, cancel, .. }) = inner.writing.take() else { return Ok(()) };
        cancel.cancel();
        let is_from_engine = outcome.as_ref().is_ok_and(|reply| reply.usage.generated_tokens > 0);
        let state = match outcome {
            Ok(Reply { text, reasoning, tool_calls, finish_reason, usage, .. }) => ReplyState {
                text,
                // A template may leave a continued reply's reasoning out of the prompt.
                reasoning: if reasoning.is_empty() { live.reasoning.clone() } else { reasoning },
                finish_reason: Some(finish_reason),
                usage: Some(usage),
                failure: None,
                calls: tool_calls.into_iter().map(|request| Call { request, result: None }).collect(),
            },
            Err(failure) if failure.code == Code::Cancelled => {
                ReplyState { finish_reason: Some(FinishReason::Cancelled), ..stored(&live) }
            }
            Err(failure) => ReplyState { failure: Some(failure), ..stored(&live) },
        };
        if is_from_engine {
            inner.note_working();
            inner.ahead.is_wary = false;
        }
        inner.meters.replies.extend(state.usage.clone());
        inner.unsaved_replies.insert(live.message, state);
        let saved = self.save_replies(inner).and(self.publish_chats(inner));
        inner.publish_reply();
        inner.publish_live();
        // This reply may be the one that shows a slowdown.
        inner.publish_state();
        saved
    }
}

impl Inner {
    /// A reply that still waits for its model does not count.
    pub(super) fn is_generating(&self) -> bool {
        self.writing.as_ref().is_some_and(|writing| writing.has_model)
    }

    pub(super) fn publish_reply(&self) {
        self.emit(Event::Reply(self.writing.as_ref().map(|writing| writing.reply.clone())));
    }
}

pub(super) fn stored(reply: &LiveReply) -> ReplyState {
    ReplyState {
        text: reply.text.clone(),
        reasoning: reply.reasoning.clone(),
        usage: (reply.usage.generated_tokens > 0).then(|| reply.usage.clone()),
        ..ReplyState::default()
    }
}
