//! A model that turns a text into one vector, or a query and a document into a score.

use std::ptr::NonNull;
use std::rc::Rc;

use llama_cpp_sys_4 as sys;
use plimsoll_core::tokens::Span;
use plimsoll_core::units::grouped;
use plimsoll_core::{Code, Failure, Settings, keys};

use super::context_params::flash_attention;
use super::{Context, Model, Outputs, Role, Segment, Token};
use crate::error::{Error, Result};

/// For a model that takes a text in one batch, whose working space grows with the square of this.
const MOST_TOKENS_AT_ONCE: u32 = 2048;
/// For a causal model, which has a row of logits for each token of a batch.
const MOST_TOKENS: u32 = 8192;
const CAUSAL_BATCH: u32 = 128;

unsafe extern "C" {
    fn plimsoll_has_classifier(model: *const sys::llama_model) -> bool;
    fn plimsoll_tells_sentences_apart(model: *const sys::llama_model) -> bool;
    fn plimsoll_embed_sentences(
        model: *const sys::llama_model,
        tokens: *const Token,
        count: usize,
        second: usize,
        rows: *mut f32,
    );
}

pub struct Embedder {
    pub context: Context,
    pub most_tokens: usize,
    /// If not, as with a chat model, the vector is the mean of the tokens' own.
    pools: bool,
    pub ranks: bool,
}

impl Embedder {
    pub fn new(model: Model, settings: &Settings) -> Result<Self> {
        let (model, threads) = (Rc::new(model), settings.get(&keys::THREADS_BATCH).unwrap_or(1));
        let stated = |key: &str| model.meta_val_str(key, 128).ok();
        let own = |key: &str| stated(&format!("{}.{key}", stated("general.architecture")?));
        // SAFETY: the model is live.
        let has_classifier = unsafe { plimsoll_has_classifier(model.raw.as_ptr()) }
            && stated("general.architecture").is_some_and(|name| name.contains("bert"));
        let unstated =
            if has_classifier { sys::LLAMA_POOLING_TYPE_RANK } else { sys::LLAMA_POOLING_TYPE_NONE };
        let pooling = own("pooling_type").and_then(|number| number.parse().ok()).unwrap_or(unstated);
        let is_causal = own("attention.causal").is_none_or(|flag| flag == "true")
            && [sys::LLAMA_POOLING_TYPE_NONE, sys::LLAMA_POOLING_TYPE_LAST].contains(&pooling);
        let most_tokens = model.n_ctx_train().min(if is_causal { MOST_TOKENS } else { MOST_TOKENS_AT_ONCE });
        // SAFETY: returns a plain struct.
        let mut params = unsafe { sys::llama_context_default_params() };
        let batch = if is_causal { CAUSAL_BATCH } else { most_tokens };
        (params.n_ctx, params.n_batch, params.n_ubatch) = (most_tokens, batch, batch);
        (params.embeddings, params.n_threads, params.n_threads_batch) =
            (true, threads as i32, threads as i32);
        (params.flash_attn_type, params.pooling_type) = (flash_attention(settings), pooling);
        let context =
            Context::with_params(model, params, &Role::Target { outputs: batch, state_snapshots: 0 })?;
        Ok(Self {
            context,
            most_tokens: most_tokens as usize,
            pools: pooling != sys::LLAMA_POOLING_TYPE_NONE,
            ranks: pooling == sys::LLAMA_POOLING_TYPE_RANK,
        })
    }

    /// The rows that a batch hands back, which the allocator does not report.
    pub fn output_bytes(&self) -> u64 {
        let model = &self.context.model;
        4 * self.context.most_outputs as u64 * (model.n_vocab() + model.n_embd()) as u64
    }

    pub fn tokenize(&self, text: &[Span]) -> Result<Vec<Token>> {
        self.context.model.tokens_of(text, true, true)
    }

