//! What a window keeps between clicks. Each subject has one owner, and [`App`] only holds them together:
//! `commands.rs` passes what the page asks to its subject, and `actions.rs` has what takes several.

mod actions;
mod agents;
mod api;
mod app;
mod bars;
mod chat_model;
mod commands;
mod diagnostics;
mod downloads;
mod form;
mod hub;
mod library;
mod live;
mod loaded_models;
mod notices;
mod page;
mod plain_secrets;
mod plans;
mod preferences;
mod speeds;
mod start;
mod terminal;
mod transfer;
mod tune;
mod view;

pub use actions::{open_dropped, open_model};
pub use app::App;
pub use commands::{Answers, Command, run};
pub use start::open;
pub use view::Event;
