//! The latest responses, for requests that go on from one. They are in memory only.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use plimsoll_core::units::MIB;
use plimsoll_core::{Failure, Result};
use serde_json::{Value, json};

use crate::reading::excerpt;

/// Twice the largest request.
const MOST_BYTES: usize = 64 * MIB as usize;
const MOST_RESPONSES: usize = 1024;

/// The one used longest ago is first.
#[derive(Default)]
pub struct Store(Mutex<VecDeque<Stored>>);

/// As JSON text, which takes a fraction of the memory of its values.
#[derive(Clone)]
struct Stored {
    id: String,
    output_ids: Vec<String>,
    /// With those of the responses before it.
    input: Arc<str>,
    response: Arc<str>,
}

impl Store {
    pub fn add(&self, input: &[Value], response: &Value) {
        let id_of = |value: &Value| value["id"].as_str().unwrap_or_default().to_owned();
        let stored = Stored {
            id: id_of(response),
            output_ids: response["output"].as_array().into_iter().flatten().map(id_of).collect(),
            input: json!(input).to_string().into(),
            response: response.to_string().into(),
        };
        let mut all = self.0.lock();
        all.push_back(stored);
        while all.len() > MOST_RESPONSES
            || all.iter().map(|it| it.input.len() + it.response.len()).sum::<usize>() > MOST_BYTES
        {
            all.pop_front();
        }
    }

    /// Its input items, and the response.
    pub fn get(&self, id: &str) -> Result<(Vec<Value>, Value)> {
        let Stored { input, response, .. } =
            self.find(|it| it.id == id).ok_or_else(|| gone("response", id))?;
        Ok((
            serde_json::from_str(&input).unwrap_or_default(),
            serde_json::from_str(&response).unwrap_or_default(),
        ))
    }

    pub fn output_item(&self, id: &str) -> Result<Value> {
        let stored =
            self.find(|it| it.output_ids.iter().any(|own| own == id)).ok_or_else(|| gone("item", id))?;
        let response: Value = serde_json::from_str(&stored.response).unwrap_or_default();
        Ok(response["output"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|item| item["id"] == id)
            .cloned()
            .unwrap_or_default())
    }

    pub fn remove(&self, id: &str) {
        self.0.lock().retain(|it| it.id != id);
    }

    fn find(&self, is_it: impl Fn(&Stored) -> bool) -> Option<Stored> {
        let mut all = self.0.lock();
        let place = all.iter().position(is_it)?;
        let stored = all.remove(place)?;
        all.push_back(stored.clone());
        Some(stored)
    }
}

fn gone(what: &str, id: &str) -> Failure {
    Failure::invalid(format!(
        "The {what} {} was not found. Plimsoll keeps only the latest responses, and only until it ends. Send the whole \
         history as input.",
        excerpt(id)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_response_that_was_used_longest_ago_makes_room() {
        let (store, third) = (Store::default(), [json!("a".repeat(MOST_BYTES / 3))]);
        store.add(&third, &json!({ "id": "first" }));
        store.add(&third, &json!({ "id": "second" }));
        assert!(store.get("first").is_ok());
        store.add(&third, &json!({ "id": "third" }));
        assert_eq!(["first", "second", "third"].map(|id| store.get(id).is_ok()), [true, false, true]);
    }
}
