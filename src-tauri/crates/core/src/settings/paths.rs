//! The files that settings name.

use super::{Kind, Settings, Spec, Value, adapters};

impl Spec {
    pub fn names_files(&self) -> bool {
        matches!(self.kind, Kind::File { .. } | Kind::Files { .. })
    }

    /// `value` with each path for which `replace` has another. A scale stays with its file.
    pub fn replace_paths(&self, value: &Value, replace: &mut dyn FnMut(&str) -> Option<String>) -> Value {
        let mut replaced = |path: &str| replace(path).unwrap_or_else(|| path.to_owned());
        match (self.kind, value) {
            (Kind::File { .. }, Value::Text(path)) if !path.is_empty() => Value::Text(replaced(path)),
            (Kind::Files { is_scaled }, Value::List(items)) => {
                let item = |item: &String| {
                    let path =
                        adapters::file_and_scale(item).filter(|_| is_scaled).map_or(&**item, |it| it.0);
                    replaced(path) + &item[path.len()..]
                };
                Value::List(items.iter().map(item).collect())
            }
            _ => value.clone(),
        }
    }
}

/// A setting keeps its value if the new one is not valid.
pub fn replace(settings: &Settings, mut replace: impl FnMut(&str) -> Option<String>) -> Settings {
    let mut changed = settings.clone();
    for (spec, value) in settings.iter().filter(|(spec, _)| spec.names_files()) {
        let _ = changed.set(spec.key, spec.replace_paths(value, &mut replace));
    }
    changed
}

pub fn all(settings: &Settings) -> Vec<String> {
    let mut all = Vec::new();
    replace(settings, |path| {
        all.push(path.to_owned());
        None
    });
    all
}

/// For settings that are used from other folders than this one.
pub fn absolute(settings: &Settings) -> Settings {
    replace(settings, |path| Some(std::path::absolute(path).ok()?.to_string_lossy().into_owned()))
}
