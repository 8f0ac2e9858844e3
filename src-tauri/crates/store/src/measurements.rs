//! What earlier loads measured. All of it can be measured again, so a file that cannot be used reads as empty.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use plimsoll_core::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Home, files};

const FORMAT: u64 = 1;
const MAX_FITS: usize = 100;

/// Keeps one thread's update from undoing another's.
static UPDATING: Mutex<()> = Mutex::new(());

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurements {
    /// The driver's overhead in bytes, by device and backend.
    pub overheads: BTreeMap<String, u64>,
    /// Each key's hash and its fit, oldest first.
    fits: Vec<(String, Value)>,
}

#[derive(Serialize)]
struct Saved<'a> {
    format: u64,
    #[serde(flatten)]
    measurements: &'a Measurements,
}

impl Measurements {
    pub fn load(home: &Home) -> Self {
        Self::read(&path(home)).unwrap_or_default()
    }

    /// Replaces a damaged file. One that is newer, or cannot be read, is left as it is and is an error.
    pub fn update(home: &Home, change: impl FnOnce(&mut Self)) -> Result<()> {
        let _updating = UPDATING.lock();
        let path = path(home);
        let before = Self::read(&path)?;
        let mut after = before.clone();
        change(&mut after);
        if after == before {
            return Ok(());
        }
        let bytes = serde_json::to_vec(&Saved { format: FORMAT, measurements: &after })
            .map_err(|error| files::failed("write", &path, error))?;
        files::replace(&path, &bytes)
    }

    pub fn last_fit(&self, key: &str) -> Option<&Value> {
        let hash = stable_hash(key);
        self.fits.iter().find(|(known, _)| *known == hash).map(|(_, fit)| fit)
    }

    /// Keeps the newest 100.
    pub fn remember_fit(&mut self, key: &str, fit: Value) {
        let hash = stable_hash(key);
        self.fits.retain(|(known, _)| *known != hash);
        self.fits.push((hash, fit));
        self.fits.drain(..self.fits.len().saturating_sub(MAX_FITS));
    }

    fn read(path: &Path) -> Result<Self> {
        let saved: Value =
            serde_json::from_slice(&files::read(path)?.unwrap_or_default()).unwrap_or_default();
        match saved["format"].as_u64() {
            Some(FORMAT) => Ok(serde_json::from_value(saved).unwrap_or_default()),
            Some(found) if found > FORMAT => Err(files::from_newer_version(path, found, FORMAT)),
            _ => Ok(Self::default()),
        }
    }
}

fn path(home: &Home) -> PathBuf {
    home.root().join("measurements.json")
}

/// 64-bit FNV-1a: the standard library's hash may change between Rust versions.
fn stable_hash(key: &str) -> String {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", key.bytes().fold(0xcbf2_9ce4_8422_2325, mix))
}
