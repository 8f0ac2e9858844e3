//! llama-server's own sampler chain, so that a setting means here what it means there.

use std::ffi::CString;
use std::ptr::NonNull;

use llama_cpp_sys_4 as sys;
use plimsoll_core::check::Flaw;
use plimsoll_core::tokens::Span;
use plimsoll_core::{Failure, Settings, keys};

use super::log::capture_all;
use super::{Context, Model, ReasoningBudget, Token, c_string, owned_text};
use crate::constraint::{Guide, Verdict};
use crate::error::{Error, Result};
use crate::pictures::is_picture;

pub struct Sampler {
    raw: NonNull<sys::common_shim_sampler>,
    guide: Option<Box<Guide>>,
}

/// What a reply is held to.
pub enum Rules<'a> {
    None,
    /// The user's own grammar.
    Gbnf(&'a str),
    Guide(Box<Guide>),
}

impl Sampler {
    /// The penalties count `prompt` too.
    pub fn new(
        model: &Model,
        settings: &Settings,
        prompt: &[Token],
        budget: Option<&ReasoningBudget>,
        rules: Rules,
        biases: &[(Span, f32)],
    ) -> Result<Self> {
        let (grammar, guide) = match rules {
            Rules::None => (None, None),
            Rules::Gbnf(grammar) => (Some(checked(grammar, settings)?), None),
            Rules::Guide(guide) => (None, Some(guide)),
        };
        let breakers = settings.get(&keys::DRY_SEQUENCE_BREAKER);
        let breakers = breakers.iter().map(|breaker| c_string(breaker)).collect::<Result<Vec<_>>>()?;
        let breakers: Vec<_> = breakers.iter().map(|breaker| breaker.as_ptr()).collect();
        let vocabulary = if settings.get(&keys::IGNORE_EOS) { 0..model.n_vocab() } else { 0..0 };
        let mut biased = Vec::new();
        for (span, bias) in biases {
            biased.extend(
                model
                    .tokens_of(std::slice::from_ref(span), false, true)?
                    .into_iter()
                    .map(|token| (token, *bias)),
            );
        }
        // SAFETY: `params` is live until it is freed here; the sampler copies what it needs from it.
        let make = || unsafe {
            let params = sys::common_shim_sampler_params_init();
            let mut scalars = std::mem::zeroed();
            sys::common_shim_sampler_params_get_scalars(params, &raw mut scalars);
            sys::common_shim_sampler_params_set_scalars(params, &with_settings(scalars, settings));
            sys::common_shim_sampler_params_set_dry_breakers(params, breakers.as_ptr(), breakers.len());
            let ends =
                vocabulary.filter(|token| model.ends_turn(*token)).map(|token| (token, f32::NEG_INFINITY));
            for (token, bias) in biased.into_iter().chain(ends) {
                sys::common_shim_sampler_params_add_logit_bias(params, token, bias);
            }
            budget.into_iter().for_each(|budget| budget.add_to(params));
            if let Some(grammar) = &grammar {
                let kind = sys::COMMON_SHIM_GRAMMAR_USER as _;
                sys::common_shim_sampler_params_set_grammar(params, grammar.as_ptr(), kind, false);
            }
            let raw = sys::common_shim_sampler_init(model.raw.as_ptr(), params);
            sys::common_shim_sampler_params_free(params);
            raw
        };
        let (raw, log) = if grammar.is_some() { capture_all(make) } else { (make(), Vec::new()) };
        let refusal = || match grammar {
            Some(_) => {
                // Each line starts with a function's name, and the grammar itself follows the first.
                let cause = log.first().and_then(|line| line.split_once(": ")).map(|(_, cause)| cause);
                unusable_grammar(cause.unwrap_or("llama.cpp cannot read it")).into()
            }
            None => last_error(),
        };
        let mut sampler = Self { raw: NonNull::new(raw).ok_or_else(refusal)?, guide };
        prompt.iter().filter(|token| !is_picture(**token)).for_each(|token| sampler.accept(*token, false));
        Ok(sampler)
    }

    /// Picks the token after the last batch's token at `index`, or with -1 after its last.
    pub fn pick(&mut self, context: &mut Context, index: i32) -> Result<Token> {
        // A value that is not a number spreads to every logit, so one stands for all.
        if context.logits(index)?[0].is_nan() {
            return Err(Failure::from(Flaw::NotNumbers).into());
        }
        let (mut token, mut is_masked) = (self.sample(context, index)?, false);
        let size = context.logits(index)?.len();
        while let Some(guide) = &mut self.guide {
            match guide.review(token, size)? {
                Verdict::Taken => break,
                Verdict::Ended(end) => return Ok(end),
                Verdict::Refused => context.forbid(index, |other| other == token as usize)?,
                Verdict::Allowed(allowed) => context.forbid(index, |other| !allowed[other])?,
            }
            // A sampler that forces its own token, as a spent reasoning budget does, would pick it for ever.
            token = if is_masked { likeliest(context.logits(index)?)? } else { self.sample(context, index)? };
            is_masked = true;
        }
        self.accept(token, true);
        Ok(token)
    }

