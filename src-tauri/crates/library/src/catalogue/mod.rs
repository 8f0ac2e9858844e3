//! The library: every model in the folders of Plimsoll, of other apps and of the user. It only reads them.

mod index;
mod other_apps;
mod places;
mod rows;
mod walk;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use plimsoll_core::model::ModelInfo;
use plimsoll_core::{Failure, Result};
use plimsoll_tasks::CancellationToken;
use serde::Serialize;
use ts_rs::TS;

pub use places::{Place, Source, places_of_other_apps};
pub use rows::{Ability, Adapter, Entry};

use self::index::{Identity, Index, Stamp};
use self::walk::Candidate;
use crate::ollama::Layer;

const SHOW_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Debug, Clone, Default, PartialEq, Serialize, TS)]
pub struct Listing {
    pub models: Vec<Entry>,
    pub adapters: Vec<Adapter>,
    pub folders: Vec<Folder>,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Folder {
    pub path: PathBuf,
    pub source: Source,
    /// Why its models, or some of them, are not listed.
    pub problem: Option<String>,
}

/// A file, once, however many ways lead to it.
struct Found {
    candidate: Candidate,
    /// The other ways.
    links: Vec<Candidate>,
    sources: Vec<Source>,
    stamp: Stamp,
    header: std::result::Result<ModelInfo, Failure>,
}

/// Reads only the headers that `index_file` does not have. `show` gets the list so far, a few times a second.
pub fn scan(
    places: &[Place],
    index_file: &Path,
    cancel: &CancellationToken,
    show: &mut dyn FnMut(Listing),
) -> Result<Listing> {
    let mut index = Index::load(index_file);
    let (mut found, mut folders) = (Vec::<Found>::new(), Vec::new());
    let (mut known, mut shown) = (HashMap::<(Identity, Vec<Layer>), usize>::new(), Instant::now());
    for place in places {
        let problem = walk::walk(place, cancel, &mut |candidate| {
            // Ollama models that share a file are one only if they add the same to it.
            let additions = candidate.manifest.as_ref().map(|manifest| manifest.additions.clone());
            let identity = (Identity::of(candidate.file()), additions.unwrap_or_default());
            if let Some(&first) = known.get(&identity) {
                return found[first].also(place.source, candidate);
            }
            let is_listed = |other: &Found| other.candidate.file() == candidate.path;
            if place.source == Source::Opened && found.iter().any(is_listed) {
                return;
            }
            known.insert(identity, found.len());
            let (stamp, header) = index.header(candidate.file());
            let header = match &candidate.manifest {
                Some(manifest) => header.map(|weights| manifest.describe(weights)),
                None => header,
            };
            found.push(Found { candidate, links: Vec::new(), sources: vec![place.source], stamp, header });
            if shown.elapsed() >= SHOW_INTERVAL {
                show(Listing {
                    models: rows::rows(&found),
                    adapters: rows::adapters(&found),
                    folders: folders.clone(),
                });
                shown = Instant::now();
            }
        });
        if place.is_chosen || place.source != Source::Opened && place.path.is_dir() {
            folders.push(Folder { path: place.path.clone(), source: place.source, problem });
        }
    }
    index.save(index_file, cancel.is_cancelled());
    plimsoll_tasks::check(cancel)?;
    Ok(Listing { models: rows::rows(&found), adapters: rows::adapters(&found), folders })
}

impl Found {
    fn also(&mut self, source: Source, other: Candidate) {
        if source != Source::Opened && !self.sources.contains(&source) {
            self.sources.push(source);
        }
        self.links.push(other);
    }

    fn ways(&self) -> impl Iterator<Item = &Candidate> {
        [&self.candidate].into_iter().chain(&self.links)
    }
}
