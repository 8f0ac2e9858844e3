//! The user's OAuth tokens for one server. They are held here, and whoever follows them stores them.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use rmcp::transport::auth::{AuthError, AuthorizationManager, CredentialStore, StoredCredentials};
use tokio::sync::watch;

use crate::Outcome;
use crate::transport::install_tls;

#[derive(Clone, Default)]
pub struct Account(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// As JSON.
    tokens: watch::Sender<Option<String>>,
    /// The server's `WWW-Authenticate`, while it wants a sign-in. It is empty if the tokens have run out.
    challenge: Mutex<Option<String>>,
}

impl Account {
    pub fn new(tokens: Option<String>) -> Self {
        Self(Arc::new(Shared { tokens: watch::Sender::new(tokens), challenge: Mutex::default() }))
    }

    /// They change with a sign-in, and whenever they are refreshed.
    pub fn tokens(&self) -> watch::Receiver<Option<String>> {
        self.0.tokens.subscribe()
    }

    pub fn needs_sign_in(&self) -> bool {
        self.0.challenge.lock().is_some()
    }

    pub(crate) fn challenge(&self) -> Option<String> {
        self.0.challenge.lock().clone()
    }

    pub(crate) fn set_challenge(&self, challenge: Option<&str>) {
        *self.0.challenge.lock() = challenge.map(str::to_owned);
    }

    /// It has a client of its own, so that the entry's headers never reach the authorization server.
    pub(crate) async fn manager(&self, url: &str) -> Outcome<AuthorizationManager> {
        install_tls();
        let mut manager = AuthorizationManager::new(url).await.map_err(|error| error.to_string())?;
        manager.set_credential_store(self.clone());
        Ok(manager)
    }
}

#[async_trait]
impl CredentialStore for Account {
    /// Tokens that are damaged are as good as none.
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.0.tokens.borrow().as_deref().and_then(|tokens| serde_json::from_str(tokens).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.0.tokens.send_replace(
            credentials.token_response.is_some().then(|| serde_json::json!(credentials).to_string()),
        );
        Ok(())
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.0.tokens.send_replace(None);
        Ok(())
    }
}
