//! Decides which models are loaded and whose turn it is. It has no clock, thread or engine: each event gives a
//! list of effects, so a test can run it through millions of orders of events.
//!
//! This file keeps the books. `admission.rs` decides what the requests that wait get, and `resizing.rs` whether a
//! context may change its size.

mod admission;
mod messages;
mod resizing;

use std::collections::BTreeMap;
use std::time::Duration;

pub use self::admission::{LONGEST_RUN, MOST_OVERTAKES, RUN_TIME};
pub use self::messages::{Access, Departure, Effect, Event, Priority, Refusal, Request, RequestId};
use crate::ledger::{Claim, Demand, InstanceId, Resident, Room};

/// For one model and from programs, those being served included.
pub const MOST_REQUESTS: usize = 48;

pub struct Scheduler<K> {
    instances: BTreeMap<InstanceId, Instance<K>>,
    /// Waiting or granted, in the order of their arrival.
    tickets: Vec<Ticket<K>>,
    last_instance: InstanceId,
    /// With the time from which it counts.
    idle_limit: Option<(Duration, Duration)>,
    now: Duration,
    wake_at: Option<Duration>,
    effects: Vec<Effect<K>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Stage {
    Planning,
    /// It waits for memory.
    Planned,
    Loading,
    Checking,
    Ready,
    Stopping,
}

struct Instance<K> {
    key: K,
    stage: Stage,
    /// When its plan was made, or its load began.
    since: Duration,
    demand: Demand,
    /// What it finds has changed since its plan began.
    is_outdated: bool,
    /// From the start of its load.
    claim: Option<Claim>,
    resize: Option<resizing::Resize<K>>,
    /// How many replies it writes at once.
    slots: usize,
    is_pinned: bool,
    load_time: Duration,
    used_at: Duration,
    /// When its last lease for a request was given back.
    released_at: Option<Duration>,
    wait: admission::Wait,
}

struct Ticket<K> {
    id: RequestId,
    request: Request<K>,
    is_granted: bool,
    instance: Option<InstanceId>,
    /// How many later requests of a person have gone before it.
    overtakes: u32,
}

impl<K> Default for Scheduler<K> {
    fn default() -> Self {
        Self {
            instances: BTreeMap::new(),
            tickets: Vec::new(),
            last_instance: 0,
            idle_limit: None,
            now: Duration::ZERO,
            wake_at: None,
            effects: Vec::new(),
        }
    }
}

impl<K: Clone + PartialEq> Scheduler<K> {
    /// `now` is the time on any clock that never goes back.
    pub fn handle(&mut self, now: Duration, event: Event<K>) -> Vec<Effect<K>> {
        (self.now, self.wake_at) = (now, None);
        self.record(event);
        self.admit_resizes();
        self.admit();
        self.unload_unused();
        std::mem::take(&mut self.effects)
    }

    /// When it needs a `Tick`, unless another event comes first.
    pub fn wake_at(&self) -> Option<Duration> {
        self.wake_at
    }

    pub fn is_pinned(&self, instance: InstanceId) -> bool {
        self.instances.get(&instance).is_some_and(|instance| instance.is_pinned)
    }

    /// What a load would find that takes the place of `replaced`.
    pub fn room(&self, replaced: Option<InstanceId>) -> Room<K> {
        let stays = |(id, instance): &(&InstanceId, &Instance<K>)| {
            instance.stage != Stage::Stopping && Some(**id) != replaced
        };
        let mut all: Vec<_> = self.instances.iter().filter(stays).collect();
        all.sort_by_key(|(id, instance)| {
            (self.is_replying(**id) || instance.stage == Stage::Loading, instance.used_at)
        });
        let mut room = Room::default();
        for (id, instance) in all {
            let list = if instance.is_pinned { &mut room.pinned } else { &mut room.others };
            list.extend(instance.claim.clone().map(|claim| Resident {
                id: *id,
                key: instance.key.clone(),
                claim,
            }));
        }
        room
    }

