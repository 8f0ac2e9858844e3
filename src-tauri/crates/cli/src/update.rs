//! `plimsoll update`.

use plimsoll_core::Result;
use plimsoll_releases::{Release, Update};
use plimsoll_supervisor::installed_engine;
use serde_json::json;

use crate::interrupt::cancellable;
use crate::output::Output;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn run(output: Output) -> Result<()> {
    let update = cancellable(|cancel| Release::beside(&installed_engine()).find_update(cancel))?;
    output.result(&json!({ "version": VERSION, "update": update }), || match &update {
        Some(Update { version, page }) => {
            format!("Plimsoll {version} is out, and you have {VERSION}. Get it from {page}")
        }
        None => format!("Plimsoll {VERSION} is the newest version."),
    });
    Ok(())
}
