//! Secrets of our own files, kept in the keyring. The file holds a reference in a secret's place:
//! `${keyring:OWNER-NUMBER.PARTS}`. Where there is no keyring, it holds the secret.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use plimsoll_core::{Code, Failure, Result};
use regex::{Captures, Regex};
use serde::Serialize;
use serde_json::{Value, json};
use ts_rs::TS;

use crate::Home;
use crate::keyring::{self, Outcome};

/// Windows keeps 2,560 bytes of UTF-16 under one name, and a private key is longer.
const PART_CHARS: usize = 600;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{keyring:([0-9a-f]+-[0-9a-f]+)\.([0-9]{1,3})\}").expect("the pattern is well-formed")
});

#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum SecretKept {
    InKeyring,
    /// No keyring has taken it.
    InFile,
}

/// Puts secrets in the keyring, each once. After a refusal it asks no more.
pub struct SecretWriter {
    owner: String,
    references: BTreeMap<String, String>,
    pub is_refused: bool,
}

impl SecretWriter {
    pub fn new(home: &Home) -> Self {
        Self { owner: home.fingerprint(), references: BTreeMap::new(), is_refused: false }
    }

    /// What to store: a reference, or else the secret.
    pub fn keep(&mut self, secret: &str) -> String {
        if let Some(reference) = self.references.get(secret) {
            return reference.clone();
        }
        if self.is_refused || secret.is_empty() || has_reference(secret) {
            return secret.to_owned();
        }
        let name = format!("{}-{:016x}", self.owner, fastrand::u64(..));
        let letters: Vec<_> = secret.chars().collect();
        let parts: Vec<String> = letters.chunks(PART_CHARS).map(String::from_iter).collect();
        let reference = format!("${{keyring:{name}.{}}}", parts.len());
        // One of over 999 parts gives no valid reference.
        self.is_refused = !has_reference(&reference)
            || accounts(&reference).zip(&parts).any(|(account, part)| keyring::set(&account, part).is_err());
        if self.is_refused {
            return secret.to_owned();
        }
        self.references.insert(secret.to_owned(), reference.clone());
        reference
    }

    /// Each secret that it has put in the keyring, with its reference.
    pub fn kept(&self) -> &BTreeMap<String, String> {
        &self.references
    }
}

pub fn has_reference(text: &str) -> bool {
    REFERENCE.is_match(text)
}

pub fn references(text: &str) -> BTreeSet<String> {
    REFERENCE.find_iter(text).map(|found| found.as_str().to_owned()).collect()
}

pub fn hide_references(text: &str, mask: &str) -> String {
    REFERENCE.replace_all(text, mask).into_owned()
}

pub fn read(reference: &str) -> Outcome<String> {
    let parts: Vec<_> = accounts(reference).map(|account| keyring::get(&account)).collect::<Outcome<_>>()?;
    Some(parts.concat())
        .filter(|secret| !secret.is_empty())
        .ok_or_else(|| "the keyring no longer has it".into())
}

/// `stored` as it was before its secrets were kept.
pub fn restore(stored: &Value) -> Outcome<Value> {
    let text = stored.to_string();
    let mut secrets = BTreeMap::new();
    for reference in references(&text) {
        secrets.insert(reference.clone(), inside_json(&read(&reference)?));
    }
    let restored = REFERENCE.replace_all(&text, |found: &Captures| &secrets[&found[0]]);
    serde_json::from_str(&restored).map_err(|error| error.to_string())
}

/// As it is spelled between the quotes of a JSON string.
pub fn inside_json(text: &str) -> String {
    let quoted = json!(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// A copy of a data folder has the same references, so only the folder that made one may remove its secret.
pub fn forget(home: &Home, references: impl IntoIterator<Item = String>) -> Result<()> {
    let owner = format!("{}-", home.fingerprint());
    for reference in references {
        for account in accounts(&reference).filter(|account| account.starts_with(&owner)) {
            keyring::remove(&account).map_err(|cause| {
                let message = format!(
                    "A secret that Plimsoll no longer uses may still be in the keyring, as {account}: {cause}."
                );
                Failure::new(Code::StorageFailed, message)
            })?;
        }
    }
    Ok(())
}

fn accounts(reference: &str) -> impl Iterator<Item = String> {
    REFERENCE.captures(reference).into_iter().flat_map(|found| {
        let (name, parts) = (found[1].to_owned(), found[2].parse().unwrap_or(0));
        (1..=parts).map(move |part: u32| format!("{name}.{part}"))
    })
}
