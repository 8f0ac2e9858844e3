//! Another program's settings as presets, with their files looked for on this machine.

use std::path::{Path, PathBuf};

use plimsoll_core::settings::Key;
use plimsoll_core::{Code, Result, keys};
use plimsoll_interchange::{Import, Imported, MAX_INPUT_BYTES, Origin, Outcome, unwrapped};
use plimsoll_library::Hub;
use plimsoll_library::catalogue::Entry;
use plimsoll_library::hub::{Address, has_tag};
use plimsoll_store::{Preset, text_file};

pub fn import_file(file: &Path, library: &[Entry]) -> Result<Import> {
    let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    import(&text_file::read(&file, MAX_INPUT_BYTES, Code::InvalidRequest)?, Some(&file), library)
}

/// Paths in `text` start at the folder of `file`, if it came from one.
pub fn import(text: &str, file: Option<&Path>, library: &[Entry]) -> Result<Import> {
    let as_text = |path: &Path| path.to_string_lossy().into_owned();
    let origin =
        Origin { file: file.map(as_text), user_folder: std::env::home_dir().as_deref().map(as_text) };
    let own = (text.len() as u64 <= MAX_INPUT_BYTES)
        .then(|| Preset::from_text(&unwrapped(text), file.unwrap_or(Path::new("the text"))));
    let mut import = match own.flatten() {
        Some(preset) => from_own(preset?, file),
        None => plimsoll_interchange::import(text, &origin)?,
    };
    for preset in &mut import.presets {
        find_by_name(preset, library);
        let [model, drafter] = [&keys::MODEL, &keys::SPEC_DRAFT_MODEL]
            .map(|key| plimsoll_library::inspect(&locate(preset, key, library)?).ok());
        locate(preset, &keys::MMPROJ, library);
        preset.complete(model.as_ref(), drafter.as_ref());
    }
    Ok(import)
}

fn from_own(preset: Preset, file: Option<&Path>) -> Import {
    let stem = file.and_then(Path::file_stem).map(|stem| stem.to_string_lossy().into_owned());
    let mut imported = Imported::default();
    imported.name = Some(preset.name).filter(|name| !name.is_empty()).or(stem).unwrap_or_default();
    for (spec, value) in preset.settings.iter() {
        imported.note(spec.key, Outcome::Translated, format!("{} = {value}", spec.key));
    }
    for problem in preset.problems {
        imported.note(problem.key.unwrap_or_default(), Outcome::Invalid, problem.message);
    }
    imported.settings = preset.settings;
    Import::new("a Plimsoll preset", vec![imported])
}

/// A model that is named by its repository, or as its app calls it, may be on this machine already.
fn find_by_name(preset: &mut Imported, library: &[Entry]) {
    let address =
        preset.download.as_ref().and_then(|address| Address::parse(address, &Hub::from_environment()).ok());
    let is_meant = |entry: &&Entry| match (&address, &preset.model_name) {
        (Some(Address { repository, choice, .. }), _) => {
            // llama.cpp's older cache puts the repository in the file's name.
            let start = format!("{}_", repository.replace('/', "_"));
            (entry.repository.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(repository))
                || entry.name.starts_with(&start))
                && choice.as_ref().is_none_or(|choice| {
                    entry.path.ends_with(choice) || names(entry).any(|name| has_tag(name, choice))
                })
        }
        (None, Some(name)) => names(entry)
            .any(|own| own.eq_ignore_ascii_case(name) || own.eq_ignore_ascii_case(&format!("{name}:latest"))),
        (None, None) => false,
    };
    let found = library.iter().filter(|entry| entry.problem.is_none()).find(is_meant);
    if let Some(entry) = found.filter(|_| preset.settings.get(&keys::MODEL).is_none_or(|path| !path.exists()))
    {
        let input = preset.download.take().or(preset.model_name.take()).unwrap_or_default();
        use_file(preset, &keys::MODEL, &input, &entry.path);
    } else if let Some(name) =
        preset.model_name.take().filter(|_| address.is_none() && preset.settings.get(&keys::MODEL).is_none())
    {
        preset.note(
            name,
            Outcome::Ignored,
            "The library has no model of this name. Choose a model in the settings.",
        );
    }
}

fn names(entry: &Entry) -> impl Iterator<Item = &String> {
    [&entry.name].into_iter().chain(&entry.other_names)
}

/// A file that is not where the settings say is looked for in the library, by its name.
fn locate(preset: &mut Imported, key: &Key<Option<PathBuf>>, library: &[Entry]) -> Option<PathBuf> {
    let given = preset.settings.get(key)?;
    if given.is_file() {
        let absolute = std::path::absolute(&given).ok()?;
        preset.settings = preset.settings.clone().with(key, &*absolute.to_string_lossy());
        return Some(absolute);
    }
    let given = given.to_string_lossy();
    // The path may be of the other system.
    let mut parts = given.rsplit(['/', '\\']);
    let (name, folder) = (parts.next()?, parts.next().unwrap_or_default());
    let usable = library
        .iter()
        .filter(|entry| entry.problem.as_ref().is_none_or(|problem| problem.code == Code::ModelIsCompanion));
    let files =
        usable.flat_map(|entry| [&entry.file].into_iter().chain(&entry.drafter).chain(&entry.projector));
    let is_named = |path: Option<&Path>, name| {
        path.and_then(Path::file_name).is_some_and(|own| own.eq_ignore_ascii_case(name))
    };
    let same: Vec<_> = files.filter(|file| is_named(Some(file), name)).collect();
    // Converters and Jan give every model such a name.
    let is_telling = !["model.", "model-", "ggml-model", "mmproj"]
        .iter()
        .any(|start| name.to_lowercase().starts_with(start));
    let in_same_folder = same.iter().find(|file| is_named(file.parent(), folder));
    let Some(&found) = in_same_folder.or(same.first().filter(|_| is_telling)) else {
        let imported = format!("{} = ", key.spec.key);
        preset
            .notes
            .retain(|note| note.outcome != Outcome::Translated || !note.message.starts_with(&imported));
        let message = format!(
            "There is no such file on this computer, and none of that name in your library. The setting {} keeps this \
             path, so choose the file in the settings before you load.",
            key.spec.key
        );
        preset.note(given, Outcome::Missing, message);
        return None;
    };
    use_file(preset, key, &given, found);
    Some(found.clone())
}

fn use_file(preset: &mut Imported, key: &Key<Option<PathBuf>>, input: &str, file: &Path) {
    preset.settings = preset.settings.clone().with(key, &*file.to_string_lossy());
    preset.note(
        input,
        Outcome::Translated,
        format!("{} = {}, found in the library", key.spec.key, file.display()),
    );
}
