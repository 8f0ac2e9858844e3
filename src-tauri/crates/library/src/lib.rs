//! Model files: reading GGUF headers, converting checkpoints and downloading. Every call blocks.

mod convert;
mod download;
mod files;
pub mod gguf;
mod inspect;
mod progress;
mod shards;
mod starter;

pub use convert::convert;
pub use download::{Hub, RemoteFile};
pub use inspect::{inspect, inspect_target};
pub use progress::{Cancel, Progress, Stage};
pub use shards::ModelFile;
pub use starter::{Repository, STARTER, Starter, get_starter, get_starter_from};
