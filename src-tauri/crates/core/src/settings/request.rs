//! The names that OpenAI's, Anthropic's and llama-server's requests have for our settings.

use serde_json::{Map, Value};

use super::{Settings, keys};
use crate::Result;

/// A field, and the setting that it gives. Of two for one setting, the later wins.
pub const REQUEST_FIELDS: &[(&str, &str)] = &[
    ("temperature", "temp"),
    ("top_p", "top-p"),
    ("top_k", "top-k"),
    ("min_p", "min-p"),
    ("typical_p", "typical"),
    ("presence_penalty", "presence-penalty"),
    ("frequency_penalty", "frequency-penalty"),
    ("repetition_penalty", "repeat-penalty"),
    ("repeat_penalty", "repeat-penalty"),
    ("repeat_last_n", "repeat-last-n"),
    ("dry_multiplier", "dry-multiplier"),
    ("dry_base", "dry-base"),
    ("dry_allowed_length", "dry-allowed-length"),
    ("dry_penalty_last_n", "dry-penalty-last-n"),
    ("dry_sequence_breakers", "dry-sequence-breaker"),
    ("xtc_probability", "xtc-probability"),
    ("xtc_threshold", "xtc-threshold"),
    ("seed", "seed"),
    ("n_predict", "n-predict"),
    ("max_tokens", "n-predict"),
    ("max_completion_tokens", "n-predict"),
    ("max_output_tokens", "n-predict"),
    ("stop", "stop"),
    ("stop_sequences", "stop"),
    ("ignore_eos", "ignore-eos"),
    ("chat_template_kwargs", "chat-template-kwargs"),
    ("thinking_budget_tokens", "reasoning-budget"),
    ("reasoning_budget_tokens", "reasoning-budget"),
    ("reasoning_budget_message", "reasoning-budget-message"),
];

impl Settings {
    /// A request's own values win. Its template variables are added to the others, as in llama-server.
    pub fn for_request(&self, request: &Self) -> Result<Self> {
        let (key, mut merged) = (&keys::CHAT_TEMPLATE_KWARGS, self.merged(request));
        let variables = |settings: &Self| serde_json::from_str::<Map<_, _>>(&settings.get(key)).ok();
        if let (Some(mut all), Some(own)) = (variables(self), variables(request)) {
            all.extend(own);
            merged.set(key.spec.key, Value::Object(all).to_string().as_str().into())?;
        }
        Ok(merged)
    }
}
