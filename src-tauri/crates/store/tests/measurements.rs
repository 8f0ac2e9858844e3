//! The memory of measurements, on real files.

use std::fs;
use std::path::PathBuf;

use plimsoll_store::{Home, Measurements};
use serde_json::json;

fn home() -> (tempfile::TempDir, Home, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let (home, file) = (Home::at(folder.path()), folder.path().join("measurements.json"));
    (folder, home, file)
}

#[test]
fn updates_add_up_and_only_a_change_is_written() {
    let (_folder, home, file) = home();
    Measurements::update(&home, |_| {}).unwrap();
    assert!(!file.exists());
    Measurements::update(&home, |known| known.overheads.extend([("card".into(), 300)])).unwrap();
    Measurements::update(&home, |known| known.remember_fit("a", json!(7))).unwrap();
    // The hash is FNV-1a's published value for "a".
    let expected = r#"{"format":1,"overheads":{"card":300},"fits":[["af63dc4c8601ec8c",7]]}"#;
    assert_eq!(fs::read_to_string(file).unwrap(), expected);
    let known = Measurements::load(&home);
    assert_eq!(
        (known.overheads["card"], known.last_fit("a"), known.last_fit("b")),
        (300, Some(&json!(7)), None)
    );
}

#[test]
fn the_newest_hundred_fits_are_kept() {
    let mut known = Measurements::default();
    for (order, key) in (0..100).chain([0, 100]).enumerate() {
        known.remember_fit(&key.to_string(), json!(order));
    }
    let fits = ["0", "1", "2", "100"].map(|key| known.last_fit(key).and_then(|fit| fit.as_u64()));
    assert_eq!(fits, [Some(100), None, Some(2), Some(101)]);
}

#[test]
fn a_damaged_file_reads_as_empty_and_is_replaced() {
    let (_folder, home, file) = home();
    for damaged in ["", "\0\0\0", "[1]", r#"{"format":1,"overheads":{"card":-1}}"#] {
        fs::write(&file, damaged).unwrap();
        assert_eq!(Measurements::load(&home), Measurements::default());
        Measurements::update(&home, |known| known.remember_fit("a", json!(1))).unwrap();
        assert_eq!(Measurements::load(&home).last_fit("a"), Some(&json!(1)));
    }
}

#[test]
fn a_newer_file_reads_as_empty_and_is_kept() {
    let (_folder, home, file) = home();
    let newer = r#"{"format":2,"overheads":{"card":1}}"#;
    fs::write(&file, newer).unwrap();
    assert_eq!(Measurements::load(&home), Measurements::default());
    let failure = Measurements::update(&home, |known| known.remember_fit("a", json!(1))).unwrap_err();
    assert!(failure.message.contains("newer Plimsoll"), "{}", failure.message);
    assert_eq!(fs::read_to_string(file).unwrap(), newer);
}

#[test]
fn checks_are_forgotten_on_request_and_never_outgrow_the_file() {
    let (_folder, home, _) = home();
    let check = json!("x".repeat(40_000));
    Measurements::update(&home, |known| {
        for key in (0..15).map(|number| number.to_string()) {
            known.remember_check(&key, check.clone());
            known.remember_fit(&key, check.clone());
        }
        known.forget_check("13");
        known.remember_check("12", json!("x".repeat(100_000)));
    })
    .unwrap();
    let known = Measurements::load(&home);
    assert_eq!(["0", "11", "12", "13"].map(|key| known.last_check(key)), [None, Some(&check), None, None]);
    assert_eq!(known.last_fit("13"), Some(&check));
}
