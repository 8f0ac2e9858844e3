//! Writing a reply: streamed to the page, and stored as it grows.

use std::sync::Arc;
use std::time::Duration;

use plimsoll_core::chat::{FinishReason, Reading, Reply, Source};
use plimsoll_core::tools::ToolChoice;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_documents::Step;
use plimsoll_store::{Call, Message, ReplyState};
use plimsoll_supervisor::Progress;
use plimsoll_tasks::CancellationToken;

use crate::answering::Answering;
use crate::calls;
use crate::documents::{Maker, has_documents};
use crate::events::{ChatEvent, LiveReply};
use crate::prompts::Prompt;
use crate::state::{ChatState, Speaker, Writing, client};

/// A frame drawn in software costs the engine about a token, however little changed in it.
const SHOW_INTERVAL: Duration = Duration::from_millis(200);
/// The most that a crash of the app can lose.
const SAVE_INTERVAL: Duration = Duration::from_millis(500);
/// How long Stop waits for the engine's own last word, with its figures.
const STOP_TIME: Duration = Duration::from_millis(700);

pub fn stop_open(state: &mut ChatState) -> Result<()> {
    state.open.map_or(Ok(()), |chat| stop(state, chat))
}

/// Also ends a call of a tool. An engine that is frozen, or deep in a batch on a GPU, cannot answer. Its reply ends
/// all the same.
pub fn stop(state: &mut ChatState, chat: i64) -> Result<()> {
    state.calls.running.get(&chat).into_iter().for_each(|(_, cancel, _)| cancel.cancel());
    for Writing { cancel, .. } in state.writing.iter().filter(|writing| writing.reply.chat == chat) {
        cancel.cancel();
        let cancel = cancel.clone();
        state
            .address
            .tell_after(STOP_TIME, move |state| end(state, &cancel, Err(Failure::cancelled())))
            .disarm();
    }
    Ok(())
}

/// A new reply to the last of `history`.
pub(crate) fn start(state: &mut ChatState, speaker: Speaker, chat: i64, history: &[Message]) -> Result<()> {
    start_with(state, speaker, chat, history, Vec::new())
}

/// Any `sources` spare it a search.
pub(crate) fn start_with(
    state: &mut ChatState,
    speaker: Speaker,
    chat: i64,
    history: &[Message],
    sources: Vec<Source>,
) -> Result<()> {
    let mut prompt = Prompt::of(state, Some(chat), history)?;
    if !sources.is_empty() {
        prompt.sources = sources;
    }
    // Another chat may be going on after its calls.
    if state.open == Some(chat) && std::mem::take(&mut state.calls.must_call) {
        state.publish_tools();
        if !prompt.frame.tools.is_empty() {
            prompt.frame.tool_choice = ToolChoice::Required;
        }
    }
    let question = history.last().ok_or_else(|| Failure::invalid("There is nothing to reply to."))?;
    let message = state.chats.add_reply(chat, question.id, &speaker.name, speaker.preset.as_deref())?;
    if !prompt.sources.is_empty() {
        // At once, since the reply that had them may just have been replaced, and notes take long to write.
        state.chats.save_sources(message, &prompt.sources)?;
    }
    write(state, speaker, LiveReply { chat, message, ..LiveReply::default() }, prompt);
    Ok(())
}

/// Goes on from what `reply` has.
pub(crate) fn write(state: &mut ChatState, speaker: Speaker, reply: LiveReply, prompt: Prompt) {
    state.read_ahead.task = None;
    let (reply, cancel) = (LiveReply { is_waiting: true, ..reply }, CancellationToken::new());
    state.window.show(ChatEvent::Reply(reply.clone()));
    let (message, shown_bytes) = (reply.message, (reply.text.len(), reply.reasoning.len()));
    state.writing.push(Writing {
        reply,
        cancel: cancel.clone(),
        shown_bytes,
        show_timer: None,
        save_timer: None,
    });

    let (mut maker, address) = (Maker::new(state, &speaker, &prompt), state.address.clone());
    let (teller, own) = (address.clone(), cancel.clone());
    maker.report = Arc::new(move |step| {
        let own = own.clone();
        teller.tell(move |state| take_step(state, &own, step));
    });
    // Replies keep the order in which they were asked for. But a search may need room for an embedding model first.
    let lease =
        (!has_documents(&prompt)).then(|| Box::pin(state.runtime.acquire(&speaker.spec, &client())) as _);
    let answering = Answering { maker, speaker, message, cancel: cancel.clone(), address: address.clone() };
    plimsoll_tasks::spawn(async move {
        let outcome = answering.run(prompt, lease).await;
        address.tell(move |state| end(state, &cancel, outcome));
    });
}

/// A reply may have been ended from outside: by Stop, or with its chat.
fn find<'a>(state: &'a mut ChatState, cancel: &CancellationToken) -> Option<&'a mut Writing> {
    state.writing.iter_mut().find(|writing| writing.cancel == *cancel)
}

