//! Converting tokenizers, special tokens and chat templates.

use plimsoll_core::Code;
use plimsoll_library::gguf::TokenType::*;
use serde_json::{Value, json};

use crate::assert_fails;
use crate::checkpoint::{Checkpoint, Converted};

const LLAMA3: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

fn altered(change: impl FnOnce(&mut Checkpoint)) -> plimsoll_core::Result<Converted> {
    let mut checkpoint = Checkpoint::new(7);
    change(&mut checkpoint);
    checkpoint.convert()
}

fn split_by(pattern: &str) -> Value {
    json!({"type": "Sequence", "pretokenizers": [
        {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false},
        {"type": "ByteLevel", "add_prefix_space": false, "use_regex": false},
    ]})
}

#[test]
fn added_tokens_and_padding_fill_the_vocabulary() {
    let model =
        altered(|c| c.settings["added_tokens_decoder"] = json!({"6": {"content": "<e>", "special": true}}))
            .unwrap();
    model.assert_key(
        "tokenizer.ggml.token_type",
        vec![Normal, Normal, Normal, Control, UserDefined, Unused, Control],
    );
    model.assert_key("tokenizer.ggml.merges", vec!["a \""]);
    model.assert_key("tokenizer.ggml.pre", "gpt-2");
    model.assert_key("tokenizer.ggml.add_bos_token", false);
    let from_pairs = altered(|c| c.tokenizer["model"]["merges"] = json!([["a", "\""], [" ", "a"]])).unwrap();
    from_pairs.assert_key("tokenizer.ggml.merges", vec!["a \"", "Ġ a"]);
}

#[test]
fn pre_tokenizers_are_recognised_exactly() {
    let digits =
        json!({"pretokenizers": [{"type": "Digits", "individual_digits": true}, {"type": "ByteLevel"}]});
    for (splitter, ignore_merges, name) in [
        (digits, false, Some("smollm")),
        (split_by(LLAMA3), true, Some("llama-bpe")),
        (split_by(LLAMA3), false, Some("dbrx")),
        (split_by(&LLAMA3.replace("{1,3}", "")), false, Some("qwen2")),
        (split_by(&LLAMA3.replace("{1,3}", "{1,2}")), true, None),
        (json!({"type": "ByteLevel", "add_prefix_space": true}), false, None),
        (json!({"type": "Whitespace"}), false, None),
    ] {
        let outcome = altered(|c| {
            c.tokenizer["pre_tokenizer"] = splitter;
            c.tokenizer["model"]["ignore_merges"] = json!(ignore_merges);
        });
        match name {
            Some(name) => outcome.unwrap().assert_key("tokenizer.ggml.pre", name),
            None => assert_fails(outcome, Code::ModelUnsupported, "not recognised"),
        }
    }
}

#[test]
fn tokenizers_that_the_engine_cannot_run_are_refused() {
    for (pointer, value, words) in [
        ("/model/type", json!("Unigram"), "Unigram"),
        ("/model/type", json!("WordPiece"), "WordPiece"),
        ("/model/vocab/a", json!(7), "vocab_size is 7"),
        ("/model/vocab/a", json!(1), "have the id 1"),
        ("/added_tokens/1/content", json!("a"), "two ids"),
        ("/model/merges/0", json!("a"), "not a pair"),
    ] {
        let outcome = altered(|c| *c.tokenizer.pointer_mut(pointer).unwrap() = value);
        assert_fails(outcome, Code::ModelUnsupported, words);
    }
}

#[test]
fn special_tokens_are_gathered_from_every_file() {
    let model = altered(|c| {
        c.settings["eos_token"] = json!({"content": "<x>"});
        c.config["bos_token_id"] = json!(3);
        c.config["pad_token_id"] = json!(-1);
        c.extra_files.push(("generation_config.json", json!({"eos_token_id": [5, 4, 6]}).to_string()));
        c.tokenizer["post_processor"] = json!({"type": "Sequence", "processors": [
            {"type": "ByteLevel"},
            {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}]},
        ]});
    })
    .unwrap();
    for (role, id) in [("bos", 3_u32), ("eos", 4), ("eot", 5), ("eom", 6)] {
        model.assert_key(&format!("tokenizer.ggml.{role}_token_id"), id);
    }
    assert_eq!(model.header.metadata.get("tokenizer.ggml.padding_token_id"), None);
    model.assert_key("tokenizer.ggml.add_bos_token", true);
    model.assert_key("tokenizer.ggml.add_eos_token", false);
}

#[test]
fn chat_templates_come_in_three_forms() {
    let plain = altered(|c| c.settings["chat_template"] = json!("plain")).unwrap();
    plain.assert_key("tokenizer.chat_template", "plain");
    let list = json!([{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "listed"}]);
    let listed = altered(|c| c.settings["chat_template"] = list).unwrap();
    listed.assert_key("tokenizer.chat_template", "listed");
    listed.assert_key("tokenizer.chat_template.tool_use", "tools");
    let separate = altered(|c| {
        c.settings["chat_template"] = json!("plain");
        c.extra_files.push(("chat_template.jinja", "separate".into()));
    });
    separate.unwrap().assert_key("tokenizer.chat_template", "separate");
}

#[test]
fn byte_fallback_becomes_sentence_piece_with_scores_by_rank() {
    let pieces = ["<unk>", "▁", "a", "▁a", "aa", "▁aa"].map(String::from);
    let tokens = pieces.into_iter().chain((0..256).map(|byte| format!("<0x{byte:02X}>")));
    let vocab: Value = tokens.zip(0..262).collect();
    let old = json!({"normalizers": [
        {"type": "Prepend", "prepend": "▁"}, {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ]});
    let new = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "never"});
    for (stage, steps, adds_space) in [("normalizer", old, true), ("pre_tokenizer", new, false)] {
        let mut checkpoint = Checkpoint::new(262);
        checkpoint.tokenizer = json!({stage: steps, "model": {
            "type": "BPE", "byte_fallback": true, "unk_token": "<unk>", "vocab": vocab,
            "merges": ["a a", "▁ a", "▁ aa", "▁a a"],
        }});
        let model = checkpoint.convert().unwrap();
        let mut scores = vec![-5_f32; 262];
        scores[3..6].copy_from_slice(&[-2.0, -1.0, -3.0]);
        model.assert_key("tokenizer.ggml.model", "llama");
        model.assert_key("tokenizer.ggml.scores", scores);
        model.assert_key("tokenizer.ggml.token_type", [&[Unknown][..], &[Normal; 5], &[Byte; 256]].concat());
        model.assert_key("tokenizer.ggml.add_space_prefix", adds_space);
    }
}
