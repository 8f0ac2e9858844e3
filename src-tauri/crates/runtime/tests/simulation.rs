//! Drives the scheduler with made-up clients, engines and faults, on a made-up clock. The world keeps its own
//! books, from the effects alone, and holds the scheduler to them.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use fastrand::Rng;
use plimsoll_runtime::ledger::{Claim, Demand, InstanceId, Pools, Room, total};
use plimsoll_runtime::scheduler::{
    Access, Departure, Effect, Event, LONGEST_RUN, Priority, Refusal, Request, RequestId, Scheduler,
};

const POOLS: [(&str, u64); 2] = [("gpu", 24), ("ram", 32)];
/// What each model takes of the pools, and its budget on the first. The last fits nowhere.
const MODELS: [([u64; 2], Option<u64>); 7] = [
    ([18, 2], None),
    ([14, 2], None),
    ([7, 1], Some(22)),
    ([2, 1], None),
    ([0, 20], None),
    ([1, 1], None),
    ([30, 1], None),
];
/// Far above what any queue that moves can add up to here, and far below the length of a run of the test.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

enum Happening {
    Event(Event<usize>),
    /// A client's next request.
    Client(usize),
    Chance,
}

struct Asked {
    request: Request<usize>,
    client: Option<usize>,
    arrived: Duration,
    /// The instance of its lease, once it has one.
    lease: Option<Option<InstanceId>>,
}

#[derive(Default)]
struct Engine {
    model: usize,
    demand: Demand,
    holds_memory: bool,
    is_loaded: bool,
    is_checking: bool,
    is_pinned: bool,
    is_stopping: bool,
    slots: usize,
    /// What it has asked to become, and whether that is granted.
    resize: Option<(usize, Demand, bool)>,
}

#[derive(Default)]
struct World {
    scheduler: Scheduler<usize>,
    random: Rng,
    now: Duration,
    agenda: BTreeMap<(Duration, u64), Happening>,
    numbers: u64,
    open: BTreeMap<RequestId, Asked>,
    engines: BTreeMap<InstanceId, Engine>,
    /// What other programs hold of the first pool.
    taken: u64,
    /// Each client's model. With none, it asks for any.
    clients: Vec<(Priority, Option<usize>)>,
    has_faults: bool,
    counts: HashMap<&'static str, u64>,
    longest_wait: Duration,
}

fn pools(bytes: [u64; 2]) -> Pools {
    POOLS
        .iter()
        .zip(bytes)
        .filter(|(_, bytes)| *bytes > 0)
        .map(|((pool, _), bytes)| (pool.to_string(), bytes))
        .collect()
}

impl World {
    fn new(seed: u64, clients: &[(Priority, Option<usize>)], has_faults: bool) -> Self {
        let mut world =
            Self { random: Rng::with_seed(seed), clients: clients.into(), has_faults, ..Self::default() };
        (0..clients.len()).for_each(|client| world.after(0..10, Happening::Client(client)));
        if has_faults {
            world.after(0..10, Happening::Chance);
        }
        world
    }

    fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    fn counted(&self, what: &str) -> u64 {
        self.counts.get(what).copied().unwrap_or(0)
    }

    fn number(&mut self) -> u64 {
        self.numbers += 1;
        self.numbers
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.has_faults && self.random.u32(..count) == 0
    }

    fn after(&mut self, milliseconds: std::ops::Range<u64>, happening: Happening) {
        let key = (self.now + Duration::from_millis(self.random.u64(milliseconds)), self.number());
        self.agenda.insert(key, happening);
    }

    fn later(&mut self, milliseconds: std::ops::Range<u64>, event: Event<usize>) {
        self.after(milliseconds, Happening::Event(event));
    }

    /// False once nothing is left to happen.
    fn step(&mut self) -> bool {
        let next = self.agenda.first_key_value().map(|((time, _), _)| *time);
        if let Some(time) = self.scheduler.wake_at().filter(|time| next.is_none_or(|next| *time <= next)) {
            self.now = time;
            self.handle(Event::Tick);
            return true;
        }
        let Some(((time, _), happening)) = self.agenda.pop_first() else { return false };
        self.now = time;
        match happening {
            Happening::Event(event) => self.handle(event),
            Happening::Client(client) => self.ask_as(client),
            Happening::Chance => self.chance(),
        }
        true
    }

