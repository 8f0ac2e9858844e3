//! Hugging Face, or a mirror of it: searching, reading headers from afar, and downloading.

mod address;
mod api;
mod asset;
mod back_off;
mod connection;
mod download;
mod order;
mod outline;
mod part;
mod space;
mod suggestions;
mod variants;
mod versions;

use std::time::Duration;

use plimsoll_core::units::GIB;

pub use address::Address;
pub use api::{Hit, SearchPage};
pub use asset::Asset;
pub(crate) use connection::Stop;
pub(crate) use download::Download;
pub use download::is_intact;
pub use order::{HubFile, Order, is_plain_name};
pub use outline::Outline;
pub use part::Claim;
pub use space::check_space;
pub use suggestions::{Suggestion, suggestions};
pub use variants::{Offer, Variant, has_tag};
pub use versions::Placement;

#[derive(Clone)]
pub struct Hub {
    pub endpoint: String,
    /// How long a connection may deliver nothing. A slow download is never timed out.
    pub patience: Duration,
    /// The wait after a fault that may pass. It grows with each try that gets no further.
    pub first_pause: Duration,
    /// The most that one request asks for. The hub's file servers refuse to send over 50 GB at once.
    pub range_bytes: u64,
    /// Sent to the endpoint's own scheme, host and port, and nowhere else.
    pub token: Option<String>,
}

impl Hub {
    pub fn new(endpoint: &str) -> Self {
        let endpoint = endpoint.trim().trim_end_matches('/').to_owned();
        Self {
            endpoint,
            patience: Duration::from_secs(30),
            first_pause: Duration::from_secs(1),
            range_bytes: GIB,
            token: None,
        }
    }

    /// Hugging Face, or the mirror that `HF_ENDPOINT` names. It has no token yet.
    pub fn from_environment() -> Self {
        let mirror = std::env::var("HF_ENDPOINT").ok().filter(|endpoint| !endpoint.trim().is_empty());
        Self::new(mirror.as_deref().unwrap_or("https://huggingface.co"))
    }
}

impl std::fmt::Debug for Hub {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hub").field("endpoint", &self.endpoint).finish_non_exhaustive()
    }
}
