//! The servers that are stored, the state of each, and the tools that they offer.

use std::collections::BTreeMap;
use std::sync::Arc;

use plimsoll_core::Result;
use plimsoll_core::tools::Tool;
use plimsoll_mcp::{Account, Address, HIDDEN, Server, secrets_of};
use plimsoll_store::secrets::{self, SecretKept};
use plimsoll_store::{ToolServer, ToolServers};
use plimsoll_tasks::{CancellationToken, DropGuard};

use crate::events::{SignIn, ToolServerView, ToolView};

#[derive(Default)]
pub(crate) struct Toolbox {
    pub(super) stored: ToolServers,
    /// Of those that are on.
    pub(super) links: BTreeMap<String, Link>,
}

pub(super) struct Link {
    pub cancel: CancellationToken,
    /// None while it starts.
    pub outcome: Option<Result<Arc<Server>>>,
    /// Once its tokens have been read.
    pub account: Option<Account>,
    /// While the browser is waited for.
    pub signing_in: Option<DropGuard>,
}

pub(crate) struct Offer {
    /// Under the name that the model knows, which is its own unless two servers have it.
    pub tool: Tool,
    pub own_name: String,
    pub server_name: String,
    pub server: Arc<Server>,
    pub is_on: bool,
    pub is_allowed: bool,
}

impl Link {
    pub async fn stop(self) {
        self.cancel.cancel();
        if let Some(Ok(server)) = self.outcome {
            server.stop().await;
        }
    }
}

impl Toolbox {
    pub(super) fn offers(&self) -> Vec<Offer> {
        let ready =
            self.links.iter().filter_map(|(name, link)| Some((name, link.outcome.as_ref()?.as_ref().ok()?)));
        let all: Vec<_> = ready
            .flat_map(|(name, server)| server.tools().into_iter().map(move |tool| (name, server, tool)))
            .collect();
        let offer = |(server_name, server, tool): &(&String, &Arc<Server>, Tool)| {
            let is_shared = all.iter().filter(|(.., other)| other.name == tool.name).count() > 1;
            let stored = self.stored.servers.get(*server_name);
            let prefix = server_name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            Offer {
                tool: Tool {
                    name: if is_shared { format!("{prefix}_{}", tool.name) } else { tool.name.clone() },
                    ..tool.clone()
                },
                own_name: tool.name.clone(),
                server_name: (*server_name).clone(),
                server: Arc::clone(server),
                is_on: stored.is_none_or(|stored| !stored.switched_off.contains(&tool.name)),
                is_allowed: stored.is_some_and(|stored| stored.allowed.contains(&tool.name)),
            }
        };
        all.iter().map(offer).collect()
    }

    /// Of those that are on.
    pub fn offer(&self, name: &str) -> Option<Offer> {
        self.offers().into_iter().find(|offer| offer.is_on && offer.tool.name == name)
    }

    pub fn tools(&self) -> Vec<Tool> {
        self.offers().into_iter().filter(|offer| offer.is_on).map(|offer| offer.tool).collect()
    }

    pub async fn stop_all(&mut self) {
        let stopping: Vec<_> = std::mem::take(&mut self.links)
            .into_values()
            .map(|link| plimsoll_tasks::spawn(link.stop()))
            .collect();
        for task in stopping {
            let _ = task.await;
        }
    }

    pub fn view(&self) -> Vec<ToolServerView> {
        let offers = self.offers();
        let tool = |Offer { tool, is_on, is_allowed, .. }: &Offer| ToolView {
            name: tool.name.clone(),
            description: tool.description.clone(),
            is_on: *is_on,
            is_allowed: *is_allowed,
        };
        let server = |(name, stored): (&String, &ToolServer)| {
            let (address, link) = (Address::without_secrets(&stored.entry), self.links.get(name));
            ToolServerView {
                name: name.clone(),
                is_remote: matches!(address, Ok(Address::Url { .. })),
                command: secrets::hide_references(&describe(address), HIDDEN),
                secrets_kept: where_kept(stored),
                is_on: link.is_some(),
                is_starting: link.is_some_and(|link| link.outcome.is_none()),
                failure: link.and_then(|link| link.outcome.clone()?.err()),
                sign_in: match link {
                    Some(Link { signing_in: Some(_), .. }) => Some(SignIn::Waiting),
                    Some(Link { account: Some(account), .. }) if account.needs_sign_in() => {
                        Some(SignIn::Needed)
                    }
                    _ => stored.tokens.as_ref().map(|_| SignIn::Done),
                },
                tools: offers.iter().filter(|offer| offer.server_name == *name).map(tool).collect(),
            }
        };
        self.stored.servers.iter().map(server).collect()
    }
}

pub(super) fn describe(address: std::result::Result<Address, String>) -> String {
    address.map_or_else(|reason| format!("It {reason}."), |address| address.describe())
}

fn where_kept(ToolServer { entry, tokens, .. }: &ToolServer) -> Option<SecretKept> {
    if secrets_of(entry).is_empty() && tokens.as_deref().is_none_or(secrets::has_reference) {
        (tokens.is_some() || secrets::has_reference(&entry.to_string())).then_some(SecretKept::InKeyring)
    } else {
        Some(SecretKept::InFile)
    }
}
