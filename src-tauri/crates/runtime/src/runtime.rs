//! What the front ends hold of the runtime. Clones share it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use plimsoll_core::chat::{Conversation, Count};
use plimsoll_core::check::Probe;
use plimsoll_core::plan::Plan;
use plimsoll_core::settings::ContextSize;
use plimsoll_core::tune::TuneReport;
use plimsoll_core::{Result, Settings, keys};
use plimsoll_library::following_moves;
use plimsoll_tasks::{
    Actor, CancellationToken, DropGuard, blocking, blocking_while_awaited, spawn_guarded, unless_cancelled,
};
use tokio::sync::watch;

use crate::driver::{Client, Driver, Lease, Options, Ticket, Usage, resizing};
use crate::host::Host;
use crate::instance::{Instance, Instances, Stage};
use crate::ledger::InstanceId;
use crate::monitor::{self, Sample};
use crate::planning::resizing::is_resize;
use crate::planning::{Planned, Proposal, chat_model_of};
use crate::scheduler::{Access, Event, Priority, Request};
use crate::spec::{ModelSpec, Purpose, Room};
use crate::speed::Calibration;
use crate::tokenizer::Tokenizer;
use crate::tuning::{Tune, TuneProgress};

#[derive(Clone)]
pub struct Runtime {
    pub host: Host,
    driver: Actor<Driver>,
    instances: watch::Receiver<Instances>,
    samples: watch::Receiver<Option<Arc<Sample>>>,
    _monitor: Arc<DropGuard>,
}

impl Runtime {
    pub fn start(host: Host, options: Options) -> Self {
        let ((published, instances), (sampled, samples)) =
            (watch::channel(Instances::default()), watch::channel(None));
        let own_host = host.clone();
        let driver = Actor::spawn(move |address| Driver::new(own_host, options, published, address));
        let address = driver.address();
        let monitor = monitor::run(host.clone(), instances.clone(), sampled, move || {
            address.tell(Driver::check_after_sleep)
        });
        Self { host, driver, instances, samples, _monitor: Arc::new(spawn_guarded(monitor)) }
    }

    /// Waits for one of the model's slots, to reply or embed, and has it loaded if need be. The request takes its place in
    /// the queue now, and not when it is awaited. Dropping it withdraws it.
    pub fn acquire(&self, spec: &ModelSpec, client: &Client) -> impl Future<Output = Result<Lease>> + use<> {
        // An embedder takes its settings from the chat's, so one with others is left over from before a change.
        let is_outdated = |it: &&Instance| {
            [it.spec.purpose, spec.purpose] == [Purpose::Embeddings; 2]
                && it.is_resident()
                && it.spec.model() == spec.model()
                && *it.spec != *spec
        };
        let outdated = self.instances.borrow().iter().find(is_outdated).map(|instance| instance.id);
        self.ticket(spec, Access::Reply, client, outdated).lease()
    }

    /// As [`acquire`](Self::acquire), for a program that will have a conversation answered with some sampling. While the model's check is
    /// under way, it also waits for the steps that such a request needs, and with no `request` for all.
    pub async fn acquire_for(
        &self,
        spec: &ModelSpec,
        client: &Client,
        request: Option<(&Conversation, &Settings)>,
    ) -> Result<Lease> {
        loop {
            let lease = self.acquire(spec, client).await?;
            let id = lease.instance;
            let is_in_doubt = |it: &Instance| {
                it.id == id
                    && it
                        .check
                        .as_ref()
                        .is_some_and(|check| check.is_under_way() || it.wrong_output().is_some())
            };
            if !self.instances.borrow().iter().any(is_in_doubt) {
                return Ok(lease);
            }
            // A prompt that cannot be counted cannot be read either, and its reply says why.
            let harmless = Probe::harmless_tokens(&lease.running.planned.plan.settings);
            let is_long = match request {
                Some((conversation, sampling)) => lease
                    .running
                    .count(conversation.clone(), sampling)
                    .await
                    .is_ok_and(|count| count.tokens > harmless),
                None => true,
            };
            if self.driver.ask(move |driver| Ok(driver.admit_during_check(id, is_long))).await? {
                return Ok(lease);
            }
        }
    }

