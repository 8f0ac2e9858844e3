//! What happens to the files never changes a reply.

use std::fs;

use super::*;

fn files(cli: &Cli, ending: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(cli.0.path().join("contexts")).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|it| it == ending)).collect()
}

#[test]
fn a_cut_or_flipped_file_is_dropped_and_the_prompt_read_afresh() {
    let mut random = fastrand::Rng::with_seed(4);
    for model in [TinyHybridMtp, TinySwa] {
        let cli = Cli::new();
        write_chat(&cli, "a", 1, 4, 150);
        let expected = reply(&cli, model, &SAVING, "a");
        for case in 0..6 {
            let [path] = &files(&cli, "context")[..] else { panic!("there must be one saved context") };
            let mut bytes = fs::read(path).unwrap();
            let place = [random.usize(..500), random.usize(..bytes.len()), bytes.len() - 1][case / 2];
            if case % 2 == 0 {
                bytes.truncate(place);
            } else {
                bytes[place] ^= 1 << random.u8(..8);
            }
            fs::write(path, bytes).unwrap();
            let again = reply(&cli, model, &SAVING, "a");
            assert_eq!(again["text"], expected["text"], "{model:?} at {place}");
            assert!(again["reused_tokens"] == 0 && again["reread"] == "damaged", "{again}");
        }
    }
}

#[test]
fn a_write_that_finds_no_room_leaves_nothing_behind() {
    let (cli, model) = (Cli::new(), TinyHybrid.path());
    write_chat(&cli, "a", 1, 4, 150);
    let expected = reply(&cli, TinyHybrid, &[], "a");
    let mut limited = Command::new("prlimit");
    limited.args(["--fsize=300000", env!("CARGO_BIN_EXE_plimsoll")]).env("PLIMSOLL_HOME", cli.0.path());
    limited.args(chat_arguments(&model, &[&COLD[..], &SAVING].concat())).args(["--messages", "a", "--json"]);
    let output = limited.current_dir(cli.0.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["text"], expected["text"]);
    let log = fs::read_dir(cli.0.path().join("logs")).unwrap().flatten();
    let log: String = log.filter_map(|file| fs::read_to_string(file.path()).ok()).collect();
    assert!(log.contains("is not saved to disk: File too large"), "{log}");
    assert_eq!((saved_files(&cli), &reply(&cli, TinyHybrid, &SAVING, "a")["text"]), (0, &expected["text"]));
}

#[test]
fn a_kill_during_a_write_leaves_a_file_that_is_never_read_and_soon_removed() {
    let (cli, model) = (Cli::new(), TinyLlama.path());
    write_chat(&cli, "a", 1, 4, 900);
    let expected = reply(&cli, TinyLlama, &[], "a");
    let arguments =
        [&chat_arguments(&model, &[&COLD[..], &SAVING].concat()), &["--messages", "a"][..]].concat();
    // The write may win the race against the kill.
    let was_caught = (0..20).any(|_| {
        cli.json(&["contexts", "--clear"]);
        let mut chat = cli.command(&arguments).spawn().unwrap();
        while files(&cli, "partial").is_empty() && chat.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        chat.kill().unwrap();
        chat.wait().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(300));
        !files(&cli, "partial").is_empty()
    });
    assert!(was_caught);
    let again = reply(&cli, TinyLlama, &SAVING, "a");
    assert_eq!((&again["text"], number(&again["reused_tokens"])), (&expected["text"], 0));
    assert_eq!([files(&cli, "partial").len(), files(&cli, "context").len()], [0, 1]);
}

#[test]
fn a_check_that_passes_leaves_the_saved_contexts_and_one_that_fails_deletes_those_of_its_settings() {
    let cli = Cli::new();
    write_chat(&cli, "a", 1, 2, 200);
    let mut bytes = fs::read(TinyLlama.path()).unwrap();
    bytes.resize(bytes.len() * 3, 0);
    let blank = format!("model={}", cli.file("blank.gguf", bytes).display());
    for (model, verdict) in [("seed=1", "inconclusive"), (&blank, "failed")] {
        let (path, settings) = (TinyLlama.path(), [&COLD[..], &SAVING, &[model]].concat());
        reply(&cli, TinyLlama, &settings, "a");
        assert_eq!(saved_files(&cli), 1 + u64::from(verdict == "failed"));
        let mut arguments = chat_arguments(&path, &settings);
        arguments[0] = "check";
        assert_eq!((text(&cli.json(&arguments)["verdict"]), saved_files(&cli)), (verdict, 1));
    }
}
