//! Gathers what a plan needs: the files' headers, the devices with their free memory, and dry runs. All of it
//! blocks, as the planner asks for one dry run after another.

mod claims;
mod files;
mod free_memory;
mod neighbours;
mod packs;
mod proposal;
mod remarks;
pub(crate) mod resizing;
mod survey;
mod unusable;

pub(crate) use claims::held_bytes;
pub(crate) use files::{chat_model_of, read_chat_template};
pub use free_memory::{measured_bytes, reading_of};
pub use neighbours::Planned;
pub use proposal::{Proposal, can_be_overruled};
pub(crate) use remarks::fit_key;
pub use survey::Survey;