    /// As [`acquire`](Self::acquire), but it waits for no turn and gives none. `replaces` is unloaded,
    /// or loaded afresh if it has this very spec. If only the size of its context differs, it keeps its weights.
    pub fn load(
        &self,
        spec: &ModelSpec,
        client: &Client,
        replaces: Option<InstanceId>,
    ) -> impl Future<Output = Result<Lease>> + use<> {
        let can_be_resized = |it: &&Instance| {
            Some(it.id) == replaces && it.check_error().is_none() && is_resize(&it.spec, spec)
        };
        let resizable = self
            .instances
            .borrow()
            .iter()
            .find(can_be_resized)
            .and_then(|it| Some((it.id, it.running.clone()?)));
        let ticket = resizable.is_none().then(|| self.ticket(spec, Access::Presence, client, replaces));
        let (runtime, spec, client) = (self.clone(), spec.clone(), client.clone());
        async move {
            let mut replaces = replaces;
            if let Some((id, running)) = resizable
                && resizing::apply(runtime.driver.address(), id, running, spec.clone()).await.is_ok()
            {
                replaces = None;
            }
            ticket.unwrap_or_else(|| runtime.ticket(&spec, Access::Presence, &client, replaces)).lease().await
        }
    }

    /// The turn of a model that is loaded and has nothing to do. Any request takes it away.
    pub async fn acquire_if_free(&self, spec: &ModelSpec) -> Option<Lease> {
        self.ticket(spec, Access::ReadAhead, &Client::program(""), None).lease().await.ok()
    }

    /// It waits for no load, reply or race, except that only a loaded model can count an image.
    pub async fn count(
        &self,
        spec: &ModelSpec,
        client: &Client,
        conversation: Conversation,
        sampling: &Settings,
    ) -> Result<Count> {
        if conversation.turns.iter().any(|turn| !turn.images.is_empty()) {
            return self.load(spec, client, None).await?.running.count(conversation, sampling).await;
        }
        if let Some(running) =
            self.instance_of(spec).and_then(|instance| instance.running).filter(|it| it.engine.is_free())
        {
            let count = running.count(conversation.clone(), sampling).await;
            if count.is_ok() || !running.engine.has_ended() {
                return count;
            }
        }
        self.tokenizer(spec).count(conversation, sampling.clone()).await
    }

    pub fn tokenizer<'a>(&'a self, spec: &'a ModelSpec) -> Tokenizer<'a> {
        Tokenizer { host: &self.host, spec }
    }

    /// The most tokens that a request could have now: the size that is set, or that an `auto` context can grow to.
    pub async fn largest_context(&self, spec: &ModelSpec) -> Result<u32> {
        if let Some((id, running)) = self.instance_of(spec).and_then(|it| Some((it.id, it.running?))) {
            return resizing::reach(&self.driver.address(), id, running).await;
        }
        let given = spec.settings().clone();
        let mut settings =
            blocking(move || Ok(chat_model_of(&following_moves(&given))?.loading_under(&given))).await?;
        if settings.get(&keys::CTX_SIZE) == ContextSize::Auto {
            settings = settings.with(&keys::CTX_SIZE, "max");
        }
        Ok(self.preview(&settings, None, Calibration::Never).await?.context_tokens())
    }

    /// The plan that a load would get now. It may not fit, and has no fixes.
    pub async fn preview(
        &self,
        settings: &Settings,
        replaces: Option<InstanceId>,
        calibration: Calibration,
    ) -> Result<Plan> {
        let (host, spec, room) = (self.host.clone(), ModelSpec::chat(settings), self.room(replaces).await?);
        blocking_while_awaited(move |cancel| {
            let mut proposal = Proposal::open(&host, spec.purpose, spec.settings(), cancel)?;
            let plan = Planned::beside(&mut proposal, &spec, &room)?.plan;
            Ok(Plan { speed: proposal.speed(&plan, 0, calibration), ..plan })
        })
        .await
    }

