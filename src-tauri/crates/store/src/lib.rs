//! What outlives a run: chats, presets and preferences, under one data folder. Every call blocks.

mod chats;
mod files;
mod home;
mod measurements;
mod preferences;
mod presets;

pub use chats::{Chat, ChatSummary, Chats, MAX_TITLE_CHARS, Message, ReplyState};
pub use home::Home;
pub use measurements::Measurements;
pub use preferences::Preferences;
pub use presets::{MAX_NAME_CHARS, Preset, Presets, Problem};
