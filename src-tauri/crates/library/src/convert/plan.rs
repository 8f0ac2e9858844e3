//! Which checkpoint tensor becomes which GGUF tensor, checked against the sizes in the config.

use std::collections::BTreeMap;

use plimsoll_core::Result;

use super::config::Config;
use super::safetensors::Stored;
use super::{quantize, unsupported};
use crate::gguf::{Tensor, TensorType};

const CHUNK_VALUES: u64 = 1 << 18;
const EMBEDDINGS: &str = "model.embed_tokens.weight";
const OUTPUT: &str = "lm_head.weight";

pub struct Step {
    pub source: Stored,
    pub tensor: Tensor,
    /// The head size, for the query and key tensors, whose rows are reordered within each head.
    rotary_head: Option<u64>,
}

impl Step {
    pub fn new(source: Stored, name: String, kind: TensorType) -> Self {
        let tensor = Tensor { name, shape: source.shape.iter().rev().copied().collect(), kind };
        Self { source, tensor, rotary_head: None }
    }

    /// How many values `encode` takes at once: one head, or any whole number of blocks.
    pub fn chunk_values(&self) -> u64 {
        self.rotary_head.map_or(CHUNK_VALUES, |head| head * self.source.shape.get(1).unwrap_or(&1))
    }

    pub fn encode(&self, values: &[f32]) -> Result<Vec<u8>> {
        let encoded = match self.rotary_head {
            Some(head) => quantize::encode(&interleave_halves(values, head as usize), self.tensor.kind),
            None => quantize::encode(values, self.tensor.kind),
        };
        encoded.ok_or_else(|| {
            unsupported(format!("{} holds a value that is not a number, or too large", self.source.name))
        })
    }
}

/// Transformers rotates row `i` of a head with row `i + rows / 2`. The engine's Llama rotates neighbours.
fn interleave_halves(head: &[f32], rows: usize) -> Vec<f32> {
    let row_length = head.len() / rows;
    let (first, second) = head.split_at(head.len() / 2);
    let pairs = first.chunks(row_length).zip(second.chunks(row_length));
    pairs.flat_map(|(a, b)| [a, b]).collect::<Vec<_>>().concat()
}

pub fn plan(config: &Config, mut stored: BTreeMap<String, Stored>) -> Result<Vec<Step>> {
    // Older checkpoints saved these frequencies, which follow from the config.
    stored.retain(|name, _| !name.ends_with("rotary_emb.inv_freq"));
    // Of two tied tensors, a checkpoint may hold either or both.
    if config.tied_output
        && let Some(output) = stored.remove(OUTPUT)
    {
        stored.entry(EMBEDDINGS.to_owned()).or_insert(output);
    }
    let [width, hidden, vocabulary, head] =
        [config.width, config.feed_forward, config.vocabulary, config.head_size].map(u64::from);
    let (queries, keys) = (head * u64::from(config.heads), head * u64::from(config.kv_heads));

    let mut planner = Planner { stored, steps: Vec::new() };
    planner.add(EMBEDDINGS, "token_embd.weight", &[vocabulary, width], None)?;
    for layer in 0..config.layers {
        for (from, to, shape, rotary_head) in [
            ("input_layernorm", "attn_norm", &[width][..], None),
            ("self_attn.q_proj", "attn_q", &[queries, width], Some(head)),
            ("self_attn.k_proj", "attn_k", &[keys, width], Some(head)),
            ("self_attn.v_proj", "attn_v", &[keys, width], None),
            ("self_attn.o_proj", "attn_output", &[width, queries], None),
            ("post_attention_layernorm", "ffn_norm", &[width], None),
            ("mlp.gate_proj", "ffn_gate", &[hidden, width], None),
            ("mlp.up_proj", "ffn_up", &[hidden, width], None),
            ("mlp.down_proj", "ffn_down", &[width, hidden], None),
        ] {
            let (from, to) = (format!("model.layers.{layer}.{from}"), format!("blk.{layer}.{to}"));
            planner.add(&format!("{from}.weight"), &format!("{to}.weight"), shape, rotary_head)?;
            let bias = format!("{from}.bias");
            if shape.len() == 2 && planner.stored.contains_key(&bias) {
                planner.add(&bias, &format!("{to}.bias"), &shape[..1], rotary_head)?;
            }
        }
    }
    planner.add("model.norm.weight", "output_norm.weight", &[width], None)?;
    if !config.tied_output {
        planner.add(OUTPUT, "output.weight", &[vocabulary, width], None)?;
    }
    match planner.stored.keys().next() {
        Some(extra) => {
            Err(unsupported(format!("it has the tensor {extra}, which its config has no place for")))
        }
        None => Ok(planner.steps),
    }
}

struct Planner {
    stored: BTreeMap<String, Stored>,
    steps: Vec<Step>,
}

impl Planner {
    fn add(&mut self, from: &str, to: &str, shape: &[u64], rotary_head: Option<u64>) -> Result<()> {
        let source =
            self.stored.remove(from).ok_or_else(|| unsupported(format!("it lacks the tensor {from}")))?;
        if source.shape != shape {
            let found = &source.shape;
            return Err(unsupported(format!(
                "{from} has the shape {found:?}, but config.json implies {shape:?}"
            )));
        }
        let kind = match shape {
            [_, row] if row.is_multiple_of(TensorType::Q8_0.block_values) => TensorType::Q8_0,
            [_, _] => TensorType::F16,
            _ => TensorType::F32,
        };
        self.steps.push(Step { rotary_head, ..Step::new(source, to.to_owned(), kind) });
        Ok(())
    }
}
