//! What the front ends hold of the runtime. Clones share it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use plimsoll_core::chat::{Conversation, Count};
use plimsoll_core::plan::Plan;
use plimsoll_core::tune::TuneReport;
use plimsoll_core::{Result, Settings};
use plimsoll_tasks::{
    Actor, CancellationToken, DropGuard, blocking_while_awaited, spawn_guarded, unless_cancelled,
};
use tokio::sync::watch;

use crate::counting;
use crate::driver::{Client, Driver, Lease, Options, Ticket, Usage};
use crate::host::Host;
use crate::instance::{Instance, Instances, Stage};
use crate::ledger::InstanceId;
use crate::monitor::{self, Sample};
use crate::planning::{Planned, Proposal};
use crate::scheduler::{Access, Event, Priority, Request};
use crate::spec::{ModelSpec, Purpose, Room};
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

    /// Waits for the model's turn to reply or embed, and has it loaded if need be. The request takes its place in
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

    /// As [`acquire`](Self::acquire), but it waits for no turn and gives none. `replaces` goes if there is a load,
    /// and is loaded afresh if it has this very spec.
    pub fn load(
        &self,
        spec: &ModelSpec,
        client: &Client,
        replaces: Option<InstanceId>,
    ) -> impl Future<Output = Result<Lease>> + use<> {
        self.ticket(spec, Access::Presence, client, replaces).lease()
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
        counting::count(&self.host, spec, conversation, sampling.clone()).await
    }

    /// The plan that a load would get now. It may not fit, and has no fixes.
    pub async fn preview(&self, settings: &Settings, replaces: Option<InstanceId>) -> Result<Plan> {
        let (host, spec, room) = (self.host.clone(), ModelSpec::chat(settings), self.room(replaces).await?);
        blocking_while_awaited(move |cancel| {
            Ok(Planned::beside(
                &mut Proposal::open(&host, spec.purpose, spec.settings(), cancel)?,
                &spec,
                &room,
            )?
            .plan)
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