    fn ask_as(&mut self, client: usize) {
        let Some((priority, model)) = self.clients.get(client).copied() else { return };
        let key = model.unwrap_or_else(|| self.random.usize(..MODELS.len()));
        let access = if self.one_in(8) { Access::Presence } else { Access::Reply };
        let replaces =
            self.any_engine().filter(|_| priority == Priority::Person && access == Access::Presence);
        self.ask(Request { key, access, priority, replaces }, Some(client));
    }

    fn ask(&mut self, request: Request<usize>, client: Option<usize>) {
        let id = self.number();
        if request.access != Access::Check && self.one_in(20) {
            self.later(0..20_000, Event::Finish(id));
        }
        self.open.insert(id, Asked { request: request.clone(), client, arrived: self.now, lease: None });
        self.count("requests");
        self.handle(Event::Request(id, request));
    }

    fn any_engine(&mut self) -> Option<InstanceId> {
        let ids: Vec<_> = self.engines.keys().copied().collect();
        self.random.choice(ids)
    }

    fn chance(&mut self) {
        if self.clients.is_empty() {
            return;
        }

        self.after(0..20_000, Happening::Chance);
        let (engine, key) = (self.any_engine().unwrap_or(0), self.random.usize(..MODELS.len()));
        let request = |access, priority| Request { key, access, priority, replaces: None };
        match self.random.u32(..100) {
            0..10 => self.handle(Event::Failed(engine)),
            10..15 => self.handle(Event::Unload(engine)),
            15..20 => self.handle(Event::Pin(engine, true)),
            20..40 => self.handle(Event::Pin(engine, false)),
            40..50 => self.handle(Event::Touch(engine)),
            50..60 => {
                let limit = self.random.bool().then(|| Duration::from_secs(self.random.u64(1..30)));
                self.handle(Event::SetIdleLimit(limit));
            }
            60..75 => self.taken = self.random.u64(..8),
            75..90 => self.ask(request(Access::ReadAhead, Priority::Program), None),
            90..92 => self.ask(request(Access::Exclusive, Priority::Person), None),
            93..99 => self.resize(engine, key),
            92 => (0..60).for_each(|_| self.ask(request(Access::Reply, Priority::Program), None)),
            _ => {}
        }
    }

    /// Into another model's size and, half of the time, its key.
    fn resize(&mut self, id: InstanceId, size: usize) {
        let (demand, keeps_key) = (self.demand_of(size), self.random.bool());
        let Some(engine) = self.engines.get_mut(&id).filter(|engine| engine.resize.is_none()) else { return };
        let key = if keeps_key { engine.model } else { size };
        engine.resize = Some((key, demand.clone(), false));
        self.handle(Event::Resize(id, key, demand));
    }

    fn answer_resize(&mut self, id: InstanceId, is_granted: bool) {
        let (key, demand, was_granted) =
            self.engines.get_mut(&id).unwrap().resize.take().expect("it is answered once");
        assert!(!was_granted);
        if !is_granted {
            return self.count("resizes refused");
        }
        assert!(
            self.leases_on(Some(id)).all(|access| !access.is_background())
                && self.leases_on(None).next().is_none()
        );
        self.assert_fits(id, &demand);
        self.engines.get_mut(&id).unwrap().resize = Some((key, demand, true));
        self.count("resizes");
        let slots = (!self.one_in(10)).then(|| self.random.usize(1..4));
        self.later(10..3000, Event::Resized(id, slots));
    }

