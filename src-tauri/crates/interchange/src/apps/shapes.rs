//! Puts a part of a file back under the keys that it stood under, going by its shape.

use super::{kobold, lemonade};
use crate::fragment::MISSING_KEY;
use crate::node::Node;

/// A document that is whole, or of no known shape, comes back as it is.
pub fn completed(part: Node) -> Node {
    let has = |node: &Node, keys: &[&str]| keys.iter().any(|key| node.has(key));
    let is_service = |node: &Node| has(node, &["image", "command", "entrypoint", "environment"]);
    let is_variable = |name: &str| name.starts_with("LLAMA_ARG_");
    let is_field = |node: &Node| node.get("key").text().is_some_and(|key| key.starts_with("llm."));
    let any_value = |is_such: &dyn Fn(&Node) -> bool| part.entries().iter().any(|(_, value)| is_such(value));

    let keys: &[&str] = if part.has(MISSING_KEY) {
        return completed(part.get(MISSING_KEY).clone());
    } else if has(&part, &["services", "models", "operation", "load"]) || has(&part, &kobold::TELLING_KEYS) {
        &[]
    } else if part.has("cmd") {
        &["models", ""]
    } else if is_service(&part) {
        &["services", ""]
    } else if any_value(&|value| value.has("cmd")) {
        &["models"]
    } else if any_value(&is_service) {
        &["services"]
    } else if part.has("filters") {
        &["models", ""]
    } else if has(&part, &["setParams", "setParamsByID"]) {
        &["models", "", "filters"]
    } else if part.entries().iter().any(|(name, _)| is_variable(name))
        || part.items().iter().filter_map(Node::text).any(is_variable)
    {
        &["services", "", "environment"]
    } else if part.get("fields").items().iter().any(is_field) {
        &["load"]
    } else if part.items().iter().any(is_field) {
        &["load", "fields"]
    } else if is_field(&part) {
        return completed(Node::List(vec![part]));
    } else if lemonade::is_for_llama(&part) {
        &[""]
    } else if !part.items().is_empty() && part.items().iter().all(|item| item.text().is_some()) {
        &["services", "", "command"]
    } else {
        &[]
    };
    keys.iter().rfold(part, |inner, key| Node::Map(vec![((*key).to_owned(), inner)]))
}
