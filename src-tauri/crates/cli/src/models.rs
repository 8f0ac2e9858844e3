//! `plimsoll models`.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use plimsoll_core::Result;
use plimsoll_library::{Progress, STARTER, Stage};
use plimsoll_store::Home;

use crate::interrupt;
use crate::output::{Output, status};

#[derive(Subcommand)]
pub enum Action {
    /// Convert a Llama-architecture checkpoint folder to a Q8_0 GGUF file, and print its path
    Convert {
        /// The folder with config.json, tokenizer.json and the safetensors
        dir: PathBuf,
        /// Where to write it [default: the models folder]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Download a small model for trying Plimsoll, and print its path
    Starter,
}

pub fn run(action: Action, output: Output) -> Result<()> {
    let model = interrupt::cancellable(|cancel| match action {
        Action::Convert { dir, output } => {
            let file = output.map_or_else(|| default_output(&dir), Ok)?;
            plimsoll_library::convert(&dir, &file, cancel, &mut show)
        }
        Action::Starter => {
            plimsoll_library::get_starter(&STARTER, &Home::locate()?.models_dir(), cancel, &mut show)
        }
    });
    status("");
    let model = model?;
    output.result(&model, || model.path.display().to_string());
    Ok(())
}

fn default_output(checkpoint: &Path) -> Result<PathBuf> {
    let folder = checkpoint.canonicalize().unwrap_or_else(|_| checkpoint.to_owned());
    let name = folder.file_name().map_or("model".into(), |name| name.to_string_lossy());
    Ok(Home::locate()?.models_dir().join(format!("{name}-Q8_0.gguf")))
}

fn show(Progress { stage, done_bytes, total_bytes }: Progress) {
    let doing = if stage == Stage::Converting { "Converting" } else { "Downloading" };
    status(&format!("{doing} {}%", done_bytes * 100 / total_bytes.max(1)));
}
