//! The chats of a window. One [`Actor`](plimsoll_tasks::Actor) owns a [`ChatState`], and each module has the
//! functions of one subject. Those that take the state run on its thread. Those that take the actor are async, and
//! wait for a model, a file or the keyring without holding the others up.

mod answering;
pub mod calls;
pub mod comparison;
pub mod contexts;
pub mod documents;
pub mod drafts;
mod events;
pub mod files;
pub mod indexing;
pub mod list;
pub mod messages;
pub mod projects;
mod prompts;
pub mod read_ahead;
pub mod replies;
mod state;
pub mod summaries;
pub mod tools;
pub mod upkeep;

pub use events::{ChatEvent, LiveReply};
pub use prompts::open_turns;
pub use state::{ChatState, Speaker, Window};
