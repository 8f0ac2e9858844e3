//! The use cases. [`Proposal`], [`Launch`] and [`Running`] take settings to a plan and then to a loaded model,
//! for every front end. [`Check`] tries it, and [`Tune`] races settings. [`window::App`] adds what a window keeps
//! between clicks.

pub mod attachments;
mod awake;
pub mod bug_report;
mod contexts;
mod embedder;
mod exporting;
mod hub_token;
mod importing;
mod keyring;
mod launch;
mod library;
mod limit;
mod planning;
mod remedies;
mod running;
mod secrets;
pub use plimsoll_store::text_file;
mod check;
mod tuning;
pub mod window;

pub use awake::Awake;
pub use check::Check;
pub use contexts::SavedContexts;
pub(crate) use embedder::Embedder;
pub use exporting::{ExportFormat, export};
pub use hub_token::{TokenKept, hub, set_hub_token};
pub use importing::{import, import_file};
pub use launch::Launch;
pub use library::{Library, largest_context};
pub use planning::{Occupant, Prober, Proposal, Survey};
pub use running::Running;
pub use tuning::{DEFAULT_TUNE_SECONDS, Tune, TuneProgress};
