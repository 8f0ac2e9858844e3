//! MCP servers: their usual configuration, and a blocking client for their tools.

mod config;
mod server;

pub use config::{Address, parse_servers};
pub use server::Server;
