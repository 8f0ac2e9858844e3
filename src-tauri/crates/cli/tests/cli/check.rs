//! The check, on sound models and on faults put in from outside.

use plimsoll_fixtures::{Model, smol_135m, smol_360m};

use super::*;

fn check(cli: &Cli, model: &Path, extra: &[&str], settings: &[&str]) -> Value {
    let settings = ["threads=1", "threads-batch=1"].iter().chain(settings).flat_map(|pair| ["--set", pair]);
    let arguments: Vec<_> = ["check", "--model", model.to_str().unwrap()]
        .into_iter()
        .chain(extra.iter().copied())
        .chain(settings)
        .collect();
    cli.json(&arguments)
}

fn step<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["steps"].as_array().unwrap().iter().find(|step| step["name"] == name).unwrap()
}

fn with_fault() -> Cli {
    let fault = Path::new(env!("CARGO_BIN_EXE_plimsoll")).with_file_name("examples/libengine_faults.so");
    assert!(fault.exists(), "build the examples first");
    Cli::new().with_env("LD_PRELOAD", fault.to_str().unwrap())
}

/// The context keeps the prompt short, as these take minutes at full length. CHECK_CONTEXT lengthens it.
fn assert_verified_with_every_cache(model: &Path) {
    let context = format!("ctx-size={}", std::env::var("CHECK_CONTEXT").unwrap_or("512".into()));
    for cache in ["f16", "q8_0", "q4_0"] {
        let types = ["k", "v"].map(|half| format!("cache-type-{half}={cache}"));
        let report = check(&Cli::new(), model, &[], &[&types[0], &types[1], &context, "ubatch-size=128"]);
        assert_eq!(report["verdict"], "verified", "{cache}: {report}");
    }
}

#[test]
fn the_135m_model_is_verified_with_every_cache() {
    assert_verified_with_every_cache(&smol_135m());
}

#[test]
fn the_360m_model_is_verified_with_every_cache() {
    assert_verified_with_every_cache(&smol_360m());
}

#[test]
fn a_backend_that_mixes_two_sequences_up_is_caught_and_one_at_a_time_passes() {
    let cli = with_fault().with_env("MIX_SEQUENCES", "1");
    let report = check(&cli, &smol_135m(), &[], &["ctx-size=512", "ubatch-size=128"]);
    assert_eq!(
        [&step(&report, "decode")["outcome"], &step(&report, "sequences")["outcome"]],
        ["passed", "failed"]
    );
    assert_eq!(first_fix(&report), ["parallel=1"]);
}

#[test]
fn a_backend_that_loses_the_head_is_caught_and_a_setting_that_passes_is_found() {
    let (cli, model) = (with_fault(), smol_135m());
    let settings = ["ctx-size=512", "ubatch-size=128"];
    let report = check(&cli, &model, &[], &settings);
    assert_eq!((&report["verdict"], &report["error"]["code"]), (&"failed".into(), &"wrong-output".into()));
    assert_eq!(step(&report, "recall")["outcome"], "failed");
    assert_eq!(first_fix(&report), ["batch-size=128"]);
    assert_fixes_work(&cli, &model, "hi", &settings, &report);

    let chat = cli.run(
        &[&chat_arguments(&model, &[&settings[..], &["threads-batch=1"]].concat()), &["hi"][..]].concat(),
        "",
    );
    assert!(
        chat.status.success() && String::from_utf8_lossy(&chat.stderr).contains("failed their check"),
        "{chat:?}"
    );
}

#[test]
fn a_model_with_its_last_tenth_zeroed_is_not_verified() {
    let (cli, mut model) = (Cli::new(), std::fs::read(smol_135m()).unwrap());
    let intact = model.len() / 10 * 9;
    model[intact..].fill(0);
    let report = check(&cli, &cli.file("zeroed.gguf", model), &[], &["ctx-size=1024"]);
    assert_eq!((&report["verdict"], &report["error"]["code"]), (&"failed".into(), &"model-truncated".into()));
}

