use plimsoll_fixtures::Model;

use super::*;

#[test]
fn a_preset_is_saved_used_overridden_renamed_and_deleted() {
    let cli = Cli::new();
    cli.file("Модель.gguf", std::fs::read(Model::TinyLlama.path()).unwrap());
    let saved = cli.json(&["presets", "save", "Short", "--model", "Модель.gguf", "--set", "n-predict=5"]);
    assert!(Path::new(text(&saved["settings"]["model"])).is_absolute());
    assert!(cli.json(&["presets", "save", "short"]).get("error").is_some());
    assert_eq!(cli.json(&["chat", "hi", "--preset", "Short"])["generated_tokens"], 5);
    assert_eq!(cli.json(&["chat", "hi", "--preset", "Short", "--set", "n-predict=7"])["generated_tokens"], 7);

    cli.json(&["presets", "duplicate", "Short"]);
    cli.json(&["presets", "rename", "Short copy", "Other"]);
    cli.json(&["presets", "delete", "Short"]);
    let left = &cli.json(&["presets"])["presets"];
    assert_eq!((left.as_array().unwrap().len(), text(&left[0]["name"])), (1, "Other"));
    assert_eq!(left[0]["settings"], saved["settings"]);
}

#[test]
fn a_hand_edited_preset_is_used_and_its_bad_field_is_named() {
    let cli = Cli::new();
    cli.file("presets/Edited.toml", "\u{FEFF}temp = warm\r\nn-predict = 3\r\n");
    let model = Model::TinyLlama.path();
    let output =
        cli.run(&["chat", "hi", "--preset", "Edited", "--model", model.to_str().unwrap(), "--json"], "");
    assert!(String::from_utf8_lossy(&output.stderr).contains("temp"));
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["generated_tokens"], 3);
}
