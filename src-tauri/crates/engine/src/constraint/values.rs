//! Values in the notations that are not JSON: a bare string between tags, and Gemma 4's dictionaries.

use std::collections::HashMap;

use llguidance::regex_to_lark;
use serde_json::{Value, json};

use super::expression::{ANY_TEXT, Expression, Lark, NEVER, choice, literal, optional, repeat, sequence};
use super::schema::{Property, Schema, Variant, members};

const GEMMA_QUOTE: &str = "<|\"|>";

const DATE: &str =
    "[0-9]{4}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-9])|(0[13-9]|1[0-2])-30|(0[13578]|1[02])-31)";
const TIME: &str =
    r"([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])";

/// llguidance keeps its own for JSON. Other formats are left to the final check.
fn format_pattern(name: &str) -> Option<String> {
    const BYTE: &str = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])";
    Some(match name {
        "date" => DATE.into(),
        "time" => TIME.into(),
        "date-time" => format!("{DATE}T{TIME}"),
        "uuid" => "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}".into(),
        "ipv4" => format!(r"{BYTE}(\.{BYTE}){{3}}"),
        "email" => r"[\w%+-]+(\.[\w%+-]+)*@[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*".into(),
        "uri" => r"[a-zA-Z][a-zA-Z0-9+.-]*:([\w.~:/?#\[\]@!$&'()*+,;=-]|%[0-9a-fA-F]{2})*".into(),
        _ => return None,
    })
}

pub fn json(lark: &mut Lark, schema: &Schema, part: &Value) -> Expression {
    lark.rule(Expression::Symbol(schema.as_lark(part)))
}

/// A value between tags, where a string has no quotes and anything else is JSON.
pub fn bare(lark: &mut Lark, schema: &Schema, part: &Value, delimiters: &[String]) -> Expression {
    let (strings, others): (Vec<_>, Vec<_>) =
        schema.variants(part).into_iter().partition(|variant| variant["type"] == "string");
    let bodies: Vec<_> = strings.iter().map(string_lexeme).collect();
    let takes_any_text = bodies.iter().any(|body| body == ANY_TEXT);
    let as_json = !(others.is_empty() || takes_any_text);
    let others = if as_json { json(lark, schema, &json!({ "anyOf": others })) } else { NEVER };
    let until = |body| Expression::Until { body, delimiters: delimiters.to_vec() };
    choice(bodies.into_iter().map(until).chain([others]))
}

/// Python's words for JSON's constants, where the schema allows them.
pub fn python_constants(schema: &Schema, part: &Value) -> Expression {
    let variants = schema.variants(part);
    let words =
        [("True", "boolean", json!(true)), ("False", "boolean", json!(false)), ("None", "null", json!(null))];
    let allowed = words.into_iter().filter(|(_, kind, value)| {
        let lists_it = |variant: &Variant| listed(variant).is_none_or(|values| values.contains(value));
        variants.iter().any(|variant| variant["type"] == *kind && lists_it(variant))
    });
    choice(allowed.map(|(word, ..)| literal(word)))
}

fn listed(variant: &Variant) -> Option<&Vec<Value>> {
    variant.get("enum")?.as_array()
}

pub fn count(variant: &Variant, keyword: &str) -> Option<usize> {
    Some(variant.get(keyword)?.as_u64()? as usize)
}

fn string_lexeme(string: &Variant) -> String {
    let regex = |pattern: &str| format!("/{}/", regex_to_lark(pattern, "dw"));
    let values =
        listed(string).map(|values| values.iter().map(Value::to_string).collect::<Vec<_>>().join(" | "));
    let pattern = string.get("pattern").and_then(Value::as_str).filter(|it| !it.is_empty()).map(|pattern| {
        // A pattern may match anywhere in the string, unless it is anchored.
        let open = |is_anchored| if is_anchored { "" } else { ANY_TEXT };
        let (before, after) = (open(pattern.replace("[^", "").contains('^')), open(pattern.contains('$')));
        format!("{before} {} {after}", regex(pattern))
    });
    let format = string.get("format").and_then(Value::as_str).and_then(format_pattern).map(|it| regex(&it));
    let (least, most) = (count(string, "minLength"), count(string, "maxLength"));
    let length = least.or(most).map(|_| {
        format!("/(?s:.{{{},{}}})/", least.unwrap_or(0), most.map(|it| it.to_string()).unwrap_or_default())
    });
    let rules: Vec<_> =
        [values, pattern, format, length].into_iter().flatten().map(|it| format!("({it})")).collect();
    if rules.is_empty() { ANY_TEXT.into() } else { rules.join(" & ") }
}