    /// The tokens that its grammar is expected to force after `reply`.
    pub fn forced_tokens(&mut self, model: &Model, reply: &[Token]) -> Vec<Token> {
        const REMEMBERED_TOKENS: usize = 128;
        let latest = &reply[reply.len().saturating_sub(REMEMBERED_TOKENS)..];
        let bytes = self.guide.as_mut().map(|guide| guide.foresee(latest)).unwrap_or_default();
        let Some(text) = bytes.utf8_chunks().next().map(|chunk| chunk.valid()) else { return Vec::new() };
        let last = model.text_of(&latest[latest.len().saturating_sub(1)..]);
        [&last, "\n"].iter().find_map(|before| model.tokens_after(before, text)).unwrap_or_default()
    }

    fn sample(&mut self, context: &Context, index: i32) -> Result<Token> {
        let mut status = sys::LLAMA_SHIM_OK;
        // SAFETY: both are live, and the shim catches exceptions.
        let token = unsafe {
            sys::common_shim_sampler_sample(
                self.raw.as_ptr(),
                context.raw.as_ptr(),
                index,
                false,
                &raw mut status,
            )
        };
        if status != sys::LLAMA_SHIM_OK {
            return Err(last_error());
        }
        Ok(token)
    }

    fn accept(&mut self, token: Token, is_generated: bool) {
        // SAFETY: the sampler is live.
        unsafe { sys::common_shim_sampler_accept(self.raw.as_ptr(), token, is_generated) }
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        // SAFETY: the pointer is ours alone, and is freed once.
        unsafe { sys::common_shim_sampler_free(self.raw.as_ptr()) }
    }
}

fn likeliest(logits: &[f32]) -> Result<Token> {
    let possible = (0..).zip(logits).filter(|(_, logit)| **logit > f32::NEG_INFINITY);
    let best = possible.max_by(|a, b| a.1.total_cmp(b.1)).map(|(token, _)| token);
    best.ok_or_else(|| Failure::invalid("The schema allows no token that the model could write next.").into())
}

fn checked(grammar: &str, settings: &Settings) -> Result<CString> {
    // llama.cpp takes all memory over such a repetition.
    let is_backwards = |after: &str| {
        let (least, most) = after.split_once('}')?.0.split_once(',')?;
        Some(least.trim().parse::<u64>().ok()? > most.trim().parse().ok()?)
    };
    if grammar.split('{').skip(1).any(|after| is_backwards(after) == Some(true)) {
        return Err(unusable_grammar("a repetition in it has a minimum above its maximum").into());
    }
    if settings.get(&keys::IGNORE_EOS) {
        return Err(unusable_grammar("it ends the reply, which ignore-eos forbids").into());
    }
    Ok(CString::new(grammar).map_err(|_| unusable_grammar("it has a NUL character"))?)
}

fn unusable_grammar(cause: &str) -> Failure {
    let cause: String = cause.chars().take(300).collect();
    Failure::invalid(format!("The grammar cannot be used: {cause}."))
}

fn last_error() -> Error {
    // SAFETY: it returns this thread's last message as a C string.
    Error::Broke(unsafe { owned_text(sys::llama_shim_last_error()) })
}

fn with_settings(
    defaults: sys::common_shim_sampler_scalars,
    settings: &Settings,
) -> sys::common_shim_sampler_scalars {
    sys::common_shim_sampler_scalars {
        seed: settings.get(&keys::SEED).unwrap_or(sys::LLAMA_DEFAULT_SEED),
        temp: settings.get(&keys::TEMP),
        top_k: settings.get(&keys::TOP_K) as i32,
        top_p: settings.get(&keys::TOP_P),
        min_p: settings.get(&keys::MIN_P),
        typ_p: settings.get(&keys::TYPICAL),
        xtc_probability: settings.get(&keys::XTC_PROBABILITY),
        xtc_threshold: settings.get(&keys::XTC_THRESHOLD),
        penalty_last_n: settings.get(&keys::REPEAT_LAST_N) as i32,
        penalty_repeat: settings.get(&keys::REPEAT_PENALTY),
        penalty_freq: settings.get(&keys::FREQUENCY_PENALTY),
        penalty_present: settings.get(&keys::PRESENCE_PENALTY),
        dry_multiplier: settings.get(&keys::DRY_MULTIPLIER),
        dry_base: settings.get(&keys::DRY_BASE),
        dry_allowed_length: settings.get(&keys::DRY_ALLOWED_LENGTH) as i32,
        dry_penalty_last_n: settings.get(&keys::DRY_PENALTY_LAST_N) as i32,
        reasoning_budget_tokens: settings.get(&keys::REASONING_BUDGET).map_or(-1, |tokens| tokens as i32),
        ..defaults
    }
}
