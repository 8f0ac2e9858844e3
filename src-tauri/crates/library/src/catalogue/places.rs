//! Where other apps keep their models.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::Serialize;
use ts_rs::TS;

use crate::files::small_text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Plimsoll,
    HuggingFace,
    LlamaCpp,
    LmStudio,
    Ollama,
    Jan,
    /// One that the user added.
    Folder,
    /// A single file that the user has opened.
    Opened,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    pub source: Source,
    pub path: PathBuf,
    /// Someone named it, so it is news when it is gone. An app that is not installed is not.
    pub is_chosen: bool,
}

/// `variable` looks up the environment.
pub fn places_of_other_apps(user: &Path, variable: &dyn Fn(&str) -> Option<OsString>) -> Vec<Place> {
    let named = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = named("XDG_CACHE_HOME").unwrap_or_else(|| user.join(".cache"));
    let (local, data) = if cfg!(windows) {
        (named("LOCALAPPDATA"), named("APPDATA"))
    } else {
        (Some(cache.clone()), named("XDG_DATA_HOME").or_else(|| Some(user.join(".local/share"))))
    };
    let hub = named("HF_HUB_CACHE").or_else(|| named("HUGGINGFACE_HUB_CACHE"));
    let hub =
        hub.unwrap_or_else(|| named("HF_HOME").unwrap_or_else(|| cache.join("huggingface")).join("hub"));
    let (lm_studio, is_moved) = lm_studio_models(user);
    let places = [
        (Source::HuggingFace, Some(hub), false),
        (Source::LlamaCpp, named("LLAMA_CACHE"), true),
        (Source::LlamaCpp, local.map(|folder| folder.join("llama.cpp")), false),
        (Source::LmStudio, Some(lm_studio), is_moved),
        (Source::Ollama, named("OLLAMA_MODELS"), true),
        (Source::Ollama, Some(user.join(".ollama").join("models")), false),
        (Source::Ollama, cfg!(unix).then(|| "/usr/share/ollama/.ollama/models".into()), false),
    ];
    let mut places: Vec<_> = places
        .into_iter()
        .filter_map(|(source, path, is_chosen)| Some(Place { source, path: path?, is_chosen }))
        .collect();
    let config = named("XDG_CONFIG_HOME").unwrap_or_else(|| user.join(".config"));
    places.extend(data.map(|data| jan_models(&data, &config, named("JAN_DATA_FOLDER"))));
    places.dedup_by(|a, b| a.path == b.path);
    places
}

/// Jan copies its data folder when it is moved, so the usual one may hold outdated copies of the models.
fn jan_models(data: &Path, config: &Path, from_variable: Option<PathBuf>) -> Place {
    let usual = data.join("Jan").join("data");
    let named_in = |folder: PathBuf| {
        let settings: serde_json::Value =
            serde_json::from_str(&small_text(&folder.join("settings.json"))?).ok()?;
        Some(PathBuf::from(settings["data_folder"].as_str()?)).filter(|folder| folder.is_absolute())
    };
    // Earlier versions of Jan kept their settings in the other two.
    let homes = [data.join("Jan"), data.join("jan.ai.app"), config.join("Jan")];
    let moved =
        from_variable.or_else(|| homes.into_iter().filter_map(named_in).find(|folder| *folder != usual));
    let is_gone = moved.as_ref().is_some_and(|folder| !folder.is_dir());
    Place {
        source: Source::Jan,
        path: moved.unwrap_or(usual).join("llamacpp").join("models"),
        is_chosen: is_gone,
    }
}

/// And whether its settings name the folder.
fn lm_studio_models(user: &Path) -> (PathBuf, bool) {
    let pointed = small_text(&user.join(".lmstudio-home-pointer")).map(|text| PathBuf::from(text.trim()));
    let older = Some(user.join(".cache").join("lm-studio"));
    let home = [pointed, older].into_iter().flatten().find(|folder| folder.is_dir());
    let home = home.unwrap_or_else(|| user.join(".lmstudio"));
    let settings = small_text(&home.join("settings.json")).unwrap_or_default();
    let settings: serde_json::Value = serde_json::from_str(&settings).unwrap_or_default();
    let chosen = settings["downloadsFolder"].as_str().filter(|folder| !folder.is_empty());
    (chosen.map_or_else(|| home.join("models"), PathBuf::from), chosen.is_some())
}
