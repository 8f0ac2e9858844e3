//! The probabilities of a reply's tokens, for a request that asks for them.

use plimsoll_core::tokens::{Logprob, Pick};

use crate::error::Result;
use crate::llama::{Model, Token};
use crate::predict::{likeliest, log_total};

pub struct Logprobs {
    /// How many of the likeliest tokens go with each.
    top: usize,
    pub picks: Vec<Pick>,
    sent: usize,
}

impl Logprobs {
    pub fn new(top: u32) -> Self {
        Self { top: top as usize, picks: Vec::new(), sent: 0 }
    }

    /// `logits` are the model's own, from which `token` was picked.
    pub fn add(&mut self, model: &Model, logits: &[f32], token: Token) -> Result<()> {
        let total = log_total(logits);
        // JSON has no infinity.
        let of = |token: Token| -> Result<_> {
            Ok(Logprob {
                bytes: model.bytes_of(token)?,
                logprob: (logits[token as usize] - total).max(-9999.0),
            })
        };
        let mut likeliest = likeliest(logits, self.top).into_iter().map(of).collect::<Result<Vec<_>>>()?;
        likeliest.sort_by(|a, b| b.logprob.total_cmp(&a.logprob));
        self.picks.push(Pick { token: of(token)?, likeliest });
        Ok(())
    }

    pub fn take_new(&mut self) -> Vec<Pick> {
        self.picks[std::mem::replace(&mut self.sent, self.picks.len())..].to_vec()
    }
}
