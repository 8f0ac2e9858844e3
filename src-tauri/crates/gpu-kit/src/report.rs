//! The report, in Markdown. It is saved after each check, so that a run that is cut off leaves one too.

use std::path::{Path, PathBuf};
use std::time::Instant;

use plimsoll_core::memory::Device;
use plimsoll_core::units::bytes;
use serde_json::Value;

use crate::checks::Bench;
use crate::programs::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Passed,
    /// The system has no such reading.
    Unknown,
    Failed,
    NotRun,
}

pub struct Finding {
    pub outcome: Outcome,
    pub figures: String,
}

impl Finding {
    pub fn new(has_passed: bool, figures: String) -> Self {
        Self { outcome: if has_passed { Outcome::Passed } else { Outcome::Failed }, figures }
    }
}

pub struct Report {
    path: PathBuf,
    machine: Vec<String>,
    rows: Vec<(Outcome, String)>,
}

impl Report {
    pub fn new(path: &Path, devices: &[Device], warnings: &Value) -> Self {
        let devices = devices.iter().map(|device| {
            let [free, total] =
                [device.free_bytes, device.total_bytes].map(|size| size.map_or("unknown".into(), bytes));
            format!("- {}: {}, with {free} free of {total}", device.name, device.description)
        });
        let warnings = warnings.as_array().into_iter().flatten().filter_map(Value::as_str);
        let machine = devices.chain(warnings.map(|warning| format!("- Warning: {warning}"))).collect();
        Self { path: path.to_owned(), machine, rows: Vec::new() }
    }

    pub fn add(&mut self, bench: &Bench, title: &str, finding: Result<Finding>, is_out_of_time: bool) {
        let Finding { outcome, figures } = finding.unwrap_or_else(|reason| Finding {
            outcome: if is_out_of_time { Outcome::NotRun } else { Outcome::Failed },
            figures: reason.to_string(),
        });
        let word = match outcome {
            Outcome::Passed => "Passed",
            Outcome::Unknown => "Unknown",
            Outcome::Failed => "Failed",
            Outcome::NotRun => "Not run",
        };
        let figures = figures.replace('|', "\\|").replace('\n', " ");
        self.rows.push((
            outcome,
            format!("| {} | {} | {title} | {word} | {figures} |", bench.device.name, bench.scale.model),
        ));
    }

    pub fn is_clean(&self) -> bool {
        self.rows.iter().all(|(outcome, _)| matches!(outcome, Outcome::Passed | Outcome::Unknown))
    }

    pub fn text(&self, started: Instant) -> String {
        let rows: Vec<_> = self.rows.iter().map(|(_, row)| row.as_str()).collect();
        format!(
            "# Plimsoll {} on this machine\n\n{}\n\nThe run took {} s. Its models are untrained.\n\n\
             | Device | Model | What was tried | Outcome | Figures |\n|---|---|---|---|---|\n{}\n",
            env!("CARGO_PKG_VERSION"),
            self.machine.join("\n"),
            started.elapsed().as_secs(),
            rows.join("\n")
        )
    }

    pub fn save(&self, started: Instant) -> Result<()> {
        let written = std::fs::write(&self.path, self.text(started));
        Ok(written.map_err(|error| format!("{} could not be written: {error}.", self.path.display()))?)
    }
}
