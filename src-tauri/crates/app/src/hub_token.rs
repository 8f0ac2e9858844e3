//! The token for gated repositories. It is never written to a file of ours.

use parking_lot::Mutex;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_library::Hub;
use plimsoll_store::{Home, LibraryRecord, Record, keyring};
use serde::Serialize;
use ts_rs::TS;

static GIVEN: Mutex<Option<String>> = Mutex::new(None);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum TokenKept {
    InKeyring,
    /// There is no keyring.
    UntilExit,
    Nowhere,
}

/// With the token that was given for its endpoint, or else `HF_TOKEN`.
pub fn hub(home: &Home) -> Result<Hub> {
    let hub = Hub::from_environment();
    let is_stored = LibraryRecord::load(home)?.hubs_with_token.contains(&hub.endpoint);
    let stored = || is_stored.then(|| keyring::get(&hub.endpoint).ok()).flatten();
    let given = GIVEN.lock().clone();
    let token = given.or_else(stored).or_else(|| std::env::var("HF_TOKEN").ok());
    Ok(Hub { token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()), ..hub })
}

/// An empty one removes it.
pub fn set_hub_token(home: &Home, token: &str) -> Result<TokenKept> {
    let (token, endpoint) = (token.trim(), Hub::from_environment().endpoint);
    if token.len() > 1024 || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Failure::invalid("That is not a token. One starts with hf_ and has no spaces."));
    }
    if token.is_empty() {
        *GIVEN.lock() = None;
        if LibraryRecord::load(home)?.hubs_with_token.contains(&endpoint) {
            keyring::remove(&endpoint).map_err(|cause| {
                Failure::new(Code::StorageFailed, format!("The token was not removed: {cause}."))
            })?;
            LibraryRecord::update(home, |record| record.hubs_with_token.remove(&endpoint))?;
        }
        return Ok(TokenKept::Nowhere);
    }
    *GIVEN.lock() = Some(token.to_owned());
    if keyring::set(&endpoint, token).is_err() {
        return Ok(TokenKept::UntilExit);
    }
    LibraryRecord::update(home, |record| record.hubs_with_token.insert(endpoint.clone()))?;
    Ok(TokenKept::InKeyring)
}
