//! A JSON schema in two forms: narrowed, to guide what the model writes, and as given, to check the result.

use jsonschema::Validator;
use llguidance::derivre::RegexBuilder;
use llguidance::regex_to_lark;
use serde_json::{Map, Value, json};

/// Where the whole schema stands in the document of one of its parts.
const ROOT: &str = "#/$defs/root";
const SPACE: &str = r" |\n{1,2}[ \t]{0,20}";
const TYPES: [&str; 6] = ["string", "number", "boolean", "null", "array", "object"];
/// Unions multiply. One that has more variants, or more references in a row, is left to the final check.
const MOST_VARIANTS: usize = 256;
const MOST_REFERENCES: usize = 16;
/// Of the nesting that a template's parser is told of. What lies deeper is written as JSON.
const OUTLINE_DEPTH: usize = 4;

/// A schema with one `type`, and no references or unions at its top.
pub type Variant = Map<String, Value>;

pub struct Property {
    pub name: String,
    pub schema: Value,
    pub is_required: bool,
}

pub struct Schema {
    /// Holds the narrowed schema at [`ROOT`].
    document: Value,
    validator: Validator,
    /// Its grammar lets through values of the wrong type.
    pub is_loosened: bool,
}

impl Schema {
    /// An error completes the sentence "The schema cannot be used:".
    pub fn new(text: &str) -> Result<Self, String> {
        let mut schema: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let options = jsonschema::options().should_validate_formats(true);
        // Generators mix drafts, such as a list as `items` with no word of the draft that had those.
        let validator = (options.clone().build(&schema))
            .or_else(|error| options.with_draft(jsonschema::Draft::Draft7).build(&schema).map_err(|_| error))
            .map_err(|error| with_place(&error))?;
        let has_intersection = has_intersection(&schema);
        narrow(&mut schema, !has_intersection);
        Ok(Self { document: json!({ "$defs": { "root": schema } }), validator, is_loosened: false })
    }

    pub fn root(&self) -> &Value {
        &self.document["$defs"]["root"]
    }

    /// A call's arguments are an object, whatever else the schema would allow.
    pub fn as_object(&self) -> Value {
        json!({ "allOf": [self.root()], "type": "object" })
    }

    /// For a schema that no grammar can be made of. The final check stays as it is.
    pub fn guide_by(&mut self, looser: Value) {
        self.document["$defs"]["root"] = looser;
        self.is_loosened = true;
    }

    /// The first rule that `value` breaks.
    pub fn fault(&self, value: &Value) -> Option<String> {
        self.validator.validate(value).err().map(|error| with_place(&error))
    }

    /// Between tags, `5` and `"5"` are written alike. This gives the reading that the schema accepts, if one does.
    pub fn retyped(&self, arguments: &Value) -> Option<Value> {
        let mut retyped = arguments.clone();
        for error in self.validator.iter_errors(arguments) {
            let place = error.instance_path().as_str();
            *retyped.pointer_mut(place)? = match arguments.pointer(place)? {
                Value::String(text) => serde_json::from_str(text).ok()?,
                other => other.to_string().into(),
            };
        }
        (retyped.is_object() && self.validator.is_valid(&retyped)).then_some(retyped)
    }

    /// The arguments that [`retyped`](Self::retyped) may change: those with a place for both a string and another type.
    pub fn ambiguous_arguments(&self) -> Vec<String> {
        let arguments = self.properties(self.root()).into_iter();
        arguments.filter(|it| self.is_ambiguous(&it.schema, 1)).map(|it| it.name).collect()
    }

    fn is_ambiguous(&self, part: &Value, depth: usize) -> bool {
        let variants = self.variants(part);
        let has = |name: &str| variants.iter().any(|variant| variant["type"] == name);
        has("string") && variants.iter().any(|variant| variant["type"] != "string")
            || depth < OUTLINE_DEPTH
                && (has("array") && self.is_ambiguous(&self.items(part), depth + 1)
                    || self.properties(part).iter().any(|it| self.is_ambiguous(&it.schema, depth + 1)))
    }

    /// The JSON text of a part of this schema, in Lark. llguidance cannot allow spaces within it and not before it,
    /// where a template's parser may take none. So it has them only after commas and colons.
    pub fn as_lark(&self, part: &Value) -> String {
        let spacing = json!({ "whitespace_flexible": false, "item_separator": format!(",({SPACE})?"), "key_separator": ": ?" });
        self.spaced_lark(part, spacing)
    }

    /// Of the whole schema, laid out as the model likes.
    pub fn answer_as_lark(&self) -> String {
        self.spaced_lark(self.root(), json!({ "whitespace_pattern": SPACE }))
    }

    fn spaced_lark(&self, part: &Value, spacing: Value) -> String {
        let mut whole = if part.to_string().contains("\"$ref\"") { self.document.clone() } else { json!({}) };
        whole["allOf"] = json!([part]);
        whole["x-guidance"] = spacing;
        // A keyword that llguidance cannot enforce is left to the final check.
        whole["x-guidance"]["lenient"] = true.into();
        whole["x-guidance"]["json_allow_general_unicode_escapes"] = true.into();
        format!("%json {whole}")
    }

