//! Finds the files in one place that may be models.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use plimsoll_core::units::grouped;
use plimsoll_tasks::CancellationToken;
use walkdir::{DirEntry, WalkDir};

use super::other_apps::{from_jan, from_ollama};
use super::{Place, Source};
use crate::ollama::{self, Manifest};
use crate::{files, shards};

const MAX_DEPTH: usize = 10;
/// For each place. A whole drive given by mistake has millions.
const MAX_NAMES: usize = 200_000;

pub struct Candidate {
    pub path: PathBuf,
    pub name: String,
    pub repository: Option<String>,
    /// What its app says belongs to it.
    pub companions: Vec<PathBuf>,
    /// The files beside it may belong to it. Not so among Ollama's blobs.
    pub is_loose: bool,
    /// What `path` holds, for an Ollama model.
    pub manifest: Option<Manifest>,
}

impl Candidate {
    pub fn file(&self) -> &Path {
        self.manifest.as_ref().map_or(&self.path, |manifest| &manifest.weights)
    }
}

/// Returns why the place could not be searched whole.
pub fn walk(place: &Place, cancel: &CancellationToken, found: &mut dyn FnMut(Candidate)) -> Option<String> {
    if place.source == Source::Opened {
        match ollama::Name::of(&place.path) {
            Some(name) => from_ollama(&place.path, &name).into_iter().for_each(found),
            None => found(Candidate { is_loose: false, ..loose(place.path.clone(), place) }),
        }
        return None;
    }
    if !place.path.is_dir() {
        return Some("It is not there. Its drive may be unplugged.".into());
    }
    let (mut problem, mut first_shards) = (None, HashSet::new());
    let tree = WalkDir::new(&place.path).follow_links(true).max_depth(MAX_DEPTH).sort_by_file_name();
    for (count, step) in tree.into_iter().filter_entry(is_worth_entering).enumerate() {
        if cancel.is_cancelled() || count >= MAX_NAMES {
            let limit = grouped(MAX_NAMES as u64);
            return Some(format!(
                "The search stopped at the limit of {limit} files. Add the models' own folder."
            ));
        }
        let path = match step {
            Ok(entry) if entry.file_type().is_dir() => {
                if entry.depth() == MAX_DEPTH {
                    problem = Some(format!("Folders over {MAX_DEPTH} deep were not searched."));
                }
                continue;
            }
            Ok(entry) => entry.into_path(),
            Err(error) => match (error.path(), error.io_error()) {
                // A link that leads nowhere is listed with that reason.
                (Some(path), _) if files::is_gguf(path) => path.to_owned(),
                (Some(path), Some(cause)) if !path.is_symlink() => {
                    problem = Some(format!("{} could not be searched: {cause}.", path.display()));
                    continue;
                }
                _ => continue,
            },
        };
        if let Some(name) = ollama::Name::of(&path) {
            from_ollama(&path, &name).into_iter().for_each(&mut *found);
        } else if path.ends_with("model.yml") {
            let data = path.ancestors().find(|folder| folder.ends_with("llamacpp")).and_then(Path::parent);
            from_jan(&path, data.unwrap_or(&place.path)).into_iter().for_each(&mut *found);
        } else if files::is_gguf(&path) && !is_described(&path) {
            let first = shards::files_by_name(&path).next().unwrap_or_else(|| path.clone());
            if first_shards.insert(first) {
                // Names come sorted, so this is the first shard unless that is missing.
                found(loose(path, place));
            }
        }
    }
    problem
}

/// Jan calls every file `model.gguf`, and the `model.yml` beside it gives it a name.
fn is_described(path: &Path) -> bool {
    path.ends_with("model.gguf") && !from_jan(&path.with_file_name("model.yml"), Path::new("")).is_empty()
}

fn is_worth_entering(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_store = entry.file_type().is_dir() && (name == "blobs" || name.starts_with("datasets--"));
    entry.depth() == 0 || !(name.starts_with('.') || is_store)
}

fn loose(path: PathBuf, place: &Place) -> Candidate {
    let inside = path.strip_prefix(&place.path).ok().and_then(Path::parent);
    let folders: Vec<_> = inside.into_iter().flatten().map(|name| name.to_string_lossy()).collect();
    let cached = folders.iter().find_map(|name| Some(name.split_once("models--")?.1.replacen("--", "/", 1)));
    let repository = match (place.source, &folders[..]) {
        (Source::LmStudio | Source::Plimsoll, [owner, name, ..]) => Some(format!("{owner}/{name}")),
        _ => cached,
    };
    let name = shards::stem_by_name(&path.file_name().unwrap_or_default().to_string_lossy()).to_owned();
    Candidate { path, name, repository, companions: Vec::new(), is_loose: true, manifest: None }
}
