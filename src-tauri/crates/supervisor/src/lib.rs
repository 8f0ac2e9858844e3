//! The app's side of the engine process. llama.cpp aborts on a failed assertion or a lost device;
//! here that becomes a [`Failure`](plimsoll_core::Failure), and the app lives on.

mod apart;
mod connection;
mod engine;
#[cfg(windows)]
#[expect(unsafe_code, reason = "calls into Windows")]
mod job;
mod log;
mod memory_kills;
mod process;
mod watchdog;

use std::path::PathBuf;

pub use apart::set_apart;
pub use engine::{Engine, Generation, Paused, Progress};
pub use log::LogSink;
pub use plimsoll_protocol::{Answer, Client, OnDisk, Query, TextQuery, Tokenizer, Upkeep};

/// The engine that was installed with the running program: beside it, or in a Linux package's `lib`.
pub fn installed_engine() -> PathBuf {
    let name = format!("plimsoll-engine{}", std::env::consts::EXE_SUFFIX);
    let program = std::env::current_exe().unwrap_or_default();
    let beside = program.with_file_name(&name);
    let packaged = program.ancestors().nth(2).map(|prefix| prefix.join("lib/plimsoll").join(name));
    packaged.filter(|packaged| !beside.exists() && packaged.exists()).unwrap_or(beside)
}
