//! `plimsoll import`.

use std::path::PathBuf;

use clap::Args;
use plimsoll_app::Library;
use plimsoll_core::{Code, Failure, Result};
use plimsoll_interchange::{Imported, MAX_INPUT_BYTES};
use plimsoll_store::{Home, Presets, text_file};
use plimsoll_tasks::CancellationToken;
use serde_json::json;

use crate::output::Output;

#[derive(Args)]
pub struct Arguments {
    /// A command, a script or a settings file, or - for standard input. Nothing in it is run
    file: PathBuf,
    /// Store the presets, and not only show them
    #[arg(long)]
    save: bool,
    /// Replace presets of the same names
    #[arg(long, requires = "save")]
    force: bool,
}

pub fn run(Arguments { file, save, force }: &Arguments, output: Output) -> Result<()> {
    let home = Home::locate()?;
    let library = Library::open(&home)?.scan(&[], &CancellationToken::new(), &mut |_| {})?.models;
    let import = if file.as_os_str() == "-" {
        let text = text_file::read_stream(
            std::io::stdin(),
            "Standard input",
            MAX_INPUT_BYTES,
            Code::InvalidRequest,
        )?;
        plimsoll_app::import(&text, None, &library)
    } else {
        plimsoll_app::import_file(file, &library)
    }?;
    if *save {
        let presets = Presets::new(&home);
        // Checked first, so that either all are saved or none.
        if let Some(taken) = import.presets.iter().find(|preset| !force && presets.path(&preset.name).is_ok())
        {
            let message = format!(
                "There is already a preset \"{}\". Nothing was saved; --force replaces it.",
                taken.name
            );
            return Err(Failure::invalid(message));
        }
        import
            .presets
            .iter()
            .try_for_each(|preset| presets.save(&preset.name, &preset.settings).map(drop))?;
    }
    output.result(&json!({ "format": import.format, "presets": import.presets, "saved": save }), || {
        let presets: Vec<_> = import.presets.iter().map(describe).collect();
        let end = if *save {
            "Saved. `plimsoll plan --preset NAME` shows a plan."
        } else {
            "Nothing is saved until you add --save."
        };
        format!("Read as {}.\n\n{}\n\n{end}", import.format, presets.join("\n\n"))
    });
    Ok(())
}

fn describe(preset: &Imported) -> String {
    let notes = preset.notes.iter().map(|note| {
        let outcome = format!("{:?}", note.outcome).to_lowercase();
        format!("\n  {outcome:<10}  {}: {}", note.input, note.message)
    });
    let download =
        preset.download.iter().map(|address| format!("\n  To get its model: plimsoll models get {address}"));
    std::iter::once(preset.name.clone()).chain(notes).chain(download).collect()
}