#[test]
fn logits_that_are_not_numbers_are_wrong_output_in_the_check_and_in_a_chat() {
    let (cli, mut model) = (Cli::new(), std::fs::read(Model::TinyLlama.path()).unwrap());
    let middle = model.len() / 2;
    model[middle..middle + 65_536].fill(0xFF);
    let model = cli.file("nan.gguf", model);
    let error = &check(&cli, &model, &[], &["ctx-size=256", "batch-size=32", "flash-attn=off"])["error"];
    assert!(error["code"] == "wrong-output" && text(&error["message"]).contains("not numbers"), "{error}");
    assert_eq!(cli.chat(&model, "hi", &[])["error"]["code"], "wrong-output");
}

#[test]
fn every_drafter_follows_the_long_prompt_and_an_untrained_model_is_inconclusive() {
    for (model, kind, drafter) in [
        (Model::TinyHybridMtp, "draft-mtp", None),
        (Model::TinySwaMoe, "draft-eagle3", Some(Model::TinyEagle3)),
        (Model::TinySwaMoe, "draft-mtp", Some(Model::TinyAssistant)),
        (Model::TinySwaMoe, "draft-dflash", Some(Model::TinyDflash)),
        (Model::TinyHybrid, "draft-simple,ngram-mod", Some(Model::TinyLlamaDraft)),
    ] {
        let file = drafter.map(|drafter| drafter.path().display().to_string()).unwrap_or_default();
        let settings = [&format!("spec-type={kind}"), &format!("spec-draft-model={file}"), "ctx-size=4096"];
        let report = check(&Cli::new(), &model.path(), &[], &settings);
        assert_eq!(report["verdict"], "inconclusive", "{kind}: {report}");
        assert!(text(&step(&report, "decode")["detail"]).contains("drafted tokens"), "{report}");
        assert!(text(&step(&report, "long-prompt")["detail"]).contains("drafter following"), "{report}");
        assert_eq!(step(&report, "memory")["outcome"], "passed");
    }
}

#[test]
fn a_full_check_fills_the_context_and_the_smallest_context_is_enough() {
    let read = |extra: &[&str], context: &str| -> u32 {
        let report = check(&Cli::new(), &Model::TinyLlama.path(), extra, &[context]);
        let detail = text(&step(&report, "long-prompt")["detail"]).replace(',', "");
        detail.split(' ').nth(2).and_then(|tokens| tokens.parse().ok()).unwrap_or_else(|| panic!("{report}"))
    };
    assert!((1024..1400).contains(&read(&[], "ctx-size=6144")));
    assert!((6000..=6144).contains(&read(&["--full"], "ctx-size=6144")));
    assert!((128..=256).contains(&read(&[], "ctx-size=256")));
}

#[test]
fn a_crash_on_a_long_prompt_fails_the_check_with_its_phase_and_a_way_on() {
    let (cli, model) = (with_fault().with_env("CRASH_ON_LARGE_BATCH", "1"), Model::TinySwaMoe.path());
    let drafter = format!("spec-draft-model={}", Model::TinyEagle3.path().display());
    let report = check(&cli, &model, &[], &["spec-type=draft-eagle3", &drafter, "ctx-size=4096"]);
    let error = &report["error"];
    assert_eq!((&error["code"], &error["phase"]["name"]), (&"engine-crashed".into(), &"reading".into()));
    assert_eq!(
        [&step(&report, "decode")["outcome"], &step(&report, "long-prompt")["outcome"]],
        ["passed", "failed"]
    );
    assert!(first_fix(&report).iter().any(|pair| pair.starts_with("spec-type=")), "{report}");
}

#[test]
fn a_refusal_before_the_load_is_a_failed_check() {
    let report = check(&Cli::new(), &Model::TinyHybrid.path(), &[], &["spec-type=draft-mtp"]);
    assert_eq!((&report["verdict"], &report["error"]["code"]), (&"failed".into(), &"mtp-missing".into()));
}
