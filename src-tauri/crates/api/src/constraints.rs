//! The fields that hold a reply to a schema or a grammar, in OpenAI's, Anthropic's and llama-server's words.

use plimsoll_core::chat::Conversation;
use plimsoll_core::{Failure, Result};
use serde_json::{Value, json};

/// Sets the one constraint that `fields` give, on a conversation that has its tools.
pub fn apply(conversation: &mut Conversation, fields: &Value) -> Result<()> {
    let mut schemas = vec![("json_schema", schema_in("json_schema", &fields["json_schema"])?)];
    for (name, format) in [
        ("response_format", &fields["response_format"]),
        ("output_config.format", &fields["output_config"]["format"]),
        ("output_format", &fields["output_format"]),
        ("text.format", &fields["text"]["format"]),
    ] {
        schemas.push((name, schema_of_format(name, format)?));
    }
    let grammar = match &fields["grammar"] {
        Value::Null => None,
        Value::String(grammar) => Some(grammar.clone()).filter(|grammar| !grammar.trim().is_empty()),
        _ => return Err(Failure::invalid("grammar must be a text in GBNF.")),
    };
    let mut given: Vec<_> = schemas.into_iter().filter_map(|(name, schema)| Some((name, schema?))).collect();
    given.dedup_by(|a, b| a.1 == b.1);
    let names: Vec<_> =
        given.iter().map(|(name, _)| *name).chain(grammar.as_ref().map(|_| "grammar")).collect();
    if let [first, second, ..] = names[..] {
        return Err(Failure::invalid(format!(
            "A reply cannot follow both {first} and {second}. Leave one out."
        )));
    }
    if grammar.is_some() && conversation.may_call() {
        return Err(Failure::invalid(
            "A reply that must follow a grammar cannot call tools. Leave out one of them, or set tool_choice to none.",
        ));
    }
    let tools =
        fields["tools"].as_array().into_iter().flatten().map(|tool| tool.get("function").unwrap_or(tool));
    let strict = tools.filter(|tool| tool["strict"] == true).filter_map(|tool| tool["name"].as_str());
    conversation.strict_tools = strict.map(str::to_owned).collect();
    (conversation.schema, conversation.grammar) =
        (given.pop().map(|(_, schema)| schema.to_string()), grammar);
    Ok(())
}

fn schema_of_format(name: &str, format: &Value) -> Result<Option<Value>> {
    let schema = schema_in(name, format["json_schema"].get("schema").unwrap_or(&format["schema"]))?;
    match (format["type"].as_str(), schema) {
        (None, None) if format.is_null() => Ok(None),
        (Some("text"), None) => Ok(None),
        (Some("json_object"), None) => Ok(Some(json!({ "type": "object" }))),
        (Some("json_object" | "json_schema") | None, Some(schema)) => Ok(Some(schema)),
        _ => Err(Failure::invalid(format!(
            "{name} must be text, json_object, or json_schema with its schema."
        ))),
    }
}

fn schema_in(name: &str, schema: &Value) -> Result<Option<Value>> {
    match schema {
        Value::Null => Ok(None),
        Value::Object(_) | Value::Bool(_) => Ok(Some(schema.clone())),
        _ => Err(Failure::invalid(format!("The schema in {name} must be a JSON object."))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schema(fields: Value) -> Result<Option<String>> {
        let mut conversation = Conversation::default();
        apply(&mut conversation, &fields).map(|()| conversation.schema)
    }

    #[test]
    fn a_schema_is_found_wherever_a_client_puts_it() {
        let given = json!({ "const": 1 });
        for fields in [
            json!({ "json_schema": given }),
            json!({ "response_format": { "type": "json_schema", "json_schema": { "schema": given } } }),
            json!({ "response_format": { "type": "json_schema", "schema": given } }),
            json!({ "response_format": { "type": "json_object", "schema": given }, "json_schema": given }),
            json!({ "output_config": { "format": { "type": "json_schema", "schema": given } }, "grammar": "" }),
        ] {
            assert_eq!(schema(fields), Ok(Some(given.to_string())));
        }
    }

    #[test]
    fn two_constraints_or_half_of_one_are_refused_by_name() {
        let refusal = |fields| schema(fields).unwrap_err().message;
        assert!(
            refusal(json!({ "json_schema": {}, "grammar": "root ::= \"a\"" }))
                .contains("json_schema and grammar")
        );
        assert!(refusal(json!({ "response_format": { "type": "json_schema" } })).contains("response_format"));
        assert!(refusal(json!({ "response_format": "json" })).contains("response_format"));
        assert!(refusal(json!({ "json_schema": "{}" })).contains("json_schema"));
    }
}
