//! Settings to and from other programs' commands and files. It reads text and writes text: nothing is
//! opened, and nothing is run.

mod apps;
mod argument_lines;
mod command;
mod detect;
mod draft;
mod export;
pub mod flags;
mod fragment;
mod imported;
mod ini;
mod limits;
mod node;
mod origin;
mod pasted;
mod reader;
mod remark;
mod shell;
mod translate;

use plimsoll_core::Result;

pub use export::{Exported, Target, export, resolved};
pub use imported::{Import, Imported, Note, Outcome};
pub use limits::MAX_INPUT_BYTES;
pub use origin::Origin;
pub use pasted::unwrapped;
pub use shell::Shell;

pub fn import(text: &str, origin: &Origin) -> Result<Import> {
    limits::check_input(text)?;
    let (text, language) = pasted::cleaned(text);
    let reader = reader::Reader { language: language.as_deref(), origin, budget: &limits::Budget::default() };
    let (format, drafts) = reader.read(&text)?;
    Ok(Import::new(format, drafts.into_iter().map(draft::Draft::finish).collect()))
}
