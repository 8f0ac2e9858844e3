//! Drafts are partly kept, and never change the text.

use Model::*;

use super::*;

type Kind = (&'static str, Option<Model>);

const GREEDY: &[&str] = &["repeat-penalty=1.1"];
const SEEDED: &[&str] = &["repeat-penalty=1.1", "temp=0.8", "seed=5"];

const ALONE: [Kind; 10] = [
    ("auto", None),
    ("ngram-simple", None),
    ("ngram-map-k", None),
    ("ngram-map-k4v", None),
    ("ngram-mod", None),
    ("ngram-cache", None),
    ("draft-simple", Some(TinyLlamaDraft)),
    ("draft-eagle3", Some(TinyEagle3)),
    ("draft-dflash", Some(TinyDflash)),
    ("draft-dspark", Some(TinyDspark)),
];

/// Every kind again, in pairs, since each load with a long prompt takes seconds.
const COMBINED: [Kind; 5] = [
    ("auto", Some(TinyDflash)),
    ("draft-simple,ngram-map-k", Some(TinyLlamaDraft)),
    ("draft-eagle3,ngram-simple", Some(TinyEagle3Borrowing)),
    ("draft-dflash,ngram-mod,ngram-cache", Some(TinyDflash)),
    ("ngram-map-k4v,draft-dspark", Some(TinyDspark)),
];

/// The tiny vocabulary has a token for each byte, and the template adds 19.
fn prompt(tokens: usize) -> String {
    let mut random = fastrand::Rng::with_seed(3);
    std::iter::repeat_with(|| random.lowercase()).take(tokens - 19).collect()
}

/// A short prompt, a follow-up, then a new chat with a long prompt and a follow-up to that.
fn assert_same_text(model: Model, sampling: &[&str], kinds: &[Kind]) {
    let input = format!("{}\nand on\n/new\n{}\nand on\n", prompt(50), prompt(4000));
    // Flash attention rounds to f16, in the order of a window's cells, which a rejected draft changes.
    let attention = if model == TinySwa { "flash-attn=off" } else { "flash-attn=auto" };
    let settings = [&["ctx-size=5120", "n-predict=120", attention], sampling].concat();
    let plain = conversation(model, &[&settings[..], &[OFF]].concat(), &input);
    assert_eq!([0, 2].map(|turn| number(&plain[turn]["prompt_tokens"])), [50, 4000]);
    for reply in &plain {
        assert!(kept_and_rejected(reply, OFF) == (0, 0) && reply["estimated_gain"].is_null(), "{reply}");
    }
    for &(kinds, drafter) in kinds {
        let case = format!("{kinds} with {drafter:?} on {model:?}, {sampling:?}");
        let replies = conversation(model, &with(&settings, &speculating(kinds, drafter)), &input);
        for (turn, (reply, plain)) in replies.iter().zip(&plain).enumerate() {
            for key in ["text", "generated_tokens", "reused_tokens"] {
                assert_eq!(reply[key], plain[key], "{key} of turn {turn}: {case}");
            }
        }
        let outcomes: Vec<_> = replies.iter().map(|reply| kept_and_rejected(reply, &case)).collect();
        // Greedy text is so regular that a good drafter may never be wrong; sampled text has surprises.
        let is_sampled = sampling.iter().any(|pair| pair.starts_with("seed="));
        // `auto` goes by the clock, and may rightly not draft at all in one of the two chats.
        for turns in outcomes.chunks(if kinds == "auto" { 4 } else { 2 }) {
            let (kept, rejected) = turns.iter().fold((0, 0), |sum, turn| (sum.0 + turn.0, sum.1 + turn.1));
            assert!(kept > 0 && (rejected > 0 || !is_sampled), "{case}: {outcomes:?}");
        }
    }
}

fn assert_same_text_greedy_and_seeded(model: Model, kinds: &[Kind]) {
    for sampling in [GREEDY, SEEDED] {
        assert_same_text(model, sampling, kinds);
    }
}

#[test]
fn on_a_plain_model() {
    assert_same_text_greedy_and_seeded(TinyLlama, &ALONE);
}

#[test]
fn on_a_sliding_window_model() {
    assert_same_text_greedy_and_seeded(TinySwa, &COMBINED);
}

#[test]
fn on_a_hybrid_model() {
    assert_same_text_greedy_and_seeded(TinyHybrid, &COMBINED);
}

fn mtp(drafter: Option<Model>) -> [Kind; 2] {
    ["draft-mtp", "auto"].map(|kinds| (kinds, drafter))
}

#[test]
fn with_mtp_layers_in_the_model() {
    assert_same_text_greedy_and_seeded(TinyHybridMtp, &mtp(None));
}

#[test]
fn with_mtp_layers_in_a_file_of_their_own() {
    assert_same_text_greedy_and_seeded(TinyHybrid, &mtp(Some(TinyMtp)));
}

#[test]
fn with_an_assistant_that_shares_the_models_cache() {
    assert_same_text_greedy_and_seeded(TinySwa, &mtp(Some(TinyAssistant)));
}

#[test]
fn with_a_draft_model_whose_own_cache_is_hard_to_rewind() {
    let kinds = [TinyHybridMtp, TinySwa].map(|drafter| ("draft-simple", Some(drafter)));
    assert_same_text(TinyLlama, SEEDED, &kinds);
}

#[test]
fn with_every_sampler_that_keeps_a_state() {
    let sampling = [
        "temp=1.5",
        "seed=9",
        "dry-multiplier=0.8",
        "xtc-probability=0.3",
        "xtc-threshold=0.05",
        "typical=0.95",
        "presence-penalty=0.4",
        "frequency-penalty=0.2",
    ];
    assert_same_text(TinyHybridMtp, &sampling, &[("auto", None), ("draft-mtp,ngram-cache", None)]);
}

/// A buffer that grew with the prompt once overran here, from about 1,500 tokens on.
#[test]
fn with_eagle3_on_a_sliding_window_moe_after_a_long_prompt_of_one_greeting() {
    let (cli, model, prompt) = (Cli::new(), TinySwa.path(), "你好\n".repeat(320));
    let settings = [&EXACT[..], &["ctx-size=8192", "n-predict=100"]].concat();
    let reply = |kinds, drafter| cli.chat(&model, &prompt, &with(&settings, &speculating(kinds, drafter)));
    let plain = reply("none", None);
    assert!(number(&plain["prompt_tokens"]) > 2000 && plain["generated_tokens"] == 100, "{plain}");
    for head in [TinyEagle3, TinyEagle3Borrowing] {
        let reply = reply("draft-eagle3", Some(head));
        assert_eq!(reply["text"], plain["text"], "{head:?}: {reply}");
        assert!(kept_and_rejected(&reply, head.file_name()).0 > 0, "{head:?}: {reply}");
    }
}

#[test]
fn text_that_a_schema_forces_is_drafted_and_stays_the_same() {
    let keys = ["customer_first_name", "number_of_orders_this_year", "is_subscribed"];
    let properties: serde_json::Map<_, _> =
        keys.map(|key| (key.into(), serde_json::json!({ "type": "boolean" }))).into_iter().collect();
    let schema = serde_json::json!({ "type": "object", "properties": properties, "required": keys, "additionalProperties": false });
    let request =
        serde_json::json!({ "messages": [{ "role": "user", "content": "hi" }], "json_schema": schema });
    for (model, sampling) in [(TinyLlama, GREEDY), (TinyHybrid, SEEDED)] {
        let (cli, path) = (Cli::new(), model.path());
        let file = cli.file("request.json", request.to_string());
        let [plain, drafted] = [OFF, "spec-type=auto"].map(|kind| {
            let settings = [&EXACT[..], sampling, &[kind, "n-predict=300", "seed=5"]].concat();
            cli.json(
                &[&chat_arguments(&path, &settings), &["--messages", file.to_str().unwrap()][..]].concat(),
            )
        });
        assert!(
            drafted["text"] == plain["text"] && text(&plain["text"]).contains(keys[2]),
            "{drafted} {plain}"
        );
        assert!(number(&drafted["accepted_tokens"]) > 30, "{drafted}");
    }
}
