//! Who holds how much of each device, and who has to go for a new load. It is arithmetic alone.

use std::collections::BTreeMap;

pub type InstanceId = u64;

/// Bytes by pool. A pool is RAM, one card, or one RPC server.
pub type Pools = BTreeMap<String, u64>;

/// An instance's entry in the ledger. It is made before the load starts, and ends when the process has gone.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Claim {
    pub bytes: Pools,
    /// What its `memory-budget` allows all instances together, for as long as it is loaded.
    pub limits: Pools,
}

/// What a plan asks of the ledger.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Demand {
    pub claim: Claim,
    /// What all instances together may hold, as of the plan. A pool whose size is unknown has no entry.
    pub capacity: Pools,
    /// The user wants it loaded although it does not fit, so it gets all that can be freed.
    pub is_forced: bool,
    /// The plan has left room for these, so they are the last to go.
    pub spared: Vec<InstanceId>,
}

#[derive(Debug, Clone)]
pub struct Resident<K> {
    pub id: InstanceId,
    pub key: K,
    pub claim: Claim,
}

/// The instances that a new load finds.
#[derive(Debug, Clone)]
pub struct Room<K> {
    pub pinned: Vec<Resident<K>>,
    /// In the order in which they would be unloaded.
    pub others: Vec<Resident<K>>,
}

impl<K> Default for Room<K> {
    fn default() -> Self {
        Self { pinned: Vec::new(), others: Vec::new() }
    }
}

/// What `claims` hold of a pool, and the least of their limits on it.
pub fn total<'a>(claims: impl IntoIterator<Item = &'a Claim>, pool: &str) -> (u64, Option<u64>) {
    claims.into_iter().fold((0, None), |(bytes, limit), claim| {
        (
            bytes + claim.bytes.get(pool).unwrap_or(&0),
            limit.into_iter().chain(claim.limits.get(pool).copied()).min(),
        )
    })
}

impl Demand {
    pub fn fits_beside<'a>(&self, claims: impl IntoIterator<Item = &'a Claim> + Clone) -> bool {
        self.claim.bytes.iter().all(|(pool, bytes)| {
            let (taken, limit) = total(claims.clone(), pool);
            limit.iter().chain(self.capacity.get(pool)).all(|most| bytes + taken <= *most)
        })
    }

    /// The instances to unload for it. None if it does not fit even without them all.
    pub fn victims<K>(&self, room: &Room<K>) -> Option<Vec<InstanceId>> {
        let mut victims: Vec<_> = room.others.iter().map(|resident| resident.id).collect();
        if self.is_forced {
            return Some(victims);
        }
        let fits_without = |victims: &[InstanceId]| self.fits_beside(room.staying(victims));
        if !fits_without(&victims) {
            return None;
        }
        // Starting from the one that is least ready to go, each stays if there is still room with it.
        victims.sort_by_key(|id| self.spared.contains(id));
        for place in (0..victims.len()).rev() {
            let kept = victims.remove(place);
            if !fits_without(&victims) {
                victims.insert(place, kept);
            }
        }
        Some(victims)
    }
}

impl<K> Room<K> {
    pub fn staying<'a>(&'a self, victims: &'a [InstanceId]) -> impl Iterator<Item = &'a Claim> + Clone {
        let all = self.pinned.iter().chain(&self.others);
        all.filter(|resident| !victims.contains(&resident.id)).map(|resident| &resident.claim)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on(pool: &str, bytes: u64) -> Claim {
        Claim { bytes: [(pool.into(), bytes)].into(), limits: Pools::new() }
    }

    fn room(pinned: &[Claim], others: &[Claim]) -> Room<()> {
        let residents = |claims: &[Claim], first| {
            (first..).zip(claims).map(|(id, claim)| Resident { id, key: (), claim: claim.clone() }).collect()
        };
        Room { pinned: residents(pinned, 100), others: residents(others, 1) }
    }

    fn wanting(bytes: u64) -> Demand {
        Demand { claim: on("gpu", bytes), capacity: [("gpu".into(), 24)].into(), ..Demand::default() }
    }

    #[test]
    fn the_least_recently_used_go_first_and_none_goes_in_vain() {
        let room = room(&[], &[on("ram", 9), on("gpu", 2), on("gpu", 10), on("gpu", 8)]);
        let victims = [4, 6, 14, 16, 24].map(|bytes| wanting(bytes).victims(&room).unwrap());
        assert_eq!(victims, [vec![], vec![2], vec![3], vec![2, 3], vec![2, 3, 4]]);
        assert_eq!(Demand { spared: vec![2], ..wanting(6) }.victims(&room).unwrap(), [3]);
    }

    #[test]
    fn a_pinned_model_stays_even_for_a_forced_load() {
        let room = room(&[on("gpu", 20)], &[on("gpu", 1)]);
        assert_eq!(wanting(5).victims(&room), None);
        assert_eq!(Demand { is_forced: true, ..wanting(5) }.victims(&room).unwrap(), [1]);
    }

    #[test]
    fn the_budget_of_a_loaded_model_holds_for_all_until_it_goes() {
        let room = room(&[], &[Claim { limits: [("gpu".into(), 10)].into(), ..on("gpu", 6) }]);
        assert_eq!([4, 5].map(|bytes| wanting(bytes).victims(&room).unwrap()), [vec![], vec![1]]);
    }
}
