//! Puts the very tokens that the model wrote in the place of a reply that a client has sent back.
//!
//! A template writes a call in its own way, with other spaces or another order of arguments, and a tokenizer may
//! split the same text otherwise than the model did. Either would have a long reply read again.

use llama_cpp_4::token::LlamaToken;
use plimsoll_contexts::shared_length;

use super::{Format, Prompt};
use crate::llama::{Model, Rendered, Token};
use crate::reply_text::is_same_reply;

/// `known` are the sequences that have been read. The prompt stays shorter than `capacity`. Says whether it changed.
pub fn restore(
    model: &Model,
    format: &Format,
    prompt: &mut Prompt,
    mut known: Vec<&[Token]>,
    capacity: usize,
) -> bool {
    let Some((opening, thought)) = format.rendered.as_ref().and_then(|it| opening_of(model, it)) else {
        return false;
    };
    // Only a control token shows that it is a reply: no message can hold one.
    let is_control = |token: &Token| *token >= 0 && model.token_is_control(LlamaToken(*token));
    let Some(first_control) = opening.iter().position(is_control) else { return false };
    // gpt-oss ends a turn with no token that ends a reply, and its parser passes over the turns that follow.
    let is_one_turn = |tokens: &[Token]| {
        let opens_other = |at: usize| {
            tokens[at] == opening[first_control] && !tokens[at..].starts_with(&opening[first_control..])
        };
        !(0..tokens.len()).any(opens_other)
    };
    let end_of_turn = |tokens: &[Token], from: usize| {
        tokens[from..]
            .iter()
            .position(|token| *token >= 0 && model.ends_turn(*token))
            .map(|length| from + length)
    };
    let (mut settled, mut has_changed) = (0, false);
    loop {
        let tokens = &prompt.tokens;
        let shared = |other: &&[Token]| settled + shared_length(&other[settled..], &tokens[settled..]);
        let Some(parting) = known.iter().map(shared).max() else { return has_changed };
        known.retain(|other| shared(other) == parting && other.len() > parting);
        let start = tokens[..parting]
            .windows(opening.len())
            .rposition(|run| run == opening)
            .map(|at| at + opening.len());
        let end = start.and_then(|start| end_of_turn(tokens, start)).filter(|end| *end >= parting);
        let Some((start, end)) = start.zip(end) else { return has_changed };
        // The last token of a reply is picked and never read, so a sequence may stop short of it.
        let mut replies =
            known.iter().map(|other| &other[start..end_of_turn(other, start).unwrap_or(other.len())]);
        let is_same = |own: &&[Token]| {
            let sent = &tokens[start..end];
            let Some(written) = own.strip_prefix(&thought[..]).filter(|_| *own != sent) else { return false };
            let sent = sent.strip_prefix(&thought[..]).unwrap_or(sent);
            is_one_turn(written) && is_one_turn(sent) && is_same_reply(model, format, written, sent)
        };
        let Some(own) =
            replies.find(is_same).filter(|own| tokens.len() + own.len() - (end - start) < capacity)
        else {
            return has_changed;
        };
        known.retain(|other| other[start..].starts_with(own));
        (settled, has_changed) = (start + own.len(), true);
        prompt.tokens.splice(start..end, own.iter().copied());
        for picture in prompt.pictures.iter_mut().filter(|picture| picture.cells.start >= end) {
            picture.cells = picture.cells.start - end + settled..picture.cells.end - end + settled;
        }
        // Whatever follows the reply must be the same too, or this one would be found again.
        known.retain(|other| other.get(settled) == prompt.tokens.get(settled));
    }
}

/// The tokens that open a reply, and the thought that the template begins after them. With reasoning off that is an
/// empty one, which a template may leave out of the history.
fn opening_of(model: &Model, rendered: &Rendered) -> Option<(Vec<Token>, Vec<Token>)> {
    let Rendered { generation_prompt: text, thinking_start, .. } = rendered;
    let thought = text.find(thinking_start.trim()).filter(|at| *at > 0).unwrap_or(text.len());
    let [whole, opening] = [text, &text[..thought]].map(|text| model.template_tokens(text, false).ok());
    let (whole, opening) = whole.zip(opening)?;
    Some(match whole.strip_prefix(&opening[..]) {
        Some(thought) => (opening, thought.to_vec()),
        None => (whole, Vec::new()),
    })
}
