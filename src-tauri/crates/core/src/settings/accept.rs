//! Validation. Forms, `--set` and preset files all pass through [`Spec::accept`].

use super::{Kind, Settings, Spec, Value, adapters, lists};
use crate::{Code, Failure, Fix, Result};

pub const MAX_TEXT_BYTES: usize = 256 * 1024;
pub const MAX_LIST_ITEMS: usize = 64;
pub const MAX_LIST_ITEM_BYTES: usize = 1024;

impl Spec {
    /// The value in its canonical form. Text is read as whatever type the setting has.
    pub fn accept(&self, value: Value) -> Result<Value> {
        let text = value.to_string();
        if text.len() > MAX_TEXT_BYTES {
            return Err(self.refusal(format!("is longer than the limit of {} KiB", MAX_TEXT_BYTES / 1024)));
        }
        if text.contains('\0') {
            return Err(self.refusal("cannot hold a NUL character".into()));
        }
        let bare = text.trim().to_lowercase();
        let synonym = self.synonyms.iter().find(|(spelling, _)| *spelling == bare).map(|(_, word)| word);
        if let Some(word) = synonym.or_else(|| self.words.iter().find(|word| **word == bare)) {
            return Ok((*word).into());
        }
        let accepted = match (self.kind, value) {
            (Kind::Flag, _) => read_flag(&bare).map(Value::Flag),
            (Kind::Integer { min, max }, _) => {
                bare.parse().ok().filter(|integer| (min..=max).contains(integer)).map(Value::Integer)
            }
            (Kind::Number { min, max }, _) => {
                bare.parse().ok().filter(|number| (min..=max).contains(number)).map(Value::Number)
            }
            (Kind::File { .. } | Kind::Text, value @ Value::Text(_)) => Some(value),
            (Kind::Line { is_valid, .. }, Value::Text(_) | Value::Integer(_) | Value::Number(_)) => {
                is_valid(&text).then(|| text.trim().into())
            }
            (Kind::Choices, Value::Text(_)) => self.listed_words(&bare, |word| self.word(word)),
            (Kind::Choices, Value::List(items)) => {
                self.listed_words(&items.join(","), |word| self.word(word))
            }
            (Kind::Devices, Value::Text(_)) => lists::devices(&text).map(|_| text.trim().into()),
            (Kind::JsonObject, value @ Value::Text(_)) => {
                let is_object = serde_json::from_str::<serde_json::Map<_, _>>(&text).is_ok();
                (is_object || bare.is_empty()).then_some(value)
            }
            (Kind::List, Value::List(items)) => checked_list(items),
            (Kind::List, Value::Text(item)) => checked_list(read_list(item)),
            (Kind::Files { is_scaled }, Value::List(items)) => checked_files(items, is_scaled),
            (Kind::Files { is_scaled }, Value::Text(list)) => {
                checked_files(serde_json::from_str(&list).unwrap_or_else(|_| lists::files(&list)), is_scaled)
            }
            _ => None,
        };
        accepted.ok_or_else(|| self.wrong_value(&text))
    }

    /// What the setting takes, to follow "must be".
    pub fn expectation(&self) -> String {
        let words = self.words.join(", ");
        let or_words = if words.is_empty() { String::new() } else { format!(", or {words}") };
        match self.kind {
            Kind::Flag => "true or false".into(),
            Kind::Integer { min, max } => format!("a whole number from {min} to {max}{or_words}"),
            Kind::Number { min, max } => format!("a number from {min} to {max}{or_words}"),
            Kind::Choice => format!("one of {words}"),
            Kind::Choices => format!("one of {words}, or several with commas between"),
            Kind::File { .. } => "a file's path".into(),
            Kind::Files { is_scaled: false } => "a list of files' paths".into(),
            Kind::Files { is_scaled: true } => {
                let most = adapters::MOST_SCALE;
                format!(
                    "a list of files, each with a scale from -{most} to {most}, such as `adapter.gguf:0.5`"
                )
            }
            Kind::Text => "text".into(),
            Kind::Line { example, .. } => format!("a list such as `{example}`"),
            Kind::Devices => format!("devices' names such as `Vulkan0,Vulkan1`{or_words}"),
            Kind::JsonObject => "a JSON object".into(),
            Kind::List => {
                format!("a list of up to {MAX_LIST_ITEMS} texts of 1 to {MAX_LIST_ITEM_BYTES} bytes")
            }
        }
    }

