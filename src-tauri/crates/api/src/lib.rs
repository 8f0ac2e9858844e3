//! An HTTP API over the runtime. Each dialect reads its requests into one [`generation::Asked`], and writes the reply
//! in its own shape. It knows nothing of a window: whoever starts it says in a [`Setup`] which models are the user's own.

mod anthropic;
mod call;
mod constraints;
mod counting;
mod dialect;
mod embeddings;
mod generation;
mod guard;
mod llama_server;
mod log;
mod metrics;
mod models;
mod names;
mod ollama;
mod open_requests;
mod openai;
mod reading;
mod responses;
mod sampling;
mod server;
mod service;
mod streaming;
mod unsupported;

pub use log::{LoggedRequest, RequestLog};
pub use names::{Setup, Target, served_name};
pub use open_requests::OpenRequest;
pub use openai::request_from_json;
pub use server::Server;
pub use service::{Api, Owner};