    pub fn variants(&self, part: &Value) -> Vec<Variant> {
        let any = || vec![Variant::new()];
        let merged = self.merge(Variant::new(), part, &mut (MOST_VARIANTS * MOST_REFERENCES), 0);
        merged.unwrap_or_else(any).iter().flat_map(by_type).collect()
    }

    fn merge(&self, mut into: Variant, part: &Value, fuel: &mut usize, depth: usize) -> Option<Vec<Variant>> {
        *fuel = fuel.checked_sub(1).filter(|_| depth <= MOST_REFERENCES)?;
        let Some(keywords) = part.as_object() else {
            return Some(if *part == false { Vec::new() } else { vec![into] });
        };
        let mut unions: Vec<Vec<&Value>> = Vec::new();
        for (keyword, value) in keywords {
            match (keyword.as_str(), into.get_mut(keyword), value) {
                ("$ref", _, Value::String(place)) => {
                    unions.push(vec![self.document.pointer(place.get(1..)?)?])
                }
                ("allOf", _, Value::Array(all)) => unions.extend(all.iter().map(|one| vec![one])),
                ("anyOf" | "oneOf", _, Value::Array(any)) => unions.push(any.iter().collect()),
                ("$defs" | "definitions", ..) => {}
                ("required", Some(Value::Array(own)), Value::Array(more)) => own.extend(more.clone()),
                ("properties", Some(Value::Object(own)), Value::Object(more)) => {
                    for (name, schema) in more {
                        let both = own.get(name).map(|first| json!({ "allOf": [first, schema] }));
                        own.insert(name.clone(), both.unwrap_or_else(|| schema.clone()));
                    }
                }
                _ => drop(into.insert(keyword.clone(), value.clone())),
            }
        }
        unions.iter().try_fold(vec![into], |variants, union| {
            let mut next = Vec::new();
            for (variant, member) in variants.iter().flat_map(|one| union.iter().map(move |it| (one, it))) {
                next.extend(self.merge(variant.clone(), member, fuel, depth + 1)?);
            }
            (next.len() <= MOST_VARIANTS).then_some(next)
        })
    }

    /// Of all variants together. One is required only if each of them requires it.
    pub fn properties(&self, part: &Value) -> Vec<Property> {
        let objects: Vec<_> = self.variants(part).into_iter().filter(|one| one["type"] == "object").collect();
        let mut schemas = Map::new();
        for Property { name, schema, .. } in objects.iter().flat_map(members) {
            let union = schemas.entry(name).or_insert(json!({ "anyOf": [] }));
            union["anyOf"].as_array_mut().into_iter().for_each(|any| any.push(schema.clone()));
        }
        let is_required = |name: &str| objects.iter().all(|object| requires(object, name));
        let property =
            |(name, schema): (String, Value)| Property { is_required: is_required(&name), name, schema };
        schemas.into_iter().map(property).collect()
    }

    pub fn items(&self, part: &Value) -> Value {
        let arrays = self.variants(part).into_iter().filter(|variant| variant["type"] == "array");
        let items =
            |array: Variant| array.get("items").filter(|it| it.is_object()).cloned().unwrap_or(json!({}));
        json!({ "anyOf": arrays.map(items).collect::<Value>() })
    }

    /// Names and types alone. llama.cpp makes its parser from these, and fails or hangs on much else.
    pub fn outline(&self) -> Value {
        self.outline_of_object(self.root(), 0)
    }

    fn outline_of_object(&self, part: &Value, depth: usize) -> Value {
        let properties = if depth < OUTLINE_DEPTH { self.properties(part) } else { Vec::new() };
        let required: Vec<_> =
            properties.iter().filter(|it| it.is_required).map(|it| it.name.clone()).collect();
        let outlined = |Property { name, schema, .. }| (name, self.outline_of(&schema, depth + 1));
        let properties: Map<_, _> = properties.into_iter().map(outlined).collect();
        json!({ "type": "object", "description": "", "properties": properties, "required": required })
    }

    fn outline_of(&self, part: &Value, depth: usize) -> Value {
        let mut types: Vec<_> = self.variants(part).iter().map(|variant| variant["type"].clone()).collect();
        types.sort_by_key(Value::to_string);
        types.dedup();
        match &types[..] {
            [only] if only == "object" => self.outline_of_object(part, depth),
            [only] if only == "array" && depth < OUTLINE_DEPTH => {
                json!({ "type": only, "description": "", "items": self.outline_of(&self.items(part), depth + 1) })
            }
            [] => json!({ "type": "null", "description": "" }),
            [only] => json!({ "type": only, "description": "" }),
            // Some templates fail on a list of types.
            _ => {
                json!({ "anyOf": types.iter().map(|name| json!({ "type": name })).collect::<Value>(), "description": "" })
            }
        }
    }
}

