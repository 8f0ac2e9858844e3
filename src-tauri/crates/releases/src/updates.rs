//! Asks whether there is a newer version.

use plimsoll_core::{Code, Failure, Result};
use plimsoll_tasks::CancellationToken;
use semver::Version;
use serde::Serialize;

use crate::Release;
use crate::release::VERSION;

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct Update {
    pub version: String,
    pub page: String,
}

impl Release {
    /// None if this is the newest. `ADDRESS/latest` leads to `ADDRESS/tag/vVERSION`.
    pub fn find_update(&self, cancel: &CancellationToken) -> Result<Option<Update>> {
        let no_address =
            "This build of Plimsoll does not know where releases are published, so it cannot look for one.";
        let server = self.server().ok_or_else(|| Failure::new(Code::DownloadFailed, no_address))?;
        let path = server.follow("latest", "The newest version could not be looked up", cancel)?;
        let newest = path.rsplit_once("/tag/v").and_then(|(_, version)| Version::parse(version).ok());
        let newest = newest.ok_or_else(|| {
            Failure::new(Code::DownloadFailed, format!("{} names no newest version.", server.endpoint))
        })?;
        let is_newer = Version::parse(VERSION).is_ok_and(|own| newest > own);
        Ok(is_newer.then(|| Update {
            version: newest.to_string(),
            page: format!("{}/tag/v{newest}", server.endpoint),
        }))
    }
}
