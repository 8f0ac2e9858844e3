//! What the model expects at the end of a given text, for comparing one setting's output with another's.

use plimsoll_core::chat::Prediction;
use plimsoll_core::check::Flaw;
use plimsoll_core::{Failure, diagnosis};

use crate::error::Result;
use crate::link::Ticket;
use crate::llama::Token;
use crate::pool::decoding;
use crate::probe::Reader;
use crate::session::Session;

/// How many tokens are reported where none are asked for.
const LIKELIEST: usize = 64;

pub fn predict(
    session: &mut Session,
    text: &str,
    positions: usize,
    watched: Option<&[Vec<Token>]>,
    ticket: &Ticket,
) -> Result<Vec<Prediction>> {
    let tokens = session.model.plain_tokens(text, true)?;
    let capacity = session.pool.capacity();
    if tokens.len() > capacity {
        return Err(diagnosis::context_full(
            tokens.len() as u32,
            capacity as u32,
            session.model.n_ctx_train(),
        )
        .into());
    }
    let (head, tail) = tokens.split_at(tokens.len().saturating_sub(positions));
    let Session { pool, prompt_cache, .. } = session;
    prompt_cache.vacate(pool);
    let batch = pool.target().batch_sizes().1;
    Reader { batch, with_drafter: false, ticket, between_decodes: &|| () }.read(pool, head)?;
    let mut predictions = Vec::new();
    for (position, token) in tail.iter().enumerate() {
        decoding::read(pool, 0, &[*token], Some(&ticket.cancel_flag()))?;
        if ticket.is_cancelled() {
            return Err(Failure::cancelled().into());
        }
        let logits = pool.target().logits(-1)?;
        let tokens = watched
            .and_then(|watched| watched.get(position).cloned())
            .unwrap_or_else(|| likeliest(logits, LIKELIEST));
        let total = log_total(logits);
        let of_token = |token: &Token| Some(logits.get(*token as usize)? - total).filter(|log| !log.is_nan());
        let log_probabilities =
            tokens.iter().map(|token| Some(of_token(token)?.max(f32::MIN))).collect::<Option<_>>();
        let not_numbers = || Failure::from(Flaw::NotNumbers);
        predictions
            .push(Prediction { log_probabilities: log_probabilities.ok_or_else(not_numbers)?, tokens });
    }
    Ok(predictions)
}

/// In no order.
pub fn likeliest(logits: &[f32], count: usize) -> Vec<Token> {
    let mut tokens: Vec<Token> = (0..logits.len() as Token).collect();
    let count = count.min(tokens.len() - 1);
    tokens.select_nth_unstable_by(count, |a, b| logits[*b as usize].total_cmp(&logits[*a as usize]));
    tokens.truncate(count);
    tokens
}

/// What a logit must be lessened by to become the logarithm of a probability.
pub fn log_total(logits: &[f32]) -> f32 {
    let largest = logits.iter().copied().fold(f32::MIN, f32::max);
    largest + logits.iter().map(|logit| f64::from((logit - largest).exp())).sum::<f64>().ln() as f32
}
