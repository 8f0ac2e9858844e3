//! What the window and the command line share above the runtime: the user's library, import and export, agents,
//! and bug reports. [`window`] adds what a window keeps between clicks.

pub mod agents;
pub mod bug_report;
mod exporting;
mod hub_token;
mod importing;
mod library;
pub mod window;

pub use exporting::{ExportFormat, export};
pub use hub_token::{TokenKept, hub, set_hub_token};
pub use importing::{import, import_file};
pub use library::{Library, largest_context};
