//! Checkpoints, saved contexts and a full context.

#[cfg(target_os = "linux")]
mod faults;
mod growth;
mod overlapping;
pub mod random_use;

use plimsoll_fixtures::Model::{self, *};
use serde_json::json;

use super::speculation::speculating;
use super::*;

/// So that batches of any size give the tiny models the same choices. Flash attention rounds to f16.
const COLD: [&str; 5] =
    ["flash-attn=off", "cache-type-k=f32", "cache-type-v=f32", "ctx-size=4096", "n-predict=16"];
const SAVING: [&str; 3] = ["cache-disk=100", "cache-ram=auto", "ctx-checkpoints=auto"];

/// The tiny vocabulary has a token for each letter.
fn letters(random: &mut fastrand::Rng, count: usize) -> String {
    std::iter::repeat_with(|| random.lowercase()).take(count).collect()
}

/// A system prompt, then questions and replies in turn, each of `length` tokens.
fn write_chat(cli: &Cli, name: &str, seed: u64, messages: usize, length: usize) -> Vec<Value> {
    let mut random = fastrand::Rng::with_seed(seed);
    let roles = ["system"].into_iter().chain(["user", "assistant"].into_iter().cycle());
    let said = |role| json!({"role": role, "content": letters(&mut random, length)});
    let chat: Vec<_> = roles.take(messages).map(said).collect();
    cli.file(name, json!(chat).to_string());
    chat
}

/// From one load, the reply to each file.
fn replies(cli: &Cli, model: Model, settings: &[&str], files: &[&str]) -> Vec<Value> {
    let (path, settings) = (model.path(), [&COLD[..], settings].concat());
    let input: String = files.iter().map(|file| format!("/open {file}\n")).collect();
    let output = cli.run(&[&chat_arguments(&path, &settings), &["--json"][..]].concat(), &input);
    let replies: Vec<Value> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().flatten().collect();
    assert_eq!(replies.len(), files.len(), "{output:?}");
    replies
}

fn reply(cli: &Cli, model: Model, settings: &[&str], file: &str) -> Value {
    replies(cli, model, settings, &[file]).remove(0)
}

fn unread(reply: &Value) -> u64 {
    number(&reply["prompt_tokens"]) - number(&reply["reused_tokens"])
}

fn saved_files(cli: &Cli) -> u64 {
    number(&cli.json(&["contexts"])["files"])
}

#[test]
fn a_regenerate_a_switch_and_a_restart_read_next_to_nothing_with_every_kind_of_drafter() {
    for (model, kinds, drafter) in [
        (TinyLlama, "draft-eagle3", Some(TinyEagle3)),
        (TinyLlama, "draft-simple", Some(TinyHybrid)),
        (TinyHybrid, "draft-eagle3", Some(TinyEagle3)),
        (TinyHybrid, "draft-dspark", Some(TinyDspark)),
        (TinyHybrid, "draft-simple", Some(TinySwa)),
        (TinyHybridMtp, "draft-mtp", None),
        (TinySwa, "draft-mtp", Some(TinyAssistant)),
        (TinySwa, "draft-dflash", Some(TinyDflash)),
    ] {
        let (cli, speculation) = (Cli::new(), speculating(kinds, drafter));
        let settings: Vec<_> = SAVING.into_iter().chain(speculation.iter().map(String::as_str)).collect();
        write_chat(&cli, "a", 1, 4, 150);
        write_chat(&cli, "b", 2, 2, 100);
        let mut all = replies(&cli, model, &settings, &["a", "a", "b", "a"]);
        all.push(reply(&cli, model, &settings, "a"));
        for again in [&all[1], &all[3], &all[4]] {
            let case = format!("{kinds} on {model:?}: {again}");
            assert!(unread(again) < 20 && again["reread"].is_null(), "{case}");
            assert_eq!(again["text"], all[0]["text"], "{case}");
            assert!(number(&again["accepted_tokens"]) > 0, "the drafter has lost its place: {case}");
        }
    }
}

#[test]
fn an_edit_dropped_reasoning_and_a_shared_opening_cost_only_what_follows_them() {
    for model in [TinyHybrid, TinySwa] {
        let (cli, settings) = (Cli::new(), [&SAVING[..], &["ubatch-size=64", "n-predict=400"]].concat());
        let mut chat = write_chat(&cli, "first", 1, 6, 300);
        // The history has another reply than the one that was written, as when its reasoning is left out.
        chat.extend([
            json!({"role": "assistant", "content": "Yes."}),
            json!({"role": "user", "content": "Why?"}),
        ]);
        cli.file("next", json!(chat).to_string());
        chat[3]["content"] = "An edit.".into();
        cli.file("edited", json!(chat[..4]).to_string());
        let long = text(&write_chat(&cli, "long", 3, 2, 1300)[0]["content"])[..1200].to_owned();
        cli.file(
            "alike",
            json!([{"role": "system", "content": long}, {"role": "user", "content": "Hi."}]).to_string(),
        );

        let all = replies(&cli, model, &settings, &["first", "next", "edited", "long", "alike"]);
        assert!(unread(&all[1]) < 50 && unread(&all[2]) < 40, "{model:?}: {all:?}");
        assert_eq!(all[4]["reused_tokens"], 1024, "{model:?}");
    }
}

