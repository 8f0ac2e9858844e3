//! Converting weights and configs, and leaving nothing behind when that fails.

use std::fs;

use plimsoll_core::Code;
use plimsoll_library::gguf::TensorType;
use plimsoll_library::{Stage, convert};
use plimsoll_tasks::CancellationToken;
use serde_json::{Value, json};

use crate::assert_fails;
use crate::checkpoint::{Checkpoint, Converted};

fn with_config(key: &str, value: Value) -> plimsoll_core::Result<Converted> {
    let mut checkpoint = Checkpoint::new(8);
    checkpoint.config[key] = value;
    checkpoint.convert()
}

#[test]
fn every_number_type_gives_the_same_model() {
    let [model, from_f16, from_f32] =
        ["BF16", "F16", "F32"].map(|dtype| Checkpoint { dtype, ..Checkpoint::new(8) }.convert().unwrap());
    assert!(model.bytes == from_f16.bytes && model.bytes == from_f32.bytes);
    assert_eq!((model.info.name.as_str(), model.info.quantization.as_deref()), ("tiny", Some("Q8_0")));
    assert_eq!((model.info.trained_context, &model.info.key_head_sizes), (Some(512), &vec![4]));
    assert_eq!(model.blocks("blk.0.attn_v.weight"), [1.0, 2.0, 3.0, 4.0]);
    let (kind, data) = model.data("blk.0.ffn_down.weight");
    assert_eq!((kind, &data[8..12]), (TensorType::F16, &[0x00, 0x3c, 0x00, 0x40][..]));
}

