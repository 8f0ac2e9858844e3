//! What is prepared in the composer: its text, its files, and what they will cost.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use plimsoll_attachments::{self as attachments, MAX_FILE_BYTES};
use plimsoll_core::chat::{Conversation, Count, Role, Turn};
use plimsoll_core::{Failure, Result, Settings, keys, units};
use plimsoll_store::AttachedFile;
use plimsoll_tasks::{Actor, CancellationToken, blocking_while_awaited};

use crate::messages::check_size;
use crate::state::{ChatState, client};
use crate::{indexing, list};

const MOST_ATTACHMENTS: usize = 20;

pub fn save(state: &mut ChatState, chat: Option<i64>, text: &str) -> Result<()> {
    check_size(text)?;
    if let Some(instance) =
        state.window.speaker().and_then(|speaker| state.runtime.instance_of(&speaker.spec))
    {
        state.runtime.touch(instance.id);
    }
    state.chats.save_draft(chat, text)
}

/// Of the open chat. None is the settings' own.
pub fn set_system_prompt(state: &mut ChatState, text: Option<&str>) -> Result<()> {
    text.map_or(Ok(()), |text| Settings::default().set(keys::SYSTEM_PROMPT.spec.key, text.into()))?;
    let chat = state.open;
    list::change(state, |chats| chats.set_system_prompt(chat, text))
}

pub async fn attach_file(actor: &Actor<ChatState>, path: PathBuf) -> Result<()> {
    attach(actor, move |cancel| attachments::read(&path, cancel)).await
}

/// `data` is Base64.
pub async fn attach_pasted(actor: &Actor<ChatState>, name: String, data: String) -> Result<()> {
    attach(actor, move |cancel| {
        let bytes = BASE64_STANDARD.decode(data).ok().filter(|bytes| bytes.len() as u64 <= MAX_FILE_BYTES);
        let bytes = bytes.ok_or_else(|| {
            Failure::invalid(format!("A pasted file may be up to {}.", units::bytes(MAX_FILE_BYTES)))
        })?;
        attachments::from_bytes(&name, &bytes, cancel)
    })
    .await
}

/// To the chat that was open when the reading began.
async fn attach(
    actor: &Actor<ChatState>,
    read: impl FnOnce(&CancellationToken) -> Result<AttachedFile> + Send + 'static,
) -> Result<()> {
    let (chat, count) =
        actor.ask(|state| Ok((state.open, state.chats.draft(state.open)?.attachments.len()))).await?;
    if count >= MOST_ATTACHMENTS {
        return Err(Failure::invalid(format!("A message may have up to {MOST_ATTACHMENTS} files.")));
    }
    let file = blocking_while_awaited(read).await?;
    actor.ask(move |state| list::change(state, |chats| chats.attach(chat, &file))).await
}

pub fn detach(state: &mut ChatState, id: i64) -> Result<()> {
    list::change(state, |chats| chats.detach(id))?;
    indexing::sweep(state)
}

pub async fn attachment_cost(actor: &Actor<ChatState>, id: i64) -> Result<Count> {
    let mut turn = Turn::new(Role::User, "");
    attachments::add_to(&mut turn, list::read(actor, move |chats| chats.attached_file(id)).await?);
    cost_of(actor, |conversation| {
        turn.append(&conversation.turns[0]);
        vec![turn].into()
    })
    .await
}

pub async fn tools_cost(actor: &Actor<ChatState>) -> Result<Count> {
    let tools = actor.ask(|state| Ok(state.toolbox.tools())).await?;
    cost_of(actor, |conversation| Conversation { tools, ..conversation }).await
}

/// The tokens that `addition` adds to a short message, for the chat's model.
async fn cost_of(
    actor: &Actor<ChatState>,
    addition: impl FnOnce(Conversation) -> Conversation,
) -> Result<Count> {
    let (speaker, runtime) = actor.ask(|state| Ok((state.window.speaker(), state.runtime.clone()))).await?;
    let speaker = speaker.ok_or_else(|| Failure::invalid("No model is chosen."))?;
    let bare = Conversation::from(vec![Turn::new(Role::User, "Hello")]);
    let (added, client) = (addition(bare.clone()), client());
    let is_loaded = runtime.instance_of(&speaker.spec).is_some_and(|instance| instance.running.is_some());
    if !is_loaded && added.turns.iter().any(|turn| !turn.images.is_empty()) {
        return Err(Failure::new(
            plimsoll_core::Code::Busy,
            "Plimsoll can count an image's tokens only while the model is loaded.",
        ));
    }
    let without = runtime.count(&speaker.spec, &client, bare, &speaker.sampling).await?;
    let with = runtime.count(&speaker.spec, &client, added, &speaker.sampling).await?;
    Ok(Count { tokens: with.tokens.saturating_sub(without.tokens), ..with })
}
