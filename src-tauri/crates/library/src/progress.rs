//! How long work reports its progress.

use std::fmt;

use serde::Serialize;
use ts_rs::TS;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stage {
    Downloading,
    /// A wait within a download, whose count of bytes stands still meanwhile.
    Retrying(Retry),
    Converting,
    Unpacking,
}

/// A wait for the next try, after a fault that may pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Retry {
    /// To follow a colon, as in "the server answered 503 Service Unavailable".
    pub cause: String,
    /// The length of the whole wait.
    pub seconds: u64,
    pub seconds_left: u64,
}

impl Stage {
    pub fn retry(&self) -> Option<&Retry> {
        if let Self::Retrying(retry) = self { Some(retry) } else { None }
    }
}

impl fmt::Display for Retry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Trying again in {}: {}.", in_words(self.seconds_left), self.cause)
    }
}

pub(crate) fn in_words(seconds: u64) -> String {
    match seconds {
        1 => "1 second".into(),
        0..=600 => format!("{seconds} seconds"),
        _ => format!("{} minutes", seconds.div_ceil(60)),
    }
}

/// Sent for every chunk, so a listener that draws should throttle. Each stage counts from zero.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Progress {
    pub stage: Stage,
    pub done_bytes: u64,
    pub total_bytes: u64,
}
