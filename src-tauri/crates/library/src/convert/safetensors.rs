//! Finding a checkpoint's tensors in its safetensors files, and reading them a piece at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use half::f16;
use plimsoll_core::{Code, Result};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::Deserialize;

use super::{json, unsupported};
use crate::files;
use crate::gguf::sniff;

#[derive(Debug, Clone, Copy)]
pub enum Number {
    Bf16,
    F16,
    F32,
}

impl Number {
    pub fn bytes(self) -> u64 {
        match self {
            Self::Bf16 | Self::F16 => 2,
            Self::F32 => 4,
        }
    }

    fn decode(self, bytes: &[u8]) -> Vec<f32> {
        let pairs = bytes.as_chunks().0.iter();
        match self {
            Self::Bf16 => pairs.map(|&[low, high]| f32::from_le_bytes([0, 0, low, high])).collect(),
            Self::F16 => pairs.map(|&pair| f16::from_le_bytes(pair).to_f32()).collect(),
            Self::F32 => bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect(),
        }
    }
}

pub struct Stored {
    pub name: String,
    /// The row length comes last.
    pub shape: Vec<u64>,
    pub number: Number,
    pub size_bytes: u64,
    file: PathBuf,
    offset: u64,
}

impl Stored {
    pub fn for_each_chunk(&self, values: u64, mut take: impl FnMut(&[f32]) -> Result<()>) -> Result<()> {
        let unreadable = |error| files::unreadable(&self.file, &error);
        let (mut file, _) = files::open(&self.file)?;
        file.seek(SeekFrom::Start(self.offset)).map_err(unreadable)?;
        let mut left = self.size_bytes;
        let mut buffer = vec![0; left.min(values * self.number.bytes()) as usize];
        while left > 0 {
            buffer.truncate(left.min(buffer.len() as u64) as usize);
            file.read_exact(&mut buffer).map_err(unreadable)?;
            take(&self.number.decode(&buffer))?;
            left -= buffer.len() as u64;
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

pub fn read(dir: &Path) -> Result<BTreeMap<String, Stored>> {
    let mut tensors = BTreeMap::new();
    for name in file_names(dir)? {
        for tensor in read_file(&dir.join(name))? {
            if let Some(twin) = tensors.insert(tensor.name.clone(), tensor) {
                return Err(unsupported(format!("two of its files hold the tensor {}", twin.name)));
            }
        }
    }
    Ok(tensors)
}

fn file_names(dir: &Path) -> Result<BTreeSet<String>> {
    const SINGLE: &str = "model.safetensors";
    let index = dir.join("model.safetensors.index.json");
    if dir.join(SINGLE).exists() || !index.exists() {
        let has = |name| dir.join(name).exists();
        if !has(SINGLE) && (has("pytorch_model.bin") || has("pytorch_model.bin.index.json")) {
            return Err(unsupported("its weights are PyTorch files, and only safetensors can be read"));
        }
        return Ok([SINGLE.to_owned()].into());
    }
    let names: BTreeSet<_> = json::read::<Index>(&index)?.weight_map.into_values().collect();
    match names
        .iter()
        .find(|name| name.contains(['/', '\\', ':']) || name.trim_matches(['.', ' ']).is_empty())
    {
        Some(name) => {
            Err(unsupported(format!("its index names {name:?}, which is not a file in its folder")))
        }
        None => Ok(names),
    }
}

fn read_file(path: &Path) -> Result<Vec<Stored>> {
    let (header, data_offset) = read_header(path)?;
    let locate = |(name, info): (String, &TensorInfo)| {
        let number = match info.dtype {
            Dtype::BF16 => Number::Bf16,
            Dtype::F16 => Number::F16,
            Dtype::F32 => Number::F32,
            other => {
                return Err(unsupported(format!("{name} is stored as {other}, not as BF16, F16 or F32")));
            }
        };
        let (start, end) = info.data_offsets;
        Ok(Stored {
            name,
            shape: info.shape.iter().map(|&length| length as u64).collect(),
            number,
            size_bytes: (end - start) as u64,
            file: path.to_owned(),
            offset: data_offset + start as u64,
        })
    };
    // They are sorted so that a refusal names the same tensor each time.
    let tensors = BTreeMap::from_iter(header.tensors()).into_iter();
    // Older checkpoints saved the numbers of their positions, which are no weights.
    tensors.filter(|(name, _)| !name.ends_with("position_ids")).map(locate).collect()
}

/// The header, and where the data starts. `SafeTensors::read_metadata` would need the whole file in memory.
fn read_header(path: &Path) -> Result<(Metadata, u64)> {
    let (mut file, size) = files::open(path)?;
    let unreadable = |error| files::unreadable(path, &error);
    let invalid = |cause: &str| {
        files::about(Code::ModelUnsupported, path, format!("is not a valid safetensors file: {cause}"))
    };
    let mut start = Vec::new();
    file.by_ref().take(sniff::LENGTH).read_to_end(&mut start).map_err(unreadable)?;
    if let Some(predicate) = sniff::failed_download(&start) {
        return Err(files::about(Code::ModelTruncated, path, predicate));
    }
    let (length, rest) = start.split_first_chunk().ok_or_else(|| files::cut_in_header(path))?;
    let length = u64::from_le_bytes(*length);
    if length > json::MAX_BYTES {
        return Err(invalid("its header is over the limit of 128 MiB"));
    }
    let data_offset = 8 + length;
    if data_offset > size {
        return Err(files::cut_in_header(path));
    }
    let mut header = Vec::new();
    rest.chain(file).take(length).read_to_end(&mut header).map_err(unreadable)?;
    // Parsing also checks that each tensor's size fits its shape, and that none overlap.
    let header: Metadata = serde_json::from_slice(&header).map_err(|error| invalid(&error.to_string()))?;
    let needed = data_offset.saturating_add(header.data_len() as u64);
    if needed > size { Err(files::cut_short(path, needed - size)) } else { Ok((header, data_offset)) }
}
