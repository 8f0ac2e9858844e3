//! The plan against real loads, published figures and a real memory limit.

use plimsoll_fixtures::{Model, smol_135m};

use super::rpc_server::Server;
use super::speculation::speculating;
use super::*;

const MIB: u64 = 1 << 20;

pub fn borrowed(settings: &[String]) -> Vec<&str> {
    settings.iter().map(String::as_str).collect()
}

pub fn plan(cli: &Cli, model: &Path, settings: &[&str]) -> Value {
    let flags: Vec<_> = settings.iter().flat_map(|pair| ["--set", pair]).collect();
    cli.json(&[&["plan", "--model", model.to_str().unwrap()], &flags[..]].concat())
}

/// A figure of the device `name` in a list of devices; 0 if the device is not in it.
pub fn figure(devices: &Value, name: &str, part: &str) -> u64 {
    let devices = devices.as_array().unwrap_or_else(|| panic!("{devices} is no list of devices"));
    devices.iter().find(|device| device["name"] == name).map_or(0, |device| number(&device[part]))
}

fn assert_within_one_percent(ours: u64, truth: f64, what: &str) {
    assert!((ours as f64 - truth).abs() <= truth / 100.0, "{what}: {ours} against {truth}");
}

/// Every tiny model, alone and with each kind of drafter.
fn models_and_drafters() -> Vec<(PathBuf, Vec<String>)> {
    use Model::*;
    let cases = [
        (TinyLlama, "none", None),
        (TinyHybrid, "none", None),
        (TinyHybridMtp, "none", None),
        (TinySwaMoe, "none", None),
        (TinyLlama, "draft-simple", Some(TinyLlamaDraft)),
        (TinyHybrid, "draft-simple", Some(TinyHybrid)),
        (TinyHybrid, "ngram-simple", None),
        (TinyHybridMtp, "draft-mtp", None),
        (TinyHybrid, "draft-mtp,ngram-mod", Some(TinyMtp)),
        (TinySwaMoe, "draft-mtp", Some(TinyAssistant)),
        (TinySwaMoe, "draft-eagle3", Some(TinyEagle3)),
        (TinySwaMoe, "draft-eagle3", Some(TinyEagle3Borrowing)),
        (TinyLlama, "draft-dflash", Some(TinyDflash)),
        (TinyHybrid, "draft-dspark", Some(TinyDspark)),
        (TinySwaMoe, "auto", None),
        (TinyHybridMtp, "auto", None),
    ];
    cases.into_iter().map(|(model, kinds, drafter)| (model.path(), speculating(kinds, drafter))).collect()
}

fn random_caches(random: &mut fastrand::Rng) -> [String; 3] {
    let [key, value] = [(); 2].map(|()| random.choice(["f16", "f32", "q8_0", "q4_0"]).unwrap());
    let micro_batch = random.choice([32, 128, 512]).unwrap();
    [format!("cache-type-k={key}"), format!("cache-type-v={value}"), format!("ubatch-size={micro_batch}")]
}

#[test]
fn on_a_seeded_grid_the_plan_is_within_one_percent_of_a_real_load() {
    let (cli, server, mut random) = (Cli::new(), Server::start(), fastrand::Rng::with_seed(11));
    let mut models = models_and_drafters();
    models.push((smol_135m(), vec![]));
    let mut worst = 0.0_f64;
    for case in 0..132 {
        let (model, drafter) = &models[case % models.len()];
        let mut settings = [drafter, &random_caches(&mut random)[..]].concat();
        settings.push(format!("ctx-size={}", random.choice([512, 2000, 8192, 32_768]).unwrap()));
        match case % 3 {
            0 => {}
            1 => settings.extend([server.setting(), "n-gpu-layers=all".into()]),
            _ => settings.extend([server.setting(), format!("n-gpu-layers={}", random.u32(2..5))]),
        }
        settings.push("n-predict=2".into());
        let planned = &plan(&cli, model, &borrowed(&settings))["devices"];
        let reply = cli.chat(model, "hi", &borrowed(&settings));
        assert_eq!(
            figure(&reply["allocated"], "RPC0", "weights_bytes") > 0,
            case % 3 > 0,
            "{settings:?}: {reply}"
        );
        for device in ["CPU", "RPC0"] {
            for part in ["weights_bytes", "cache_bytes", "compute_bytes", "draft_bytes"] {
                let (ours, real) =
                    (figure(planned, device, part), figure(&reply["allocated"], device, part) as f64);
                assert_within_one_percent(ours, real, &format!("{device} {part} of {model:?} {settings:?}"));
                worst = worst.max((ours as f64 - real).abs() / real.max(1.0));
            }
        }
    }
    println!("The largest error of any part: {:.3}%", worst * 100.0);
}

