//! Keeps what was read for later prompts: in idle sequences, in RAM and on disk. This file has its books.

mod moving;
mod pace;
mod recent;
mod reread;
mod resuming;
mod saving;

use std::hash::{DefaultHasher, Hasher};
use std::time::Instant;

use plimsoll_contexts::{Disk, Folder, Label, RamCache, Slot};
use plimsoll_core::cache_map::SavedShare;
use plimsoll_core::units::MIB;
use plimsoll_core::{Settings, keys};
use plimsoll_protocol::OnDisk;

pub use self::pace::LEAST_TOKENS;
use self::pace::Pace;
pub use self::recent::Recent;
use self::recent::RecentPrompts;
pub use self::reread::Findings;
pub use self::resuming::{Wanted, resume};
use crate::llama::Token;
use crate::os;
use crate::pool::Pool;

/// What the tokens of a sequence are, beyond their values.
#[derive(Clone, Default)]
pub struct Owner {
    pub client: String,
    pub chat: Option<i64>,
    /// As in [`Label`].
    pub question_end: usize,
    /// As in [`Label`].
    pub is_seeded: bool,
    pub is_for_disk: bool,
}

#[derive(Clone, Default)]
struct Tenancy {
    owner: Owner,
    /// When its job ended. None while a job has the slot.
    idle_since: Option<Instant>,
    /// The tokens of the saved context that it was restored from.
    restored: Option<Vec<Token>>,
}

pub struct PromptCache {
    pub recent: RecentPrompts,
    ram: RamCache,
    disk: Option<Disk>,
    on_disk: Option<OnDisk>,
    /// Stands for the adapters' scales, as the end of the key on disk.
    scales_key: String,
    /// By slot.
    tenancies: Vec<Tenancy>,
    pace: Pace,
    /// Whether a prompt has come since the disk was last brought up to date.
    has_news: bool,
    /// A file was found damaged at the start, and no reply has said so yet.
    has_dropped_damaged: bool,
}

impl Tenancy {
    fn vacant() -> Self {
        Self { idle_since: Some(Instant::now()), ..Self::default() }
    }
}

impl PromptCache {
    pub fn new(pool: &Pool, scales: &[f32]) -> Self {
        let tenancies = vec![Tenancy::vacant(); pool.slots()];
        Self {
            recent: RecentPrompts::default(),
            ram: RamCache::default(),
            disk: None,
            on_disk: None,
            scales_key: key_of(scales),
            tenancies,
            pace: Pace::default(),
            has_news: false,
            has_dropped_damaged: false,
        }
    }

    pub fn start(&mut self, pool: &mut Pool, settings: &Settings, on_disk: Option<OnDisk>) {
        let rope = if pool.target().uses_long_rope() { "-long" } else { "" };
        let open = |OnDisk { folder, key, most_bytes }| {
            Disk::new(Folder::new(folder), key + rope + &self.scales_key, most_bytes)
        };
        (self.disk, self.on_disk) = (on_disk.clone().map(open), on_disk);
        self.has_dropped_damaged = self.disk.as_mut().is_some_and(Disk::refresh);
        self.ram.set_most_bytes(ram_bytes(settings));
        pool.allow_checkpoints(settings.get(&keys::CTX_CHECKPOINTS).unwrap_or(0) as usize);
    }

    /// Nothing that was read at other scales may be used. It stays on disk, under their key.
    pub fn change_scales(&mut self, pool: &mut Pool, settings: &Settings, scales: &[f32]) {
        self.write_all(pool);
        self.ram.remove(|_| true);
        (0..pool.slots()).for_each(|slot| pool.clear(slot));
        self.tenancies.fill(Tenancy::vacant());
        self.scales_key = key_of(scales);
        self.start(pool, settings, self.on_disk.clone());
    }

    pub fn owner(&self, slot: Slot) -> &Owner {
        &self.tenancies[slot].owner
    }

    /// The tokens of every sequence that a prompt could start from.
    pub fn sequences<'a>(&'a self, pool: &'a Pool) -> Vec<&'a [Token]> {
        let saved = resuming::saved(self, pool).map(|(_, label, _)| &label.tokens[..]);
        pool.filled().map(|slot| pool.tokens(slot)).chain(saved).collect()
    }

    /// In RAM and on disk.
    pub fn shares(&self) -> (SavedShare, Option<SavedShare>) {
        let share = |saved: Vec<(&Label, u64)>, most_bytes| SavedShare {
            contexts: saved.len() as u32,
            tokens: saved.iter().map(|(label, _)| label.tokens.len() as u64).sum(),
            bytes: saved.iter().map(|(_, bytes)| bytes).sum(),
            most_bytes,
        };
        let in_ram = self.ram.entries().iter().map(|kept| (&kept.label, kept.body.len() as u64)).collect();
        let on_disk = self.disk.as_ref().map(|disk| {
            share(
                disk.entries().iter().map(|entry| (&entry.label, entry.file.bytes)).collect(),
                disk.most_bytes(),
            )
        });
        (share(in_ram, self.ram.most_bytes()), on_disk)
    }

