//! From a rendered prompt to its tokens and pictures.

use std::rc::Rc;

use plimsoll_core::chat::Image;
use plimsoll_core::{Code, Failure};

use crate::error::Result;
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

fn append_run(model: &Model, run: &[(&str, bool)], tokens: &mut Vec<Token>) -> Result<()> {
    tokens.extend(model.tokens_of_run(run, tokens.is_empty())?);
    Ok(())
}

fn no_projector() -> Failure {
    let message = "This model cannot see images: it has no projector. Choose a model that has one, or give its \
                   file as the setting mmproj.";
    Failure::new(Code::InvalidRequest, message)
}