#[test]
fn a_reread_says_why() {
    let cli = Cli::new();
    write_chat(&cli, "a", 1, 4, 150);
    let unsaved = replies(&cli, TinyHybrid, &[], &["a", "a"]);
    assert_eq!([&unsaved[0]["reread"], &unsaved[1]["reread"]], ["not-saved", "no-checkpoint"]);
    assert_eq!(saved_files(&cli), 0);
}

#[test]
fn a_context_is_not_used_for_another_file_or_other_settings_but_is_for_another_context_size() {
    let cli = Cli::new();
    write_chat(&cli, "a", 1, 2, 200);
    let copy = cli.file("model.gguf", std::fs::read(TinyLlama.path()).unwrap());
    let model = format!("model={}", copy.display());
    let reused = |change: &str| {
        number(&reply(&cli, TinyLlama, &[&SAVING[..], &[&model, change]].concat(), "a")["reused_tokens"])
    };
    assert_eq!(reused("top-k=1"), 0);
    assert!(reused("ctx-size=2048") > 400);
    let changes =
        ["cache-type-k=f16", "rope-freq-base=5000", "flash-attn=on", "ubatch-size=64", "batch-size=1024"];
    for change in changes {
        assert_eq!(reused(change), 0, "{change}");
    }
    let file = std::fs::File::options().write(true).open(&copy).unwrap();
    file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30)).unwrap();
    assert_eq!((reused("top-k=1"), saved_files(&cli)), (0, 7));
    assert_eq!(cli.json(&["contexts", "--clear"]), json!({"files": 0, "bytes": 0}));
}

#[test]
fn the_plan_counts_what_is_set_and_gives_auto_only_spare_ram() {
    let (cli, model) = (Cli::new(), TinyHybrid.path());
    let plan = |settings: &[&str]| {
        let mut arguments = chat_arguments(&model, &[&["fit-target=0", "load-mode=mmap"], settings].concat());
        arguments[0] = "plan";
        cli.json(&arguments)
    };
    let figure = |plan: &Value, part: &str| number(&plan["devices"][0][part]);
    let (bare, set) = (plan(&[]), plan(&["cache-ram=100", "ctx-checkpoints=4"]));
    let saved = (100 << 20) + 4 * figure(&set, "checkpoint_bytes");
    assert!(saved > 100 << 20 && figure(&set, "saved_bytes") == saved, "{set}");
    assert_eq!(figure(&set, "total_bytes"), figure(&bare, "total_bytes") + saved);

    let tight = format!("memory-budget=CPU:{}", (figure(&bare, "total_bytes") >> 20) + 2);
    let auto = plan(&[&SAVING[..], &[&tight]].concat());
    assert!(auto["fits"] == true && figure(&auto, "saved_bytes") > 0, "{auto}");
    assert_eq!(plan(&["cache-ram=100", &tight])["fixes"][0]["set"]["cache-ram"], "auto");
}

#[test]
fn a_full_context_is_refused_with_a_choice_and_then_keeps_its_cut_for_several_turns() {
    let cli = Cli::new();
    let chat = write_chat(&cli, "full", 1, 28, 40);
    let refusal = reply(&cli, TinyHybrid, &["ctx-size=1024"], "full");
    let fixes: Vec<_> = refusal["error"]["fixes"].as_array().unwrap().iter().map(|fix| &fix["set"]).collect();
    let overflow = |word| json!({"context-overflow": word});
    assert_eq!(fixes, [&json!({"ctx-size": 2048}), &overflow("summarize"), &overflow("drop-oldest")]);

    write_chat(&cli, "fuller", 1, 30, 40);
    let settings = [&SAVING[..], &["ctx-size=1024", "context-overflow=drop-oldest"]].concat();
    let cut = replies(&cli, TinyHybrid, &settings, &["full", "fuller"]);
    let left_out = number(&cut[0]["left_out_messages"]) as usize;
    assert!(left_out > 0 && cut[0]["reread"] == "turns-left-out", "{cut:?}");
    let added = number(&cut[1]["prompt_tokens"]) - number(&cut[0]["prompt_tokens"]);
    assert!(cut[1]["left_out_messages"] == left_out && unread(&cut[1]) < added + 30, "{}", cut[1]);
    cli.file("rest", json!([&chat[..1], &chat[1 + left_out..]].concat()).to_string());
    let rest = reply(&cli, TinyHybrid, &["ctx-size=1024"], "rest");
    assert_eq!([&rest["text"], &rest["prompt_tokens"]], [&cut[0]["text"], &cut[0]["prompt_tokens"]]);
}
