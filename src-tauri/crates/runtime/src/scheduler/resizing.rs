//! A loaded model's new claim, for a context of another size. Idle models make room for it, and it waits for no other.

use super::{Access, Departure, Effect, Refusal, Scheduler, Stage};
use crate::ledger::{Claim, Demand, InstanceId, Room};

pub(super) struct Resize<K> {
    /// What the instance is afterwards.
    pub key: K,
    demand: Demand,
    /// Once it is granted: the claim to go back to if it fails.
    before: Option<Claim>,
}

impl<K: Clone + PartialEq> Scheduler<K> {
    /// As [`room`](Self::room), with the models that have work among those that must stay.
    pub fn room_for_resize(&self, id: InstanceId) -> Room<K> {
        let mut room = self.room(Some(id));
        let has_work = |other: InstanceId| {
            self.is_replying(other)
                || self.is_awaited(other)
                || self.instances[&other].stage == Stage::Loading
        };
        room.pinned.extend(room.others.extract_if(.., |other| has_work(other.id)));
        room
    }

    pub(super) fn begin_resize(&mut self, id: InstanceId, key: K, demand: Demand) {
        let is_taken = self.serving(&key).is_some_and(|other| other != id) || self.is_becoming(&key);
        let is_tuning = self.tickets.iter().any(|it| it.is_granted && it.request.access == Access::Exclusive);
        let instance = self.at(id, &[Stage::Checking, Stage::Ready]).filter(|it| it.resize.is_none());
        match instance.filter(|_| !is_taken && !is_tuning && !demand.is_forced) {
            Some(instance) => instance.resize = Some(Resize { key, demand, before: None }),
            None => self.effects.push(Effect::Resize(id, false)),
        }
    }

    pub(super) fn admit_resizes(&mut self) {
        for id in self.instances.keys().copied().collect::<Vec<_>>() {
            let Some(resize) = self.instances[&id].resize.as_ref().filter(|resize| resize.before.is_none())
            else {
                continue;
            };
            let (victims, wanted) =
                (resize.demand.victims(&self.room_for_resize(id)), resize.demand.claim.clone());
            let Some(victims) = victims else {
                self.cancel_resize(id);
                continue;
            };
            victims.into_iter().for_each(|victim| self.stop(victim, Departure::MakesRoom));
            if self.instances.values().any(|other| other.stage == Stage::Stopping && other.claim.is_some()) {
                continue;
            }
            self.revoke(|ticket| ticket.instance == Some(id) && ticket.request.access.is_background());
            self.instances.values_mut().for_each(|instance| instance.is_outdated = true);
            let instance = self.instances.get_mut(&id).expect("it is being resized");
            let (Some(claim), Some(resize)) = (&mut instance.claim, &mut instance.resize) else { continue };
            resize.before = Some(claim.clone());
            // Until it is done, it may have either context.
            for (pool, bytes) in wanted.bytes {
                claim.bytes.entry(pool).and_modify(|held| *held = bytes.max(*held)).or_insert(bytes);
            }
            self.effects.push(Effect::Resize(id, true));
        }
    }

    /// With the new number of slots, if it has worked.
    pub(super) fn end_resize(&mut self, id: InstanceId, slots: Option<usize>) {
        let granted = |resize: &mut Resize<K>| resize.before.is_some();
        let Some(resize) = self.instances.get_mut(&id).and_then(|it| it.resize.take_if(granted)) else {
            return;
        };
        if slots.is_some() && resize.key != self.instances[&id].key {
            self.refuse_waiting_for(id, Refusal::Replaced);
        }
        self.instances.values_mut().for_each(|instance| instance.is_outdated = true);
        let instance = self.instances.get_mut(&id).expect("it was being resized");
        match slots {
            Some(slots) => {
                (instance.key, instance.claim, instance.slots) =
                    (resize.key, Some(resize.demand.claim), slots)
            }
            None => instance.claim = resize.before,
        }
    }

    /// One that is granted ends only when its engine has answered.
    pub(super) fn cancel_resize(&mut self, id: InstanceId) {
        let waiting = |resize: &mut Resize<K>| resize.before.is_none();
        if self.instances.get_mut(&id).and_then(|instance| instance.resize.take_if(waiting)).is_some() {
            self.effects.push(Effect::Resize(id, false));
        }
    }

    /// Whether an instance is about to have this key.
    pub(super) fn is_becoming(&self, key: &K) -> bool {
        let mut living = self.instances.values().filter(|instance| instance.stage != Stage::Stopping);
        living.any(|it| it.key != *key && it.resize.as_ref().is_some_and(|resize| resize.key == *key))
    }
}
