//! How fast a plan will be. A token's work is counted in runs of a few small kernels, from the model's tensors and where
//! they lie. The engine times those kernels on this machine's devices, so no model has to be loaded.

mod anatomy;
mod correction;
mod kernel;
mod predictor;
mod route;

use serde::Serialize;

pub use anatomy::{Anatomy, Attention, Heads, Matrix};
pub use correction::{Circumstances, Correction, Observed, is_slow, slow_reply};
pub use kernel::{Kernel, Run, Timing, Work};
pub use predictor::Predictor;

use crate::units::{grouped, speed};

/// The prompt whose wait is given for an empty context.
pub const USUAL_PROMPT_TOKENS: u32 = 512;

/// Before speculation, and for one reply at a time.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Speed {
    /// How many tokens the context holds already.
    pub depth: u32,
    pub prompt_tokens_per_second: f64,
    pub generation_tokens_per_second: f64,
    pub prompt_range: [f64; 2],
    pub generation_range: [f64; 2],
    /// For reading a prompt of `depth` tokens, or of 512 if that is more, into an empty context.
    pub first_token_seconds: f64,
    pub basis: Basis,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// The devices were timed while other programs were busy.
    Rough,
    Predicted,
    /// Replies of this model with these settings have corrected it.
    Measured,
}

impl Basis {
    /// The factor by which the truth may lie to either side.
    fn doubt(self) -> f64 {
        match self {
            Self::Rough => 1.7,
            Self::Predicted => 1.25,
            Self::Measured => 1.1,
        }
    }
}

impl Speed {
    /// `seconds` answers how long some work takes.
    pub fn predict(
        predictor: &Predictor,
        depth: u32,
        mut seconds: impl FnMut(&Work) -> Option<f64>,
    ) -> Option<Self> {
        let tokens = predictor.micro_batch().max(USUAL_PROMPT_TOKENS);
        let predicted = Self {
            depth,
            generation_tokens_per_second: 1.0 / seconds(&predictor.writing(depth))?,
            prompt_tokens_per_second: f64::from(tokens) / seconds(&predictor.reading(depth, tokens))?,
            first_token_seconds: seconds(&predictor.reading(0, depth.max(USUAL_PROMPT_TOKENS)))?,
            prompt_range: [0.0; 2],
            generation_range: [0.0; 2],
            basis: Basis::Predicted,
        };
        Some(predicted.corrected(Correction::default(), Basis::Predicted))
    }

    pub fn corrected(self, correction: Correction, basis: Basis) -> Self {
        let [reading, writing] = correction.factors();
        let (prompt, generation) =
            (self.prompt_tokens_per_second * reading, self.generation_tokens_per_second * writing);
        // Replies to short prompts say nothing of reading.
        let of_reading =
            if basis == Basis::Measured && correction.reading.is_none() { Basis::Predicted } else { basis };
        let range = |speed: f64, basis: Basis| [speed / basis.doubt(), speed * basis.doubt()];
        Self {
            prompt_tokens_per_second: prompt,
            generation_tokens_per_second: generation,
            prompt_range: range(prompt, of_reading),
            generation_range: range(generation, basis),
            first_token_seconds: self.first_token_seconds / reading,
            basis,
            ..self
        }
    }

    pub fn describe(&self) -> String {
        let range = |[low, high]: [f64; 2]| format!("{} to {}", speed(low), speed(high));
        let basis = match self.basis {
            Basis::Rough => {
                "This is a rough prediction, since other programs were busy while the devices were timed."
            }
            Basis::Predicted => "This is predicted from the speed of this computer's devices.",
            Basis::Measured => "This is measured from earlier replies with these settings.",
        };
        let context = match self.depth {
            0 => "an empty context".into(),
            depth => format!("{} tokens in the context", grouped(depth)),
        };
        format!(
            "With {context}, it writes {} tokens a second and reads {}. A prompt of {} tokens waits about {:.1} s for \
             its first token. {basis}",
            range(self.generation_range),
            range(self.prompt_range),
            grouped(self.depth.max(USUAL_PROMPT_TOKENS)),
            self.first_token_seconds
        )
    }
}

#[cfg(test)]
pub(crate) mod tests;
