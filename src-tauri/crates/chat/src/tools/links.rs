//! The connection to each server that is on, and the sign-in that it may ask for.

use std::sync::Arc;

use plimsoll_core::{Failure, Result};
use plimsoll_mcp::{Account, Environment, Server, SignIn};
use plimsoll_store::secrets::{self, SecretWriter};
use plimsoll_store::{Home, ToolServer};
use plimsoll_tasks::{Actor, Address, CancellationToken, blocking, spawn_guarded, unless_cancelled};
use serde_json::Value;
use tokio::sync::watch;

use super::toolbox::Link;
use super::{change, change_with_secrets, named, with_secrets};
use crate::state::ChatState;

/// Changes one link, unless another has taken its place.
#[derive(Clone)]
struct Teller {
    address: Address<ChatState>,
    name: String,
    cancel: CancellationToken,
}

impl Teller {
    fn tell(&self, change: impl FnOnce(&mut Link) + Send + 'static) {
        let Self { name, cancel, .. } = self.clone();
        self.address.tell(move |state| {
            if let Some(link) = state.toolbox.links.get_mut(&name).filter(|link| link.cancel == cancel) {
                change(link);
                state.publish_tools();
            }
        });
    }

    fn show(&self, outcome: Option<Result<Arc<Server>>>) {
        self.tell(|link| (link.outcome, link.signing_in) = (outcome, None));
    }
}

/// Its task shows that the server has started, that its tools have changed, and that it has ended.
pub(super) fn connect(state: &mut ChatState, name: String, stored: ToolServer) {
    let (cancel, home) = (CancellationToken::new(), state.runtime.host.home().clone());
    let link = Link { cancel: cancel.clone(), outcome: None, account: None, signing_in: None };
    let earlier = state.toolbox.links.insert(name.clone(), link);
    let teller = Teller { address: state.address.clone(), name, cancel };
    plimsoll_tasks::spawn(async move {
        if let Some(earlier) = earlier {
            earlier.stop().await;
        }
        let followed = unless_cancelled::<()>(&teller.cancel, async {
            let written = stored.entry.clone();
            // Tokens that the keyring has lost are asked for again.
            let read = |kept: String| {
                if secrets::has_reference(&kept) { secrets::read(&kept).ok() } else { Some(kept) }
            };
            let (entry, tokens) =
                blocking(move || Ok((with_secrets(&stored.entry)?, stored.tokens.and_then(read)))).await?;
            let account = Account::new(tokens);
            plimsoll_tasks::spawn(store_tokens(teller.clone(), home, written, account.tokens()));
            let own = account.clone();
            teller.tell(|link| link.account = Some(own));
            loop {
                let failure = follow(&teller, &entry, &account).await;
                if !account.needs_sign_in() {
                    return Err(failure);
                }
                let mut tokens = account.tokens();
                teller.show(Some(Err(failure)));
                while tokens.changed().await.is_ok() && tokens.borrow().is_none() {}
                teller.show(None);
            }
        });
        followed.await.err().into_iter().for_each(|failure| teller.show(Some(Err(failure))));
    });
}

async fn follow(teller: &Teller, entry: &Value, account: &Account) -> Failure {
    let server = match Server::start(entry, &Environment::of_this_process(), account).await {
        Ok(server) => Arc::new(server),
        Err(failure) => return failure,
    };
    let mut news = server.news();
    loop {
        teller.show(Some(Ok(Arc::clone(&server))));
        tokio::select! {
            Ok(()) = news.changed() => {}
            failure = server.ended() => return failure,
        }
    }
}

/// It outlasts its link, since a token that has been refreshed may be the only one that still works.
async fn store_tokens(
    Teller { address, name, .. }: Teller,
    home: Home,
    entry: Value,
    mut tokens: watch::Receiver<Option<String>>,
) {
    while tokens.changed().await.is_ok() {
        let Some(actor) = address.actor() else { return };
        let (tokens, home, name, entry) =
            (tokens.borrow_and_update().clone(), home.clone(), name.clone(), entry.clone());
        let stored = blocking(move || {
            let mut writer = SecretWriter::new(&home);
            let kept = tokens.map(|tokens| writer.keep(&tokens));
            // Another entry of that name must not be sent them.
            let url = |entry: &Value| Some(plimsoll_mcp::Address::of(&with_secrets(entry).ok()?).ok());
            let now = super::stored(&actor)?
                .remove(&name)
                .map(|server| server.entry)
                .filter(|now| url(now) == url(&entry));
            change_with_secrets(&actor, &home, &writer, move |servers| {
                if let Some(server) =
                    servers.get_mut(&name).filter(|server| Some(&server.entry) == now.as_ref())
                {
                    server.tokens = kept;
                }
            })
        });
        let stored = stored.await;
        address.tell(|state| state.report(stored));
    }
}

/// Answers the page that the user is to open. The server is connected once the browser has come back.
pub async fn sign_in(actor: &Actor<ChatState>, name: String) -> Result<String> {
    let find = move |state: &mut ChatState| {
        let entry = named(&state.toolbox.stored.servers, &name)?.entry;
        let link = state.toolbox.links.get_mut(&name);
        let link = link.filter(|link| link.account.as_ref().is_some_and(Account::needs_sign_in));
        let link =
            link.ok_or_else(|| Failure::invalid(format!("The server {name} has not asked for a sign-in.")))?;
        link.signing_in = None;
        let teller = Teller { address: state.address.clone(), name, cancel: link.cancel.clone() };
        Ok((entry, link.account.clone().unwrap_or_default(), teller, Arc::clone(&state.window)))
    };
    let (entry, account, teller, window) = actor.ask(find).await?;
    let entry = blocking(move || with_secrets(&entry)).await?;
    let begun = SignIn::begin(&entry, &Environment::of_this_process(), &account).await?;
    let (url, own) = (begun.url().to_owned(), teller.clone());
    let waiting = spawn_guarded(async move {
        if let Err(failure) = begun.finish().await {
            window.report(failure);
            own.tell(|link| link.signing_in = None);
        }
    });
    teller.tell(|link| link.signing_in = Some(waiting));
    Ok(url)
}

/// Forgets its tokens.
pub fn sign_out(state: &mut ChatState, name: String) -> Result<()> {
    let server = ToolServer { tokens: None, ..named(&state.toolbox.stored.servers, &name)? };
    change(state, |servers| drop(servers.insert(name.clone(), server.clone())))?;
    if server.is_on {
        connect(state, name, server);
        state.publish_tools();
    }
    Ok(())
}
