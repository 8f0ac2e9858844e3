//! The fields of a request that steer its sampling. No other field becomes a setting.

use plimsoll_core::settings::REQUEST_FIELDS;
use plimsoll_core::tokens::Span;
use plimsoll_core::{Failure, Result, Settings, keys};
use serde_json::{Map, Value, json};

/// What -1 means to llama-server, as the most that these settings take.
const WHOLE_CONTEXT: &str = "1048576";

/// As with OpenAI.
const MOST_TOP_LOGPROBS: u64 = 20;

pub fn read(fields: &Value) -> Result<Settings> {
    let mut settings = Settings::default();
    for (field, key) in REQUEST_FIELDS {
        let text = match (&fields[field], *key) {
            (Value::Null, _) => continue,
            (Value::String(one), "stop") if one.is_empty() => continue,
            (Value::String(one), "stop") => json!([one]).to_string(),
            (Value::String(text), "reasoning-budget-message" | "dry-sequence-breaker") => text.clone(),
            (all, "repeat-last-n" | "dry-penalty-last-n") if all == -1 => WHOLE_CONTEXT.into(),
            // Any 64-bit number is a seed to OpenAI, and -1 is a random one to llama.cpp.
            (Value::Number(seed), "seed") if seed.as_i64() != Some(-1) => {
                seed.as_i128().map_or(seed.to_string(), |seed| (seed as u32 % u32::MAX).to_string())
            }
            (off, "top-k") if off == -1 => "0".into(),
            (value, _) => value.to_string(),
        };
        set(&mut settings, field, key, &text)?;
    }
    add_reasoning(settings, fields)
}

/// OpenAI's map from a token's number, or llama-server's pairs, in which a text stands for its tokens and `false` for
/// never.
pub fn logit_bias(given: &Value) -> Result<Vec<(Span, f32)>> {
    let bias = |value: &Value| {
        if *value == false { Some(-1e30) } else { Some(value.as_f64()?.clamp(-1e30, 1e30) as f32) }
    };
    let entries = match given {
        Value::Null | Value::Bool(false) => Some(Vec::new()),
        Value::Object(map) => {
            let span = |key: &String| key.parse().map_or_else(|_| Span::Text(key.clone()), Span::Token);
            map.iter().map(|(key, value)| Some((span(key), bias(value)?))).collect()
        }
        Value::Array(pairs) => pairs
            .iter()
            .map(|pair| Some((serde_json::from_value(pair[0].clone()).ok()?, bias(&pair[1])?)))
            .collect(),
        _ => None,
    };
    entries.ok_or_else(|| Failure::invalid("logit_bias must give a number for each token."))
}

/// How many of the likeliest tokens go with each of the reply's, if `is_wanted` or `top` asks for any.
pub fn top_logprobs(is_wanted: bool, top: &Value) -> Result<Option<u32>> {
    match top.as_u64().or(top.is_null().then_some(0)) {
        Some(top @ ..=MOST_TOP_LOGPROBS) => Ok((is_wanted || top > 0).then_some(top as u32)),
        _ => Err(Failure::invalid(format!(
            "The number of top logprobs must be from 0 to {MOST_TOP_LOGPROBS}."
        ))),
    }
}

/// Each API has its own words for whether a model thinks, and for how much.
fn add_reasoning(mut settings: Settings, fields: &Value) -> Result<Settings> {
    let (thinking, reasoning) = (&fields["thinking"], &fields["reasoning"]);
    let effort = [&fields["reasoning_effort"], &reasoning["effort"], &fields["output_config"]["effort"]];
    let effort = effort
        .into_iter()
        .find(|effort| !effort.is_null())
        .or(Some(&fields["think"]).filter(|think| think.is_string()));
    if let Some(effort) = effort {
        let effort = effort
            .as_str()
            .ok_or_else(|| Failure::invalid("reasoning_effort must be a word, such as high."))?;
        let mut variables: Map<_, _> =
            serde_json::from_str(&settings.get(&keys::CHAT_TEMPLATE_KWARGS)).unwrap_or_default();
        variables.entry("reasoning_effort").or_insert(effort.into());
        set(
            &mut settings,
            "reasoning_effort",
            keys::CHAT_TEMPLATE_KWARGS.spec.key,
            &json!(variables).to_string(),
        )?;
    }
    for (field, budget) in
        [("budget_tokens", &thinking["budget_tokens"]), ("reasoning", &reasoning["max_tokens"])]
    {
        if !budget.is_null() {
            set(&mut settings, field, keys::REASONING_BUDGET.spec.key, &budget.to_string())?;
        }
    }
    let is_on = asks_for_thought(fields).or(effort.map(|effort| effort != "none"));
    Ok(match is_on {
        Some(is_on) => settings.with(&keys::REASONING, if is_on { "on" } else { "off" }),
        None => settings,
    })
}

/// `None` if no field says so outright.
pub fn asks_for_thought(fields: &Value) -> Option<bool> {
    let switches = [&fields["reasoning"]["enabled"], &fields["enable_thinking"], &fields["think"]];
    (fields["thinking"].is_object().then(|| fields["thinking"]["type"] != "disabled"))
        .or(switches.into_iter().find_map(Value::as_bool))
        .or(fields["think"].as_str().map(|effort| effort != "none"))
}

fn set(settings: &mut Settings, field: &str, key: &str, text: &str) -> Result<()> {
    let refuse = |failure: Failure| Failure::invalid(format!("{field} cannot be used. {}", failure.message));
    settings.set(key, text.into()).map_err(refuse)
}

#[cfg(test)]
mod tests {
    use plimsoll_core::settings::find_spec;

    use super::*;

    #[test]
    fn each_field_names_a_setting_of_a_reply() {
        for (field, key) in REQUEST_FIELDS {
            assert!(find_spec(key).is_some_and(|spec| !spec.needs_reload), "{field}");
        }
    }

    #[test]
    fn the_samplers_and_the_reasoning_of_other_servers_are_honoured() {
        let fields = json!({ "repetition_penalty": 1.5, "dry_penalty_last_n": -1, "dry_sequence_breakers": ["a"], "reasoning": { "effort": "low" } });
        let settings = read(&fields).unwrap();
        assert_eq!(
            (settings.get(&keys::REPEAT_PENALTY), settings.get(&keys::DRY_SEQUENCE_BREAKER)),
            (1.5, vec!["a".into()])
        );
        assert_eq!(settings.get(&keys::CHAT_TEMPLATE_KWARGS), r#"{"reasoning_effort":"low"}"#);
        assert_eq!(settings.get(&keys::REASONING), "on");
        let of_ollama = read(&json!({ "think": "high" })).unwrap();
        assert_eq!(of_ollama.get(&keys::CHAT_TEMPLATE_KWARGS), r#"{"reasoning_effort":"high"}"#);
        assert_eq!(asks_for_thought(&json!({ "enable_thinking": true })), Some(true));
        assert_eq!(asks_for_thought(&json!({ "output_config": { "effort": "high" } })), None);
        assert_eq!(
            read(&json!({ "thinking": { "type": "disabled" } })).unwrap().get(&keys::REASONING),
            "off"
        );
    }
}