/// JSON with bare keys, and with a token for each quote of a string that has no escapes.
pub struct Gemma<'a> {
    lark: &'a mut Lark,
    schema: &'a Schema,
    /// By a part's text. A schema may refer to itself.
    rules: HashMap<String, Expression>,
}

impl<'a> Gemma<'a> {
    pub fn arguments(lark: &'a mut Lark, schema: &'a Schema) -> Expression {
        let mut gemma = Self { lark, schema, rules: HashMap::new() };
        let objects =
            schema.variants(schema.root()).into_iter().filter(|variant| variant["type"] == "object");
        choice(objects.map(|object| gemma.variant(&object)))
    }

    fn value(&mut self, part: &Value) -> Expression {
        if let Some(rule) = self.rules.get(&part.to_string()) {
            return rule.clone();
        }
        let variants = self.schema.variants(part);
        if variants.is_empty() {
            return NEVER;
        }
        let (number, rule) = self.lark.reserve();
        self.rules.insert(part.to_string(), rule.clone());
        let expression = choice(variants.iter().map(|variant| self.variant(variant)));
        self.lark.define(number, expression);
        rule
    }

    fn variant(&mut self, variant: &Variant) -> Expression {
        match (variant["type"].as_str(), listed(variant)) {
            (Some("string"), _) => {
                let text =
                    Expression::Until { body: string_lexeme(variant), delimiters: vec![GEMMA_QUOTE.into()] };
                sequence([literal(GEMMA_QUOTE), text, literal(GEMMA_QUOTE)])
            }
            (Some("array" | "object"), Some(values)) => choice(values.iter().map(|it| literal(&written(it)))),
            (Some("array"), None) => sequence([literal("["), self.items(variant), literal("]")]),
            (Some("object"), None) => sequence([literal("{"), self.members(variant), literal("}")]),
            _ => json(self.lark, self.schema, &json!(variant)),
        }
    }

    fn items(&mut self, array: &Variant) -> Expression {
        let (first, rest) = match array.get("items") {
            Some(Value::Array(first)) => (Some(first), array.get("additionalItems")),
            rest => (array.get("prefixItems").and_then(Value::as_array), rest),
        };
        let (least, most) = (count(array, "minItems").unwrap_or(0), count(array, "maxItems"));
        let other = self.value(rest.unwrap_or(&json!({})));
        let mut first: Vec<_> = first.into_iter().flatten().map(|item| self.value(item)).collect();
        if first.is_empty() {
            first.push(other.clone());
        }
        first.truncate(most.unwrap_or(usize::MAX));
        let more = sequence([literal(","), other]);
        let rest = repeat(more, least.saturating_sub(first.len()), most.map(|most| most - first.len()));
        first.into_iter().enumerate().rfold(rest, |rest, (index, item)| {
            let items = sequence([literal(if index > 0 { "," } else { "" }), item, rest]);
            if index < least { items } else { optional(items) }
        })
    }

    /// The model learnt its keys in the alphabet's order. An optional one may stand anywhere, so that none is missed.
    fn members(&mut self, object: &Variant) -> Expression {
        let mut properties = members(object);
        properties.sort_by_key(|property| property.name.to_lowercase());
        let (mut required, mut optionals) = (Vec::new(), Vec::new());
        for Property { name, schema, is_required } in properties {
            let member = sequence([literal(&name), literal(":"), self.value(&schema)]);
            if is_required { &mut required } else { &mut optionals }.push(member);
        }
        let mut most = Some(optionals.len());
        let others = object.get("additionalProperties").cloned();
        if let Some(others) = others.or((!object.contains_key("properties")).then(|| json!({})))
            && others != false
        {
            let key = self.lark.lexeme(r"/[^:,{}\[\]<\s][^:{}\n]{0,63}/".into());
            optionals.push(sequence([key, literal(":"), self.value(&others)]));
            most = None;
        }
        let any = self.lark.rule(choice(optionals));
        let more = repeat(sequence([literal(","), any.clone()]), 0, most);
        if required.is_empty() {
            return optional(sequence([any, more]));
        }
        let members = required.into_iter().enumerate().map(|(index, member)| {
            let lead =
                if index > 0 { literal(",") } else { repeat(sequence([any.clone(), literal(",")]), 0, most) };
            sequence([lead, member, more.clone()])
        });
        sequence(members)
    }
}

fn written(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{GEMMA_QUOTE}{text}{GEMMA_QUOTE}"),
        Value::Array(items) => format!("[{}]", items.iter().map(written).collect::<Vec<_>>().join(",")),
        Value::Object(members) => {
            let members: Vec<_> =
                members.iter().map(|(key, value)| format!("{key}:{}", written(value))).collect();
            format!("{{{}}}", members.join(","))
        }
        other => other.to_string(),
    }
}
