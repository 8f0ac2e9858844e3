//! Where an order goes when its repository has changed since an earlier download. No file is replaced: the
//! new ones go to `version-2` below the repository's folder, or to the next such folder that has room. The
//! library pairs a model with the companions nearest to it, so each model keeps those that it came with.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use plimsoll_core::{Code, Result};
use plimsoll_tasks::CancellationToken;
use serde::{Deserialize, Serialize};

use super::Order;
use super::download::is_intact;
use super::order::below;

/// The folders of an order, counted from the repository's own as 0.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    pub(super) model: u32,
    pub(super) companions: u32,
    /// Files that are there and have been checked, which takes a minute for a large one.
    #[serde(skip)]
    pub(super) intact: Vec<PathBuf>,
}

/// How many bytes of some files a folder has. None if it has another file under one of their names.
type Share = Option<u64>;

impl Order {
    /// With a folder in which no other file has the name of one of its own. It reads the files that are there.
    pub fn placed(&self, folder: &Path, cancel: &CancellationToken) -> Result<Self> {
        let (mut shares, mut intact) = (Vec::<(u32, Share, Share)>::new(), Vec::new());
        for version in 0.. {
            let placement = Placement { model: version, companions: version, intact: Vec::new() };
            let there = Self { placement, ..self.clone() };
            let mut found = Vec::new();
            for (file, target) in there.targets(folder)? {
                let is_taken = target.symlink_metadata().is_ok();
                found.push(match is_taken.then(|| is_intact(file, &target, cancel)) {
                    None => Some(there.part(file, &target).length()),
                    Some(Ok(true)) => {
                        intact.push(target);
                        Some(file.size_bytes)
                    }
                    Some(Err(failure)) if failure.code == Code::Cancelled => return Err(failure),
                    Some(_) => None,
                });
            }
            let (model, companions) = found.split_at(self.files.len());
            shares.push((version, model.iter().copied().sum(), companions.iter().copied().sum()));
            let is_new = !version_folder(&below(folder, &self.repository), version).is_dir();
            if is_new && found.iter().all(Option::is_some) {
                break;
            }
        }
        // A model that is there, whole or in part, stays there even if its companions cannot join it.
        let homes = shares
            .iter()
            .filter(|(_, model, companions)| model.is_some_and(|bytes| bytes > 0 || companions.is_some()));
        let &(model, _, beside) = homes
            .max_by_key(|(version, model, companions)| (*model, *companions, Reverse(*version)))
            .expect("the last folder has room");
        let elsewhere = shares.iter().max_by_key(|(version, _, companions)| (*companions, Reverse(*version)));
        let companions = elsewhere.filter(|_| beside.is_none()).map_or(model, |(version, ..)| *version);
        Ok(Self { placement: Placement { model, companions, intact }, ..self.clone() })
    }

    /// The folder that its newer files go to, if the repository's own has earlier ones.
    pub fn newer_folder(&self, folder: &Path) -> Option<PathBuf> {
        let version = self.placement.model.max(self.placement.companions);
        (version > 0).then(|| version_folder(&below(folder, &self.repository), version))
    }
}

pub(super) fn version_folder(repository: &Path, version: u32) -> PathBuf {
    match version {
        0 => repository.to_owned(),
        _ => repository.join(format!("version-{}", u64::from(version) + 1)),
    }
}
