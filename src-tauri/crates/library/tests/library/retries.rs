//! Downloads from a hub that is busy, breaks off or limits its ranges.

use std::fs;
use std::time::{Duration, SystemTime};

use plimsoll_core::{Code, Result};
use plimsoll_library::{Hub, Progress, Retry};
use plimsoll_tasks::CancellationToken;
use tempfile::{TempDir, tempdir};

use crate::assert_fails;
use crate::hub::{headed, order};
use crate::server::{Reply, Server};

fn bytes() -> Vec<u8> {
    (0..3000).map(|place| (place % 251) as u8).collect()
}

struct Check {
    server: Server,
    folder: TempDir,
}

impl Check {
    fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self { server: Server::start(replies), folder: tempdir().unwrap() }
    }

    fn watch(
        &self,
        hub: &Hub,
        cancel: &CancellationToken,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Vec<u8>> {
        let order = order(&[("a.gguf", &bytes())]);
        let path = order.fetch(hub, self.folder.path(), cancel, progress, &mut |_| Ok(()))?;
        Ok(fs::read(path).unwrap())
    }

    fn get(&self) -> Result<Vec<u8>> {
        self.watch(&self.server.hub, &CancellationToken::new(), &mut |_| {})
    }

    /// It is cancelled as soon as it says that it waits.
    fn first_wait(&self) -> Retry {
        let (cancel, mut told) = (CancellationToken::new(), None);
        let outcome = self.watch(&self.server.hub, &cancel, &mut |progress| {
            if let Some(retry) = progress.stage.retry() {
                told = Some(retry.clone());
                cancel.cancel();
            }
        });
        assert_fails(outcome, Code::Cancelled, "");
        told.unwrap()
    }

    fn kept_bytes(&self) -> u64 {
        order(&[("a.gguf", &bytes())]).done_bytes(self.folder.path())
    }
}

#[test]
fn a_download_goes_on_for_as_long_as_it_gets_further() {
    let faults = || [500, 502, 503, 504, 408, 429].map(Reply::Status);
    let rounds = (1..=4).flat_map(|round| faults().into_iter().chain([Reply::Cut(bytes(), round * 500)]));
    let check = Check::new(rounds.chain([Reply::File(bytes())]));
    assert_eq!(check.get().unwrap(), bytes());
    assert_eq!(check.server.starts(), [&[0; 7][..], &[500; 7], &[1000; 7], &[1500; 7], &[2000]].concat());
}

#[test]
fn a_download_that_gets_no_further_gives_up_and_keeps_its_bytes() {
    // The second ignores the range, so its bytes are no progress, and are fewer than those in hand.
    for (fault, words) in [(Reply::Status(503), "503"), (Reply::Cut(bytes(), 400), "could not be downloaded")]
    {
        let check = Check::new(
            [vec![Reply::Cut(bytes(), 900)], vec![fault; 10], vec![Reply::File(bytes())]].concat(),
        );
        let outcome = check.get();
        assert_fails(outcome.clone(), Code::DownloadFailed, words);
        assert_fails(outcome, Code::DownloadFailed, "11 times in a row and got no further");
        assert_eq!((check.kept_bytes(), check.server.starts().len()), (900, 11));
        assert_eq!((check.get().unwrap(), check.server.starts()), (bytes(), vec![900]));
    }
}

#[test]
fn a_lasting_refusal_is_not_tried_again() {
    for status in [400, 404, 416, 501, 511] {
        let check = Check::new([Reply::Status(status), Reply::File(bytes())]);
        assert_fails(check.get(), Code::DownloadFailed, &status.to_string());
    }
}

#[test]
fn each_pause_is_twice_the_last() {
    let (check, cancel) = (Check::new(vec![Reply::Status(503); 2]), CancellationToken::new());
    let (hub, mut pauses) =
        (Hub { first_pause: Duration::from_millis(600), ..check.server.hub.clone() }, vec![]);
    let outcome = check.watch(&hub, &cancel, &mut |progress| {
        pauses.push(progress.stage.retry().map(|retry| retry.seconds));
        if pauses.len() == 3 {
            cancel.cancel();
        }
    });
    assert_fails(outcome, Code::Cancelled, "");
    assert_eq!(pauses, [Some(1), None, Some(2)]);
}

