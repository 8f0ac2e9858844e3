//! `plimsoll models list` and `folders`.

use std::path::PathBuf;

use clap::Args;
use plimsoll_app::Library;
use plimsoll_core::Result;
use plimsoll_core::units::{bytes, grouped};
use plimsoll_library::catalogue::{Entry, Folder};
use plimsoll_store::Home;
use plimsoll_tasks::CancellationToken;
use serde::Serialize;
use serde_json::json;

use super::fit;
use crate::loading::host;
use crate::output::{Output, note, status};

#[derive(Args)]
pub struct Arguments {
    /// Only models whose name or path has all these words
    words: Vec<String>,
    /// Also plan each one, which takes about a second a model
    #[arg(long)]
    fit: bool,
}

#[derive(Args)]
pub struct FolderArguments {
    /// Search this folder too
    #[arg(long, value_name = "DIR")]
    add: Option<PathBuf>,
    /// Stop searching this folder. Its files stay
    #[arg(long, value_name = "DIR")]
    remove: Option<PathBuf>,
    /// Put downloads in this folder from now on
    #[arg(long, value_name = "DIR")]
    downloads: Option<PathBuf>,
}

pub fn models(
    Arguments { words, fit }: &Arguments,
    cancel: &CancellationToken,
    output: Output,
) -> Result<()> {
    let home = Home::locate()?;
    let listing = Library::open(&home)?
        .scan(&[], cancel, &mut |so_far| status(&format!("{} found", so_far.models.len())));
    status("");
    let mut listing = listing?;
    listing.models.retain(|entry| {
        let text = format!("{} {}", entry.name, entry.path.display()).to_lowercase();
        words.iter().all(|word| text.contains(&word.to_lowercase()))
    });
    listing.models.sort_by_cached_key(|entry| entry.name.to_lowercase());
    let host = fit.then(host).transpose()?;
    let (mut lines, mut rows) = (Vec::new(), Vec::new());
    for entry in &listing.models {
        let (mut line, mut row) = (describe(entry), json!(entry));
        if let Some(host) = host.as_ref().filter(|_| entry.problem.is_none()) {
            let (sentence, plan) = fit::describe(&fit::plan(host, &entry.path, cancel));
            (line, row["plan"]) = (format!("{line}\n  {sentence}"), plan);
        }
        lines.push(line);
        rows.push(row);
    }
    lines.extend(listing.adapters.iter().map(|adapter| {
        let suited = listing.models.iter().filter(|entry| adapter.models.contains(&entry.path));
        let names =
            Some(suited.map(|entry| &*entry.name).collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty());
        let names = names.unwrap_or_else(|| "none of these models".into());
        format!("{}: a LoRA adapter that suits {names}\n  {}", adapter.name, adapter.path.display())
    }));
    listing
        .folders
        .iter()
        .filter(|folder| folder.problem.is_some())
        .for_each(|folder| note(&describe_folder(folder)));
    output.result(
        &json!({ "models": rows, "adapters": listing.adapters, "folders": listing.folders }),
        || {
            if lines.is_empty() {
                "No models found. `plimsoll models folders --add DIR` adds a folder.".into()
            } else {
                lines.join("\n")
            }
        },
    );
    Ok(())
}

pub fn folders(
    FolderArguments { add, remove, downloads }: &FolderArguments,
    cancel: &CancellationToken,
    output: Output,
) -> Result<()> {
    let home = Home::locate()?;
    let library = Library::open(&home)?;
    add.iter().try_for_each(|folder| library.add_folder(folder))?;
    remove.iter().try_for_each(|folder| library.remove_folder(folder))?;
    downloads.iter().try_for_each(|folder| library.set_models_folder(Some(folder)))?;
    let library = Library::open(&home)?;
    let (folders, downloads) = (library.scan(&[], cancel, &mut |_| {})?.folders, library.models_folder());
    output.result(&json!({ "folders": folders, "models_folder": downloads }), || {
        let lines =
            folders.iter().map(describe_folder).chain([format!("Downloads go to {}", downloads.display())]);
        lines.collect::<Vec<_>>().join("\n")
    });
    Ok(())
}

fn word(value: &impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}

fn describe_folder(Folder { path, source, problem }: &Folder) -> String {
    format!("{} ({}) {}", path.display(), word(source), problem.as_deref().unwrap_or_default())
        .trim_end()
        .to_owned()
}

fn describe(entry: &Entry) -> String {
    let context = entry.trained_context.map(|tokens| format!("trained on {} tokens", grouped(tokens)));
    let facts = entry.quantization.clone().into_iter().chain([bytes(entry.size_bytes)]).chain(context);
    let facts: Vec<_> = facts
        .chain(entry.abilities.iter().map(word))
        .chain(entry.sources.iter().map(|source| format!("from {}", word(source))))
        .collect();
    let place = entry
        .problem
        .as_ref()
        .map_or_else(|| entry.path.display().to_string(), |problem| format!("! {}", problem.message));
    let warnings: String = entry.warnings.iter().map(|warning| format!("\n  ! {warning}")).collect();
    format!("{} ({})\n  {place}{warnings}", entry.name, facts.join(", "))
}
