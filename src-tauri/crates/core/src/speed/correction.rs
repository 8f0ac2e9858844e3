//! What real replies say about a prediction.

use serde::{Deserialize, Serialize};

use super::{Predictor, Work};
use crate::chat::Usage;
use crate::units::{bytes, speed};

/// Fewer tokens are over too soon to be timed.
const LEAST_READ_TOKENS: u32 = 96;
const LEAST_WRITTEN_TOKENS: u32 = 16;
/// The share of a new reply in what is known. A very slow one was probably disturbed.
const LEARNING: f64 = 0.5;
const LEARNING_FROM_SLOW: f64 = 0.2;

/// Real speeds as multiples of the predicted ones.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Correction {
    pub reading: Option<f64>,
    pub writing: Option<f64>,
    /// The last reply was far slower than this says.
    pub is_in_doubt: bool,
}

/// The speeds of one reply that had the model to itself, with the work that each was for.
pub struct Observed {
    reading: Option<(Work, f64)>,
    /// The work of one token, and its seconds without speculation.
    writing: Option<(Work, f64)>,
}

/// How the computer was at the end of a slow reply.
#[derive(Debug, Default)]
pub struct Circumstances {
    pub spilled_bytes: Option<u64>,
    pub is_short_of_ram: bool,
    pub is_busy_otherwise: bool,
    pub is_saving_power: bool,
    pub is_on_vulkan: bool,
}

impl Observed {
    pub fn is_telling(usage: &Usage) -> bool {
        usage.generated_tokens >= LEAST_WRITTEN_TOKENS
            || usage.prompt_tokens >= usage.reused_tokens + LEAST_READ_TOKENS
    }

    pub fn of(usage: &Usage, predictor: &Predictor) -> Self {
        let read = usage.prompt_tokens.saturating_sub(usage.reused_tokens);
        let reading = (read >= LEAST_READ_TOKENS && usage.prompt_seconds > 0.0)
            .then(|| (predictor.reading(usage.reused_tokens, read), usage.prompt_seconds));
        let gain = if usage.drafted_tokens > 0 { usage.estimated_gain } else { Some(1.0) };
        let speed = usage.tokens_per_second().filter(|_| usage.generated_tokens >= LEAST_WRITTEN_TOKENS);
        let depth = usage.prompt_tokens + usage.generated_tokens / 2;
        Self {
            reading,
            writing: gain.zip(speed).map(|(gain, speed)| (predictor.writing(depth), gain / speed)),
        }
    }

    /// `seconds` answers how long some work is predicted to take.
    pub fn against(&self, mut seconds: impl FnMut(&Work) -> Option<f64>) -> Correction {
        let [reading, writing] = [&self.reading, &self.writing]
            .map(|part| part.as_ref().and_then(|(work, real)| Some(seconds(work)? / real)));
        Correction { reading, writing, is_in_doubt: false }
    }

    pub fn tokens_per_second(&self) -> Option<f64> {
        self.writing.as_ref().map(|(_, seconds)| 1.0 / seconds)
    }
}

impl Correction {
    /// Of reading and of writing.
    pub fn factors(self) -> [f64; 2] {
        [self.reading, self.writing].map(|factor| factor.unwrap_or(1.0))
    }

    /// With what `other` knows and this does not.
    pub fn or(self, other: Self) -> Self {
        Self { reading: self.reading.or(other.reading), writing: self.writing.or(other.writing), ..self }
    }

    pub fn learn(self, seen: Self) -> Self {
        let learn = |known: Option<f64>, seen: Option<f64>| {
            let Some(seen) = seen else { return known };
            let before = known.unwrap_or(1.0);
            let share =
                if is_slow(seen, before) { LEARNING_FROM_SLOW } else { known.map_or(1.0, |_| LEARNING) };
            Some(before * (seen / before).powf(share))
        };
        let is_in_doubt = seen.writing.map_or(self.is_in_doubt, |seen| is_slow(seen, self.factors()[1]));
        Self {
            reading: learn(self.reading, seen.reading),
            writing: learn(self.writing, seen.writing),
            is_in_doubt,
        }
    }
}

pub fn is_slow(speed: f64, expected: f64) -> bool {
    speed < expected / 2.0
}

/// For a reply that [`is_slow`]. Both speeds are in tokens a second.
pub fn slow_reply(real: f64, expected: f64, circumstances: &Circumstances) -> String {
    let Circumstances { spilled_bytes, is_short_of_ram, is_busy_otherwise, is_saving_power, is_on_vulkan } =
        circumstances;
    let cause = match spilled_bytes {
        Some(spilled) => format!(
            "The graphics card is full, and {} of the model has spilled into RAM. Close other programs that use the card, \
             and load the model again.",
            bytes(*spilled)
        ),
        None if *is_short_of_ram => {
            "RAM is nearly full, so the system is probably swapping. Close other programs, or use a smaller context.".into()
        }
        None if *is_busy_otherwise => "Another program or another model is using the processor.".into(),
        None if *is_saving_power => {
            "This computer is on its battery or in a power-saving mode. Plug it in, or choose a faster mode.".into()
        }
        None if *is_on_vulkan => "The graphics driver has to prepare each kind of work when it first meets it, so the \
            first replies after a load can be slow. If later ones are too, another program may be using the card."
            .into(),
        None => "No cause shows now. Another program may have been busy, or the computer may be too hot.".into(),
    };
    format!(
        "This reply came at {} tokens a second, where about {} were expected. {cause}",
        speed(real),
        speed(expected)
    )
}
