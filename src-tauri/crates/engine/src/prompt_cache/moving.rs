//! Moving a sequence through RAM into other cells: those of a new context, or the first ones of its own.

use plimsoll_contexts::{Label, Slot};
use plimsoll_core::plan::CONTEXT_STEP;
use plimsoll_core::settings::ContextSize;
use plimsoll_core::{Settings, keys};

use super::{PromptCache, Tenancy, ram_bytes};
use crate::os;
use crate::pool::Pool;

struct Parcel {
    label: Label,
    body: Vec<u8>,
    tenancy: Tenancy,
}

/// What is kept of a context that is being made again.
pub struct Luggage {
    parcel: Option<Parcel>,
    used_long_rope: bool,
}

impl PromptCache {
    /// The longest sequence goes straight into the new context, and the others into saved contexts. If RAM has no
    /// room for it, it goes by the disk.
    pub fn pack(&mut self, pool: &mut Pool, settings: &Settings, spare_bytes: u64) -> Luggage {
        self.ram.set_most_bytes(ram_bytes(settings));
        let ContextSize::Tokens(tokens) = settings.get(&keys::CTX_SIZE) else {
            unreachable!("a plan's size is resolved")
        };
        let fits = |slot: &Slot| pool.len(*slot) < tokens.next_multiple_of(CONTEXT_STEP) as usize;
        let longest = self.idle(pool).into_iter().filter(fits).max_by_key(|slot| pool.len(*slot));
        for slot in self.idle(pool).into_iter().filter(|slot| Some(*slot) != longest) {
            self.evict(pool, slot);
        }
        let parcel = longest.and_then(|slot| self.wrap(pool, slot, spare_bytes));
        if longest.is_some() && parcel.is_none() {
            self.write_all(pool);
        }
        Luggage { parcel, used_long_rope: pool.target().uses_long_rope() }
    }

    pub fn unpack(
        &mut self,
        pool: &mut Pool,
        settings: &Settings,
        Luggage { parcel, used_long_rope }: Luggage,
    ) {
        self.tenancies = vec![Tenancy::vacant(); pool.slots()];
        self.start(pool, settings, self.on_disk.clone());
        if pool.target().uses_long_rope() == used_long_rope {
            parcel.into_iter().for_each(|parcel| self.unwrap(pool, 0, parcel));
        } else {
            // Every position is turned by other factors now.
            self.ram.remove(|_| true);
        }
    }

    /// For the only sequence in the pool. It stays as it is if RAM has no room for the copy.
    pub(super) fn move_to_front(&mut self, pool: &mut Pool, slot: Slot) {
        if let Some(parcel) = self.wrap(pool, slot, 0) {
            self.unwrap(pool, slot, parcel);
        }
    }

    fn wrap(&mut self, pool: &Pool, slot: Slot, spare_bytes: u64) -> Option<Parcel> {
        let ((label, bytes), mut body) = (self.label(pool, slot), Vec::new());
        if !self.ram.make_room(bytes.saturating_sub(spare_bytes)) {
            return None;
        }
        os::return_freed_memory();
        body.try_reserve_exact(bytes as usize).ok()?;
        pool.write_body(slot, &label, &mut body).ok()?;
        Some(Parcel { label, body, tenancy: self.tenancies[slot].clone() })
    }

    fn unwrap(&mut self, pool: &mut Pool, slot: Slot, Parcel { label, body, tenancy }: Parcel) {
        if pool.read_body(slot, &label, &mut body.as_slice()).is_ok() {
            pool.go_back(slot, label.reach(&label.tokens));
            self.tenancies[slot] = tenancy;
        }
    }
}
