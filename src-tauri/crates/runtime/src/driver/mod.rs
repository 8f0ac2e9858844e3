//! Carries out what the scheduler decides. One thread owns it and all instances, and never waits for anything.

mod checks;
mod lease;
mod lifecycle;
pub(crate) mod resizing;
mod search;
mod usage;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use plimsoll_core::check::StepName;
use plimsoll_core::{Code, Failure, rules};
use plimsoll_tasks::{Address, CancellationToken, DropGuard};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::{oneshot, watch};

pub(crate) use self::lease::Ticket;
use self::lease::{Answer, unloaded};
pub use self::lease::{Client, Lease, replaced};
use self::lifecycle::{Lifecycle, News, Order};
pub use self::usage::Usage;
use crate::awake::Awake;
use crate::host::Host;
use crate::instance::{Death, Instance, Instances, Stage};
use crate::ledger::InstanceId;
use crate::planning::held_bytes;
use crate::scheduler::{
    Access, Effect, Event, MOST_REQUESTS, Priority, Refusal, Request, RequestId, Scheduler,
};
use crate::spec::{ModelSpec, Purpose, Room};

/// The next request often follows at once, and asking the system costs a round trip.
const AWAKE_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Options {
    /// Each load of new settings is checked, and a program is served only after the steps that its request needs.
    pub checks: bool,
    /// How long an unload waits for contexts that the engine had no idle time to write.
    pub saving_time: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { checks: true, saving_time: Duration::from_secs(5) }
    }
}

pub(crate) struct Driver {
    host: Host,
    options: Options,
    address: Address<Self>,
    scheduler: Scheduler<Arc<ModelSpec>>,
    started: Instant,
    timer: Option<DropGuard>,
    records: BTreeMap<InstanceId, Record>,
    requests: HashMap<RequestId, Asked>,
    published: watch::Sender<Instances>,
    has_news: bool,
    /// Those that the user has chosen to serve although their output was wrong.
    overridden: Vec<Arc<ModelSpec>>,
    /// The chat model that was last used.
    pub last_used: Option<Arc<ModelSpec>>,
    awake: Option<(Awake, Option<DropGuard>)>,
    is_closed: bool,
}

struct Record {
    shown: Instance,
    usage: Usage,
    orders: UnboundedSender<Order>,
    stop: CancellationToken,
    ending: watch::Sender<Option<Failure>>,
    /// Its check, or the search that follows one.
    task: Option<DropGuard>,
    /// The last step of its check that programs wait for.
    needed_step: watch::Sender<StepName>,
    resize_granted: Option<oneshot::Sender<bool>>,
    has_failed: bool,
    was_replying: bool,
    has_ended: bool,
}

struct Asked {
    request: Request<Arc<ModelSpec>>,
    client: String,
    /// Until it is answered.
    answer: Option<oneshot::Sender<Answer>>,
    revoked: CancellationToken,
    instance: Option<InstanceId>,
}

impl Driver {
    pub fn new(
        host: Host,
        options: Options,
        published: watch::Sender<Instances>,
        address: Address<Self>,
    ) -> Self {
        Self {
            host,
            options,
            address,
            scheduler: Scheduler::default(),
            started: Instant::now(),
            timer: None,
            records: BTreeMap::new(),
            requests: HashMap::new(),
            published,
            has_news: false,
            overridden: Vec::new(),
            last_used: None,
            awake: None,
            is_closed: false,
        }
    }

    pub fn room(&self, replaced: Option<InstanceId>) -> Room {
        self.scheduler.room(replaced)
    }

    /// Also removes one that has failed from the list.
    pub fn unload(&mut self, id: InstanceId) {
        if let Some(record) =
            self.records.get_mut(&id).filter(|record| matches!(record.shown.stage, Stage::Failed(_)))
        {
            (record.task, record.shown.stage, self.has_news) = (None, Stage::Stopping, true);
        }
        self.handle(Event::Unload(id));
    }

