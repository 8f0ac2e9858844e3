//! A reply's calls of tools. They run one by one, each once the user has approved it or allowed its tool, and
//! then the model goes on.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use plimsoll_core::{Failure, Result};
use plimsoll_mcp::Output;
use plimsoll_runtime::Awake;
use plimsoll_store::{AttachedFile, CallResult, CallStatus};
use plimsoll_tasks::{CancellationToken, blocking};
use serde::Deserialize;
use ts_rs::TS;

use crate::state::ChatState;
use crate::{replies, tools};

/// A model can go round in circles. After so many calls in a row, the next one asks.
const MOST_UNASKED_CALLS: u32 = 20;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Approval {
    Once,
    Always,
    Deny,
}

#[derive(Clone, Copy)]
struct Place {
    chat: i64,
    message: i64,
    index: usize,
}

pub fn answer(state: &mut ChatState, message: i64, index: usize, approval: Approval) -> Result<()> {
    let chat = state.require_open_chat()?;
    let calls = state.chats.message(chat, message)?.calls;
    let call = calls.get(index).filter(|call| call.result.is_none());
    let call = call.ok_or_else(|| Failure::invalid("That tool call has already been answered."))?;
    if state.calls.running.contains_key(&chat) {
        return Err(Failure::invalid("A tool is still running. Stop it, or wait for it."));
    }
    if approval == Approval::Always {
        tools::allow(state, &call.request.name, true)?;
    }
    state.calls.unasked.remove(&chat);
    let place = Place { chat, message, index };
    if approval != Approval::Deny {
        return run(state, place);
    }
    store_result(state, place, CallStatus::Denied, ("The user did not allow this call.".into(), Vec::new()))?;
    advance(state, chat, message)
}

/// The next reply must call a tool.
pub fn set_must_call(state: &mut ChatState, must_call: bool) -> Result<()> {
    state.calls.must_call = must_call;
    state.publish_tools();
    Ok(())
}

/// Runs the reply's next call if it is allowed. After the last one, the model gets the results.
pub(crate) fn advance(state: &mut ChatState, chat: i64, message: i64) -> Result<()> {
    let history = state.chats.get(chat)?.messages;
    let Some(reply) = history.last().filter(|last| last.id == message && !last.calls.is_empty()) else {
        return Ok(());
    };
    let Some(index) = reply.calls.iter().position(|call| call.result.is_none()) else {
        // If it cannot now, the reply's Continue does so later.
        let Ok(speaker) = state.next_speaker(Some(chat)) else { return Ok(()) };
        replies::start(state, speaker, chat, &history)?;
        state.publish();
        return Ok(());
    };
    let is_allowed =
        state.toolbox.offer(&reply.calls[index].request.name).is_some_and(|offer| offer.is_allowed);
    let unasked = state.calls.unasked.entry(chat).or_default();
    if is_allowed && !state.calls.running.contains_key(&chat) && *unasked < MOST_UNASKED_CALLS {
        *unasked += 1;
        return run(state, Place { chat, message, index });
    }
    Ok(())
}

fn run(state: &mut ChatState, place: Place) -> Result<()> {
    let request = state.chats.message(place.chat, place.message)?.calls.swap_remove(place.index).request;
    let (address, cancel, offer) =
        (state.address.clone(), CancellationToken::new(), state.toolbox.offer(&request.name));
    state.calls.running.insert(place.chat, (place.message, cancel.clone(), Awake::new("Writing a reply")));
    state.publish_tools();
    plimsoll_tasks::spawn(async move {
        let outcome = match offer {
            Some(offer) => offer.server.call(&offer.own_name, &request.arguments, &cancel).await,
            None => Err(format!("No running server has a tool called {}.", request.name)),
        };
        let outcome = match outcome {
            Ok(output) => blocking(move || Ok(with_images(output, &request.name)))
                .await
                .map_err(|failure| failure.message),
            Err(text) => Err(text),
        };
        let (status, result) =
            outcome.map_or_else(|text| (CallStatus::Failed, (text, Vec::new())), |it| (CallStatus::Done, it));
        address.tell(move |state| {
            state.calls.running.remove(&place.chat);
            let stored = store_result(state, place, status, result);
            state.publish_tools();
            let followed = stored.and_then(|()| {
                if cancel.is_cancelled() { Ok(()) } else { advance(state, place.chat, place.message) }
            });
            state.report(followed);
        });
    });
    Ok(())
}

/// An image that cannot be read is named in the text.
fn with_images(Output { mut text, images }: Output, tool: &str) -> (String, Vec<AttachedFile>) {
    let (name, mut files) = (format!("An image from {tool}"), Vec::new());
    for image in images {
        match BASE64_STANDARD.decode(image).ok().filter(|bytes| plimsoll_attachments::images::is_image(bytes))
        {
            None => text += "\n[An image is left out, because it is not in a known format.]",
            Some(bytes) => match plimsoll_attachments::from_bytes(&name, &bytes, &CancellationToken::new()) {
                Ok(file) => files.push(file),
                Err(failure) => text += &format!("\n[{}]", failure.message),
            },
        }
    }
    (text, files)
}

fn store_result(
    state: &mut ChatState,
    Place { chat, message, index }: Place,
    status: CallStatus,
    (text, images): (String, Vec<AttachedFile>),
) -> Result<()> {
    let mut calls = state.chats.message(chat, message)?.calls;
    calls[index].result = Some(CallResult { status, text, images: images.len() });
    state.chats.save_calls(chat, message, &calls, &images)?;
    state.publish();
    Ok(())
}
