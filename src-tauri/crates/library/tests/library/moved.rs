//! Files that another program has moved.

use std::fs;

use plimsoll_core::{Settings, keys};
use plimsoll_library::catalogue::Source;
use plimsoll_library::{following_moves, in_snapshot_of, is_same_file, moved_to, stands_for};
use serde_json::json;

use crate::catalogue::{User, model};

#[test]
fn a_file_of_a_snapshot_that_is_gone_is_found_in_the_main_one() {
    let user = User::new();
    let file = |commit: &str, name: &str| user.write(&format!("models--a--b/snapshots/{commit}/{name}"), "");
    let [old, main, other] = ["old", "main", "other"].map(|commit| file(commit, "Q4/m.gguf"));
    let [old_projector, main_projector] = ["old", "main"].map(|commit| file(commit, "p.gguf"));
    user.write("models--a--b/refs/main", "main\n");
    let settings = |model, projector| -> Settings {
        serde_json::from_value(json!({ "model": model, "mmproj": projector, "temp": 0.5 })).unwrap()
    };
    let saved = settings(&old, &old_projector);
    assert_eq!(following_moves(&saved), saved, "a file that is still there is the one that was meant");
    assert_eq!(in_snapshot_of(&main, &saved), settings(&main, &main_projector));
    assert_eq!(in_snapshot_of(&other, &saved).get(&keys::MMPROJ), Some(old_projector.clone()));

    fs::remove_dir_all(old_projector.parent().unwrap()).unwrap();
    assert_eq!(following_moves(&saved), settings(&main, &main_projector));
    fs::remove_file(&main).unwrap();
    assert_eq!(moved_to(&old), Some(other.clone()));
    assert_eq!(moved_to(&old.with_file_name("absent.gguf")), None);

    assert!(is_same_file(&old, &other));
    assert!(!is_same_file(&old, &file("old", "Q8/m.gguf")));
    assert!(!is_same_file(&old, &user.write("models--a--c/snapshots/old/Q4/m.gguf", "")));
    assert!(!is_same_file(
        &user.write("mine/snapshots/1/m.gguf", ""),
        &user.write("mine/snapshots/2/m.gguf", "")
    ));
}

#[test]
fn a_file_of_the_same_name_stands_for_another_only_once_that_is_gone() {
    let user = User::new();
    let [old, new] = ["old/m.gguf", "new/m.gguf"].map(|name| user.write(name, ""));
    assert!(stands_for(&new.with_file_name("../old/m.gguf"), &old) && !stands_for(&new, &old));
    fs::remove_file(&old).unwrap();
    assert!(stands_for(&new, &old) && !stands_for(&new.with_file_name("n.gguf"), &old));
}

#[test]
fn jans_models_are_found_where_its_settings_say() {
    for home in [".local/share/Jan", ".local/share/jan.ai.app", ".config/Jan"] {
        let user = User::new();
        let add = |data: &str, name: &str| {
            let path = format!("llamacpp/models/{name}/model.gguf");
            user.write(&format!("{data}/llamacpp/models/{name}/model.yml"), format!("model_path: {path}\n"));
            user.save(&format!("{data}/{path}"), &model())
        };
        add(".local/share/Jan/data", "Left behind");
        let moved = add("Диск D/jan", "Moved");
        let data = moved.ancestors().nth(4).unwrap();
        user.write(
            &format!("{home}/settings.json"),
            format!("\u{feff}{:#}\r\n", json!({ "data_folder": data })),
        );
        let rows: Vec<_> =
            user.scan(&[]).models.into_iter().map(|row| (row.name, row.path, row.sources)).collect();
        assert_eq!(rows, [("Moved".to_owned(), moved.clone(), vec![Source::Jan])]);

        fs::remove_dir_all(data).unwrap();
        assert!(user.scan(&[]).folders[0].problem.as_ref().unwrap().contains("unplugged"));
    }
}
