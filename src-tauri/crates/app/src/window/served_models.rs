//! The names by which the API knows presets and models. A name is only ever looked up, and is never a path.

use std::path::{Path, PathBuf};

use plimsoll_core::settings::ContextSize;
use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_library::catalogue::{Ability, Entry};
use plimsoll_library::name_by_path;
use plimsoll_store::Preset;
use plimsoll_tasks::CancellationToken;

use super::borrowing::Choice;
use super::{App, Inner};

pub struct ServedModel {
    pub name: String,
    /// What a request would get. None where only a plan can tell.
    pub context_tokens: Option<u32>,
    pub trained_context: Option<u32>,
    pub is_loaded: bool,
    pub modified_seconds: u64,
}

impl App {
    /// The loaded model first.
    pub fn served_models(&self) -> Result<Vec<ServedModel>> {
        let presets = self.presets.list()?;
        let inner = self.wait_until(&CancellationToken::new(), |inner| !inner.library.is_first_scan())?;
        let (form, running) = (&inner.preferences.settings, inner.slot.running());
        let describe = |name: String, path: Option<&Path>, settings: &Settings, is_the_forms: bool| {
            let loaded = running.filter(|running| is_the_forms && Some(&*running.launch.model.path) == path);
            let entry = path.and_then(|path| inner.library_entry(path));
            let trained_context = loaded.map_or(entry.and_then(|entry| entry.trained_context), |running| {
                running.launch.model.trained_context
            });
            let is_embedder = entry.is_some_and(is_embedder)
                || path.is_some_and(|path| form.get(&keys::EMBEDDING_MODEL).as_deref() == Some(path));
            let set = match settings.get(&keys::CTX_SIZE) {
                ContextSize::Tokens(tokens) if !is_embedder => Some(tokens),
                _ => None,
            };
            let context_tokens = loaded.map(|running| running.loaded.context_tokens).or(set);
            ServedModel {
                name,
                context_tokens,
                trained_context,
                is_loaded: loaded.is_some(),
                modified_seconds: entry.map_or(0, |entry| entry.modified_seconds),
            }
        };
        let of_model = |path: PathBuf| {
            let remembered = inner.preferences.model_presets.get(&*path.to_string_lossy());
            let preset = presets.iter().find(|preset| Some(&preset.name) == remembered);
            let is_the_forms = form.get(&keys::MODEL).as_ref() == Some(&path);
            describe(
                inner.served_name(&path),
                Some(&path),
                preset.filter(|_| !is_the_forms).map_or(form, |preset| &preset.settings),
                true,
            )
        };
        let of_preset = |preset: &Preset| {
            let path = preset.settings.get(&keys::MODEL).or(form.get(&keys::MODEL));
            describe(
                preset.name.clone(),
                path.as_deref(),
                &preset.settings,
                inner.preferences.preset.as_ref() == Some(&preset.name),
            )
        };
        let mut models: Vec<_> =
            inner.served_paths().into_iter().map(of_model).chain(presets.iter().map(of_preset)).collect();
        models.sort_by_key(|model| !model.is_loaded);
        Ok(models)
    }

    /// None for a name that is neither a preset's nor a model's.
    pub(super) fn choice_named(&self, name: &str, cancel: &CancellationToken) -> Result<Option<Choice>> {
        if let Some(preset) =
            self.presets.list()?.into_iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
        {
            return Ok(Some(Choice::Preset(preset.name)));
        }
        let path = self.path_named(name, cancel)?;
        if path.as_ref().is_some_and(|path| self.inner.lock().library_entry(path).is_some_and(is_embedder)) {
            return Err(Failure::invalid(format!("{name} gives embeddings, and cannot chat.")));
        }
        Ok(path.map(Choice::Model))
    }

