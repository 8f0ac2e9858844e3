//! Reading headers: good files, each kind of bad one, and shards.

use std::fs;
use std::path::{Path, PathBuf};

use plimsoll_core::Code;
use plimsoll_library::gguf::{Header, Metadata, Tensor, TensorType, Value, Writer};
use plimsoll_library::{ModelFile, inspect, inspect_target};
use tempfile::{TempDir, tempdir};

use crate::assert_fails;

fn tokens(count: u32) -> Vec<String> {
    (0..count).map(|id| format!("t{id}")).collect()
}

fn metadata(architecture: &str) -> Metadata {
    let mut metadata = Metadata::default();
    metadata.set("general.architecture", architecture);
    metadata.set(format!("{architecture}.embedding_length"), 160_u32);
    metadata.set(format!("{architecture}.attention.head_count"), vec![0, 2]);
    metadata.set("tokenizer.ggml.tokens", tokens(200));
    metadata
}

fn tensors() -> [Tensor; 2] {
    [
        Tensor { name: "norm".into(), shape: vec![3], kind: TensorType::F32 },
        Tensor { name: "matrix".into(), shape: vec![32, 16], kind: TensorType::Q4_0 },
    ]
}

fn gguf(metadata: &Metadata) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), metadata, &tensors()).unwrap();
    for tensor in tensors() {
        writer.write_data(&vec![1; tensor.size_bytes().unwrap() as usize]).unwrap();
    }
    writer.finish().unwrap()
}

fn save(dir: &TempDir, name: &str, bytes: &[u8]) -> PathBuf {
    let path = dir.path().join(name);
    fs::write(&path, bytes).unwrap();
    path
}

fn parse(bytes: &[u8]) -> plimsoll_core::Result<Header> {
    Header::parse(bytes, bytes.len() as u64, Path::new("model.gguf"))
}

/// The file with `new` written `skip` bytes after the end of `marker`.
fn patched(marker: &str, skip: usize, new: &[u8]) -> Vec<u8> {
    let mut bytes = gguf(&metadata("llama"));
    let at = bytes.windows(marker.len()).position(|window| window == marker.as_bytes()).unwrap();
    bytes[at + marker.len() + skip..][..new.len()].copy_from_slice(new);
    bytes
}

#[test]
fn a_bare_header_falls_back_and_invents_nothing() {
    let (dir, bytes) = (tempdir().unwrap(), gguf(&metadata("llama")));
    let info = inspect_target(&save(&dir, "модель.v2.gguf", &bytes)).unwrap();
    assert_eq!((info.name.as_str(), info.quantization.as_deref()), ("модель.v2", Some("Q4_0")));
    assert_eq!((info.key_head_sizes, info.value_head_sizes), (vec![80], vec![80]));
    assert_eq!((info.size_bytes, info.trained_context), (bytes.len() as u64, None));
    assert!(!info.has_chat_template && !info.has_sliding_window && !info.has_latent_attention);
}

#[test]
fn declared_values_win_but_the_name_is_the_files() {
    let mut declared = metadata("x");
    declared.set("general.name", "Named");
    declared.set("general.file_type", 15_u32);
    declared.set("tokenizer.chat_template", "{{ messages }}");
    declared.set("x.context_length", Value::U64(4096));
    for key in ["sliding_window", "key_length", "key_length_mla", "value_length_mla", "value_length_swa"] {
        declared.set(format!("x.attention.{key}"), 128_u32);
    }
    let dir = tempdir().unwrap();
    let info = inspect(&save(&dir, "m", &gguf(&declared))).unwrap();
    assert_eq!((info.name.as_str(), info.quantization.as_deref()), ("m", Some("Q4_K_M")));
    assert_eq!((info.key_head_sizes, info.value_head_sizes), (vec![128], vec![80, 128]));
    assert_eq!(info.trained_context, Some(4096));
    assert!(info.has_chat_template && info.has_sliding_window && info.has_latent_attention);
}

