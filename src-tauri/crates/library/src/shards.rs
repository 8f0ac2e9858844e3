//! A model as a whole, whether it is one file or `NAME-00001-of-0000N.gguf` and its siblings.

use std::path::{self, Path, PathBuf};

use plimsoll_core::{Code, Failure, Result};

use crate::files;
use crate::gguf::Header;

#[derive(Debug, Clone, PartialEq)]
pub struct ModelFile {
    /// The first shard. Absolute, with links kept: a link's name often says more than its target's.
    pub path: PathBuf,
    /// The first shard's header, with the tensors and `file_bytes` of all shards.
    pub header: Header,
}

impl ModelFile {
    /// Opens a model by any one of its shards.
    pub fn open(path: &Path) -> Result<Self> {
        if path.as_os_str().is_empty() {
            return Err(Failure::new(Code::ModelMissing, "No model file was given."));
        }
        let path = path::absolute(path).map_err(|error| files::unreadable(path, &error))?;
        let header = Header::read(&path)?;
        let (index, count) = position(&header);
        if count <= 1 {
            return Ok(Self { path, header });
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let ending = suffix(index, count);
        let Some(stem) = name.strip_suffix(&ending) else {
            let predicate = format!(
                "is one of {count} shards, but its name does not end in {ending}. Shards cannot be renamed \
                 or joined into one file: keep them all in one folder under their own names"
            );
            return Err(files::about(Code::ModelTruncated, &path, predicate));
        };
        let shard = |index| path.with_file_name(format!("{stem}{}", suffix(index, count)));
        let mut header = read_shard(&shard(0), 0, count)?;
        for index in 1..count {
            let next = read_shard(&shard(index), index, count)?;
            header.tensors.extend(next.tensors);
            header.file_bytes += next.file_bytes;
        }
        Ok(Self { path: shard(0), header })
    }

    pub fn shard_paths(&self) -> Vec<PathBuf> {
        match position(&self.header).1 {
            ..=1 => vec![self.path.clone()],
            count => {
                let shard = |index| self.path.with_file_name(self.stem() + &suffix(index, count));
                (0..count).map(shard).collect()
            }
        }
    }

    /// The file's name without its extension or shard number.
    fn stem(&self) -> String {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        match name.strip_suffix(&suffix(0, position(&self.header).1)) {
            Some(stem) => stem.to_owned(),
            None => self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        }
    }
}

/// The stem, the number and the count, if `name` is that of a shard.
pub(crate) fn split_name(name: &str) -> Option<(&str, u64, u64)> {
    let number = |text: &str| text.parse().ok().filter(|_| text.len() == 5 && !text.starts_with('+'));
    match name.strip_suffix(".gguf")?.rsplitn(4, '-').collect::<Vec<_>>()[..] {
        [count, "of", place, stem] => Some((stem, number(place)?, number(count)?)),
        _ => None,
    }
}

/// Whether its name is that of a shard after the first.
pub(crate) fn is_later_shard(path: &Path) -> bool {
    split_name(&path.file_name().unwrap_or_default().to_string_lossy())
        .is_some_and(|(_, place, _)| place != 1)
}

/// The files of the model that `path` belongs to, going by its name alone. The first shard is first.
pub fn files_by_name(path: &Path) -> Box<dyn Iterator<Item = PathBuf> + '_> {
    match path.file_name().and_then(|name| split_name(name.to_str()?)).filter(|(.., count)| *count > 0) {
        Some((stem, _, count)) => Box::new(
            (0..count).map(move |index| path.with_file_name(format!("{stem}{}", suffix(index, count)))),
        ),
        None => Box::new(std::iter::once(path.to_owned())),
    }
}

/// A file's name without its extension or shard number.
pub(crate) fn stem_by_name(name: &str) -> &str {
    let plain = name.rsplit_once('.').filter(|(_, ending)| ending.eq_ignore_ascii_case("gguf"));
    split_name(name).map(|(stem, ..)| stem).or(plain.map(|(stem, _)| stem)).unwrap_or(name)
}

fn position(header: &Header) -> (u64, u64) {
    (header.metadata.number("split.no").unwrap_or(0), header.metadata.number("split.count").unwrap_or(1))
}

fn suffix(index: u64, count: u64) -> String {
    format!("-{:05}-of-{count:05}.gguf", index.saturating_add(1))
}

fn read_shard(path: &Path, index: u64, count: u64) -> Result<Header> {
    let missing = |problem: &str| {
        let advice = format!("It should be shard {} of {count}, and all must be in one folder", index + 1);
        files::about(Code::ModelShardMissing, path, format!("{problem}. {advice}"))
    };
    if matches!(path.try_exists(), Ok(false)) {
        return Err(missing("is missing"));
    }
    let header = Header::read(path)?;
    if position(&header) == (index, count) {
        Ok(header)
    } else {
        Err(missing("is not the shard that its name says"))
    }
}
