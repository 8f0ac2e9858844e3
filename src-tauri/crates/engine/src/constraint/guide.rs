//! Holds a reply to its grammar, token by token.

use std::rc::Rc;

use llguidance::Matcher;
use plimsoll_core::Failure;
use regex::bytes::Regex;

use super::foresight::foresee;
use super::vocabulary::{Vocabulary, first_line};
use crate::error::Result;
use crate::llama::Token;

/// No trigger is longer, so a search need not start further back.
const TRIGGER_BYTES: usize = 512;

pub struct Guide {
    vocabulary: Rc<Vocabulary>,
    matcher: Matcher,
    /// The same grammar with no thought, for as long as the reply has begun none.
    without_thought: Option<Matcher>,
    /// Control tokens that are no part of the reply's text.
    hidden: Vec<Token>,
    /// Until a call begins, where the model may choose.
    watch: Option<Watch>,
    /// Another grammar that the reply may follow, for as long as it follows both.
    alternative: Option<Box<Self>>,
}

/// Looks for the start of a call in free text.
pub struct Watch {
    /// A call starts at the first group, or else at the match.
    pub triggers: Vec<Regex>,
    pub thinking_start: String,
    pub thinking_ends: Vec<String>,
    /// A template may open a thought itself.
    pub generation_prompt: String,
    pub text: Vec<u8>,
}

pub enum Verdict {
    Taken,
    /// Only this token is wrong.
    Refused,
    /// For each token, whether it would be taken.
    Allowed(Vec<bool>),
    /// The grammar is at its end, and so is the turn.
    Ended(Token),
}

impl Guide {
    pub fn new(
        vocabulary: Rc<Vocabulary>,
        matcher: Matcher,
        markers: &[String],
        watch: Option<Watch>,
    ) -> Self {
        let is_marker = |token: &Token| markers.iter().any(|it| it.as_bytes() == vocabulary.bytes_of(*token));
        let hidden = vocabulary.controls.iter().copied().filter(|token| !is_marker(token)).collect();
        Self { vocabulary, matcher, without_thought: None, hidden, watch, alternative: None }
    }

    /// A model may choose to think, but is not pushed into a thought because the token that it wanted was refused.
    pub fn or_without_thought(self, other: Option<Self>) -> Self {
        Self { without_thought: other.map(|other| other.matcher), ..self }
    }

    pub fn or(self, alternative: Self) -> Self {
        Self { alternative: Some(alternative.into()), ..self }
    }

    /// Takes text that the reply already has. Says whether the grammar allows it.
    pub fn resume(&mut self, written: &str) -> bool {
        written.bytes().all(|byte| match self.watch {
            Some(_) => self.watch_for_call(&[byte]),
            None => self.vocabulary.after(&self.matcher, &[byte]).map(|next| self.matcher = next).is_some(),
        })
    }

    /// The text that is sure to follow the `latest` tokens, or nearly so.
    pub fn foresee(&mut self, latest: &[Token]) -> Vec<u8> {
        if self.watch.is_some() || self.alternative.is_some() {
            return Vec::new();
        }
        let written: Vec<_> =
            latest.iter().flat_map(|token| self.vocabulary.bytes_of(*token)).copied().collect();
        foresee(&self.vocabulary, &mut self.matcher, &written)
    }

    pub fn review(&mut self, token: Token, vocabulary_size: usize) -> Result<Verdict> {
        let own = self.review_alone(token, vocabulary_size)?;
        let Some(alternative) = &mut self.alternative else { return Ok(own) };
        Ok(match (own, alternative.review_alone(token, vocabulary_size)?) {
            (Verdict::Taken, Verdict::Taken) => Verdict::Taken,
            (Verdict::Taken, _) => {
                self.alternative = None;
                Verdict::Taken
            }
            (_, Verdict::Taken) => {
                self.alternative.take().into_iter().for_each(|alternative| *self = *alternative);
                Verdict::Taken
            }
            (Verdict::Allowed(own), Verdict::Allowed(other)) => {
                Verdict::Allowed(own.into_iter().zip(other).map(|(own, other)| own || other).collect())
            }
            (Verdict::Allowed(_), other) | (other, _) => other,
        })
    }

