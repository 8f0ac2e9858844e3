//! From files to the library's rows: projectors and drafters go with their models, and adapters are listed apart.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use plimsoll_core::Failure;
use plimsoll_core::model::ModelInfo;
use plimsoll_core::rules::{adapter_mismatch, drafter_for};
use plimsoll_core::speculation::Drafter;
use serde::Serialize;
use ts_rs::TS;

use super::{Found, Source};
use crate::inspect::companion_refusal;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Ability {
    Mtp,
    Vision,
    Tools,
    Reasoning,
    Embeddings,
    Reranking,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Entry {
    /// What opens it: its first shard, or its manifest in Ollama.
    pub path: PathBuf,
    /// The GGUF file. It differs from `path` only for an Ollama model.
    pub file: PathBuf,
    /// Links to it, and its other tags in Ollama.
    pub other_paths: Vec<PathBuf>,
    pub name: String,
    /// What other apps, or other tags of one, call the same file.
    pub other_names: Vec<String>,
    /// On the hub, where its folder tells.
    pub repository: Option<String>,
    pub sources: Vec<Source>,
    pub size_bytes: u64,
    pub modified_seconds: u64,
    pub architecture: Option<String>,
    pub quantization: Option<String>,
    pub trained_context: Option<u32>,
    pub abilities: Vec<Ability>,
    pub projector: Option<PathBuf>,
    pub drafter: Option<PathBuf>,
    /// What it has in its own app and lacks here.
    pub warnings: Vec<String>,
    /// Why it cannot be loaded.
    pub problem: Option<Failure>,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Adapter {
    pub path: PathBuf,
    pub name: String,
    pub architecture: String,
    pub size_bytes: u64,
    /// The `path` of each row that has the architecture and the sizes that it was made for.
    pub models: Vec<PathBuf>,
}

pub fn adapters(found: &[Found]) -> Vec<Adapter> {
    let readable = || found.iter().filter_map(|file| Some((file, file.header.as_ref().ok()?)));
    let adapter = |(file, info): (&Found, &ModelInfo)| Adapter {
        path: file.candidate.path.clone(),
        name: file.candidate.name.clone(),
        architecture: info.architecture.clone(),
        size_bytes: file.stamp.size_bytes,
        models: readable()
            .filter(|(_, model)| !model.is_companion() && adapter_mismatch(info, model).is_none())
            .map(|(file, _)| file.candidate.path.clone())
            .collect(),
    };
    readable().filter(|(_, info)| info.is_adapter).map(adapter).collect()
}

/// In the order in which they were found. A companion has a row only if it has no model.
pub fn rows(found: &[Found]) -> Vec<Entry> {
    let mut companions = HashMap::<&Path, Vec<&ModelInfo>>::new();
    for file in found {
        if let Some(info) = file.header.as_ref().ok().filter(|info| info.is_companion()) {
            let keys =
                file.ways().flat_map(|way| [Some(&*way.path), way.path.parent().filter(|_| way.is_loose)]);
            keys.flatten().for_each(|key| companions.entry(key).or_default().push(info));
        }
    }
    let mut paired = HashSet::new();
    let mut entries = Vec::new();
    for file in found.iter().filter(|file| !file.header.as_ref().is_ok_and(|info| info.is_adapter)) {
        let named = file
            .ways()
            .flat_map(|way| &way.companions)
            .filter_map(|path| companions.get(&**path))
            .flatten()
            .map(|info| (*info, true));
        // A repository may keep each quantization in a folder of its own, below the companions.
        let loose = file.ways().filter(|way| way.is_loose);
        let folders = loose
            .flat_map(|way| way.path.ancestors().skip(1).take(1 + usize::from(way.repository.is_some())));
        let beside = folders.filter_map(|folder| companions.get(folder)).flatten();
        let model = file.header.as_ref().ok().filter(|info| !info.is_companion());
        let suits = |(other, is_named): &(&ModelInfo, bool)| {
            model.is_some_and(|model| match other.is_projector() {
                true => *is_named || [0, model.hidden_size].contains(&other.target_hidden_size),
                false => drafter_for(model, other).is_some(),
            })
        };
        let own: Vec<_> =
            named.chain(beside.map(|info| (*info, false))).filter(suits).map(|(info, _)| info).collect();
        paired.extend(own.iter().map(|info| &info.path));
        entries.push(entry(file, &own));
    }
    entries.retain(|entry| !paired.contains(&entry.path));
    tell_apart(&mut entries);
    entries
}

/// The first file of a name keeps it. Each later one gets its repository or its folder in front, as in
/// `old/model`, so that a request can name either.
fn tell_apart(entries: &mut [Entry]) {
    let mut taken = HashSet::new();
    for entry in entries.iter_mut().filter(|entry| entry.problem.is_none()) {
        if taken.insert(entry.name.to_lowercase()) {
            continue;
        }
        let folders = entry.path.ancestors().skip(1).filter_map(Path::file_name);
        let places =
            entry.repository.iter().cloned().chain(folders.map(|it| it.to_string_lossy().into_owned()));
        let name = places
            .chain((2_u32..).map(|number| number.to_string()))
            .map(|place| format!("{place}/{}", entry.name))
            .find(|name| taken.insert(name.to_lowercase()))
            .expect("the numbers go on");
        entry.other_names.push(std::mem::replace(&mut entry.name, name));
    }
}

fn entry(file: &Found, companions: &[&ModelInfo]) -> Entry {
    let info = file.header.as_ref().ok();
    let [projector, drafter] =
        [true, false].map(|kind| companions.iter().find(|other| other.is_projector() == kind));
    let has_mtp = info.is_some_and(|info| info.has_usable_mtp() && !info.is_companion())
        || drafter.is_some_and(|drafter| drafter.drafter_kind == Some(Drafter::Mtp));
    let abilities = [
        (Ability::Mtp, has_mtp),
        (Ability::Vision, projector.is_some()),
        (Ability::Tools, info.is_some_and(|info| info.takes_tools)),
        (Ability::Reasoning, info.is_some_and(|info| info.reasons)),
        (Ability::Embeddings, info.is_some_and(|info| info.is_embedder && !info.is_reranker)),
        (Ability::Reranking, info.is_some_and(|info| info.is_reranker)),
    ];
    // JSON cannot hold a name that is not Unicode, and such a file has its problem.
    let in_unicode = |path: &Path| PathBuf::from(path.to_string_lossy().into_owned());
    let ollama = info.and_then(|info| info.ollama.as_ref());
    Entry {
        path: in_unicode(&file.candidate.path),
        file: in_unicode(file.candidate.file()),
        other_paths: (file.links.iter().map(|way| in_unicode(&way.path)))
            .filter(|path| *path != file.candidate.path)
            .collect(),
        warnings: ollama.map(|ollama| ollama.warnings.clone()).unwrap_or_default(),
        name: file.candidate.name.clone(),
        other_names: file
            .links
            .iter()
            .map(|way| way.name.clone())
            .filter(|name| *name != file.candidate.name)
            .collect(),
        repository: file.ways().find_map(|way| way.repository.clone()),
        sources: file.sources.clone(),
        size_bytes: file.stamp.size_bytes,
        modified_seconds: file.stamp.modified_micros / 1_000_000,
        architecture: info.map(|info| info.architecture.clone()),
        quantization: info.and_then(|info| info.quantization.clone()),
        trained_context: info.and_then(|info| info.trained_context),
        abilities: abilities.into_iter().filter_map(|(ability, has)| has.then_some(ability)).collect(),
        projector: projector.map(|other| other.path.clone()),
        drafter: drafter.map(|other| other.path.clone()),
        problem: file.header.as_ref().map_or_else(|failure| Some(failure.clone()), companion_refusal),
    }
}
