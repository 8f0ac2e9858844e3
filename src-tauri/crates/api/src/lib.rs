//! An HTTP API in OpenAI's and Anthropic's shapes. Sockets are served on one async thread, and each request
//! that has a place in the queue gets a plain thread, on which it calls the use cases.

mod anthropic;
mod call;
mod constraints;
mod embeddings;
mod errors;
mod generation;
mod guard;
mod models;
mod openai;
mod reading;
mod sampling;
mod server;
mod unsupported;

pub use openai::request_from_json;
pub use server::start;
