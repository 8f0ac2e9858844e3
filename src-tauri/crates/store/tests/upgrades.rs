//! Data of an older format, and of a newer one.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use plimsoll_store::{Chats, Home, LibraryRecord, Preferences, Presets, Record, UpgradeBackup, newer_data};
use rusqlite::Connection;
use tempfile::TempDir;

fn of_the_first_format() -> (TempDir, Home) {
    let folder = TempDir::new().unwrap();
    let home = Home::at(folder.path());
    let rows = "INSERT INTO chats VALUES (1, 'Old', 1, 0, NULL); PRAGMA user_version = 1;
                INSERT INTO messages (chat, role, created_at, text) VALUES (1, 'user', 0, 'an old harbour');";
    database(&home).execute_batch(&format!("{}{rows}", include_str!("../src/chats/001_chats.sql"))).unwrap();
    fs::create_dir(home.presets_dir()).unwrap();
    fs::write(home.presets_dir().join("Mine.toml"), "top-k = 7").unwrap();
    fs::write(home.root().join("library.json"), r#"{"downloaded": ["a.gguf"], "queue": [1]}"#).unwrap();
    fs::write(home.root().join("preferences.json"), r#"{"format": 1, "preset": "Mine"}"#).unwrap();
    (folder, home)
}

fn database(home: &Home) -> Connection {
    Connection::open(home.root().join("chats.sqlite")).unwrap()
}

fn format_of(home: &Home) -> u32 {
    database(home).pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

fn backups(home: &Home) -> Vec<PathBuf> {
    fs::read_dir(home.root().join("backups/before-upgrade"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

fn titles(home: &Home) -> Vec<String> {
    Chats::open(home).unwrap().list().unwrap().into_iter().map(|chat| chat.title).collect()
}

#[test]
fn an_older_format_is_backed_up_and_then_opens_and_is_found() {
    let (_folder, home) = of_the_first_format();
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| Chats::open(&home).unwrap()))));
    let chats = Chats::open(&home).unwrap();
    assert_eq!(chats.get(1).unwrap().messages[0].text, "an old harbour");
    assert_eq!(chats.search("harbour").unwrap()[0].chat, 1);

    // Two of the four may each have made one, a second apart.
    let made = backups(&home);
    assert!(made.len() <= 2, "{made:?}");
    let backup = &made[0];
    assert_eq!((format_of(&Home::at(backup)), format_of(&home)), (1, 2));
    for file in ["presets/Mine.toml", "preferences.json"] {
        assert_eq!(fs::read(backup.join(file)).unwrap(), fs::read(home.root().join(file)).unwrap());
    }
}

#[test]
fn without_a_backup_nothing_is_upgraded_and_the_chats_can_still_be_read() {
    let (_folder, home) = of_the_first_format();
    fs::write(home.root().join("backups"), "in the way").unwrap();
    let chats = Chats::open(&home).unwrap();
    assert!(chats.take_notices().concat().contains("before-upgrade"));
    assert_eq!(chats.get(1).unwrap().title, "Old");
    assert!(chats.rename(1, "New").is_err());
    assert_eq!(format_of(&home), 1);

    fs::remove_file(home.root().join("backups")).unwrap();
    chats.rename(1, "New").unwrap();
    assert_eq!((format_of(&home), backups(&home).len()), (2, 1));
}

#[test]
fn a_purged_chat_goes_from_that_backup_too() {
    let (_folder, home) = of_the_first_format();
    let chats = Chats::open(&home).unwrap();
    let has_text = || {
        String::from_utf8_lossy(&fs::read(backups(&home)[0].join("chats.sqlite")).unwrap())
            .contains("harbour")
    };
    assert!(has_text());
    chats.delete(1).unwrap();
    chats.purge_deleted(Duration::ZERO).unwrap();
    assert!(!has_text());
}

#[test]
fn beside_newer_data_the_backup_opens_as_a_copy_that_keeps_its_own_changes() {
    let (_folder, home) = of_the_first_format();
    Chats::open(&home).unwrap().add_question(None, "After the upgrade").unwrap();
    assert_eq!(newer_data(&home), None);
    database(&home).pragma_update(None, "user_version", 99).unwrap();
    let too_new = backups(&home)[0].with_file_name("29990101T000000Z-format-98");
    fs::create_dir(&too_new).unwrap();
    database(&Home::at(too_new)).pragma_update(None, "user_version", 98).unwrap();
    let before = fs::read(home.root().join("chats.sqlite")).unwrap();

    assert!(newer_data(&home).unwrap().message.contains("format 99"));
    let open = || UpgradeBackup::find(&home).unwrap().open(&home).unwrap();
    let copy = open();
    assert_eq!(titles(&copy), ["Old"]);
    assert_eq!(Preferences::load(&copy).0.preset, Some(Presets::new(&copy).get("Mine").unwrap().name));
    let library = LibraryRecord::load(&copy).unwrap();
    assert_eq!(library.models_folder(&copy), home.models_dir());
    assert!(library.downloaded.is_empty() && library.queue.is_empty());
    Chats::open(&copy).unwrap().add_question(None, "In the copy").unwrap();
    assert_eq!(titles(&open()), ["In the copy", "Old"]);
    assert_eq!(fs::read(home.root().join("chats.sqlite")).unwrap(), before);
}

/// This fails when one of them gets a second format, whose migration must first make an `UpgradeBackup`.
#[test]
fn each_file_with_a_format_can_be_the_newer_one() {
    for name in ["preferences.json", "library.json", "tools.json"] {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join(name), r#"{"format": 2}"#).unwrap();
        assert!(newer_data(&Home::at(folder.path())).unwrap().message.contains(name));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
