//! LoRA adapters, against the model without one and the model with one in its weights.

use plimsoll_fixtures::Model::{TinyAdapter, TinyHybrid, TinyLlama, TinyMerged};
use serde_json::json;

use super::plan::{figure, plan};
use super::*;

/// So that rounding does not decide between two tokens.
const EXACT: [&str; 2] = ["cache-type-k=f32", "cache-type-v=f32"];

fn at_scale(scale: f32) -> String {
    format!("lora-scaled={}:{scale}", TinyAdapter.path().display())
}

#[test]
fn scale_0_gives_the_base_models_text_and_scale_1_that_of_the_merged_weights() {
    let cli = Cli::new();
    let text_of = |model: &Path, more: &[&str]| {
        text(&cli.chat(model, "tell me more", &[&EXACT, more].concat())["text"]).to_owned()
    };
    let (base, merged) = (text_of(&TinyLlama.path(), &[]), text_of(&TinyMerged.path(), &[]));
    assert_ne!(base, merged);
    assert_eq!(text_of(&TinyLlama.path(), &[&at_scale(0.0)]), base);
    assert_eq!(text_of(&TinyLlama.path(), &[&at_scale(1.0)]), merged);
    assert_eq!(text_of(&TinyLlama.path(), &[&format!("lora={}", TinyAdapter.path().display())]), merged);
}

#[test]
fn a_context_is_reused_only_at_the_scale_that_it_was_read_under() {
    let (cli, prompt) = (Cli::new(), "the tide comes in and goes out ".repeat(100));
    let reused = |scale| {
        number(
            &cli.chat(&TinyLlama.path(), &prompt, &["ctx-size=4096", "cache-disk=100", &at_scale(scale)])["reused_tokens"],
        ) > 3000
    };
    assert_eq!([1.0, 0.5, 1.0, 0.5].map(reused), [false, false, true, true]);
}

#[test]
fn the_plan_counts_the_adapter_as_the_load_does() {
    let (cli, model) = (Cli::new(), TinyLlama.path());
    let reply = cli.chat(&model, "hello", &[&at_scale(1.0)]);
    for part in ["weights_bytes", "cache_bytes", "compute_bytes"] {
        let (planned, held) =
            (figure(&reply["planned"], "CPU", part), figure(&reply["allocated"], "CPU", part));
        assert!(held > 0 && planned.abs_diff(held) <= held / 100, "{part}: {planned} against {held}");
    }
    let weights =
        |settings: &[&str]| figure(&plan(&cli, &model, settings)["devices"], "CPU", "weights_bytes");
    let (added, file) =
        (weights(&[&at_scale(1.0)]) - weights(&[]), TinyAdapter.path().metadata().unwrap().len());
    assert!(added.abs_diff(file) <= file / 100, "{added} against a file of {file}");
}

#[test]
fn one_for_another_architecture_is_explained_and_the_library_says_what_it_suits() {
    let cli = Cli::new();
    let refusal = cli.chat(&TinyHybrid.path(), "hello", &[&at_scale(1.0)]);
    assert!(text(&refusal["error"]["message"]).contains("the architecture llama"), "{refusal}");
    assert_eq!(refusal["error"]["fixes"][0]["set"], json!({ "lora": [], "lora-scaled": [] }));

    let [adapter, llama, _] = [TinyAdapter, TinyLlama, TinyHybrid].map(|model| {
        cli.file(&format!("models/{}", model.file_name()), std::fs::read(model.path()).unwrap())
    });
    let listing = cli.with_env("HOME", "/nonexistent").json(&["models", "list"]);
    assert_eq!(
        [&listing["adapters"][0]["path"], &listing["adapters"][0]["models"]],
        [&json!(adapter), &json!([llama])]
    );
    assert_eq!(listing["models"].as_array().unwrap().len(), 2);
}
