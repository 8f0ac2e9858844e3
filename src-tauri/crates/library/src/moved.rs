//! Files whose path changes while they stay the same model to the user. A Hugging Face cache has a folder for each
//! commit of a repository, and Ollama is moving its manifests to another folder.

use std::fs;
use std::path::{Path, PathBuf};

use plimsoll_core::Settings;
use plimsoll_core::settings::paths;

use crate::ollama;

/// `REPOSITORY/snapshots/COMMIT/FILE`.
struct InSnapshot<'a> {
    repository: &'a Path,
    snapshot: &'a Path,
    file: &'a Path,
}

impl<'a> InSnapshot<'a> {
    fn of(path: &'a Path) -> Option<Self> {
        path.ancestors().skip(1).find_map(|snapshot| {
            let repository = snapshot.parent().filter(|folder| folder.ends_with("snapshots"))?.parent()?;
            let file = path.strip_prefix(snapshot).ok()?;
            repository.file_name()?.to_str()?.contains("models--").then_some(Self {
                repository,
                snapshot,
                file,
            })
        })
    }

    /// The file in the snapshot of the main branch, or else in the newest snapshot that has it.
    fn successor(&self) -> Option<PathBuf> {
        let main = crate::files::small_text(&self.repository.join("refs").join("main")).unwrap_or_default();
        let snapshots = fs::read_dir(self.repository.join("snapshots")).ok()?.flatten();
        let newest =
            snapshots.filter(|snapshot| snapshot.path().join(self.file).is_file()).max_by_key(|snapshot| {
                (
                    snapshot.file_name() == main.trim(),
                    snapshot.metadata().and_then(|folder| folder.modified()).ok(),
                )
            });
        Some(newest?.path().join(self.file))
    }
}

/// Whether two paths are one file of one repository, or one model of Ollama. It does not look at the disk.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let in_repository = |path| InSnapshot::of(path).map(|place| (place.repository, place.file));
    let in_ollama = |path| ollama::Name::of(path).map(|name| name.current_manifest());
    one == other
        || in_repository(one).is_some_and(|place| Some(place) == in_repository(other))
        || in_ollama(one).is_some_and(|manifest| Some(manifest) == in_ollama(other))
}

/// Whether a user who puts `new` in the place of `old` means the same model: by another path, or moved.
pub fn stands_for(new: &Path, old: &Path) -> bool {
    let Ok(new) = std::path::absolute(new) else { return false };
    let first_shard =
        |path: &Path| crate::files_by_name(path).next().and_then(|first| first.canonicalize().ok());
    is_same_file(&new, old)
        || match first_shard(old) {
            Some(old) => Some(old) == first_shard(&new),
            // The file name of a manifest is only a tag, such as `latest`.
            None => ollama::Name::of(old).is_none() && old.file_name() == new.file_name(),
        }
}

/// Where the file is now, if it has moved. A GGUF file in Ollama's store stands for its model, if it has only one.
pub fn moved_to(path: &Path) -> Option<PathBuf> {
    match ollama::Name::of(path) {
        Some(name) => Some(name.current_manifest()).filter(|current| current != path && current.is_file()),
        None => match &ollama::models_with(path)[..] {
            [only] => Some(only.path.clone()),
            _ => InSnapshot::of(path).filter(|_| !path.exists())?.successor(),
        },
    }
}

/// The names of the Ollama models that have this GGUF file as their weights, and differ in what they add to it.
pub fn ollama_names(file: &Path) -> Vec<String> {
    ollama::models_with(file).into_iter().map(|model| model.name).collect()
}

/// With each file where it is now.
pub fn following_moves(settings: &Settings) -> Settings {
    with_files(settings, moved_to)
}

/// With the files of `model`'s repository taken from its own snapshot, since a projector or a drafter of another
/// commit may not suit it.
pub fn in_snapshot_of(model: &Path, settings: &Settings) -> Settings {
    let beside = |path: &Path| {
        let (model, other) = (InSnapshot::of(model)?, InSnapshot::of(path)?);
        Some(model.snapshot.join(other.file))
            .filter(|path| model.repository == other.repository && path.is_file())
    };
    with_files(settings, |path| beside(path).or_else(|| moved_to(path)))
}

fn with_files(settings: &Settings, replace: impl Fn(&Path) -> Option<PathBuf>) -> Settings {
    paths::replace(settings, |path| Some(replace(Path::new(path))?.to_str()?.to_owned()))
}
