//! The files that a project's paths stand for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use plimsoll_core::units::grouped;
use plimsoll_core::{Failure, Result};
use plimsoll_tasks::CancellationToken;

use crate::index::Document;

const MOST_FILES: usize = 20_000;

pub struct Listed {
    pub document: Document,
    pub path: PathBuf,
    pub bytes: u64,
}

/// Hidden files, links and what a `.gitignore` names are passed over, unless they are named themselves. A path that is
/// not there is listed too, so that reading it says so.
pub fn list(paths: &[PathBuf], cancel: &CancellationToken) -> Result<Vec<Listed>> {
    let mut all = BTreeMap::new();
    for root in paths {
        let mut found = Vec::new();
        for entry in
            ignore::WalkBuilder::new(root).require_git(false).parents(false).git_global(false).build()
        {
            plimsoll_tasks::check(cancel)?;
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                    found.push(entry.into_path())
                }
                Err(ignore::Error::WithPath { path, .. }) => found.push(path),
                Err(_) if !root.exists() => found.push(root.clone()),
                _ => {}
            }
            if all.len() + found.len() > MOST_FILES {
                let (most, root) = (grouped(MOST_FILES as u64), root.display());
                return Err(Failure::invalid(format!(
                    "A project may have up to {most} files, and with {root} it has more. Choose smaller folders."
                )));
            }
        }
        all.extend(found.into_iter().map(|path| (path.clone(), describe(path, root))));
    }
    Ok(all.into_values().collect())
}

fn describe(path: PathBuf, root: &Path) -> Listed {
    let metadata = path.metadata().ok();
    let modified = metadata.as_ref().and_then(|file| file.modified().ok()?.duration_since(UNIX_EPOCH).ok());
    let (bytes, permissions) = metadata.map(|file| (file.len(), file.permissions())).unzip();
    let below = root.parent().and_then(|above| path.strip_prefix(above).ok()).unwrap_or(&path);
    let document = Document {
        place: path.to_string_lossy().into_owned(),
        name: below.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"),
        stamp: format!("{bytes:?} {modified:?} {permissions:?}"),
    };
    Listed { document, path, bytes: bytes.unwrap_or(0) }
}
