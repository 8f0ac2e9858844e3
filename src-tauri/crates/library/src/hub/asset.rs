//! Files and pages of the server that Plimsoll's own releases are on. They are fetched as the hub's are.

use std::path::PathBuf;

use plimsoll_core::{Code, Failure, Result};
use plimsoll_tasks::CancellationToken;

use super::connection::Connection;
use super::part::{Claim, Part, length};
use super::{Download, Hub, HubFile};
use crate::Progress;

/// `SERVER/download/TAG/FILE`.
#[derive(Debug, Clone)]
pub struct Asset {
    pub server: Hub,
    pub tag: String,
    pub file: HubFile,
    pub target: PathBuf,
}

impl Asset {
    pub fn done_bytes(&self) -> u64 {
        length(&self.target).max(self.part().length()).min(self.file.size_bytes)
    }

    pub fn fetch(&self, cancel: &CancellationToken, progress: &mut dyn FnMut(Progress)) -> Result<()> {
        let Self { server, tag, file, target } = self;
        let _claim = Claim::take(target)?;
        let download = Download { hub: server, folder: "download", revision: tag, file, cancel };
        let mut show =
            |stage, done_bytes| progress(Progress { stage, done_bytes, total_bytes: file.size_bytes });
        download.save(target, &mut show).map_err(|stop| without_token(stop.into(), server))
    }

    /// It leaves a part that another window or command is writing.
    pub fn discard(&self) {
        if let Ok(_claim) = Claim::take(&self.target) {
            let _ = (self.part().delete(), std::fs::remove_file(&self.target));
        }
    }

    fn part(&self) -> Part {
        Part::of(&self.target, &self.file, &self.tag)
    }
}

impl Hub {
    /// The path that `page` leads to. `subject` starts the sentence of a failure.
    pub fn follow(&self, page: &str, subject: &str, cancel: &CancellationToken) -> Result<String> {
        let connection = Connection::open(self, cancel, subject.into())?;
        let response = connection
            .follow(&connection.url([page]), None)
            .map_err(|stop| without_token(stop.into(), self))?;
        Ok(response.url().path().to_owned())
    }
}

/// A token is for the hub, and would not help here.
fn without_token(failure: Failure, server: &Hub) -> Failure {
    if failure.code != Code::TokenNeeded {
        return failure;
    }
    Failure::new(
        Code::DownloadFailed,
        format!("{} refused the request. A proxy may be in the way.", server.endpoint),
    )
}
