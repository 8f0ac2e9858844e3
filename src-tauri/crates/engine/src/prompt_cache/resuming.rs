//! Gives a prompt a slot that holds as much of it as can be had without reading: from an idle sequence, by a fork of
//! a running one, or from a saved context.

use std::time::Instant;

use plimsoll_contexts::{Disk, Label, Slot, shared_length};

use super::{Findings, LEAST_TOKENS, Owner, PromptCache, Tenancy};
use crate::llama::Token;
use crate::pictures::{Picture, outside};
use crate::pool::{Need, Pool};

/// The tokens that a job could take from the cache.
pub struct Wanted<'a> {
    pub tokens: &'a [Token],
    pub pictures: &'a [Picture],
    /// Only with a seed: where its batches end, whatever it reuses.
    pub grid: Option<&'a [usize]>,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    Ram(usize),
    Disk(usize),
}

/// A sequence in the pool that has the start of a prompt.
#[derive(Clone, Copy)]
struct Source {
    slot: Slot,
    usable: usize,
    reach: usize,
    is_idle: bool,
    /// The prompt is the same conversation, further on.
    is_continued: bool,
}

impl Wanted<'_> {
    /// How many of a sequence's tokens it may take. Batches of different sizes round differently. So with a seed it
    /// takes only what was read for a seed, and of another conversation only whole batches of its own.
    pub fn usable(&self, tokens: &[Token], question_end: usize, is_seeded: bool) -> usize {
        let shared = shared_length(tokens, self.tokens);
        let usable = match self.grid {
            Some(_) if !is_seeded => 0,
            Some(grid) if shared <= question_end && shared < tokens.len() => {
                grid.iter().copied().rfind(|stop| *stop <= shared).unwrap_or(0)
            }
            _ => shared,
        };
        outside(self.pictures, usable)
    }

    pub(super) fn usable_of(&self, label: &Label) -> usize {
        self.usable(&label.tokens, label.question_end, label.is_seeded)
    }

    pub(super) fn reach_of(&self, label: &Label) -> usize {
        label.reach(&self.tokens[..self.usable_of(label)])
    }

    /// How much of it a fork of `slot` would have.
    pub fn forkable(&self, cache: &PromptCache, pool: &Pool, slot: Slot) -> usize {
        let Owner { question_end, is_seeded, .. } = *cache.owner(slot);
        let reach = pool.reach_of_fork(slot, self.usable(pool.tokens(slot), question_end, is_seeded));
        if reach < LEAST_TOKENS { 0 } else { reach }
    }

    /// The most that the pool or a saved context has of it.
    pub fn within_reach(&self, cache: &PromptCache, pool: &Pool) -> usize {
        let in_pool = best_source(cache, pool, self).map_or(0, |source| source.reach);
        saved(cache, pool).map(|(_, label, _)| self.reach_of(label)).fold(in_pool, usize::max)
    }

    /// Lists the disk again, unless the pool has nearly all of it. Says whether a damaged file was dropped.
    pub fn refresh(&self, cache: &mut PromptCache, pool: &Pool) -> bool {
        !self.is_at_hand(cache, pool)
            && cache.disk.as_mut().is_some_and(Disk::refresh) | std::mem::take(&mut cache.has_dropped_damaged)
    }

    fn is_at_hand(&self, cache: &PromptCache, pool: &Pool) -> bool {
        self.tokens.len() < best_source(cache, pool, self).map_or(0, |source| source.reach) + LEAST_TOKENS
    }
}

/// `running` are the sequences of the other jobs, which stay. One slot must be left beside them. The job will need room
/// for `length` tokens.
pub fn resume(
    cache: &mut PromptCache,
    pool: &mut Pool,
    wanted: &Wanted,
    owner: Owner,
    (running, length): (&[Need], usize),
) -> (Slot, Findings) {
    let mut findings = if wanted.is_at_hand(cache, pool) {
        Findings::default()
    } else {
        Findings::of(cache, pool, wanted, owner.chat)
    };
    let (slot, restored) = loop {
        let source = best_source(cache, pool, wanted);
        let has_room = |label: &Label| {
            let own = Need { slot: None, present: 0, length: length.max(label.tokens.len() + 1) };
            pool.spare_cells(&[running, &[own]].concat()).is_some()
        };
        let Some(place) = best_place(cache, pool, wanted, source.map_or(0, |source| source.reach), has_room)
        else {
            break (take_from_pool(cache, pool, source, running.is_empty()), None);
        };
        match restore(cache, pool, wanted, place, running) {
            Some((slot, tokens)) => break (slot, Some(tokens)),
            None => findings.was_damaged = true,
        }
    };
    let restored = restored.or_else(|| cache.tenancies[slot].restored.take());
    (cache.tenancies[slot], cache.has_news) = (Tenancy { owner, idle_since: None, restored }, true);
    (slot, findings)
}

