//! MCP servers: their usual configuration, its secrets, and a client for their tools.

mod account;
mod config;
mod environment;
#[cfg(unix)]
mod login_shell;
mod placeholders;
mod redaction;
mod secrets;
mod server;
mod sign_in;
mod tool_list;
mod transport;

pub use account::Account;
pub use config::{Address, parse_servers};
pub use environment::Environment;
pub use secrets::{HIDDEN, replace_secrets, secrets_of};
pub use server::{Output, Server};
pub use sign_in::SignIn;

/// A reason completes a sentence of its caller's.
type Outcome<T> = Result<T, String>;

/// For the patterns that are written in this crate.
fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the pattern is well-formed")
}
