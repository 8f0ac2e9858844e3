//! A checkpoint's `config.json`: its sizes, and whether it is a model that we can convert.

use std::path::Path;

use plimsoll_core::{Result, units};
use serde_json::Value;

use super::{json, unsupported};
use crate::gguf::Metadata;

const MAX_SIZE: u32 = 1 << 20;
const MAX_HEAD_SIZE: u32 = 1024;
const MAX_LAYERS: u32 = 512;

pub struct Config {
    pub layers: u32,
    pub width: u32,
    pub feed_forward: u32,
    pub heads: u32,
    pub kv_heads: u32,
    pub head_size: u32,
    pub vocabulary: u32,
    pub context: u32,
    pub tied_output: bool,
    norm_epsilon: f64,
    pub json: Value,
}

impl Config {
    /// A key that is left out has the default of Transformers' `LlamaConfig`.
    pub fn read(dir: &Path) -> Result<Self> {
        let json: Value = json::read(&dir.join("config.json"))?;
        check_kind(&json)?;
        let size = |key, default, most| count(&json, key, default, most);
        let width = size("hidden_size", None, MAX_SIZE)?;
        let heads = size("num_attention_heads", None, MAX_SIZE)?;
        let config = Self {
            layers: size("num_hidden_layers", None, MAX_LAYERS)?,
            width,
            feed_forward: size("intermediate_size", None, MAX_SIZE)?,
            heads,
            kv_heads: size("num_key_value_heads", Some(heads), heads)?,
            head_size: size("head_dim", Some(width / heads), MAX_HEAD_SIZE)?,
            vocabulary: size("vocab_size", None, MAX_SIZE)?,
            context: size("max_position_embeddings", Some(2048), u32::MAX)?,
            tied_output: json["tie_word_embeddings"] == true,
            norm_epsilon: positive(&json, "rms_norm_eps", Some(1e-6))?,
            json,
        };
        if !config.head_size.is_multiple_of(2) {
            return Err(unsupported(format!("its head size, {}, is odd", config.head_size)));
        }
        if !heads.is_multiple_of(config.kv_heads) {
            return Err(unsupported("num_attention_heads is not a multiple of num_key_value_heads"));
        }
        Ok(config)
    }

    pub fn describe(&self, metadata: &mut Metadata) {
        metadata.set("general.architecture", "llama");
        metadata.set("llama.attention.layer_norm_rms_epsilon", self.norm_epsilon as f32);
        for (key, value) in [
            ("block_count", self.layers),
            ("context_length", self.context),
            ("embedding_length", self.width),
            ("feed_forward_length", self.feed_forward),
            ("attention.head_count", self.heads),
            ("attention.head_count_kv", self.kv_heads),
            ("attention.key_length", self.head_size),
            ("attention.value_length", self.head_size),
            ("rope.dimension_count", self.head_size),
            ("vocab_size", self.vocabulary),
        ] {
            metadata.set(format!("llama.{key}"), value);
        }
    }
}

fn check_kind(json: &Value) -> Result<()> {
    let name = json["architectures"][0].as_str().or(json["model_type"].as_str());
    let name = name.ok_or_else(|| unsupported("config.json names no architecture"))?;
    if !["LlamaForCausalLM", "LLaMAForCausalLM", "llama"].contains(&name) {
        return Err(unsupported(format!(
            "its architecture is {name}, and only LlamaForCausalLM can be. Look for a GGUF file of the model"
        )));
    }
    if let Some(quantization) = json.get("quantization_config").filter(|value| !value.is_null()) {
        let method = quantization["quant_method"].as_str().unwrap_or("an unnamed method");
        return Err(unsupported(format!("it is already quantized, with {method}. Use the original weights")));
    }
    match json["hidden_act"].as_str() {
        None | Some("silu" | "swish") => Ok(()),
        Some(other) => {
            Err(unsupported(format!("its activation is {other}, and the engine's Llama uses silu")))
        }
    }
}

pub fn count(json: &Value, key: &str, default: Option<u32>, most: u32) -> Result<u32> {
    let number = match &json[key] {
        Value::Null => default,
        value => value.as_u64().and_then(|number| number.try_into().ok()),
    };
    number.filter(|number| (1..=most).contains(number)).ok_or_else(|| {
        unsupported(format!("{key} in config.json must be a whole number from 1 to {}", units::grouped(most)))
    })
}

pub fn positive(json: &Value, key: &str, default: Option<f64>) -> Result<f64> {
    let number = if json[key].is_null() { default } else { json[key].as_f64() };
    number
        .filter(|&number| number > 0.0 && (number as f32).is_finite())
        .ok_or_else(|| unsupported(format!("{key} in config.json must be a number above 0")))
}
