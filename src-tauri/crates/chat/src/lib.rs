//! The chats of a window. One [`Actor`](plimsoll_tasks::Actor) owns a [`ChatState`], and each module has the
//! functions of one subject. Those that take the state run on its thread. Those that take the actor are async, and
//! wait for a model, a file or the keyring without holding the others up.

pub mod calls;
pub mod comparison;
pub mod contexts;
pub mod drafts;
mod events;
pub mod files;
pub mod list;
pub mod messages;
mod prompts;
pub mod read_ahead;
pub mod replies;
mod state;
pub mod tools;
pub mod upkeep;

pub use events::{ChatEvent, LiveReply};
pub use prompts::open_turns;
pub use state::{ChatState, Speaker, Window};
