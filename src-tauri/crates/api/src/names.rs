//! From the name in a request to a model and its settings. A name is only ever looked up, and is never a path.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use plimsoll_core::settings::Spec;
use plimsoll_core::{Code, Failure, Result, Settings, keys};
use plimsoll_library::catalogue::{Ability, Entry};
use plimsoll_library::name_by_path;
use plimsoll_runtime::{Catalog, ModelSpec};
use plimsoll_store::{Preferences, Preset};

/// A person sets these for their own chats, so they reach only a request that names their preset.
static PERSONAL: [&Spec; 3] = [&keys::SYSTEM_PROMPT.spec, &keys::SEED.spec, &keys::STOP.spec];

/// How things stand for whoever runs the API.
#[derive(Clone, Default)]
pub struct Setup {
    /// The models that the user has loaded, which requests share as they are. The first is the default.
    pub own: Vec<Target>,
    /// Every name gets one of `own`.
    pub serves_only_own: bool,
    /// What every other model's preset is laid over.
    pub flags: Settings,
    /// `embedding-model`, and where such a model may run.
    pub embedding: Settings,
    /// For which preset and which settings belong to each model.
    pub preferences: Preferences,
}

/// What answers a request.
#[derive(Clone)]
pub struct Target {
    pub spec: ModelSpec,
    pub sampling: Settings,
    /// It is `sampling` alone that counts, and not the model's preset under it.
    pub is_whole: bool,
    /// A request for this preset gets it.
    pub preset: Option<String>,
}

pub(crate) struct Names<'a> {
    pub setup: &'a Setup,
    pub catalog: Catalog<'a>,
    /// Until then, only the very name is sure to be the best match.
    pub has_scanned: bool,
}

impl Target {
    fn whole(settings: &Settings) -> Self {
        Self {
            spec: ModelSpec::chat(settings),
            sampling: settings.for_replying(),
            is_whole: true,
            preset: None,
        }
    }

    /// As it serves a later request that does not name its preset.
    pub(crate) fn without_personal(self, flags: &Settings) -> Self {
        let mut sampling = self.sampling.without(&PERSONAL);
        for spec in PERSONAL.iter().filter(|spec| flags.is_set(spec)) {
            sampling.set(spec.key, flags.effective(spec)).expect("a value that was set is valid");
        }
        Self { sampling, ..self }
    }
}

pub fn served_name(rows: &[Entry], path: &Path) -> String {
    rows.iter()
        .find(|entry| entry.path == path)
        .map_or_else(|| name_by_path(path), |entry| entry.name.clone())
}

impl<'a> Names<'a> {
    /// `usual` is what an unknown name gets. None if the name is unknown.
    pub fn chat_target(&self, name: &str, usual: Option<&Target>) -> Result<Option<Target>> {
        let Setup { own, serves_only_own, .. } = self.setup;
        let named = match (self.preset_named(name), self.path_named(name)) {
            (Some(preset), _) => Ok(Some(self.of_preset(preset, usual))),
            (None, Some(path)) if self.is_embedder(&path) => {
                Err(Failure::invalid(format!("{name} gives embeddings or ranks documents, and cannot chat.")))
            }
            (None, path) => path.map(|path| self.of_model(&path)).transpose(),
        };
        if *serves_only_own && usual.is_some() {
            let is_own = |target: &Target| own.len() > 1 && own.iter().any(|own| own.spec == target.spec);
            return named.map(|named| named.filter(is_own));
        }
        named
    }

    pub fn is_known(&self, name: &str) -> bool {
        self.preset_named(name).is_some() || self.path_named(name).is_some()
    }

    /// One of `own`, with its model's preset under it.
    pub fn completed(&self, own: &Target) -> Target {
        let preset =
            own.spec.model().filter(|_| !own.is_whole).and_then(|model| self.catalog.preset_of(&model));
        let under = preset.map(|preset| preset.settings.without_model().for_replying().without(&PERSONAL));
        Target { sampling: under.unwrap_or_default().merged(&own.sampling), is_whole: true, ..own.clone() }
    }

    pub fn of_model(&self, model: &Path) -> Result<Target> {
        let has_it =
            |own: &&Target| own.spec.model().is_some_and(|path| self.catalog.is_same_model(&path, model));
        if let Some(own) = self.setup.own.iter().find(has_it) {
            return Ok(self.completed(own));
        }
        let preset = self.catalog.preset_of(model).map(|preset| preset.settings.clone().without(&PERSONAL));
        let settings = self.setup.flags.merged(&preset.unwrap_or_default());
        Ok(Target::whole(
            &settings.for_model(model, &self.catalog.own_settings(model, &Settings::default()))?,
        ))
    }

