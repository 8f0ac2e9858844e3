//! What a download in the queue is for: a model, a starter or a backend pack.

use std::path::PathBuf;

use plimsoll_core::Result;
use plimsoll_library::hub::{Asset, Order};
use plimsoll_library::{EMBEDDER, STARTER, Starter};
use plimsoll_releases::{PackKind, Packs};
use serde::{Deserialize, Serialize};

/// As it is stored. A pack goes by its name alone, so that after an upgrade the new version's is fetched.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Wanted {
    Model { order: Order, folder: PathBuf },
    Starter { starter_folder: PathBuf },
    Embedder { embedder_folder: PathBuf },
    Pack { pack: String },
}

#[derive(Debug, Clone)]
pub(super) enum Goods {
    Model { order: Order, folder: PathBuf },
    Starter { starter: &'static Starter, folder: PathBuf },
    Pack { kind: PackKind, asset: Asset },
}

impl Goods {
    pub fn of(wanted: Wanted, packs: &Packs) -> Result<Self> {
        Ok(match wanted {
            Wanted::Model { order, folder } => Self::Model { order, folder },
            Wanted::Starter { starter_folder } => Self::Starter { starter: &STARTER, folder: starter_folder },
            Wanted::Embedder { embedder_folder } => {
                Self::Starter { starter: &EMBEDDER, folder: embedder_folder }
            }
            Wanted::Pack { pack } => {
                let kind = PackKind::named(&pack)?;
                Self::Pack { kind, asset: packs.asset(kind)? }
            }
        })
    }

    pub fn wanted(&self) -> Wanted {
        match self.clone() {
            Self::Model { order, folder } => Wanted::Model { order, folder },
            Self::Starter { folder, .. } if self.is_to_be_opened() => {
                Wanted::Starter { starter_folder: folder }
            }
            Self::Starter { folder, .. } => Wanted::Embedder { embedder_folder: folder },
            Self::Pack { kind, .. } => Wanted::Pack { pack: kind.name.into() },
        }
    }

    /// Whichever version of it, and wherever that has been placed.
    pub fn is_same(&self, other: &Self) -> bool {
        let first = |order: &Order| order.files.first().map(|file| file.name.clone());
        match (self, other) {
            (Self::Model { order, folder }, Self::Model { order: theirs, folder: their_folder }) => {
                (folder, &order.repository, first(order)) == (their_folder, &theirs.repository, first(theirs))
            }
            (Self::Pack { kind, .. }, Self::Pack { kind: theirs, .. }) => kind == theirs,
            (Self::Starter { starter, .. }, Self::Starter { starter: theirs, .. }) => {
                starter.name == theirs.name
            }
            _ => false,
        }
    }

    pub fn is_to_be_opened(&self) -> bool {
        matches!(self, Self::Starter { starter, .. } if starter.name == STARTER.name)
    }

    pub fn models_folder(&self) -> Option<&PathBuf> {
        if let Self::Model { folder, .. } | Self::Starter { folder, .. } = self { Some(folder) } else { None }
    }

    pub fn done_bytes(&self) -> u64 {
        match self {
            Self::Model { order, folder } => order.done_bytes(folder),
            Self::Starter { starter, folder } => {
                let (bytes, total_bytes) = starter.progress_in(&starter.work_folder(folder));
                bytes.min(total_bytes)
            }
            Self::Pack { asset, .. } => asset.done_bytes(),
        }
    }

    /// The files of a model.
    pub fn targets(&self) -> Vec<PathBuf> {
        let Self::Model { order, folder } = self else { return Vec::new() };
        order.targets(folder).unwrap_or_default().into_iter().map(|(_, path)| path).collect()
    }

    /// Two quantizations share their companions, so the parts of the files in `spared` stay.
    pub fn discard(&self, spared: &[PathBuf]) {
        match self {
            Self::Model { order, folder } => order.discard(folder, spared),
            Self::Starter { starter, folder } => starter.discard(folder),
            Self::Pack { asset, .. } => asset.discard(),
        }
    }

    pub fn discardable_bytes(&self, spared: &[PathBuf]) -> u64 {
        match self {
            Self::Model { order, folder } => order.discardable_bytes(folder, spared),
            Self::Starter { .. } | Self::Pack { .. } => self.done_bytes(),
        }
    }
}
