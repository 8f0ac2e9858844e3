//! What is known of each model besides its file: its row in the library, its preset, and its own settings.

use std::collections::BTreeMap;
use std::path::Path;

use plimsoll_core::{Settings, keys};
use plimsoll_library::catalogue::Entry;
use plimsoll_library::{in_snapshot_of, is_same_file};
use plimsoll_store::{Preferences, Preset};

/// It reads nothing from the disk.
#[derive(Clone, Copy)]
pub struct Catalog<'a> {
    pub rows: &'a [Entry],
    pub presets: &'a [Preset],
    pub preferences: &'a Preferences,
}

impl<'a> Catalog<'a> {
    /// The row that `path` opens, or is another way to.
    pub fn row_of(self, path: &Path) -> Option<&'a Entry> {
        self.rows
            .iter()
            .find(|entry| entry.path == path || entry.other_paths.iter().any(|other| other == path))
    }

    pub fn is_same_model(self, one: &Path, other: &Path) -> bool {
        is_same_file(one, other)
            || self
                .row_of(one)
                .is_some_and(|row| row.path == other || row.other_paths.iter().any(|path| path == other))
    }

    pub fn is_another_model(self, one: &Settings, other: &Settings) -> bool {
        match (one.get(&keys::MODEL), other.get(&keys::MODEL)) {
            (Some(one), Some(other)) => !self.is_same_model(&one, &other),
            (one, other) => one != other,
        }
    }

    pub fn preset(self, name: Option<&str>) -> Option<&'a Preset> {
        self.presets.iter().find(|preset| Some(&*preset.name) == name)
    }

    /// Whether the preset names this model, or none.
    pub fn suits(self, preset: &Preset, model: &Path) -> bool {
        let is_it = |named: std::path::PathBuf| {
            self.is_same_model(&named, model) || self.row_of(model).is_some_and(|row| row.file == named)
        };
        preset.settings.get(&keys::MODEL).is_none_or(is_it)
    }

    /// The preset that a model was last used or saved with.
    pub fn preset_of(self, model: &Path) -> Option<&'a Preset> {
        let Preferences { model_presets, recent_models, .. } = self.preferences;
        let mut name = self.entry(model_presets, model);
        if name.is_none() && !recent_models.iter().any(|recent| self.is_same_model(recent, model)) {
            // Version 0.1.0 knew an Ollama model by its GGUF file.
            let of_its_file = self.row_of(model).and_then(|row| model_presets.get(row.file.to_str()?));
            // One that was saved from the command line has not been used here yet.
            let is_made_for_it =
                |preset: &&Preset| preset.settings.is_set(&keys::MODEL.spec) && self.suits(preset, model);
            name = of_its_file.or_else(|| Some(&self.presets.iter().find(is_made_for_it)?.name));
        }
        self.preset(name.map(String::as_str)).filter(|preset| self.suits(preset, model))
    }

    /// Those that belong to the model and that the user left it with, if they are in no preset.
    pub fn kept_settings(self, model: &Path) -> Option<&'a Settings> {
        self.entry(&self.preferences.model_settings, model)
    }

    /// All that belongs to the model, such as its chat template. `first` goes over that.
    pub fn own_settings(self, model: &Path, first: &Settings) -> Settings {
        let preset = self.preset_of(model);
        let usual = || preset.map(|preset| preset.settings.of_model()).unwrap_or_default();
        let own = self.kept_settings(model).cloned().unwrap_or_else(usual).merged(first);
        in_snapshot_of(model, &self.with_companions(own, model, preset.is_none()))
    }

    /// With the projector that the library pairs with `model`, unless one is chosen. So with its drafter, if
    /// `may_draft` and nothing is chosen for speculation.
    pub fn with_companions(self, mut settings: Settings, model: &Path, may_draft: bool) -> Settings {
        let Some(Entry { projector, drafter, .. }) = self.row_of(model) else { return settings };
        let drafter = drafter.as_ref().filter(|_| may_draft && !settings.is_set(&keys::SPEC_TYPE.spec));
        for (key, file) in [(&keys::MMPROJ, projector.as_ref()), (&keys::SPEC_DRAFT_MODEL, drafter)] {
            if let Some(file) = file.filter(|_| !settings.is_set(&key.spec)) {
                settings = settings.with(key, &*file.to_string_lossy());
            }
        }
        settings
    }

    /// The map with `entry` in place of those under any of the model's paths.
    pub fn with_entry<T: Clone>(
        self,
        by_path: &BTreeMap<String, T>,
        model: &Path,
        entry: Option<T>,
    ) -> BTreeMap<String, T> {
        let mut changed = by_path.clone();
        changed.retain(|path, _| !self.is_same_model(model, Path::new(path)));
        changed.extend(entry.map(|entry| (model.to_string_lossy().into_owned(), entry)));
        changed
    }

    /// A model's entry in a map by path. It may have been made while the model had another path.
    fn entry<T>(self, by_path: &'a BTreeMap<String, T>, model: &Path) -> Option<&'a T> {
        let by_other_path =
            || Some(by_path.iter().find(|(path, _)| self.is_same_model(model, Path::new(path)))?.1);
        by_path.get(&*model.to_string_lossy()).or_else(by_other_path)
    }
}
