//! Importing and exporting presets.

use plimsoll_core::{Result, Settings, keys};
use plimsoll_interchange::{Exported, Import};
use plimsoll_library::catalogue::Entry;
use plimsoll_runtime::Proposal;
use plimsoll_tasks::{blocking, blocking_while_awaited};

use super::app::{App, cloned};
use crate::exporting::{ExportFormat, export};

/// `read` gets the library's rows, among which it looks for the files that it finds named.
pub async fn import(
    app: &App,
    read: impl FnOnce(&[Entry]) -> Result<Import> + Send + 'static,
) -> Result<Import> {
    let rows = app.scanner.ask(|scanner| Ok(scanner.shown.listing.models.clone())).await?;
    blocking(move || read(&rows)).await
}

/// Answers the name as it was stored.
pub async fn save_imported(app: &App, name: String, settings: Settings, replace: bool) -> Result<String> {
    app.editor
        .ask(move |editor| {
            let name = editor.store_preset(&name, &settings, replace)?;
            editor.change_presets(|_, form| {
                settings
                    .get(&keys::MODEL)
                    .into_iter()
                    .for_each(|model| form.set_model_preset(&model, Some(name.clone())));
                Ok(name)
            })
        })
        .await
}

/// No name is the form. It is planned for a machine that it has to itself, as llama-server will.
pub async fn export_preset(app: &App, name: Option<String>, format: ExportFormat) -> Result<Exported> {
    let (form, host) = (cloned(&app.views.form), app.runtime.host.clone());
    let settings = match name.clone() {
        Some(name) => app.editor.ask(move |editor| editor.preset(&name)).await?.settings,
        None => form.settings,
    };
    let name = name
        .or(form.preset)
        .or(form.model.map(|model| model.name.clone()))
        .unwrap_or_else(|| "Plimsoll".into());
    blocking_while_awaited(move |cancel| {
        Ok(export(&name, &settings, format, || Proposal::alone(&host, &settings, cancel)))
    })
    .await
}
