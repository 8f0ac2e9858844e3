use std::cell::Cell;
use std::fs;
use std::io::ErrorKind;
use std::time::{Duration, SystemTime};

use plimsoll_contexts::{Disk, Folder, Label, RamCache};
use tempfile::TempDir;

/// A chat's tokens start with its id, so no two share any.
fn label(chat: i64, length: usize) -> Label {
    let tokens = (0..length as i32).map(|position| chat as i32 + position).collect();
    Label { chat: Some(chat), tokens, question_end: length - 1, ..Label::default() }
}

fn at(second: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000 + second)
}

fn open(home: &TempDir, key: &str, most_bytes: u64) -> Disk {
    let mut disk = Disk::new(Folder::new(home.path()), key.into(), most_bytes);
    disk.refresh();
    disk
}

fn save(disk: &mut Disk, label: &Label, body: &[u8], second: u64) -> bool {
    disk.write(label, body.len() as u64, at(second), &|| true, |to| to.write_all(body)).is_ok()
}

fn restored(disk: &mut Disk, length: usize) -> Option<Vec<u8>> {
    let mut body = vec![0; length];
    disk.entries().first()?;
    disk.read(0, |_, from| from.read_exact(&mut body)).ok().map(|()| body)
}

fn chats(home: &TempDir) -> Vec<i64> {
    let mut chats: Vec<_> = Folder::new(home.path()).files().iter().filter_map(|file| file.chat).collect();
    chats.sort_unstable();
    chats
}

#[test]
fn a_context_that_cannot_go_back_reaches_only_its_points() {
    let (free, prompt) = (label(1, 100), [&label(1, 70).tokens[..], &[-1]].concat());
    let fixed = Label { resume_points: Some(vec![20, 64, 100]), ..free.clone() };
    assert_eq!([free.reach(&prompt), fixed.reach(&prompt), fixed.reach(&prompt[..19])], [70, 64, 0]);
}

#[test]
fn a_file_comes_back_whole_and_only_under_its_own_key() {
    let (home, body) = (TempDir::new().unwrap(), vec![7; 2_500_000]);
    assert!(save(&mut open(&home, "a", 1 << 30), &label(1, 10), &body, 0));
    assert_eq!(restored(&mut open(&home, "a", 1 << 30), body.len()), Some(body));
    let other = open(&home, "b", 1 << 30);
    assert!(other.entries().is_empty() && other.has_under_another_key(1));

    let file = Folder::new(home.path()).files().remove(0).path;
    fs::rename(file, home.path().join("b.1.0.context")).unwrap();
    assert!(open(&home, "b", 1 << 30).entries().is_empty() && chats(&home).is_empty());
}

#[test]
fn every_flipped_bit_and_every_cut_is_noticed_and_the_file_dropped() {
    let (home, body) = (TempDir::new().unwrap(), [9; 40]);
    save(&mut open(&home, "a", 1 << 20), &label(1, 4), &body, 0);
    let path = Folder::new(home.path()).files().remove(0).path;
    let whole = fs::read(&path).unwrap();
    let flipped = (0..whole.len() * 8).map(|bit| {
        let mut bytes = whole.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        bytes
    });
    let cut = (0..whole.len()).map(|length| whole[..length].to_vec());
    for damaged in flipped.chain(cut).chain([vec![0; whole.len()]]) {
        fs::write(&path, &damaged).unwrap();
        assert_eq!(restored(&mut open(&home, "a", 1 << 20), body.len()), None, "{damaged:?}");
        assert!(!path.exists());
    }
}

#[test]
fn the_least_recently_used_file_goes_first_and_never_for_an_older_or_oversized_one() {
    let (home, body) = (TempDir::new().unwrap(), [0; 10_000]);
    fs::write(home.path().join("notes.txt"), "not ours").unwrap();
    let mut disk = open(&home, "a", 35_000);
    (1..=3).for_each(|chat| assert!(save(&mut disk, &label(chat, 10), &body, chat as u64)));
    let first = disk.entries().iter().position(|entry| entry.label.chat == Some(1)).unwrap();
    disk.mark_used(first, at(4));
    assert!(save(&mut open(&home, "b", 35_000), &label(4, 10), &body, 5));
    assert_eq!(chats(&home), [1, 3, 4]);
    assert!(!save(&mut disk, &label(5, 10), &body, 0) && !save(&mut disk, &label(6, 10), &[0; 40_000], 9));
    assert!(save(&mut disk, &label(4, 20), &body, 6) && save(&mut disk, &label(4, 30), &body, 7));
    assert_eq!(chats(&home), [1, 4, 4], "a chat replaces its earlier state under the same key");
    assert!(home.path().join("notes.txt").exists());
}

#[test]
fn a_write_that_gives_way_leaves_the_earlier_file_and_no_other() {
    let (home, frames) = (TempDir::new().unwrap(), Cell::new(0));
    let mut disk = open(&home, "a", 1 << 30);
    save(&mut disk, &label(1, 10), &[1; 10], 0);
    fs::write(home.path().join("a.2.0.partial"), "of a writer that was killed").unwrap();
    let go_on = || frames.replace(frames.get() + 1) < 2;
    let outcome = disk.write(&label(1, 20), 5 << 20, at(1), &go_on, |to| to.write_all(&vec![2; 5 << 20]));
    assert_eq!((outcome.unwrap_err().kind(), frames.get()), (ErrorKind::WouldBlock, 3));
    assert_eq!((chats(&home), restored(&mut disk, 10)), (vec![1], Some(vec![1; 10])));
}

#[test]
fn a_thousand_turns_in_fifty_chats_stay_inside_both_budgets() {
    const RAM: u64 = 200_000;
    const DISK: u64 = 600_000;
    let (home, mut random) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(7));
    let (mut ram, mut disk, mut lengths) = (RamCache::new(RAM), open(&home, "a", DISK), [1; 50]);
    let on_disk = || Folder::new(home.path()).files().iter().map(|file| file.bytes).sum::<u64>();
    for turn in 0..1000 {
        let chat = random.usize(..50);
        lengths[chat] += random.usize(1..40);
        let (label, body) = (label(chat as i64, lengths[chat]), vec![0; 100 * lengths[chat]]);
        let lent = (!ram.entries().is_empty()).then(|| ram.lend(random.usize(..ram.entries().len())));
        assert!(
            ram.put(label.clone(), body.len() as u64, true, |_, to| std::io::Write::write_all(to, &body))
        );
        ram.take_back(lent);
        assert!(ram.bytes() <= RAM && ram.entries().iter().any(|kept| kept.label == label));
        assert!(save(&mut disk, &label, &body, turn) && on_disk() <= DISK);
    }
    assert!(ram.bytes() > RAM / 2 && on_disk() > DISK / 2);
    assert!(!ram.put(label(99, 10), RAM, true, |_, _| Ok(())) && ram.bytes() > RAM / 2);
}
