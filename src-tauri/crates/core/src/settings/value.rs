//! A setting's value, as it is stored and as the code reads it.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(untagged)]
pub enum Value {
    Flag(bool),
    Integer(i64),
    Number(f64),
    Text(String),
    List(Vec<String>),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(f),
            Self::Integer(integer) => integer.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::List(items) => serde_json::Value::from(items.as_slice()).fmt(f),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<u32> for Value {
    fn from(integer: u32) -> Self {
        Self::Integer(integer.into())
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

/// Reads a value that its spec has accepted. `None` means that the key was declared with the wrong type.
pub trait FromValue: Sized {
    fn from_value(value: Value) -> Option<Self>;
}

macro_rules! read_as {
    ($($type:ty { $($pattern:pat => $result:expr),+ $(,)? })+) => {$(
        impl FromValue for $type {
            fn from_value(value: Value) -> Option<Self> {
                match value {
                    $($pattern => Some($result),)+
                    _ => None,
                }
            }
        }
    )+};
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ContextSize {
    Auto,
    Max,
    Tokens(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layers {
    Auto,
    All,
    Count(u32),
}

// In an `Option`, `None` is a word such as `auto`, a negative "unlimited", or an empty path.
read_as! {
    bool { Value::Flag(flag) => flag }
    u32 { Value::Integer(integer) => integer.try_into().ok()? }
    f32 { Value::Number(number) => number as f32 }
    String { Value::Text(text) => text }
    Vec<String> { Value::List(items) => items }
    Option<u32> { Value::Integer(integer) => integer.try_into().ok(), Value::Text(_) => None }
    Option<f32> { Value::Number(number) => Some(number as f32), Value::Text(_) => None }
    Option<PathBuf> { Value::Text(path) => (!path.is_empty()).then(|| path.into()) }
    Layers {
        Value::Integer(count) => Layers::Count(count.try_into().ok()?),
        Value::Text(word) => if word == "all" { Layers::All } else { Layers::Auto },
    }
    ContextSize {
        Value::Integer(tokens) => ContextSize::Tokens(tokens.try_into().ok()?),
        Value::Text(word) => if word == "max" { ContextSize::Max } else { ContextSize::Auto },
    }
}