#[test]
fn rotary_rows_and_their_biases_are_interleaved() {
    let mut checkpoint = Checkpoint::new(8);
    for (name, rows) in [("self_attn.q_proj", 8), ("self_attn.v_proj", 4), ("mlp.up_proj", 5)] {
        checkpoint.shapes.insert(format!("model.layers.0.{name}.bias"), vec![rows]);
    }
    let (model, order) = (checkpoint.convert().unwrap(), [1.0, 3.0, 2.0, 4.0, 5.0, 7.0, 6.0, 8.0]);
    assert_eq!(model.blocks("blk.0.attn_q.weight"), order);
    assert_eq!(model.blocks("blk.0.attn_k.weight"), order[..4]);
    assert_eq!(model.floats("blk.0.attn_q.bias"), order);
    assert_eq!(model.floats("blk.0.attn_v.bias"), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(model.floats("blk.0.ffn_up.bias").len(), 5);
}

#[test]
fn only_an_untied_output_head_is_written() {
    assert_fails(with_config("tie_word_embeddings", json!(false)), Code::ModelUnsupported, "lm_head.weight");
    for tied in [true, false] {
        let mut checkpoint = Checkpoint::new(8);
        checkpoint.shapes.insert("lm_head.weight".into(), vec![8, 32]);
        checkpoint.config["tie_word_embeddings"] = json!(tied);
        assert_eq!(checkpoint.convert().unwrap().header.has_tensor("output.weight"), !tied);
    }
}

#[test]
fn rope_scaling_is_carried_over() {
    let linear = with_config("rope_scaling", json!({"type": "linear", "factor": 2})).unwrap();
    linear.assert_key("llama.rope.scaling.type", "linear");
    linear.assert_key("llama.rope.scaling.factor", 2_f32);
    linear.assert_key("llama.rope.freq_base", 1e4_f32);

    let yarn =
        json!({"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 128, "rope_theta": 5e5});
    let yarn = with_config("rope_parameters", yarn).unwrap();
    yarn.assert_key("llama.rope.scaling.original_context_length", 128_u32);
    yarn.assert_key("llama.rope.freq_base", 5e5_f32);

    // The second wave is 200 pi long, so these contexts hold 0.8, 2.5 and 13 turns of it.
    for (context, divisor) in [(512, 8.0), (1571, 16.0 / 9.0), (8192, 1.0)] {
        let rope = json!({"rope_type": "llama3", "factor": 8, "original_max_position_embeddings": context});
        let factors = with_config("rope_scaling", rope).unwrap().floats("rope_freqs.weight");
        assert!(factors[0] == 1.0 && (factors[1] - divisor).abs() < 1e-3, "{factors:?}");
    }
}

#[test]
fn what_cannot_be_converted_is_refused_by_name() {
    for (key, value, words) in [
        ("architectures", json!(["Qwen2ForCausalLM"]), "Qwen2ForCausalLM"),
        ("quantization_config", json!({"quant_method": "awq"}), "awq"),
        ("hidden_act", json!("gelu"), "gelu"),
        ("rope_scaling", json!({"type": "dynamic", "factor": 2}), "dynamic"),
        ("rope_scaling", json!({"type": "yarn", "factor": 2, "beta_fast": 8}), "beta_fast"),
        ("num_attention_heads", json!(0), "num_attention_heads"),
        ("vocab_size", json!(1_u64 << 40), "vocab_size"),
        ("intermediate_size", json!(6), "has the shape"),
    ] {
        assert_fails(with_config(key, value), Code::ModelUnsupported, words);
    }
    assert_fails(
        Checkpoint { dtype: "F8_E4M3", ..Checkpoint::new(8) }.convert(),
        Code::ModelUnsupported,
        "F8_E4M3",
    );
    let mut checkpoint = Checkpoint::new(8);
    checkpoint.shapes.insert("model.layers.0.self_attn.q_norm.weight".into(), vec![4]);
    assert_fails(checkpoint.convert(), Code::ModelUnsupported, "q_norm");
}

#[test]
fn shards_give_the_same_model_and_stay_in_their_folder() {
    let checkpoint = Checkpoint::new(8);
    let dir = checkpoint.save();
    let write = |name: &str, bytes: Vec<u8>| fs::write(dir.path().join(name), bytes).unwrap();
    let with_shard = |second: &str| {
        let index = json!({"weight_map": {"x": "1.safetensors", "y": second}});
        write("model.safetensors.index.json", index.to_string().into_bytes());
        Converted::from_folder(dir.path())
    };
    fs::remove_file(dir.path().join("model.safetensors")).unwrap();
    write("1.safetensors", checkpoint.safetensors(|name| name.contains("mlp")));
    write("2.safetensors", checkpoint.safetensors(|name| !name.contains("mlp")));
    assert_eq!(with_shard("2.safetensors").unwrap().bytes, checkpoint.convert().unwrap().bytes);
    assert_fails(with_shard("3.safetensors"), Code::ModelMissing, "3.safetensors");
    for name in ["../2.safetensors", "..\\2.safetensors", "C:2.safetensors", "/2.safetensors", ".."] {
        assert_fails(with_shard(name), Code::ModelUnsupported, "not a file in its folder");
    }
}

#[test]
fn a_bad_header_is_refused_with_its_cause() {
    let dir = Checkpoint::new(8).save();
    let with_header = |length: u64, header: &str| {
        let bytes = [&length.to_le_bytes(), header.as_bytes(), &[1; 16]].concat();
        fs::write(dir.path().join("model.safetensors"), bytes).unwrap();
        Converted::from_folder(dir.path())
    };
    let tensor = |shape: &[u64], start: u64, end: u64| json!({"dtype": "F32", "shape": shape, "data_offsets": [start, end]});
    for (header, words) in [
        (json!({"a": tensor(&[3], 0, 8)}), "invalid shape"),
        (json!({"a": tensor(&[1 << 40, 1 << 40], 0, 8)}), "overflow"),
        (json!({"a": tensor(&[2], 0, 8), "b": tensor(&[2], 4, 12)}), "invalid offset for tensor `b`"),
        (json!({"a": {"dtype": "F32", "data_offsets": [0, 8]}}), "missing field `shape`"),
    ] {
        let header = header.to_string();
        assert_fails(with_header(header.len() as u64, &header), Code::ModelUnsupported, words);
    }
    assert_fails(with_header(u64::MAX, "{}"), Code::ModelUnsupported, "128 MiB");
}

#[test]
fn a_config_in_utf_16_gives_the_same_model_and_one_that_is_not_text_is_named() {
    let checkpoint = Checkpoint::new(8);
    let dir = checkpoint.save();
    let with_bytes = |bytes: &[u8]| {
        fs::write(dir.path().join("config.json"), bytes).unwrap();
        Converted::from_folder(dir.path())
    };
    let marked = format!("\u{feff}{}", checkpoint.config);
    let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(with_bytes(&utf16).unwrap().bytes, checkpoint.convert().unwrap().bytes);
    assert_fails(with_bytes(&utf16[2..]), Code::ModelUnsupported, "config.json is not text");
    assert_fails(with_bytes(b"{\"a\": \"caf\xE9\"}"), Code::ModelUnsupported, "config.json is not text");
    assert_fails(with_bytes(b"{\"a\": \"caf\xC3"), Code::ModelTruncated, "is incomplete");
    assert_fails(with_bytes(&[0; 64]), Code::ModelTruncated, "starts with zeros");
}

#[test]
fn cut_and_missing_files_are_named() {
    let checkpoint = Checkpoint::new(8);
    for (name, bytes) in checkpoint.files() {
        let dir = checkpoint.save();
        for length in [0, 4, bytes.len().min(100) - 1, bytes.len() - 1] {
            fs::write(dir.path().join(name), &bytes[..length]).unwrap();
            assert_fails(Converted::from_folder(dir.path()), Code::ModelTruncated, name);
        }
        fs::remove_file(dir.path().join(name)).unwrap();
        if name != "tokenizer_config.json" {
            assert_fails(Converted::from_folder(dir.path()), Code::ModelMissing, name);
        }
    }
}

#[test]
fn nothing_is_overwritten_or_left_behind() {
    let (dir, out) = (Checkpoint::new(8).save(), tempfile::tempdir().unwrap());
    let (output, cancel) = (out.path().join("m.gguf"), CancellationToken::new());
    assert_fails(convert(dir.path(), &output, &cancel, &mut |_| cancel.cancel()), Code::Cancelled, "");
    assert_eq!(fs::read_dir(out.path()).unwrap().count(), 0);

    let (cancel, mut last) = (CancellationToken::new(), None);
    let appearing_meanwhile = convert(dir.path(), &output, &cancel, &mut |progress| {
        fs::write(&output, "mine").unwrap();
        last = Some((progress.stage, progress.total_bytes - progress.done_bytes));
    });
    assert_fails(appearing_meanwhile, Code::InvalidRequest, "already exists");
    assert_fails(convert(dir.path(), &output, &cancel, &mut |_| {}), Code::InvalidRequest, "already exists");
    assert_eq!(last, Some((Stage::Converting, 0)));
    assert_eq!(fs::read_to_string(&output).unwrap(), "mine");
    assert_eq!(fs::read_dir(out.path()).unwrap().count(), 1);
}