    /// Most tokens are right as they are, and one is far quicker to try than all of them.
    fn review_alone(&mut self, token: Token, vocabulary_size: usize) -> Result<Verdict> {
        let vocabulary = Rc::clone(&self.vocabulary);
        let is_hidden = self.hidden.binary_search(&token).is_ok();
        let text = if is_hidden { &[] } else { vocabulary.bytes_of(token) };
        if self.watch.is_some() {
            return Ok(if self.watch_for_call(text) { Verdict::Taken } else { Verdict::Refused });
        }
        if !text.is_empty() && self.matcher.try_consume_tokens(&[token as u32]).map_err(stuck)? == 1 {
            self.without_thought =
                self.without_thought.take().and_then(|other| vocabulary.after(&other, text));
            return Ok(Verdict::Taken);
        }
        if let Some(other) = self.without_thought.take() {
            self.matcher = other;
        }
        let may_end = self.matcher.is_accepting().map_err(stuck)?;
        if may_end && vocabulary.ends.contains(&token) {
            return Ok(Verdict::Taken);
        }
        let mask = self.matcher.compute_mask_or_eos().map_err(stuck)?;
        let mut allowed: Vec<_> = (0..vocabulary_size).map(|token| mask.get(token)).collect();
        self.hidden.iter().for_each(|token| allowed[*token as usize] = false);
        if !allowed.contains(&true) {
            let end = vocabulary.ends.first().filter(|_| may_end);
            return Ok(Verdict::Ended(
                *end.ok_or_else(|| stuck("the model has no token that could come next"))?,
            ));
        }
        vocabulary.ends.iter().for_each(|token| allowed[*token as usize] = may_end);
        Ok(Verdict::Allowed(allowed))
    }

    /// False, and nothing is taken, if `new` begins a call and goes on as no call can.
    fn watch_for_call(&mut self, new: &[u8]) -> bool {
        let Some(watch) = &mut self.watch else { return false };
        let known = watch.text.len();
        watch.text.extend(new);
        let begun = watch.matches_beyond(known).into_iter().find_map(|(start, end)| {
            // Text that merely looks like a trigger stays text.
            let matcher = self.vocabulary.after(&self.matcher, &watch.text[start..end])?;
            Some(self.vocabulary.after(&matcher, &watch.text[end..]))
        });
        match begun {
            Some(Some(matcher)) => (self.matcher, self.watch) = (matcher, None),
            Some(None) => {
                watch.text.truncate(known);
                return false;
            }
            None => {}
        }
        true
    }
}

impl Watch {
    fn matches_beyond(&self, known: usize) -> Vec<(usize, usize)> {
        let mut found = Vec::new();
        for trigger in &self.triggers {
            let mut from = known.saturating_sub(TRIGGER_BYTES);
            while let Some(groups) = self.text.get(from..).and_then(|_| trigger.captures_at(&self.text, from))
            {
                let whole = groups.get_match();
                if whole.end() > known && !self.is_thinking(whole.end()) {
                    found.push((groups.get(1).unwrap_or(whole).start(), whole.end()));
                }
                from = whole.end().max(from + 1);
            }
        }
        found
    }

    /// A call that is only thought of is not held to anything.
    fn is_thinking(&self, at: usize) -> bool {
        let text = self.generation_prompt.clone() + &String::from_utf8_lossy(&self.text[..at]);
        let thought = text.rsplit_once(&self.thinking_start).filter(|_| !self.thinking_start.is_empty());
        thought.is_some_and(|(_, thought)| !self.thinking_ends.iter().any(|end| thought.contains(end)))
    }
}

fn stuck(cause: impl ToString) -> Failure {
    let cause = first_line(&cause);
    Failure::invalid(format!("The reply could not be held to its schema: {cause}. Use a simpler schema."))
}
