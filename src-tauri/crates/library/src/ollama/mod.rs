//! Ollama's models. Each is a manifest, which lists a GGUF file and what was added to it. Several models may share
//! one GGUF file, so it is the manifest's path that stands for a model.

mod additions;
mod go_actions;
mod go_template;

use std::path::{Path, PathBuf};

use plimsoll_core::{Code, Result};
use serde::Deserialize;
use walkdir::WalkDir;

use crate::files;

const LEGACY_FOLDER: &str = "manifests";
const CURRENT_FOLDER: &str = "manifests-v2";

/// From a manifest's path, which is `STORE/manifests/HOST/NAMESPACE/MODEL/TAG`, or the same in `manifests-v2`.
pub struct Name<'a> {
    store: &'a Path,
    host: &'a str,
    namespace: &'a str,
    model: &'a str,
    tag: &'a str,
}

impl<'a> Name<'a> {
    pub fn of(path: &'a Path) -> Option<Self> {
        let names: Option<Vec<_>> = path.iter().rev().take(5).map(|name| name.to_str()).collect();
        let [tag, model, namespace, host, LEGACY_FOLDER | CURRENT_FOLDER] = names?[..] else { return None };
        let store = path.ancestors().nth(5)?;
        (!files::is_gguf(path)).then_some(Self { store, host, namespace, model, tag })
    }

    /// Where Ollama looks first. It may keep an older manifest of the same name for its own earlier versions.
    pub fn current_manifest(&self) -> PathBuf {
        let host = self.host.replace("registry.ollama.ai", "ollama.com").replace(':', "%3A");
        self.store.join(CURRENT_FOLDER).join(host).join(self.namespace).join(self.model).join(self.tag)
    }

    pub fn repository(&self) -> Option<String> {
        ["hf.co", "huggingface.co"].contains(&self.host).then(|| format!("{}/{}", self.namespace, self.model))
    }

    pub fn spelled(&self) -> String {
        let Self { namespace, model, tag, .. } = self;
        if *namespace == "library" { format!("{model}:{tag}") } else { format!("{namespace}/{model}:{tag}") }
    }

    fn blob(&self, digest: &str) -> Option<PathBuf> {
        let hash = digest.strip_prefix("sha256:")?;
        let is_hash = hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| self.store.join("blobs").join(format!("sha256-{hash}")))
    }
}

/// A manifest as it is stored. It has `layers`, or it lists `manifests` for several runners, each of which is
/// given in full or by its `digest`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    layers: Option<Vec<StoredLayer>>,
    config: Option<StoredLayer>,
    manifests: Option<Vec<Stored>>,
    digest: String,
    runner: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredLayer {
    media_type: String,
    digest: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Layer {
    /// Such as `system` or `params`.
    kind: String,
    blob: PathBuf,
}

pub struct Manifest {
    pub path: PathBuf,
    pub name: String,
    pub weights: PathBuf,
    /// All that can change what the weights answer.
    pub additions: Vec<Layer>,
    config: Option<PathBuf>,
}

impl Manifest {
    pub fn read(path: &Path, name: &Name) -> Result<Self> {
        let stored = read_stored(path)?;
        let parts = |stored: Stored| {
            let layer = |layer: &StoredLayer| {
                let kind = layer.media_type.strip_prefix("application/vnd.ollama.image.")?;
                Some(Layer { kind: kind.to_owned(), blob: name.blob(&layer.digest)? })
            };
            let mut additions: Vec<_> = stored.layers?.iter().filter_map(layer).collect();
            let weights = additions.iter().find(|layer| layer.kind == "model")?.blob.clone();
            additions.retain(|layer| !["model", "license"].contains(&&*layer.kind));
            let config = stored.config.and_then(|config| name.blob(&config.digest));
            Some(Self { path: path.to_owned(), name: name.spelled(), weights, additions, config })
        };
        let found = if let Some(mut variants) = stored.manifests {
            // Ollama makes the `llamacpp` variant for the engine that we run too.
            variants.sort_by_key(|variant| variant.runner != "llamacpp");
            let in_full = |variant: Stored| match variant.layers {
                Some(_) => Some(variant),
                None => read_stored(&name.blob(&variant.digest)?).ok(),
            };
            let variants = variants.into_iter().filter_map(in_full).filter_map(parts);
            variants.min_by_key(|manifest| !manifest.weights.is_file())
        } else {
            parts(stored)
        };
        let predicate = "is an Ollama model with no GGUF file here. It runs in Ollama's cloud, or with MLX";
        found.ok_or_else(|| files::about(Code::ModelUnsupported, path, predicate))
    }

    /// The projector and the drafter.
    pub fn companions(&self) -> Vec<PathBuf> {
        let layers = self.additions.iter().filter(|layer| ["projector", "draft"].contains(&&*layer.kind));
        layers.map(|layer| layer.blob.clone()).collect()
    }
}

/// The models whose weights are the file `blob`, but for those that add the same things as an earlier one.
pub fn models_with(blob: &Path) -> Vec<Manifest> {
    let Some(store) = blob.parent().filter(|folder| folder.ends_with("blobs")).and_then(Path::parent) else {
        return Vec::new();
    };
    let walk = |folder| WalkDir::new(store.join(folder)).min_depth(4).max_depth(4).sort_by_file_name();
    let mut models: Vec<Manifest> = Vec::new();
    for entry in [CURRENT_FOLDER, LEGACY_FOLDER].into_iter().flat_map(walk).flatten() {
        let name = Name::of(entry.path()).filter(|_| crate::moved_to(entry.path()).is_none());
        let Some(model) = name.and_then(|name| Manifest::read(entry.path(), &name).ok()) else { continue };
        if model.weights == blob && models.iter().all(|other| other.additions != model.additions) {
            models.push(model);
        }
    }
    models
}

fn read_stored(path: &Path) -> Result<Stored> {
    files::open(path)?;
    let damaged = |cause: &dyn std::fmt::Display| {
        files::about(Code::ModelUnsupported, path, format!("is not a manifest of Ollama: {cause}"))
    };
    let text = files::small_text(path).ok_or_else(|| damaged(&"it is over 1 MiB, or is not text"))?;
    serde_json::from_str(&text).map_err(|error| damaged(&error))
}
