//! The library through its public API, as one test program so that it is linked once.

mod catalogue;
mod checkpoint;
mod convert;
mod drafters;
mod hub;
mod inspect;
mod moved;
mod ollama;
mod retries;
mod server;
mod starter;
mod tokenizer;
mod versions;

use std::fmt::Debug;

use plimsoll_core::{Code, Result};

#[track_caller]
fn assert_fails<T: Debug>(outcome: Result<T>, code: Code, words: &str) {
    let failure = outcome.unwrap_err();
    assert!(
        failure.code == code && failure.message.contains(words),
        "wanted {code} and {words:?}: {failure}"
    );
}
