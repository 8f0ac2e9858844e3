//! What a batch of each size costs on this machine, learned from the decodes of real replies.
//!
//! A machine's speed drifts, and falls as the context fills, so times from different moments cannot be
//! compared. A Kalman filter over logarithms keeps the two apart: one state is the present time of a
//! single token, and the others are the cost of each batch size as a multiple of it.

use std::array::from_fn;

/// The sizes that are learned and chosen from. Kernels work in tiles of 2, 4 or 8 rows.
pub(super) const SIZES: [usize; 13] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 129];
const STATES: usize = SIZES.len();

// Standard deviations, of natural logarithms.
const TIMING_NOISE: f64 = 0.15;
const DRIFT_PER_TOKEN: f64 = 0.03;
const SLOPE_DOUBT: f64 = 0.7;
/// Any batch may run on other kernels than a single token does.
const KERNEL_DOUBT: f64 = 0.15;
const SIZE_DOUBT: f64 = 0.1;
/// The share of the first doubt that returns with each decode, so that a wrong lesson is unlearned.
const FORGETTING: f64 = 0.002;
/// A decode that is this much slower than expected was probably interrupted, and says little of the next.
const INTERRUPTED: f64 = 0.4;
/// How many deviations of doubt count in a size's favour, so that it gets tried.
const OPTIMISM: f64 = 0.5;
/// The share of a new timing in a cost that is a plain running mean.
pub(super) const COST_LEARNING: f64 = 0.2;

type Matrix = [[f64; STATES]; STATES];

#[derive(Debug, Clone)]
pub struct Costs {
    /// First the seconds of one token, then each larger size's multiple of that.
    logs: [f64; STATES],
    covariance: Matrix,
    first_doubt: Matrix,
    is_timed: bool,
    /// What the plain step after a draft takes beyond another, in single tokens. A GPU replays a captured graph
    /// only while the size of the batch stays the same. None on a CPU.
    after_draft: Option<f64>,
}

impl Costs {
    /// What is usual before anything is measured. Each further token of a batch wakes other experts.
    pub fn standard(is_on_gpu: bool, has_experts: bool) -> Self {
        let slope = if is_on_gpu { 0.08 } else { 0.28 } * if has_experts { 2.0 } else { 1.0 };
        let multiples = SIZES.map(|size| 1.0 + slope * (size - 1) as f64);
        let from_slope = multiples.map(|multiple| SLOPE_DOUBT * (1.0 - 1.0 / multiple));
        let first_doubt = from_fn(|row| {
            from_fn(|column| match (row, column) {
                (0, _) | (_, 0) => 0.0,
                _ => {
                    let own = if row == column { SIZE_DOUBT.powi(2) } else { 0.0 };
                    from_slope[row] * from_slope[column] + KERNEL_DOUBT.powi(2) + own
                }
            })
        });
        Self {
            logs: multiples.map(f64::ln),
            covariance: first_doubt,
            first_doubt,
            is_timed: false,
            after_draft: is_on_gpu.then_some(0.0),
        }
    }

    /// None until a decode has been timed.
    pub fn token_seconds(&self) -> Option<f64> {
        self.is_timed.then(|| self.logs[0].exp())
    }

    /// In single tokens, and a little less while it is in doubt.
    pub fn of_batch(&self, size: usize) -> f64 {
        let mut weights = weights(size);
        weights[0] = 0.0;
        let variance = dot(&weights, &self.covariance.map(|row| dot(&row, &weights)));
        (dot(&weights, &self.logs) - OPTIMISM * variance.max(0.0).sqrt()).exp().max(1.0)
    }

    pub fn after_draft(&self) -> Option<f64> {
        self.after_draft.map(|cost| cost.max(0.0))
    }

    pub fn learn_after_draft(&mut self, seconds: f64) {
        if let (Some(token_seconds), Some(cost)) = (self.token_seconds(), &mut self.after_draft) {
            *cost += COST_LEARNING * (seconds / token_seconds - 1.0 - *cost);
        }
    }

    pub fn learn(&mut self, size: usize, seconds: f64) {
        let seen = seconds.max(1e-9).ln();
        if !self.is_timed {
            // The first decode also warms things up, so the next few outweigh it.
            let of_token = seen - dot(&weights(size), &self.logs);
            (self.logs[0], self.covariance[0][0], self.is_timed) = (of_token, 0.25, true);
            return;
        }
        self.covariance[0][0] += DRIFT_PER_TOKEN.powi(2) * self.of_batch(size);
        let weights = weights(size);
        let spread = self.covariance.map(|row| dot(&row, &weights));
        let surprise = seen - dot(&weights, &self.logs);
        let noise = if surprise > INTERRUPTED { surprise } else { TIMING_NOISE };
        let variance = dot(&weights, &spread) + noise.powi(2);
        self.logs = from_fn(|state| self.logs[state] + spread[state] / variance * surprise);
        self.covariance = from_fn(|row| {
            from_fn(|column| {
                let left = self.covariance[row][column] - spread[row] * spread[column] / variance;
                left + FORGETTING * (self.first_doubt[row][column] - left)
            })
        });
    }
}

/// How the logarithm of a batch's time is made up of the states.
fn weights(size: usize) -> [f64; STATES] {
    let above = SIZES.iter().position(|known| *known >= size).unwrap_or(STATES - 1).max(1);
    let [lower, upper, size] = [SIZES[above - 1], SIZES[above], size].map(|size| (size as f64).ln());
    let mut weights = [0.0; STATES];
    weights[above] = (size - lower) / (upper - lower);
    weights[above - 1] = 1.0 - weights[above];
    weights[0] = 1.0;
    weights
}

fn dot(left: &[f64; STATES], right: &[f64; STATES]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}
