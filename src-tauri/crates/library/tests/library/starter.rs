//! Fetching a starter from a hub that refuses, breaks off, stalls or sends the wrong bytes.

use std::fs;
use std::time::Duration;

use plimsoll_core::model::ModelInfo;
use plimsoll_core::{Code, Result};
use plimsoll_library::{Progress, RemoteFile, Repository, Stage, Starter, get_starter_from};
use plimsoll_tasks::CancellationToken;
use ring::digest::{SHA256, digest};
use tempfile::TempDir;

use crate::assert_fails;
use crate::checkpoint::Checkpoint;
use crate::server::{Reply, Server};

fn repository(id: &'static str, files: &[(&'static str, Vec<u8>)]) -> Repository {
    let pin = |(name, bytes): &(&'static str, Vec<u8>)| {
        let hex: String = digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        RemoteFile { name, size_bytes: bytes.len() as u64, sha256: hex.leak() }
    };
    Repository { id, revision: "abc", files: Vec::from_iter(files.iter().map(pin)).leak() }
}

fn model() -> Vec<u8> {
    Checkpoint::new(8).convert().unwrap().bytes
}

struct Check {
    server: Server,
    starter: Starter,
    dir: TempDir,
}

impl Check {
    fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let starter = Starter {
            name: "Starter",
            file_name: "s.gguf",
            gguf: Some(repository("maker/s-GGUF", &[("s.gguf", model())])),
            checkpoint: repository("maker/s", &Checkpoint::new(8).files()),
        };
        Self { server: Server::start(replies), starter, dir: tempfile::tempdir().unwrap() }
    }

    fn watch(&self, cancel: &CancellationToken, progress: &mut dyn FnMut(Progress)) -> Result<ModelInfo> {
        get_starter_from(&self.server.hub, &self.starter, self.dir.path(), cancel, progress)
    }

    fn get(&self) -> Result<ModelInfo> {
        self.watch(&CancellationToken::new(), &mut |_| {})
    }

    #[track_caller]
    fn assert_gets_model(&self, requested_from: &[usize]) {
        assert_eq!(fs::read(self.get().unwrap().path).unwrap(), model());
        assert_eq!(Vec::from_iter(self.server.requests().iter().map(|request| request.1)), requested_from);
        assert_eq!(fs::read_dir(self.dir.path()).unwrap().count(), 1);
    }
}

#[test]
fn the_publishers_file_is_fetched_once_and_again_if_damaged() {
    let check = Check::new([Reply::File(model()), Reply::File(model())]);
    let path = check.get().unwrap().path;
    assert_eq!(check.server.requests(), [("/maker/s-GGUF/resolve/abc/s.gguf".to_owned(), 0)]);
    check.assert_gets_model(&[]);
    fs::write(path, &model()[..500]).unwrap();
    check.assert_gets_model(&[0]);
}

#[test]
fn two_callers_share_one_download() {
    let check = Check::new([Reply::File(model())]);
    let (hub, starter, dir) = (&check.server.hub, &check.starter, check.dir.path());
    let get = || get_starter_from(hub, starter, dir, &CancellationToken::new(), &mut |_| {}).unwrap();
    let [first, second] =
        std::thread::scope(|scope| [scope.spawn(get), scope.spawn(get)].map(|t| t.join().unwrap()));
    assert_eq!((first, check.server.requests().len()), (second, 1));
}

#[test]
fn another_callers_download_is_shown_and_given_up_on_when_it_freezes() {
    let mut check = Check::new([Reply::File(model())]);
    let work = check.dir.path().join(".Starter.download");
    fs::create_dir(&work).unwrap();
    fs::write(work.join("s.gguf.part"), &model()[..700]).unwrap();
    let frozen = fs::File::create(work.join("lock")).unwrap();
    frozen.lock().unwrap();

    let patience = std::mem::replace(&mut check.server.hub.patience, Duration::from_millis(50));
    let mut shown = Vec::new();
    let outcome = check.watch(&CancellationToken::new(), &mut |progress| shown.push(progress.done_bytes));
    assert_fails(outcome, Code::DownloadFailed, "no further");
    assert_eq!(shown, [700]);

    drop(frozen);
    check.server.hub.patience = patience;
    check.assert_gets_model(&[700]);
}

#[test]
fn a_refused_or_wrong_file_falls_back_to_conversion() {
    for first in [Reply::Status(403), Reply::File(vec![7; model().len()]), Reply::Whole(b"<html>".to_vec())] {
        let sources = Checkpoint::new(8).files().into_iter().map(|(_, bytes)| Reply::File(bytes));
        let (check, mut seen) = (Check::new([first].into_iter().chain(sources)), Vec::new());
        let info = check.watch(&CancellationToken::new(), &mut |progress| seen.push(progress)).unwrap();
        assert_eq!((info.name.as_str(), info.path), ("s", check.dir.path().join("s.gguf")));
        assert_eq!(fs::read_dir(check.dir.path()).unwrap().count(), 1);
        for stage in [Stage::Downloading, Stage::Converting] {
            let last = seen.iter().rfind(|progress| progress.stage == stage).unwrap();
            assert_eq!(last.done_bytes, last.total_bytes);
        }
    }
}

#[test]
fn both_refusals_are_reported() {
    let failure = Check::new([Reply::Status(403)]).get().unwrap_err();
    assert_eq!(failure.code, Code::DownloadFailed);
    assert!(
        failure.message.contains("404 Not Found") && failure.evidence[0].contains("403 Forbidden"),
        "{failure:?}"
    );
}

#[test]
fn a_broken_connection_resumes_whether_or_not_range_is_honoured() {
    for second in [Reply::File(model()), Reply::Whole(model())] {
        Check::new([Reply::Cut(model(), 700), second]).assert_gets_model(&[0, 700]);
    }
}

#[test]
fn a_damaged_part_is_fetched_afresh() {
    let check = Check::new([Reply::File(model()), Reply::File(model())]);
    let work = check.dir.path().join(".Starter.download");
    fs::create_dir(&work).unwrap();
    fs::write(work.join("s.gguf.part"), [7; 700]).unwrap();
    check.assert_gets_model(&[700, 0]);
}

#[test]
fn a_stalled_download_can_be_cancelled_and_resumed() {
    let (check, cancel) =
        (Check::new([Reply::Stall(model(), 700), Reply::File(model())]), CancellationToken::new());
    let outcome = check.watch(&cancel, &mut |progress| {
        if progress.done_bytes == 700 {
            let cancel = cancel.clone();
            std::thread::spawn(move || cancel.cancel());
        }
    });
    assert_fails(outcome, Code::Cancelled, "");
    check.assert_gets_model(&[0, 700]);
}

#[test]
fn silence_times_out() {
    let mut check = Check::new(vec![Reply::Stall(model(), 0); 11]);
    check.server.hub.patience = Duration::from_millis(20);
    assert_fails(check.get(), Code::DownloadFailed, "nothing arrived");
}

#[test]
fn a_bad_endpoint_is_explained() {
    let mut check = Check::new([]);
    check.server.hub.endpoint = "no address".into();
    assert_fails(check.get(), Code::DownloadFailed, "not a web address");
}