    /// The one that is named, or else the setting's, or else the only one. A guess among several would mix two
    /// models' vectors in the client's index.
    pub(super) fn embedding_model(&self, name: &str, cancel: &CancellationToken) -> Result<PathBuf> {
        let named = self.path_named(name, cancel)?;
        let inner = self.inner.lock();
        let usable = inner.library.shown.listing.models.iter().filter(|entry| entry.problem.is_none());
        let embedders: Vec<_> = usable.filter(|entry| is_embedder(entry)).collect();
        // Not of a preset that another request has put in the form.
        let chosen = inner.preferences_to_store().settings.get(&keys::EMBEDDING_MODEL);
        match (named.or(chosen), &embedders[..]) {
            (Some(path), _) => Ok(path),
            (None, [only]) => Ok(only.path.clone()),
            (None, []) => Err(Failure::new(
                Code::ModelMissing,
                "There is no embedding model. Download one, or give its file as the setting embedding-model.",
            )),
            (None, several) => {
                let names: Vec<_> = several.iter().map(|entry| entry.name.as_str()).collect();
                let message = format!(
                    "The request names none of the embedding models, which are {}. Give one of these as model, or \
                     choose one as the setting embedding-model.",
                    names.join(", ")
                );
                Err(Failure::new(Code::ModelMissing, message))
            }
        }
    }

    fn path_named(&self, name: &str, cancel: &CancellationToken) -> Result<Option<PathBuf>> {
        let name = name.strip_suffix(".gguf").unwrap_or(name);
        let find_by = |inner: &Inner, is_it: &dyn Fn(&str) -> bool| {
            let has_name = |entry: &&Entry| {
                entry.problem.is_none()
                    && [&entry.name].into_iter().chain(&entry.other_names).any(|own| is_it(own))
            };
            let own = inner.own_paths().find(|path| is_it(&inner.served_name(path)));
            own.or_else(|| Some(inner.library.shown.listing.models.iter().find(has_name)?.path.clone()))
        };
        // Until the library has been read, only the very name is sure to be the best match.
        let find = |inner: &Inner| {
            let as_in_ollama = |own: &str| short_name(own) == short_name(name);
            find_by(inner, &|own| own.eq_ignore_ascii_case(name))
                .or_else(|| find_by(inner, &as_in_ollama).filter(|_| !inner.library.is_first_scan()))
        };
        Ok(find(&*self.wait_until(cancel, |inner| !inner.library.is_first_scan() || find(inner).is_some())?))
    }
}

/// Without the parts of a name that Ollama takes as understood.
fn short_name(name: &str) -> String {
    let name = name.to_lowercase();
    let starts = ["registry.ollama.ai/", "hf.co/", "huggingface.co/", "library/"];
    let name = starts.iter().fold(name.as_str(), |name, start| name.strip_prefix(start).unwrap_or(name));
    name.strip_suffix(":latest").unwrap_or(name).to_owned()
}

fn is_embedder(entry: &Entry) -> bool {
    entry.abilities.contains(&Ability::Embeddings)
}

impl Inner {
    pub(super) fn served_name(&self, path: &Path) -> String {
        self.library_entry(path).map_or_else(|| name_by_path(path), |entry| entry.name.clone())
    }

    /// The files in use, which may be in no folder of the library.
    fn own_paths(&self) -> impl Iterator<Item = PathBuf> {
        let form = &self.preferences.settings;
        let loaded = self.slot.launch().map(|launch| launch.model.path.clone());
        let chosen = [
            form.get(&keys::MODEL),
            self.preferences_to_store().settings.get(&keys::MODEL),
            form.get(&keys::EMBEDDING_MODEL),
        ];
        loaded.into_iter().chain(chosen.into_iter().flatten())
    }

    /// One for each name.
    fn served_paths(&self) -> Vec<PathBuf> {
        let usable = self.library.shown.listing.models.iter().filter(|entry| entry.problem.is_none());
        let own = self.own_paths().map(|path| (self.served_name(&path), path));
        let mut names = std::collections::HashSet::new();
        let all = own.chain(usable.map(|entry| (entry.name.clone(), entry.path.clone())));
        all.filter(|(name, _)| names.insert(name.clone())).map(|(_, path)| path).collect()
    }
}
