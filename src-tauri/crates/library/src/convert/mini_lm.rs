//! The checkpoint of [`crate::EMBEDDER`]: a BERT with a WordPiece vocabulary, whose vector is the mean of its tokens'.
//! With a classifier on top, it is a reranker.

use std::collections::BTreeMap;
use std::path::Path;

use plimsoll_core::Result;
use serde_json::Value;

use super::config::{count, positive};
use super::plan::Step;
use super::{json, safetensors, unsupported};
use crate::gguf::{Metadata, TensorType, TokenType};

const MEAN_POOLING: u32 = 1;
const RANK_POOLING: u32 = 4;
const SIZES: [(&str, &str); 6] = [
    ("num_hidden_layers", "bert.block_count"),
    ("max_position_embeddings", "bert.context_length"),
    ("hidden_size", "bert.embedding_length"),
    ("intermediate_size", "bert.feed_forward_length"),
    ("num_attention_heads", "bert.attention.head_count"),
    ("type_vocab_size", "tokenizer.ggml.token_type_count"),
];
/// Each is applied in turn to a tensor's name.
const RENAMINGS: [(&str, &str); 16] = [
    ("bert.", ""),
    ("pooler.dense", "cls"),
    ("classifier", "cls.output"),
    ("embeddings.word_embeddings", "token_embd"),
    ("embeddings.position_embeddings", "position_embd"),
    ("embeddings.token_type_embeddings", "token_types"),
    ("embeddings.LayerNorm", "token_embd_norm"),
    ("encoder.layer", "blk"),
    ("attention.self.query", "attn_q"),
    ("attention.self.key", "attn_k"),
    ("attention.self.value", "attn_v"),
    ("attention.output.dense", "attn_output"),
    ("attention.output.LayerNorm", "attn_output_norm"),
    ("intermediate.dense", "ffn_up"),
    ("output.dense", "ffn_down"),
    ("output.LayerNorm", "layer_output_norm"),
];
/// The engine spells the third key so.
const SPECIAL_TOKENS: [(&str, &str); 5] = [
    ("[CLS]", "bos"),
    ("[UNK]", "unknown"),
    ("[SEP]", "seperator"),
    ("[PAD]", "padding"),
    ("[MASK]", "mask"),
];

pub fn plan(dir: &Path, metadata: &mut Metadata) -> Result<Vec<Step>> {
    let config: Value = json::read(&dir.join("config.json"))?;
    let weights = safetensors::read(dir)?;
    let ranks = weights.contains_key("classifier.weight");
    metadata.set("general.architecture", "bert");
    metadata.set("bert.attention.causal", false);
    metadata.set("bert.pooling_type", if ranks { RANK_POOLING } else { MEAN_POOLING });
    metadata.set("bert.attention.layer_norm_epsilon", positive(&config, "layer_norm_eps", None)? as f32);
    for (key, ours) in SIZES {
        metadata.set(ours, count(&config, key, None, u32::MAX)?);
    }
    describe_vocabulary(&json::read(&dir.join("tokenizer.json"))?, metadata)?;
    let weights = weights.into_values().filter(|stored| ranks || !stored.name.starts_with("pooler."));
    let step = |stored: safetensors::Stored| {
        let name = RENAMINGS.iter().fold(stored.name.clone(), |name, (from, to)| name.replace(from, to));
        // The engine adds these two tables as they are.
        let is_plain =
            stored.shape.len() == 1 || name.starts_with("position_") || name.starts_with("token_types");
        Step::new(stored, name, if is_plain { TensorType::F32 } else { TensorType::Q8_0 })
    };
    Ok(weights.map(step).collect())
}

fn describe_vocabulary(tokenizer: &Value, metadata: &mut Metadata) -> Result<()> {
    let vocabulary =
        tokenizer["model"]["vocab"].as_object().ok_or_else(|| unsupported("it has no vocabulary"))?;
    let by_id: BTreeMap<_, _> = vocabulary.iter().map(|(token, id)| (id.as_u64(), token.as_str())).collect();
    let (mut tokens, mut types) = (Vec::new(), Vec::new());
    for token in by_id.into_values() {
        let special = SPECIAL_TOKENS.iter().find(|(own, _)| *own == token);
        if let Some((_, key)) = special {
            metadata.set(format!("tokenizer.ggml.{key}_token_id"), tokens.len() as u32);
        }
        types.push(if special.is_some() { TokenType::Control } else { TokenType::Normal });
        // The engine marks the start of a word, where WordPiece marks its continuations.
        tokens.push(match token.strip_prefix("##") {
            _ if special.is_some() => token.to_owned(),
            Some(continuation) => continuation.to_owned(),
            None => format!("\u{2581}{token}"),
        });
    }
    metadata.set("tokenizer.ggml.model", "bert");
    metadata.set("tokenizer.ggml.tokens", tokens);
    metadata.set("tokenizer.ggml.token_type", types);
    Ok(())
}
