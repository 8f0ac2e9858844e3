//! The small graphs that the engine times, and work as a number of runs of each.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Heads;
use crate::units::MIB;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kernel {
    /// One square matrix, which is in no cache of the processor, times so many tokens.
    Matmul { kind: u32, side: u32, tokens: u32, is_routed: bool, may_repack: bool },
    /// So many tokens, each attending to all `cells` of one layer's cache.
    Attention { heads: Heads, cache_types: [String; 2], is_flash: bool, cells: u32, tokens: u32 },
    /// The rest of a layer of [`Kernel::LAYER_WIDTHS`]: norms, positions, activations and sums.
    Layer { tokens: u32 },
    /// Handing a device a token's state, and waiting for it to come back.
    Exchange,
    /// [`Kernel::UPLOAD_BYTES`] from RAM to the device.
    Upload { is_pinned: bool },
}

impl Kernel {
    /// Of its hidden state, and of its feed-forward network.
    pub const LAYER_WIDTHS: [u32; 2] = [1024, 3072];
    pub const UPLOAD_BYTES: u64 = 16 * MIB;
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Run {
    pub device: String,
    /// 0 on any device but the CPU.
    pub threads: u32,
    pub kernel: Kernel,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub seconds: f64,
    /// Other programs had a share of its cores meanwhile.
    pub was_disturbed: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Work {
    pub runs: BTreeMap<Run, f64>,
    /// What no kernel covers.
    pub other_seconds: f64,
}

impl Work {
    pub(super) fn add(&mut self, run: Run, count: f64) {
        if count > 0.0 {
            *self.runs.entry(run).or_default() += count;
        }
    }

    pub(super) fn times(mut self, factor: f64) -> Self {
        self.runs.values_mut().chain([&mut self.other_seconds]).for_each(|count| *count *= factor);
        self
    }

    /// None if the time of any of its runs is unknown.
    pub fn seconds(&self, mut of_run: impl FnMut(&Run) -> Option<f64>) -> Option<f64> {
        self.runs.iter().try_fold(self.other_seconds, |sum, (run, count)| Some(sum + of_run(run)? * count))
    }
}
