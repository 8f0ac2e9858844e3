//! The data of the first release, its backups, and data of a newer format.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use plimsoll_store::{
    Chats, Home, KeptCopy, LibraryRecord, Preferences, Presets, Record, UpgradeBackup, newer_data,
};
use rusqlite::Connection;
use tempfile::TempDir;

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../scripts/compatibility/0.1.0/data");
const BACKUP: &str = "backups/before-upgrade/20270304T120000Z-format-2";
const FIRST: &str = "When is high water?";

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

fn copy_released(target: &Path) -> Home {
    for file in files_in(Path::new(RELEASED)) {
        let copy = target.join(file.strip_prefix(RELEASED).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
    Home::at(target)
}

fn released() -> (TempDir, Home) {
    let folder = TempDir::new().unwrap();
    let home = copy_released(folder.path());
    (folder, home)
}

fn with_backup() -> (TempDir, Home) {
    let (folder, home) = released();
    copy_released(&home.root().join(BACKUP));
    (folder, home)
}

fn open_backup(home: &Home) -> Home {
    UpgradeBackup::find(home).unwrap().open(home).unwrap()
}

fn files_with(home: &Home, text: &str) -> Vec<PathBuf> {
    let has_text = |file: &PathBuf| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(text);
    files_in(home.root()).into_iter().filter(has_text).collect()
}

fn purge(chats: &Chats, chat: i64) {
    chats.delete(chat).unwrap();
    chats.purge_deleted(Duration::ZERO).unwrap();
}

fn database(home: &Home) -> Connection {
    Connection::open(home.root().join("chats.sqlite")).unwrap()
}

fn format_of(home: &Home) -> u32 {
    database(home).pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

/// Each statement without its comments and spaces.
fn schema(home: &Home) -> Vec<String> {
    let database = database(home);
    let mut query =
        database.prepare("SELECT sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY name").unwrap();
    let bare = |sql: String| {
        sql.lines().filter(|line| !line.trim().starts_with("--")).flat_map(str::split_whitespace).collect()
    };
    query.query_map([], |row| row.get(0).map(bare)).unwrap().map(Result::unwrap).collect()
}

fn titles(home: &Home) -> Vec<String> {
    Chats::open(home).unwrap().list().unwrap().into_iter().map(|chat| chat.title).collect()
}

#[test]
fn the_released_database_is_backed_up_and_upgraded_and_a_new_one_is_of_the_same_make() {
    let (_folder, home) = released();
    assert_eq!(titles(&home), [FIRST, "Too long"]);
    assert_eq!(Chats::open(&home).unwrap().search("14:07").unwrap()[0].chat, 1);
    let backup = open_backup(&home);
    let messages = |home: &Home| -> Vec<(i64, String)> {
        let database = database(home);
        let mut query = database.prepare("SELECT id, text FROM messages ORDER BY id").unwrap();
        query.query_map([], |row| Ok((row.get(0)?, row.get(1)?))).unwrap().map(Result::unwrap).collect()
    };
    assert!(!messages(&home).is_empty());
    assert_eq!((format_of(&backup), messages(&backup)), (2, messages(&home)));

    let new = Home::at(home.root().join("new"));
    Chats::open(&new).unwrap();
    assert_eq!((format_of(&new), schema(&new)), (3, schema(&home)));
}

#[test]
fn the_format_from_before_the_first_release_is_refused_untouched() {
    let (_folder, home) = released();
    database(&home).pragma_update(None, "user_version", 1).unwrap();
    assert!(Chats::open(&home).err().unwrap().message.contains("format 1, from before the first release"));
    assert_eq!(format_of(&home), 1);
}

#[test]
fn a_purged_chat_is_in_no_file_of_any_backup() {
    let (_folder, home) = with_backup();
    let copy = open_backup(&home);
    // It stays open, so what it writes is still in its write-ahead log.
    let in_copy = Chats::open(&copy).unwrap();
    in_copy.add_question(Some(1), "Asked in the copy").unwrap();
    in_copy.maintain().unwrap();
    fs::create_dir(copy.contexts_dir()).unwrap();
    fs::write(copy.contexts_dir().join("saved"), FIRST).unwrap();
    for left_by_a_crash in ["recovering", "backups/before-upgrade/unfinished", "opened-backups/unfinished"] {
        copy_released(&home.root().join(left_by_a_crash));
    }
    let chats = Chats::open(&home).unwrap();
    chats.maintain().unwrap();
    assert!(files_with(&home, FIRST).len() >= 9);

    purge(&chats, 1);
    for text in [FIRST, "Asked in the copy", "High water is at 14:07.", "Not sent yet", "harbour master"] {
        assert_eq!(files_with(&home, text), [] as [PathBuf; 0], "{text}");
    }
    assert_eq!(titles(&copy), ["Too long"]);
}

#[test]
fn a_purge_tells_the_chats_of_an_opened_backup_by_more_than_their_ids() {
    let (_folder, home) = with_backup();
    let copy = open_backup(&home);
    let (chats, in_copy) = (Chats::open(&home).unwrap(), Chats::open(&copy).unwrap());
    let (own, _) = chats.add_question(None, "After the upgrade").unwrap();
    assert_eq!(in_copy.add_question(None, "In the copy").unwrap().0, own);
    purge(&chats, own);
    assert_eq!(titles(&copy), [FIRST, "In the copy", "Too long"]);

    // All are carried over, which doubles those that both have.
    chats.import(&in_copy.export(&[1, 2, own]).unwrap()).unwrap();
    for chat in chats.list().unwrap().into_iter().filter(|chat| chat.id > own) {
        purge(&chats, chat.id);
    }
    assert_eq!(titles(&copy), [FIRST, "Too long"]);
}

#[test]
fn every_copy_of_the_preferences_is_found() {
    let (_folder, home) = with_backup();
    let copy = open_backup(&home);
    for folder in [&home, &copy] {
        fs::write(folder.root().join("preferences.damaged-2"), r#"{"key": "sample", "#).unwrap();
    }
    for kept in KeptCopy::of_preferences(&home) {
        kept.rewrite(&kept.text.replace(r#""sample""#, r#""""#)).unwrap();
    }
    assert_eq!(files_with(&home, r#""sample""#), [home.root().join("preferences.json")]);
}

#[test]
fn beside_newer_data_the_backup_opens_as_a_copy_that_keeps_its_own_changes() {
    let (_folder, home) = with_backup();
    let library = r#"{"downloaded": ["a.gguf"], "queue": [1]}"#;
    fs::write(home.root().join(BACKUP).join("library.json"), library).unwrap();
    Chats::open(&home).unwrap().add_question(None, "After the upgrade").unwrap();
    assert_eq!(newer_data(&home), None);
    database(&home).pragma_update(None, "user_version", 99).unwrap();
    let too_new = home.root().join(BACKUP).with_file_name("29990101T000000Z-format-98");
    fs::create_dir(&too_new).unwrap();
    database(&Home::at(too_new)).pragma_update(None, "user_version", 98).unwrap();
    let before = fs::read(home.root().join("chats.sqlite")).unwrap();

    assert!(newer_data(&home).unwrap().message.contains("format 99"));
    let copy = open_backup(&home);
    assert_eq!(titles(&copy), [FIRST, "Too long"]);
    assert_eq!(Preferences::load(&copy).0.preset, Some(Presets::new(&copy).get("Код: 1/2").unwrap().name));
    let library = LibraryRecord::load(&copy).unwrap();
    assert_eq!(library.models_folder(&copy), home.models_dir());
    assert!(library.downloaded.is_empty() && library.queue.is_empty());
    Chats::open(&copy).unwrap().add_question(None, "In the copy").unwrap();
    assert_eq!(titles(&open_backup(&home)), [FIRST, "In the copy", "Too long"]);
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
