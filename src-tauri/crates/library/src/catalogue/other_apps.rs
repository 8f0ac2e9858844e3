//! What Ollama and Jan note down about their models.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::walk::Candidate;
use crate::files::small_text;
use crate::moved_to;
use crate::ollama::{Manifest, Name};

/// A model that runs in Ollama's cloud has no file, and so no row. Nor has a manifest that a newer one replaces.
pub fn from_ollama(path: &Path, name: &Name) -> Vec<Candidate> {
    let Some(manifest) = Manifest::read(path, name).ok().filter(|_| moved_to(path).is_none()) else {
        return Vec::new();
    };
    let mut found = with_companions(path.to_owned(), name.spelled(), manifest.companions());
    if let Some(model) = found.last_mut() {
        (model.repository, model.manifest) = (name.repository(), Some(manifest));
    }
    found
}

/// `file` is a `model.yml`, whose paths start at Jan's data folder.
pub fn from_jan(file: &Path, data: &Path) -> Vec<Candidate> {
    #[derive(Deserialize)]
    struct Described {
        model_path: PathBuf,
        mmproj_path: Option<PathBuf>,
    }
    let read = || {
        let Described { model_path, mmproj_path } = serde_saphyr::from_str(&small_text(file)?).ok()?;
        let name = file.parent()?.file_name()?.to_string_lossy().into_owned();
        Some(with_companions(
            data.join(model_path),
            name,
            mmproj_path.map(|path| data.join(path)).into_iter().collect(),
        ))
    };
    read().unwrap_or_default()
}

fn with_companions(path: PathBuf, name: String, companions: Vec<PathBuf>) -> Vec<Candidate> {
    let named = |path, companions| Candidate {
        path,
        name: name.clone(),
        repository: None,
        companions,
        is_loose: false,
        manifest: None,
    };
    let others = companions.iter().map(|companion| named(companion.clone(), Vec::new()));
    others.chain([named(path, companions.clone())]).collect()
}
