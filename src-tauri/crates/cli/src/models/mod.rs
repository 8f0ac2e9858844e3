//! `plimsoll models`.

mod fit;
mod hub;
mod list;

use std::path::{Path, PathBuf};

use clap::Subcommand;
use plimsoll_app::Library;
use plimsoll_core::Result;
use plimsoll_core::model::ModelInfo;
use plimsoll_library::{EMBEDDER, STARTER};
use plimsoll_store::Home;

use crate::interrupt;
use crate::output::{Output, status};
use crate::progress::show;

#[derive(Subcommand)]
pub enum Action {
    /// List the models in the folders of Plimsoll, of other apps and of your own
    List(list::Arguments),
    /// List the folders that are searched, or change them
    Folders(list::FolderArguments),
    /// Search Hugging Face for repositories with GGUF files
    Search { words: Vec<String> },
    /// Download a model with its shards and companions, and print its path. Run it again to resume
    Get(hub::Arguments),
    /// Keep a Hugging Face token from standard input in the system's keyring. An empty one removes it
    Token,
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
    /// Download a small embedding model for searching documents, and print its path
    Embedder,
}

pub fn run(action: Action, output: Output) -> Result<()> {
    interrupt::cancellable(|cancel| match action {
        Action::List(arguments) => list::models(&arguments, cancel, output),
        Action::Folders(arguments) => list::folders(&arguments, cancel, output),
        Action::Search { words } => hub::search(&words.join(" "), cancel, output),
        Action::Get(arguments) => hub::get(&arguments, cancel, output),
        Action::Token => hub::keep_token(output),
        Action::Convert { dir, output: file } => {
            let file = file.map_or_else(|| default_output(&dir), Ok)?;
            print_model(plimsoll_library::convert(&dir, &file, cancel, &mut show), output)
        }
        Action::Starter => {
            let home = Home::locate()?;
            let library = Library::open(&home)?;
            print_model(library.get_starter(&STARTER, &library.starter_folder(), cancel, &mut show), output)
        }
        Action::Embedder => {
            let home = Home::locate()?;
            let library = Library::open(&home)?;
            print_model(library.get_starter(&EMBEDDER, &library.models_folder(), cancel, &mut show), output)
        }
    })
}

fn print_model(model: Result<ModelInfo>, output: Output) -> Result<()> {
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
