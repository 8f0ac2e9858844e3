//! The user's MCP servers. None is run until the user has seen its command and started it. A locked keyring waits
//! for its user, so whatever needs it runs on another thread than the chats'.

mod links;
mod toolbox;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plimsoll_core::{Code, Failure, Result};
use plimsoll_mcp::{Address, parse_servers, replace_secrets};
use plimsoll_store::secrets::{self, SecretWriter};
use plimsoll_store::{Home, KeptCopy, Record, ToolServer, ToolServers};
use plimsoll_tasks::{Actor, block_on, blocking};
use serde_json::Value;

use self::links::connect;
pub use self::links::{sign_in, sign_out};
pub(crate) use self::toolbox::Toolbox;
use self::toolbox::{Link, describe};
use crate::state::ChatState;

type Servers = BTreeMap<String, ToolServer>;

/// Anything shorter could be part of another word in a file that cannot be parsed.
const SHORTEST_SOUGHT: usize = 8;

/// Starts those that were on.
pub fn resume(state: &mut ChatState) -> Result<()> {
    state.toolbox.stored = ToolServers::load(state.runtime.host.home())?;
    for (name, server) in state.toolbox.stored.servers.clone().into_iter().filter(|(_, server)| server.is_on)
    {
        connect(state, name, server);
    }
    state.publish_tools();
    Ok(())
}

/// A changed entry is off again, with no tool allowed. It blocks.
pub fn add(actor: &Actor<ChatState>, home: &Home, json: &str) -> Result<()> {
    let (mut writer, known) = (SecretWriter::new(home), stored(actor)?);
    let is_known = |name: &str, entry: &Value| {
        known.get(name).and_then(|known| with_secrets(&known.entry).ok()).is_some_and(|known| {
            Address::of(&known) == Address::of(entry) && known["oauth"] == entry["oauth"]
        })
    };
    let mut added = Servers::new();
    for (name, entry) in parse_servers(json)?.into_iter().filter(|(name, entry)| !is_known(name, entry)) {
        let entry = replace_secrets(&entry, &mut |secret| writer.keep(secret));
        added.insert(name, ToolServer { entry, ..ToolServer::default() });
    }
    change_with_secrets(actor, home, &writer, |servers| servers.extend(added))?;
    // A server is mostly added again because its file was damaged, and that file was kept.
    let moved = move_copied_secrets(home, &mut writer);
    actor.tell(|state| state.report(moved));
    Ok(())
}

/// Moves to the keyring the secrets that are plain text in the file of servers and in its copies. It blocks.
pub fn move_secrets(actor: &Actor<ChatState>, home: &Home, writer: &mut SecretWriter) -> Result<()> {
    let before = stored(actor)?;
    let moved: Vec<_> = before
        .values()
        .map(|server| {
            let entry = replace_secrets(&server.entry, &mut |secret| writer.keep(secret));
            (entry, server.tokens.as_deref().map(|tokens| writer.keep(tokens)))
        })
        .collect();
    if !writer.kept().is_empty() {
        change_with_secrets(actor, home, writer, move |servers| {
            for ((name, before), (entry, tokens)) in before.iter().zip(moved) {
                if let Some(server) = servers.get_mut(name).filter(|server| server.entry == before.entry) {
                    server.entry = entry;
                    if server.tokens == before.tokens {
                        server.tokens = tokens;
                    }
                }
            }
        })?;
    }
    move_copied_secrets(home, writer)
}

/// Its command with the secrets that the view hides. It blocks.
pub fn reveal(actor: &Actor<ChatState>, name: &str) -> Result<String> {
    Ok(describe(Address::of(&with_secrets(&named(&stored(actor)?, name)?.entry)?)))
}

pub fn remove(state: &mut ChatState, name: &str) -> Result<()> {
    change(state, |servers| drop(servers.remove(name)))
}

/// On also restarts it.
pub fn switch(state: &mut ChatState, name: String, is_on: bool) -> Result<()> {
    // The entry that was shown, whatever the file has come to hold since.
    let server = ToolServer { is_on, ..named(&state.toolbox.stored.servers, &name)? };
    change(state, |servers| drop(servers.insert(name.clone(), server.clone())))?;
    if is_on {
        connect(state, name, server);
        state.publish_tools();
    }
    Ok(())
}

