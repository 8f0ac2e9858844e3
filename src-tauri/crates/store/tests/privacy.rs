//! The data folder is its owner's alone.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use plimsoll_store::{Home, Preferences};
use tempfile::TempDir;

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o7777
}

#[test]
fn a_folder_is_closed_to_others_and_keeps_its_owners_rights() {
    let folder = TempDir::new().unwrap();
    let home = Home::at(folder.path());
    for (before, after) in [(0o555, 0o500), (0o775, 0o700)] {
        fs::set_permissions(home.root(), fs::Permissions::from_mode(before)).unwrap();
        home.make_private().unwrap();
        assert_eq!(mode(home.root()), after);
    }
}

#[test]
fn a_folder_that_a_write_has_to_make_is_closed_too() {
    let folder = TempDir::new().unwrap();
    let home = Home::at(folder.path().join("share/plimsoll"));
    Preferences::default().save(&home).unwrap();
    assert_eq!(mode(home.root()), 0o700);
}

#[test]
fn a_folder_that_the_system_shares_stays_open_and_the_user_is_told() {
    let folder = TempDir::new().unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o1777)).unwrap();
    assert!(Home::at(folder.path()).make_private().unwrap_err().message.contains("whole system shares"));
    assert_eq!(mode(folder.path()), 0o1777);
}
