//! Takes a server's secrets out of what it, or a library, says about a failure.

use percent_encoding::percent_decode_str;
use serde_json::json;

use crate::HIDDEN;

/// Anything shorter is part of too many other texts.
const SHORTEST_SECRET: usize = 4;

/// Each spelling with what takes its place, longest first.
#[derive(Default)]
pub struct Redaction(Vec<(String, String)>);

impl Redaction {
    pub fn add_secret(&mut self, secret: &str) {
        let quoted = json!(secret).to_string();
        let encoded: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let spellings = [
            secret,
            &quoted[1..quoted.len() - 1],
            &encoded,
            &encoded.replace('+', "%20"),
            &percent_decode_str(secret).decode_utf8_lossy(),
        ];
        // A log is kept and cut by lines.
        for spelling in spellings.into_iter().flat_map(str::lines).map(str::trim) {
            if spelling.len() >= SHORTEST_SECRET {
                self.add(spelling, HIDDEN);
            }
        }
    }

    pub fn add(&mut self, text: &str, shown: &str) {
        if self.0.iter().all(|(known, _)| known != text) {
            let place = self.0.partition_point(|(known, _)| known.len() >= text.len());
            self.0.insert(place, (text.to_owned(), shown.to_owned()));
        }
    }

    pub fn apply(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (secret, shown)| text.replace(secret, shown))
    }
}
