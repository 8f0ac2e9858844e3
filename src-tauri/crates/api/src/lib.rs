//! An HTTP API in OpenAI's and Anthropic's shapes, over the runtime. It knows nothing of a window: whoever starts
//! it says in a [`Setup`] which models are the user's own.

mod anthropic;
mod call;
mod constraints;
mod embeddings;
mod errors;
mod generation;
mod guard;
mod log;
mod models;
mod names;
mod openai;
mod reading;
mod sampling;
mod server;
mod service;
mod unsupported;

pub use log::{LoggedRequest, RequestLog};
pub use names::{Setup, Target, served_name};
pub use openai::request_from_json;
pub use server::Server;
pub use service::{Api, Owner};