#[test]
fn what_is_written_is_read_back() {
    use Value::*;
    let mut written = Metadata::default();
    let scalars =
        [U8(1), I8(-2), U16(3), I16(-4), U32(5), I32(-6), U64(7), I64(-8), F32(0.5), F64(0.25), Bool(true)];
    for (index, value) in scalars.into_iter().chain([Text("é".repeat(70_000))]).enumerate() {
        written.set(format!("array{index}"), Array(vec![value.clone(); 2]));
        written.set(format!("scalar{index}"), value);
    }
    written.set("long", vec![1.5_f32; 2000]);
    let header = parse(&gguf(&written)).unwrap();
    written.set("long", LongArray(2000));
    assert_eq!((header.metadata, header.tensors), (written, tensors().to_vec()));
}

#[test]
fn the_writer_refuses_too_much_or_too_little_data() {
    let mut writer = Writer::new(Vec::new(), &Metadata::default(), &tensors()).unwrap();
    assert!(writer.write_data(&[0; 13]).is_err());
    writer.write_data(&[0; 12]).unwrap();
    assert!(writer.finish().is_err());
}

#[test]
fn vocabularies_match_but_for_first_tokens_and_padding() {
    let vocabulary = |count, changed: usize| {
        let (mut metadata, mut tokens) = (metadata("llama"), tokens(count));
        tokens[changed].push('!');
        metadata.set("tokenizer.ggml.tokens", tokens);
        parse(&gguf(&metadata)).unwrap().vocabulary
    };
    let ours = vocabulary(200, 0);
    assert_eq!((ours.size, ours.run_hashes.len()), (200, 3));
    assert!(ours.matches(&vocabulary(300, 4)));
    assert!(!ours.matches(&vocabulary(200, 5)));
    assert!(!ours.matches(&vocabulary(200, 196)));
}

