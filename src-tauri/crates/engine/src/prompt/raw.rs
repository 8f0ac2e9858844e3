//! The tokens of a prompt that no chat template makes.

use plimsoll_core::Failure;
use plimsoll_core::tokens::{Infill, RawPrompt};

use crate::error::Result;
use crate::llama::{Model, Token};

pub fn tokens_of(model: &Model, prompt: &RawPrompt) -> Result<Vec<Token>> {
    match prompt {
        RawPrompt::Spans(spans) => model.tokens_of(spans, true, false),
        RawPrompt::Infill(infill) => of_infill(model, infill),
    }
}

/// In the layout that Qwen2.5-Coder and StarCoder2 were trained on, for a repository of several files.
fn of_infill(model: &Model, infill: &Infill) -> Result<Vec<Token>> {
    let [prefix_mark, suffix_mark, middle_mark] = model.infill_tokens().ok_or_else(|| {
        Failure::invalid(
            "This model was not trained to fill in the middle of a text. Choose a model for code that was, such as \
             Qwen2.5-Coder.",
        )
    })?;
    let [repository_mark, file_mark] =
        [model.token_fim_rep(), model.token_fim_sep()].map(|token| Some(token.0).filter(|token| *token >= 0));
    let mut parts = Vec::new();
    parts.extend(repository_mark.map(|mark| (Some(mark), "project\n".to_owned())));
    for (name, text) in &infill.files {
        let gap = if file_mark.is_some() { "" } else { "\n\n" };
        parts.push((file_mark, format!("{name}\n{text}{gap}")));
    }
    parts.extend(file_mark.map(|mark| (Some(mark), "file\n".to_owned())));
    let (prefix, middle) = infill.split_prefix();
    let around = [(prefix_mark, prefix), (suffix_mark, &infill.suffix), (middle_mark, middle)];
    parts.extend(around.map(|(mark, text)| (Some(mark), text.to_owned())));

    let mut tokens = Vec::from_iter(model.add_bos_token().then(|| model.token_bos().0));
    for (mark, text) in parts {
        tokens.extend(mark);
        if !text.is_empty() {
            tokens.extend(model.plain_tokens(&text, false)?);
        }
    }
    Ok(tokens)
}
