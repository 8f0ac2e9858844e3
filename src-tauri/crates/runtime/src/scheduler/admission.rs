//! One pass over the requests that wait, from the most urgent down. Each takes what it can, and keeps from the
//! later ones what it is waiting for.

use std::time::Duration;

use super::{
    Access, Departure, Effect, Instance, Priority, Refusal, Request, RequestId, Scheduler, Stage, Ticket,
};
use crate::ledger::{Claim, Demand, InstanceId};

/// While a load waits for a model's memory, that model may take so many more requests, and for so long.
pub const LONGEST_RUN: u32 = 16;
pub const RUN_TIME: Duration = Duration::from_secs(60);
/// After a person has gone first so often, a program's request counts as a person's.
pub const MOST_OVERTAKES: u32 = 16;

/// How long a model waits for its client's next request before it makes room: half of what its load took, within
/// these bounds. Without it, two clients that each send one request at a time would cause a load for every request.
const LEAST_LINGER: Duration = Duration::from_millis(250);
const MOST_LINGER: Duration = Duration::from_secs(2);
/// After a reply, since the next message often follows at once.
const CHECK_PAUSE: Duration = Duration::from_secs(2);
/// Other programs take and free memory, so an older plan is made again before its load.
const PLAN_LIFE: Duration = Duration::from_secs(5);

/// What an instance has gone through on its way to its first request.
#[derive(Default)]
pub(super) struct Wait {
    /// Every instance whose memory it has waited for.
    rivals: Vec<InstanceId>,
    /// How many requests those have taken meanwhile, and since when.
    run_length: u32,
    run_start: Option<Duration>,
    pub has_served: bool,
    /// A request has given its lease back to wait for the check, and has not had another since.
    pub owes_turn: bool,
}

/// What the more urgent requests keep from the others.
#[derive(Default)]
struct Pass {
    awaited: Vec<InstanceId>,
    /// They are to make room, and take no more requests.
    closed: Vec<InstanceId>,
    /// Loads that wait for memory, each with the claims that will still be there.
    blocked: Vec<(InstanceId, Vec<Claim>)>,
    has_waiting: bool,
}

impl<K: Clone + PartialEq> Scheduler<K> {
    pub(super) fn admit(&mut self) {
        let mut is_closed =
            self.tickets.iter().any(|ticket| ticket.is_granted && ticket.request.access == Access::Exclusive);
        let mut waiting: Vec<_> = self.tickets.iter().filter(|ticket| !ticket.is_granted).collect();
        waiting.sort_by_key(|ticket| {
            let priority =
                if ticket.overtakes < MOST_OVERTAKES { ticket.request.priority } else { Priority::Person };
            (ticket.request.access.is_background(), priority)
        });
        let waiting: Vec<_> = waiting.into_iter().map(|ticket| (ticket.id, ticket.request.clone())).collect();
        let mut pass = Pass::default();
        for (id, request) in waiting {
            let is_waiting = |scheduler: &Self| {
                scheduler.tickets.iter().any(|ticket| ticket.id == id && !ticket.is_granted)
            };
            if !is_waiting(self) {
                continue;
            }
            match request.access {
                Access::Check | Access::ReadAhead => self.admit_background(id, &request, is_closed),
                Access::Exclusive => {
                    if !is_closed && !pass.has_waiting {
                        self.clear_for(id, request.replaces);
                    }
                    is_closed = true;
                }
                _ if is_closed => {}
                Access::Reply | Access::Presence => self.admit_request(id, &request, &mut pass),
            }
            pass.has_waiting |= is_waiting(self);
        }
    }

    fn admit_request(&mut self, id: RequestId, request: &Request<K>, pass: &mut Pass) {
        if self.is_becoming(&request.key) {
            return;
        }
        let Some(instance) = self.serving(&request.key) else { return self.plan(None, request) };
        if request.replaces == Some(instance) {
            return self.unload_for_reload(instance, pass);
        }
        let is_first = !pass.awaited.contains(&instance);
        let is_its_turn = match (self.instances[&instance].stage, request.access) {
            (Stage::Planned, _) if is_first => {
                self.make_room(instance, request, pass);
                false
            }
            (Stage::Planning | Stage::Planned | Stage::Loading | Stage::Stopping, _) => false,
            _ if pass.closed.contains(&instance) => false,
            (_, Access::Presence) => true,
            (Stage::Checking, _) if request.priority == Priority::Program => false,
            // The engine makes a program's reply give way.
            _ if request.priority == Priority::Person => true,
            _ => {
                self.leases(instance).filter(|access| *access == Access::Reply).count()
                    < self.instances[&instance].slots
            }
        };
        if !is_its_turn || !self.retire(request, instance, pass) {
            return pass.awaited.push(instance);
        }
        if request.access == Access::Reply {
            self.revoke(|ticket| ticket.instance == Some(instance) && ticket.request.access.is_background());
        }
        for (blocked, _) in &pass.blocked {
            let wait = &mut self.instances.get_mut(blocked).expect("it was there in this pass").wait;
            if wait.rivals.contains(&instance) {
                wait.run_length += 1;
                wait.run_start.get_or_insert(self.now);
            }
        }
        if request.priority == Priority::Person {
            self.tickets
                .iter_mut()
                .take_while(|ticket| ticket.id != id)
                .for_each(|ticket| ticket.overtakes += 1);
        }
        let served = self.instances.get_mut(&instance).expect("it serves");
        (served.used_at, served.wait.has_served, served.wait.owes_turn) = (self.now, true, false);
        self.grant(id, Some(instance));
    }

