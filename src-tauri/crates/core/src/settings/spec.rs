//! How a setting is declared.

use std::marker::PhantomData;

use serde::Serialize;

use super::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub enum Group {
    Model,
    Devices,
    Context,
    #[serde(rename = "Cache type")]
    CacheType,
    Speculation,
    Reasoning,
    Sampling,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Kind {
    Flag,
    Integer {
        min: i64,
        max: i64,
    },
    Number {
        min: f64,
        max: f64,
    },
    /// One of the spec's `words`, and nothing else.
    Choice,
    /// Some of the spec's `words`, with commas between.
    Choices,
    File {
        extensions: &'static [&'static str],
    },
    /// Adapters' files. If it `is_scaled`, each ends in a colon and its scale.
    Files {
        is_scaled: bool,
    },
    Text,
    JsonObject,
    List,
    /// One line in the shape of `example`.
    Line {
        example: &'static str,
        #[serde(skip)]
        is_valid: fn(&str) -> bool,
    },
    /// Devices by name, with commas between.
    Devices,
}

/// The usual part of a number's range. Values outside it can still be typed.
#[derive(Debug, Clone, Copy, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Slider {
    pub min: f64,
    pub max: f64,
    pub step: f64,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Spec {
    pub key: &'static str,
    pub label: &'static str,
    pub group: Group,
    pub kind: Kind,
    /// A choice's options, or what may stand in place of a number.
    pub words: &'static [&'static str],
    /// Other spellings that llama-server takes, and the word that each means.
    #[serde(skip)]
    pub synonyms: &'static [(&'static str, &'static str)],
    #[serde(skip)]
    pub(super) default_text: &'static str,
    pub unit: &'static str,
    pub help: &'static str,
    /// llama-server's short flags, for search.
    pub flags: &'static [&'static str],
    pub slider: Option<Slider>,
    pub needs_reload: bool,
    /// Its value suits one model only, so it stays behind when another is opened.
    pub belongs_to_model: bool,
    pub advanced: bool,
}

/// A declared setting, with the type that the code reads it as.
pub struct Key<T> {
    pub spec: Spec,
    read_as: PhantomData<fn() -> T>,
}

impl<T> Key<T> {
    pub(super) const fn new(group: Group, spec: Spec) -> Self {
        let needs_reload = spec.needs_reload && !matches!(group, Group::Sampling);
        Self { spec: Spec { group, needs_reload, ..spec }, read_as: PhantomData }
    }
}

pub(super) const fn setting(
    key: &'static str,
    label: &'static str,
    kind: Kind,
    default: &'static str,
) -> Spec {
    Spec {
        key,
        label,
        kind,
        default_text: default,
        group: Group::Model,
        words: &[],
        synonyms: &[],
        unit: "",
        help: "",
        flags: &[],
        slider: None,
        needs_reload: true,
        belongs_to_model: false,
        advanced: true,
    }
}

pub(super) const fn integer(min: i64, max: i64) -> Kind {
    Kind::Integer { min, max }
}

pub(super) const fn number(min: f64, max: f64) -> Kind {
    Kind::Number { min, max }
}

impl Spec {
    pub fn default_value(&self) -> Value {
        self.accept(self.default_text.into()).expect("a declared default is valid")
    }

    pub(super) const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    pub(super) const fn words(self, words: &'static [&'static str]) -> Self {
        Self { words, ..self }
    }

    pub(super) const fn synonyms(self, synonyms: &'static [(&'static str, &'static str)]) -> Self {
        Self { synonyms, ..self }
    }

    pub(super) const fn unit(self, unit: &'static str) -> Self {
        Self { unit, ..self }
    }

    pub(super) const fn flags(self, flags: &'static [&'static str]) -> Self {
        Self { flags, ..self }
    }

    pub(super) const fn slider(self, min: f64, max: f64, step: f64) -> Self {
        Self { slider: Some(Slider { min, max, step }), ..self }
    }

    /// Shown without opening the group's advanced part.
    pub(super) const fn basic(self) -> Self {
        Self { advanced: false, ..self }
    }

    pub(super) const fn per_model(self) -> Self {
        Self { belongs_to_model: true, ..self }
    }

    /// Applies to the next reply, although its group is otherwise read at load.
    pub(super) const fn per_reply(self) -> Self {
        Self { needs_reload: false, ..self }
    }
}
