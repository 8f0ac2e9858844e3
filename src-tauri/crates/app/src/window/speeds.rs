//! The speed of the form's plan, from an empty context to a full one.

use plimsoll_core::speed::Speed;
use plimsoll_runtime::{Calibration, Forecast};
use plimsoll_telemetry::{Chart, speed_chart};
use serde::Serialize;
use ts_rs::TS;

const CHART_POINTS: u32 = 24;
/// Between the two charts, with their cards' padding.
const CHART_GAP: u32 = 50;

#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct Speeds {
    pub empty: Option<Speed>,
    pub full: Option<Speed>,
    /// Of writing and of reading, while the window asks for them with `watch_context_chart`.
    pub charts: Vec<Chart>,
    /// The devices are being timed, or will be once no model has work.
    pub is_coming: bool,
}

impl Speeds {
    /// The two charts share the width of `chart_size`. It blocks.
    pub fn of(
        forecast: &mut Forecast,
        context: u32,
        chart_size: Option<(u32, u32)>,
        calibration: Calibration,
    ) -> Option<Self> {
        let (empty, full) = (forecast.at(0, calibration)?, forecast.at(context, calibration)?);
        let mut charts = Vec::new();
        if let Some((width, height)) = chart_size {
            // Closer together at the start, where the line bends most.
            let depths = (0..=CHART_POINTS).map(|point| {
                (f64::from(context) * (f64::from(point) / f64::from(CHART_POINTS)).powi(2)) as u32
            });
            let speeds: Vec<_> = depths.filter_map(|depth| forecast.at(depth, Calibration::Never)).collect();
            let chart = |id, title, part: fn(&Speed) -> f64| {
                let points: Vec<_> = speeds.iter().map(|speed| (speed.depth, part(speed))).collect();
                speed_chart(id, title, &points, (width.saturating_sub(CHART_GAP) / 2, height))
            };
            charts.push(chart("writing", "Writing speed as the context fills", |it| {
                it.generation_tokens_per_second
            }));
            charts.push(chart("reading", "Reading speed as the context fills", |it| {
                it.prompt_tokens_per_second
            }));
        }
        Some(Self { empty: Some(empty), full: Some(full), charts, is_coming: false })
    }
}
