//! The backend packs in the data folder: their state, and how one gets there and goes.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use plimsoll_core::{Code, Failure, Result};
use plimsoll_library::Progress;
use plimsoll_library::hub::{Asset, Claim, check_space, is_intact};
use plimsoll_tasks::CancellationToken;
use serde::Serialize;
use ts_rs::TS;

use crate::archive::{Archive, refusal, unwritable};
use crate::manifest::{MANIFEST, Manifest};
use crate::release::VERSION;
use crate::{Card, PackKind, Release};

const MAKE_ROOM: &str = "Free some space on that drive.";

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Pack {
    pub name: &'static str,
    pub label: &'static str,
    #[serde(skip)]
    pub backend: &'static str,
    pub state: PackState,
    /// Why it is not used, if it is there.
    pub problem: Option<String>,
    /// None if this build cannot download it.
    pub download_bytes: Option<u64>,
    /// What it takes of the disk, or would.
    pub installed_bytes: Option<u64>,
    /// A card of this computer that it is made for.
    pub suits: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum PackState {
    Absent,
    Installed,
    /// It is for another build of the engine.
    Stale,
    Damaged,
    /// It is whole, but the engine cannot start it.
    Unusable,
}

#[derive(Debug, Clone)]
pub struct Packs {
    folder: PathBuf,
    pub release: Release,
}

impl Packs {
    pub fn new(folder: PathBuf, engine_program: &Path) -> Self {
        Self { folder, release: Release::beside(engine_program) }
    }

    pub fn list(&self, cards: &[Card]) -> Vec<Pack> {
        let pack = |kind: PackKind| {
            let (state, problem, bytes) = self.inspect(kind);
            let published = self.release.published(kind.name);
            let targets = self.installed_targets(kind).or(published.map(|pack| pack.targets.clone()));
            let suits =
                |card: &&Card| kind.has_kernels(targets.as_deref().unwrap_or_default(), card) == Some(true);
            Pack {
                name: kind.name,
                label: kind.label,
                backend: kind.backend,
                state,
                problem,
                download_bytes: published
                    .filter(|_| self.release.address.is_some())
                    .map(|pack| pack.size_bytes),
                installed_bytes: bytes.or(published.map(|pack| pack.unpacked_bytes)),
                suits: cards.iter().find(suits).map(|card| card.name.to_owned()),
            }
        };
        let is_shown =
            |pack: &Pack| pack.name != "vulkan" || pack.installed_bytes.is_some() || pack.problem.is_some();
        PackKind::ALL.into_iter().map(pack).filter(is_shown).collect()
    }

    /// Whether the pack of `backend` is installed, and known not to run this card.
    pub fn lacks_kernels(&self, backend: &str, card: &Card) -> bool {
        let has_kernels = |kind: PackKind| kind.has_kernels(&self.installed_targets(kind)?, card);
        PackKind::ALL.into_iter().any(|kind| kind.backend == backend && has_kernels(kind) == Some(false))
    }

    fn installed_targets(&self, kind: PackKind) -> Option<Vec<String>> {
        Some(Manifest::read(File::open(self.folder_of(kind).join(MANIFEST)).ok()?)?.targets)
    }

    /// Those that the engine may load a module from.
    pub fn sound_folders(&self) -> Vec<PathBuf> {
        let sound = PackKind::ALL.into_iter().filter(|kind| self.inspect(*kind).0 == PackState::Installed);
        sound.map(|kind| self.folder_of(kind)).collect()
    }

    pub fn folder_of(&self, kind: PackKind) -> PathBuf {
        self.folder.join(kind.name)
    }

    fn inspect(&self, kind: PackKind) -> (PackState, Option<String>, Option<u64>) {
        let (folder, label) = (self.folder_of(kind), kind.label);
        let file = match File::open(folder.join(MANIFEST)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return (PackState::Absent, None, None),
            file => file.ok(),
        };
        let damaged = |name: &str| {
            Some(format!("The {label} pack is damaged: {name} is missing or has changed. Install it again."))
        };
        let Some(manifest) = file.as_ref().and_then(Manifest::read) else {
            return (PackState::Damaged, damaged(MANIFEST), None);
        };
        let checked = file.and_then(|file| file.metadata().ok()?.modified().ok()).unwrap_or(UNIX_EPOCH);
        let (state, problem) = if manifest.engine_build != self.release.engine_build {
            let message = format!(
                "The {label} pack was made for another build of Plimsoll. Install the pack for this one."
            );
            (PackState::Stale, Some(message))
        } else {
            match manifest.changed_file(&folder, checked, &CancellationToken::new()) {
                Ok(None) => (PackState::Installed, None),
                Ok(Some(name)) => (PackState::Damaged, damaged(name)),
                Err(failure) => (
                    PackState::Damaged,
                    Some(format!("The {label} pack cannot be read. {}", failure.message)),
                ),
            }
        };
        (state, problem, Some(manifest.total_bytes()))
    }

    /// Its archive, on the releases' server and on its way into the data folder.
    pub fn asset(&self, kind: PackKind) -> Result<Asset> {
        let (Some(server), Some(published)) = (self.release.server(), self.release.published(kind.name))
        else {
            let message = format!(
                "This build of Plimsoll cannot download the {} pack. Install it from a file.",
                kind.label
            );
            return Err(Failure::new(Code::DownloadFailed, message));
        };
        let target = self.folder.join(format!("{}.tar.gz", kind.name));
        Ok(Asset { server, tag: format!("v{VERSION}"), file: published.as_file(), target })
    }

    /// It resumes where an earlier call stopped.
    pub fn download(
        &self,
        kind: PackKind,
        cancel: &CancellationToken,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let asset = self.asset(kind)?;
        let unpacked = self.release.published(kind.name).map_or(0, |pack| pack.unpacked_bytes);
        let needed = asset.file.size_bytes - asset.done_bytes() + unpacked;
        check_space(&format!("The {} pack", kind.label), needed, &self.folder, 0, MAKE_ROOM)?;
        asset.fetch(cancel, progress)?;
        let installed = self.install_file(&asset.target, cancel, progress);
        // After a full disk or a cancel, the next try need not download it again.
        if installed.as_ref().err().is_none_or(|failure| failure.code == Code::PackRefused) {
            asset.discard();
        }
        installed.map(drop)
    }

    /// A pack that is there already stays until the new one is whole.
    pub fn install_file(
        &self,
        path: &Path,
        cancel: &CancellationToken,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<PackKind> {
        let archive = Archive::open(path)?;
        let Manifest { name, version, engine_build, .. } = &archive.manifest;
        let kind = PackKind::named(name)
            .map_err(|_| refusal(path, "is a pack of a kind that this Plimsoll does not know"))?;
        if *engine_build != self.release.engine_build {
            let (own, label) = (&self.release.engine_build, kind.label);
            let predicate = format!(
                "is the {label} pack for another build of Plimsoll: version {version:.20} with the engine \
                 {engine_build:.80}. This is version {VERSION} with the engine {own}"
            );
            return Err(refusal(path, &predicate));
        }
        if !self.release.packs.is_empty() && self.release.published(kind.name).is_none() {
            return Err(refusal(
                path,
                &format!("is a {} pack, and none was released with this Plimsoll", kind.label),
            ));
        }
        if let Some(published) = self.release.published(kind.name)
            && !is_intact(&published.as_file(), path, cancel)?
        {
            return Err(refusal(
                path,
                "does not have the checksum of the pack that was released. Download it again",
            ));
        }
        check_space(
            &format!("The {} pack", kind.label),
            archive.manifest.total_bytes(),
            &self.folder,
            0,
            MAKE_ROOM,
        )?;

        let folder = self.folder_of(kind);
        let (_claim, new) = (Claim::take(&folder)?, folder.with_extension("new"));
        delete(&new)?;
        let installed = archive.unpack(&new, cancel, progress).and_then(|()| {
            delete(&folder)?;
            fs::rename(&new, &folder).map_err(|error| unwritable(&folder, &error))
        });
        installed.map(|()| kind).inspect_err(|_| drop(delete(&new)))
    }

    pub fn remove(&self, kind: PackKind) -> Result<()> {
        let folder = self.folder_of(kind);
        if !folder.exists() {
            return Err(Failure::invalid(format!("The {} pack is not installed.", kind.label)));
        }
        let _claim = Claim::take(&folder)?;
        delete(&folder)
    }
}

/// Windows lets nobody rename a folder whose modules are loaded, so a pack in use stays whole.
fn delete(folder: &Path) -> Result<()> {
    let old = folder.with_extension("old");
    let _ = fs::remove_dir_all(&old);
    match fs::rename(folder, &old).and_then(|()| fs::remove_dir_all(&old)) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Failure::new(
            Code::StorageFailed,
            format!(
                "{} could not be removed: {error}. If a model is running on it, unload that and try again.",
                folder.display()
            ),
        )),
        _ => Ok(()),
    }
}
