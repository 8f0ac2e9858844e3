//! From a rendered prompt to its tokens and pictures.

use std::rc::Rc;

use llama_cpp_4::model::{AddBos, Special};
use plimsoll_core::chat::Image;
use plimsoll_core::{Code, Failure};

use crate::error::{Error, Result};
use crate::llama::{Model, Projector, Rendered, Token};
use crate::pictures::{self, Picture};

/// A character that Unicode keeps for a program's own use.
pub const IMAGE_MARK: char = '\u{FDD0}';

pub fn of_prompt(
    model: &Model,
    rendered: &Rendered,
    projector: Option<&Rc<Projector>>,
    images: &[&Image],
) -> Result<(Vec<Token>, Vec<Picture>)> {
    if !images.is_empty() && rendered.prompt().matches(IMAGE_MARK).count() != images.len() {
        return Err(Failure::new(
            Code::InvalidRequest,
            "The chat template leaves out a message that has an image.",
        )
        .into());
    }
    let (mut tokens, mut pictures, mut run, mut images) = (Vec::new(), Vec::new(), Vec::new(), images.iter());
    for part in &rendered.parts {
        for (index, text) in part.text.split(IMAGE_MARK).enumerate() {
            if let Some(image) = (index > 0).then(|| images.next()).flatten() {
                append_run(model, &std::mem::take(&mut run), &mut tokens)?;
                pictures.extend(pictures::lay_out(
                    projector.ok_or_else(no_projector)?,
                    &image.data,
                    &mut tokens,
                )?);
            }
            run.push((text, part.is_input));
        }
    }
    append_run(model, &run, &mut tokens)?;
    Ok((tokens, pictures))
}

/// Control tokens in it count as such.
pub fn of_template_text(model: &Model, text: &str, is_start: bool) -> Result<Vec<Token>> {
    if text.is_empty() && !is_start {
        return Ok(Vec::new());
    }
    let first = if is_start { AddBos::Always } else { AddBos::Never };
    let tokens = model.str_to_token_with_special(&text.replace('\0', "\u{FFFD}"), first, Special::Tokenize);
    Ok(tokens.map_err(Error::broke)?.into_iter().map(|token| token.0).collect())
}

/// In one piece, as the model was trained, unless a message spells a control token: that stays text.
fn append_run(model: &Model, run: &[(&str, bool)], tokens: &mut Vec<Token>) -> Result<()> {
    let spells_control_token =
        |text: &str| of_template_text(model, text, false).ok() != model.plain_tokens(text, false).ok();
    if !run.iter().any(|(text, is_input)| *is_input && spells_control_token(text)) {
        let text: String = run.iter().map(|(text, _)| *text).collect();
        tokens.extend(of_template_text(model, &text, tokens.is_empty())?);
        return Ok(());
    }
    for (text, is_input) in run.iter().filter(|(text, _)| !text.is_empty()) {
        let tokenize = if *is_input { Model::plain_tokens } else { of_template_text };
        tokens.extend(tokenize(model, text, tokens.is_empty())?);
    }
    Ok(())
}

fn no_projector() -> Failure {
    let message = "This model cannot see images: it has no projector. Choose a model that has one, or give its \
                   file as the setting mmproj.";
    Failure::new(Code::InvalidRequest, message)
}
