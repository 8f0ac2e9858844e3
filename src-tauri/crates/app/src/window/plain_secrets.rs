//! Moves the secrets that are plain text in our files to the keyring: those of 0.1.0, and those that were
//! given while there was no keyring. A file changes only once the keyring has its secret.

use std::sync::LazyLock;

use plimsoll_chat::tools;
use plimsoll_core::Result;
use plimsoll_store::secrets::SecretWriter;
use plimsoll_store::{Home, KeptCopy};
use regex::{Captures, Regex};
use serde_json::json;

use super::api;
use super::app::App;

/// It finds the API's key also in a copy that is not JSON.
static KEY_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"("api"\s*:\s*\{[^{}]*?"key"\s*:\s*)("(?:[^"\\]|\\.)*")"#)
        .expect("the pattern is well-formed")
});

/// It blocks.
pub fn move_to_keyring(app: &App) -> Result<()> {
    // The key and a server share no reference, as either may remove its own.
    let (home, mut of_key, mut of_servers) =
        (app.home(), SecretWriter::new(app.home()), SecretWriter::new(app.home()));
    let key =
        api::move_key(&app.switch, home, &mut of_key).and_then(|()| move_copied_keys(home, &mut of_key));
    of_servers.is_refused = of_key.is_refused;
    key.and(tools::move_secrets(&app.chats, home, &mut of_servers))
}

fn move_copied_keys(home: &Home, writer: &mut SecretWriter) -> Result<()> {
    KeptCopy::of_preferences(home).iter().try_for_each(|copy| {
        copy.rewrite(&KEY_FIELD.replace_all(&copy.text, |found: &Captures| {
            match serde_json::from_str::<String>(&found[2]) {
                Ok(key) => format!("{}{}", &found[1], json!(writer.keep(&key))),
                Err(_) => found[0].to_owned(),
            }
        }))
    })
}
