//! `plimsoll tune`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use plimsoll_core::chat::Turn;
use plimsoll_core::settings::paths;
use plimsoll_core::tune::{Aspect, TuneReport, TuneRow, TuneStatus, TuneVerdict, Workload};
use plimsoll_core::units::{MIB, bytes};
use plimsoll_core::{Code, Failure, Result};
use plimsoll_runtime::{DEFAULT_TUNE_SECONDS, Tune, TuneProgress};
use plimsoll_store::{Home, Presets, text_file};
use plimsoll_tasks::block_on;
use serde::Serialize;

use crate::interrupt;
use crate::loading::runtime;
use crate::output::{Output, note};
use crate::setting_args::SettingArgs;

const MAX_INPUT_BYTES: u64 = 16 * MIB;

#[derive(Args)]
pub struct Arguments {
    /// The most time to take, in seconds
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TUNE_SECONDS)]
    budget: u32,
    /// What to time; all three unless --messages is given
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = one_of(&Workload::BUILT_IN, Workload::word))]
    workload: Vec<Workload>,
    /// Time the reply to this OpenAI-style JSON array of messages, or - for standard input
    #[arg(long, value_name = "FILE")]
    messages: Option<PathBuf>,
    /// Vary only these
    #[arg(long, value_name = "ASPECT", value_delimiter = ',', value_parser = one_of(&Aspect::ALL, Aspect::word))]
    vary: Vec<Aspect>,
    /// Store the winner as a preset
    #[arg(long, value_name = "NAME")]
    save: Option<String>,
    /// Replace a preset of that name
    #[arg(long, requires = "save")]
    force: bool,
    #[command(flatten)]
    settings: SettingArgs,
}

fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    word: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().copied().map(word))
        .try_map(move |text| all.iter().copied().find(|item| word(*item) == text).ok_or("it is not listed"))
}

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    report: &'a TuneReport,
    saved: Option<&'a str>,
    /// Why `--save` stored nothing. The results took too long to be lost over it.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Failure>,
}

pub fn run(arguments: Arguments, output: Output) -> Result<ExitCode> {
    let home = Home::locate()?;
    let presets = Presets::new(&home);
    if let Some(taken) = arguments.save.as_ref().filter(|name| !arguments.force && presets.path(name).is_ok())
    {
        let message = format!("There is already a preset named \"{taken}\". --force replaces it.");
        return Err(Failure::invalid(message));
    }
    let tune = Tune {
        // The results are used from other folders than this one.
        present: paths::absolute(&arguments.settings.settings_with_model()?),
        workloads: arguments.workloads(),
        chat: arguments.chat()?,
        aspects: if arguments.vary.is_empty() { Aspect::ALL.into() } else { arguments.vary.clone() },
        budget_seconds: arguments.budget,
    };
    tune.check()?;
    note(&format!("Tuning for up to {} s. Ctrl+C stops and keeps the results so far.", arguments.budget));
    let runtime = runtime()?;
    let report = interrupt::cancellable(|cancel| block_on(runtime.tune(&tune, None, cancel, tell)))?;

    let saved = arguments.save.as_ref().map(|name| {
        let best =
            report.best.as_ref().ok_or(Failure::new(Code::Cancelled, "There is no winner to save."))?;
        if arguments.force {
            presets.save(name, &best.settings)
        } else {
            presets.create(name, &best.settings)
        }
    });
    let name = saved.as_ref().and_then(|saved| saved.as_ref().ok()).map(|preset| preset.name.as_str());
    let error = saved.as_ref().and_then(|saved| saved.as_ref().err());
    output.result(&Printed { report: &report, saved: name, error }, || describe(&report));
    name.inspect(|name| note(&format!("Saved as the preset {name}.")));
    let Some(failure) = error else { return Ok(ExitCode::SUCCESS) };
    note(&format!("No preset was saved. {}", failure.message));
    Ok(ExitCode::FAILURE)
}

