//! Decides which models are loaded, and what fits beside what.

pub mod ledger;
pub mod scheduler;
