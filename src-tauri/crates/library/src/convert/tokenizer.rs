//! A checkpoint's `tokenizer.json` as GGUF's token, type, merge and score arrays.

use std::collections::HashMap;
use std::path::Path;

use plimsoll_core::Result;
use serde::Deserialize;
use serde_json::Value;

use super::config::Config;
use super::pre_tokenizer::{self, Splitting};
use super::{json, special_tokens, unsupported};
use crate::gguf::{Metadata, TokenType};

#[derive(Deserialize)]
struct Bpe<'a> {
    #[serde(borrow)]
    vocab: HashMap<&'a str, u32>,
    merges: Vec<Merge>,
    unk_token: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair(String, String),
}

impl Merge {
    fn parts(&self) -> Result<(&str, &str)> {
        match self {
            Self::Pair(left, right) => Ok((left, right)),
            Self::Joined(text) => {
                text.split_once(' ').ok_or_else(|| unsupported(format!("its merge {text:?} is not a pair")))
            }
        }
    }
}

pub fn describe(dir: &Path, config: &Config, metadata: &mut Metadata) -> Result<()> {
    let tokenizer: Value = json::read(&dir.join("tokenizer.json"))?;
    let settings = json::read_optional(&dir.join("tokenizer_config.json"))?;
    let model = read_model(&tokenizer["model"])?;
    let splitting = pre_tokenizer::identify(&tokenizer)?;
    let (mut tokens, mut types) =
        list_tokens(&model, &added_tokens(&tokenizer, &settings)?, config.vocabulary)?;
    special_tokens::describe(dir, config, &tokenizer, &settings, &tokens, metadata)?;

    match splitting {
        Splitting::ByteLevel { name } => {
            // GGUF joins a pair with a space, so one inside a part takes its byte-level spelling.
            let join =
                |(left, right): (&str, &str)| [left, right].map(|part| part.replace(' ', "Ġ")).join(" ");
            let merges = model.merges.iter().map(|merge| merge.parts().map(join));
            metadata.set("tokenizer.ggml.model", "gpt2");
            metadata.set("tokenizer.ggml.pre", name);
            metadata.set("tokenizer.ggml.merges", merges.collect::<Result<Vec<_>>>()?);
        }
        Splitting::SentencePiece { adds_space } => {
            mark_pieces(&model, &mut tokens, &mut types)?;
            metadata.set("tokenizer.ggml.model", "llama");
            metadata.set("tokenizer.ggml.pre", "default");
            metadata.set("tokenizer.ggml.add_space_prefix", adds_space);
            metadata.set("tokenizer.ggml.scores", scores(&model, tokens.len())?);
        }
    }
    metadata.set("tokenizer.ggml.tokens", tokens);
    metadata.set("tokenizer.ggml.token_type", types);
    Ok(())
}

fn read_model(model: &Value) -> Result<Bpe<'_>> {
    // Early files leave the type out.
    let kind = model["type"].as_str().unwrap_or(if model["merges"].is_array() { "BPE" } else { "unnamed" });
    if kind != "BPE" {
        return Err(unsupported(format!("its tokenizer is {kind}, and only BPE can be read")));
    }
    for key in ["continuing_subword_prefix", "end_of_word_suffix"] {
        if model[key].as_str().is_some_and(|mark| !mark.is_empty()) {
            return Err(unsupported(format!("its tokenizer sets {key}, which the engine does not have")));
        }
    }
    Bpe::deserialize(model).map_err(|error| unsupported(format!("tokenizer.json is not valid ({error})")))
}

type Token<'a> = (u64, &'a str, TokenType);

/// Those of `tokenizer.json` come last, so they win where `tokenizer_config.json` disagrees.
fn added_tokens<'a>(tokenizer: &'a Value, settings: &'a Value) -> Result<Vec<Token<'a>>> {
    let by_id = settings["added_tokens_decoder"].as_object().into_iter().flatten();
    let listed = tokenizer["added_tokens"].as_array().into_iter().flatten();
    by_id
        .map(|(id, token)| (id.parse().ok(), token))
        .chain(listed.map(|token| (token["id"].as_u64(), token)))
        .map(|(id, token)| {
            let kind = if token["special"] == true { TokenType::Control } else { TokenType::UserDefined };
            Some((id?, token["content"].as_str()?, kind))
        })
        .collect::<Option<_>>()
        .ok_or_else(|| unsupported("one of its added tokens has no id or no text"))
}

/// One token for each row of the embeddings, which are often padded beyond the tokenizer's.
fn list_tokens(model: &Bpe, added: &[Token], size: u32) -> Result<(Vec<String>, Vec<TokenType>)> {
    let mut tokens: Vec<_> = (0..size).map(|id| format!("[PAD{id}]")).collect();
    let mut types = vec![TokenType::Unused; tokens.len()];
    let plain = model.vocab.iter().map(|(&text, &id)| (u64::from(id), text, TokenType::Normal));
    for (id, text, kind) in plain.chain(added.iter().copied()) {
        if id >= size.into() {
            return Err(unsupported(format!("its token {text:?} has the id {id}, but vocab_size is {size}")));
        }
        if kind == TokenType::Normal && types[id as usize] == TokenType::Normal {
            return Err(unsupported(format!("two of its tokens have the id {id}")));
        }
        (tokens[id as usize], types[id as usize]) = (text.to_owned(), kind);
    }
    let mut sorted: Vec<_> = tokens.iter().collect();
    sorted.sort_unstable();
    // The engine aborts on a vocabulary that repeats a token.
    if let Some(twins) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(unsupported(format!("its token {:?} has two ids", twins[0])));
    }
    Ok((tokens, types))
}

fn mark_pieces(model: &Bpe, tokens: &mut [String], types: &mut [TokenType]) -> Result<()> {
    for byte in 0..=u8::MAX {
        let text = format!("<0x{byte:02X}>");
        let id = model.vocab.get(text.as_str());
        types[*id.ok_or_else(|| unsupported(format!("it lacks the byte token {text}")))? as usize] =
            TokenType::Byte;
    }
    if let Some(&id) = model.unk_token.and_then(|text| model.vocab.get(text)) {
        types[id as usize] = TokenType::Unknown;
    }
    // The engine looks for these in the raw text, before spaces are marked.
    for (token, _) in tokens.iter_mut().zip(types).filter(|(_, kind)| **kind == TokenType::UserDefined) {
        *token = token.replace('▁', " ");
    }
    Ok(())
}

/// The engine merges the pair whose result scores highest, so an earlier merge gets a higher score.
fn scores(model: &Bpe, size: usize) -> Result<Vec<f32>> {
    let mut scores = vec![-(model.merges.len() as f32) - 1.0; size];
    for (rank, merge) in model.merges.iter().enumerate().rev() {
        let (left, right) = merge.parts()?;
        let id = model.vocab.get([left, right].concat().as_str());
        let id =
            id.ok_or_else(|| unsupported(format!("its merge of {left:?} and {right:?} gives no token")))?;
        scores[*id as usize] = -(rank as f32) - 1.0;
    }
    Ok(scores)
}
