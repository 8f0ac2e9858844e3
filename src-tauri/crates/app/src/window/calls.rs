//! A reply's calls of tools. They run one by one, each once the user has approved it or allowed its tool, and
//! then the model goes on.

use std::sync::Arc;
use std::thread;

use plimsoll_core::{Failure, Result};
use plimsoll_store::{CallResult, CallStatus};
use plimsoll_tasks::CancellationToken;
use serde::Deserialize;
use ts_rs::TS;

use super::{App, Inner};

/// A model can go round in circles. After so many calls in a row, the next one asks.
const MOST_UNASKED_CALLS: u32 = 20;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Approval {
    Once,
    Always,
    Deny,
}

pub(super) struct Calling {
    pub message: i64,
    pub cancel: CancellationToken,
}

#[derive(Clone, Copy)]
struct Place {
    chat: i64,
    message: i64,
    index: usize,
}

impl App {
    pub(super) fn answer_call(
        self: &Arc<Self>,
        message: i64,
        index: usize,
        approval: Approval,
    ) -> Result<()> {
        let chat = self.inner.lock().open_chat()?;
        let calls = self.chats.message(chat, message)?.calls;
        let call = calls
            .get(index)
            .filter(|call| call.result.is_none())
            .ok_or_else(|| Failure::invalid("That call has its answer already."))?;
        if approval == Approval::Always {
            self.allow_tool(call.request.name.clone(), true)?;
        }
        self.change_chats(|inner| {
            // Read again under the lock, so that a double click cannot run it twice.
            if inner.toolbox.calling.is_some() || self.chats.message(chat, message)?.calls != calls {
                return Err(Failure::invalid("A tool is still running. Stop it, or wait for it."));
            }
            inner.toolbox.unasked_calls = 0;
            let place = Place { chat, message, index };
            if approval != Approval::Deny {
                return self.run_call(inner, place);
            }
            self.store_result(place, CallStatus::Denied, "The user did not allow this call.".into())?;
            self.advance_calls(inner, chat, message)
        })
    }

    /// Runs the reply's next call if it is allowed. After the last one, the model gets the results.
    pub(super) fn advance_calls(self: &Arc<Self>, inner: &mut Inner, chat: i64, message: i64) -> Result<()> {
        let history = self.chats.get(chat)?.messages;
        let Some(reply) = history.last().filter(|last| last.id == message && !last.calls.is_empty()) else {
            return Ok(());
        };
        let Some(index) = reply.calls.iter().position(|call| call.result.is_none()) else {
            // If it cannot now, the reply's Continue does so later.
            let caller = inner.on_demand.displaced.clone();
            return if inner.check_can_write().is_ok() {
                self.start_reply(inner, chat, &history, caller)
            } else {
                Ok(())
            };
        };
        let toolbox = &mut inner.toolbox;
        let is_allowed =
            toolbox.offer(&reply.calls[index].request.name).is_some_and(|offer| offer.is_allowed);
        if is_allowed && toolbox.calling.is_none() && toolbox.unasked_calls < MOST_UNASKED_CALLS {
            toolbox.unasked_calls += 1;
            return self.run_call(inner, Place { chat, message, index });
        }
        Ok(())
    }

    fn run_call(self: &Arc<Self>, inner: &mut Inner, place: Place) -> Result<()> {
        let request = self.chats.message(place.chat, place.message)?.calls.swap_remove(place.index).request;
        let (app, cancel, offer) =
            (Arc::clone(self), CancellationToken::new(), inner.toolbox.offer(&request.name));
        inner.toolbox.calling = Some(Calling { message: place.message, cancel: cancel.clone() });
        inner.publish_tools();
        thread::spawn(move || {
            let outcome = match offer {
                Some(offer) => {
                    offer.server.call(&offer.own_name, &request.arguments, &|| cancel.is_cancelled())
                }
                None => Err(format!("No running server has a tool called {}.", request.name)),
            };
            let (status, text) =
                outcome.map_or_else(|text| (CallStatus::Failed, text), |text| (CallStatus::Done, text));
            app.report(app.change_chats(|inner| {
                inner.toolbox.calling = None;
                inner.follow_tool_servers();
                inner.publish_tools();
                app.store_result(place, status, text)?;
                if cancel.is_cancelled() {
                    Ok(())
                } else {
                    app.advance_calls(inner, place.chat, place.message)
                }
            }));
        });
        Ok(())
    }

    fn store_result(
        &self,
        Place { chat, message, index }: Place,
        status: CallStatus,
        text: String,
    ) -> Result<()> {
        let mut calls = self.chats.message(chat, message)?.calls;
        calls[index].result = Some(CallResult { status, text });
        self.chats.save_calls(message, &calls)
    }
}