    /// The requests that wait for it get the next instance.
    fn unload_for_reload(&mut self, instance: InstanceId, pass: &mut Pass) {
        self.end_replies_of_person(instance);
        if !self.is_replying(instance) && !pass.awaited.contains(&instance) {
            self.stop(instance, Departure::MakesRoom);
        }
        pass.closed.push(instance);
    }

    /// Another client may have had `successor` loaded first, and its load replaced nothing. Says whether the instance
    /// that `request` replaces has gone.
    fn retire(&mut self, request: &Request<K>, successor: InstanceId, pass: &mut Pass) -> bool {
        let Some(old) = self.replaced_by(request) else { return true };
        self.end_replies_of_person(old);
        pass.closed.push(old);
        let is_free = !self.is_replying(old) && !pass.awaited.contains(&old);
        if is_free {
            self.hand_over(old, successor);
            self.stop(old, Departure::MakesRoom);
        }
        is_free
    }

    fn replaced_by(&self, request: &Request<K>) -> Option<InstanceId> {
        request.replaces.filter(|old| {
            self.instances.get(old).is_some_and(|old| old.claim.is_some() && old.stage != Stage::Stopping)
        })
    }

    fn hand_over(&mut self, old: InstanceId, successor: InstanceId) {
        let takes_pin = self.is_pinned(old);
        self.instances.get_mut(&successor).expect("it serves").is_pinned |= takes_pin;
        self.refuse_waiting_for(old, Refusal::Replaced);
    }

    /// A person who loads a model again does not want to wait for their own reply with the old settings.
    fn end_replies_of_person(&mut self, instance: InstanceId) {
        self.revoke(|ticket| {
            ticket.instance == Some(instance) && ticket.request.priority == Priority::Person
        });
    }

    fn admit_background(&mut self, id: RequestId, request: &Request<K>, is_closed: bool) {
        if self.is_becoming(&request.key) && request.access == Access::Check {
            return;
        }
        let loaded = self
            .serving(&request.key)
            .filter(|id| matches!(self.instances[id].stage, Stage::Checking | Stage::Ready));
        let Some(instance) = loaded else { return self.refuse(|ticket| ticket.id == id, Refusal::NotFree) };
        let Instance { stage, released_at, .. } = self.instances[&instance];
        let is_free = !is_closed
            && self.instances[&instance].resize.is_none()
            && !self.leases(instance).any(|access| access == Access::Reply);
        let is_its_check =
            |it: &Ticket<K>| it.request.access == Access::Check && it.request.key == request.key;
        let is_its_turn = match request.access {
            Access::Check if stage == Stage::Checking && self.is_awaited(instance) => is_free,
            Access::Check => is_free && released_at.is_none_or(|time| self.has_come(time + CHECK_PAUSE)),
            _ if is_free && stage == Stage::Ready && !self.tickets.iter().any(is_its_check) => true,
            _ => return self.refuse(|ticket| ticket.id == id, Refusal::NotFree),
        };
        if is_its_turn {
            self.revoke(|ticket| ticket.instance == Some(instance) && ticket.request.access.is_background());
            self.grant(id, Some(instance));
        }
    }

    fn clear_for(&mut self, id: RequestId, replaced: Option<InstanceId>) {
        self.revoke(|ticket| ticket.request.access.is_background());
        let mut is_clear = true;
        for other in self.instances.keys().copied().collect::<Vec<_>>() {
            let Instance { stage, is_pinned, .. } = self.instances[&other];
            let stays =
                is_pinned && Some(other) != replaced && matches!(stage, Stage::Checking | Stage::Ready);
            if !stays && !self.is_replying(other) {
                self.stop(other, Departure::MakesRoom);
            }
            is_clear &= stays && !self.is_replying(other);
        }
        if is_clear {
            self.grant(id, None);
        }
    }

    fn grant(&mut self, id: RequestId, instance: Option<InstanceId>) {
        let ticket = self.tickets.iter_mut().find(|ticket| ticket.id == id).expect("it waits");
        (ticket.is_granted, ticket.instance) = (true, instance);
        self.effects.push(Effect::Grant(id, instance));
    }

