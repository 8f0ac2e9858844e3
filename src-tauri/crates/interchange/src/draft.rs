//! A preset while it is being read: its settings so far, and a note for each input.

use std::collections::HashMap;

use plimsoll_core::settings::{Kind, find_spec};
use plimsoll_core::{Result, Settings, Value, keys};

use crate::limits::Budget;
use crate::origin::{self, Origin, file_name};
use crate::translate::Loading;
use crate::{Imported, Outcome};

const SHOWN_CHARS: usize = 200;

pub struct Draft<'a> {
    pub preset: Imported,
    pub loading: Loading,
    /// What relative paths start from.
    pub folder: Option<String>,
    /// In a container: its folders, each with the host's.
    pub volumes: Option<Vec<(String, String)>>,
    pub origin: &'a Origin,
    pub budget: &'a Budget,
    /// The note of the input that last set each key.
    setters: HashMap<&'static str, usize>,
}

impl<'a> Draft<'a> {
    pub fn new(name: &str, origin: &'a Origin, budget: &'a Budget) -> Result<Self> {
        budget.count_preset()?;
        Ok(Self {
            preset: Imported { name: name.to_owned(), ..Imported::default() },
            loading: Loading::default(),
            folder: origin.folder().map(str::to_owned),
            volumes: None,
            origin,
            budget,
            setters: HashMap::new(),
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.preset.settings
    }

    pub fn note(&mut self, input: &str, outcome: Outcome, message: impl Into<String>) {
        if self.budget.spend(input.len()) {
            self.preset.note(excerpt(input), outcome, message);
        }
    }

    pub fn ignore(&mut self, input: &str, reason: &str) {
        self.note(input, Outcome::Ignored, reason);
    }

    /// Replaces an earlier value, whose note then says so.
    pub fn set(&mut self, input: &str, key: &'static str, value: impl Into<Value>) -> bool {
        let (earlier, is_set) = (self.setters.get(key).copied(), self.extend(input, key, value));
        if let Some(note) = earlier.filter(|_| is_set).and_then(|place| self.preset.notes.get_mut(place)) {
            (note.outcome, note.message) = (Outcome::Ignored, format!("A later value of {key} replaces it."));
        }
        is_set
    }

    /// For a value that holds the earlier one.
    pub fn extend(&mut self, input: &str, key: &'static str, value: impl Into<Value>) -> bool {
        let (spec, mut value) = (find_spec(key).expect("a key named in code is declared"), value.into());
        let mut remark = "";
        if let (Kind::File { .. }, Value::Text(path)) = (spec.kind, &mut value) {
            (*path, remark) = self.host_path(path);
        }
        if !self.budget.spend(value.to_string().len()) {
            return false;
        }
        if let Err(failure) = self.preset.settings.set(key, value) {
            self.note(input, Outcome::Invalid, failure.message);
            return false;
        }
        self.setters.insert(key, self.preset.notes.len());
        let value = excerpt(&self.settings().effective(spec).to_string());
        self.note(input, Outcome::Translated, format!("{key} = {value}{remark}"));
        true
    }

    pub fn append(&mut self, input: &str, key: &'static str, item: String) {
        let spec = find_spec(key).expect("a key named in code is declared");
        let value = match self.settings().is_set(spec).then(|| self.settings().effective(spec)) {
            Some(Value::List(items)) => Value::List([items, vec![item]].concat()),
            Some(earlier) => Value::Text(format!("{earlier},{item}")),
            None if matches!(spec.kind, Kind::List) => Value::List(vec![item]),
            None => Value::Text(item),
        };
        self.extend(input, key, value);
    }

    /// For a list of adapters, which each flag adds to.
    pub fn add_files(&mut self, input: &str, key: &'static str, files: Vec<String>) {
        let spec = find_spec(key).expect("a key named in code is declared");
        let added = spec.replace_paths(&Value::List(files), &mut |path| Some(self.host_path(path).0));
        if let (Value::List(earlier), Value::List(added)) = (self.settings().effective(spec), added) {
            self.extend(input, key, Value::List([earlier, added].concat()));
        }
    }

    /// Adds to the last note.
    pub fn remark(&mut self, sentence: &str) {
        if let Some(note) = self.preset.notes.last_mut().filter(|_| self.budget.has_room()) {
            note.message = format!("{}. {sentence}", note.message.trim_end_matches('.'));
        }
    }

    fn host_path(&self, path: &str) -> (String, &'static str) {
        let Some(volumes) = self.volumes.as_ref().filter(|_| !path.is_empty()) else {
            return (self.origin.resolve(path, self.folder.as_deref()), "");
        };
        let mapped = volumes.iter().filter_map(|(inside, host)| {
            let rest = path.strip_prefix(inside.as_str())?;
            Some((if rest.is_empty() { "." } else { rest.strip_prefix('/')? }, host))
        });
        match mapped.min_by_key(|(rest, _)| rest.len()) {
            Some((rest, host)) => (
                origin::join(&self.origin.resolve(host, self.folder.as_deref()), rest),
                ", through the volume",
            ),
            None => (
                path.to_owned(),
                ". That path is inside the container, and no volume links it to a folder on this computer",
            ),
        }
    }

    pub fn finish(mut self) -> Imported {
        if self.preset.name.is_empty() {
            let model = self.settings().effective(&keys::MODEL.spec).to_string();
            let named = [Some(&model), self.preset.download.as_ref(), self.preset.model_name.as_ref()];
            let named = named.into_iter().flatten().find(|name| !name.is_empty());
            let name = named.map(|name| file_name(name).trim_end_matches(".gguf"));
            self.preset.name = name.or(self.origin.stem()).unwrap_or_default().to_owned();
        }
        self.preset
    }
}

pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
