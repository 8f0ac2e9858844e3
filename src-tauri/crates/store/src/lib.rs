//! What outlives a run: chats, presets, preferences and the log, under one data folder. Every call blocks.

mod chats;
mod copies;
mod files;
mod home;
pub mod keyring;
mod library;
mod load_records;
mod lock;
mod log;
mod measurements;
mod preferences;
mod presets;
mod privacy;
mod record;
pub mod secrets;
mod servers;
pub mod text_file;
mod tool_servers;

pub use chats::{
    AttachedFile, Attachment, Call, CallResult, CallStatus, Chat, ChatHit, ChatSummary, Chats, Draft,
    MOST_CHAT_HITS, Message, Project, ReplyState, UpgradeBackup, newer_data,
};
pub use copies::KeptCopy;
pub use home::Home;
pub use library::LibraryRecord;
pub use load_records::{LoadRecord, LoadRecordGuard};
pub use log::{EngineLog, LogLines, LogWriter};
pub use measurements::Measurements;
pub use preferences::{ApiSettings, Preferences, ZOOM_PERCENTS};
pub use presets::{MAX_NAME_CHARS, Preset, Presets, Problem};
pub use record::Record;
pub use servers::{FoundServer, ListedServer};
pub use tool_servers::{ToolServer, ToolServers};
