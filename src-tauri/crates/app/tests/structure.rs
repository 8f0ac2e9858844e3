//! The shape that docs/architecture.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the bottom up. A crate may use only those of earlier rows.
const LAYERS: [&[&str]; 10] = [
    &["core"],
    &["contexts", "interchange", "protocol", "store", "tasks", "telemetry"],
    &["attachments", "engine", "library", "supervisor"],
    &["fixtures", "mcp", "releases"],
    &["runtime"],
    &["api", "documents"],
    &["chat"],
    &["app"],
    &["cli"],
    &["gpu-kit"],
];
const MOST_FILES_OF_A_TYPE: usize = 3;

fn crates() -> Vec<(String, PathBuf)> {
    let folder = Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("..");
    fs::read_dir(folder)
        .unwrap()
        .flatten()
        .map(|entry| (entry.file_name().into_string().unwrap(), entry.path()))
        .collect()
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().flatten().map(|entry| entry.path());
    entries
        .flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|it| it == "rs"))
        .collect()
}

#[test]
fn no_crate_uses_one_of_its_own_layer_or_above() {
    let layer = |name: &str| {
        LAYERS.iter().position(|row| row.contains(&name)).unwrap_or_else(|| panic!("{name} is in no layer"))
    };
    let dependency = Regex::new(r"(?m)^plimsoll-([a-z-]+)").unwrap();
    for (name, folder) in crates() {
        let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        for used in dependency.captures_iter(manifest.split("[dev-dependencies]").next().unwrap()) {
            assert!(layer(&used[1]) < layer(&name), "{name} uses {}", &used[1]);
        }
    }
}

#[test]
fn no_type_has_its_methods_spread_over_many_files() {
    let block = Regex::new(r"(?m)^impl(?:<.*?>)? (\w+)(?:<.*>)? \{").unwrap();
    let mut files: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (name, folder) in crates() {
        for file in sources(&folder.join("src")) {
            for found in block.captures_iter(&fs::read_to_string(&file).unwrap()) {
                files.entry((name.clone(), found[1].to_owned())).or_default().insert(file.clone());
            }
        }
    }
    assert_eq!(files[&("runtime".into(), "Scheduler".into())].len(), 3, "the blocks are found");
    files.retain(|_, files| files.len() > MOST_FILES_OF_A_TYPE);
    assert_eq!(files, BTreeMap::new());
}
