//! Whether copying a context is quicker than reading its tokens.

use std::time::Duration;

use plimsoll_contexts::Label;

use crate::pool::Pool;

/// Fewer are read in about the time of one token, which no copy is worth.
pub const LEAST_TOKENS: usize = 32;
/// The time of a smaller copy is mostly fixed costs.
const TELLING_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy)]
pub struct Speed {
    bytes_per_second: f64,
}

pub struct Pace {
    pub ram: Speed,
    pub disk: Speed,
}

/// Until they are measured: a graphics card's bus, and a SATA SSD.
impl Default for Pace {
    fn default() -> Self {
        Self { ram: Speed { bytes_per_second: 2e9 }, disk: Speed { bytes_per_second: 5e8 } }
    }
}

impl Speed {
    pub fn learn(&mut self, bytes: u64, time: Duration) {
        if bytes >= TELLING_BYTES {
            self.bytes_per_second =
                (self.bytes_per_second * bytes as f64 / time.as_secs_f64().max(1e-4)).sqrt();
        }
    }

    /// The seconds that copying `bytes` saves over reading `tokens`, if it saves any.
    pub fn gain(self, pool: &Pool, label: &Label, tokens: usize, bytes: u64) -> Option<f64> {
        let timings = &pool.target().timings;
        let known = timings.seconds_per_batched_token().or(label.seconds_per_token);
        let reading =
            known.map_or_else(|| timings.expected_seconds(tokens), |seconds| seconds * tokens as f32);
        Some(f64::from(reading) - bytes as f64 / self.bytes_per_second)
            .filter(|gain| tokens >= LEAST_TOKENS && *gain > 0.0)
    }
}
