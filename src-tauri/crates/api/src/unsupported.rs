//! Fields that would change a reply, and that Plimsoll cannot honour. Each is refused by name, unless its value
//! changes nothing: many clients send every field that they know.

use plimsoll_core::{Failure, Result};
use serde_json::{Value, json};

/// Each with the values that change nothing, beside null, false and an empty text, list or object.
const FIELDS: &[(&str, &str)] = &[
    // OpenAI
    ("best_of", "[1]"),
    ("logprobs", "[0]"),
    ("top_logprobs", "[0]"),
    ("echo", "[]"),
    ("suffix", "[]"),
    ("audio", "[]"),
    ("modalities", r#"[["text"]]"#),
    ("functions", "[]"),
    ("function_call", r#"["none", "auto"]"#),
    ("verbosity", r#"["medium"]"#),
    ("web_search_options", "[]"),
    ("background", "[]"),
    ("conversation", "[]"),
    // Anthropic
    ("mcp_servers", "[]"),
    ("container", "[]"),
    // llama-server
    ("n_cmpl", "[1]"),
    ("n_probs", "[0]"),
    ("n_indent", "[0]"),
    ("min_keep", "[0, 1]"),
    ("mirostat", "[0]"),
    ("mirostat_mode", "[0]"),
    ("dynatemp_range", "[0]"),
    ("top_n_sigma", "[-1, 0]"),
    ("adaptive_target", "[-1]"),
    (
        "samplers",
        r#"[["penalties", "dry", "top_n_sigma", "top_k", "typ_p", "top_p", "min_p", "xtc", "temperature"]]"#,
    ),
    ("grammar_lazy", "[]"),
    ("grammar_triggers", "[]"),
    ("lora", "[]"),
    ("t_max_predict_ms", "[-1, 0]"),
    ("reasoning_format", r#"["auto", "deepseek"]"#),
    ("chat_template", "[]"),
    // vLLM
    ("guided_json", "[]"),
    ("guided_regex", "[]"),
    ("guided_choice", "[]"),
    ("guided_grammar", "[]"),
    ("structured_outputs", "[]"),
    ("min_tokens", "[0]"),
    ("stop_token_ids", "[]"),
    ("allowed_token_ids", "[]"),
    ("bad_words", "[]"),
    ("include_stop_str_in_output", "[]"),
    ("use_beam_search", "[]"),
    ("truncate_prompt_tokens", "[]"),
    ("prompt_logprobs", "[0]"),
    ("documents", "[]"),
    // Ollama and others
    ("format", "[]"),
    ("options", "[]"),
    ("top_a", "[0]"),
    ("tfs_z", "[1]"),
];

pub fn refuse(fields: &Value) -> Result<()> {
    let changes_reply = |(name, neutral): &&(&str, &str)| {
        let neutral: Vec<Value> = serde_json::from_str(neutral).unwrap_or_default();
        let nothing = [Value::Null, json!(false), json!(""), json!([]), json!({})];
        let given = &fields[name];
        // 0 and 0.0 are one number.
        let is_given =
            |value: &Value| value == given || value.is_number() && value.as_f64() == given.as_f64();
        !neutral.iter().chain(&nothing).any(is_given)
    };
    let is_off = fields["add_generation_prompt"] == false && fields["continue_final_message"] != true;
    let name = FIELDS
        .iter()
        .find(changes_reply)
        .map(|(name, _)| *name)
        .or(is_off.then_some("add_generation_prompt"));
    name.map_or(Ok(()), |name| Err(by_name(name)))
}

/// `fields` without those that a route honours, although others do not.
pub fn without(mut fields: Value, honoured: &[&str]) -> Value {
    fields
        .as_object_mut()
        .into_iter()
        .for_each(|all| all.retain(|name, _| !honoured.contains(&name.as_str())));
    fields
}

pub fn by_name(field: &str) -> Failure {
    Failure::invalid(format!("{field} is not supported. Leave it out."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_refused_by_name_unless_it_changes_nothing() {
        for (name, neutral) in FIELDS {
            assert_eq!(refuse(&json!({ *name: 7 })), Err(by_name(name)));
            for value in serde_json::from_str::<Vec<Value>>(neutral).unwrap() {
                assert_eq!(refuse(&json!({ *name: value })), Ok(()), "{name}");
            }
        }
        assert_eq!(
            refuse(&json!({ "dynatemp_range": 0.0, "user": "a", "add_generation_prompt": true })),
            Ok(())
        );
    }
}