    /// As a reranker was trained to read them: in its own template, or else as two sentences.
    pub fn tokenize_pair(&self, query: &str, document: &str) -> Result<Vec<Token>> {
        let model = &self.context.model;
        let plain = |text| model.plain_tokens(text, false);
        if let Ok(template) = model.chat_template(Some("rerank")) {
            let mut parts = Vec::new();
            for part in template.split_inclusive('}') {
                let field = [("{query}", query), ("{document}", document)]
                    .into_iter()
                    .find_map(|(name, text)| Some([(part.strip_suffix(name)?, false), (text, true)]));
                parts.extend(field.unwrap_or([(part, false), ("", true)]));
            }
            return model.tokens_of_run(&parts, false);
        }
        if self.has_word_pieces() {
            // BERT's form. Older files do not state it.
            let (start, separator) = (vec![model.token_bos().0], vec![model.token_sep().0]);
            return Ok([start, plain(query)?, separator.clone(), plain(document)?, separator].concat());
        }
        // SAFETY: the model is live.
        let adds_separator =
            unsafe { sys::llama_vocab_get_add_sep(sys::llama_model_get_vocab(model.raw.as_ptr())) };
        let mark = |is_added: bool, token: Token| Vec::from_iter((is_added && token >= 0).then_some(token));
        let (end, separator) = (model.token_eos().0, model.token_sep().0);
        let end = mark(model.add_eos_token(), if end >= 0 { end } else { separator });
        let start = mark(model.add_bos_token(), model.token_bos().0);
        Ok([start, plain(query)?, end.clone(), mark(adds_separator, separator), plain(document)?, end]
            .concat())
    }

    fn has_word_pieces(&self) -> bool {
        // SAFETY: the model is live.
        let kind =
            unsafe { sys::llama_vocab_type(sys::llama_model_get_vocab(self.context.model.raw.as_ptr())) };
        kind == sys::LLAMA_VOCAB_TYPE_WPM
    }

    /// A BERT reranker was trained with the document marked as a second sentence, and ranks wrongly without that. None
    /// for any other model.
    fn rows_of_pair(&self, tokens: &[Token]) -> Option<Vec<f32>> {
        let model = &self.context.model;
        // SAFETY: the model is live.
        let needs_marks = self.ranks
            && self.has_word_pieces()
            && unsafe { plimsoll_tells_sentences_apart(model.raw.as_ptr()) };
        let separator =
            tokens.iter().position(|token| *token == model.token_sep().0).filter(|_| needs_marks)?;
        let mut rows = vec![0.0; tokens.len() * model.n_embd() as usize];
        // SAFETY: the model is live, the tokens are from its vocabulary, and there is a row for each.
        unsafe {
            plimsoll_embed_sentences(
                model.raw.as_ptr(),
                tokens.as_ptr(),
                tokens.len(),
                separator + 1,
                rows.as_mut_ptr(),
            );
        }
        Some(rows)
    }

    /// `number` counts from 1, for the refusal.
    pub fn admit(&self, tokens: Vec<Token>, number: usize) -> Result<Vec<Token>> {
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
        // Of a reranker's classes, the first is "relevant".
        let width = if self.ranks { 1 } else { width };
        let mut sum = vec![0.0; width];
        let mut add = |row: *mut f32| {
            let row = NonNull::new(row).ok_or_else(|| Error::broke("the batch gave no embedding"))?;
            // SAFETY: a row has `width` values, and lasts until the next decode.
            let row = unsafe { std::slice::from_raw_parts(row.as_ptr(), width) };
            sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            Ok::<_, Error>(())
        };
        self.context.clear_all();
        let most = self.context.most_outputs;
        for (position, batch) in (0..).step_by(most).zip(tokens.chunks(most)) {
            let segment = Segment { slot: 0, position, tokens: batch, outputs: Outputs::All };
            let mut rows = self.rows_of_pair(batch);
            self.context.decode_rows(&[segment], rows.as_deref_mut(), None)?;
            if !self.pools {
                for index in 0..batch.len() as i32 {
                    // SAFETY: the context is live, and each token of the batch had an output.
                    add(unsafe { sys::llama_get_embeddings_ith(raw, index) })?;
                }
            }
        }
        if self.pools {
            // SAFETY: the context is live.
            add(unsafe { sys::llama_get_embeddings_seq(raw, 0) })?;
        }
        let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt();
        if self.ranks && length.is_finite() {
            return Ok(sum);
        }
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
