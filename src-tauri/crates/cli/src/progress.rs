//! Shows how far a download is.

use plimsoll_library::{Progress, Retry, Stage};

use crate::output::{note, status};

pub fn show(Progress { stage, done_bytes, total_bytes }: Progress) {
    let doing = match stage {
        Stage::Downloading => "Downloading",
        Stage::Retrying(retry) => return show_retry(Some(retry)),
        Stage::Converting => "Converting",
        Stage::Unpacking => "Unpacking",
    };
    status(&format!("{doing} {}%", done_bytes * 100 / total_bytes.max(1)));
}

/// One line for each wait, which a log gets too, and on a terminal the seconds as they run down.
pub fn show_retry(retry: Option<Retry>) {
    status("");
    let Some(retry) = retry else { return };
    if retry.seconds_left == retry.seconds {
        note(&retry.to_string());
    }
    status(&format!("Waiting {} s", retry.seconds_left));
}
