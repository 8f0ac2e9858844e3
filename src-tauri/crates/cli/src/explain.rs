//! `plimsoll explain`.

use std::io;
use std::path::{Path, PathBuf};

use clap::Args;
use plimsoll_core::diagnosis::{MAX_LOG_BYTES, explain};
use plimsoll_core::report::on_foreign_log;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_store::text_file;
use serde_json::json;

use crate::output::{Output, describe_fix};

#[derive(Args)]
pub struct Arguments {
    /// A log of llama-server, Ollama, LM Studio, Lemonade, Jan or KoboldCpp; - is standard input
    #[arg(value_name = "FILE")]
    log: PathBuf,
    /// Print a report that can be posted in public, with only the lines that are known to be safe
    #[arg(long)]
    report: bool,
}

/// The failure in the log is this command's result, not its own failure.
pub fn run(arguments: &Arguments, output: Output) -> Result<()> {
    let failure = explain(&read(&arguments.log)?)?;
    if arguments.report {
        let text = on_foreign_log(env!("CARGO_PKG_VERSION"), &failure);
        output.result(&json!({ "report": text }), || text.trim_end().to_owned());
    } else {
        output.result(&failure, || describe(&failure));
    }
    Ok(())
}

fn read(path: &Path) -> Result<String> {
    let code = Code::InvalidRequest;
    if path == Path::new("-") {
        return text_file::read_leniently(io::stdin(), "The input", MAX_LOG_BYTES, code);
    }
    text_file::read_leniently(text_file::open(path, code)?, &path.display().to_string(), MAX_LOG_BYTES, code)
}

fn describe(failure: &Failure) -> String {
    let heading = format!("{}: {}", failure.code, failure.message);
    let phase = failure.phase.map(|phase| format!("Phase: {phase}"));
    let evidence = failure.evidence.iter().map(|line| format!("  | {line}"));
    let lines =
        [heading].into_iter().chain(phase).chain(evidence).chain(failure.fixes.iter().map(describe_fix));
    lines.collect::<Vec<_>>().join("\n")
}