impl Arguments {
    fn workloads(&self) -> Vec<Workload> {
        let chosen =
            [self.workload.as_slice(), self.messages.as_ref().map_or(&[], |_| &[Workload::Chat])].concat();
        if chosen.is_empty() { Workload::BUILT_IN.into() } else { chosen }
    }

    fn chat(&self) -> Result<Vec<Turn>> {
        let Some(path) = &self.messages else { return Ok(Vec::new()) };
        plimsoll_api::request_from_json(&if path.as_os_str() == "-" {
            text_file::read_stream(io::stdin(), "The input", MAX_INPUT_BYTES, Code::InvalidRequest)?
        } else {
            text_file::read(path, MAX_INPUT_BYTES, Code::InvalidRequest)?
        })
        .map(|(conversation, _)| conversation.turns)
    }
}

fn tell(TuneProgress { number, engine_process, report }: TuneProgress) {
    let label = &report.candidates[number as usize - 1].label;
    note(&format!("{:4.0} s  Number {number} runs in process {engine_process}: {label}", report.seconds));
}

fn describe(report: &TuneReport) -> String {
    let line = |number: &str, cells: Vec<String>, result: &str, label: &str| {
        let cells: String = cells.iter().map(|cell| format!("{cell:>12}")).collect();
        format!("{number:>3}{cells}  {result:<26}{label}")
    };
    let headings = report.workloads.iter().map(|workload| workload.word()).chain(["overall", "memory", "KL"]);
    let mut lines = vec![line("", headings.map(String::from).collect(), "result", "settings")];
    for row in &report.candidates {
        let speeds = report.workloads.iter().map(|workload| row.speeds.get(workload).copied());
        let speeds =
            speeds.chain([row.tokens_per_second]).map(|speed| speed.map(|speed| format!("{speed:.1}")));
        let others = [row.memory_bytes.map(bytes), row.kl_divergence.map(|nats| format!("{nats:.4}"))];
        let cells = speeds.chain(others).map(|cell| cell.unwrap_or("-".into())).collect();
        lines.push(line(&row.number.to_string(), cells, &result(row), &row.label));
        let remarks = row.failure.iter().map(|failure| &failure.message).chain(&row.warnings);
        lines.extend(remarks.map(|remark| format!("     {remark}")));
    }
    lines.push(
        "\nSpeeds are in tokens a second. KL shows how far the predictions differ from those with an \
        f16 cache, in nats. Lower is better."
            .into(),
    );
    lines.extend(report.notes.iter().cloned());
    lines.extend(report.cancelled.then(|| "Tune was stopped early.".into()));
    lines.push(format!("\n{}", report.summary));
    if let Some(best) = report.best.as_ref().filter(|best| best.number > 1) {
        let flags: Vec<_> =
            best.changes.iter().map(|(spec, value)| format!("--set {}={value}", spec.key)).collect();
        lines.push(format!("To use it: {} --set ctx-size={}", flags.join(" "), report.context_tokens));
    }
    lines.join("\n")
}

fn result(row: &TuneRow) -> String {
    let word = match (row.verdict, row.status) {
        (Some(TuneVerdict::Yardstick), _) => return format!("yardstick, {} runs", row.runs.len()),
        (Some(TuneVerdict::Faster), _) => "faster",
        (Some(TuneVerdict::Tie), _) => "tie",
        (Some(TuneVerdict::Slower), _) => "slower",
        (Some(TuneVerdict::Unsettled), _) => "unsettled",
        (None, TuneStatus::Skipped) => return "skipped".into(),
        (None, TuneStatus::Crashed) => return "crashed".into(),
        (None, TuneStatus::TooSlow) => return "stopped".into(),
        (None, TuneStatus::NotReached | TuneStatus::Measured) => return "not reached".into(),
    };
    let runs = if row.runs.len() == 1 { "1 run".into() } else { format!("{} runs", row.runs.len()) };
    format!("{}{word}, {runs}", row.gain.map(|gain| format!("{gain:.2}x ")).unwrap_or_default())
}
