//! `release.json`, which the build writes beside the engine.

use std::path::Path;

use plimsoll_library::Hub;
use plimsoll_library::hub::HubFile;
use serde::Deserialize;

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Release {
    /// Names the exact build of llama.cpp. A module of any other may crash it.
    pub engine_build: String,
    /// Of the page that lists the releases. Without one nothing is downloaded.
    pub address: Option<String>,
    pub(crate) packs: Vec<Published>,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Published {
    pub name: String,
    pub file: String,
    pub size_bytes: u64,
    pub sha256: String,
    pub unpacked_bytes: u64,
    pub targets: Vec<String>,
}

impl Release {
    /// Without the file it is of no known build, so no pack suits it.
    pub fn beside(engine_program: &Path) -> Self {
        let text = std::fs::read(engine_program.with_file_name("release.json"));
        text.ok().and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default()
    }

    pub(crate) fn server(&self) -> Option<Hub> {
        self.address.as_deref().map(Hub::new)
    }

    pub(crate) fn published(&self, name: &str) -> Option<&Published> {
        self.packs.iter().find(|pack| pack.name == name)
    }
}

impl Published {
    pub fn as_file(&self) -> HubFile {
        HubFile { name: self.file.clone(), size_bytes: self.size_bytes, sha256: Some(self.sha256.clone()) }
    }
}
