//! The API's switch and its log. The server itself is the `api` crate's, which depends on this one.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::ApiSettings;
use serde::Serialize;
use ts_rs::TS;

use super::{App, Event, Inner};
use crate::secrets::{self, SecretKept, SecretWriter};

const KEPT_REQUESTS: usize = 100;

/// Dropping it closes the port.
pub trait Listening: Send {
    fn url(&self) -> String;
}

pub type StartApi = fn(Arc<App>, &ApiSettings) -> Result<Box<dyn Listening>>;

/// It holds no word of a prompt or a reply.
#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct LoggedRequest {
    pub number: u64,
    pub ended_at: u64,
    pub route: String,
    pub status: u16,
    pub seconds: f64,
    /// The one that answered.
    pub model: Option<String>,
    pub prompt_tokens: Option<u32>,
    pub reused_tokens: Option<u32>,
    pub generated_tokens: Option<u32>,
    pub tokens_per_second: Option<f64>,
    pub code: Option<Code>,
    /// A failure's message, or a note.
    pub remark: Option<String>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct ApiView {
    /// A key that has not been read from the keyring is its reference, which `set_api` takes back.
    pub settings: ApiSettings,
    pub key_kept: Option<SecretKept>,
    /// While it listens.
    pub url: Option<String>,
    /// Why it is on and does not listen.
    pub failure: Option<Failure>,
    /// The name that clients give for the form's model.
    pub model: Option<String>,
    /// Being served, or waiting.
    pub open_requests: u32,
    /// Requests get `wrong-output` until the user overrides it.
    pub is_blocked: bool,
    /// Newest first.
    pub log: Vec<LoggedRequest>,
}

#[derive(Default)]
pub(super) struct Switch {
    /// The key that the preferences refer to, once it is known.
    key: Option<String>,
    /// Counts the changes that have begun. One that waited for the keyring gives way to a later one.
    changes: u64,
    url: Option<String>,
    failure: Option<Failure>,
    log: VecDeque<LoggedRequest>,
    shown: Option<Summary>,
}

/// What tells whether the view is worth sending again.
type Summary = (u64, usize, bool, Option<String>);

impl App {
    /// Settings that cannot be used leave the API as it was.
    pub(super) fn set_api(self: &Arc<Self>, settings: ApiSettings) -> Result<()> {
        let mut inner = self.inner.lock();
        inner.api.changes += 1;
        let (change, is_headless, present) = (inner.api.changes, inner.is_headless, inner.api_settings().key);
        let is_new = settings.key != present && settings.key != inner.preferences.api.key;
        drop(inner);

        let (key, to_store) = if is_new {
            let key = settings.key.trim();
            check_new_key(key)?;
            let to_store = if is_headless { key.to_owned() } else { SecretWriter::new(&self.home).keep(key) };
            (Ok(key.to_owned()), Some(to_store))
        } else if settings.is_on && secrets::has_reference(&present) {
            (read_key(&present), None)
        } else {
            (Ok(present), None)
        };
        let mut unused = to_store.clone();
        let outcome = self.switch_api(change, key.map(|key| ApiSettings { key, ..settings }), |inner| {
            // The old key stays in the keyring for as long as the file may refer to it.
            let replaced = to_store.map(|stored| std::mem::replace(&mut inner.preferences.api.key, stored));
            unused = None;
            self.save_preferences(inner).map(|()| unused = replaced)
        });
        self.report(secrets::forget(&self.home, unused));
        outcome
    }

