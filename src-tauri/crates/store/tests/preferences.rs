//! Preferences, and their recovery from a damaged file.

use std::fs;

use plimsoll_core::{Settings, keys};
use plimsoll_store::{Home, Preferences, Record, ToolServers};
use tempfile::TempDir;

fn home_with(bytes: &[u8]) -> (TempDir, Home) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("preferences.json"), bytes).unwrap();
    let home = Home::at(folder.path());
    (folder, home)
}

fn read(home: &Home, name: &str) -> String {
    fs::read_to_string(home.root().join(name)).unwrap()
}

#[test]
fn a_first_run_has_defaults_and_a_save_comes_back() {
    let folder = TempDir::new().unwrap();
    let home = Home::at(folder.path().join("new"));
    assert_eq!(Preferences::load(&home), (Preferences::default(), vec![]));
    assert!(!home.root().exists());
    let preferences = Preferences {
        idle_seconds: Some(300),
        zoom_percent: Some(125),
        api: plimsoll_store::ApiSettings {
            is_on: true,
            origins: vec!["http://localhost:3000".into()],
            ..Default::default()
        },
        settings: Settings::default().with(&keys::TEMP, "1").with(&keys::STOP, "END"),
        preset: Some("Coding".into()),
        preset_version: Some("af63dc4c8601ec8c".into()),
        chat: Some(4),
        recent_models: vec!["модель.gguf".into()],
        model_presets: [("/m/a.gguf".into(), "Steady".into())].into(),
        model_settings: [("/m/b.gguf".into(), Settings::default().with(&keys::TOP_K, 5))].into(),
        load_on_start: true,
        is_held_back: true,
        read_ahead_off: true,
        checks_for_updates: true,
    };
    preferences.save(&home).unwrap();
    assert_eq!(Preferences::load(&home), (preferences, vec![]));
}

#[test]
fn each_bad_field_costs_only_itself_and_unknown_ones_survive_a_save() {
    let text = r#"{"chat": "x", "preset": "P", "recent_models": [1, "a"], "theme": "dark",
                   "settings": {"temp": "warm", "seed": null, "top-k": 5, "later-key": 7}}"#;
    let (_folder, home) = home_with(text.as_bytes());
    let (preferences, notices) = Preferences::load(&home);
    let expected = Preferences {
        settings: Settings::default().with(&keys::TOP_K, 5),
        preset: Some("P".into()),
        recent_models: vec!["a".into()],
        ..Default::default()
    };
    assert_eq!(preferences, expected);
    for name in ["chat", "recent_models", "temp", "seed", "preferences.damaged-1"] {
        assert!(notices.iter().any(|notice| notice.contains(name)), "{name} in {notices:?}");
    }

    preferences.save(&home).unwrap();
    let saved = read(&home, "preferences.json");
    assert!(saved.contains(r#""theme": "dark""#) && saved.contains(r#""later-key": 7"#));
    assert_eq!(read(&home, "preferences.damaged-1"), text);
    assert_eq!(Preferences::load(&home), (expected, vec![]));
}

#[test]
fn every_damaged_file_gets_its_own_copy() {
    let (_folder, home) = home_with(b"\0\0\0");
    Preferences::default().save(&home).unwrap();
    fs::write(home.root().join("preferences.json"), "{").unwrap();
    Preferences::load(&home).0.save(&home).unwrap();
    assert_eq!([read(&home, "preferences.damaged-1"), read(&home, "preferences.damaged-2")], ["\0\0\0", "{"]);
    assert!(!home.root().join("preferences.damaged-3").exists());
}

#[test]
fn a_newer_file_is_left_alone() {
    let (_folder, home) = home_with(br#"{"format": 2}"#);
    let (preferences, notices) = Preferences::load(&home);
    assert!(notices[0].contains("newer Plimsoll"));
    assert!(preferences.save(&home).is_err());
    assert_eq!(read(&home, "preferences.json"), r#"{"format": 2}"#);
}

#[test]
fn notepads_encodings_open_and_any_other_is_named() {
    let source = "\u{feff}{\"preset\": \"Café\"}\r\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| source.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for bytes in [source.as_bytes().to_vec(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        let (preferences, notices) = Preferences::load(&home_with(&bytes).1);
        assert_eq!((preferences.preset.as_deref(), notices), (Some("Café"), vec![]));
    }
    for bytes in
        [&b"{\"preset\": \"Caf\xE9\"}"[..], b"{\"preset\": \"\\\xE9\"}", &utf16(u16::to_le_bytes)[2..]]
    {
        let (_folder, home) = home_with(bytes);
        let (preferences, notices) = Preferences::load(&home);
        assert_eq!(preferences, Preferences::default());
        assert!(notices[0].contains("not text in UTF-8 or UTF-16"), "{notices:?}");
        assert_eq!(fs::read(home.root().join("preferences.damaged-1")).unwrap(), bytes);
    }
}

#[test]
fn a_note_in_another_encoding_does_not_cost_the_tool_servers() {
    let (_folder, home) = home_with(b"{}");
    let file = b"{\"servers\": {\"files\": {\"note\": \"caf\xE9\", \"is_on\": true}}}";
    fs::write(ToolServers::path(&home), file).unwrap();
    assert!(ToolServers::load(&home).unwrap().servers["files"].is_on);
}
