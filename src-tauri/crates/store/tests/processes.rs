//! What takes a second process: sharing a data folder, and having the system refuse to write to it.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use plimsoll_core::{Code, Settings, keys};
use plimsoll_store::{Chats, EngineLog, Home, LoadRecord, Measurements, Preferences, Presets};
use rustix::process::{Resource, Rlimit, Uid, getrlimit, getuid, setrlimit};
use tempfile::TempDir;

const CHILDS_HOME: &str = "PLIMSOLL_TEST_CHILDS_HOME";

/// Runs the calling test again in a child, where [`childs_home`] answers. A write past the limit on file
/// size fails there, as on a full disk, and does not end it.
fn start_child(home: &Path) -> Child {
    Command::new("sh")
        .args(["-c", r#"trap '' XFSZ; exec "$@""#, "sh"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(CHILDS_HOME, home)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn childs_home() -> Option<Home> {
    std::env::var_os(CHILDS_HOME).map(Home::at)
}

fn assert_passes(child: Child) {
    let output = child.wait_with_output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("1 passed"),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

fn top_k(value: u32) -> Settings {
    Settings::default().with(&keys::TOP_K, value)
}

/// Leaves a chat, a backup and a preset. With `crash`, the chat is only in the write-ahead log.
fn fill(home: &Home, crash: bool) {
    let chats = Chats::open(home).unwrap();
    chats.add_question(None, "stored").unwrap();
    chats.maintain().unwrap();
    Presets::new(home).save("P", &top_k(1)).unwrap();
    let files = ["chats.sqlite", "chats.sqlite-wal"].map(|name| home.root().join(name));
    let contents = files.clone().map(|file| fs::read(file).unwrap());
    drop(chats);
    if crash {
        files.iter().zip(contents).for_each(|(file, bytes)| fs::write(file, bytes).unwrap());
    }
}

/// Everything can be read, nothing can be changed, and it all works again once `block(false)` is done.
fn assert_only_readable(home: &Home, cause: &str, block: impl Fn(bool)) {
    block(true);
    let (chats, presets) = (Chats::open(home).unwrap(), Presets::new(home));
    let refusals = [
        chats.take_notices().concat(),
        chats.add_question(None, "refused").unwrap_err().message,
        presets.save("P", &top_k(2)).unwrap_err().message,
        Preferences::default().save(home).unwrap_err().message,
    ];
    assert!(refusals.iter().all(|message| message.contains(cause)), "{refusals:#?}");
    assert_eq!(chats.get(chats.list().unwrap()[0].id).unwrap().messages[0].text, "stored");
    assert_eq!(presets.get("P").unwrap().settings, top_k(1));
    chats.maintain().unwrap();
    EngineLog::new(home).writer("engine").line("goes nowhere");

    block(false);
    chats.add_question(None, "accepted").unwrap();
    assert_eq!((chats.list().unwrap().len(), chats.take_notices()), (2, vec![]));
}

fn refuse_to_grow_files(is_refusing: bool) {
    let maximum = getrlimit(Resource::Fsize).maximum;
    setrlimit(Resource::Fsize, Rlimit { current: if is_refusing { Some(0) } else { maximum }, maximum })
        .unwrap();
}

#[test]
fn with_no_room_to_write_nothing_is_lost() {
    let Some(parent) = childs_home() else {
        return assert_passes(start_child(TempDir::new().unwrap().path()));
    };
    for crash in [false, true] {
        let home = Home::at(parent.root().join(format!("данные ?#% {crash}")));
        fill(&home, crash);
        assert_only_readable(&home, "allows no larger file", refuse_to_grow_files);
    }

    let home = Home::at(parent.root().join("damaged"));
    let file = home.root().join("chats.sqlite");
    fill(&home, false);
    fs::write(&file, [0; 8192]).unwrap();
    refuse_to_grow_files(true);
    let chats = Chats::open(&home).unwrap();
    let failure = chats.list().unwrap_err();
    assert!(
        failure.message.contains("not recovered yet") && failure.message.contains("larger file"),
        "{failure}"
    );
    assert_eq!(fs::read(&file).unwrap(), [0; 8192]);
    refuse_to_grow_files(false);
    assert_eq!(chats.list().unwrap().len(), 1);

    refuse_to_grow_files(true);
    assert_eq!(chats.add_question(None, "in mid-run").unwrap_err().code, Code::StorageFailed);
    refuse_to_grow_files(false);
    assert_eq!(chats.list().unwrap().len(), 1);
}

fn set_read_only(path: &Path, is_read_only: bool) {
    fs::set_permissions(path, fs::Permissions::from_mode(if is_read_only { 0o555 } else { 0o755 })).unwrap();
    for entry in fs::read_dir(path).into_iter().flatten() {
        set_read_only(&entry.unwrap().path(), is_read_only);
    }
}

#[test]
fn a_read_only_folder_can_be_read() {
    if childs_home().is_none() {
        return assert_passes(start_child(Path::new("unused")));
    }
    // Permissions do not bind root.
    if getuid().is_root() {
        rustix::thread::set_thread_uid(Uid::from_raw(65_534)).unwrap();
    }
    for crash in [false, true] {
        let folder = TempDir::new_in("/tmp").unwrap();
        let home = Home::at(folder.path());
        fill(&home, crash);
        assert_only_readable(&home, "is read-only", |is_read_only| set_read_only(home.root(), is_read_only));
    }

    let folder = TempDir::new_in("/tmp").unwrap();
    set_read_only(folder.path(), true);
    let home = Home::at(folder.path().join("new"));
    let chats = Chats::open(&home).unwrap();
    assert!(chats.take_notices()[0].contains("read-only") && chats.list().unwrap().is_empty());
    fs::remove_dir(home.webview_dir()).unwrap();
}

#[test]
fn a_load_record_lasts_as_long_as_its_process() {
    let holding = |process_id| LoadRecord {
        who: "the command line".into(),
        process_id,
        model: "Smol".into(),
        bytes: vec![("CPU".into(), 7)],
    };
    if let Some(home) = childs_home() {
        drop(holding(0).announce(&home).unwrap());
        let _guard = holding(std::process::id()).announce(&home).unwrap();
        println!("announced");
        std::io::stdin().lines().next();
        return;
    }
    let folder = TempDir::new().unwrap();
    let home = Home::at(folder.path());
    let own = holding(std::process::id()).announce(&home).unwrap();
    let mut child = start_child(folder.path());
    BufReader::new(child.stdout.as_mut().unwrap())
        .lines()
        .find(|line| line.as_ref().unwrap().ends_with("announced"));
    assert_eq!(LoadRecord::of_others(&home), [holding(child.id())]);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(LoadRecord::of_others(&home), []);
    drop(own);
    assert_eq!(fs::read_dir(folder.path().join("holdings")).unwrap().count(), 0);
}

#[test]
fn processes_lose_none_of_each_others_changes() {
    if let Some(home) = childs_home() {
        let (presets, log) = (Presets::new(&home), EngineLog::new(&home));
        for _ in 0..10 {
            Measurements::update(&home, |known| *known.overheads.entry("count".into()).or_default() += 1)
                .unwrap();
            presets.duplicate("P", None).unwrap();
            let writer = log.writer("engine");
            (0..100).for_each(|_| writer.line(&format!("{} end", "x".repeat(1000))));
        }
        return;
    }
    let folder = TempDir::new().unwrap();
    let home = Home::at(folder.path());
    Presets::new(&home).create("P", &top_k(1)).unwrap();
    [(); 3].map(|()| start_child(folder.path())).into_iter().for_each(assert_passes);
    assert_eq!(Measurements::load(&home).overheads["count"], 30);
    assert_eq!(Presets::new(&home).list().unwrap().len(), 31);
    let found = EngineLog::new(&home).search("").unwrap();
    assert!(found.matches > 2000 && found.lines.iter().all(|line| line.matches("[engine]").count() == 1));
}

#[test]
fn a_lock_that_is_never_released_is_an_error() {
    let folder = TempDir::new().unwrap();
    let home = Home::at(folder.path());
    fill(&home, false);
    let frozen = fs::File::open(folder.path().join("locks/presets")).unwrap();
    frozen.lock().unwrap();
    let presets = Presets::new(&home);
    assert!(presets.save("P", &top_k(2)).unwrap_err().message.contains("may be frozen"));
    assert_eq!(presets.get("P").unwrap().settings, top_k(1));
}
