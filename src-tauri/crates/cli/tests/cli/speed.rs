//! Predicted speed on the real engine. How near it comes is for `npm run bench`.

use plimsoll_core::chat::{Role, Turn};
use plimsoll_core::keys;
use plimsoll_fixtures::{Model, smol_135m};
use plimsoll_tasks::{CancellationToken, block_on};

use super::contexts::random_use::{load, settings_of};
use super::rpc_server::Server;
use super::*;

const SETTINGS: [&str; 3] = ["threads=1", "ctx-size=1024", "spec-type=none"];

fn plan(cli: &Cli, model: &Path, depth: &str, settings: &[&str]) -> Value {
    let settings = SETTINGS.iter().chain(settings).flat_map(|pair| ["--set", pair]);
    cli.json(
        &["plan", "--model", model.to_str().unwrap(), "--depth", depth]
            .into_iter()
            .chain(settings)
            .collect::<Vec<_>>(),
    )
}

fn speeds(plan: &Value) -> [f64; 2] {
    let speed = |key| plan["speed"][key].as_f64().unwrap_or_else(|| panic!("{plan}"));
    ["prompt_tokens_per_second", "generation_tokens_per_second"].map(speed)
}

/// Rewrites what is remembered of the kernels, as if they had been timed undisturbed on a machine so many times as fast.
fn pretend(cli: &Cli, factor: f64) {
    let path = cli.0.path().join("measurements.json");
    let mut known: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    for rate in known["speeds"][0][1].as_object_mut().unwrap().values_mut() {
        rate["due"] = u32::MAX.into();
        let seconds = rate["samples"][0]["seconds"].as_f64().unwrap() / factor;
        rate["samples"] = vec![serde_json::json!({ "seconds": seconds, "was_disturbed": false }); 3].into();
    }
    std::fs::write(path, known.to_string()).unwrap();
}

#[test]
fn the_devices_are_timed_once_and_depth_slows_both_speeds() {
    let (cli, model) = (Cli::new(), smol_135m());
    plan(&cli, &model, "0", &[]);
    pretend(&cli, 1.0);
    let empty = speeds(&plan(&cli, &model, "0", &[]));
    let again = speeds(&plan(&cli, &model, "0", &[]));
    let deep = speeds(&plan(&cli, &model, "8000", &[]));
    assert!(
        (0..2).all(|part| (again[part] / empty[part] - 1.0).abs() < 1e-9 && deep[part] < empty[part]),
        "{empty:?} {again:?} {deep:?}"
    );
    assert!(text(&plan(&cli, &model, "9000", &[])["error"]["message"]).contains("at most 8,192"));
    assert!(plan(&cli, &Model::TinyLlama.path(), "0", &[])["speed"].is_null());
}

#[test]
fn a_reply_corrects_the_prediction_and_says_when_it_is_far_slower() {
    let (cli, model) = (Cli::new(), smol_135m());
    let reply = || cli.chat(&model, "Count.", &[&SETTINGS[..], &["ignore-eos=true"]].concat());
    plan(&cli, &model, "0", &[]);
    pretend(&cli, 0.01);
    let before = plan(&cli, &model, "0", &[]);
    let (first, after) = (reply(), plan(&cli, &model, "0", &[]));
    assert_eq!([&before["speed"]["basis"], &after["speed"]["basis"]], ["predicted", "measured"]);
    let real = 39.0 / first["generation_seconds"].as_f64().unwrap();
    assert!(
        (0.9..1.5).contains(&(speeds(&after)[1] / real)) && first["slowness"].is_null(),
        "{first} {after}"
    );
    pretend(&cli, 100.0);
    assert!(text(&reply()["slowness"]).contains("were expected"));
}

#[test]
fn the_time_of_a_job_is_predicted_although_it_is_asked_for_during_a_reply() {
    let settings = settings_of(Model::TinyLlama, &SETTINGS.map(String::from))
        .with(&keys::MODEL, smol_135m().to_str().unwrap())
        .with(&keys::IGNORE_EOS, true)
        .with(&keys::N_PREDICT, 40);
    let cli = Cli::new();
    let (_runtime, lease) = load(&cli, &settings);
    let (running, (started, has_started)) = (lease.running.clone(), std::sync::mpsc::channel());
    let asking = std::thread::spawn(move || {
        has_started.recv().unwrap();
        block_on(running.seconds_for(600, 64))
    });
    let (turns, never) = (vec![Turn::new(Role::User, "Count.")], CancellationToken::new());
    block_on(lease.reply(turns.into(), &settings, &never, move |_| _ = started.send(()))).unwrap();
    assert!(asking.join().unwrap().is_some_and(|seconds| seconds > 0.0));
}

#[test]
fn experts_and_attention_of_every_kind_are_timed_on_the_cpu_and_on_a_server() {
    let (cli, server) = (Cli::new(), Server::start());
    let rpc = server.setting();
    let split = [&rpc, "n-gpu-layers=all", "n-cpu-moe=20", "flash-attn=off", "load-mode=mmap"];
    let [reading, writing] = speeds(&plan(&cli, &Model::ShapeGemma26b.path(), "0", &split));
    assert!(reading > 0.0 && writing > 0.0);
}

#[test]
fn a_cache_for_experts_is_planned_changes_no_text_and_is_refused_where_it_cannot_work() {
    let (cli, model, server) = (Cli::new(), Model::TinySwaMoe.path(), Server::start());
    let rpc = server.setting();
    let reply = |size| {
        cli.chat(
            &model,
            "go on",
            &[&rpc, "cpu-moe=true", "repack=off", "cache-type-k=f32", "cache-type-v=f32", size],
        )
    };
    let (without, with) = (reply("moe-cache-mib=0"), reply("moe-cache-mib=1"));
    let held = |reply: &Value, list: &str| super::plan::figure(&reply[list], "RPC0", "cache_bytes");
    assert_eq!(text(&with["text"]), text(&without["text"]));
    assert!(
        held(&with, "allocated") > held(&without, "allocated")
            && held(&with, "planned") == held(&with, "allocated")
    );
    assert!(cli.chat(&model, "hi", &["moe-cache-mib=1"])["text"].is_string());
    assert_eq!(
        first_fix(&cli.chat(&Model::TinyLlama.path(), "hi", &["moe-cache-mib=1"])),
        ["moe-cache-mib=0"]
    );
}
