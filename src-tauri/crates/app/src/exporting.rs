//! A preset as a file to share, or as what llama-server takes.

use plimsoll_core::plan::Plan;
use plimsoll_core::{Result, Settings, keys};
use plimsoll_interchange::{Exported, Shell, Target, resolved};
use plimsoll_store::Preset;
use serde::Deserialize;
use ts_rs::TS;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum ExportFormat {
    Toml,
    Bash,
    Cmd,
    PowerShell,
    Ini,
}

/// A TOML file keeps `auto`, since whoever gets it has another machine to plan for.
pub fn export(
    name: &str,
    settings: &Settings,
    format: ExportFormat,
    plan: impl FnOnce() -> Result<Plan>,
) -> Exported {
    let settings = &plimsoll_library::following_moves(settings);
    let target = match format {
        ExportFormat::Toml => return Exported { text: Preset::to_text(name, settings), notes: Vec::new() },
        ExportFormat::Bash => Target::Command(Shell::Bash),
        ExportFormat::Cmd => Target::Command(Shell::Cmd),
        ExportFormat::PowerShell => Target::Command(Shell::PowerShell),
        ExportFormat::Ini => Target::Ini,
    };
    let (settings, mut notes) = without_ollama(settings);
    let (settings, note) = match plan() {
        Ok(plan) => (
            resolved(&settings.merged(&plan.settings)),
            plan.shortfall.map(|shortfall| format!("It does not fit this machine. {shortfall}")),
        ),
        Err(failure) => (
            settings.clone(),
            Some(format!(
                "The settings that are on auto could not be worked out, so llama-server will choose them. {}",
                failure.message
            )),
        ),
    };
    let mut exported = plimsoll_interchange::export(name, &settings, target);
    notes.extend(note);
    exported.notes.splice(0..0, notes);
    exported
}

/// llama-server takes no manifest, so an Ollama model becomes its GGUF file and its settings.
fn without_ollama(settings: &Settings) -> (Settings, Vec<String>) {
    let model = settings.get(&keys::MODEL).and_then(|path| plimsoll_library::inspect(&path).ok());
    let Some((model, ollama)) = model.as_ref().and_then(|model| Some((model, model.ollama.as_ref()?))) else {
        return (settings.clone(), Vec::new());
    };
    let mut notes = ollama.warnings.clone();
    if ollama.template.is_some() && settings.get(&keys::CHAT_TEMPLATE_FILE).is_none() {
        notes.push(format!("The template that {} has in Ollama is not exported.", model.name));
    }
    let settings = model.sampling.merged(&model.loading_under(settings));
    (settings.with(&keys::MODEL, &*model.file().to_string_lossy()), notes)
}