    /// Of one chat, which has no job, or of all.
    pub fn forget(&mut self, pool: &mut Pool, chat: Option<i64>) {
        self.ram.remove(|label| chat.is_none() || label.chat == chat);
        for slot in self.idle(pool) {
            if chat.is_some() && self.owner(slot).chat == chat {
                pool.clear(slot);
            }
            if chat.is_none() {
                self.tenancies[slot].owner = Owner::default();
            }
        }
        if chat.is_none() {
            self.recent = RecentPrompts::default();
            self.tenancies.iter_mut().for_each(|tenancy| tenancy.owner.is_for_disk = false);
        }
        self.disk.iter_mut().for_each(|disk| disk.forget(chat));
    }

    pub fn distrust(&mut self, pool: &mut Pool) {
        pool.wipe();
        self.remove(|_| true);
        (self.disk, self.on_disk) = (None, None);
    }

    /// After output that was not numbers: the saved contexts that the sequence came from or went to. Any other
    /// that holds such values is found out when it is used.
    pub fn drop_sources(&mut self, pool: &Pool, slot: Slot) {
        let ((own, _), restored) = (self.label(pool, slot), self.tenancies[slot].restored.take());
        self.remove(|label| own.replaces(label) || restored.as_ref() == Some(&label.tokens));
    }

    /// Its job has ended, and the sequence stays for the next.
    pub fn release(&mut self, slot: Slot) {
        (self.tenancies[slot].idle_since, self.has_news) = (Some(Instant::now()), true);
    }

    /// Its job has to wait, and will want all of it back. So only its own continuation may replace it.
    pub fn interrupt(&mut self, pool: &Pool, slot: Slot) {
        let Tenancy { owner, idle_since, .. } = &mut self.tenancies[slot];
        (owner.question_end, *idle_since) = (pool.len(slot), Some(Instant::now()));
    }

    /// The sequences that no job has, the least recently used first.
    pub fn idle(&self, pool: &Pool) -> Vec<Slot> {
        let mut idle: Vec<_> =
            pool.filled().filter(|slot| self.tenancies[*slot].idle_since.is_some()).collect();
        idle.sort_by_key(|slot| self.tenancies[*slot].idle_since);
        idle
    }

    /// Moves an idle sequence out to RAM.
    pub fn evict(&mut self, pool: &mut Pool, slot: Slot) {
        // What it shares is saved with the sequence that goes last.
        self.shelve(pool, slot, if pool.needs_checkpoints() { 0 } else { pool.shared_tokens(slot) });
        pool.clear(slot);
    }

    /// Empties the pool for other work. A later prompt finds its chat again.
    pub fn vacate(&mut self, pool: &mut Pool) {
        self.idle(pool).into_iter().for_each(|slot| self.evict(pool, slot));
        self.tenancies.fill(Tenancy::vacant());
    }

    fn label(&self, pool: &Pool, slot: Slot) -> (Label, u64) {
        let ((label, bytes), &Owner { chat, question_end, is_seeded, .. }) =
            (pool.label(slot), self.owner(slot));
        (Label { chat, question_end, is_seeded, ..label }, bytes)
    }

    /// Copies a sequence to RAM, if that is worth it. Its first `staying` tokens are not about to be lost.
    fn shelve(&mut self, pool: &Pool, slot: Slot, staying: usize) {
        if pool.len(slot) < staying + LEAST_TOKENS || self.owner(slot).question_end == 0 {
            return;
        }
        let (label, bytes) = self.label(pool, slot);
        let earlier =
            self.ram.entries().iter().map(|kept| &kept.label).filter(|other| other.is_of_a_kind_with(&label));
        let safe = earlier.map(|other| other.reach(&label.tokens)).fold(staying, usize::max);
        if self.pace.ram.gain(pool, &label, label.reach(&label.tokens).saturating_sub(safe), bytes).is_none()
        {
            return;
        }
        let started = Instant::now();
        let fill = |label: &Label, body: &mut Vec<u8>| {
            os::return_freed_memory();
            pool.write_body(slot, label, body)
        };
        if self.ram.put(label, bytes, self.tenancies[slot].owner.is_for_disk, fill) {
            self.pace.ram.learn(bytes, started.elapsed());
        }
    }

    fn remove(&mut self, is_unwanted: impl Fn(&Label) -> bool) {
        self.ram.remove(&is_unwanted);
        if let Some(Err(error)) = self.disk.as_mut().map(|disk| disk.remove(is_unwanted)) {
            eprintln!("The saved contexts could not be removed: {error}");
        }
    }
}

fn ram_bytes(settings: &Settings) -> u64 {
    u64::from(settings.get(&keys::CACHE_RAM).unwrap_or(0)) * MIB
}

fn key_of(scales: &[f32]) -> String {
    let mut hasher = DefaultHasher::new();
    scales.iter().for_each(|scale| hasher.write_u32(scale.to_bits()));
    if scales.is_empty() { String::new() } else { format!("-{:016x}", hasher.finish()) }
}