/// An object's properties, with those that it requires and does not describe.
pub fn members(object: &Variant) -> Vec<Property> {
    let mut all = object.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    let other = object.get("additionalProperties").cloned().unwrap_or(json!({}));
    for name in object.get("required").and_then(Value::as_array).into_iter().flatten().flat_map(Value::as_str)
    {
        all.entry(name).or_insert(other.clone());
    }
    all.into_iter()
        .map(|(name, schema)| Property { is_required: requires(object, &name), name, schema })
        .collect()
}

fn requires(object: &Variant, name: &str) -> bool {
    object.get("required").and_then(Value::as_array).is_some_and(|names| names.contains(&json!(name)))
}

/// A `const` becomes an `enum`, and each variant keeps the values of its own type.
fn by_type(merged: &Variant) -> Vec<Variant> {
    let types: Vec<&str> = match merged.get("type") {
        Some(Value::String(one)) => vec![one],
        Some(Value::Array(several)) => several.iter().flat_map(Value::as_str).collect(),
        _ => TYPES.into(),
    };
    let values = merged.get("const").map(|only| vec![only.clone()]);
    let values = values.or_else(|| merged.get("enum")?.as_array().cloned());
    let variant = |name: &str| {
        let mut variant = merged.clone();
        variant.insert("type".into(), name.into());
        if let Some(values) = &values {
            let own: Vec<_> = values.iter().filter(|value| has_type(value, name)).cloned().collect();
            variant.shift_remove("const");
            variant.insert("enum".into(), Some(own).filter(|own| !own.is_empty())?.into());
        }
        Some(variant)
    };
    types.into_iter().filter_map(variant).collect()
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::String(_) => name == "string",
        Value::Number(number) => {
            name == "number" || name == "integer" && number.as_f64().is_some_and(|it| it.fract() == 0.0)
        }
        Value::Bool(_) => name == "boolean",
        Value::Null => name == "null",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

fn with_place(error: &jsonschema::ValidationError) -> String {
    let place = error.instance_path().as_str();
    let cause: String = error.to_string().chars().take(300).collect();
    if place.is_empty() { cause } else { format!("{cause}, at {place}") }
}

/// Whether an object's properties may be spread over several schemas, none of which may then be closed.
fn has_intersection(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().any(has_intersection),
        Value::Object(keywords) => {
            let has = |keyword: &&str| keywords.contains_key(*keyword);
            let parts =
                ["properties", "required", "$ref", "allOf", "anyOf", "oneOf"].into_iter().filter(has).count();
            let plain = ["properties", "required"].into_iter().filter(has).count();
            parts > plain.max(1)
                || schema["allOf"].get(1).is_some()
                || keywords.values().any(has_intersection)
        }
        _ => false,
    }
}

/// Takes away freedom that nobody means to give, and a `pattern` that only the final check can read.
fn narrow(schema: &mut Value, may_close: bool) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if let Some(Value::String(pattern)) = keywords.get_mut("pattern") {
        // Beyond ASCII, Rust and JavaScript disagree on what these classes hold.
        *pattern = regex_to_lark(pattern, "dws");
    }
    keywords.retain(|keyword, value| match (keyword.as_str(), value.as_str()) {
        ("pattern", Some(pattern)) => RegexBuilder::new().mk_regex_for_serach(pattern).is_ok(),
        ("$schema" | "$id" | "x-guidance" | "description" | "title" | "examples" | "default", _) => false,
        _ => true,
    });
    if let Some(Value::String(place)) = keywords.get_mut("$ref")
        && (place == "#" || place.starts_with("#/"))
    {
        place.replace_range(..1, ROOT);
    }
    let implied =
        [("properties", "object"), ("items", "array"), ("prefixItems", "array"), ("pattern", "string")];
    if let Some((_, name)) = implied.iter().find(|(keyword, _)| keywords.contains_key(*keyword))
        && !["$ref", "enum", "const", "allOf", "anyOf", "oneOf"]
            .iter()
            .any(|other| keywords.contains_key(*other))
    {
        keywords.entry("type").or_insert(json!(name));
    }
    if keywords.get("properties").is_some_and(Value::is_object) {
        // llguidance keeps to this order. With the required ones first, writing one never skips another for good.
        let mut all = members(keywords);
        all.sort_by_key(|property| !property.is_required);
        keywords["properties"] = all.into_iter().map(|property| (property.name, property.schema)).collect();
        if may_close && !keywords.contains_key("minProperties") {
            keywords.entry("additionalProperties").or_insert(false.into());
        }
    }
    for (keyword, value) in keywords {
        let parts: Vec<&mut Value> = match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().collect()
            }
            ("items" | "prefixItems" | "allOf" | "anyOf" | "oneOf", Value::Array(list)) => {
                list.iter_mut().collect()
            }
            ("items" | "additionalItems" | "additionalProperties", one) => vec![one],
            _ => Vec::new(),
        };
        parts.into_iter().for_each(|part| narrow(part, may_close));
    }
}
