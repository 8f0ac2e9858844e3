//! A chart's ranges, and round ticks along them.

use std::ops::Range;

use plimsoll_core::units::{self, GIB, MIB};

use crate::history::KEPT_SECONDS;

const MAX_STEPS: f64 = 4.0;
const MAX_POSITION_TICKS: usize = 8;
/// With fewer, a bar would be as wide as the chart.
const MIN_POSITIONS: usize = 4;

#[derive(Clone, Copy)]
pub enum Unit {
    Bytes,
    Tokens,
    TokensPerSecond,
}

pub struct Axes {
    pub across: Range<f64>,
    pub top: f64,
    pub across_ticks: Vec<(f64, String)>,
    pub value_ticks: Vec<(f64, String)>,
}

impl Axes {
    /// Positions across are seconds from now, so they are negative.
    pub fn over_time(covered_seconds: f64, unit: Unit, capacity: Option<f64>, peak: Option<f64>) -> Self {
        let (span_seconds, time_step) = match covered_seconds {
            ..=60.0 => (60.0, 30),
            ..=120.0 => (120.0, 60),
            _ => (KEPT_SECONDS, 60),
        };
        let ages = (0..=span_seconds as u32).step_by(time_step);
        let time_ticks = ages.map(|age| (-f64::from(age), time_label(age))).collect();
        Self::new(-span_seconds..0.0, time_ticks, unit, capacity, peak)
    }

    pub fn over_context(tokens: f64, top_bytes: f64) -> Self {
        Self::new(0.0..tokens.max(1.0), token_ticks(tokens), Unit::Bytes, Some(top_bytes), None)
    }

    pub fn over_depth(tokens: f64, peak_speed: f64) -> Self {
        Self::new(0.0..tokens.max(1.0), token_ticks(tokens), Unit::TokensPerSecond, None, Some(peak_speed))
    }

    /// Percentages over the positions from 1 on, with room for a bar at each.
    pub fn over_positions(count: usize) -> Self {
        let step = count.div_ceil(MAX_POSITION_TICKS).next_power_of_two();
        let labelled = (1..=count).filter(|position| *position == 1 || position % step == 0);
        Self {
            across: 0.5..count.max(MIN_POSITIONS) as f64 + 0.5,
            top: 100.0,
            across_ticks: labelled.map(|position| (position as f64, position.to_string())).collect(),
            value_ticks: steps_to(100.0, 25.0).map(|percent| (percent, format!("{percent}%"))).collect(),
        }
    }

    /// Speed over the least and the most memory. It does not start at 0, where the weights would
    /// crowd every point into one end, nor zoom in so far that a trifle looks like a difference.
    pub fn over_memory(range: Option<(u64, u64)>, peak_speed: Option<f64>) -> Self {
        let Some((least, most)) = range.map(|(least, most)| (least as f64, most as f64)) else {
            return Self::new(0.0..1.0, vec![], Unit::TokensPerSecond, None, None);
        };
        let margin = ((most - least) / 8.0).max(most / 20.0).max(2.0 * MIB as f64);
        let across = (least - margin).max(0.0)..most + margin;
        let step = Unit::Bytes.round_step(((across.end - across.start) / MAX_STEPS).max(MIB as f64));
        // A label at the very end would be cut off.
        let indexes = (across.start / step).ceil() as u64..=(across.end / step - 0.2) as u64;
        let label = |bytes: u64| match step as u64 {
            GIB.. => format!("{} GiB", bytes / GIB),
            _ => format!("{} MiB", units::grouped(bytes / MIB)),
        };
        let ticks = indexes.map(|index| index * step as u64).map(|bytes| (bytes as f64, label(bytes)));
        Self::new(across, ticks.collect(), Unit::TokensPerSecond, None, peak_speed)
    }

    fn new(
        across: Range<f64>,
        across_ticks: Vec<(f64, String)>,
        unit: Unit,
        capacity: Option<f64>,
        peak: Option<f64>,
    ) -> Self {
        let highest = capacity.into_iter().chain(peak).fold(0.0, f64::max);
        if highest <= 0.0 {
            return Self { across, top: 1.0, across_ticks, value_ticks: vec![(0.0, "0".into())] };
        }
        let step = unit.round_step(highest / MAX_STEPS);
        let top = if capacity == Some(highest) { highest } else { (highest / step).ceil() * step };
        let value_ticks = steps_to(top, step).map(|value| (value, unit.tick(value))).collect();
        Self { across, top, across_ticks, value_ticks }
    }
}

impl Unit {
    pub fn reading(self, value: f64) -> String {
        match self {
            Self::Bytes => units::bytes(value as u64),
            Self::Tokens if value == 1.0 => "1 token".into(),
            Self::Tokens => format!("{} tokens", units::grouped(value as u64)),
            Self::TokensPerSecond => format!("{value:.1} tok/s"),
        }
    }

    fn tick(self, value: f64) -> String {
        match self {
            Self::Bytes if value >= MIB as f64 && (value as u64).is_multiple_of(GIB) => {
                format!("{} GiB", value as u64 / GIB)
            }
            Self::Bytes if value > 0.0 => units::bytes(value as u64),
            _ => units::grouped(value as u64),
        }
    }

    /// The smallest round step that is at least this large. Memory and contexts come in powers of two.
    fn round_step(self, least: f64) -> f64 {
        let least = least.max(1.0);
        match self {
            Self::Bytes | Self::Tokens => least.log2().ceil().exp2(),
            Self::TokensPerSecond => {
                let decade = 10f64.powf(least.log10().floor());
                [1.0, 2.0, 5.0].into_iter().find(|factor| factor * decade >= least).unwrap_or(10.0) * decade
            }
        }
    }
}

fn token_ticks(most: f64) -> Vec<(f64, String)> {
    steps_to(most, Unit::Tokens.round_step(most / MAX_STEPS))
        .map(|tokens| (tokens, short_tokens(tokens)))
        .collect()
}

/// The end is always labelled, so a tick just before it gives way.
fn steps_to(end: f64, step: f64) -> impl Iterator<Item = f64> {
    let round = (0..).map(move |index| f64::from(index) * step);
    round.take_while(move |value| *value <= end - step / 2.0).chain([end])
}

/// `32768` as `32k`. It rounds down, so that it never promises more context than there is.
pub fn short_tokens(tokens: f64) -> String {
    match tokens as u32 {
        few @ ..1024 => few.to_string(),
        many => format!("{}k", many / 1024),
    }
}

fn time_label(age: u32) -> String {
    match age {
        0 => "now".into(),
        1..60 => format!("-{age} s"),
        _ => format!("-{} min", age / 60),
    }
}
