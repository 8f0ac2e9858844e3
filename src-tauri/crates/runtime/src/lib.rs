//! Everything between settings and a loaded model, for the window, the command line and the API alike.
//!
//! A [`ModelSpec`] names a model and how to load it. [`Runtime::acquire`] is the one way to have it loaded, and
//! gives a [`Lease`]. The [`scheduler`] decides whose turn it is, and the [`ledger`] what fits beside what.

mod awake;
mod catalog;
mod check;
pub mod contexts;
mod counting;
mod driver;
mod host;
mod installation;
mod instance;
mod launch;
pub mod ledger;
mod monitor;
mod planning;
mod remedies;
mod running;
mod runtime;
pub mod scheduler;
mod spec;
mod tuning;

pub use awake::Awake;
pub use catalog::Catalog;
pub use check::{CheckStage, CheckStatus, remembered_check};
pub use driver::{Client, Lease, Options, Usage, replaced};
pub use host::Host;
pub use installation::Installation;
pub use instance::{Death, Instance, Instances, Stage};
pub use ledger::InstanceId;
pub use monitor::Sample;
pub use planning::{Planned, Proposal, Survey, can_be_overruled, measured_bytes, reading_of};
pub use running::{Activity, Running};
pub use runtime::Runtime;
pub use spec::{ModelSpec, Purpose, Room};
pub use tuning::{DEFAULT_TUNE_SECONDS, Tune, TuneProgress};
