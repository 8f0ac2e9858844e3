//! `plimsoll contexts`.

use plimsoll_core::Result;
use plimsoll_core::units::bytes;
use plimsoll_runtime::contexts::SavedContexts;
use plimsoll_store::Home;

use crate::output::Output;

pub fn run(clear: bool, output: Output) -> Result<()> {
    let home = Home::locate()?;
    if clear {
        SavedContexts::clear(&home)?;
        plimsoll_documents::remove_indexes(&home, None, true)?;
    }
    let saved = SavedContexts::of(&home);
    output.result(&saved, || {
        format!(
            "Saved contexts: {}, taking {} in {}",
            saved.files,
            bytes(saved.bytes),
            home.contexts_dir().display()
        )
    });
    Ok(())
}
