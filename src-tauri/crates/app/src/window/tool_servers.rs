//! The user's MCP servers. None is run until the user has seen its command and started it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::thread;

use plimsoll_core::chat::{Conversation, Count};
use plimsoll_core::tools::Tool;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_mcp::{Address, Environment, Server, parse_servers, replace_secrets, secrets_of};
use plimsoll_store::{Record, ToolServer, ToolServers};
use plimsoll_tasks::CancellationToken;
use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use super::calls::Calling;
use super::{App, Event, Inner};
use crate::secrets::{self, SecretKept, SecretWriter};

type Servers = BTreeMap<String, ToolServer>;

#[derive(Default)]
pub(super) struct Toolbox {
    stored: ToolServers,
    links: BTreeMap<String, Link>,
    pub calling: Option<Calling>,
    /// How many calls have run since the user last did anything.
    pub unasked_calls: u32,
    pub must_call: bool,
}

enum Link {
    Starting(CancellationToken),
    Ready(Arc<Server>),
    Failed(Failure),
}

pub(super) struct Offer {
    /// Under the name that the model knows, which is its own unless two servers have it.
    pub tool: Tool,
    pub own_name: String,
    pub server_name: String,
    pub server: Arc<Server>,
    pub is_allowed: bool,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct ToolsView {
    pub servers: Vec<ToolServerView>,
    /// The reply whose call is running.
    pub calling: Option<i64>,
    /// The next reply must call a tool.
    pub must_call: bool,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct ToolServerView {
    pub name: String,
    /// Without its secrets.
    pub command: String,
    pub secrets_kept: Option<SecretKept>,
    pub is_remote: bool,
    pub is_on: bool,
    pub is_starting: bool,
    pub failure: Option<Failure>,
    pub tools: Vec<ToolView>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct ToolView {
    pub name: String,
    pub description: String,
    pub is_allowed: bool,
}

impl App {
    pub(super) fn resume_tool_servers(self: &Arc<Self>) -> Result<()> {
        let mut inner = self.inner.lock();
        inner.toolbox.stored = ToolServers::load(&self.home)?;
        for (name, server) in
            inner.toolbox.stored.servers.clone().into_iter().filter(|(_, server)| server.is_on)
        {
            self.connect(&mut inner, name, &server);
        }
        inner.publish_tools();
        Ok(())
    }

    /// A changed entry is off again, with no tool allowed.
    pub(super) fn add_tool_servers(&self, json: String) -> Result<()> {
        let mut writer = SecretWriter::new(&self.home);
        let is_known = |name: &str, entry: &Value| {
            let known = self.tool_server(name).and_then(|known| with_secrets(&known.entry));
            known.is_ok_and(|known| Address::of(&known) == Address::of(entry))
        };
        let mut added = Servers::new();
        for (name, entry) in parse_servers(&json)?.into_iter().filter(|(name, entry)| !is_known(name, entry))
        {
            let entry = replace_secrets(&entry, &mut |secret| writer.keep(secret));
            added.insert(name, ToolServer { entry, ..ToolServer::default() });
        }
        self.change_with_secrets(&writer, |servers| servers.extend(added))?;
        // A server is mostly added again because its file was damaged, and that file was kept.
        self.report(self.move_copied_server_secrets(&mut writer));
        Ok(())
    }

    pub(super) fn move_server_secrets(&self, writer: &mut SecretWriter) -> Result<()> {
        let before = self.inner.lock().toolbox.stored.servers.clone();
        let mut keep =
            |server: &ToolServer| replace_secrets(&server.entry, &mut |secret| writer.keep(secret));
        let moved: Vec<_> = before.values().map(&mut keep).collect();
        if writer.kept().is_empty() {
            return Ok(());
        }
        self.change_with_secrets(writer, |servers| {
            for ((name, before), entry) in before.iter().zip(moved) {
                if let Some(server) = servers.get_mut(name).filter(|server| server.entry == before.entry) {
                    server.entry = entry;
                }
            }
        })
    }

    pub(super) fn reveal_tool_server(&self, name: String) -> Result<String> {
        Ok(describe(Address::of(&with_secrets(&self.tool_server(&name)?.entry)?)))
    }

    pub(super) fn remove_tool_server(&self, name: String) -> Result<()> {
        self.change_tool_servers(|servers| drop(servers.remove(&name)))
    }

    pub(super) fn switch_tool_server(self: &Arc<Self>, name: String, is_on: bool) -> Result<()> {
        // The entry that was shown, whatever the file has come to hold since.
        let server = ToolServer { is_on, ..self.tool_server(&name)? };
        self.change_tool_servers(|servers| drop(servers.insert(name.clone(), server.clone())))?;
        if is_on {
            let mut inner = self.inner.lock();
            self.connect(&mut inner, name, &server);
            inner.publish_tools();
        }
        Ok(())
    }

    pub(super) fn allow_tool(&self, name: String, is_allowed: bool) -> Result<()> {
        let Some(Offer { server_name, own_name, .. }) = self.inner.lock().toolbox.offer(&name) else {
            return Ok(());
        };
        self.change_tool_servers(|servers| {
            if let Some(ToolServer { allowed, .. }) = servers.get_mut(&server_name) {
                if is_allowed {
                    allowed.insert(own_name)
                } else {
                    allowed.remove(&own_name)
                };
            }
        })
    }

    pub(super) fn set_must_call(&self, must_call: bool) -> Result<()> {
        let mut inner = self.inner.lock();
        inner.toolbox.must_call = must_call;
        inner.publish_tools();
        Ok(())
    }

    pub(super) fn tools_cost(&self) -> Result<Count> {
        let tools = self.inner.lock().toolbox.tools();
        self.cost_of(|conversation| Conversation { tools, ..conversation })
    }

    fn tool_server(&self, name: &str) -> Result<ToolServer> {
        let server = self.inner.lock().toolbox.stored.servers.get(name).cloned();
        server.ok_or_else(|| Failure::invalid(format!("There is no server {name}.")))
    }

    /// What `writer` has put in the keyring for a change that did not come about is removed again.
    fn change_with_secrets(&self, writer: &SecretWriter, change: impl FnOnce(&mut Servers)) -> Result<()> {
        let changed = self.change_tool_servers(change);
        let used = references(&self.inner.lock().toolbox.stored.servers);
        let unused = writer.kept().values().filter(|reference| !used.contains(*reference));
        changed.and(secrets::forget(&self.home, unused.cloned()))
    }

    fn change_tool_servers(&self, change: impl FnOnce(&mut Servers)) -> Result<()> {
        let mut inner = self.inner.lock();
        let (unused, stored) = ToolServers::update(&self.home, |stored| {
            let before = references(&stored.servers);
            change(&mut stored.servers);
            (&before - &references(&stored.servers), stored.clone())
        })?;
        let is_off =
            |name: &String, _: &mut Link| stored.servers.get(name).is_none_or(|server| !server.is_on);
        inner.toolbox.links.extract_if(.., is_off).for_each(|(_, link)| drop(thread::spawn(|| link.stop())));
        inner.toolbox.stored = stored;
        inner.publish_tools();
        drop(inner);
        self.report(secrets::forget(&self.home, unused));
        Ok(())
    }

    fn connect(self: &Arc<Self>, inner: &mut Inner, name: String, server: &ToolServer) {
        let (app, cancel, entry) = (Arc::clone(self), CancellationToken::new(), server.entry.clone());
        let earlier = inner.toolbox.links.insert(name.clone(), Link::Starting(cancel.clone()));
        thread::spawn(move || {
            earlier.into_iter().for_each(Link::stop);
            let started = with_secrets(&entry).and_then(|entry| {
                Server::start(&entry, &Environment::of_this_process(), &|| cancel.is_cancelled())
            });
            let mut inner = app.inner.lock();
            if matches!(inner.toolbox.links.get(&name), Some(Link::Starting(current)) if *current == cancel) {
                inner
                    .toolbox
                    .links
                    .insert(name, started.map_or_else(Link::Failed, |server| Link::Ready(Arc::new(server))));
                inner.publish_tools();
            }
        });
    }

    pub(super) fn stop_tool_servers(&self) {
        let links = std::mem::take(&mut self.inner.lock().toolbox.links);
        thread::scope(|scope| links.into_values().for_each(|link| drop(scope.spawn(|| link.stop()))));
    }
}

fn references(servers: &Servers) -> BTreeSet<String> {
    servers.values().flat_map(|server| secrets::references(&server.entry.to_string())).collect()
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

fn describe(address: std::result::Result<Address, String>) -> String {
    address.map_or_else(|reason| format!("It {reason}."), |address| address.describe())
}

fn where_kept(entry: &Value) -> Option<SecretKept> {
    if secrets_of(entry).is_empty() {
        secrets::has_reference(&entry.to_string()).then_some(SecretKept::InKeyring)
    } else {
        Some(SecretKept::InFile)
    }
}

impl Link {
    fn stop(self) {
        match self {
            Self::Starting(cancel) => cancel.cancel(),
            Self::Ready(server) => server.stop(),
            Self::Failed(_) => {}
        }
    }
}

impl Toolbox {
    fn offers(&self) -> Vec<Offer> {
        let ready = self.links.iter().filter_map(|(name, link)| {
            if let Link::Ready(server) = link { Some((name, server)) } else { None }
        });
        let all: Vec<_> = ready
            .flat_map(|(name, server)| server.tools().into_iter().map(move |tool| (name, server, tool)))
            .collect();
        let offer = |(server_name, server, tool): &(&String, &Arc<Server>, Tool)| {
            let is_shared = all.iter().filter(|(.., other)| other.name == tool.name).count() > 1;
            let prefix = server_name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            Offer {
                tool: Tool {
                    name: if is_shared { format!("{prefix}_{}", tool.name) } else { tool.name.clone() },
                    ..tool.clone()
                },
                own_name: tool.name.clone(),
                server_name: (*server_name).clone(),
                server: Arc::clone(server),
                is_allowed: self
                    .stored
                    .servers
                    .get(*server_name)
                    .is_some_and(|stored| stored.allowed.contains(&tool.name)),
            }
        };
        all.iter().map(offer).collect()
    }

    pub fn offer(&self, name: &str) -> Option<Offer> {
        self.offers().into_iter().find(|offer| offer.tool.name == name)
    }

    pub fn tools(&self) -> Vec<Tool> {
        self.offers().into_iter().map(|offer| offer.tool).collect()
    }
}

impl Inner {
    /// Shows that one has ended, or that its tools have changed.
    pub(super) fn follow_tool_servers(&mut self) {
        let mut has_news = false;
        for link in self.toolbox.links.values_mut() {
            let Link::Ready(server) = link else { continue };
            has_news |= server.take_news();
            if let Some(failure) = server.end() {
                (*link, has_news) = (Link::Failed(failure), true);
            }
        }
        if has_news {
            self.publish_tools();
        }
    }

    pub(super) fn publish_tools(&self) {
        let (toolbox, offers) = (&self.toolbox, self.toolbox.offers());
        let tool = |Offer { tool, is_allowed, .. }: &Offer| ToolView {
            name: tool.name.clone(),
            description: tool.description.clone(),
            is_allowed: *is_allowed,
        };
        let server = |(name, stored): (&String, &ToolServer)| {
            let (address, link) = (Address::without_secrets(&stored.entry), toolbox.links.get(name));
            ToolServerView {
                name: name.clone(),
                is_remote: matches!(address, Ok(Address::Url { .. })),
                command: secrets::hide_references(&describe(address)),
                secrets_kept: where_kept(&stored.entry),
                is_on: link.is_some(),
                is_starting: matches!(link, Some(Link::Starting(_))),
                failure: if let Some(Link::Failed(failure)) = link { Some(failure.clone()) } else { None },
                tools: offers.iter().filter(|offer| offer.server_name == *name).map(tool).collect(),
            }
        };
        self.emit(Event::Tools(ToolsView {
            servers: toolbox.stored.servers.iter().map(server).collect(),
            calling: toolbox.calling.as_ref().map(|calling| calling.message),
            must_call: toolbox.must_call,
        }));
    }
}