#[test]
fn other_files_are_named_for_what_they_are() {
    for (bytes, words) in [
        (&b""[..], "empty"),
        (b"\n<!DOCTYPE html><html>", "HTML page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"tjgg\x03\0\0\0", "old GGML"),
        (b"\x02\0\0\0\0\0\0\0{}", "plimsoll models convert"),
        (&[0; 64], "zeros"),
        (b"hello", "not a GGUF file"),
    ] {
        assert_fails(parse(bytes), Code::ModelNotGguf, words);
    }
}

#[test]
fn what_is_not_a_file_is_missing() {
    let dir = tempdir().unwrap();
    assert_fails(inspect(&dir.path().join("none")), Code::ModelMissing, "does not exist");
    assert_fails(inspect(dir.path()), Code::ModelMissing, "is a folder");
    assert_fails(inspect(Path::new("")), Code::ModelMissing, "No model");
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_not_resolved() {
    let dir = tempdir().unwrap();
    let link = dir.path().join("link.gguf");
    std::os::unix::fs::symlink("blob", &link).unwrap();
    assert_fails(inspect(&link), Code::ModelMissing, "is a link");
    save(&dir, "blob", &gguf(&metadata("llama")));
    assert_eq!(inspect(&link).unwrap().path, link);
}

#[test]
fn headers_past_the_limits_are_refused() {
    for (bytes, words) in [
        (patched("GGUF", 0, &[1]), "version 1"),
        (patched("GGUF", 0, &[0, 0, 0, 3]), "big-endian"),
        (patched("GGUF", 4, &[0xff; 8]), "tensors, and the limit"),
        (patched("GGUF", 12, &[0xff; 8]), "keys, and the limit"),
        (patched("general.architecture", 4, &[0xff; 8]), "bytes of header"),
        (patched("ggml.tokens", 8, &[0xff; 8]), "items in one array"),
        (patched("head_count", 4, &[9]), "array inside an array"),
        (patched("matrix", 20, &[99]), "tensor type 99"),
    ] {
        assert_fails(parse(&bytes), Code::ModelUnsupported, words);
    }
    assert_fails(parse(&patched("matrix", 12, &[0xff; 8])), Code::ModelNotGguf, "impossible size");
    assert_eq!(parse(&patched("GGUF", 0, &[2])).unwrap().tensors.len(), 2);
}

#[test]
fn every_cut_is_reported_as_truncation() {
    let mut short = metadata("llama");
    short.set("tokenizer.ggml.tokens", tokens(8));
    let bytes = gguf(&short);
    for length in 1..bytes.len() {
        assert_fails(parse(&bytes[..length]), Code::ModelTruncated, "incomplete");
    }
    assert_fails(parse(&bytes[..bytes.len() - 100]), Code::ModelTruncated, "100 bytes short");
}

#[test]
fn mutated_headers_are_described_or_refused() {
    let mut short = metadata("llama");
    short.set("tokenizer.ggml.tokens", tokens(8));
    short.set("general.alignment", 32_u32);
    let (original, mut rng, mut refused) = (gguf(&short), fastrand::Rng::with_seed(7), 0);
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(5000, |rounds| rounds.parse().unwrap());
    for _ in 0..rounds {
        let mut bytes = original.clone();
        for _ in 0..rng.u8(1..4) {
            let (at, byte) = (rng.usize(..bytes.len() - 8), [0, 0xff, rng.u8(..)][rng.usize(..3)]);
            bytes[at..at + rng.usize(1..=8)].fill(byte);
        }
        match parse(&bytes).and_then(|header| ModelFile { path: "m".into(), header }.info()) {
            Ok(info) => assert_eq!(info.size_bytes, bytes.len() as u64),
            Err(failure) => {
                refused += 1;
                assert!(
                    [Code::ModelNotGguf, Code::ModelTruncated, Code::ModelUnsupported]
                        .contains(&failure.code)
                );
            }
        }
    }
    assert!((rounds / 10..rounds / 10 * 9).contains(&refused), "{refused}");
}

#[test]
fn any_shard_opens_the_whole_model() {
    let dir = tempdir().unwrap();
    let shards = [metadata("llama"), Metadata::default(), Metadata::default()].into_iter().zip(0_u16..);
    let paths: Vec<_> = shards
        .map(|(mut metadata, index)| {
            metadata.set("split.no", index);
            metadata.set("split.count", 3_u16);
            save(&dir, &format!("big-0000{}-of-00003.gguf", index + 1), &gguf(&metadata))
        })
        .collect();
    let info = inspect(&paths[1]).unwrap();
    assert_eq!((&info.path, info.name.as_str()), (&paths[0], "big"));
    assert_eq!(info.size_bytes, paths.iter().map(|path| path.metadata().unwrap().len()).sum::<u64>());
    assert_eq!(ModelFile::open(&paths[2]).unwrap().header.tensors.len(), 6);

    let joined = save(&dir, "joined.gguf", &fs::read(&paths[0]).unwrap());
    assert_fails(inspect(&joined), Code::ModelTruncated, "joined");
    fs::copy(&paths[1], &paths[2]).unwrap();
    assert_fails(inspect(&paths[0]), Code::ModelShardMissing, "not the shard");
    fs::remove_file(&paths[2]).unwrap();
    assert_fails(inspect(&paths[0]), Code::ModelShardMissing, "big-00003-of-00003.gguf");
}

#[test]
fn companions_are_not_targets() {
    let dir = tempdir().unwrap();
    for (architecture, words) in
        [("clip", "projector"), ("eagle3", "drafter"), ("dflash", "drafter"), ("gemma4-assistant", "drafter")]
    {
        let path = save(&dir, "m.gguf", &gguf(&metadata(architecture)));
        assert_eq!(inspect(&path).unwrap().architecture, architecture);
        assert_fails(inspect_target(&path), Code::ModelIsCompanion, words);
    }
}
