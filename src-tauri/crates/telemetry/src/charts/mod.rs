//! Which charts the dashboard has, and what each of them shows.

mod acceptance;
mod axes;
mod context;
mod draw;
mod speed;
mod tune;

use serde::Serialize;

use crate::{GpuReading, History, Sample};
pub use acceptance::acceptance_chart;
use axes::{Axes, Unit};
pub use context::{ContextLine, context_chart};
use draw::{LINE_COLORS, Marks, Run};
pub use speed::speed_chart;
pub use tune::{TunePoint, tune_chart};

/// Samples further apart than this are not joined: nothing is known of the time between them.
const MAX_JOINED_SECONDS: f64 = 5.0;

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct Chart {
    pub id: String,
    pub title: String,
    /// Safe to inline: it holds no text from outside, and takes its colours and font from the page.
    pub svg: String,
    pub legend: Vec<Legend>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct Legend {
    pub label: String,
    /// The latest value, formatted, or a word such as "unknown".
    pub value: String,
    /// The CSS colour of the line.
    pub color: String,
}

type Measure<'a> = &'a dyn Fn(&Sample) -> Option<f64>;

struct Subject<'a> {
    id: &'a str,
    title: &'a str,
    unit: Unit,
    /// Where the axis ends, unless a value was higher.
    capacity: Measure<'a>,
    lines: &'a [(&'a str, Measure<'a>)],
}

/// An integrated GPU works from its carve-out, if it has one, and shared RAM alike.
fn pooled(gpu: &GpuReading, dedicated: Option<u64>, shared: Option<u64>) -> Option<u64> {
    match (gpu.unified, gpu.total_bytes.or(dedicated)) {
        (false, _) => dedicated,
        (true, None) => shared,
        (true, Some(_)) => Some(dedicated?.saturating_add(shared?)),
    }
}

impl History {
    /// RAM, each GPU with a memory figure, the KV cache and speed, each `width` by `height` pixels.
    pub fn charts(&self, width: u32, height: u32) -> Vec<Chart> {
        let chart = |subject: Subject| self.chart(&subject, (width, height));
        let mut charts = vec![chart(Subject {
            id: "ram",
            title: "RAM",
            unit: Unit::Bytes,
            capacity: &|sample| Some(sample.readings.ram.total_bytes as f64),
            lines: &[
                ("In use", &|sample| Some(sample.readings.ram.used_bytes() as f64)),
                ("Engine", &|sample| Some(sample.readings.ram.engine_bytes? as f64)),
            ],
        })];

        let gpus = self.samples.back().map_or(&[][..], |sample| &sample.readings.gpus);
        for (index, gpu) in gpus.iter().enumerate() {
            let bytes = |field: fn(&GpuReading) -> Option<u64>| {
                move |sample: &Sample| {
                    let then = &sample.readings.gpus;
                    let card = match gpu.pci_address {
                        Some(_) => then.iter().find(|card| card.pci_address == gpu.pci_address),
                        None => then.get(index),
                    };
                    Some(field(card?)? as f64)
                }
            };
            let total = bytes(|gpu| pooled(gpu, gpu.total_bytes, gpu.shared_total_bytes));
            let used = bytes(|gpu| pooled(gpu, gpu.used_bytes, gpu.shared_used_bytes));
            let engine = bytes(|gpu| pooled(gpu, gpu.engine_bytes, gpu.engine_shared_bytes));
            if self.samples.iter().all(|sample| total(sample).or(used(sample)).or(engine(sample)).is_none()) {
                continue;
            }
            let memory = if gpu.unified { "GPU memory" } else { "VRAM" };
            let number = if gpus.len() > 1 { format!(" {index}") } else { String::new() };
            charts.push(chart(Subject {
                id: &format!("vram-{index}"),
                title: &format!("{memory}{number}: {}", gpu.name),
                unit: Unit::Bytes,
                capacity: &total,
                lines: &[("In use", &used), ("Engine", &engine)],
            }));
        }

        charts.push(chart(Subject {
            id: "cache",
            title: "KV cache",
            unit: Unit::Tokens,
            capacity: &|sample| sample.context_tokens.map(f64::from),
            lines: &[("Filled", &|sample| sample.cached_tokens.map(f64::from))],
        }));
        charts.push(chart(Subject {
            id: "speed",
            title: "Speed",
            unit: Unit::TokensPerSecond,
            capacity: &|_| None,
            lines: &[("Generation", &|sample| {
                sample.tokens_per_second.filter(|speed| speed.is_finite() && *speed >= 0.0)
            })],
        }));
        charts
    }

    fn chart(&self, subject: &Subject, size: (u32, u32)) -> Chart {
        let lines: Vec<_> = subject.lines.iter().map(|(_, measure)| self.runs(measure)).collect();
        let peak = lines.iter().flatten().flatten().map(|(_, value)| *value).reduce(f64::max);
        let capacity = self.samples.iter().rev().find_map(subject.capacity);
        let covered = self.samples.front().map_or(0.0, |oldest| self.age(oldest));
        let axes = Axes::over_time(covered, subject.unit, capacity, peak);

        // A speed is missing only while nothing is being written.
        let is_idle = matches!(subject.unit, Unit::TokensPerSecond) && !self.samples.is_empty();
        let missing = if is_idle { "idle" } else { "unknown" };
        let legend = subject.lines.iter().zip(LINE_COLORS).map(|((label, measure), color)| Legend {
            label: (*label).to_owned(),
            value: self.samples.back().and_then(measure).map_or(missing.into(), |v| subject.unit.reading(v)),
            color: color.css.to_owned(),
        });
        Chart {
            id: subject.id.to_owned(),
            title: subject.title.to_owned(),
            svg: draw::svg(size, &axes, &lines, Marks::default()),
            legend: legend.collect(),
        }
    }

    fn runs(&self, measure: Measure) -> Vec<Run> {
        let points: Vec<_> =
            self.samples.iter().map(|sample| Some((-self.age(sample), measure(sample)?))).collect();
        points
            .chunk_by(|a, b| a.zip(*b).is_some_and(|(a, b)| b.0 - a.0 <= MAX_JOINED_SECONDS))
            .filter_map(|run| run.iter().copied().collect())
            .collect()
    }

    fn age(&self, sample: &Sample) -> f64 {
        self.samples.back().map_or(0.0, |latest| latest.seconds - sample.seconds)
    }
}
