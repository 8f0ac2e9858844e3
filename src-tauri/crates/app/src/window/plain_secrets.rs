//! Moves the secrets that are plain text in our files to the keyring: those of 0.1.0, and those that were
//! given while there was no keyring. A file changes only once the keyring has its secret.

use std::sync::LazyLock;

use plimsoll_core::Result;
use plimsoll_mcp::replace_secrets;
use plimsoll_store::KeptCopy;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::App;
use crate::secrets::{self, SecretWriter};

/// Anything shorter could be part of another word in a file that cannot be parsed.
const SHORTEST_SOUGHT: usize = 8;

/// It finds the API's key also in a copy that is not JSON.
static KEY_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"("api"\s*:\s*\{[^{}]*?"key"\s*:\s*)("(?:[^"\\]|\\.)*")"#)
        .expect("the pattern is well-formed")
});

impl App {
    pub(super) fn move_secrets_to_keyring(&self) -> Result<()> {
        // The key and a server share no reference, as either may remove its own.
        let (mut of_key, mut of_servers) = (SecretWriter::new(&self.home), SecretWriter::new(&self.home));
        let key = self.move_api_key(&mut of_key).and_then(|()| self.move_copied_keys(&mut of_key));
        of_servers.is_refused = of_key.is_refused;
        key.and(
            self.move_server_secrets(&mut of_servers)
                .and_then(|()| self.move_copied_server_secrets(&mut of_servers)),
        )
    }

    fn move_copied_keys(&self, writer: &mut SecretWriter) -> Result<()> {
        KeptCopy::of_preferences(&self.home).iter().try_for_each(|copy| {
            copy.rewrite(&KEY_FIELD.replace_all(&copy.text, |found: &Captures| {
                match serde_json::from_str::<String>(&found[2]) {
                    Ok(key) => format!("{}{}", &found[1], json!(writer.keep(&key))),
                    Err(_) => found[0].to_owned(),
                }
            }))
        })
    }

    pub(super) fn move_copied_server_secrets(&self, writer: &mut SecretWriter) -> Result<()> {
        for copy in KeptCopy::of_tool_servers(&self.home) {
            let Ok(before) = serde_json::from_str::<Value>(&copy.text) else {
                let known = writer.kept().iter().filter(|(secret, _)| secret.len() >= SHORTEST_SOUGHT);
                copy.rewrite(&known.fold(copy.text.clone(), |text, (secret, reference)| {
                    text.replace(&secrets::inside_json(secret), reference)
                }))?;
                continue;
            };
            let mut file = before.clone();
            let servers = file.get_mut("servers").and_then(Value::as_object_mut).into_iter().flatten();
            for entry in servers.filter_map(|(_, server)| server.get_mut("entry")) {
                *entry = replace_secrets(entry, &mut |secret| writer.keep(secret));
            }
            if file != before {
                copy.rewrite(&format!("{file:#}"))?;
            }
        }
        Ok(())
    }
}
