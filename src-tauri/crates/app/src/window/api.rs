//! The API's switch, and what the API is told of the window: which models the user has loaded, and nothing of the
//! form's sampling.

use std::sync::Arc;

use plimsoll_api::{Api, Owner, Server, Setup, Target};
use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_runtime::ModelSpec;
use plimsoll_store::secrets::{self, SecretKept, SecretWriter};
use plimsoll_store::{ApiSettings, Home};
use plimsoll_tasks::{Actor, block_on};
use tokio::sync::watch;

use super::chat_model::ModelView;
use super::form::FormView;
use super::notices::Notices;
use super::preferences::PreferenceStore;

/// The switch as the other subjects see it.
#[derive(Clone, Default)]
pub struct SwitchView {
    /// A key that has not been read from the keyring is its reference.
    pub settings: ApiSettings,
    pub key_kept: Option<SecretKept>,
    pub url: Option<String>,
    pub failure: Option<Failure>,
}

pub struct Switch {
    api: Arc<Api>,
    home: Home,
    preferences: PreferenceStore,
    view: watch::Sender<SwitchView>,
    server: Option<Server>,
    /// The key that the preferences refer to, once it is known.
    key: Option<String>,
    /// Counts the changes that have begun. One that waited for the keyring gives way to a later one.
    changes: u64,
    failure: Option<Failure>,
}

pub struct WindowOwner {
    pub form: watch::Receiver<FormView>,
    pub model: watch::Receiver<ModelView>,
    pub preferences: PreferenceStore,
    pub notices: Notices,
}

impl Owner for WindowOwner {
    fn setup(&self) -> Setup {
        setup(&self.form.borrow().settings, &self.model.borrow(), self.preferences.get())
    }

    /// Its fixes change the form, so they are offered only for the chat's own model.
    fn note_refusal(&self, spec: &ModelSpec, failure: &Failure) {
        if self.model.borrow().applied.as_ref() == Some(spec) {
            let message = format!("A request to the API was refused. {}", failure.message);
            self.notices.report(Err(Failure { message, ..failure.clone() }));
        }
    }
}

fn setup(form: &Settings, model: &ModelView, preferences: plimsoll_store::Preferences) -> Setup {
    let chosen = Some(ModelSpec::chat(form)).filter(|spec| spec.model().is_some());
    // A load that the user has asked for is as good as done. Else a request would bring back what it replaces.
    let present = model.pending.as_ref().or(model.applied.as_ref()).or(chosen.as_ref());
    let kept = model.applied.iter().filter(|old| present.is_none_or(|new| new.model() != old.model()));
    let others = kept.chain(&model.earlier).filter(|_| !preferences.api.is_pinned);
    let target = |spec: &ModelSpec| {
        // Such as the variables of its template.
        let of_model = match spec.model() {
            model if model == form.get(&keys::MODEL) => Some(form),
            model => model.and_then(|path| preferences.model_settings.get(&*path.to_string_lossy())),
        };
        let sampling = of_model.map(|settings| settings.of_model().for_replying()).unwrap_or_default();
        Target { spec: spec.clone(), sampling, is_whole: false, preset: None }
    };
    let mut embedding = present.map_or_else(|| form.for_loading(), |spec| spec.settings().clone());
    embedding
        .set(keys::EMBEDDING_MODEL.spec.key, form.effective(&keys::EMBEDDING_MODEL.spec))
        .expect("it is in the form");
    let own = present.into_iter().chain(others).map(target).collect();
    Setup {
        own,
        serves_only_own: preferences.api.is_pinned,
        flags: Settings::default(),
        embedding,
        preferences,
    }
}

/// Settings that cannot be used leave the API as it was. It blocks, as a locked keyring waits for its user.
pub fn set(switch: &Actor<Switch>, home: &Home, notices: &Notices, settings: ApiSettings) -> Result<()> {
    let (change, present, stored) = block_on(switch.ask(|switch| {
        switch.changes += 1;
        Ok((switch.changes, switch.settings().key, switch.stored_key()))
    }))?;
    let (key, to_store) = if settings.key != present && settings.key != stored {
        let key = settings.key.trim();
        check_new_key(key)?;
        (Ok(key.to_owned()), Some(SecretWriter::new(home).keep(key)))
    } else if settings.is_on && secrets::has_reference(&present) {
        (read_key(&present), None)
    } else {
        (Ok(present), None)
    };
    let (outcome, unused) = block_on(switch.ask(move |switch| {
        if change != switch.changes {
            return Ok((Err(Failure::cancelled()), to_store));
        }
        Ok(switch.apply(key.map(|key| ApiSettings { key, ..settings }), to_store))
    }))?;
    notices.report(secrets::forget(home, unused));
    outcome
}

/// To the keyring, if it is plain text. It blocks.
pub fn move_key(switch: &Actor<Switch>, home: &Home, writer: &mut SecretWriter) -> Result<()> {
    let key = block_on(switch.ask(|switch| Ok(switch.stored_key())))?;
    let reference = writer.keep(&key);
    if reference == key {
        return Ok(());
    }
    let (saved, unused) = block_on(switch.ask(move |switch| {
        if switch.stored_key() != key {
            return Ok((Ok(()), Some(reference)));
        }
        let saved = block_on(switch.preferences.set(|all| all.api.key.clone_from(&reference)));
        if saved.is_err() {
            switch.preferences.change(|all| all.api.key.clone_from(&key));
        }
        switch.key = Some(key);
        switch.publish();
        let unused = saved.is_err().then_some(reference);
        Ok((saved, unused))
    }))?;
    saved.and(secrets::forget(home, unused))
}