/// Each saved context that this cache has room for, with its size.
pub(super) fn saved<'a>(
    cache: &'a PromptCache,
    pool: &Pool,
) -> impl Iterator<Item = (Place, &'a Label, u64)> + use<'a> {
    let shelved = cache.ram.entries().iter().enumerate();
    let shelved = shelved.map(|(index, kept)| (Place::Ram(index), &kept.label, kept.body.len() as u64));
    let stored = cache.disk.iter().flat_map(Disk::entries).enumerate();
    let stored = stored.map(|(index, entry)| (Place::Disk(index), &entry.label, entry.file.bytes));
    let capacity = pool.capacity();
    shelved.chain(stored).filter(move |(_, label, _)| label.tokens.len() < capacity)
}

fn source_at(cache: &PromptCache, pool: &Pool, wanted: &Wanted, slot: Slot) -> Source {
    let Tenancy { owner, idle_since, .. } = &cache.tenancies[slot];
    let usable = wanted.usable(pool.tokens(slot), owner.question_end, owner.is_seeded);
    let reach =
        if idle_since.is_some() { pool.reach(slot, usable) } else { wanted.forkable(cache, pool, slot) };
    Source { slot, usable, reach, is_idle: idle_since.is_some(), is_continued: usable >= owner.question_end }
}

fn best_source(cache: &PromptCache, pool: &Pool, wanted: &Wanted) -> Option<Source> {
    let sources = pool.filled().map(|slot| source_at(cache, pool, wanted, slot));
    sources.max_by_key(|source| (source.reach, source.is_idle && source.is_continued, !source.is_idle))
}

/// The one that saves the most time over reading on from `at_hand`, if any saves some.
fn best_place(
    cache: &PromptCache,
    pool: &Pool,
    wanted: &Wanted,
    at_hand: usize,
    has_room: impl Fn(&Label) -> bool,
) -> Option<Place> {
    if wanted.tokens.len() < at_hand + LEAST_TOKENS {
        return None;
    }
    let gains = saved(cache, pool).filter_map(|(place, label, bytes)| {
        let speed = if let Place::Ram(_) = place { cache.pace.ram } else { cache.pace.disk };
        let gain = speed.gain(pool, label, wanted.reach_of(label).saturating_sub(at_hand), bytes)?;
        has_room(label).then_some((place, gain))
    });
    gains.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place)
}

fn take_from_pool(cache: &mut PromptCache, pool: &mut Pool, source: Option<Source>, is_alone: bool) -> Slot {
    let Some(Source { slot, usable, reach, is_idle, is_continued }) = source else {
        return vacant_slot(cache, pool);
    };
    if !(is_idle && (is_continued || is_alone || empty_slot(cache, pool).is_none())) {
        let own = vacant_slot(cache, pool);
        if reach >= LEAST_TOKENS {
            pool.fork(slot, own, usable);
        }
        return own;
    }
    if is_alone {
        // Attention runs over the cells of idle sequences too.
        cache
            .idle(pool)
            .into_iter()
            .filter(|other| *other != slot)
            .for_each(|other| cache.evict(pool, other));
    }
    if !is_continued {
        cache.shelve(pool, slot, usable);
    }
    pool.go_back(slot, usable);
    if is_alone && pool.is_spread_beyond(pool.len(slot)) {
        if pool.len(slot) < LEAST_TOKENS { pool.clear(slot) } else { cache.move_to_front(pool, slot) }
    }
    slot
}

/// Answers the slot and the tokens that were restored. None if the context was damaged, and is now gone.
fn restore(
    cache: &mut PromptCache,
    pool: &mut Pool,
    wanted: &Wanted,
    place: Place,
    running: &[Need],
) -> Option<(Slot, Vec<Token>)> {
    // It is lent, so that the sequences that make way for it cannot push it out of RAM.
    let (lent, label) = match place {
        Place::Ram(index) => {
            let kept = cache.ram.lend(index);
            let label = kept.label.clone();
            (Some(kept), label)
        }
        Place::Disk(index) => (None, cache.disk.as_ref()?.entries()[index].label.clone()),
    };
    let own = Need { slot: None, present: 0, length: label.tokens.len() + 1 };
    for slot in cache.idle(pool) {
        let idle = cache.idle(pool).into_iter().map(|slot| pool.need(slot, 0));
        let needs: Vec<_> = running.iter().copied().chain(idle).chain([own]).collect();
        if running.is_empty() || pool.spare_cells(&needs).is_none() {
            let Source { usable, is_continued, .. } = source_at(cache, pool, wanted, slot);
            if !is_continued {
                cache.shelve(pool, slot, usable);
            }
            pool.clear(slot);
        }
    }
    let slot = vacant_slot(cache, pool);
    let outcome = match (place, lent) {
        (Place::Disk(index), _) => {
            let disk = cache.disk.as_mut()?;
            let (bytes, started) = (disk.entries()[index].file.bytes, Instant::now());
            let outcome = disk.read(index, |label, body| pool.read_body(slot, label, body));
            outcome.inspect(|()| cache.pace.disk.learn(bytes, started.elapsed()))
        }
        (Place::Ram(_), lent) => {
            let kept = lent?;
            let outcome = pool.read_body(slot, &label, &mut kept.body.as_slice());
            cache.ram.take_back(outcome.is_ok().then_some(kept));
            outcome
        }
    };
    outcome.inspect_err(|error| eprintln!("A saved context was damaged, and is dropped: {error}")).ok()?;
    pool.go_back(slot, wanted.usable_of(&label));
    Some((slot, label.tokens))
}

fn empty_slot(cache: &PromptCache, pool: &Pool) -> Option<Slot> {
    (0..pool.slots()).find(|slot| pool.len(*slot) == 0 && cache.tenancies[*slot].idle_since.is_some())
}

/// If none is empty, the idle sequence that was used longest ago makes way.
fn vacant_slot(cache: &mut PromptCache, pool: &mut Pool) -> Slot {
    let slot = empty_slot(cache, pool).unwrap_or_else(|| {
        let oldest = cache.idle(pool)[0];
        cache.evict(pool, oldest);
        oldest
    });
    cache.tenancies[slot].restored = None;
    slot
}
