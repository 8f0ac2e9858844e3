//! What all requests share, and what outlasts a change of port or key.

use std::sync::Arc;

use plimsoll_core::check::AgentReport;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_library::catalogue::Listing;
use plimsoll_library::following_moves;
use plimsoll_runtime::{Catalog, Client, ModelSpec, Runtime, check_for_agents, replaced};
use plimsoll_store::{Preset, Presets};
use plimsoll_tasks::{CancellationToken, blocking, unless_cancelled};
use tokio::sync::watch;

use crate::log::RequestLog;
use crate::metrics::Totals;
use crate::names::{Names, Setup, Target};
use crate::open_requests::OpenRequests;
use crate::responses::Store;

/// Whoever runs the API. Neither method may block.
pub trait Owner: Send + Sync {
    fn setup(&self) -> Setup;

    /// A request was refused for a cause that other settings of its model would mend.
    fn note_refusal(&self, _spec: &ModelSpec, _failure: &Failure) {}
}

pub struct Api {
    pub(crate) runtime: Runtime,
    pub(crate) owner: Box<dyn Owner>,
    pub(crate) log: watch::Sender<RequestLog>,
    /// None until the first scan has ended.
    library: watch::Receiver<Option<Arc<Listing>>>,
    pub open_requests: OpenRequests,
    pub(crate) totals: Totals,
    pub(crate) responses: Store,
    /// What a request last had, unless that was one of the user's own.
    last: watch::Sender<Option<Target>>,
}

/// What answers a request for a reply.
pub(crate) struct Choice {
    /// Of its model.
    pub name: String,
    pub target: Target,
    /// It is what the request named, and not a stand-in for that.
    pub is_named: bool,
    as_last: Option<Target>,
}

impl Api {
    pub fn new(
        runtime: Runtime,
        library: watch::Receiver<Option<Arc<Listing>>>,
        owner: impl Owner + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            runtime,
            owner: Box::new(owner),
            log: Default::default(),
            library,
            open_requests: OpenRequests::default(),
            totals: Totals::default(),
            responses: Store::default(),
            last: Default::default(),
        })
    }

    pub fn log(&self) -> watch::Receiver<RequestLog> {
        self.log.subscribe()
    }

    /// `look` gets the names, and what an unknown one is answered by. It waits for the first scan of the library,
    /// unless `name` is that of a preset or one of the user's own models.
    pub(crate) async fn with_names<T: Send + 'static>(
        &self,
        name: Option<&str>,
        look: impl FnOnce(&Names, Option<&Target>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = Presets::new(self.runtime.host.home());
        let moved = |preset: Preset| Preset { settings: following_moves(&preset.settings), ..preset };
        let presets: Vec<_> = blocking(move || Ok(store.list()?.into_iter().map(moved).collect())).await?;
        let mut library = self.library.clone();
        if library.borrow().is_none() {
            let setup = self.owner.setup();
            let catalog = Catalog { rows: &[], presets: &presets, preferences: &setup.preferences };
            if !name.is_some_and(|name| Names { setup: &setup, catalog, has_scanned: false }.is_known(name)) {
                let _ = library.wait_for(Option::is_some).await;
            }
        }
        let used = self.runtime.last_used().await?;
        let (setup, listing, last) =
            (self.owner.setup(), library.borrow().clone(), self.last.borrow().clone());
        blocking(move || {
            let rows = listing.as_ref().map_or(&[][..], |listing| &listing.models);
            let catalog = Catalog { rows, presets: &presets, preferences: &setup.preferences };
            let names = Names { setup: &setup, catalog, has_scanned: listing.is_some() };
            let last = last.filter(|_| !setup.serves_only_own || setup.own.is_empty());
            let last = last.filter(|last| last.spec.model().is_some_and(|model| model.exists()));
            let was_used = |target: &&Target| used.as_deref() == Some(&target.spec);
            let usual = last.iter().chain(&setup.own).find(was_used).or(setup.own.first()).or(last.as_ref());
            look(&names, usual.map(|usual| names.completed(usual)).as_ref())
        })
        .await
    }

    pub(crate) async fn choose(&self, name: &str) -> Result<Choice> {
        let wanted = name.to_owned();
        self.with_names(Some(name), move |names, usual| {
            let named = names.chat_target(&wanted, usual)?;
            let is_named = named.is_some() || usual.and_then(|usual| usual.preset.as_ref()) == Some(&wanted);
            let target = named.or(usual.cloned()).filter(|target| target.spec.model().is_some());
            let target = target.ok_or_else(|| {
                Failure::new(
                    Code::ModelMissing,
                    "No model is chosen. Put the name of one of your models or \
                    presets in the field model. /v1/models lists them.",
                )
            })?;
            let Setup { own, flags, .. } = names.setup;
            let is_own = own.iter().any(|own| own.spec == target.spec && own.preset == target.preset);
            let as_last = (!is_own).then(|| target.clone().without_personal(flags));
            Ok(Choice { name: names.name_of(&target.spec), target, is_named, as_last })
        })
        .await
    }

    /// With the model and the sampling that a request for `name` gets.
    pub async fn check_for_agents(
        &self,
        name: &str,
        client: &Client,
        cancel: &CancellationToken,
    ) -> Result<AgentReport> {
        let acquired = unless_cancelled(cancel, async {
            let Choice { target, .. } = self.choose(name).await?;
            Ok((self.runtime.acquire_for(&target.spec, client, None).await?, target.sampling))
        });
        let (lease, sampling) = acquired.await?;
        check_for_agents(&lease, &sampling, cancel).await
    }

    /// An unknown name gets it from now on.
    pub(crate) fn note_use(&self, choice: &Choice) {
        self.last.send_replace(choice.as_last.clone());
    }
}

/// If the user gives a model other settings while a request waits for it, the request looks its name up again.
pub(crate) async fn following_changes<T, F: Future<Output = Result<T>>>(
    acquire: impl Fn() -> F,
) -> Result<T> {
    loop {
        match acquire().await {
            Err(failure) if failure == replaced() => {}
            outcome => return outcome,
        }
    }
}
