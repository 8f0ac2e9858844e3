//! What an import gives.

use std::collections::HashSet;

use plimsoll_core::model::ModelInfo;
use plimsoll_core::speculation::Drafter;
use plimsoll_core::{Settings, keys};
use serde::Serialize;
use ts_rs::TS;

/// Within a preset's limit, with room for a number.
const MAX_NAME_CHARS: usize = 56;

#[derive(Debug, Clone, Serialize, TS)]
pub struct Import {
    /// What the text was read as, to follow "read as".
    pub format: &'static str,
    pub presets: Vec<Imported>,
}

#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct Imported {
    pub name: String,
    pub settings: Settings,
    pub notes: Vec<Note>,
    /// A model on the hub, as `models get` takes it.
    pub download: Option<String>,
    /// What its own app calls the model, where it gives no file.
    #[serde(skip)]
    pub model_name: Option<String>,
    /// Settings that were given as a share of the model's layers, each with its note's place.
    #[serde(skip)]
    pub(crate) shares: Vec<(&'static str, f64, usize)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[ts(rename = "ImportNote")]
pub struct Note {
    pub input: String,
    pub outcome: Outcome,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
#[ts(rename = "ImportOutcome")]
pub enum Outcome {
    Translated,
    Ignored,
    Unknown,
    Invalid,
    /// The setting is kept, but its file is not on this computer.
    Missing,
}

impl Import {
    /// Gives each preset a name of its own that can be saved.
    pub fn new(format: &'static str, mut presets: Vec<Imported>) -> Self {
        let mut taken = HashSet::new();
        for preset in &mut presets {
            let start: String = preset.name.trim().chars().take(MAX_NAME_CHARS).collect();
            let start = if start.is_empty() { "Imported" } else { start.trim_end() };
            let mut names = (1..).map(|n| if n == 1 { start.to_owned() } else { format!("{start} {n}") });
            preset.name = names.find(|name| taken.insert(name.to_lowercase())).expect("the numbers go on");
        }
        Self { format, presets }
    }
}

impl Imported {
    pub fn note(&mut self, input: impl Into<String>, outcome: Outcome, message: impl Into<String>) {
        self.notes.push(Note { input: input.into(), outcome, message: message.into() });
    }

    /// Settles what only the files' headers can.
    pub fn complete(&mut self, model: Option<&ModelInfo>, drafter: Option<&ModelInfo>) {
        if let Some(model) = model {
            for (key, share, place) in std::mem::take(&mut self.shares) {
                let layers = (f64::from(model.layers) * share).round() as u32;
                if self.settings.set(key, layers.into()).is_ok() {
                    let message = format!("{key} = {layers}, of the model's {} layers", model.layers);
                    (self.notes[place].outcome, self.notes[place].message) = (Outcome::Translated, message);
                }
            }
        }
        if let Some(drafter) = drafter.filter(|_| !self.settings.is_set(&keys::SPEC_TYPE.spec)) {
            let kind = drafter.drafter_kind.unwrap_or(Drafter::Simple).word();
            self.settings = self.settings.clone().with(&keys::SPEC_TYPE, kind);
            let message = format!("spec-type = {kind}, the kind that the draft model's header shows");
            self.note(drafter.path.to_string_lossy(), Outcome::Translated, message);
        }
    }
}
