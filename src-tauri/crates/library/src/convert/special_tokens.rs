//! The tokens that start and end a text, and the chat template, from the several files that may hold them.

use std::path::Path;

use plimsoll_core::Result;
use serde_json::Value;

use super::config::Config;
use super::pre_tokenizer::steps;
use super::{json, unsupported};
use crate::gguf::Metadata;

/// The engine stops at each of these, and GGUF has no room for more.
const END_KEYS: [&str; 3] = ["eos", "eot", "eom"];
const TEMPLATE_KEY: &str = "tokenizer.chat_template";

pub fn describe(
    dir: &Path,
    config: &Config,
    tokenizer: &Value,
    settings: &Value,
    tokens: &[String],
    metadata: &mut Metadata,
) -> Result<()> {
    let token_map = json::read_optional(&dir.join("special_tokens_map.json"))?;
    let generation = json::read_optional(&dir.join("generation_config.json"))?;
    let sources = Sources { by_text: [settings, &token_map], by_id: [&config.json, &generation], tokens };
    let (starts, ends) = (sources.ids("bos"), sources.ids("eos"));
    if ends.len() > END_KEYS.len() {
        return Err(unsupported(format!("it has {} end tokens, and a GGUF file holds 3", ends.len())));
    }
    let (unknown, padding) = (sources.ids("unk"), sources.ids("pad"));
    let others = ["bos", "unknown", "padding"].into_iter().zip([&starts, &unknown, &padding]);
    let others = others.filter_map(|(key, ids)| Some((key, ids.first()?)));
    for (key, &id) in END_KEYS.into_iter().zip(&ends).chain(others) {
        metadata.set(format!("tokenizer.ggml.{key}_token_id"), id);
    }

    let processors = steps(&tokenizer["post_processor"], "processors");
    let layout = processors.iter().find_map(|step| step["single"].as_array());
    let adds = |key: &str, edge: fn(&[Value]) -> Option<&Value>| match layout {
        Some(parts) => edge(parts).is_some_and(|part| part.get("SpecialToken").is_some()),
        None => settings[key] == true,
    };
    for (key, ids, edge) in [
        ("add_bos_token", &starts, <[Value]>::first as fn(&[Value]) -> Option<&Value>),
        ("add_eos_token", &ends, <[Value]>::last),
    ] {
        if adds(key, edge) && ids.is_empty() {
            return Err(unsupported(format!("its tokenizer implies {key}, but no file names that token")));
        }
        metadata.set(format!("tokenizer.ggml.{key}"), adds(key, edge));
    }
    describe_templates(dir, settings, metadata)
}

struct Sources<'a> {
    by_text: [&'a Value; 2],
    by_id: [&'a Value; 2],
    tokens: &'a [String],
}

impl Sources<'_> {
    /// Every token named for a role, the tokenizer's own first. An id such as -1 stands for none.
    fn ids(&self, role: &str) -> Vec<u32> {
        let named = self.by_text.iter().find_map(|file| {
            let entry = &file[format!("{role}_token")];
            let text = entry.as_str().or(entry["content"].as_str())?;
            self.tokens.iter().position(|token| token == text).map(|id| id as u64)
        });
        let numbered = self.by_id.iter().flat_map(|file| match &file[format!("{role}_token_id")] {
            Value::Array(ids) => ids.as_slice(),
            single => std::slice::from_ref(single),
        });
        let mut seen = std::collections::HashSet::new();
        let all = named.into_iter().chain(numbered.filter_map(Value::as_u64));
        all.filter(|&id| id < self.tokens.len() as u64 && seen.insert(id)).map(|id| id as u32).collect()
    }
}

fn describe_templates(dir: &Path, settings: &Value, metadata: &mut Metadata) -> Result<()> {
    let mut variants = Vec::new();
    if let Some(template) = settings["chat_template"].as_str() {
        metadata.set(TEMPLATE_KEY, template);
    }
    for entry in settings["chat_template"].as_array().into_iter().flatten() {
        let (Some(name), Some(template)) = (entry["name"].as_str(), entry["template"].as_str()) else {
            return Err(unsupported("one of its chat templates has no name or no text"));
        };
        if name == "default" {
            metadata.set(TEMPLATE_KEY, template);
        } else {
            let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            metadata.set(format!("{TEMPLATE_KEY}.{name}"), template);
            variants.push(name);
        }
    }
    if !variants.is_empty() {
        metadata.set("tokenizer.chat_templates", variants);
    }
    // Transformers prefers the separate file too.
    let file = dir.join("chat_template.jinja");
    if file.exists() || file.is_symlink() {
        metadata.set(TEMPLATE_KEY, json::read_text(&file)?);
    }
    Ok(())
}