    fn word(&self, given: &str) -> Option<&'static str> {
        self.words.iter().copied().find(|word| *word == given)
    }

    /// In the order of the spec's words, so that one choice has one spelling.
    fn listed_words(&self, list: &str, read: impl Fn(&str) -> Option<&'static str>) -> Option<Value> {
        let given = list.split(',').map(str::trim).filter(|word| !word.is_empty());
        let given = given.map(read).collect::<Option<Vec<_>>>().filter(|given| !given.is_empty())?;
        let ordered: Vec<_> = self.words.iter().copied().filter(|word| given.contains(word)).collect();
        Some(ordered.join(",").as_str().into())
    }

    fn refusal(&self, reason: String) -> Failure {
        Failure::new(Code::InvalidSetting, format!("{} {reason}.", self.key))
    }

    fn wrong_value(&self, given: &str) -> Failure {
        let mut failure = self.refusal(format!("must be {}, not \"{}\"", self.expectation(), excerpt(given)));
        let nearest = self.nearest_valid(given.trim()).unwrap_or_else(|| self.default_value());
        let label = match nearest.to_string().as_str() {
            "" => format!("Clear {}", self.key),
            shown => format!("Set {} to {shown}", self.key),
        };
        failure.fixes.push(Fix { label, set: Settings::single(self, nearest), cost: None });
        failure
    }

    fn nearest_valid(&self, given: &str) -> Option<Value> {
        // A lone comma with one or two digits after it is a decimal comma; with three it groups thousands.
        let groups_thousands = given.rsplit(',').next().is_some_and(|tail| tail.len() == 3);
        let digits = given.replace(',', if groups_thousands { "" } else { "." });
        match (self.kind, digits.parse::<f64>().ok().filter(|number| number.is_finite())) {
            (Kind::Integer { min, max }, Some(number)) => {
                Some(Value::Integer((number.round() as i64).clamp(min, max)))
            }
            (Kind::Number { min, max }, Some(number)) => Some(Value::Number(number.clamp(min, max))),
            (Kind::Choices, _) => self.listed_words(given, |word| nearest(word, self.words.iter().copied())),
            _ => nearest(given, self.words.iter().copied()).map(Value::from),
        }
    }
}

/// The candidate that `given` is most likely a misspelling of.
pub fn nearest<'a>(given: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let given = excerpt(given).to_lowercase();
    candidates
        .map(|candidate| (strsim::jaro_winkler(&given, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn read_flag(word: &str) -> Option<bool> {
    match word {
        "true" | "on" | "yes" | "1" => Some(true),
        "false" | "off" | "no" | "0" => Some(false),
        _ => None,
    }
}

/// A JSON array of strings, or else a single item.
fn read_list(text: String) -> Vec<String> {
    serde_json::from_str(&text).unwrap_or_else(|_| if text.is_empty() { vec![] } else { vec![text] })
}

fn checked_list(items: Vec<String>) -> Option<Value> {
    let is_valid = |item: &String| (1..=MAX_LIST_ITEM_BYTES).contains(&item.len()) && !item.contains('\0');
    (items.len() <= MAX_LIST_ITEMS && items.iter().all(is_valid)).then_some(Value::List(items))
}

fn checked_files(items: Vec<String>, is_scaled: bool) -> Option<Value> {
    let has_scales = items.iter().all(|item| adapters::file_and_scale(item).is_some());
    checked_list(items).filter(|_| has_scales || !is_scaled)
}
