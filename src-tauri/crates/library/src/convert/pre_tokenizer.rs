//! Recognising how a tokenizer splits text. The engine knows each way by name, and a wrong name
//! spoils a model's answers without any error, so only exact matches count.

use plimsoll_core::Result;
use serde_json::Value;

use super::unsupported;

const DIGIT: &str = r"\p{N}";
const GPT2: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
const LLAMA3: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const QWEN2: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const QWEN35: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const TEKKEN: &str = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const GPT4O: &str = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const CJK: &str = "[\u{4e00}-\u{9fa5}\u{800}-\u{4e00}\u{ac00}-\u{d7ff}]+";

/// The engine's name, the patterns in order, and `ignore_merges`: whether a whole word that is a token skips merging.
const KNOWN: [(&str, &[&str], bool); 9] = [
    ("gpt-2", &[GPT2], false),
    ("smollm", &[DIGIT, GPT2], false),
    ("llama-bpe", &[LLAMA3], true),
    ("dbrx", &[LLAMA3], false),
    ("qwen2", &[QWEN2], false),
    ("qwen35", &[QWEN35], false),
    ("tekken", &[TEKKEN], true),
    ("gpt-4o", &[GPT4O], false),
    ("deepseek-coder", &["[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", CJK, DIGIT], false),
];

pub enum Splitting {
    ByteLevel { name: &'static str },
    SentencePiece { adds_space: bool },
}

pub fn identify(tokenizer: &Value) -> Result<Splitting> {
    let normalizers = steps(&tokenizer["normalizer"], "normalizers");
    let splitters = steps(&tokenizer["pre_tokenizer"], "pretokenizers");
    let model = &tokenizer["model"];
    let splitting = if splitters.iter().any(|step| step["type"] == "ByteLevel") {
        byte_level(&normalizers, &splitters, model["ignore_merges"] == true)
    } else if model["byte_fallback"] == true {
        sentence_piece(&normalizers, &splitters)
    } else {
        None
    };
    splitting.ok_or_else(|| {
        unsupported("its pre-tokenizer splits text in a way that is not recognised, and a guess would spoil its answers")
            .with_evidence(["normalizer", "pre_tokenizer"].map(|key| format!("{key}: {}", tokenizer[key])))
    })
}

/// A stage of a tokenizer is nothing, one step, or a sequence of them under `list`.
pub fn steps<'a>(stage: &'a Value, list: &str) -> Vec<&'a Value> {
    match stage[list].as_array() {
        Some(inner) => inner.iter().flat_map(|step| steps(step, list)).collect(),
        None if stage.is_null() => Vec::new(),
        None => vec![stage],
    }
}

fn byte_level(normalizers: &[&Value], splitters: &[&Value], ignore_merges: bool) -> Option<Splitting> {
    // The engine normalizes nothing, and nearly all text is in NFC already.
    if normalizers.iter().any(|step| step["type"] != "NFC") {
        return None;
    }
    let mut patterns = Vec::new();
    for step in splitters {
        let keeps_matches = step["behavior"] == if step["invert"] == true { "Removed" } else { "Isolated" };
        match step["type"].as_str()? {
            "Digits" if step["individual_digits"] == true => patterns.push(DIGIT),
            "Split" if keeps_matches => patterns.push(step["pattern"]["Regex"].as_str()?),
            "ByteLevel" if step["add_prefix_space"] != true => {
                patterns.extend((step["use_regex"] != false).then_some(GPT2));
            }
            _ => return None,
        }
    }
    let (name, ..) = KNOWN.iter().find(|known| known.1 == patterns && known.2 == ignore_merges)?;
    Some(Splitting::ByteLevel { name })
}

/// Older files turn spaces into `▁` with normalizers, and newer ones with a `Metaspace` step.
fn sentence_piece(normalizers: &[&Value], splitters: &[&Value]) -> Option<Splitting> {
    let (mut marks_spaces, mut adds_space) = (false, false);
    for step in normalizers.iter().chain(splitters) {
        match step["type"].as_str()? {
            "Prepend" if step["prepend"] == "▁" => adds_space = true,
            "Replace" if step["pattern"]["String"] == " " && step["content"] == "▁" => marks_spaces = true,
            "Metaspace" if step["replacement"] == "▁" => {
                marks_spaces = true;
                adds_space |= step["prepend_scheme"] != "never" && step["add_prefix_space"] != false;
            }
            _ => return None,
        }
    }
    marks_spaces.then_some(Splitting::SentencePiece { adds_space })
}
