//! Entries as people paste them, and real servers made with the protocol's own SDK.

mod entries;
#[cfg(unix)]
mod servers;
