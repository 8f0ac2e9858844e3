//! The last five minutes of readings.

use std::collections::VecDeque;

use crate::Readings;

pub(crate) const KEPT_SECONDS: f64 = 300.0;

#[derive(Debug, Clone, PartialEq)]
pub struct Sample {
    /// On the caller's monotonic clock.
    pub seconds: f64,
    pub readings: Readings,
    pub cached_tokens: Option<u32>,
    pub context_tokens: Option<u32>,
    pub tokens_per_second: Option<f64>,
}

#[derive(Debug, Clone, Default)]
pub struct History {
    /// Oldest first.
    pub(crate) samples: VecDeque<Sample>,
}

impl History {
    pub fn push(&mut self, sample: Sample) {
        let kept = sample.seconds - KEPT_SECONDS..=sample.seconds;
        self.samples.retain(|earlier| kept.contains(&earlier.seconds));
        self.samples.push_back(sample);
    }
}
