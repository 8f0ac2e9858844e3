//! What earlier loads measured. All of it can be measured again, so a file that cannot be used reads as empty.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use plimsoll_core::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lock::Lock;
use crate::{Home, files};

const FORMAT: u64 = 1;
const MAX_ENTRIES: usize = 100;
const MAX_ENTRY_BYTES: usize = 64 * 1024;
/// The lists and the overheads must stay under the file's limit of 1 MiB.
const MAX_LIST_BYTES: usize = 320 * 1024;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurements {
    /// The driver's overhead in bytes, by device and backend.
    pub overheads: BTreeMap<String, u64>,
    fits: Recent,
    #[serde(rename = "trials", skip_serializing_if = "Recent::is_empty")]
    checks: Recent,
    #[serde(skip_serializing_if = "Recent::is_empty")]
    speeds: Recent,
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
        let _held = Lock::new(home, "measurements").exclusive()?;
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
        self.fits.get(key)
    }

    /// Keeps the newest 100, or as many as fit in 320 KiB. One over 64 KiB is not kept.
    pub fn remember_fit(&mut self, key: &str, fit: Value) {
        self.fits.insert(key, fit);
    }

    pub fn last_check(&self, key: &str) -> Option<&Value> {
        self.checks.get(key)
    }

    /// With the same limits as the fits.
    pub fn remember_check(&mut self, key: &str, check: Value) {
        self.checks.insert(key, check);
    }

    pub fn forget_check(&mut self, key: &str) {
        self.checks.remove(key);
    }

    /// A device's times for its kernels, or what a model's replies have corrected.
    pub fn speeds(&self, key: &str) -> Option<&Value> {
        self.speeds.get(key)
    }

    /// With the same limits as the fits.
    pub fn remember_speeds(&mut self, key: &str, speeds: Value) {
        self.speeds.insert(key, speeds);
    }

    fn read(path: &Path) -> Result<Self> {
        let saved: Value = files::parse_json(&files::read(path)?.unwrap_or_default()).unwrap_or_default();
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

/// Each key's hash and its value, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Recent(Vec<(String, Value)>);

impl Recent {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn get(&self, key: &str) -> Option<&Value> {
        let hash = files::stable_hash(key.as_bytes());
        self.0.iter().find(|(known, _)| *known == hash).map(|(_, value)| value)
    }

    fn remove(&mut self, key: &str) {
        let hash = files::stable_hash(key.as_bytes());
        self.0.retain(|(known, _)| *known != hash);
    }

    fn insert(&mut self, key: &str, value: Value) {
        self.remove(key);
        if value.to_string().len() > MAX_ENTRY_BYTES {
            return;
        }
        self.0.push((files::stable_hash(key.as_bytes()), value));
        let mut bytes = 0;
        let newest = self.0.iter().rev().take(MAX_ENTRIES).take_while(|(_, value)| {
            bytes += value.to_string().len();
            bytes <= MAX_LIST_BYTES
        });
        let surplus = self.0.len() - newest.count();
        self.0.drain(..surplus);
    }
}
