//! Model files: finding them, reading GGUF headers, converting checkpoints and downloading. Every call blocks.

mod adapters;
mod anatomy;
mod blanks;
pub mod catalogue;
mod convert;
mod drafters;
mod files;
pub mod gguf;
pub mod hub;
mod inspect;
mod moved;
mod ollama;
mod progress;
mod shards;
mod starter;

pub use blanks::check_for_blanks;
pub use convert::convert;
pub use drafters::{MAX_FILES_SEARCHED, drafters_beside};
pub use hub::Hub;
pub use inspect::{inspect, inspect_target, name_by_path};
pub use moved::{following_moves, in_snapshot_of, is_same_file, moved_to, ollama_names, stands_for};
pub use progress::{Progress, Retry, Stage};
pub use shards::{ModelFile, files_by_name};
pub use starter::{
    EMBEDDER, RemoteFile, Repository, SMOLLM2_TOKENIZER, SMOLLM2_TOKENIZER_CONFIG, STARTER, Starter,
    get_starter, get_starter_from,
};
