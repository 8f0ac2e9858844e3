//! What an engine's KV cache and its saved contexts hold.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct CacheMap {
    pub context_tokens: u32,
    /// A token that several sequences share counts once.
    pub used_tokens: u32,
    pub slots: u32,
    /// Those that hold tokens or are about to, by slot.
    pub sequences: Vec<MappedSequence>,
    /// Requests that the engine has, and that wait for a slot or for room.
    pub waiting_requests: u32,
    pub in_ram: SavedShare,
    /// Of this model with these settings. None if it writes no files.
    pub on_disk: Option<SavedShare>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct MappedSequence {
    pub slot: u32,
    pub state: SequenceState,
    /// Whom it was last read for.
    pub client: String,
    pub chat: Option<i64>,
    pub tokens: u32,
    /// How many of its first tokens lie in cells that another sequence uses too.
    pub shared_tokens: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum SequenceState {
    Reading,
    Writing,
    /// Its request has ended, and it is kept for the next one.
    Idle,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct SavedShare {
    pub contexts: u32,
    pub tokens: u64,
    pub bytes: u64,
    pub most_bytes: u64,
}