    /// Beside the others, each of which may have either context while it is being resized.
    fn assert_fits(&self, id: InstanceId, demand: &Demand) {
        let others =
            || self.engines.iter().filter(|(other, it)| **other != id && it.holds_memory).map(|(_, it)| it);
        for (pool, own) in &demand.claim.bytes {
            let held = |engine: &Engine| {
                let next =
                    engine.resize.iter().filter(|(.., is_granted)| *is_granted).map(|(_, next, _)| next);
                next.chain([&engine.demand]).map(|it| total([&it.claim], pool).0).max().unwrap()
            };
            let bytes = own + others().map(held).sum::<u64>();
            let (_, limit) = total(others().map(|engine| &engine.demand.claim), pool);
            assert!(
                bytes <= demand.capacity[pool] && limit.is_none_or(|limit| bytes <= limit),
                "{pool} is over budget"
            );
        }
    }

    fn handle(&mut self, event: Event<usize>) {
        self.count("events");
        let mut check = None;
        match &event {
            Event::Finish(id) if self.open.contains_key(id) => {
                let Asked { request, lease, .. } = self.end(*id);
                self.count(if lease.is_some() { "released" } else { "cancelled" });
                if let (Access::Check, Some(Some(instance))) = (request.access, lease) {
                    self.later(0..1, Event::Checking(instance, false));
                }
            }
            Event::Loaded { instance, needs_check, slots, .. } => {
                if let Some(engine) = self.engines.get_mut(instance).filter(|engine| !engine.is_stopping) {
                    (engine.is_loaded, engine.is_checking, engine.slots) = (true, *needs_check, *slots);
                    check = needs_check.then_some(*instance);
                }
            }
            Event::Resized(id, slots) => {
                if let Some(engine) = self.engines.get_mut(id)
                    && let (Some((model, demand, _)), Some(slots)) = (engine.resize.take(), slots)
                {
                    let is_applied = std::mem::replace(&mut engine.model, model) != model;
                    (engine.demand, engine.slots) = (demand, *slots);
                    check = (is_applied && engine.is_checking).then_some(*id);
                }
            }
            Event::Checking(id, _) => {
                self.engines.get_mut(id).into_iter().for_each(|it| it.is_checking = false)
            }
            Event::Pin(id, is_on) => {
                self.engines.get_mut(id).into_iter().for_each(|it| it.is_pinned = *is_on)
            }
            Event::Stopped(id) => assert!(self.engines.remove(id).is_some()),
            _ => {}
        }
        let mut checks: Vec<_> = check.into_iter().collect();
        for effect in self.scheduler.handle(self.now, event.clone()) {
            checks.extend(self.apply(effect, &event));
        }
        // A replacement takes the pin of the instance that it replaces.
        self.engines.iter_mut().for_each(|(id, engine)| engine.is_pinned |= self.scheduler.is_pinned(*id));
        for id in checks {
            if let Some(key) =
                self.engines.get(&id).filter(|engine| !engine.is_stopping).map(|engine| engine.model)
            {
                self.ask(
                    Request { key, access: Access::Check, priority: Priority::Program, replaces: None },
                    None,
                );
            }
        }
        // A check may wait for as long as a person keeps its model busy.
        let waits =
            self.open.values().filter(|asked| asked.lease.is_none() && asked.request.access != Access::Check);
        self.longest_wait =
            waits.map(|asked| self.now - asked.arrived).fold(self.longest_wait, Duration::max);
        assert!(self.longest_wait < LONGEST_WAIT, "a request starves");
    }

    /// It panics for a request that has ended before.
    fn end(&mut self, id: RequestId) -> Asked {
        let asked = self.open.remove(&id).expect("a request ends once");
        if let Some(client) = asked.client {
            let is_long = self.clients.get(client).is_some_and(|(priority, _)| *priority == Priority::Person)
                && !self.one_in(3);
            let pause = if self.one_in(100) {
                0..600_000
            } else if is_long {
                0..30_000
            } else {
                1..50
            };
            self.after(pause, Happening::Client(client));
        }
        asked
    }