    /// `store` is called once the settings are in force, when the preferences have all of them but the key.
    fn switch_api(
        self: &Arc<Self>,
        change: u64,
        settings: Result<ApiSettings>,
        store: impl FnOnce(&mut Inner) -> Result<()>,
    ) -> Result<()> {
        let mut server = self.server.lock();
        let (latest, before) = {
            let inner = self.inner.lock();
            (inner.api.changes, inner.api_settings())
        };
        if change != latest {
            return Err(Failure::cancelled());
        }
        let start = |settings: &ApiSettings| {
            settings.is_on.then(|| (self.start_api)(Arc::clone(self), settings)).transpose()
        };
        let started = settings.and_then(|settings| {
            if server.is_none() || (ApiSettings { is_pinned: before.is_pinned, ..settings.clone() }) != before
            {
                let was_listening = server.take().is_some();
                let outcome = start(&settings).map(|started| *server = started);
                if outcome.is_err() && was_listening {
                    *server = start(&before).ok().flatten();
                }
                outcome?;
            }
            Ok(settings)
        });
        let mut inner = self.inner.lock();
        inner.api.url = server.as_ref().map(|server| server.url());
        inner.api.failure = started.clone().err().filter(|_| server.is_none() && before.is_on);
        let outcome = started.and_then(|settings| {
            inner.api.key = Some(settings.key.clone());
            inner.preferences.api = ApiSettings { key: inner.preferences.api.key.clone(), ..settings };
            store(&mut inner)
        });
        let embedder = inner.desk.embedder.take_if(|_| server.is_none());
        inner.publish_api();
        drop(inner);
        drop(embedder);
        outcome
    }

    pub(super) fn move_api_key(&self, writer: &mut SecretWriter) -> Result<()> {
        let key = self.inner.lock().preferences.api.key.clone();
        let reference = writer.keep(&key);
        if reference == key {
            return Ok(());
        }
        let mut inner = self.inner.lock();
        let mut saved = Ok(());
        if inner.preferences.api.key == key {
            (inner.preferences.api.key, inner.api.key) = (reference.clone(), Some(key.clone()));
            saved = self.save_preferences(&mut inner);
            if saved.is_err() {
                inner.preferences.api.key = key;
            }
            inner.publish_api();
        }
        let unused = (inner.preferences.api.key != reference).then_some(reference);
        drop(inner);
        saved.and(secrets::forget(&self.home, unused))
    }

    pub fn api_url(&self) -> Option<String> {
        self.inner.lock().api.url.clone()
    }

    pub(super) fn override_wrong_output(&self) -> Result<()> {
        let mut inner = self.inner.lock();
        inner.desk.is_overridden = true;
        inner.checker.end_search();
        inner.publish_state();
        inner.publish_api();
        Ok(())
    }

    /// Shown with the next tick, so that a busy API does not have the window drawn at each request.
    pub fn log_request(&self, request: LoggedRequest) {
        let log = &mut self.inner.lock().api.log;
        let ended_at = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        log.push_front(LoggedRequest {
            number: log.front().map_or(1, |last| last.number + 1),
            ended_at,
            ..request
        });
        log.truncate(KEPT_REQUESTS);
    }
}

fn read_key(reference: &str) -> Result<String> {
    secrets::read(reference).map_err(|cause| {
        let message = format!(
            "The API is not served, because its key could not be read: {cause}. Try again once the keyring is \
             open, or make a new key."
        );
        Failure::new(Code::StorageFailed, message)
    })
}

fn check_new_key(key: &str) -> Result<()> {
    if key.bytes().all(|byte| byte.is_ascii_graphic()) && !key.contains("${keyring:") {
        return Ok(());
    }
    Err(Failure::invalid("A key may have letters, digits and signs of ASCII, and no spaces."))
}

impl Inner {
    fn api_settings(&self) -> ApiSettings {
        let stored = self.preferences.api.clone();
        ApiSettings { key: self.api.key.clone().unwrap_or(stored.key), ..stored }
    }

    fn api_summary(&self) -> Summary {
        let model = self.model.as_ref().map(|model| self.served_name(&model.path));
        (
            self.api.log.front().map_or(0, |last| last.number),
            self.desk.open.len(),
            self.wrong_output().is_some(),
            model,
        )
    }

    pub(super) fn publish_api_if_changed(&mut self) {
        if self.api.shown != Some(self.api_summary()) {
            self.publish_api();
        }
    }

    pub(super) fn publish_api(&mut self) {
        let summary = self.api_summary();
        let (_, open, is_blocked, model) = self.api.shown.insert(summary).clone();
        self.emit(Event::Api(Box::new(ApiView {
            settings: self.api_settings(),
            key_kept: match self.preferences.api.key.as_str() {
                "" => None,
                stored if secrets::has_reference(stored) => Some(SecretKept::InKeyring),
                _ => Some(SecretKept::InFile),
            },
            url: self.api.url.clone(),
            failure: self.api.failure.clone(),
            model,
            open_requests: open as u32,
            is_blocked,
            log: self.api.log.iter().cloned().collect(),
        })));
    }
}