    /// One that names no model gets that of `usual`, with what belongs to that model.
    pub fn of_preset(&self, preset: &Preset, usual: Option<&Target>) -> Target {
        if let Some(own) = self.setup.own.iter().find(|own| own.preset.as_ref() == Some(&preset.name)) {
            return self.completed(own);
        }
        let usual = usual.map(|usual| usual.spec.settings().merged(&usual.sampling)).unwrap_or_default();
        Target::whole(&self.setup.flags.without_model().merged(&usual.under_preset(&preset.settings, None)))
    }

    /// The one that is named, or else the setting's, or else the only one. A guess among several would mix two
    /// models' vectors in the client's index.
    pub fn embedder(&self, name: &str, ranks: bool) -> Result<ModelSpec> {
        let ability = if ranks { Ability::Reranking } else { Ability::Embeddings };
        let embedders: Vec<_> = self.usable().filter(|entry| entry.abilities.contains(&ability)).collect();
        let names = embedders.iter().map(|entry| entry.name.as_str()).collect::<Vec<_>>().join(", ");
        // For a ranking, the setting comes last: it most likely names the embedding model that found the documents.
        let set = self.setup.embedding.get(&keys::EMBEDDING_MODEL).filter(|_| !ranks || embedders.is_empty());
        let message = match (self.path_named(name).or(set), &embedders[..], ranks) {
            (Some(path), ..) => return Ok(self.embedder_at(&path)),
            (None, [only], _) => return Ok(self.embedder_at(&only.path)),
            (None, [], true) => {
                "There is no reranker among your models. Download one, such as bge-reranker-v2-m3.".into()
            }
            (None, [], false) => {
                "There is no embedding model. Download one, or give its file as the setting embedding-model."
                    .into()
            }
            (None, _, true) => format!(
                "The request names none of the rerankers, which are {names}. Give one of these as model."
            ),
            (None, _, false) => format!(
                "The request names none of the embedding models, which are {names}. Give one of these as model, or \
                 choose one as the setting embedding-model."
            ),
        };
        Err(Failure::new(Code::ModelMissing, message))
    }

    pub fn embedder_at(&self, path: &Path) -> ModelSpec {
        let preset = self.catalog.preset_of(path).map(|preset| preset.settings.clone());
        ModelSpec::embedder(path, &self.setup.embedding.merged(&preset.unwrap_or_default()))
    }

    pub fn is_embedder(&self, path: &Path) -> bool {
        let cannot_chat = |ability: &Ability| matches!(ability, Ability::Embeddings | Ability::Reranking);
        self.catalog.row_of(path).is_some_and(|entry| entry.abilities.iter().any(cannot_chat))
    }

    pub fn name_of(&self, spec: &ModelSpec) -> String {
        spec.model().map(|path| served_name(self.catalog.rows, &path)).unwrap_or_default()
    }

    /// One path for each name.
    pub fn models(&self) -> Vec<(String, PathBuf)> {
        let own = self.own_paths().map(|path| (served_name(self.catalog.rows, &path), path));
        let mut names = HashSet::new();
        let all = own.chain(self.usable().map(|entry| (entry.name.clone(), entry.path.clone())));
        all.filter(|(name, _)| names.insert(name.clone())).collect()
    }

    fn preset_named(&self, name: &str) -> Option<&'a Preset> {
        self.catalog.presets.iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
    }

    fn path_named(&self, name: &str) -> Option<PathBuf> {
        let name = name.strip_suffix(".gguf").unwrap_or(name);
        let find_by = |is_it: &dyn Fn(&str) -> bool| {
            let has_name =
                |entry: &&Entry| [&entry.name].into_iter().chain(&entry.other_names).any(|own| is_it(own));
            let own = self.own_paths().find(|path| is_it(&served_name(self.catalog.rows, path)));
            own.or_else(|| Some(self.usable().find(has_name)?.path.clone()))
        };
        find_by(&|own| own.eq_ignore_ascii_case(name))
            .or_else(|| find_by(&|own| self.has_scanned && short_name(own) == short_name(name)))
    }

    fn usable(&self) -> impl Iterator<Item = &'a Entry> + use<'a> {
        self.catalog.rows.iter().filter(|entry| entry.problem.is_none())
    }

    /// The files in use, which may be in no folder of the library.
    fn own_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.setup
            .own
            .iter()
            .filter_map(|own| own.spec.model())
            .chain(self.setup.embedding.get(&keys::EMBEDDING_MODEL))
    }
}

/// Without the parts of a name that Ollama takes as understood.
pub(crate) fn short_name(name: &str) -> String {
    let name = name.to_lowercase();
    let starts = ["registry.ollama.ai/", "hf.co/", "huggingface.co/", "library/"];
    let name = starts.iter().fold(name.as_str(), |name, start| name.strip_prefix(start).unwrap_or(name));
    name.strip_suffix(":latest").unwrap_or(name).to_owned()
}
