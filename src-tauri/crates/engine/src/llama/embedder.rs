//! A model that turns a text into one vector.

use std::ptr::NonNull;
use std::rc::Rc;

use llama_cpp_sys_4 as sys;
use plimsoll_core::units::grouped;
use plimsoll_core::{Code, Failure, Settings, keys};

use super::context::SEQUENCE;
use super::context_params::flash_attention;
use super::{Context, Model, Outputs, Role, Token};
use crate::error::{Error, Result};

/// For a model that takes a text in one batch, whose working space grows with the square of this.
const MOST_TOKENS_AT_ONCE: u32 = 2048;
/// For a causal model, which has a row of logits for each token of a batch.
const MOST_TOKENS: u32 = 8192;
const CAUSAL_BATCH: u32 = 128;

pub struct Embedder {
    pub context: Context,
    pub most_tokens: usize,
    /// If not, as with a chat model, the vector is the mean of the tokens' own.
    pools: bool,
}

impl Embedder {
    pub fn new(model: Model, settings: &Settings) -> Result<Self> {
        let (model, threads) = (Rc::new(model), settings.get(&keys::THREADS_BATCH).unwrap_or(1));
        let stated = |key: &str| model.meta_val_str(key, 128).ok();
        let own = |key: &str| stated(&format!("{}.{key}", stated("general.architecture")?));
        let pooling = own("pooling_type")
            .and_then(|number| number.parse().ok())
            .unwrap_or(sys::LLAMA_POOLING_TYPE_NONE);
        if pooling == sys::LLAMA_POOLING_TYPE_RANK {
            return Err(Failure::new(
                Code::ModelUnsupported,
                "This model ranks texts, and gives no embeddings.",
            )
            .into());
        }
        let is_causal = own("attention.causal").is_none_or(|flag| flag == "true")
            && [sys::LLAMA_POOLING_TYPE_NONE, sys::LLAMA_POOLING_TYPE_LAST].contains(&pooling);
        let most_tokens = model.n_ctx_train().min(if is_causal { MOST_TOKENS } else { MOST_TOKENS_AT_ONCE });
        // SAFETY: returns a plain struct.
        let mut params = unsafe { sys::llama_context_default_params() };
        let batch = if is_causal { CAUSAL_BATCH } else { most_tokens };
        (params.n_ctx, params.n_batch, params.n_ubatch) = (most_tokens, batch, batch);
        (params.embeddings, params.n_threads, params.n_threads_batch) =
            (true, threads as i32, threads as i32);
        params.flash_attn_type = flash_attention(settings);
        let context =
            Context::with_params(model, params, &Role::Target { outputs: batch, state_snapshots: 0 })?;
        Ok(Self {
            context,
            most_tokens: most_tokens as usize,
            pools: pooling != sys::LLAMA_POOLING_TYPE_NONE,
        })
    }

    /// The rows that a batch hands back, which the allocator does not report.
    pub fn output_bytes(&self) -> u64 {
        let model = &self.context.model;
        4 * self.context.most_outputs as u64 * (model.n_vocab() + model.n_embd()) as u64
    }

    /// `number` counts from 1, for the refusal.
    pub fn tokenize(&self, text: &str, number: usize) -> Result<Vec<Token>> {
        let tokens = self.context.model.plain_tokens(&text.replace('\0', "\u{FFFD}"), true)?;
        let (count, most) = (grouped(tokens.len() as u32), grouped(self.most_tokens as u32));
        let (code, problem) = match tokens.len() {
            0 => (Code::InvalidRequest, "is empty".into()),
            length if length > self.most_tokens => {
                (Code::ContextFull, format!("has {count} tokens, and the most is {most}. Split it"))
            }
            _ => return Ok(tokens),
        };
        Err(Failure::new(code, format!("Input {number} {problem}.")).into())
    }

    pub fn embed(&mut self, tokens: &[Token]) -> Result<Vec<f32>> {
        let raw = self.context.raw.as_ptr();
        // SAFETY: the model is live.
        let width = unsafe { sys::llama_model_n_embd_out(self.context.model.raw.as_ptr()) } as usize;
        let mut sum = vec![0.0; width];
        let mut add = |row: *mut f32| {
            let row = NonNull::new(row).ok_or_else(|| Error::broke("the batch gave no embedding"))?;
            // SAFETY: a row has `width` values, and lasts until the next decode.
            let row = unsafe { std::slice::from_raw_parts(row.as_ptr(), width) };
            sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            Ok::<_, Error>(())
        };
        self.context.clear();
        for batch in tokens.chunks(self.context.most_outputs) {
            self.context.decode(batch, Outputs::All, None)?;
            if !self.pools {
                for index in 0..batch.len() as i32 {
                    // SAFETY: the context is live, and each token of the batch had an output.
                    add(unsafe { sys::llama_get_embeddings_ith(raw, index) })?;
                }
            }
        }
        if self.pools {
            // SAFETY: the context is live.
            add(unsafe { sys::llama_get_embeddings_seq(raw, SEQUENCE) })?;
        }
        let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt();
        if !length.is_normal() {
            return Err(Failure::new(
                Code::WrongOutput,
                "The embedding model gave values that are not numbers.",
            )
            .into());
        }
        Ok(sum.iter().map(|value| value / length).collect())
    }
}
