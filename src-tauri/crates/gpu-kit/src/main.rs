//! plimsoll-gpu-kit: tries the programs beside it on each card, as a user would, and writes one report.

mod checks;
mod programs;
mod report;
mod scale;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use plimsoll_core::memory::Device;

use checks::{Bench, CHECKS};
use programs::{Programs, Result};
use report::Report;

#[derive(Parser)]
#[command(name = "run.sh", version)]
/// Tries Plimsoll's engine on this machine's cards. It writes models of up to 19 GB in the current folder, and
/// deletes them at the end
struct Arguments {
    /// Such as CUDA0 or Vulkan0 [default: every card, through each backend]
    devices: Vec<String>,
    /// Where the report goes
    #[arg(long, value_name = "FILE", default_value = "gpu-report.md")]
    report: PathBuf,
    /// What is not done by then is reported as not run
    #[arg(long, default_value_t = 540)]
    seconds: u32,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(reason) => {
            eprintln!("{reason}");
            ExitCode::FAILURE
        }
    }
}

/// Says whether every check ran, and none failed.
fn run(arguments: &Arguments) -> Result<bool> {
    let started = Instant::now();
    let programs = Programs::new(started + Duration::from_secs(arguments.seconds.into()))?;
    let survey = programs.plimsoll(&["devices"], &[])?;
    let devices: Vec<Device> = serde_json::from_value(survey["devices"].clone())?;
    let mut report = Report::new(&arguments.report, &devices, &survey["warnings"]);
    report.save(started)?;
    if let Some(name) =
        arguments.devices.iter().find(|name| devices.iter().all(|device| device.name != **name))
    {
        return Err(format!(
            "There is no device {name}. {} lists those that there are.",
            arguments.report.display()
        )
        .into());
    }
    let is_wanted = |device: &&Device| match arguments.devices.as_slice() {
        [] => device.kind.is_card(),
        names => names.contains(&device.name),
    };
    let benches: Vec<_> =
        devices.iter().filter(is_wanted).map(|device| Bench::new(&programs, device)).collect();
    if benches.is_empty() {
        return Err(
            format!("There is no card that the engine can use. See {}.", arguments.report.display()).into()
        );
    }
    // Each check on every device in turn, so that a slow one leaves time for the others' first figures.
    for (title, check) in CHECKS {
        for bench in &benches {
            eprintln!("{}: {title}", bench.device.name);
            let finding = check(bench);
            report.add(bench, title, finding, programs.is_out_of_time());
            report.save(started)?;
        }
    }
    println!("{}", report.text(started));
    Ok(report.is_clean())
}