pub fn allow(state: &mut ChatState, tool: &str, is_allowed: bool) -> Result<()> {
    let Some(offer) = state.toolbox.offer(tool) else { return Ok(()) };
    change(state, |servers| {
        if let Some(ToolServer { allowed, .. }) = servers.get_mut(&offer.server_name) {
            if is_allowed {
                allowed.insert(offer.own_name)
            } else {
                allowed.remove(&offer.own_name)
            };
        }
    })
}

/// A tool that is off is not in the prompt, and cannot be called.
pub fn switch_tool(state: &mut ChatState, tool: &str, is_on: bool) -> Result<()> {
    let Some(offer) = state.toolbox.offers().into_iter().find(|offer| offer.tool.name == tool) else {
        return Ok(());
    };
    change(state, |servers| {
        if let Some(ToolServer { switched_off, .. }) = servers.get_mut(&offer.server_name) {
            if is_on {
                switched_off.remove(&offer.own_name)
            } else {
                switched_off.insert(offer.own_name)
            };
        }
    })
}

fn stored(actor: &Actor<ChatState>) -> Result<Servers> {
    block_on(actor.ask(|state| Ok(state.toolbox.stored.servers.clone())))
}

fn named(servers: &Servers, name: &str) -> Result<ToolServer> {
    servers.get(name).cloned().ok_or_else(|| Failure::invalid(format!("There is no server {name}.")))
}

/// What `writer` has put in the keyring for a change that did not come about is removed again.
fn change_with_secrets(
    actor: &Actor<ChatState>,
    home: &Home,
    writer: &SecretWriter,
    edit: impl FnOnce(&mut Servers) + Send + 'static,
) -> Result<()> {
    let changed = block_on(actor.ask(|state| change(state, edit)));
    let used = references(&stored(actor)?);
    changed.and(secrets::forget(
        home,
        writer.kept().values().filter(|reference| !used.contains(*reference)).cloned(),
    ))
}

fn change(state: &mut ChatState, edit: impl FnOnce(&mut Servers)) -> Result<()> {
    let (home, window) = (state.runtime.host.home().clone(), Arc::clone(&state.window));
    let (unused, stored) = ToolServers::update(&home, |stored| {
        let before = references(&stored.servers);
        edit(&mut stored.servers);
        (&before - &references(&stored.servers), stored.clone())
    })?;
    let is_off = |name: &String, _: &mut Link| stored.servers.get(name).is_none_or(|server| !server.is_on);
    state.toolbox.links.extract_if(.., is_off).for_each(|(_, link)| drop(plimsoll_tasks::spawn(link.stop())));
    state.toolbox.stored = stored;
    state.publish_tools();
    if !unused.is_empty() {
        let forgotten = blocking(move || secrets::forget(&home, unused));
        plimsoll_tasks::spawn(async move {
            forgotten.await.err().into_iter().for_each(|failure| window.report(failure))
        });
    }
    Ok(())
}

fn move_copied_secrets(home: &Home, writer: &mut SecretWriter) -> Result<()> {
    for copy in KeptCopy::of_tool_servers(home) {
        let Ok(before) = serde_json::from_str::<Value>(&copy.text) else {
            let known = writer.kept().iter().filter(|(secret, _)| secret.len() >= SHORTEST_SOUGHT);
            copy.rewrite(&known.fold(copy.text.clone(), |text, (secret, reference)| {
                text.replace(&secrets::inside_json(secret), reference)
            }))?;
            continue;
        };
        let mut file = before.clone();
        let servers = file.get_mut("servers").and_then(Value::as_object_mut).into_iter().flatten();
        for (_, server) in servers {
            if let Some(entry) = server.get_mut("entry") {
                *entry = replace_secrets(entry, &mut |secret| writer.keep(secret));
            }
            if let Some(Value::String(tokens)) = server.get_mut("tokens") {
                *tokens = writer.keep(tokens);
            }
        }
        if file != before {
            copy.rewrite(&format!("{file:#}"))?;
        }
    }
    Ok(())
}

fn references(servers: &Servers) -> BTreeSet<String> {
    servers.values().flat_map(|server| secrets::references(&serde_json::json!(server).to_string())).collect()
}

fn with_secrets(entry: &Value) -> Result<Value> {
    secrets::restore(entry).map_err(|cause| {
        let message = format!(
            "A secret of this server could not be read: {cause}. Try again once the keyring is open, or add the \
             server again."
        );
        Failure::new(Code::ToolFailed, message)
    })
}