    /// Answers an instance whose check has been interrupted.
    fn apply(&mut self, effect: Effect<usize>, cause: &Event<usize>) -> Option<InstanceId> {
        match effect {
            Effect::Grant(id, instance) => self.grant(id, instance),
            Effect::Refuse(id, refusal) => {
                assert!(self.end(id).lease.is_none());
                self.count(match refusal {
                    Refusal::QueueFull => "queue full",
                    Refusal::Tuning => "refused for Tune",
                    Refusal::NoRoom => "no room",
                    Refusal::Replaced => "refused for other settings",
                    Refusal::Failed(_) | Refusal::Unloaded | Refusal::NotFree => "refused",
                });
            }
            Effect::Revoke(id) => {
                let Asked { request, lease, .. } = self.end(id);
                let instance = lease.flatten().expect("only the lease of an instance is revoked");
                let is_ended = matches!(cause, Event::Failed(id) | Event::Unload(id) if *id == instance);
                let is_replaced = request.priority == Priority::Person && self.is_replaced(instance);
                assert!(
                    request.access.is_background() || is_ended || is_replaced,
                    "a reply is ended for another's sake"
                );
                self.count("revoked");
                return (request.access == Access::Check).then_some(instance);
            }
            Effect::Plan { instance, key, room } => self.plan(instance, key, &room),
            Effect::Load(id) => self.load(id),
            Effect::Resize(id, is_granted) => self.answer_resize(id, is_granted),
            Effect::Stop(id, departure) => self.stop(id, departure),
        }
        None
    }

    fn is_replaced(&self, instance: InstanceId) -> bool {
        self.open.values().any(|asked| asked.request.replaces == Some(instance))
    }

    fn leases_on(&self, instance: Option<InstanceId>) -> impl Iterator<Item = Access> {
        self.open
            .values()
            .filter(move |asked| asked.lease == Some(instance))
            .map(|asked| asked.request.access)
    }

    fn grant(&mut self, id: RequestId, instance: Option<InstanceId>) {
        let Request { key, access, priority, replaces } = self.open[&id].request;
        let replaced = replaces.and_then(|old| self.engines.get(&old));
        assert!(
            replaced.is_none_or(|old| old.is_stopping || !old.holds_memory),
            "the old settings stay loaded"
        );
        assert!(self.open[&id].lease.is_none() && self.leases_on(None).next().is_none());
        match instance.map(|id| &self.engines[&id]) {
            Some(engine) => {
                assert!(engine.model == key && engine.is_loaded && !engine.is_stopping);
                assert!(!(engine.is_checking && access == Access::Reply && priority == Priority::Program));
                let others: Vec<_> =
                    self.leases_on(instance).filter(|other| *other != Access::Presence).collect();
                assert!(match access {
                    Access::Presence => true,
                    Access::Reply => {
                        others.iter().all(|other| *other == Access::Reply)
                            && (priority == Priority::Person || others.len() < engine.slots)
                    }
                    _ => others.is_empty(),
                });
                if access == Access::Reply && !others.is_empty() {
                    self.count("replies at once");
                }
            }
            None => {
                assert!(self.open.values().all(|asked| asked.lease.is_none()));
                assert!(self.engines.values().all(|engine| engine.is_pinned && !engine.is_stopping));
                self.count("tunes");
            }
        }
        self.open.get_mut(&id).unwrap().lease = Some(instance);
        match instance.filter(|_| self.one_in(200)) {
            // It stalls, and the watchdog ends it.
            Some(instance) => self.later(20_000..21_000, Event::Failed(instance)),
            None if access == Access::Presence => self.later(0..5, Event::Finish(id)),
            None => self.later(10..3000, Event::Finish(id)),
        }
    }

    fn demand_of(&self, model: usize) -> Demand {
        let (bytes, budget) = MODELS[model];
        let free = POOLS[0].1 - self.taken;
        let limits = pools([budget.unwrap_or(0), 0]);
        let capacity = pools([budget.map_or(free, |budget| budget.min(free)), POOLS[1].1]);
        Demand { claim: Claim { bytes: pools(bytes), limits }, capacity, ..Demand::default() }
    }

