//! A JSON or YAML document, with its keys in their order and every scalar as text.

use std::fmt;

use plimsoll_core::{Failure, Result};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;

#[derive(Debug, Clone, PartialEq)]
pub enum Node {
    Null,
    Text(String),
    /// A number, `true` or `false`, which had no quotes.
    Literal(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

pub fn from_json(text: &str) -> Result<Node> {
    serde_json::from_str(text)
        .map_err(|error| Failure::invalid(format!("This starts as JSON, but is not: {error}.")))
}

pub fn from_yaml(text: &str) -> Result<Node> {
    let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let is_too_large = error.to_string().contains("budget breached");
        let fault = if is_too_large { "is past the limit of its size or nesting" } else { "is not" };
        Failure::invalid(format!("This starts as YAML, but {fault}: {error}."))
    })
}

impl Node {
    /// `Null` for a key that is not there.
    pub fn get(&self, key: &str) -> &Self {
        self.entries().iter().rfind(|(name, _)| name == key).map_or(&Self::Null, |(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries().iter().any(|(name, _)| name == key)
    }

    pub fn entries(&self) -> &[(String, Self)] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn to_json(&self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Text(text) => text.as_str().into(),
            Self::Literal(text) => text.parse().unwrap_or_else(|_| text.as_str().into()),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(entries) => entries.iter().map(|(key, value)| (key.clone(), value.to_json())).collect(),
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) | Self::Literal(text) = self { Some(text) } else { None }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = match self {
            Self::Null => return Ok(()),
            Self::Text(text) | Self::Literal(text) => return f.write_str(text),
            Self::List(items) => items.iter().map(Self::to_string).collect(),
            Self::Map(entries) => entries.iter().map(|(key, value)| format!("{key}: {value}")).collect(),
        };
        f.write_str(&parts.join(","))
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(Reader)
    }
}

struct Reader;

macro_rules! as_literal {
    ($($method:ident: $type:ty),+) => {$(
        fn $method<E: de::Error>(self, value: $type) -> std::result::Result<Node, E> {
            Ok(Node::Literal(value.to_string()))
        }
    )+};
}

impl<'de> Visitor<'de> for Reader {
    type Value = Node;

    as_literal!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

    fn visit_str<E: de::Error>(self, text: &str) -> std::result::Result<Node, E> {
        Ok(Node::Text(text.into()))
    }

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: de::Error>(self) -> std::result::Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_none<E: de::Error>(self) -> std::result::Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> std::result::Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<std::result::Result<_, _>>()
            .map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> std::result::Result<Node, A::Error> {
        let mut read = Vec::new();
        while let Some((key, value)) = entries.next_entry::<Node, Node>()? {
            read.push((key.to_string(), value));
        }
        Ok(Node::Map(read))
    }
}
