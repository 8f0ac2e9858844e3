//! What the sampler needs to end a model's thinking when `reasoning-budget` is spent.

use std::ffi::CString;

use llama_cpp_4::model::{AddBos, Special};
use llama_cpp_sys_4 as sys;
use plimsoll_core::{Settings, keys};

use super::{Model, Rendered, Token, c_string};
use crate::error::{Error, Result};

pub struct ReasoningBudget {
    start: Vec<Token>,
    ends: Vec<Vec<Token>>,
    /// The user's message, and then the tag that ends the thinking.
    forced: Vec<Token>,
    /// The reply up to where the model takes over. It may have opened the thinking already.
    opening: CString,
}

impl ReasoningBudget {
    /// None with no budget, or a template that has no tags for thinking.
    pub fn of(model: &Model, format: &Rendered, written: &str, settings: &Settings) -> Result<Option<Self>> {
        let ends = &format.thinking_ends;
        let Some(end) = ends.first().filter(|_| settings.get(&keys::REASONING_BUDGET).is_some()) else {
            return Ok(None);
        };
        let tokens = |text: &str| -> Result<Vec<Token>> {
            let tokens = model.str_to_token_with_special(text, AddBos::Never, Special::Tokenize);
            Ok(tokens.map_err(Error::broke)?.into_iter().map(|token| token.0).collect())
        };
        Ok(Some(Self {
            start: tokens(&format.thinking_start)?,
            ends: ends.iter().map(|end| tokens(end)).collect::<Result<_>>()?,
            forced: tokens(&(settings.get(&keys::REASONING_BUDGET_MESSAGE) + end))?,
            opening: c_string(&format!("{}{written}", format.generation_prompt))?,
        }))
    }

    /// # Safety
    /// `params` must be live.
    pub(super) unsafe fn add_to(&self, params: *mut sys::common_shim_sampler_params) {
        let (ends, lengths) = (self.ends.concat(), Vec::from_iter(self.ends.iter().map(Vec::len)));
        // SAFETY: each pointer comes with its length, and the shim copies what they point to.
        unsafe {
            sys::common_shim_sampler_params_set_generation_prompt(params, self.opening.as_ptr());
            sys::common_shim_sampler_params_set_reasoning_budget(
                params,
                self.start.as_ptr(),
                self.start.len(),
                ends.as_ptr(),
                lengths.as_ptr(),
                lengths.len(),
                self.forced.as_ptr(),
                self.forced.len(),
                c"".as_ptr(),
            );
        }
    }
}