impl Switch {
    pub fn new(
        api: Arc<Api>,
        home: Home,
        preferences: PreferenceStore,
        view: watch::Sender<SwitchView>,
    ) -> Self {
        let switch =
            Self { api, home, preferences, view, server: None, key: None, changes: 0, failure: None };
        switch.publish();
        switch
    }

    pub fn close(&mut self) {
        self.changes += 1;
        self.server.take().into_iter().for_each(|server| block_on(server.stop()));
    }

    fn stored_key(&self) -> String {
        self.preferences.read(|all| all.api.key.clone())
    }

    fn settings(&self) -> ApiSettings {
        let stored = self.preferences.read(|all| all.api.clone());
        ApiSettings { key: self.key.clone().unwrap_or(stored.key), ..stored }
    }

    /// Also answers the stored key that is of no more use: `to_store`, or the one that it has replaced.
    fn apply(
        &mut self,
        settings: Result<ApiSettings>,
        to_store: Option<String>,
    ) -> (Result<()>, Option<String>) {
        let before = self.settings();
        let started = settings.and_then(|settings| self.listen(&settings, &before).map(|()| settings));
        self.failure = started.clone().err().filter(|_| self.server.is_none() && before.is_on);
        let outcome = match started {
            Err(failure) => (Err(failure), to_store),
            Ok(settings) => {
                let (old, is_new) = (self.stored_key(), to_store.is_some());
                self.key = Some(settings.key.clone());
                let stored = ApiSettings { key: to_store.unwrap_or_else(|| old.clone()), ..settings };
                let saved = block_on(self.preferences.set(|all| all.api = stored));
                // The old key stays in the keyring for as long as the file may refer to it.
                let unused = (is_new && saved.is_ok()).then_some(old);
                (saved, unused)
            }
        };
        self.publish();
        outcome
    }

    fn listen(&mut self, settings: &ApiSettings, before: &ApiSettings) -> Result<()> {
        if self.server.is_some()
            && (ApiSettings { is_pinned: before.is_pinned, ..settings.clone() }) == *before
        {
            return Ok(());
        }
        let start = |settings: &ApiSettings| {
            settings.is_on.then(|| block_on(Server::start(Arc::clone(&self.api), settings))).transpose()
        };
        let was_listening = self.server.take().map(|server| block_on(server.stop())).is_some();
        let started = start(settings);
        let (server, outcome) = match started {
            Ok(server) => (server, Ok(())),
            Err(failure) => (was_listening.then(|| start(before).ok().flatten()).flatten(), Err(failure)),
        };
        self.server = server.map(|server| server.listed_in(&self.home));
        outcome
    }

    fn publish(&self) {
        let key_kept = match self.stored_key().as_str() {
            "" => None,
            stored if secrets::has_reference(stored) => Some(SecretKept::InKeyring),
            _ => Some(SecretKept::InFile),
        };
        let url = self.server.as_ref().map(Server::url);
        self.view.send_replace(SwitchView {
            settings: self.settings(),
            key_kept,
            url,
            failure: self.failure.clone(),
        });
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
    Err(Failure::invalid(
        "A key may have only English letters, digits and punctuation (ASCII), and no spaces.",
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_api_gets_the_loaded_settings_and_nothing_that_the_form_has_for_its_own_chats() {
        let loaded = Settings::default().with(&keys::MODEL, "a.gguf").with(&keys::CTX_SIZE, 512);
        let form = json!({
            "model": "a.gguf", "ctx-size": 1024, "system-prompt": "Mine", "seed": 1, "stop": ["x"], "temp": 0.1,
            "chat-template-kwargs": "{}",
        });
        let model = ModelView { applied: Some(ModelSpec::chat(&loaded)), ..ModelView::default() };
        let Setup { own, flags, .. } =
            setup(&serde_json::from_value(form).unwrap(), &model, Default::default());
        assert_eq!((own[0].spec.settings(), flags), (&loaded, Settings::default()));
        assert_eq!(json!(own[0].sampling), json!({ "chat-template-kwargs": "{}" }));
    }

    #[test]
    fn the_api_gets_neither_settings_that_are_being_replaced_nor_those_of_a_model_that_is_only_in_the_form() {
        let of = |model: &str, context: u32| {
            Settings::default().with(&keys::MODEL, model).with(&keys::CTX_SIZE, context)
        };
        let own = |pending: Option<Settings>| -> Vec<_> {
            let (applied, pending) =
                (Some(ModelSpec::chat(&of("a.gguf", 512))), pending.as_ref().map(ModelSpec::chat));
            let view = ModelView { applied, pending, ..ModelView::default() };
            setup(&of("b.gguf", 256), &view, Default::default())
                .own
                .iter()
                .map(|own| own.spec.settings().clone())
                .collect()
        };
        assert_eq!(own(None), [of("a.gguf", 512)]);
        assert_eq!(own(Some(of("a.gguf", 1024))), [of("a.gguf", 1024)]);
        assert_eq!(own(Some(of("c.gguf", 1024))), [of("c.gguf", 1024), of("a.gguf", 512)]);
    }
}