#[test]
fn the_27b_shape_has_the_published_cache_sizes() {
    let (cli, model) = (Cli::new(), Model::ShapeQwen27bMtp.path());
    let q8 = ["cache-type-k=q8_0", "cache-type-v=q8_0", "spec-draft-type-k=q8_0", "spec-draft-type-v=q8_0"];
    let mtp = ["spec-type=draft-mtp", "spec-draft-n-max=2"];
    for (settings, part, mebibytes) in [
        ([&q8[..], &["spec-type=none", "ctx-size=131072"]].concat(), "cache_bytes", 4352.0 + 149.62),
        ([&q8[..], &mtp, &["ctx-size=131072"]].concat(), "draft_cache_bytes", 272.0),
        ([&mtp[..], &["ctx-size=8192"]].concat(), "cache_bytes", 512.0 + 448.88),
        ([&mtp[..], &["ctx-size=8192"]].concat(), "draft_cache_bytes", 32.0),
    ] {
        // The published figures are for one sequence.
        let settings = [&settings[..], &["parallel=1"]].concat();
        let ours = figure(&plan(&cli, &model, &settings)["devices"], "CPU", part);
        assert_within_one_percent(ours, mebibytes * MIB as f64, &format!("{part} of {settings:?}"));
    }
}

#[test]
fn a_27b_with_mtp_on_a_24_gib_device_keeps_its_margin_and_a_long_context() {
    let (cli, server) = (Cli::new(), Server::start());
    let rpc = server.setting();
    let settings = [
        &rpc,
        "memory-budget=RPC0:24560",
        "ctx-size=max",
        "fit-target=2048",
        "fit-ctx=76800",
        "spec-type=draft-mtp",
        "spec-draft-n-max=2",
        "cache-type-k=q8_0",
        "cache-type-v=q8_0",
    ];
    let plan = plan(&cli, &Model::ShapeQwen27bMtp.path(), &settings);
    let on_server = |part| figure(&plan["devices"], "RPC0", part);
    // The server reports this machine's RAM, which on a small machine is the lower limit.
    assert_eq!(on_server("budget_bytes"), on_server("free_bytes").min(24_560 * MIB) - 2048 * MIB);
    assert!(plan["fits"] == true && on_server("total_bytes") <= on_server("budget_bytes"), "{plan}");
    assert!(on_server("draft_bytes") > on_server("draft_cache_bytes") && on_server("draft_cache_bytes") > 0);
    let least = if on_server("free_bytes") > 22_000 * MIB { 100_000 } else { 76_800 };
    assert!(number(&plan["settings"]["ctx-size"]) >= least, "{plan}");
}

#[test]
fn what_does_not_fit_says_where_and_every_fix_fits() {
    let (cli, server) = (Cli::new(), Server::start());
    let rpc = server.setting();
    for (model, budget, expected) in [
        (Model::ShapeQwen27bMtp, "memory-budget=RPC0:20500", "Use a q8_0 cache"),
        (Model::ShapeGemma26b, "memory-budget=RPC0:9000", "Keep the experts"),
    ] {
        let settings = [&rpc, budget, "spec-type=none", "n-gpu-layers=all", "ctx-size=90000"];
        let refused = plan(&cli, &model.path(), &settings);
        assert!(refused["fits"] == false && text(&refused["shortfall"]).starts_with("RPC0 is "), "{refused}");
        assert_eq!(
            (&refused["settings"]["ctx-size"], text(&refused["settings"]["n-gpu-layers"])),
            (&90_000.into(), "all")
        );
        let fixes = refused["fixes"].as_array().unwrap();
        assert!(fixes.iter().any(|fix| text(&fix["label"]).starts_with(expected)), "{refused}");
        for fix in fixes {
            let fixed = plan(&cli, &model.path(), &[&settings[..], &borrowed(&pairs(&fix["set"]))].concat());
            assert!(fixed["fits"] == true && !text(&fix["cost"]).is_empty(), "{fix}");
        }
    }
}

