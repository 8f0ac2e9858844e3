//! Two presets' replies to one message, as versions of one reply. They are written at the same time if both
//! models fit, and else one after the other.

use plimsoll_core::{Failure, Result};

use crate::events::{Comparison, LiveReply};
use crate::prompts::Prompt;
use crate::replies;
use crate::state::{ChatState, Speaker};

pub fn start(state: &mut ChatState, message: i64, speakers: [Speaker; 2]) -> Result<()> {
    state.check_is_idle(state.open)?;
    if state.check_is_idle(state.comparison.as_ref().map(|earlier| earlier.chat)).is_err() {
        return Err(Failure::invalid(
            "A comparison is still being written in another chat. Stop it, or wait for it.",
        ));
    }
    let chat = state.require_open_chat()?;
    let question = state
        .chats
        .message(chat, message)?
        .parent
        .ok_or_else(|| Failure::invalid("There is nothing to reply to."))?;
    let mut history = state.chats.get(chat)?.messages;
    history.truncate(history.iter().position(|message| message.id == question).map_or(0, |place| place + 1));
    let mut prompt = Prompt::of(state, Some(chat), &history)?;
    // A call would lead on from one side alone.
    prompt.frame.tools.clear();

    let [first, second] = &speakers;
    let ids = [
        state.chats.add_reply(chat, question, &first.name, first.preset.as_deref())?,
        state.chats.add_reply_beside(chat, question, &second.name, second.preset.as_deref())?,
    ];
    let presets = speakers.each_ref().map(|speaker| speaker.preset.clone().unwrap_or_default());
    let sides = ids.iter().map(|id| state.chats.message(chat, *id)).collect::<Result<_>>()?;
    state.comparison = Some(Comparison { chat, question, presets, replies: sides });
    for (speaker, message) in speakers.into_iter().zip(ids) {
        replies::write(state, speaker, LiveReply { chat, message, ..LiveReply::default() }, prompt.clone());
    }
    state.publish();
    Ok(())
}

/// `keep` is the version to show.
pub fn end(state: &mut ChatState, keep: Option<i64>) -> Result<()> {
    let Some(Comparison { chat, replies: sides, .. }) = state.comparison.take() else { return Ok(()) };
    if state.writing.iter().any(|writing| sides.iter().any(|side| side.id == writing.reply.message)) {
        replies::stop(state, chat)?;
    }
    let shown = keep.map_or(Ok(()), |message| state.chats.show_version(chat, message));
    state.publish();
    shown
}
