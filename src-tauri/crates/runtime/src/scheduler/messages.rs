//! What the scheduler is told, and what it asks to be done.

use std::time::Duration;

use crate::ledger::{Demand, InstanceId, Pools, Room};

pub type RequestId = u64;

/// `K` stands for a model with its load settings. Requests with equal keys share one instance.
#[derive(Debug, Clone)]
pub struct Request<K> {
    pub key: K,
    pub access: Access,
    pub priority: Priority,
    /// An instance that goes before this request is granted, although it may be pinned. The new one takes its pin.
    /// If it has this very key, it is loaded afresh.
    pub replaces: Option<InstanceId>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Access {
    /// One of the engine's slots, for a reply or for embeddings. A person's is never kept waiting for one.
    Reply,
    /// That the model is loaded, and stays so.
    Presence,
    /// The turn of a loaded engine that has been quiet for a moment. Any reply takes it away.
    Check,
    /// The turn of a loaded engine that is free now. Any reply takes it away.
    ReadAhead,
    /// The machine, for Tune. Only pinned instances stay, and they get no work.
    Exclusive,
}

impl Access {
    pub fn is_background(self) -> bool {
        matches!(self, Self::Check | Self::ReadAhead)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Someone is watching, so it goes first and does not wait for a check.
    Person,
    Program,
}

#[derive(Debug, Clone)]
pub enum Event<K> {
    Request(RequestId, Request<K>),
    /// The request is withdrawn, or its lease is given back. One that has ended already is ignored.
    Finish(RequestId),
    Planned(InstanceId, Demand),
    /// `bytes` replaces a claim that no dry run could measure.
    Loaded {
        instance: InstanceId,
        needs_check: bool,
        bytes: Option<Pools>,
        slots: usize,
    },
    /// A loaded instance wants this claim for a context of another size, and then has this key.
    Resize(InstanceId, K, Demand),
    /// A resize that was granted has ended: with this many slots, or else as it was before.
    Resized(InstanceId, Option<usize>),
    /// Programs must wait for its check, or no longer need to.
    Checking(InstanceId, bool),
    /// Its plan, its load, its check or its engine has failed.
    Failed(InstanceId),
    /// Its memory is free.
    Stopped(InstanceId),
    Pin(InstanceId, bool),
    /// The user wants it gone, whatever it is doing.
    Unload(InstanceId),
    /// The user is about to need it, so it is not idle.
    Touch(InstanceId),
    SetIdleLimit(Option<Duration>),
    /// The time of `wake_at` has come.
    Tick,
}

#[derive(Debug, Clone)]
pub enum Effect<K> {
    /// An exclusive lease has no instance.
    Grant(RequestId, Option<InstanceId>),
    Refuse(RequestId, Refusal),
    /// The lease has ended, and its work must stop.
    Revoke(RequestId),
    /// The first of these makes the instance. It is repeated if the plan grows old while it waits.
    Plan {
        instance: InstanceId,
        key: K,
        room: Room<K>,
    },
    Load(InstanceId),
    /// The one answer to each `Event::Resize`: whether it may go ahead.
    Resize(InstanceId, bool),
    /// Every instance gets exactly one, and answers it with `Stopped`.
    Stop(InstanceId, Departure),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Refusal {
    QueueFull,
    Tuning,
    /// Pinned instances hold what it needs.
    NoRoom,
    Failed(InstanceId),
    Unloaded,
    /// The instance that it waited for has given way to other settings, which are probably what it wants.
    Replaced,
    /// Work in the background loads nothing.
    NotFree,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Departure {
    MakesRoom,
    Idle,
    Unloaded,
    Failed,
    /// Nobody waits for its load any more.
    Abandoned,
}
