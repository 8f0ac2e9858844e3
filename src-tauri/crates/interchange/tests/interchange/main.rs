//! Import and export through the public API, as one test program so that it is linked once.

mod fragments;
mod hostile;
mod kinds;
mod kobold;
mod pasted;
mod round_trip;
mod swap;

use plimsoll_core::Settings;
use plimsoll_interchange::{Imported, Origin, Outcome, import};

fn read(text: &str) -> Vec<Imported> {
    let origin = Origin { file: None, user_folder: Some("/home/me".into()) };
    import(text, &origin).unwrap_or_else(|failure| panic!("{failure}\n{text}")).presets
}

#[track_caller]
fn assert_reads(text: &str, pairs: &str) {
    let found: Vec<_> = read(text).into_iter().map(|preset| preset.settings).collect();
    assert_eq!(found, [settings(pairs)], "{text}");
}

/// The inputs that had this outcome.
fn noted(preset: &Imported, outcome: Outcome) -> Vec<&str> {
    preset.notes.iter().filter(|note| note.outcome == outcome).map(|note| note.input.as_str()).collect()
}

/// `KEY=VALUE` pairs with ` | ` between.
fn settings(pairs: &str) -> Settings {
    let mut settings = Settings::default();
    for (key, value) in pairs.split(" | ").filter_map(|pair| pair.split_once('=')) {
        settings.set(key, value.into()).unwrap();
    }
    settings
}