    /// One plan or load runs at a time, since the memory of a load that is under way cannot be told from that of
    /// other programs.
    fn is_loader_free(&self) -> bool {
        self.instances.values().all(|instance| !matches!(instance.stage, Stage::Planning | Stage::Loading))
    }

    fn plan(&mut self, existing: Option<InstanceId>, request: &Request<K>) {
        if !self.is_loader_free() {
            return;
        }
        let id = existing.unwrap_or_else(|| {
            self.last_instance += 1;
            self.last_instance
        });
        let instance = self.instances.entry(id).or_insert_with(|| Instance {
            key: request.key.clone(),
            stage: Stage::Planning,
            since: self.now,
            demand: Demand::default(),
            is_outdated: false,
            claim: None,
            resize: None,
            slots: 1,
            is_pinned: false,
            load_time: Duration::ZERO,
            used_at: self.now,
            released_at: None,
            wait: Wait::default(),
        });
        (instance.stage, instance.is_outdated) = (Stage::Planning, false);
        self.effects.push(Effect::Plan {
            instance: id,
            key: request.key.clone(),
            room: self.room(request.replaces),
        });
    }

    fn make_room(&mut self, id: InstanceId, request: &Request<K>, pass: &mut Pass) {
        let replaced = self.replaced_by(request);
        let (room, instance) = (self.room(replaced), &self.instances[&id]);
        let is_stale = instance.is_outdated || self.now > instance.since + PLAN_LIFE;
        let Some(mut victims) = instance.demand.victims(&room) else {
            return if is_stale {
                self.plan(Some(id), request)
            } else {
                self.refuse_waiting_for(id, Refusal::NoRoom)
            };
        };
        let staying = room.staying(&victims).cloned().collect();
        victims.extend(replaced);
        // A later load may go first only if it takes nothing that an earlier one is waiting for.
        let delays = |(earlier, staying): &(InstanceId, Vec<Claim>)| {
            let earlier = &self.instances[earlier].demand;
            earlier.is_forced
                || !victims.is_empty()
                || !earlier.fits_beside(staying.iter().chain([&instance.demand.claim]))
        };
        if pass.blocked.iter().any(delays) {
            return;
        }
        let is_freeing =
            self.instances.values().any(|other| other.stage == Stage::Stopping && other.claim.is_some());
        if !victims.is_empty() {
            self.evict(id, request.priority, &victims, replaced, pass);
        } else if !is_freeing && is_stale {
            self.plan(Some(id), request);
        } else if !is_freeing && self.is_loader_free() {
            let instance = self.instances.get_mut(&id).expect("it is planned");
            (instance.stage, instance.since, instance.claim) =
                (Stage::Loading, self.now, Some(instance.demand.claim.clone()));
            pass.blocked.iter_mut().for_each(|(_, staying)| staying.extend(instance.claim.clone()));
            return self.effects.push(Effect::Load(id));
        }
        pass.blocked.push((id, staying));
    }

    /// They go together, once all are free, so that none is missed for longer than it must be.
    fn evict(
        &mut self,
        id: InstanceId,
        priority: Priority,
        victims: &[InstanceId],
        replaced: Option<InstanceId>,
        pass: &mut Pass,
    ) {
        replaced.into_iter().for_each(|old| self.end_replies_of_person(old));
        let wait = &mut self.instances.get_mut(&id).expect("it is planned").wait;
        for victim in victims {
            if !wait.rivals.contains(victim) {
                wait.rivals.push(*victim);
            }
        }
        let is_due = priority == Priority::Person
            || wait.run_length >= LONGEST_RUN
            || wait.run_start.is_some_and(|start| self.now >= start + RUN_TIME);
        let mut are_free = true;
        for victim in victims.iter().copied() {
            let Instance { stage, released_at, load_time, wait: Wait { has_served, owes_turn, .. }, .. } =
                self.instances[&victim];
            // It serves the request that it was loaded for, or the load would have been in vain.
            let is_unserved =
                stage == Stage::Ready && !has_served || owes_turn && priority == Priority::Program;
            let is_new = stage == Stage::Loading || is_unserved && self.is_awaited(victim);
            let linger = (load_time / 2).clamp(LEAST_LINGER, MOST_LINGER);
            let is_in_run = !is_due
                && (self.is_awaited(victim) || released_at.is_some_and(|time| !self.has_come(time + linger)));
            if is_due && !is_new {
                pass.closed.push(victim);
            }
            are_free &= !(is_new || is_in_run || self.is_replying(victim) || pass.awaited.contains(&victim));
        }
        if are_free {
            replaced.into_iter().for_each(|old| self.hand_over(old, id));
            victims.iter().for_each(|victim| self.stop(*victim, Departure::MakesRoom));
        }
    }
}