    /// Every model is unloaded for it but the pinned ones, and so is `replaces`. Replies that have begun end first.
    pub async fn tune(
        &self,
        tune: &Tune,
        replaces: Option<InstanceId>,
        cancel: &CancellationToken,
        progress: impl FnMut(TuneProgress) + Send,
    ) -> Result<TuneReport> {
        let client = Client { name: "Tune".into(), priority: Priority::Person };
        let ticket =
            self.ticket(&ModelSpec::chat(&Settings::default()), Access::Exclusive, &client, replaces);
        let _exclusive = unless_cancelled(cancel, ticket.exclusive()).await?;
        tune.run(&self.host, &self.room(None).await?, cancel, progress).await
    }

    /// What a load would find that takes the place of `replaces`.
    pub async fn room(&self, replaces: Option<InstanceId>) -> Result<Room> {
        self.driver.ask(move |driver| Ok(driver.room(replaces))).await
    }

    pub fn instances(&self) -> watch::Receiver<Instances> {
        self.instances.clone()
    }

    /// The one that serves `spec`, is on its way to, or has failed at it.
    pub fn instance_of(&self, spec: &ModelSpec) -> Option<Instance> {
        self.instances
            .borrow()
            .iter()
            .rfind(|instance| *instance.spec == *spec && instance.stage != Stage::Stopping)
            .cloned()
    }

    pub fn samples(&self) -> watch::Receiver<Option<Arc<Sample>>> {
        self.samples.clone()
    }

    pub async fn usage(&self) -> Result<BTreeMap<InstanceId, Usage>> {
        self.driver.ask(|driver| Ok(driver.usage())).await
    }

    /// The chat model that last replied, or that a person last loaded.
    pub async fn last_used(&self) -> Result<Option<Arc<ModelSpec>>> {
        self.driver.ask(|driver| Ok(driver.last_used.clone())).await
    }

    /// Once this has answered, every earlier call shows in [`instances`](Self::instances).
    pub async fn settle(&self) -> Result<()> {
        self.driver.ask(|_| Ok(())).await
    }

    /// It ends the replies of the instance, and refuses the requests that wait for it.
    pub fn unload(&self, id: InstanceId) {
        self.driver.tell(move |driver| driver.unload(id));
    }

    /// A pinned instance is unloaded neither to make room nor for being idle.
    pub fn pin(&self, id: InstanceId, is_pinned: bool) {
        self.driver.tell(move |driver| driver.handle(Event::Pin(id, is_pinned)));
    }

    /// Starts its idle time anew.
    pub fn touch(&self, id: InstanceId) {
        self.driver.tell(move |driver| driver.handle(Event::Touch(id)));
    }

    pub fn set_idle_limit(&self, seconds: Option<u32>) {
        let limit = seconds.map(|seconds| Duration::from_secs(seconds.into()));
        self.driver.tell(move |driver| driver.handle(Event::SetIdleLimit(limit)));
    }

    /// Runs the check afresh; with `is_full`, on a prompt that fills the context.
    pub async fn start_check(&self, id: InstanceId, is_full: bool) -> Result<()> {
        self.driver.ask(move |driver| driver.start_check(id, is_full)).await
    }

    /// Also ends a search for settings that pass.
    pub fn skip_check(&self, id: InstanceId) {
        self.driver.tell(move |driver| driver.skip_check(id));
    }

    /// Programs are served from now on by the settings whose output has been found wrong.
    pub fn override_wrong_output(&self) {
        self.driver.tell(Driver::override_wrong_output);
    }

    /// Unloads every model, and waits until their contexts are saved and their processes have gone.
    pub async fn close(&self) {
        self.driver.tell(Driver::close);
        let _ = self.settle().await;
        let _ =
            self.instances().wait_for(|all| all.iter().all(|instance| instance.process_id.is_none())).await;
    }

    fn ticket(
        &self,
        spec: &ModelSpec,
        access: Access,
        client: &Client,
        replaces: Option<InstanceId>,
    ) -> Ticket {
        let request = Request { key: Arc::new(spec.clone()), access, priority: client.priority, replaces };
        Ticket::new(&self.driver.address(), request, client.name.clone())
    }
}