/// For a reply that was stored under a guess at its model's name.
pub(crate) fn rename(state: &mut ChatState, cancel: &CancellationToken, name: &str, preset: Option<&str>) {
    let Some(message) = find(state, cancel).map(|writing| writing.reply.message) else { return };
    state.report(state.chats.name_reply(message, name, preset));
    publish_with(state, message);
}

fn take_step(state: &mut ChatState, cancel: &CancellationToken, step: Step) {
    let address = state.address.clone();
    let Some(Writing { reply, show_timer, .. }) = find(state, cancel) else { return };
    reply.step = Some(step);
    show_timer.get_or_insert_with(|| {
        let own = cancel.clone();
        address.tell_after(SHOW_INTERVAL, move |state| show(state, &own))
    });
}

pub(crate) fn advance(state: &mut ChatState, cancel: &CancellationToken, progress: Progress) {
    let address = state.address.clone();
    let Some(Writing { reply, show_timer, save_timer, .. }) = find(state, cancel) else { return };
    (reply.is_waiting, reply.step) = (false, None);
    let is_at_start = reply.text.is_empty() && reply.reasoning.is_empty();
    match progress {
        Progress::Reading(Reading { read_tokens, prompt_tokens, seconds_left }) => {
            (reply.read_tokens, reply.usage.prompt_tokens, reply.seconds_left) =
                (read_tokens, prompt_tokens, seconds_left);
        }
        Progress::Writing(delta) => {
            reply.text += &delta.text;
            reply.reasoning += &delta.reasoning;
            reply.usage = delta.usage;
            save_timer.get_or_insert_with(|| {
                let own = cancel.clone();
                address.tell_after(SAVE_INTERVAL, move |state| save(state, &own))
            });
        }
    }
    if is_at_start {
        return show(state, cancel);
    }
    show_timer.get_or_insert_with(|| {
        let own = cancel.clone();
        address.tell_after(SHOW_INTERVAL, move |state| show(state, &own))
    });
}

fn show(state: &mut ChatState, cancel: &CancellationToken) {
    let Some(Writing { reply, shown_bytes, show_timer, .. }) = find(state, cancel) else { return };
    *show_timer = None;
    let (text, reasoning) = std::mem::replace(shown_bytes, (reply.text.len(), reply.reasoning.len()));
    let (text, reasoning) = (reply.text[text..].to_owned(), reply.reasoning[reasoning..].to_owned());
    let growth = LiveReply { text, reasoning, usage: reply.usage.clone(), ..*reply };
    state.window.show(ChatEvent::ReplyGrew(growth));
}

fn save(state: &mut ChatState, cancel: &CancellationToken) {
    let Some(Writing { reply, save_timer, .. }) = find(state, cancel) else { return };
    *save_timer = None;
    let (message, so_far) = (reply.message, stored(reply));
    state.report(state.chats.save_reply(message, &so_far));
}

/// They keep their text, as stopped.
pub(crate) fn end_all(state: &mut ChatState, is_it: impl Fn(&LiveReply) -> bool) {
    let chosen: Vec<_> =
        state.writing.iter().filter(|writing| is_it(&writing.reply)).map(|it| it.cancel.clone()).collect();
    chosen.iter().for_each(|cancel| end(state, cancel, Err(Failure::cancelled())));
}

fn end(state: &mut ChatState, cancel: &CancellationToken, outcome: Result<Reply>) {
    let Some(Writing { reply: live, .. }) =
        state.writing.extract_if(.., |writing| writing.cancel == *cancel).next()
    else {
        return;
    };
    cancel.cancel();
    state.read_ahead.is_suspended &= !outcome.as_ref().is_ok_and(|reply| reply.usage.generated_tokens > 0);
    let ended = match outcome {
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
    let goes_on = !ended.calls.is_empty() && ended.finish_reason != Some(FinishReason::Cancelled);
    state.unsaved.insert(live.message, ended);
    let saved = state.save_ended();
    publish_with(state, live.message);
    state.window.show(ChatEvent::ReplyEnded(live.message));
    let followed =
        saved.and_then(|()| if goes_on { calls::advance(state, live.chat, live.message) } else { Ok(()) });
    state.report(followed);
}

/// Also in the comparison, if `message` is one of its replies.
pub(crate) fn publish_with(state: &mut ChatState, message: i64) {
    if let Some(mut comparison) = state.comparison.take() {
        for side in comparison.replies.iter_mut().filter(|side| side.id == message) {
            state.chats.message(comparison.chat, message).into_iter().for_each(|stored| *side = stored);
            state.complete(side);
        }
        state.comparison = Some(comparison);
    }
    state.publish();
}

pub(crate) fn stored(reply: &LiveReply) -> ReplyState {
    ReplyState {
        text: reply.text.clone(),
        reasoning: reply.reasoning.clone(),
        usage: (reply.usage.generated_tokens > 0).then(|| reply.usage.clone()),
        ..ReplyState::default()
    }
}
