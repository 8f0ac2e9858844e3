//! What each header said when it was last read. All of it can be read again, so a bad index is an empty one.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use plimsoll_core::model::{ModelInfo, Vocabulary};
use plimsoll_core::{Code, Failure};
use serde::{Deserialize, Serialize};

use crate::{inspect, shards};

/// Another version may read more from a header.
const READER: &str = concat!("6 ", env!("CARGO_PKG_VERSION"));

/// Far more than any model has. A name may claim 99,999.
const MOST_SHARDS: usize = 2000;

/// The same for every link to a file.
#[derive(PartialEq, Eq, Hash)]
pub enum Identity {
    #[cfg(unix)]
    Inode(u64, u64),
    Path(PathBuf),
}

impl Identity {
    pub fn of(path: &Path) -> Self {
        #[cfg(unix)]
        if let Ok(file) = fs::metadata(path) {
            use std::os::unix::fs::MetadataExt;
            return Self::Inode(file.dev(), file.ino());
        }
        Self::Path(fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()))
    }
}

/// Of all a model's shards together.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub size_bytes: u64,
    pub modified_micros: u64,
}

impl Stamp {
    fn of(path: &Path) -> Self {
        shards::files_by_name(path).take(MOST_SHARDS).filter_map(|shard| fs::metadata(shard).ok()).fold(
            Self::default(),
            |sum, file| {
                let age = file
                    .modified()
                    .ok()
                    .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
                    .unwrap_or_default();
                Self {
                    size_bytes: sum.size_bytes.saturating_add(file.len()),
                    modified_micros: sum.modified_micros.max(age.as_micros() as u64),
                }
            },
        )
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    stamp: Stamp,
    header: Result<(ModelInfo, Vocabulary), Failure>,
    #[serde(skip)]
    is_used: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    reader: String,
    records: HashMap<PathBuf, Record>,
    #[serde(skip)]
    has_news: bool,
}

impl Index {
    pub fn load(file: &Path) -> Self {
        let stored = serde_json::from_slice::<Self>(&fs::read(file).unwrap_or_default()).ok();
        stored
            .filter(|index| index.reader == READER)
            .unwrap_or_else(|| Self { reader: READER.into(), ..Self::default() })
    }

    pub fn header(&mut self, path: &Path) -> (Stamp, Result<ModelInfo, Failure>) {
        let stamp = Stamp::of(path);
        if path.to_str().is_none() {
            let predicate =
                "has characters in its name that are not Unicode, so Plimsoll cannot use it. Rename it";
            return (stamp, Err(crate::files::about(Code::ModelUnsupported, path, predicate)));
        }
        if let Some(record) = self.records.get_mut(path).filter(|record| record.stamp == stamp) {
            record.is_used = true;
            return (stamp, record.header.clone().map(|(info, vocabulary)| ModelInfo { vocabulary, ..info }));
        }
        let header = inspect(path).map(|info| ModelInfo { anatomy: Default::default(), ..info });
        // A permission or another shard can change while this file stays as it is.
        if !header
            .as_ref()
            .is_err_and(|failure| matches!(failure.code, Code::ModelMissing | Code::ModelShardMissing))
        {
            let kept = header.clone().map(|info| (info.clone(), info.vocabulary));
            self.records.insert(path.to_owned(), Record { stamp, header: kept, is_used: true });
            self.has_news = true;
        }
        (stamp, header)
    }

    /// If it cannot be written, the next scan is only slower.
    pub fn save(mut self, file: &Path, was_cut_short: bool) {
        if !self.has_news {
            return;
        }
        self.records.retain(|_, record| record.is_used || was_cut_short);
        let write = || -> std::io::Result<()> {
            let folder = file.parent().unwrap_or(file);
            fs::create_dir_all(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(&serde_json::to_vec(&self)?)?;
            Ok(draft.persist(file).map(drop)?)
        };
        let _ = write();
    }
}