    /// Nothing is loaded after this.
    pub fn close(&mut self) {
        self.is_closed = true;
        self.requests.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| {
            if self.requests.get(&id).is_some_and(|asked| asked.answer.is_some()) {
                self.finish(id);
            }
        });
        self.records.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.unload(id));
    }

    pub fn handle(&mut self, event: Event<Arc<ModelSpec>>) {
        let now = self.started.elapsed();
        let mut void = Vec::new();
        for effect in self.scheduler.handle(now, event) {
            void.extend(self.apply(effect));
        }
        let tick = |driver: &mut Self| driver.handle(Event::Tick);
        self.timer = self.scheduler.wake_at().map(|time| self.address.tell_after(time - now, tick));
        void.into_iter().for_each(|id| self.finish(id));
        self.stay_awake();
        self.publish();
    }

    fn enqueue(
        &mut self,
        id: RequestId,
        request: Request<Arc<ModelSpec>>,
        client: String,
        answer: oneshot::Sender<Answer>,
        revoked: CancellationToken,
    ) {
        if let Some(failure) =
            self.is_closed.then(Failure::cancelled).or_else(|| self.wrong_output_for(&request))
        {
            return drop(answer.send(Answer::Refused(failure)));
        }
        self.requests.insert(
            id,
            Asked { request: request.clone(), client, answer: Some(answer), revoked, instance: None },
        );
        self.handle(Event::Request(id, request));
    }

    fn finish(&mut self, id: RequestId) {
        let Some(asked) = self.requests.remove(&id) else { return };
        if let Some(record) = asked.instance.and_then(|id| self.records.get_mut(&id)) {
            record.usage.note(&asked);
        }
        self.handle(Event::Finish(id));
        if asked.request.key.purpose == Purpose::Search {
            let tried = self.records.values().find(|record| record.shown.spec == asked.request.key);
            tried.map(|record| record.shown.id).into_iter().for_each(|id| self.unload(id));
        }
    }

    fn note_working(&mut self, id: InstanceId) {
        if self.records.get(&id).is_some_and(|record| !record.shown.has_worked) {
            self.change(id, |shown| shown.has_worked = true);
            self.publish();
        }
    }

    fn wrong_output_for(&self, request: &Request<Arc<ModelSpec>>) -> Option<Failure> {
        let is_gated =
            self.options.checks && request.priority == Priority::Program && request.access == Access::Reply;
        let mut same = self.records.values().filter(|record| is_gated && record.shown.spec == request.key);
        same.next_back()?.shown.wrong_output().cloned()
    }

    /// Answers a request whose lease could not be handed over.
    fn apply(&mut self, effect: Effect<Arc<ModelSpec>>) -> Option<RequestId> {
        match effect {
            Effect::Grant(id, instance) => return self.grant(id, instance).is_none().then_some(id),
            Effect::Refuse(id, refusal) => {
                let answer = self.refusal(refusal);
                drop(self.requests.remove(&id)?.answer?.send(answer));
            }
            Effect::Revoke(id) => self.requests.remove(&id)?.revoked.cancel(),
            Effect::Plan { instance, key, room } => {
                if !self.records.contains_key(&instance) {
                    self.create(instance, &key);
                }
                drop(self.records[&instance].orders.send(Order::Plan(key, room)));
            }
            Effect::Load(id) => {
                self.change(id, |shown| shown.stage = Stage::Loading { fraction: 0.0 });
                drop(self.records.get(&id)?.orders.send(Order::Load));
            }
            Effect::Resize(id, is_granted) => {
                _ = self.records.get_mut(&id)?.resize_granted.take()?.send(is_granted)
            }
            Effect::Stop(id, _) => {
                // One that has failed keeps its stage until its failure has its fixes.
                let record = self.records.get_mut(&id).filter(|record| !record.has_failed)?;
                record.stop.cancel();
                record.task = None;
                self.change(id, |shown| {
                    (shown.stage, shown.running, shown.check) = (Stage::Stopping, None, None)
                });
            }
        }
        None
    }

    fn grant(&mut self, id: RequestId, instance: Option<InstanceId>) -> Option<()> {
        // Whoever gets a lease must find its instance in the list.
        self.publish();
        let refusal = self.wrong_output_for(&self.requests.get(&id)?.request);
        let asked = self.requests.get_mut(&id)?;
        let answer = asked.answer.take()?;
        let Some(instance) = instance else { return answer.send(Answer::Exclusive).ok() };
        if let Some(failure) = refusal {
            return answer.send(Answer::Refused(failure)).ok().and(None);
        }
        let record = self.records.get_mut(&instance)?;
        asked.instance = Some(instance);
        record.usage.note(asked);
        let is_use = asked.request.access == Access::Reply || asked.request.priority == Priority::Person;
        if is_use && asked.request.key.purpose == Purpose::Chat {
            self.last_used = Some(Arc::clone(&asked.request.key));
        }
        answer
            .send(Answer::Granted {
                instance,
                running: record.shown.running.clone()?,
                ending: record.ending.subscribe(),
            })
            .ok()
    }

    fn refusal(&self, refusal: Refusal) -> Answer {
        let busy = |message: &str| Answer::Refused(Failure::new(Code::Busy, message));
        match refusal {
            Refusal::QueueFull => busy(&format!(
                "{MOST_REQUESTS} requests are waiting for this model already. Try again shortly."
            )),
            Refusal::Tuning => busy(
                "Tune is measuring the speed of different settings, and needs the memory. Try again when it \
                 has ended.",
            ),
            Refusal::NotFree => busy(
                "The model is not loaded, or is busy with something else. Try again when it is loaded and \
                 idle.",
            ),
            Refusal::NoRoom => Answer::Refused(Failure::new(
                Code::OutOfMemory,
                "The model does not fit beside the pinned models. Unpin or unload one of them.",
            )),
            Refusal::Unloaded => Answer::Refused(unloaded()),
            Refusal::Replaced => Answer::Refused(replaced()),
            Refusal::Failed(id) => self
                .records
                .get(&id)
                .map_or(Answer::Refused(unloaded()), |record| Answer::Failed(record.ending.subscribe())),
        }
    }

    fn create(&mut self, id: InstanceId, spec: &Arc<ModelSpec>) {
        for earlier in self
            .records
            .values_mut()
            .filter(|record| record.shown.spec == *spec && matches!(record.shown.stage, Stage::Failed(_)))
        {
            (earlier.task, earlier.shown.stage) = (None, Stage::Stopping);
        }
        let ((orders, ordered), stop, address) =
            (unbounded_channel(), CancellationToken::new(), self.address.clone());
        let lifecycle = Lifecycle {
            host: self.host.clone(),
            orders: ordered,
            saving_time: self.options.saving_time,
            report: move |news| address.tell(move |driver| driver.hear(id, news)),
            progress: Default::default(),
        };
        plimsoll_tasks::spawn(lifecycle.run(stop.clone()));
        let shown = Instance {
            id,
            spec: Arc::clone(spec),
            stage: Stage::Planning,
            planned: None,
            process_id: None,
            running: None,
            check: None,
            is_pinned: false,
            has_worked: false,
            is_overridden: self.overridden.contains(spec),
        };
        let (usage, ending) = (Usage::default(), watch::Sender::new(None));
        let record = Record {
            shown,
            usage,
            orders,
            stop,
            ending,
            task: None,
            needed_step: watch::Sender::new(StepName::Decode),
            resize_granted: None,
            has_failed: false,
            was_replying: false,
            has_ended: false,
        };
        self.records.insert(id, record);
        self.has_news = true;
    }

    fn hear(&mut self, id: InstanceId, news: News) {
        let was_replying = self.is_replying(id, &[Priority::Person]);
        let has_successor = self.has_successor(id);
        let Some(record) = self.records.get_mut(&id) else { return };
        let (is_wanted, shown) = (!record.stop.is_cancelled(), &mut record.shown);
        self.has_news = true;
        match news {
            News::Planned(planned) if is_wanted => {
                let demand = planned.demand.clone();
                (shown.stage, shown.planned) = (Stage::Waiting, Some(planned));
                self.handle(Event::Planned(id, demand));
            }
            News::Started { process_id } => shown.process_id = Some(process_id),
            News::Progress(fraction) if is_wanted => shown.stage = Stage::Loading { fraction },
            News::Loaded(running, remembered) if is_wanted => {
                let planned = &running.planned;
                let bytes = planned
                    .plan
                    .devices
                    .is_empty()
                    .then(|| held_bytes(&running.loaded.allocations, &planned.survey));
                let slots = rules::slots(&planned.plan.settings) as usize;
                let is_checked = self.options.checks && planned.spec.purpose == Purpose::Chat;
                let needs_check = is_checked && remembered.is_none();
                (shown.stage, shown.running) = (Stage::Ready, Some(running));
                if is_checked {
                    self.check_after_load(id, remembered);
                }
                self.handle(Event::Loaded { instance: id, needs_check, bytes, slots });
            }
            News::Failed if is_wanted => {
                (record.has_failed, record.was_replying) = (true, was_replying);
                self.handle(Event::Failed(id));
            }
            News::Stopped => {
                shown.process_id = None;
                self.handle(Event::Stopped(id));
            }
            News::Ended { failure, was_killed } => {
                record.has_ended = true;
                if let Some(failure) = failure.filter(|_| is_wanted) {
                    // A plan that was refused has changed nothing, and only those who asked need to know.
                    let is_listed = shown.is_resident()
                        && shown.spec.purpose != Purpose::Search
                        && !self.is_closed
                        && !has_successor;
                    let death =
                        Death { failure: failure.clone(), was_killed, was_replying: record.was_replying };
                    shown.stage = if is_listed { Stage::Failed(Box::new(death)) } else { Stage::Stopping };
                    shown.running = None;
                    // One that is under way has heard of the death too, and is about to say in which step it came.
                    shown.check.take_if(|check| check.report.error.is_none() && !check.is_under_way());
                    let ending = record.ending.clone();
                    self.publish();
                    ending.send_replace(Some(failure));
                }
            }
            News::Planned(_) | News::Progress(_) | News::Loaded(..) | News::Failed => {}
        }
        self.publish();
    }

    /// Requests that waited for an engine that died have had a new one started already.
    fn has_successor(&self, id: InstanceId) -> bool {
        let mut specs = self.records.range(id..).map(|(_, record)| &record.shown.spec);
        specs.next().is_some_and(|own| specs.any(|later| later == own))
    }

    fn is_replying(&self, id: InstanceId, priorities: &[Priority]) -> bool {
        let mut leases = self.requests.values().filter(|asked| asked.instance == Some(id));
        leases.any(|Asked { request, .. }| {
            request.access == Access::Reply && priorities.contains(&request.priority)
        })
    }

    fn change(&mut self, id: InstanceId, change: impl FnOnce(&mut Instance)) {
        if let Some(record) = self.records.get_mut(&id) {
            change(&mut record.shown);
            self.has_news = true;
        }
    }

    /// Only if an instance has changed, so that a busy API does not have the window drawn at each request.
    fn publish(&mut self) {
        self.records.retain(|_, record| !(record.has_ended && record.shown.stage == Stage::Stopping));
        for Record { shown, .. } in self.records.values_mut() {
            let is_pinned = self.scheduler.is_pinned(shown.id);
            self.has_news |= std::mem::replace(&mut shown.is_pinned, is_pinned) != is_pinned;
        }
        if std::mem::take(&mut self.has_news) {
            self.published.send_replace(self.records.values().map(|record| record.shown.clone()).collect());
        }
    }

    fn stay_awake(&mut self) {
        let has = |access| self.requests.values().any(|asked| asked.request.access == access);
        let reasons = [(Access::Exclusive, "Tuning"), (Access::Reply, "Writing a reply")];
        match (reasons.into_iter().find(|(access, _)| has(*access)), &mut self.awake) {
            (Some((_, reason)), Some((awake, timer))) if awake.reason == reason => *timer = None,
            (Some((_, reason)), awake) => *awake = Some((Awake::new(reason), None)),
            (None, Some((_, timer @ None))) => {
                let release = |driver: &mut Self| drop(driver.awake.take_if(|(_, timer)| timer.is_some()));
                *timer = Some(self.address.tell_after(AWAKE_TIME, release));
            }
            (None, _) => {}
        }
    }
}