#[test]
fn the_wait_is_what_the_server_asks_for_and_can_be_cancelled() {
    let dated = "Date: Sun, 06 Nov 1994 08:49:00 GMT\r\nRetry-After: Sun, 06 Nov 1994 08:51:30 GMT";
    for (status, headers, seconds, cause) in [
        (503, "Retry-After: 120", 120, "the server answered 503 Service Unavailable"),
        (429, "Retry-After: 900", 900, "the hub limits how often it is asked"),
        (429, "RateLimit: \"resolvers\";r=0;t=280", 280, "the hub limits how often it is asked"),
        (429, dated, 150, "the hub limits how often it is asked"),
        (503, "Retry-After: Sun, 06 Nov 1994 08:51:30 GMT", 1, "the server answered 503 Service Unavailable"),
        (
            502,
            "RateLimit: \"resolvers\";r=9;t=280\r\nRetry-After: soon",
            1,
            "the server answered 502 Bad Gateway",
        ),
    ] {
        let expected = Retry { cause: cause.into(), seconds, seconds_left: seconds };
        assert_eq!(Check::new([headed(status, headers)]).first_wait(), expected, "{headers}");
    }
    let later = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3000));
    let seconds = Check::new([headed(503, &format!("Retry-After: {later}"))]).first_wait().seconds;
    assert!((2000..=3000).contains(&seconds), "{seconds}");

    for (wanted, words) in [(7200, "for 120 minutes"), (u64::MAX, "asks Plimsoll to wait")] {
        let check = Check::new([headed(503, &format!("Retry-After: {wanted}"))]);
        assert_fails(check.get(), Code::DownloadFailed, words);
    }
}

#[test]
fn a_search_tries_four_times_and_says_when_it_waits() {
    let found = Reply::Text(200, String::new(), "[]".into());
    let server = Server::start([vec![Reply::Status(500); 7], vec![found]].concat());
    let mut waits = 0;
    let mut search = || {
        server
            .hub
            .search("x", None, &CancellationToken::new(), &mut |retry| waits += usize::from(retry.is_some()))
    };
    assert_fails(search(), Code::DownloadFailed, "500 Internal Server Error. Plimsoll tried 4 times");
    assert_eq!((search().unwrap().hits, waits), (vec![], 6));
}

#[test]
fn a_large_file_comes_in_bounded_ranges() {
    assert!(Hub::new("https://huggingface.co").range_bytes < 50_000_000_000);
    for (replies, starts) in [
        (vec![Reply::Limited(bytes(), 1200); 3], vec![0, 1200, 2400]),
        (vec![Reply::Short(bytes(), 800); 4], vec![0, 800, 1600, 2400]),
        (vec![Reply::Whole(bytes())], vec![0]),
        (vec![Reply::File(bytes()), Reply::Whole(bytes())], vec![0, 1200]),
    ] {
        let mut check = Check::new(replies);
        check.server.hub.range_bytes = 1200;
        assert_eq!((check.get().unwrap(), check.server.starts()), (bytes(), starts));
    }
}

#[test]
fn a_range_of_another_file_or_place_is_not_written() {
    for (reply, words) in [
        (Reply::File(vec![9; 4000]), "offers 4000 bytes"),
        (Reply::Text(206, "Content-Range: bytes 950-952/3000\r\n".into(), "abc".into()), "another part"),
        (Reply::Text(206, String::new(), "abc".into()), "another part"),
    ] {
        let check = Check::new([Reply::Cut(bytes(), 900), reply]);
        assert_fails(check.get(), Code::DownloadFailed, words);
        assert_eq!(check.kept_bytes(), 900);
    }
}

#[test]
fn each_range_gets_a_fresh_signed_address() {
    let store = Server::start([Reply::File(bytes()), Reply::Status(403), Reply::File(bytes())]);
    let signed = |number| headed(302, &format!("Location: {}/a?signature={number}", store.hub.endpoint));
    let mut check = Check::new((1..=3).map(signed));
    check.server.hub.range_bytes = 2000;
    assert_eq!(check.get().unwrap(), bytes());
    let asked = [(1, 0), (2, 2000), (3, 2000)].map(|(number, from)| (format!("/a?signature={number}"), from));
    assert_eq!(store.requests(), asked);
}
