//! A model with its shards and companions, and how it gets into the models folder.

use std::path::{Path, PathBuf};

use plimsoll_core::{Code, Failure, Result};
use plimsoll_tasks::CancellationToken;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::address::is_repository;
use super::download::is_intact;
use super::part::{Claim, Part, length};
use super::versions::version_folder;
use super::{Download, Hub, Placement, check_space};
use crate::{Progress, files, shards};

const MAX_NAME_BYTES: usize = 240;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct HubFile {
    /// Its path in the repository.
    pub name: String,
    pub size_bytes: u64,
    /// None where the hub gives none. Only the size is checked then.
    pub sha256: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Order {
    pub repository: String,
    pub revision: String,
    /// The model's shards, in order.
    pub files: Vec<HubFile>,
    /// Its projector and its drafter.
    pub companions: Vec<HubFile>,
    #[serde(default)]
    #[ts(skip)]
    pub placement: Placement,
}

impl Order {
    pub fn name(&self) -> &str {
        let first = self.files.first().and_then(|file| file.name.rsplit('/').next());
        first.map_or(&self.repository, shards::stem_by_name)
    }

    pub fn total_bytes(&self) -> u64 {
        self.all_files().fold(0, |sum, file| file.size_bytes.saturating_add(sum))
    }

    /// What is in `folder` already, whole or in part.
    pub fn done_bytes(&self, folder: &Path) -> u64 {
        let targets = self.targets(folder).unwrap_or_default();
        targets
            .iter()
            .map(|(file, path)| length(path).max(self.part(file, path).length()).min(file.size_bytes))
            .sum()
    }

    /// Where the model will be.
    pub fn model_path(&self, folder: &Path) -> Result<PathBuf> {
        Ok(self.targets(folder)?.swap_remove(0).1)
    }

    pub fn check_space(&self, folder: &Path, promised_bytes: u64) -> Result<()> {
        let needed = self.total_bytes() - self.done_bytes(folder);
        check_space(
            self.name(),
            needed,
            folder,
            promised_bytes,
            "Free some space, or choose another models folder.",
        )
    }

    /// It is to be [placed](Self::placed) first. `saved` is told of each file that this call put there.
    /// A file that is there already is never replaced.
    pub fn fetch(
        &self,
        hub: &Hub,
        folder: &Path,
        cancel: &CancellationToken,
        progress: &mut dyn FnMut(Progress),
        saved: &mut dyn FnMut(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let mut targets = self.targets(folder)?;
        self.check_space(folder, 0)?;
        // The first shard goes last, so that the library never lists half a model.
        targets.rotate_left(1);
        let (mut earlier, total_bytes) = (0, self.total_bytes());
        for (file, target) in targets {
            let _claim = Claim::take(&target)?;
            let source = &format!("{}/resolve", self.repository);
            let download = Download { hub, folder: source, revision: &self.revision, file, cancel };
            if target.symlink_metadata().is_err() {
                download.save(&target, &mut |stage, done| {
                    progress(Progress { stage, done_bytes: earlier + done, total_bytes })
                })?;
                saved(&target)?;
            } else if !self.placement.intact.contains(&target) && !is_intact(file, &target, cancel)? {
                let predicate = "is there already, but differs from the file on the hub. Try again, and \
                    Plimsoll will download it into another folder";
                return Err(files::about(Code::StorageFailed, &target, predicate));
            }
            earlier += file.size_bytes;
        }
        self.model_path(folder)
    }

    /// What [`Self::discard`] would delete.
    pub fn discardable_bytes(&self, folder: &Path, spared: &[PathBuf]) -> u64 {
        self.unfinished(folder, spared).map(|(part, _)| part.length()).sum()
    }

    /// Deletes the unfinished parts. It leaves whole files, the parts of the files in `spared`, and a part that
    /// another window or command is writing.
    pub fn discard(&self, folder: &Path, spared: &[PathBuf]) {
        for (part, target) in self.unfinished(folder, spared) {
            let _ = Claim::take(&target).and_then(|_claim| part.delete());
        }
    }

    fn unfinished(&self, folder: &Path, spared: &[PathBuf]) -> impl Iterator<Item = (Part, PathBuf)> {
        let targets = self.targets(folder).unwrap_or_default().into_iter();
        let parts = targets.map(|(file, target)| (self.part(file, &target), target));
        // The part of another version is another download's.
        let is_own = |part: &Part| part.path.exists() && part.length() == length(&part.path);
        parts.filter(move |(part, target)| is_own(part) && !spared.contains(target))
    }

    pub(super) fn part(&self, file: &HubFile, target: &Path) -> Part {
        Part::of(target, file, &self.revision)
    }

    fn all_files(&self) -> impl Iterator<Item = &HubFile> {
        self.files.iter().chain(&self.companions)
    }

    /// Every name came from the network, so each is checked before it becomes a path.
    pub fn targets(&self, folder: &Path) -> Result<Vec<(&HubFile, PathBuf)>> {
        let refusal = |name: &str| {
            Failure::new(
                Code::DownloadFailed,
                format!(
                    "The hub names a file {name:.200?}, which is not safe to write. Nothing was downloaded."
                ),
            )
        };
        if !is_repository(&self.repository) || self.files.is_empty() {
            return Err(refusal(&self.repository));
        }
        let target = |file: &HubFile, version| {
            let mut parts = self.repository.split('/').chain(file.name.split('/'));
            let is_safe = file.name.ends_with(".gguf") && parts.all(is_plain_name);
            is_safe
                .then(|| below(&version_folder(&below(folder, &self.repository), version), &file.name))
                .ok_or_else(|| refusal(&file.name))
        };
        let model = self.files.iter().map(|file| (file, self.placement.model));
        let companions = self.companions.iter().map(|file| (file, self.placement.companions));
        model.chain(companions).map(|(file, version)| Ok((file, target(file, version)?))).collect()
    }
}

/// With this system's separator for each `/`.
pub(super) fn below(folder: &Path, name: &str) -> PathBuf {
    name.split('/').fold(folder.to_owned(), |path, part| path.join(part))
}

/// By the rules of both systems, so that a models folder can be shared between them.
pub fn is_plain_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_uppercase();
    let is_port = ["COM", "LPT"]
        .iter()
        .any(|port| stem.strip_prefix(port).is_some_and(|rest| rest.chars().count() == 1));
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && !name.starts_with('.')
        && !name.ends_with(['.', ' '])
        && !name.contains(|letter: char| letter.is_control() || r#"\:*?"<>|"#.contains(letter))
        && !is_port
        && !["CON", "PRN", "AUX", "NUL"].contains(&&*stem)
}
