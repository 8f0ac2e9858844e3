//! Settings to and from other programs' commands and files. It reads text and writes text: nothing is
//! opened, and nothing is run.

mod apps;
mod command;
mod detect;
mod draft;
mod export;
pub mod flags;
mod imported;
mod ini;
mod limits;
mod node;
mod origin;
mod remark;
mod shell;
mod translate;

use plimsoll_core::{Failure, Result};

pub use export::{Exported, Target, export, resolved};
pub use imported::{Import, Imported, Note, Outcome};
pub use limits::MAX_INPUT_BYTES;
pub use origin::Origin;
pub use shell::Shell;

use detect::Format;
use limits::Budget;

pub fn import(text: &str, origin: &Origin) -> Result<Import> {
    limits::check_input(text)?;
    let (format, text) = detect::detect(text, origin);
    let budget = &Budget::default();
    let (format, drafts) = match format {
        Format::Command(shell) => (shell.describe(), command::read(&text, shell, origin, budget)?),
        Format::Ini => ("a llama-server INI file", ini::read(&text, origin, budget)?),
        Format::Modelfile => ("an Ollama Modelfile", apps::ollama::read(&text, origin, budget)?),
        Format::Json => apps::read(&node::from_json(&text)?, origin, budget)?,
        Format::Yaml => apps::read(&node::from_yaml(&text)?, origin, budget)?,
    };
    budget.check()?;
    if drafts.is_empty() {
        return Err(Failure::invalid(format!(
            "This was read as {format}, and no settings for llama.cpp were found in it. Plimsoll takes a \
             llama-server command or INI file, Compose, llama-swap, LM Studio, Ollama, Lemonade and KoboldCpp."
        )));
    }
    Ok(Import::new(format, drafts.into_iter().map(draft::Draft::finish).collect()))
}