    fn plan(&mut self, id: InstanceId, model: usize, room: &Room<usize>) {
        let spared = room.others.iter().map(|other| other.id).filter(|_| self.one_in(10)).collect();
        let demand = Demand { spared, ..self.demand_of(model) };
        let engine = self.engines.entry(id).or_default();
        (engine.model, engine.demand) = (model, demand.clone());
        let event = if self.one_in(100) { Event::Failed(id) } else { Event::Planned(id, demand) };
        self.later(20..500, event);
    }

    fn load(&mut self, id: InstanceId) {
        assert!(self.leases_on(None).next().is_none(), "a load disturbs Tune");
        assert!(!std::mem::replace(&mut self.engines.get_mut(&id).unwrap().holds_memory, true));
        let (demand, model) = (&self.engines[&id].demand, self.engines[&id].model);
        let twins =
            self.engines.values().filter(|it| it.holds_memory && it.model == model && !it.is_stopping);
        assert_eq!(twins.count(), 1);
        self.assert_fits(id, demand);
        self.count("loads");
        let (needs_check, slots) = (self.one_in(4), self.random.usize(1..4));
        match self.one_in(50) {
            true => self.later(0..60_000, Event::Failed(id)),
            false => self.later(200..8000, Event::Loaded { instance: id, needs_check, bytes: None, slots }),
        }
    }

    fn stop(&mut self, id: InstanceId, departure: Departure) {
        assert!(self.leases_on(Some(id)).next().is_none(), "a leased model is unloaded");
        let is_replaced = self.is_replaced(id);
        let engine = self.engines.get_mut(&id).unwrap();
        assert!(!std::mem::replace(&mut engine.is_stopping, true));
        if matches!(departure, Departure::MakesRoom | Departure::Idle) && engine.is_loaded {
            assert!(!engine.is_pinned || is_replaced, "a pinned model is unloaded");
            self.count(if departure == Departure::Idle { "idle" } else { "evicted" });
        }
        self.later(1..6000, Event::Stopped(id));
    }
}

/// `SEEDS` says with how many seeds, of 250,000 events each.
#[test]
fn through_a_million_events_memory_is_never_overspent_and_every_request_ends_once() {
    let program = |model| (Priority::Program, model);
    let person = (Priority::Person, None);
    let clients = [
        program(Some(0)),
        program(Some(0)),
        program(Some(1)),
        program(Some(5)),
        program(None),
        program(None),
        person,
        person,
    ];
    for seed in 0..std::env::var("SEEDS").map_or(4, |count| count.parse().unwrap()) {
        let mut world = World::new(seed, &clients[..clients.len() - seed as usize % 2], true);
        while world.counted("events") < 250_000 {
            assert!(world.step(), "seed {seed} has come to a halt");
        }
        world.clients.clear();
        while world.step() {}
        assert!(world.open.is_empty(), "seed {seed} leaves a request open");
        for what in [
            "released",
            "cancelled",
            "revoked",
            "refused",
            "queue full",
            "refused for Tune",
            "no room",
            "tunes",
            "idle",
            "evicted",
            "replies at once",
            "resizes",
            "resizes refused",
        ] {
            assert!(world.counted(what) > 10, "seed {seed} hardly tries {what}: {:?}", world.counts);
        }
        println!("seed {seed}: longest wait {:?} in {:?}; {:?}", world.longest_wait, world.now, world.counts);
    }
}

fn loads_for_alternating(models: [usize; 2], requests: u64) -> u64 {
    let mut world = World::new(1, &models.map(|model| (Priority::Program, Some(model))), false);
    while world.counted("released") < requests {
        assert!(world.step());
    }
    assert!(world.longest_wait < Duration::from_secs(90), "{:?}", world.longest_wait);
    world.counted("loads")
}

#[test]
fn two_clients_are_served_in_runs_if_their_models_do_not_fit_together() {
    assert_eq!(loads_for_alternating([0, 3], 1000), 2);
    let expected = 1000 / u64::from(LONGEST_RUN + 1);
    assert!(loads_for_alternating([0, 1], 1000).abs_diff(expected) <= 5);
}