    fn record(&mut self, event: Event<K>) {
        let now = self.now;
        match event {
            Event::Request(id, request) => self.enqueue(id, request),
            Event::Finish(id) => self.finish(id),
            Event::Planned(id, demand) => {
                if let Some(instance) = self.at(id, &[Stage::Planning]) {
                    (instance.stage, instance.demand, instance.since) = (Stage::Planned, demand, now);
                }
            }
            Event::Loaded { instance, needs_check, bytes, slots } => {
                if let Some(instance) = self.at(instance, &[Stage::Loading]) {
                    instance.stage = if needs_check { Stage::Checking } else { Stage::Ready };
                    (instance.load_time, instance.used_at, instance.slots) =
                        (now - instance.since, now, slots);
                    instance.claim.iter_mut().zip(bytes).for_each(|(claim, bytes)| claim.bytes = bytes);
                }
            }
            Event::Resize(id, key, demand) => self.begin_resize(id, key, demand),
            Event::Resized(id, slots) => self.end_resize(id, slots),
            Event::Checking(id, is_on) => {
                if let Some(instance) = self.at(id, &[Stage::Checking, Stage::Ready]) {
                    (instance.stage, instance.used_at) =
                        (if is_on { Stage::Checking } else { Stage::Ready }, now);
                    instance.wait.owes_turn |= is_on;
                }
            }
            Event::Failed(id) => self.fail(id),
            Event::Stopped(id) => drop(self.instances.remove(&id)),
            Event::Pin(id, is_pinned) => {
                if let Some(instance) = self.instances.get_mut(&id) {
                    (instance.is_pinned, instance.used_at) = (is_pinned, now);
                }
                self.instances.values_mut().for_each(|instance| instance.is_outdated = true);
            }
            Event::Unload(id) => {
                self.refuse_waiting_for(id, Refusal::Unloaded);
                self.stop(id, Departure::Unloaded);
            }
            Event::Touch(id) => {
                self.instances.get_mut(&id).into_iter().for_each(|instance| instance.used_at = now)
            }
            Event::SetIdleLimit(limit) => self.idle_limit = limit.map(|limit| (limit, now)),
            Event::Tick => {}
        }
    }

    fn enqueue(&mut self, id: RequestId, request: Request<K>) {
        let is_from_program =
            |request: &Request<K>| request.priority == Priority::Program && !request.access.is_background();
        let ahead = self
            .tickets
            .iter()
            .filter(|other| is_from_program(&other.request) && other.request.key == request.key);
        if is_from_program(&request) && ahead.count() >= MOST_REQUESTS {
            return self.effects.push(Effect::Refuse(id, Refusal::QueueFull));
        }
        self.tickets.push(Ticket { id, request, is_granted: false, instance: None, overtakes: 0 });
        if self.tickets.iter().any(|ticket| ticket.request.access == Access::Exclusive) {
            self.refuse(|ticket| is_from_program(&ticket.request), Refusal::Tuning);
        }
    }

    fn finish(&mut self, id: RequestId) {
        let Some(place) = self.tickets.iter().position(|ticket| ticket.id == id) else { return };
        let Ticket { request, is_granted, instance, .. } = self.tickets.remove(place);
        if let Some(instance) =
            instance.and_then(|id| self.instances.get_mut(&id)).filter(|_| !request.access.is_background())
        {
            instance.used_at = self.now;
            if request.access == Access::Reply {
                instance.released_at = Some(self.now);
            }
        }
        // A person has cancelled the load itself. A program that gave up will mostly try again, so its load goes on.
        let is_load =
            !is_granted && request.access == Access::Presence && request.priority == Priority::Person;
        let loading = self.serving(&request.key).filter(|id| self.instances[id].stage == Stage::Loading);
        if let Some(id) = loading.filter(|id| is_load && !self.is_awaited(*id)) {
            self.stop(id, Departure::Abandoned);
        }
    }

