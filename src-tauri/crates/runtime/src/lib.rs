//! Everything between settings and a loaded model, for the window, the command line and the API alike.
//!
//! A [`ModelSpec`] names a model and how to load it. [`Runtime::acquire`] is the one way to have it loaded, and
//! gives a [`Lease`]. The [`scheduler`] decides whose turn it is, and the [`ledger`] what fits beside what.

mod activity;
mod awake;
mod catalog;
mod check;
pub mod contexts;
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
mod speed;
mod tokenizer;
mod tuning;

pub use activity::Activity;
pub use awake::Awake;
pub use catalog::Catalog;
pub use check::{CheckStage, CheckStatus, check_for_agents, remembered_check};
pub use driver::{Client, Lease, Options, Usage, replaced};
pub use host::Host;
pub use installation::Installation;
pub use instance::{Death, Instance, Instances, Stage};
pub use ledger::InstanceId;
pub use monitor::Sample;
pub use planning::{Planned, Proposal, Survey, can_be_overruled, measured_bytes, reading_of};
pub use running::Running;
pub use runtime::Runtime;
pub use spec::{ModelSpec, Purpose, Room};
pub use speed::{Calibration, Forecast};
pub use tokenizer::Tokenizer;
pub use tuning::{DEFAULT_TUNE_SECONDS, Tune, TuneProgress};
