//! MCP servers: their usual configuration, its secrets, and a client for their tools.

mod config;
mod environment;
#[cfg(unix)]
mod login_shell;
mod placeholders;
mod redaction;
mod secrets;
mod server;
mod tool_list;
mod transport;

pub use config::{Address, parse_servers};
pub use environment::Environment;
pub use secrets::{HIDDEN, replace_secrets, secrets_of};
pub use server::Server;

/// A reason completes a sentence of its caller's.
type Outcome<T> = Result<T, String>;

/// For the patterns that are written in this crate.
fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the pattern is well-formed")
}