    /// Those who wait for an engine that has worked get a new one. Any other would only fail again.
    fn fail(&mut self, id: InstanceId) {
        if self
            .instances
            .get(&id)
            .is_some_and(|instance| instance.stage != Stage::Ready || !instance.wait.has_served)
        {
            self.refuse_waiting_for(id, Refusal::Failed(id));
        }
        self.stop(id, Departure::Failed);
    }

    fn unload_unused(&mut self) {
        for id in self.instances.keys().copied().collect::<Vec<_>>() {
            let instance = &self.instances[&id];
            if self.is_awaited(id) || self.leases(id).next().is_some() || instance.resize.is_some() {
                continue;
            }
            let idle_end = self.idle_limit.map(|(limit, since)| instance.used_at.max(since) + limit);
            match (instance.stage, idle_end.filter(|_| !instance.is_pinned)) {
                (Stage::Planning | Stage::Planned, _) => self.stop(id, Departure::Abandoned),
                (Stage::Ready, Some(end)) if self.has_come(end) => self.stop(id, Departure::Idle),
                _ => {}
            }
        }
    }

    fn stop(&mut self, id: InstanceId, departure: Departure) {
        let Some(instance) = self.instances.get_mut(&id).filter(|instance| instance.stage != Stage::Stopping)
        else {
            return;
        };
        instance.stage = Stage::Stopping;
        self.cancel_resize(id);
        self.revoke(|ticket| ticket.instance == Some(id));
        self.effects.push(Effect::Stop(id, departure));
        // What waited for it, or for the slot of its plan, may go on now.
        self.wake_at = Some(self.now);
    }

    fn revoke(&mut self, is_it: impl Fn(&Ticket<K>) -> bool) {
        let revoked = self.tickets.extract_if(.., |ticket| ticket.is_granted && is_it(ticket));
        self.effects.extend(revoked.map(|ticket| Effect::Revoke(ticket.id)));
    }

    fn refuse(&mut self, is_it: impl Fn(&Ticket<K>) -> bool, refusal: Refusal) {
        let refused = self.tickets.extract_if(.., |ticket| !ticket.is_granted && is_it(ticket));
        self.effects.extend(refused.map(|ticket| Effect::Refuse(ticket.id, refusal)));
    }

    fn refuse_waiting_for(&mut self, id: InstanceId, refusal: Refusal) {
        if let Some(instance) = self.instances.get(&id).filter(|instance| instance.stage != Stage::Stopping) {
            let key = instance.key.clone();
            self.refuse(
                |ticket| ticket.request.access != Access::Exclusive && ticket.request.key == key,
                refusal,
            );
        }
    }

    /// If it has not, the scheduler is woken then.
    fn has_come(&mut self, time: Duration) -> bool {
        if time > self.now {
            self.wake_at = Some(self.wake_at.map_or(time, |earlier| earlier.min(time)));
        }
        time <= self.now
    }

    fn at(&mut self, id: InstanceId, stages: &[Stage]) -> Option<&mut Instance<K>> {
        self.instances.get_mut(&id).filter(|instance| stages.contains(&instance.stage))
    }

    fn serving(&self, key: &K) -> Option<InstanceId> {
        let is_it = |instance: &Instance<K>| instance.stage != Stage::Stopping && instance.key == *key;
        self.instances.iter().find(|(_, instance)| is_it(instance)).map(|(id, _)| *id)
    }

    fn leases(&self, id: InstanceId) -> impl Iterator<Item = Access> {
        self.tickets
            .iter()
            .filter(move |ticket| ticket.instance == Some(id))
            .map(|ticket| ticket.request.access)
    }

    fn is_replying(&self, id: InstanceId) -> bool {
        self.leases(id).any(|access| !access.is_background()) || self.instances[&id].resize.is_some()
    }

    fn is_awaited(&self, id: InstanceId) -> bool {
        let key = &self.instances[&id].key;
        self.tickets.iter().any(|Ticket { request, is_granted, .. }| {
            !is_granted && matches!(request.access, Access::Reply | Access::Presence) && request.key == *key
        })
    }
}