#[test]
fn weights_beyond_ram_are_a_warning_and_caches_beyond_it_a_refusal_that_can_be_overridden() {
    let (cli, large) = (Cli::new(), Model::ShapeQwen27bMtp.path());
    let slow = plan(&cli, &large, &["memory-budget=CPU:5000"]);
    assert!(slow["fits"] == true && slow["warnings"].to_string().contains("from disk"), "{slow}");
    assert_eq!(plan(&cli, &large, &["memory-budget=CPU:5000", "ctx-size=131072"])["fits"], false);

    let (model, settings) = (Model::TinyLlama.path(), ["memory-budget=CPU:10"]);
    assert_eq!(cli.chat(&model, "hi", &settings)["error"]["code"], "out-of-memory");
    let anyway = cli.json(&[&chat_arguments(&model, &settings), &["hi", "--load-anyway"][..]].concat());
    assert_eq!(anyway["generated_tokens"], 40);
}

#[test]
fn twenty_fitted_loads_fill_their_context_under_a_real_limit() {
    let (cli, mut random, models) = (Cli::new(), fastrand::Rng::with_seed(5), models_and_drafters());
    for case in 0..20 {
        let (model, drafter) = &models[case % models.len()];
        let mut settings =
            [drafter, &random_caches(&mut random)[..], &["fit-target=0".into(), "fit-ctx=512".into()]]
                .concat();
        // A limit that just holds a context of random length, so that the fit ends right against it.
        let length = format!("ctx-size={}", random.u32(1000..5000));
        let needed = {
            let sizing = Server::start();
            let plan = plan(&cli, model, &borrowed(&[&settings[..], &[sizing.setting(), length]].concat()));
            figure(&plan["devices"], "RPC0", "total_bytes").div_ceil(MIB) - random.u64(0..3)
        };
        let server = Server::start().limited_to(needed);
        settings.extend([server.setting(), format!("memory-budget=RPC0:{needed}"), "ctx-size=max".into()]);
        let context = number(&plan(&cli, model, &borrowed(&settings))["settings"]["ctx-size"]);
        settings.extend(["n-predict=-1".into(), "ignore-eos=true".into()]);
        let reply = cli.chat(model, &"x".repeat(context as usize - 60), &borrowed(&settings));
        assert!(figure(&reply["allocated"], "RPC0", "cache_bytes") > 0, "{model:?} {settings:?}: {reply}");
        assert_eq!(number(&reply["prompt_tokens"]) + number(&reply["generated_tokens"]), context);
    }
}

#[test]
fn the_limit_is_real_a_load_past_it_runs_out() {
    let (cli, server, model) = (Cli::new(), Server::start().limited_to(80), Model::TinyLlama.path());
    let reply = cli.chat(&model, "hi", &[&server.setting(), "ctx-size=131072"]);
    assert_eq!(reply["error"]["code"], "out-of-memory", "{reply}");
}

#[test]
fn a_model_that_wakes_many_experts_is_planned_with_both_caches_quantized() {
    let settings = ["ctx-size=512", "cache-type-k=q8_0", "cache-type-v=q8_0", "fit-target=0"];
    let planned = plan(&Cli::new(), &Model::ShapeManyExperts.path(), &settings);
    // 24 layers have 512 keys and as many values for each token, at 34 bytes for 32. The rotations come on top.
    let cells = 24 * 1024 * 512 * 34 / 32;
    assert!((cells..cells + 2 * MIB).contains(&figure(&planned["devices"], "CPU", "cache_bytes")));
}
