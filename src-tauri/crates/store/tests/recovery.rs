//! Damaged databases, and the backups that they are recovered from.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use plimsoll_store::{Chats, Home, ReplyState};
use tempfile::TempDir;

const PAGE: usize = 4096;

struct Folder(TempDir);

impl Folder {
    /// "old" is in a backup, and "new" came after it.
    fn used() -> (Self, Chats) {
        let folder = Self(TempDir::new().unwrap());
        let chats = folder.open();
        chats.add_question(None, "old").unwrap();
        chats.maintain().unwrap();
        chats.add_question(None, "new").unwrap();
        (folder, chats)
    }

    fn open(&self) -> Chats {
        Chats::open(&Home::at(self.0.path())).unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn edit(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        let mut bytes = fs::read(self.path(name)).unwrap();
        change(&mut bytes);
        fs::write(self.path(name), &bytes).unwrap();
        bytes
    }

    /// The files as a crash would leave them, with the log not yet moved into the database.
    fn crashed(&self) -> Self {
        let copy = Self(TempDir::new().unwrap());
        fs::create_dir(copy.path("backups")).unwrap();
        for file in
            [self.path("chats.sqlite"), self.path("chats.sqlite-wal")].into_iter().chain(self.backups())
        {
            fs::copy(&file, copy.0.path().join(file.strip_prefix(self.0.path()).unwrap())).unwrap();
        }
        copy
    }

    fn backups(&self) -> Vec<PathBuf> {
        entries(&self.path("backups"))
    }

    fn age_backups(&self) {
        for path in self.backups() {
            let number = path.file_name().unwrap().to_str().unwrap().split('-').nth(1).unwrap();
            fs::rename(&path, path.with_file_name(format!("chats-{number}-20200615T120000Z.sqlite")))
                .unwrap();
        }
    }

    fn set_aside(&self, name: &str) -> Vec<u8> {
        fs::read(entries(&self.path("damaged"))[0].join(name)).unwrap()
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn titles(chats: &Chats) -> Vec<String> {
    chats.list().unwrap().into_iter().map(|chat| chat.title).collect()
}

fn wipe_page_with(bytes: &mut [u8], text: &str) {
    let page = bytes.chunks_mut(PAGE).find(|page| String::from_utf8_lossy(page).contains(text));
    page.unwrap().fill(0);
}

#[test]
fn a_file_that_is_no_database_is_set_aside_and_the_backup_takes_its_place() {
    for (damaged, cause) in
        [(&b"<html>".repeat(99)[..], "not a database"), (&[0; 8192], "not a database"), (&[], "empty")]
    {
        let (folder, _) = Folder::used();
        folder.age_backups();
        fs::write(folder.path("chats.sqlite"), damaged).unwrap();
        let chats = folder.open();
        assert_eq!(titles(&chats), ["old"]);
        let notice = chats.take_notices().concat();
        let place = entries(&folder.path("damaged"))[0].display().to_string();
        for part in [cause, "1 chat from the backup of 2020-06-1", &place] {
            assert!(notice.contains(part), "{part} in {notice}");
        }
        assert_eq!(folder.set_aside("chats.sqlite"), damaged);
        assert!(chats.add_question(None, "next").unwrap().0 > 2, "a lost chat's id is not reused");
        assert!(chats.take_notices().is_empty() && folder.open().take_notices().is_empty());
    }
}

#[test]
fn a_damaged_backup_is_passed_over_and_with_none_the_notice_says_so() {
    let (folder, chats) = Folder::used();
    folder.age_backups();
    chats.maintain().unwrap();
    drop(chats);
    for (left, notice) in [(&["old"][..], "from the backup"), (&[], "no sound backup")] {
        fs::write(folder.backups().last().unwrap(), "").unwrap();
        fs::write(folder.path("chats.sqlite"), [0; PAGE]).unwrap();
        let chats = folder.open();
        assert_eq!(titles(&chats), left);
        assert!(chats.take_notices()[0].contains(notice));
    }
    assert_eq!(entries(&folder.path("damaged")).len(), 2);
}

#[test]
fn a_corrupt_page_met_in_mid_run_costs_only_its_own_new_rows_in_every_window() {
    let (folder, chats) = Folder::used();
    let text = |number| format!("message {number}. {}", "x".repeat(3000));
    let (chat, _) = chats.add_question(None, "long").unwrap();
    for number in 0..20 {
        chats.add_question(Some(chat), &text(number)).unwrap();
    }
    drop(chats);
    let damaged = folder.edit("chats.sqlite", |bytes| wipe_page_with(bytes, "message 7."));

    let (chats, other) = (folder.open(), folder.open());
    assert!(chats.take_notices().is_empty(), "opening does not read every page");
    let texts: Vec<_> =
        chats.get(chat).unwrap().messages.into_iter().skip(1).map(|message| message.text).collect();
    assert!(texts == Vec::from_iter((0..20).filter(|number| *number != 7).map(text)), "{}", texts.len());
    assert!(chats.take_notices()[0].contains("21 messages more"));

    other.add_question(None, "from the other").unwrap();
    assert!(other.take_notices()[0].contains("replaced"));
    assert_eq!(titles(&chats), ["from the other", "long", "new", "old"]);
    assert!(folder.set_aside("chats.sqlite") == damaged);
}

#[test]
fn a_recovery_that_a_crash_interrupted_is_finished_with_what_it_had_salvaged() {
    for has_backup in [false, true] {
        let (folder, _) = Folder::used();
        if !has_backup {
            fs::remove_dir_all(folder.path("backups")).unwrap();
        }
        fs::create_dir(folder.path("recovering")).unwrap();
        fs::rename(folder.path("chats.sqlite"), folder.path("recovering/whole.sqlite")).unwrap();
        fs::write(folder.path("chats.sqlite-shm"), "not moved yet").unwrap();

        let chats = folder.open();
        assert_eq!(titles(&chats), ["new", "old"]);
        assert!(chats.take_notices()[0].contains("interrupted"));
        assert_eq!(folder.set_aside("chats.sqlite-shm"), b"not moved yet");
        assert!(!folder.path("recovering").exists() && folder.open().take_notices().is_empty());
    }
}

#[test]
fn a_file_emptied_in_mid_run_is_noticed() {
    let (folder, chats) = Folder::used();
    fs::write(folder.path("chats.sqlite"), "").unwrap();
    chats.add_question(None, "next").unwrap();
    assert_eq!(titles(&chats), ["next", "old"]);
    assert!(!folder.set_aside("chats.sqlite-wal").is_empty());
}

#[test]
fn a_damaged_log_is_set_aside_but_a_torn_end_is_an_ordinary_crash() {
    let (original, chats) = Folder::used();
    chats.add_question(None, "newest").unwrap();
    for offset in [0, 20, 100] {
        let folder = original.crashed();
        let damaged = folder.edit("chats.sqlite-wal", |bytes| bytes[offset] ^= 0xff);
        let chats = folder.open();
        assert_eq!(titles(&chats), ["old"]);
        assert!(chats.take_notices()[0].contains("log of recent changes"));
        assert!(folder.set_aside("chats.sqlite-wal") == damaged);
    }
    for tear in [
        |bytes: &mut Vec<u8>| bytes.truncate(bytes.len() - 9),
        |bytes: &mut Vec<u8>| *bytes.last_mut().unwrap() ^= 1,
    ] {
        let folder = original.crashed();
        folder.edit("chats.sqlite-wal", tear);
        let chats = folder.open();
        assert_eq!((titles(&chats), chats.take_notices()), (vec!["new".into(), "old".into()], vec![]));
    }
}

#[test]
fn a_reply_that_grew_after_the_backup_is_salvaged_and_one_that_the_damage_shortened_is_not() {
    for (later, expected) in [("Hello there", "Hello there"), ("He", "Hello")] {
        let (folder, chats) = Folder::used();
        let reply = chats.add_reply(1, 1, "model", None).unwrap();
        let save =
            |text: &str| chats.save_reply(reply, &ReplyState { text: text.into(), ..Default::default() });
        save("Hello").unwrap();
        folder.age_backups();
        chats.maintain().unwrap();
        save(later).unwrap();
        let folder = folder.crashed();
        // A bad frame, and the whole log again behind it.
        folder.edit("chats.sqlite-wal", |bytes| bytes.extend_from_within(32..));
        let chats = folder.open();
        assert_eq!(chats.take_notices().len(), 1);
        assert_eq!(chats.get(1).unwrap().messages[1].text, expected);
    }
}

#[test]
fn backups_wait_their_turn_and_three_are_kept() {
    let empty = Folder(TempDir::new().unwrap());
    empty.open().maintain().unwrap();
    assert!(empty.backups().is_empty());

    let (folder, chats) = Folder::used();
    chats.maintain().unwrap();
    assert_eq!(folder.backups().len(), 1);
    for _ in 0..4 {
        folder.age_backups();
        chats.maintain().unwrap();
    }
    let names = Vec::from_iter(
        folder.backups().iter().map(|path| path.file_name().unwrap().to_str().unwrap()[..7].to_owned()),
    );
    assert_eq!(names, ["chats-3", "chats-4", "chats-5"]);
}

#[test]
fn the_check_before_a_backup_finds_damage_and_keeps_the_good_backup() {
    let (folder, chats) = Folder::used();
    chats.add_question(Some(1), &"lost ".repeat(5000)).unwrap();
    drop(chats);
    folder.age_backups();
    let good = (folder.backups(), fs::read(&folder.backups()[0]).unwrap());
    folder.edit("chats.sqlite", |bytes| wipe_page_with(bytes, &"lost ".repeat(800)));
    let chats = folder.open();
    chats.maintain().unwrap();
    assert!(chats.take_notices()[0].contains("corrupt"));
    assert!(good == (folder.backups(), fs::read(&folder.backups()[0]).unwrap()));
    // In any order, as both may have changed in one millisecond.
    let mut titles = titles(&chats);
    titles.sort();
    assert_eq!(titles, ["new", "old"]);
}

#[test]
fn a_purged_chat_is_erased_from_the_backups() {
    let (folder, chats) = Folder::used();
    let (secret, _) = chats.add_question(None, "my secret").unwrap();
    folder.age_backups();
    chats.maintain().unwrap();
    let holds_it = |path: &PathBuf| String::from_utf8_lossy(&fs::read(path).unwrap()).contains("my secret");
    assert!(folder.backups().iter().any(holds_it));
    chats.delete(secret).unwrap();
    chats.purge_deleted(Duration::ZERO).unwrap();
    assert!(!folder.backups().iter().any(holds_it));
    drop(chats);
    fs::remove_file(folder.path("chats.sqlite")).unwrap();
    assert_eq!(titles(&folder.open()), ["new", "old"]);
}

#[test]
fn no_wiped_page_or_cut_loses_what_was_backed_up() {
    let (original, chats) = Folder::used();
    let mut random = fastrand::Rng::with_seed(5);
    let mut texts = Vec::new();
    for _ in 0..12 {
        texts.push("word ".repeat(random.usize(1..1500)));
        chats.add_question(Some(1), texts.last().unwrap()).unwrap();
    }
    original.age_backups();
    chats.maintain().unwrap();
    original.age_backups();
    drop(chats);
    fs::write(original.path("chats.sqlite-wal"), "").unwrap();
    for round in 0..30 {
        let folder = original.crashed();
        folder.edit("chats.sqlite", |bytes| {
            let start = random.usize(..bytes.len() / PAGE) * PAGE;
            if round % 3 == 0 { bytes.truncate(start) } else { random.fill(&mut bytes[start..start + PAGE]) }
        });
        let chats = folder.open();
        chats.maintain().unwrap();
        assert_eq!(chats.take_notices().len(), 1, "round {round}");
        let found = chats.get(1).unwrap().messages.into_iter().skip(1).map(|message| message.text);
        assert!(found.eq(texts.iter().cloned()), "round {round}");
    }
}

#[test]
fn windows_that_open_a_damaged_file_at_once_recover_it_once() {
    let (folder, _) = Folder::used();
    fs::write(folder.path("chats.sqlite"), [0; PAGE]).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| folder.open().add_question(None, "q").unwrap());
        }
    });
    assert_eq!((titles(&folder.open()).len(), entries(&folder.path("damaged")).len()), (5, 1));
}
