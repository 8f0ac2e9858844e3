//! The settings schema, and a validated set of values.

mod accept;
pub mod adapters;
pub mod keys;
pub mod lists;
mod manual;
mod ollama;
pub mod paths;
mod request;
mod spec;
mod switching;
mod value;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use accept::nearest;
pub use manual::manual;
pub use ollama::from_ollama;
pub use request::REQUEST_FIELDS;
pub use spec::{Group, Key, Kind, Slider, Spec};
pub use value::{ContextSize, FromValue, Layers, Value};

use crate::{Code, Failure, Fix, Result};

/// The keys that were set, even to their default, and no others. Every value in it is valid.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(try_from = "BTreeMap<String, Value>")]
pub struct Settings(BTreeMap<String, Value>);

/// Finds a key, also when it is written as a flag or with underscores.
pub fn find_spec(key: &str) -> Option<&'static Spec> {
    let key = key.trim().trim_start_matches("--").replace('_', "-").to_lowercase();
    keys::ALL.iter().copied().find(|spec| spec.key == key)
}

impl Settings {
    fn single(spec: &Spec, value: Value) -> Self {
        Self(BTreeMap::from([(spec.key.to_owned(), value)]))
    }

    pub fn get<T: FromValue>(&self, key: &Key<T>) -> T {
        T::from_value(self.effective(&key.spec)).expect("a key is declared with the type of its values")
    }

    /// The value that was set, or else the default.
    pub fn effective(&self, spec: &Spec) -> Value {
        self.0.get(spec.key).cloned().unwrap_or_else(|| spec.default_value())
    }

    pub fn is_set(&self, spec: &Spec) -> bool {
        self.0.contains_key(spec.key)
    }

    pub fn set(&mut self, key: &str, value: Value) -> Result<()> {
        let spec = find_spec(key).ok_or_else(|| unknown_key(key, &value))?;
        self.0.insert(spec.key.to_owned(), spec.accept(value)?);
        Ok(())
    }

    /// For values that our own code chose; a wrong one is a bug.
    pub fn with<T>(mut self, key: &Key<T>, value: impl Into<Value>) -> Self {
        self.set(key.spec.key, value.into()).expect("a value chosen in code is valid");
        self
    }

    pub fn unset(&mut self, key: &str) {
        self.0.remove(key);
    }

    pub fn without(mut self, specs: &[&Spec]) -> Self {
        specs.iter().for_each(|spec| self.unset(spec.key));
        self
    }

    pub fn merged(&self, overrides: &Self) -> Self {
        Self(self.0.clone().into_iter().chain(overrides.0.clone()).collect())
    }

    /// Without what applies to a single reply. `lora` then has the file of every adapter.
    pub fn for_loading(&self) -> Self {
        let mut loading = self.filtered(|spec, _| spec.needs_reload);
        let files = Some(adapters::files(self)).filter(|files| !files.is_empty());
        loading.0.extend(files.map(|files| (keys::LORA.spec.key.to_owned(), Value::List(files))));
        loading
    }

    /// Only what applies to a single reply.
    pub fn for_replying(&self) -> Self {
        self.filtered(|spec, _| !spec.needs_reload)
    }

    fn filtered(&self, is_kept: impl Fn(&Spec, &Value) -> bool) -> Self {
        let kept = self.iter().filter(|(spec, value)| is_kept(spec, value));
        Self(kept.map(|(spec, value)| (spec.key.to_owned(), value.clone())).collect())
    }

    /// The keys that were set, in the schema's order.
    pub fn iter(&self) -> impl Iterator<Item = (&'static Spec, &Value)> {
        keys::ALL.iter().filter_map(|spec| Some((*spec, self.0.get(spec.key)?)))
    }

    /// The settings whose effective values differ.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'static Spec> + 'a {
        keys::ALL.iter().copied().filter(|spec| self.effective(spec) != other.effective(spec))
    }
}

impl TryFrom<BTreeMap<String, Value>> for Settings {
    type Error = Failure;

    fn try_from(values: BTreeMap<String, Value>) -> Result<Self> {
        let mut settings = Self::default();
        values.into_iter().try_for_each(|(key, value)| settings.set(&key, value))?;
        Ok(settings)
    }
}

fn unknown_key(key: &str, value: &Value) -> Failure {
    let bare = key.trim_start_matches('-');
    let has_flag = |spec: &&Spec| spec.flags.iter().any(|flag| flag.trim_start_matches('-') == bare);
    let meant = keys::ALL.iter().copied().find(has_flag);
    let meant = meant.or_else(|| find_spec(nearest(bare, keys::ALL.iter().map(|spec| spec.key))?));
    let hint = meant.map(|spec| format!(" Did you mean {}?", spec.key)).unwrap_or_default();
    let message = format!("There is no setting \"{}\".{hint}", accept::excerpt(key));
    let fix = meant.and_then(|spec| {
        let set = Settings::single(spec, spec.accept(value.clone()).ok()?);
        Some(Fix { label: format!("Set {} instead", spec.key), set, cost: None })
    });
    Failure { fixes: fix.into_iter().collect(), ..Failure::new(Code::InvalidSetting, message) }
}

#[cfg(test)]
mod tests;
