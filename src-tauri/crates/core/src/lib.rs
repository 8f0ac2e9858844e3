//! What Plimsoll knows and decides, as plain data and pure functions. No I/O, clock or threads.

pub mod cache_map;
pub mod cards;
pub mod chat;
pub mod check;
#[cfg(feature = "decoding")]
pub mod decoding;
pub mod diagnosis;
mod failure;
pub mod history;
pub mod images;
pub mod memory;
pub mod model;
pub mod overflow;
pub mod plan;
pub mod report;
pub mod rules;
pub mod settings;
pub mod speculation;
pub mod speed;
pub mod text_stream;
pub mod tokens;
pub mod tools;
pub mod tune;
pub mod units;

pub use failure::{Code, Failure, Fix, Overflow, Phase, Result};
pub use settings::{Settings, Value, keys};
